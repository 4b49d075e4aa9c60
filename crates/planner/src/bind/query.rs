//! An author's query in place of a table.

use ontograph_ontology::{
    ColumnReference, Expression, Located, Reads, Recognition, Scope, Source, SourceQuery, TableName,
};

use super::builder::DefinitionBuilder;
use super::catalog::{Catalog, Outside};
use super::input::Input;
use super::marks::Marks;
use super::plan::Context;
use crate::emit::source::current;
use crate::lake::{Lake, LakeTable, Merging, Replicator};
use crate::problem::{Cause, Problem};
use crate::schema::PATH;
use sql::Select;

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

/// What it reads besides the rows of its `tables`, and those too.
pub(super) fn outside(source: &Source, query: &SourceQuery, catalog: &Catalog<'_>) -> Outside {
    let lake = catalog.lake;
    let is_column = |path: &Vec<String>| match path.as_slice() {
        [name] => !lake.tables.contains_key(name),
        _ => path.last().is_some_and(|name| has_column(query, lake, name)),
    };
    catalog.outside(&Reads::of(&rows(source, query, &[]).to_string()), is_column)
}

/// The relation, and the tables that it depends on. `FINAL` leaves a row once for each path that it
/// is stored under, and leaves the versions and the tombstones that the engine does not know. So such
/// tables are filtered too, without a change to the author's text. `notes` gets those with tombstones.
pub(super) fn over_current_rows(
    source: &Source,
    query: &SourceQuery,
    context: &Context<'_>,
    notes: &mut Vec<String>,
) -> Result<(String, Vec<TableName>), Problem> {
    refuse_unfiltered(source, query, context)?;
    let (mut filters, mut follows_paths) = (Vec::new(), false);
    for table in &query.tables {
        let plain = as_plain_source(table, context.catalog.table(table)?, source, query);
        let draft = DefinitionBuilder::open(&plain, context)?;
        let is_live = is_live(&draft)?;
        notes.extend(is_live.iter().map(|_| format!("live rows of {}", table.value)));
        let has_paths = draft.path.is_some();
        let is_current = is_current(draft, source)?;
        follows_paths |= is_current.is_some() && has_paths;
        if let Some(condition) = is_current.or(is_live) {
            let name = format!("{}.{}", context.catalog.lake.database, table.value);
            filters.push(format!(
                "{}: {}",
                sql::text(name),
                sql::text(sql::on_one_line(&condition))
            ));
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

/// The server applies no filter to the tables of `merge(…)`, and no `FINAL` to one alone after `IN`.
fn refuse_unfiltered(
    source: &Source,
    query: &SourceQuery,
    context: &Context<'_>,
) -> Result<(), Problem> {
    let (lake, at) = (context.catalog.lake, &query.select.location);
    let reads = Reads::of(&rows(source, query, &[]).to_string());
    if reads.is_opaque && reads.functions.contains("merge") {
        return Err(Cause::MergeFunction.at(&query.from.location));
    }
    for path in &reads.sets {
        let name = match path.as_slice() {
            [name] if !has_column(query, lake, name) => name,
            [database, name] if *database == lake.database => name,
            _ => continue,
        };
        let Some(table) = lake.tables.get(name) else { continue };
        let plain = as_plain_source(&at.with(TableName::new(name)), table, source, query);
        let marks = Marks::of(&plain, table);
        let is_merged = matches!(table.keeper().merging(), Merging::Replaces | Merging::Combines);
        if is_merged || marks.version.is_some() || !marks.deletions.is_empty() {
            return Err(Cause::InWholeTable { table: name.clone() }.at(at));
        }
    }
    Ok(())
}

fn has_column(query: &SourceQuery, lake: &Lake, name: &str) -> bool {
    let mut tables = query.tables.iter().filter_map(|it| lake.tables.get(it.as_str()));
    tables.any(|table| table.columns.contains_key(name))
}

/// The table as a source of its own, with those of the settings' marks that it has the columns for.
fn as_plain_source(
    name: &Located<TableName>,
    table: &LakeTable,
    source: &Source,
    query: &SourceQuery,
) -> Source {
    let fits = |mark: &Located<Expression>| {
        let has = |column: &ColumnReference| table.columns.contains_key(column.name.as_str());
        mark.columns().is_some_and(|columns| columns.iter().all(has))
    };
    let (mut plain, defaults) = (source.clone(), &query.defaults);
    plain.table = name.clone();
    plain.scope = if table.columns.contains_key(PATH) { Scope::Namespaced } else { Scope::Global };
    (plain.fallbacks, plain.optional_columns) = (Vec::new(), Vec::new());
    (plain.query, plain.filter, plain.path_from, plain.key, plain.order_by) = Default::default();
    plain.replication = defaults.replication().filter(|it| fits(&it.version));
    plain.deleted = defaults.deleted.clone().filter(fits);
    plain.recognition = match defaults.recognition {
        Recognition::PresetsDeletion if plain.replication.is_none() => Recognition::Any,
        recognition => recognition,
    };
    plain
}

/// `None` where the table has no tombstones but those that `FINAL` removes, or where leaving them out
/// would bring older versions to light.
fn is_live(draft: &DefinitionBuilder<'_>) -> Result<Option<String>, Problem> {
    let Input { table, marks, .. } = &draft.input;
    let engines = table.replacing_columns().into_iter().nth(1);
    let is_known =
        marks.deletions.iter().all(|it| engines.is_some() && it.mark.column() == engines);
    let is_merged = matches!(table.keeper().merging(), Merging::Replaces | Merging::Combines);
    let tombstone = marks.tombstone(&draft.input)?;
    Ok((!is_known && (is_merged || marks.version.is_none())).then(|| format!("NOT {tombstone}")))
}

/// `None` where `FINAL` shows each row once.
fn is_current(draft: DefinitionBuilder<'_>, query: &Source) -> Result<Option<String>, Problem> {
    let Input { table, marks, name, .. } = &draft.input;
    let at = &draft.source.table.location;
    let keeps_versions = match table.keeper().merging() {
        // `FINAL` looks at one of their tables at a time, and not at the rows in memory.
        Merging::Replaces if table.gathers_rows() && !tells_tables_apart(query) => true,
        Merging::Replaces if draft.sorting.has(PATH) => false,
        // That engine shows only current rows.
        _ if table.engine() == "MaterializedPostgreSQL" => return Ok(None),
        Merging::Keeps | Merging::Unknown if marks.version.is_some() => true,
        _ => return Ok(None),
    };
    let Some(identity) = draft.clues().of_queried()? else {
        // Its `version` and `deleted` are about its result, so they cannot speak for a further table.
        let is_left_to_author = query.table.value.as_str() == name
            && query.replication.is_some()
            && query.deleted.is_some();
        return match Replicator::of(table).filter(|_| keeps_versions && !is_left_to_author) {
            Some(it) => {
                Err(Cause::QueryOverVersions { table: name.clone(), replicator: it.name }.at(at))
            }
            None => Ok(None),
        };
    };
    // No engine picks among the rows of a copy there, so the hash must cover all that can differ.
    for column in table.columns.keys().filter(|_| keeps_versions) {
        draft.input.column_at(column, at)?;
    }
    let name = name.clone();
    Ok(Some(current::is_current(&draft.finish(name.clone(), &name, identity)?, keeps_versions)))
}

/// Then one key in two tables of a `Merge` table is two rows.
fn tells_tables_apart(source: &Source) -> bool {
    let reads = source.query.iter().map(|it| Reads::of(&rows(source, it, &[]).to_string()));
    reads.flat_map(|it| it.names).any(|name| name == "_table" || name == "_database")
}
