//! The definition of one of a relationship's join tables.

use ontograph_ontology::{EndpointType, JoinTable, Relationship};

use super::Definition;
use super::builder::DefinitionBuilder;
use super::identity::Link;
use super::plan::Context;
use crate::problem::Problem;

pub(super) fn plan<'a>(
    name: String,
    relationship: &'a Relationship,
    table: &'a JoinTable,
    context: &'a Context<'a>,
) -> Result<Vec<Definition>, Problem> {
    let mut draft = DefinitionBuilder::open(&table.source, context)?;
    draft.route_join_table(relationship, table)?;
    let mut ends = Vec::new();
    for end in [&table.from, &table.to] {
        let kind = match &end.node {
            EndpointType::FromColumn { column, .. } => Some(column),
            EndpointType::Fixed(_) => None,
        };
        for column in end.columns.iter().chain(kind) {
            ends.push(draft.input.column(column)?);
        }
    }
    let link = Link::Edge { is_parallel: relationship.is_parallel };
    let identity = draft.clues().of_link(ends, link)?;
    Ok(vec![draft.finish(name, relationship.name.as_str(), identity)?])
}
