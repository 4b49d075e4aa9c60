//! The value of a `tenant_column`. One that does not fit its type must be nobody's: neither another
//! tenant's, as 1.5 would be, nor everyone's, as NULL is in a `shared` type.

use ontograph_ontology::{NodeType, Property, PropertyKind};

use super::convert;
use super::draft::Draft;
use crate::lake::Class;
use crate::problem::Problem;
use crate::schema::property_type;
use crate::sql;

impl Draft<'_> {
    /// As [`Self::property`].
    pub(super) fn node_property(
        &mut self,
        node: &NodeType,
        property: &Property,
    ) -> Result<Option<String>, Problem> {
        let is_tenant = node.metadata.tenant_column.as_deref() == Some(property.name.as_str());
        let value = self.input.origin(&property.origin, &property_type(property))?;
        let Some(mut value) = value.filter(|_| is_tenant && !property.list) else {
            return self.property(property);
        };
        let (plain, given) = (convert::property(&value, property)?, value.sql.clone());
        let class = value.data_type.class.clone();
        if property.kind == PropertyKind::Int64 && matches!(class, Class::Float | Class::Decimal) {
            let whole = format!("if({given} = trunc({given}), {given}, NULL)");
            value = value.derive(whole, value.data_type.clone().or_null());
        }
        let mut converted = convert::property(&value, property)?;
        let always_fits = matches!(
            (property.kind, &class),
            (PropertyKind::Int64, Class::Integer | Class::Bool) | (PropertyKind::String, _)
        );
        if node.metadata.shared && property.nullable && (!always_fits || class == Class::Nothing) {
            // The default is 0 or empty, and no tenant is. A column that the lake lacks says nothing.
            let nobody =
                format!("defaultValueOfTypeName({})", sql::text(property.kind.data_type()));
            converted = match class {
                Class::Nothing => nobody,
                _ => format!("if(isNull({given}), NULL, ifNull({converted}, {nobody}))"),
            };
        }
        // The rule can change without a migration, and the rows must then be written again.
        self.notes.extend((converted != plain).then(|| format!("tenant {converted}")));
        Ok(Some(converted))
    }
}
