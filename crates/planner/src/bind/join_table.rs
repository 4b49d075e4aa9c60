//! The definition of one of a relationship's join tables.

use ontograph_ontology::{JoinTable, Origin, Relationship};

use super::builder::DefinitionBuilder;
use super::identity::LinkKind;
use super::join::{self, Readers};
use super::plan::Context;
use super::{Definition, directory, routes, tenant};
use crate::convert::Value;
use crate::problem::Problem;

/// It comes after the definitions of its joins and its directories.
pub(super) fn bind<'a>(
    name: String,
    relationship: &'a Relationship,
    table: &'a JoinTable,
    context: &'a Context<'a>,
) -> Result<Vec<Definition>, Problem> {
    let mut builder = DefinitionBuilder::open(name, &table.source, context)?;
    let readers = Readers {
        properties: relationship.properties.iter().map(|it| it.origin.clone()).collect(),
        ends: [table.from.origins(), table.to.origins()].concat(),
        path: None,
        tenant: table.tenant_column.clone().map(Origin::Column),
        shares_null: false,
    };
    let ends = own_columns(&readers.ends, table, &builder)?;
    let link = LinkKind::Edge { is_parallel: relationship.is_parallel };
    let identity = builder.evidence().of_link(ends, link)?;
    let declared_by = relationship.name.as_str();
    let mut definitions =
        join::bind_all(&table.joins, &readers, &mut builder, &identity.key, declared_by)?;
    if let Some(column) = &table.tenant_column {
        builder.tenant = Some(tenant::path_of(&builder.input.column(column)?)?);
    }
    routes::add_join_table(&mut builder, relationship, table)?;
    definitions.push(builder.finish(declared_by, identity)?);
    directory::add_all(definitions, context)
}

/// The table's own columns that decide its `ends`. A row's identity can rest on nothing else.
fn own_columns(
    ends: &[Origin],
    table: &JoinTable,
    builder: &DefinitionBuilder<'_>,
) -> Result<Vec<Value>, Problem> {
    let (input, mut values) = (&builder.input, Vec::new());
    for end in ends {
        let joins: Vec<_> =
            table.joins.iter().filter(|it| join::is_read(it, [end], builder)).collect();
        for (_, ours) in joins.iter().flat_map(|join| &join.on) {
            values.push(input.column(ours)?);
        }
        let own = end.columns().iter().filter(|it| joins.is_empty() || input.has(it.as_str()));
        values.extend(own.map(|it| input.column(it)).collect::<Result<Vec<_>, _>>()?);
        if let Origin::Expression(expression) = end {
            for name in input.columns_of(expression).iter().filter(|it| input.has(it)) {
                values.push(input.column_at(name, &expression.location)?);
            }
        }
    }
    Ok(values)
}
