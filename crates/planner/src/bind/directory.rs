//! The definitions that fill a [directory](crate::schema::directory). Each is that of one of the type's
//! sources, less what the property does not need. So the same rows are current in both.

use ontograph_ontology::{NodeEtl, NodeType, Property};

use super::plan::Context;
use super::unfit::UnfitValues;
use super::{Definition, Output, Search, Target, TargetKind, join, node, search};
use crate::problem::Problem;
use crate::schema::Column;
use crate::schema::directory::{self, ENTRY_TYPE, NO_ENTRY};

/// Puts the definitions of the directories that the last of these searches before it.
pub(super) fn add_all(
    mut definitions: Vec<Definition>,
    context: &Context<'_>,
) -> Result<Vec<Definition>, Problem> {
    let Some(mut reader) = definitions.pop() else { return Ok(definitions) };
    let mut searches: Vec<Search> = Vec::new();
    for mut search in std::mem::take(&mut reader.searches) {
        search.fillers = match searches.iter().find(|it| it.directory == search.directory) {
            Some(same) => same.fillers.clone(),
            None => {
                let own = bind(&search, &reader.declared_by, context)?;
                let fillers = own.iter().filter(|it| !it.is_join()).map(|it| it.name.clone());
                let fillers = fillers.collect();
                definitions.extend(own);
                fillers
            }
        };
        searches.push(search);
    }
    definitions.push(Definition { searches, ..reader });
    Ok(definitions)
}

fn bind(
    search: &Search,
    declared_by: &str,
    context: &Context<'_>,
) -> Result<Vec<Definition>, Problem> {
    let Some(far) = context.ontology.node(search.node.as_str()) else { return Ok(Vec::new()) };
    let Some(property) = far.property(search.property.as_str()) else { return Ok(Vec::new()) };
    let narrow = |etl: &NodeEtl, bound| Ok(narrowed(bound, search, (far, etl), property, context));
    // The type's own definitions give the warnings. A problem is passed on as it is, since those
    // may be the very ones that wait for this.
    let mut all = context
        .without_warnings(|| node::bind_sources(far, &search.directory, true, context, narrow))?;
    all.iter_mut().for_each(|it| declared_by.clone_into(&mut it.declared_by));
    Ok(all)
}

/// `bound` are the definitions of one source's joins, and then its own.
fn narrowed(
    mut bound: Vec<Definition>,
    search: &Search,
    (far, etl): (&NodeType, &NodeEtl),
    property: &Property,
    context: &Context<'_>,
) -> Vec<Definition> {
    let Some(mut own) = bound.pop() else { return bound };
    let read = far.as_read_from(etl);
    let origins = Vec::from_iter(read.property(property.name.as_str()).map(|it| it.origin.clone()));
    own.joins.retain(|it| it.decides_rows || it.places_rows || join::may_read(&origins, &it.name));
    bound.retain(|join| own.joined().any(|name| name == join.name));

    let holders = own.holders().to_vec();
    let mut columns = own.target.iter().flat_map(|target| &target.columns);
    let staged = columns.find(|(name, _)| name == property.name.as_str()).map(|(_, staged)| staged);
    let value = own.outputs.iter().find(|it| Some(&it.column.name) == staged);
    let stored = search::stored_type(far, property, context.layout);
    let entry = directory::entry(value.map_or("NULL", |it| &it.sql), &stored);
    let is_kept = |name: &str| name == "_og_id" || own.joins.iter().any(|it| it.on_column == name);
    own.outputs.retain(|output| is_kept(&output.column.name));
    own.outputs.push(Output {
        column: Column::new("_og_on", ENTRY_TYPE),
        sql: format!("ifNull({entry}, {NO_ENTRY})"),
        is_remembered: true,
    });
    let place = ["_og_on", "_og_id"].map(String::from).to_vec();
    own.target = Some(Target {
        table: directory::table(context.layout, &search.directory),
        columns: place.iter().map(|it| (it.clone(), it.clone())).collect(),
        place,
        kind: TargetKind::Directory,
        hashed_id: None,
        holders,
    });
    (own.routes, own.searches, own.unfit) = (Vec::new(), Vec::new(), UnfitValues::default());
    bound.push(own);
    bound
}
