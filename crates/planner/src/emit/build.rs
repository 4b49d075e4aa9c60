//! The first build of a large source. It needs no diff, so rows stream from one scan of the lake
//! into all tables at once, through the *feed*: a `Null` table with a materialized view for each.

use sql::{Alteration, Command, Insert, Join, JoinKind, Select, step, union};

use super::parameters::{JOB, STAMP, names};
use super::topology::Topology;
use crate::bind::{Definition, TargetKind};
use crate::emit::batch::stage::as_key;
use crate::emit::batch::{apply, edges, find};
use crate::emit::source::placement::{self, Reach};
use crate::emit::source::{Tables, read};
use crate::names::layout::Own;
use crate::names::{QUEUE, mark};
use crate::schema::{Column, Table};

/// Stands for the winning version of a key that only the full rules can decide.
const UNDECIDED: i128 = i128::MAX;

/// A range of the source's first sorting column. Its ends are the hex of a value's text.
#[derive(Debug, Clone, Default)]
pub struct KeyRange {
    pub from: Option<String>,
    pub before: Option<String>,
}

/// Each `bound` at which to split the source into key ranges of about this many rows.
pub fn bounds(definition: &Definition, rows: u64) -> Option<Select> {
    let (column, _) = definition.reading.range_column.as_ref()?;
    let stride = (rows / 256).max(1);
    let sample = Select::from(read::relation(definition, &Tables::of(definition)))
        .named(column, "_og_cut")
        .filter(format!("_part_offset % {stride} = 0"));
    let every = (rows / stride).max(1);
    let picked = Select::from(sample).item("_og_cut").qualify(format!(
        "(row_number() OVER (ORDER BY _og_cut) AS _og_row) > 1 AND (_og_row - 1) % {every} = 0"
    ));
    let bounds = Select::from(picked).named("hex(toString(_og_cut))", "bound");
    Some(bounds.group_by(["_og_cut"]).order_by(["_og_cut"]))
}

/// Notes under `{job}` each key that has several lake rows, with the version that wins. A very
/// large source takes several slices, so that the keys of one fit in memory.
pub fn note_duplicate_keys(definition: &Definition, slice: u64, slices: u64) -> Insert {
    let tables = Tables::of(definition);
    let key = &definition.key().sql;
    let sliced = (slices > 1).then(|| format!("cityHash64({key}) % {slices} = {slice}"));
    let repeated = read::source_rows(definition, &tables, sliced.as_slice())
        .named(key, "_og_repeated")
        .group_by(["_og_repeated"])
        .having("count() > 1");
    let rows = read::identities(definition, &tables, &[sql::is_in(key, repeated)]);
    let one_row = if definition.has_siblings() { "min(_og_row) = max(_og_row) AND " } else { "" };
    let keys = Select::from(rows)
        .item("_og_key")
        .named(
            format!("{one_row}min(_og_copy) = max(_og_copy) AND countEqual(groupArray(_og_version), max(_og_version)) = 1"),
            "_og_is_simple",
        )
        .named(format!("if(_og_is_simple, max(_og_version), {})", sql::int128(UNDECIDED)), "_og_best")
        .named("arrayDistinct(groupArray(_og_stored))", "_og_paths")
        .group_by(["_og_key"]);
    let query = Select::from(keys).items([JOB, "_og_key", "arrayJoin(_og_paths)", "_og_best"]);
    let columns = ["_og_job", "_og_key", "_og_stored", "_og_version"];
    Insert::new(&definition.layout.qualify(QUEUE), columns, query).reading_lake()
}

fn feed_table(definition: &Definition) -> Table {
    let columns =
        definition.wide_columns().into_iter().map(|it| Column::new(it.name, it.data_type));
    let columns = columns.chain([Column::new("_og_stamp", "UInt64")]).collect();
    let name = definition.layout.own(Own::Feed, &definition.name);
    Table { engine: "Null".into(), ..Table::plain(&definition.layout.database, name, columns) }
}

