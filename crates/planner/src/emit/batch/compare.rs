//! Finds the keys on which the lake and the ledger differ. A small comparison is one statement. A
//! large one first copies the hashes of the lake's rows to the queue, and then takes a range of
//! keys at a time.

use sql::{Insert, Select, TableRef, union};

use super::erased;
use super::find::{self, in_queue};
use super::stage::as_key;
use crate::bind::{Definition, Rows};
use crate::emit::parameters::JOB;
use crate::emit::selection::Selection;
use crate::emit::source::{Tables, read, rules};
use crate::names::QUEUE;
use crate::names::layout::Own;

const COPY: &str = "{copy:UInt64}";
const SUMS: &str = "{sums:UInt64}";
/// What is copied besides the key and the row.
const COLUMNS: [&str; 6] =
    ["_og_copy", "_og_hash", "_og_stored", "_og_version", "_og_partition", "_og_block"];

#[derive(Debug, Clone, Default)]
pub struct Comparison {
    /// With the default selection, rows that vanished from the lake are found too.
    pub selection: Selection,
    pub finds: RowsToFind,
    /// Splits the keys into this many buckets, and compares only those that [`find_buckets`] has
    /// listed under `{sums}`.
    pub buckets: Option<u64>,
}

/// Which rows a comparison queues.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum RowsToFind {
    #[default]
    Changed,
    /// Also the rows that the ledger agrees with.
    All,
    /// The ledger's rows that were read in the selection's spans, and are no longer there.
    Lost,
}

/// A range of keys.
#[derive(Debug, Clone, Copy, Default)]
pub struct KeySlice {
    pub from: Option<i128>,
    pub before: Option<i128>,
}

impl Comparison {
    /// Whether a row that only the ledger has is found.
    pub fn reads_ledger_alone(&self) -> bool {
        self.finds == RowsToFind::Lost || self.selection == Selection::default()
    }
}

/// An upper bound on the ledger's `rows` that a comparison reads, if it
/// [looks for rows that only the ledger has](Comparison::reads_ledger_alone).
pub fn count_recorded(definition: &Definition, comparison: &Comparison) -> Select {
    ledger_rows(definition, comparison, Select::from).named("count()", "rows")
}

/// Lists under `{job}` the buckets of keys whose checksums differ, with the rows on their larger
/// side.
pub fn find_buckets(definition: &Definition, buckets: u64) -> Insert {
    let sums = |rows: Select, is_doubtful: &str| {
        rows.named(bucket("_og_key", buckets), "_og_bucket")
            .items(["count() AS _og_rows", "sum(cityHash64(_og_key, _og_hash)) AS _og_sum"])
            .named(is_doubtful, "_og_is_doubtful")
            .group_by(["_og_bucket"])
    };
    let lake =
        sums(Select::from(read::identities(definition, &Tables::of(definition), &[])), "false");
    // No checksum shows the order of a plain table's rows.
    let is_ordered = if has_ordered_rows(definition) { "max(_og_is_sibling)" } else { "false" };
    let ledger =
        ledger_rows(definition, &Comparison::default(), Select::from_final).filter("NOT _deleted");
    let ledger = Select::from(sums(ledger, is_ordered).sequential()).item("*");
    let differing = Select::from(union([lake, ledger]))
        .items([JOB, "_og_bucket", "max(_og_rows)"])
        .group_by(["_og_bucket"])
        .having("count() = 1 OR min((_og_rows, _og_sum)) != max((_og_rows, _og_sum)) OR max(_og_is_doubtful)");
    Insert::new(&definition.layout.qualify(QUEUE), ["_og_job", "_og_key", "_og_version"], differing)
        .reading_lake()
}

/// The `rows` in the buckets under `{sums}`.
pub fn count_buckets(definition: &Definition) -> Select {
    in_queue(definition, SUMS).named("toUInt64(sum(_og_version))", "rows")
}

