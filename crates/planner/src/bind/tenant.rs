//! The value of a `tenant_column`. A value that does not fit its type must belong to no tenant. Cut
//! to 1, the value 1.5 would be another tenant's, and in a `shared` type NULL is everyone's.

use ontograph_ontology::{NodeType, Origin, Property};

use crate::convert::{self, Converted, Range, Value};
use crate::lake::{Class, DataType};
use crate::problem::Problem;
use crate::schema::tenant;

/// The path of the tenant that a join table's column names.
pub(crate) fn path_of(given: &Value) -> Result<String, Problem> {
    let value = match given.data_type.class {
        Class::Integer | Class::Uuid => given.clone(),
        Class::Text | Class::Printable | Class::Dynamic | Class::Nothing => {
            given.derive(convert::text(given), DataType::parse("Nullable(String)"))
        }
        _ => {
            let wrong =
                || given.wrong_type("a tenant's number, text or UUID", "check `tenant_column`");
            convert::integer(given, Range::Either).ok_or_else(wrong)?.value
        }
    };
    Ok(tenant::path(&value.sql, &value.data_type))
}

/// The SQL for a property that `given` was `converted` to, where being the tenant column changes that.
/// Where a join has missed the row with the tenant, its NULL is not everyone's either.
pub(super) fn guarded(
    (node, property): (&NodeType, &Property),
    given: &Value,
    converted: &Converted,
    stored: &str,
    is_missed: Option<String>,
) -> Option<String> {
    if node.metadata.tenant_column.as_deref() != Some(property.name.as_str()) || property.list {
        return None;
    }
    // The default is 0 or empty, which is no tenant's id.
    let stored = DataType::parse(stored);
    let (value, nobody) = (&converted.value.sql, sql::default(stored.bare()));
    // A `UInt64` keeps its bits, so it is still its own tenant's.
    let lost = converted.lost.as_ref().filter(|_| given.data_type.base_name() != "UInt64");
    let shares_null = node.shares_null_tenant();
    let instead = if stored.nullable && !shares_null { "NULL" } else { &nobody };
    let kept = lost.map(|lost| format!("if({lost}, {instead}, {value})"));
    let says_null = matches!(&property.origin, Origin::Expression(it) if it.text().eq_ignore_ascii_case("null"));
    let guarded = match given.data_type.class {
        // A column that the lake lacks must not make every row shared.
        Class::Nothing if shares_null && !says_null => return Some(nobody),
        _ if shares_null && converted.lost.is_some() => {
            let kept = kept.as_ref().unwrap_or(value);
            Some(format!("if(isNull({}), NULL, ifNull({kept}, {nobody}))", given.sql))
        }
        _ => kept,
    };
    let Some(is_missed) = is_missed else { return guarded };
    let value = guarded.as_ref().unwrap_or(value);
    Some(format!("if({is_missed}, ifNull({value}, {nobody}), {value})"))
}
