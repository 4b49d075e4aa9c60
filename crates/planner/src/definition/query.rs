//! An author's query in place of a table.

use ontograph_ontology::{Located, Scope, Source, SourceQuery, TableName};

use super::draft::Draft;
use super::input::Input;
use super::plan::Context;
use super::reading::Key;
use crate::lake::{Merging, Replicator};
use crate::problem::{Cause, Problem};
use crate::schema::PATH;
use crate::sql::{self, Select};

/// The names under which a query hands over what its `select` need not list.
pub(super) const QUERY_VERSION: &str = "_og_query_version";
pub(super) const QUERY_DELETED: &str = "_og_query_deleted";
pub(super) const QUERY_FILTER: &str = "_og_query_filter";

/// `filters` are entries of a map from a table to a condition on its rows.
pub(super) fn rows(source: &Source, query: &SourceQuery, filters: &[String]) -> Select {
    let version = source.replication.as_ref().map(|replication| &replication.version);
    let extras = [
        (version, QUERY_VERSION),
        (source.deleted.as_ref(), QUERY_DELETED),
        (source.filter.as_ref(), QUERY_FILTER),
    ];
    let extras = extras
        .into_iter()
        .filter_map(|(expression, name)| Some(format!("({}) AS {name}", expression?.text())));
    let filters = match filters {
        [] => String::new(),
        _ => format!(", additional_table_filters = {{\n{}\n}}", sql::indent(&filters.join(",\n"))),
    };
    Select::from(&query.from.value)
        .item(&query.select.value)
        .items(extras)
        .filters(query.traversal_path_filter.iter().map(|it| format!("({})", it.text())))
        .then(format!("SETTINGS final = 1{filters}"))
}

pub(super) fn relation(rows: &Select) -> String {
    format!("{} AS _og_query", sql::nested(rows))
}

/// The relation, and the tables that it depends on. `FINAL` leaves a row once for each path that it
/// is stored under, and leaves the tombstones that the engine does not know. So such tables are
/// filtered too, without a change to the author's text. `notes` gets those that have such tombstones.
pub(super) fn over_current_rows(
    source: &Source,
    query: &SourceQuery,
    context: &Context<'_>,
    notes: &mut Vec<String>,
) -> Result<(String, Vec<TableName>), Problem> {
    let (mut filters, mut follows_paths) = (Vec::new(), false);
    for table in &query.tables {
        let plain = as_plain_source(table, source);
        let draft = Draft::open(&plain, context)?;
        let is_live = is_live(&draft, source)?;
        notes.extend(is_live.iter().map(|_| format!("live rows of {}", table.value)));
        let is_current = is_current(draft)?;
        follows_paths |= is_current.is_some();
        if let Some(condition) = is_current.or(is_live) {
            let name = format!("{}.{}", context.catalog.lake.database, table.value);
            let line: Vec<_> = condition.lines().map(str::trim).collect();
            filters.push(format!("{}: {}", sql::text(name), sql::text(line.join(" "))));
        }
    }
    let mut tables: Vec<_> = query.tables.iter().map(|table| table.value.clone()).collect();
    // Which copy is current can depend on the history of paths.
    let hierarchy = context.ontology.hierarchy.iter().filter(|_| follows_paths);
    for table in hierarchy.flat_map(|it| std::iter::once(&it.table).chain(&it.change_table)) {
        tables.extend((!tables.contains(&table.value)).then(|| table.value.clone()));
    }
    Ok((relation(&rows(source, query, &filters)), tables))
}

fn as_plain_source(table: &Located<TableName>, query: &Source) -> Source {
    let mut plain = query.clone();
    (plain.table, plain.scope) = (table.clone(), Scope::Namespaced);
    (plain.fallbacks, plain.optional_columns) = (Vec::new(), Vec::new());
    (plain.query, plain.filter, plain.path_from) = (None, None, None);
    (plain.key, plain.order_by, plain.replication, plain.deleted) = (None, None, None, None);
    plain
}

/// `None` where the table has no tombstones but those that `FINAL` removes.
fn is_live(draft: &Draft<'_>, query: &Source) -> Result<Option<String>, Problem> {
    let Input { table, marks, name, .. } = &draft.input;
    let known_to_engine = table.replacing_columns().len().saturating_sub(1);
    let Some(replicator) =
        Replicator::of(table).filter(|_| marks.deletions.len() > known_to_engine)
    else {
        return Ok(None);
    };
    match table.merging() {
        Merging::Replaces | Merging::Combines => {
            Ok(Some(format!("NOT {}", marks.tombstone(&draft.input)?)))
        }
        // That engine shows only current rows. In any other, a filter would leave the older versions.
        _ if table.engine() == "MaterializedPostgreSQL" => Ok(None),
        _ if query.replication.is_some() && query.deleted.is_some() => Ok(None),
        _ => {
            let (table, replicator) = (name.clone(), replicator.name);
            Err(Cause::QueryOverVersions { table, replicator }.at(&draft.source.table.location))
        }
    }
}

/// `None` where the table stores each row under one path.
fn is_current(draft: Draft<'_>) -> Result<Option<String>, Problem> {
    if draft.input.table.merging() != Merging::Replaces || !draft.sorting.has(PATH) {
        return Ok(None);
    }
    let key = draft.sorting.identity(draft.source, draft.path.as_ref(), &draft.input)?;
    if key.is_empty() {
        return Ok(None);
    }
    let table = draft.source.table.to_string();
    let definition = draft.finish(table.clone(), &table, Key::from_values(&key))?;
    Ok(Some(definition.is_current_copy()))
}