/// For a comparison whose rows fit in memory.
pub fn find_changed(definition: &Definition, comparison: &Comparison) -> Insert {
    let tables = Tables::of(definition);
    let mut conditions = compared_rows(definition, comparison);
    let keys = match comparison.finds {
        RowsToFind::Lost => {
            // Without `FINAL`, so that the index of blocks applies.
            let keys = ledger_rows(definition, comparison, Select::from);
            conditions.push(read::key_among(definition, keys.clone(), Select::sequential));
            Some(keys.item("_og_key"))
        }
        _ if comparison.reads_ledger_alone() => None,
        _ => Some(
            read::source_rows(definition, &tables, &conditions)
                .item(&definition.key().sql)
                .not_sequential(),
        ),
    };
    let ledger = ledger_rows(definition, comparison, Select::from_final);
    let ledger = ledger.filters(keys.map(|it| sql::is_in("_og_key", it)));
    let lake = Select::from(read::identities(definition, &tables, &conditions));
    find::enqueue(definition, differing(definition, comparison, lake, ledger)).reading_lake()
}

/// Copies what tells the lake's rows apart to the queue, under `{job}` and in the order of their
/// keys.
pub fn copy_identities(definition: &Definition, comparison: &Comparison) -> Insert {
    let columns =
        || rules::row_columns(definition).split(", ").chain(COLUMNS).chain(["_og_arrival"]);
    let conditions = compared_rows(definition, comparison);
    let rows = Select::from(read::identities(definition, &Tables::of(definition), &conditions));
    let rows = rows.items([JOB.to_owned(), chunk_of(definition, "_og_key")]).items(columns());
    let columns = ["_og_job", "_og_chunk"].into_iter().chain(columns());
    Insert::new(&definition.layout.qualify(QUEUE), columns, rows).reading_lake()
}

/// Each `bound`, as text, at which to cut `{copy}` and the ledger into slices of about this many
/// rows.
pub fn slice_bounds(definition: &Definition, comparison: &Comparison, rows: u64) -> Select {
    let stride = (rows / 256).max(1);
    let ledger =
        comparison.reads_ledger_alone().then(|| ledger_rows(definition, comparison, Select::from));
    let samples = [in_queue(definition, COPY)].into_iter().chain(ledger).map(|side| {
        let sample = side.named("toInt128(_og_key)", "_og_cut");
        sample.filter(format!("cityHash64(_og_key, _og_hash) % {stride} = 0"))
    });
    let picked = Select::from(union(samples))
        .item("_og_cut")
        .qualify(format!("row_number() OVER (ORDER BY _og_cut) % {} = 0", rows / stride));
    let bounds = Select::from(picked).named("toString(_og_cut)", "bound");
    bounds.group_by(["_og_cut"]).order_by(["_og_cut"])
}

/// The same as [`find_changed`], for one slice of `{copy}`.
pub fn find_changed_in(
    definition: &Definition,
    comparison: &Comparison,
    slice: KeySlice,
) -> Insert {
    let key = |value: i128| as_key(definition, &sql::int128(value));
    let ends = [(slice.from, ">=", ">="), (slice.before, "<", "<=")].into_iter();
    let ends = ends.filter_map(|(end, exact, loose)| Some((key(end?), exact, loose)));
    let within = || ends.clone().map(|(end, exact, _)| format!("_og_key {exact} {end}"));
    let chunks = ends
        .clone()
        .map(|(end, _, loose)| format!("_og_chunk {loose} {}", chunk_of(definition, &end)));
    let copied = in_queue(definition, COPY).filters(chunks).filters(within());
    let own_key = as_key(definition, "_og_key");
    let keys = copied.clone().item(&own_key);
    let among = (!comparison.reads_ledger_alone()).then(|| sql::is_in("_og_key", keys));
    let ledger =
        ledger_rows(definition, comparison, Select::from_final).filters(within()).filters(among);
    let lake = Select::from(copied.item("*")).item(format!("* REPLACE ({own_key} AS _og_key)"));
    find::enqueue(definition, differing(definition, comparison, Select::from(lake), ledger))
}

/// A `UInt64` that sorts as the keys do.
fn chunk_of(definition: &Definition, key: &str) -> String {
    let shift = if definition.key().data_type == "Int64" { 0 } else { 64 };
    format!("bitXor(toUInt64(bitShiftRight({key}, {shift})), {})", 1_u64 << 63)
}

