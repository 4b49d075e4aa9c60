//! Streams a source's rows through the *feed*: a `Null` table with a materialized view for each table
//! that they fill.

use sql::{Alteration, Command, Insert, Join, JoinKind, Select, TableRef, step};

use super::duplicates;
use crate::bind::Definition;
use crate::emit::batch::stage::as_key;
use crate::emit::batch::{apply, edges, holders};
use crate::emit::parameters::{STAMP, names};
use crate::emit::selection::KeyRange;
use crate::emit::source::placement::{self, Reach};
use crate::emit::source::{Tables, read};
use crate::emit::topology::{Ddl, Topology};
use crate::names::layout::{Own, OwnName};
use crate::names::mark;
use crate::schema::{Column, Table};

/// Each `bound` at which to split the source into key ranges of about this many rows.
pub fn bounds(definition: &Definition, rows: u64) -> Option<Select> {
    let (column, _) = definition.reading.range_column.as_ref()?;
    Some(KeyRange::bounds(read::relation(definition, &Tables::of(definition)), column, rows))
}

pub(super) fn feed_table(definition: &Definition) -> Table {
    let columns =
        definition.wide_columns().into_iter().map(|it| Column::new(it.name, it.data_type));
    let columns = columns.chain([Column::new("_og_stamp", "UInt64")]).collect();
    let name = definition.layout.own(Own::Feed, &definition.name);
    Table { engine: "Null".into(), ..Table::plain(&definition.layout.database, name, columns) }
}

/// Each table that the feed fills, and the query that does so.
pub(super) fn feed_targets(definition: &Definition) -> Vec<(TableRef, Select)> {
    let rows = Select::from(definition.own_table(Own::Feed));
    let applied = rows.clone().filter("_og_applied");
    let ledger = apply::reaching_ledger(definition, rows).into_iter();
    let mut targets: Vec<_> =
        ledger.map(|(_, rows)| (definition.own_table(Own::Ledger), rows)).collect();
    if let Some(target) = definition.target.as_ref().filter(|_| !definition.shares_nodes()) {
        let columns = target.columns.iter().map(|(name, staged)| match name == staged {
            true => sql::column(name),
            false => format!("{} AS {}", sql::column(staged), sql::name(name)),
        });
        targets.push((target.table.qualified(), applied.clone().items(columns)));
    }
    targets.extend(definition.routes.iter().map(|route| match route.is_shared {
        true => (
            edges::claims_table(definition, route),
            edges::claims(route, applied.clone(), definition),
        ),
        false => (edges::edge_table(definition, route), edges::edges(route, applied.clone())),
    }));
    let stamped = |rows: Select| rows.named("_og_stamp", "_version").named("false", "_deleted");
    targets.into_iter().map(|(table, rows)| (table, stamped(rows))).collect()
}

/// The name of the feed's view, or of another of its helpers, with this number.
pub(super) fn helper(definition: &Definition, number: usize) -> String {
    definition.layout.own(Own::FeedView(number), &definition.name)
}

/// The views that pass the feed's rows on to these tables. Their numbers start at 1.
pub(super) fn feed_views(
    definition: &Definition,
    targets: Vec<(TableRef, Select)>,
) -> Vec<Command> {
    let views = targets.into_iter().zip(1..).map(|((to, rows), number)| {
        let name = helper(definition, number);
        let (view, comment) = (definition.layout.qualify(&name), mark::comment(&name, ""));
        Command::CreateMaterializedView { view, to, query: rows.into(), comment }
    });
    views.collect()
}

/// Creates the feed's table, and then its views.
pub fn create_feed(definition: &Definition) -> [Vec<Ddl>; 2] {
    let views = feed_views(definition, feed_targets(definition));
    [Topology::Single.create(&feed_table(definition)), views.into_iter().map(Ddl::from).collect()]
}

/// Whether this is the name of the definition's feed, or of one of its helpers.
pub fn is_of_feed(definition: &Definition, table: &str) -> bool {
    OwnName::parse(table).is_some_and(|it| {
        matches!(it.kind, Own::Feed | Own::FeedView(_))
            && (it.generation, it.name) == (definition.layout.generation, &definition.name)
    })
}

/// Writes the rows of a key range, except those that [`duplicates::note_duplicate_keys`] found to lose
/// or left undecided.
pub fn feed(definition: &Definition, range: &KeyRange) -> Insert {
    let column = definition.reading.range_column.iter();
    let conditions = column.flat_map(|(column, it)| range.conditions(column, it)).collect();
    let noted = duplicates::noted(definition, range);
    let rows = fed_rows(definition, &Tables::of(definition), conditions, noted, STAMP);
    let table = feed_table(definition);
    Insert::new(&table.qualified(), table.columns.iter().map(|it| &it.name), rows).reading_lake()
}

/// What goes into the feed's columns. `noted` are the [duplicate keys](duplicates::noted).
pub(super) fn fed_rows(
    definition: &Definition,
    tables: &Tables,
    mut conditions: Vec<String>,
    noted: Select,
    stamp: &str,
) -> Select {
    let duplicates = Select::from(noted)
        .named(as_key(definition, "_og_key"), "_og_contested")
        .named("toNullable(_og_version)", "_og_best");
    let columns = names(definition.wide_columns());
    let values = columns.iter().map(|name| match name.as_str() {
        "_og_applied" => {
            format!(
                "{} AS _og_applied",
                definition.exclusion.unless_left_out("_og_passes", "_og_path")
            )
        }
        "_og_is_sibling" => "false AS _og_is_sibling".to_owned(),
        _ => sql::column(name),
    });
    if definition.can_fail() {
        // An author's expression must not fail on a row that loses.
        let duplicates = Select::from(duplicates.clone());
        let (key, version) = (&definition.key().sql, &definition.reading.version);
        let is_unique = sql::not_in(key, duplicates.clone().item("_og_contested"));
        let winners = duplicates.items(["_og_contested", "assumeNotNull(_og_best)"]);
        let wins = sql::is_in(sql::tuple([key, version]), winners);
        conditions.push(format!("({is_unique} OR {wins})"));
    }
    let query = Select::from(step("_og_placed"))
        .with("_og_rows", read::rows(definition, tables, &conditions));
    placement::place(definition, tables, query, Reach::All)
        .items(values)
        .named(stamp, "_og_stamp")
        .join(Join::new(JoinKind::LeftAny, duplicates, "_og_contest").on("_og_key = _og_contested"))
        .filter("ifNull(_og_version >= _og_best, true)")
}

/// Deletes what [`feed`] wrote under this stamp.
pub fn undo_feed(stamp: u64) -> Alteration {
    Alteration::Delete(format!("_version = {stamp}"))
}

/// Whether [`feed`] writes to this table.
pub fn feeds(definition: &Definition, table: &Table) -> bool {
    feed_targets(definition).iter().any(|(fed, _)| *fed == table.qualified())
}

/// Writes the shared nodes and edges, once every key range is fed. Run them as those of
/// [`ApplyStatements::derived`](apply::ApplyStatements::derived).
pub fn derive_all(definition: &Definition) -> Vec<Insert> {
    let edges = edges::routes_by_table(definition, true)
        .into_iter()
        .map(|routes| edges::derive_all_edges(definition, &routes));
    holders::derive_all(definition).into_iter().chain(edges).collect()
}
