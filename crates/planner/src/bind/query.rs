//! An author's query in place of a table.

use ontograph_ontology::{
    ColumnReference, Expression, Located, Reads, Recognition, Scope, Source, SourceQuery, TableName,
};

use super::builder::DefinitionBuilder;
use super::catalog::{Catalog, Dependencies};
use super::input::Input;
use super::markers::Markers;
use super::plan::Context;
use super::{Definition, Note};
use crate::lake::{Lake, LakeTable, Merging, Replicator};
use crate::problem::{Cause, Problem};
use crate::schema::PATH;
use sql::{Relation, Select};

/// The names under which a query hands over what its `select` need not list.
pub(super) const QUERY_VERSION: &str = "_og_query_version";
pub(super) const QUERY_DELETED: &str = "_og_query_deleted";
pub(super) const QUERY_FILTER: &str = "_og_query_filter";

/// `FINAL` leaves a row once for each path that it is stored under, and leaves the versions and the
/// tombstones that the engine does not know. So such tables get a filter, which needs no change to the
/// author's text.
#[derive(Debug, Clone)]
pub(crate) struct BoundQuery {
    /// Without the filters.
    pub rows: Select,
    /// Each table as `database.table`, and which of its rows the query is to see.
    pub filters: Vec<(String, VisibleRows)>,
}

#[derive(Debug, Clone)]
pub(crate) enum VisibleRows {
    /// Those that meet this condition.
    Live(String),
    /// Those that are current for this definition of the table. Without `by_hash`, all rows of the
    /// current copy are.
    Current { table: Box<Definition>, by_hash: bool },
}

impl BoundQuery {
    /// `rows` are its own, with or without filters.
    pub fn relation(rows: Select) -> Relation {
        Relation::from(rows).aliased("_og_query")
    }
}

/// The expressions that are added to its `select`, with their names.
fn extras(source: &Source) -> impl Iterator<Item = (&str, &'static str)> {
    let version = source.replication.as_ref().map(|replication| &replication.version);
    let extras = [
        (version, QUERY_VERSION),
        (source.deleted.as_ref(), QUERY_DELETED),
        (source.filter.as_ref(), QUERY_FILTER),
    ];
    extras.into_iter().filter_map(|(expression, name)| Some((expression?.text(), name)))
}

pub(super) fn rows(source: &Source, query: &SourceQuery) -> Select {
    let rows = Select::from(sql::authored(&query.from.value)).item(&query.select.value);
    extras(source)
        .fold(rows, |rows, (text, name)| rows.named(format!("({text})"), name))
        .filters(query.traversal_path_filter.iter().map(|it| format!("({})", it.text())))
        .setting("final", 1)
}

/// What the author's pieces read. They are put side by side, since a name in one can hide a table in
/// another.
fn reads(source: &Source, query: &SourceQuery) -> Reads {
    let mut pieces = vec!["SELECT", &query.select.value];
    pieces.extend(extras(source).flat_map(|(text, _)| [", (", text, ")"]));
    pieces.extend(["FROM", &query.from.value]);
    pieces.extend(query.traversal_path_filter.iter().flat_map(|it| ["WHERE (", it.text(), ")"]));
    Reads::of(&pieces.join("\n"))
}

/// All that it reads, its own `tables` included.
pub(super) fn dependencies(
    source: &Source,
    query: &SourceQuery,
    catalog: &Catalog<'_>,
) -> Dependencies {
    let lake = catalog.lake;
    let is_column = |path: &Vec<String>| match path.as_slice() {
        [name] => !lake.tables.contains_key(name),
        _ => path.last().is_some_and(|name| has_column(query, lake, name)),
    };
    catalog.dependencies(&reads(source, query), is_column)
}