/// Each table that the feed fills, and the query that does so.
fn feed_targets(definition: &Definition) -> Vec<(sql::TableRef, Select)> {
    let rows = Select::from(definition.own_table(Own::Feed));
    let applied = rows.clone().filter("_og_applied");
    let ledger = rows.items(names(definition.ledger_columns()).iter().map(sql::column));
    let mut targets = vec![(definition.own_table(Own::Ledger), ledger)];
    if let Some(target) = definition.target.as_ref().filter(|it| it.kind != TargetKind::SharedNodes)
    {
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

fn feed_view(definition: &Definition, number: usize) -> String {
    definition.layout.own(Own::FeedView(number), &definition.name)
}

/// Creates the feed's table, and then its views.
pub fn create_feed(definition: &Definition) -> Vec<Command> {
    let views = feed_targets(definition).into_iter().zip(1..).map(|((to, rows), number)| {
        let name = feed_view(definition, number);
        let (view, comment) = (definition.layout.qualify(&name), mark::comment(&name, ""));
        Command::CreateMaterializedView { view, to, query: rows.into(), comment }
    });
    let table = Topology::Single.create(&feed_table(definition));
    table.into_iter().map(|ddl| ddl.command).chain(views).collect()
}

/// The names of what [`create_feed`] creates, in the order in which to drop them.
pub fn feed_names(definition: &Definition) -> Vec<String> {
    let views = (1..=feed_targets(definition).len()).map(|number| feed_view(definition, number));
    views.chain([feed_table(definition).name]).collect()
}

/// Writes the rows of a key range, except those that [`note_duplicate_keys`] found to lose or left
/// undecided.
pub fn feed(definition: &Definition, range: &KeyRange) -> Insert {
    let tables = Tables::of(definition);
    let mut conditions = Vec::new();
    if let Some((column, data_type)) = &definition.reading.range_column {
        for (bound, comparison) in [(&range.from, ">="), (&range.before, "<")] {
            conditions.extend(bound.as_ref().map(|hex| {
                let bound = sql::cast(format!("unhex({})", sql::text(hex)), data_type);
                format!("{column} {comparison} {bound}")
            }));
        }
    }
    let key = as_key(definition, "_og_key");
    let keys = read::source_rows(definition, &tables, &conditions).item(&definition.key().sql);
    let in_range = (!conditions.is_empty()).then(|| sql::is_in("_og_contested", keys));
    let duplicates = Select::from(definition.layout.qualify(QUEUE))
        .named(key, "_og_contested")
        .named("toNullable(_og_version)", "_og_best")
        .filter(format!("_og_job = {JOB}"))
        .filters(in_range);
    let columns = names(definition.wide_columns());
    let values = columns.iter().map(|name| match name.as_str() {
        "_og_applied" => "_og_passes AS _og_applied".to_owned(),
        "_og_is_sibling" => "false".to_owned(),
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
        .with("_og_rows", read::rows(definition, &tables, &conditions));
    let query = placement::place(definition, &tables, query, Reach::All)
        .items(values)
        .item(STAMP)
        .join(Join::new(JoinKind::LeftAny, duplicates, "_og_contest").on("_og_key = _og_contested"))
        .filter("ifNull(_og_version >= _og_best, true)");
    let columns = columns.iter().map(String::as_str).chain(["_og_stamp"]);
    Insert::new(&definition.own_table(Own::Feed), columns, query).reading_lake()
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
    let nodes = definition.target.iter().filter(|target| target.kind == TargetKind::SharedNodes);
    let edges = edges::routes_by_table(definition, true)
        .into_iter()
        .map(|routes| edges::derive_all_edges(definition, &routes));
    nodes.map(|target| apply::derive_nodes(definition, target, false)).chain(edges).collect()
}

/// Queues the duplicate keys that were left undecided under the job `{duplicates}`, and the keys that
/// were fed twice or not at all because the lake changed meanwhile.
pub fn find_unfed(definition: &Definition) -> Insert {
    let duplicates = Select::from(definition.layout.qualify(QUEUE))
        .items(["_og_key", "_og_stored"])
        .filter("_og_job = {duplicates:UInt64}");
    let undecided = duplicates.clone().filter(format!("_og_version = {}", sql::int128(UNDECIDED)));
    let key = as_key(definition, "_og_key");
    let ledger = || Select::from(definition.own_table(Own::Ledger)).item("_og_key");
    let twice = Select::from(ledger().group_by(["_og_key"]).having("count() > 1"))
        .items(["toInt128(_og_key)", "toLowCardinality('')"]);
    let keys = Select::from(duplicates.clone()).item(&key);
    let fed = ledger().filter(sql::is_in("_og_key", keys));
    let missed = duplicates.filter(sql::not_in(&key, fed));
    find::enqueue(definition, union([undecided, twice, missed]))
}