fn in_buckets(definition: &Definition, comparison: &Comparison, key: &str) -> Option<String> {
    let listed = in_queue(definition, SUMS).item("toUInt64(_og_key)");
    Some(sql::global_in(bucket(key, comparison.buckets?), listed))
}

fn compared_rows(definition: &Definition, comparison: &Comparison) -> Vec<String> {
    let mut conditions = comparison.selection.conditions(&definition.reading);
    conditions.extend(in_buckets(definition, comparison, &definition.key().sql));
    conditions
}

/// The ledger's rows to compare, tombstones included. `read` says whether to use `FINAL`.
fn ledger_rows(
    definition: &Definition,
    comparison: &Comparison,
    read: fn(TableRef) -> Select,
) -> Select {
    let spans =
        comparison.selection.spans.as_ref().filter(|_| comparison.finds == RowsToFind::Lost);
    read(definition.own_table(Own::Ledger))
        .filters(spans.map(|spans| spans.hold_ledger_row()))
        .filters(in_buckets(definition, comparison, "_og_key"))
}

/// Whether the order of inserts alone can decide which row gives a key's node.
fn has_ordered_rows(definition: &Definition) -> bool {
    definition.reading.identity.rows == Rows::Each
}

/// `_og_key` and `_og_stored` of each copy that is to be found.
fn differing(
    definition: &Definition,
    comparison: &Comparison,
    lake: Select,
    ledger: Select,
) -> Select {
    let (copy, _) = rules::copy_and_order(definition);
    let side = |rows: Select, last: &str, is_lake: bool| {
        rows.item(rules::row_columns(definition))
            .items(["_og_copy", "_og_hash", "_og_version", "_og_block"])
            .items(["_og_stored AS _og_at", "cityHash64(_og_partition) AS _og_in"])
            .named(last, "_og_last")
            .named(is_lake, "_og_in_lake")
    };
    let winners = rules::winners(definition, side(lake, "_og_arrival.1", true));
    let ledger = side(ledger, "_og_block", false).filter("NOT _deleted").sequential();
    let sides = [winners, ledger].map(|it| Select::from(it).item("*"));

    let (seen, known) = ("max(_og_in_lake)", "countIf(NOT _og_in_lake)");
    let mut other = "min(_og_hash) != max(_og_hash)".to_owned();
    if definition.has_parts() {
        other += " OR min(_og_in) != max(_og_in) OR max(_og_block) > min(_og_last)";
    }
    let differs = match (comparison.finds, comparison.reads_ledger_alone()) {
        (RowsToFind::All, true) => "true".to_owned(),
        (RowsToFind::All, false) => seen.to_owned(),
        (RowsToFind::Lost, _) => format!("{known} > 0 AND (NOT {seen} OR {other})"),
        (RowsToFind::Changed, true) => format!("NOT {seen} OR {known} != 1 OR {other}"),
        // A selection can hold an older version of a copy without the newer one.
        (RowsToFind::Changed, false) => format!(
            "{seen} AND ({known} != 1 OR (({other}) AND maxIf(_og_version, _og_in_lake) = max(_og_version)))"
        ),
    };
    let copies = Select::from(union(sides))
        .item("_og_key")
        .named("argMax(_og_at, _og_in_lake)", "_og_stored")
        .group_by([&copy]);
    let is_ordered = has_ordered_rows(definition) && comparison.finds == RowsToFind::Changed;
    let differs = match is_ordered {
        true => {
            format!("{differs} OR ({seen} AND count() OVER (PARTITION BY _og_key, _og_copy) > 1)")
        }
        false => differs,
    };
    match erased::is_surely_erased(definition) {
        Some(is_erased) => copies
            .qualify(format!("({differs})"))
            .qualify(format!("NOT min({known} = 0 AND {is_erased}) OVER (PARTITION BY _og_key)")),
        None if is_ordered => copies.qualify(differs),
        None => copies.having(differs),
    }
}

/// Neighbouring keys share one, since changes tend to be among the newest.
fn bucket(key: &str, buckets: u64) -> String {
    format!("cityHash64(bitShiftRight({key}, 6)) % {buckets}")
}