/// Also returns the tables that its rows depend on.
pub(super) fn bind(
    source: &Source,
    query: &SourceQuery,
    context: &Context<'_>,
    notes: &mut Vec<Note>,
) -> Result<(BoundQuery, Vec<TableName>), Problem> {
    refuse_unfiltered(source, query, context)?;
    let (mut filters, mut follows_paths) = (Vec::new(), false);
    for table in &query.tables {
        let plain = as_plain_source(table, context.catalog.table(table)?, source, query);
        let builder = DefinitionBuilder::open(table.to_string(), &plain, context)?;
        let live = is_live(&builder)?.map(VisibleRows::Live);
        notes.extend(live.iter().map(|_| Note::LiveRowsOf(table.value.clone())));
        let has_paths = builder.path.is_some();
        let current = current_rows(builder, source)?;
        follows_paths |= current.is_some() && has_paths;
        let name = format!("{}.{}", context.catalog.lake.database, table.value);
        filters.extend(current.or(live).map(|rows| (name, rows)));
    }
    let mut tables: Vec<_> = query.tables.iter().map(|table| table.value.clone()).collect();
    // Which copy is current can depend on the history of paths.
    let hierarchy = context.ontology.hierarchy.iter().filter(|_| follows_paths);
    for table in hierarchy.flat_map(|it| std::iter::once(&it.table).chain(&it.change_table)) {
        tables.extend((!tables.contains(&table.value)).then(|| table.value.clone()));
    }
    Ok((BoundQuery { rows: rows(source, query), filters }, tables))
}

/// The server applies no filter to the tables of `merge(…)`, and no `FINAL` to the table in `IN table`.
fn refuse_unfiltered(
    source: &Source,
    query: &SourceQuery,
    context: &Context<'_>,
) -> Result<(), Problem> {
    let (lake, at) = (context.catalog.lake, &query.select.location);
    let reads = reads(source, query);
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
        let markers = Markers::of(&plain, table);
        let is_merged =
            matches!(table.storing_table().merging(), Merging::Replaces | Merging::Combines);
        if is_merged || markers.version.is_some() || !markers.deletions.is_empty() {
            return Err(Cause::InWholeTable { table: name.clone() }.at(at));
        }
    }
    Ok(())
}

fn has_column(query: &SourceQuery, lake: &Lake, name: &str) -> bool {
    let mut tables = query.tables.iter().filter_map(|it| lake.tables.get(it.as_str()));
    tables.any(|table| table.columns.contains_key(name))
}

/// The table as a source of its own, with those of the settings' markers that it has the columns for.
fn as_plain_source(
    name: &Located<TableName>,
    table: &LakeTable,
    source: &Source,
    query: &SourceQuery,
) -> Source {
    let fits = |marker: &Located<Expression>| {
        let has = |column: &ColumnReference| table.columns.contains_key(column.name.as_str());
        marker.columns().is_some_and(|columns| columns.iter().all(has))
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

/// A condition that leaves out tombstones. `None` if `FINAL` removes them all, or if leaving them out
/// would bring older versions to light.
fn is_live(builder: &DefinitionBuilder<'_>) -> Result<Option<String>, Problem> {
    let Input { table, markers, .. } = &builder.input;
    let engines = table.replacing_columns().into_iter().nth(1);
    let is_known =
        markers.deletions.iter().all(|it| engines.is_some() && it.marker.column() == engines);
    let is_merged =
        matches!(table.storing_table().merging(), Merging::Replaces | Merging::Combines);
    let tombstone = markers.tombstone(&builder.input)?;
    Ok((!is_known && (is_merged || markers.version.is_none())).then(|| format!("NOT {tombstone}")))
}

/// `None` where `FINAL` shows each row once.
fn current_rows(
    builder: DefinitionBuilder<'_>,
    query: &Source,
) -> Result<Option<VisibleRows>, Problem> {
    let Input { table, markers, name, .. } = &builder.input;
    let at = &builder.source.table.location;
    let keeps_versions = match table.storing_table().merging() {
        // `FINAL` looks at one of their tables at a time, and not at the rows in memory.
        Merging::Replaces if table.gathers_rows() && !tells_tables_apart(query) => true,
        Merging::Replaces if builder.sorting.has(PATH) => false,
        // That engine shows only current rows.
        _ if table.engine() == "MaterializedPostgreSQL" => return Ok(None),
        Merging::Keeps | Merging::Unknown if markers.version.is_some() => true,
        _ => return Ok(None),
    };
    let Some(identity) = builder.evidence().of_queried()? else {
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
        builder.input.column_at(column, at)?;
    }
    let name = name.clone();
    let table = Box::new(builder.finish(&name, identity)?);
    Ok(Some(VisibleRows::Current { table, by_hash: keeps_versions }))
}

/// Whether the query reads a row's table. One key in two tables behind a `Merge` is then two rows.
fn tells_tables_apart(source: &Source) -> bool {
    let reads = source.query.iter().map(|it| reads(source, it));
    reads.flat_map(|it| it.names).any(|name| name == "_table" || name == "_database")
}
