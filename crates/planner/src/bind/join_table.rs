//! The definition of one of a relationship's join tables.

use ontograph_ontology::{JoinTable, Relationship};

use super::builder::DefinitionBuilder;
use super::identity::LinkKind;
use super::plan::Context;
use super::{Definition, routes};
use crate::problem::Problem;

pub(super) fn bind<'a>(
    name: String,
    relationship: &'a Relationship,
    table: &'a JoinTable,
    context: &'a Context<'a>,
) -> Result<Vec<Definition>, Problem> {
    let mut builder = DefinitionBuilder::open(&table.source, context)?;
    routes::add_join_table(&mut builder, relationship, table)?;
    let columns = [&table.from, &table.to].into_iter().flat_map(routes::columns_of);
    let ends = columns.map(|column| builder.input.column(column)).collect::<Result<_, _>>()?;
    let link = LinkKind::Edge { is_parallel: relationship.is_parallel };
    let identity = builder.evidence().of_link(ends, link)?;
    Ok(vec![builder.finish(name, relationship.name.as_str(), identity)?])
}
