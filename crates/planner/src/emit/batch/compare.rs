//! Finds the keys on which the lake and the ledger differ. A few are compared by one statement. Of
//! many, what tells them apart is first copied to the queue, and then compared a range at a time.

use super::find;
use crate::bind::{Definition, Rows};
use crate::emit::parameters::JOB;
use crate::emit::source::rows;
use crate::emit::source::rules;
use crate::emit::source::selection::Selection;
use crate::names::layout::QUEUE;
use sql::{Insert, Select, union};

const COPY: &str = "{copy:UInt64}";
const SUMS: &str = "{sums:UInt64}";
/// What is copied besides the key and the row.
const COLUMNS: [&str; 6] =
    ["_og_copy", "_og_hash", "_og_stored", "_og_version", "_og_partition", "_og_block"];

#[derive(Debug, Clone, Default)]
pub struct Comparison {
    /// With the default selection, rows that vanished from the lake are found too.
    pub selection: Selection,
    pub finds: Finds,
    /// Only the keys whose bucket, of this many, is [listed](Definition::find_buckets) under `{sums}`.
    pub buckets: Option<u64>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Finds {
    #[default]
    Changed,
    /// Also the rows that the ledger agrees with.
    All,
    /// The ledger's rows that were read in the selection's spans, and are no longer there.
    Lost,
}

/// A range of keys.
#[derive(Debug, Clone, Copy, Default)]
pub struct Slice {
    pub from: Option<i128>,
    pub before: Option<i128>,
}

impl Comparison {
    /// Whether a row that only the ledger has is found.
    pub fn reads_ledger_alone(&self) -> bool {
        self.finds == Finds::Lost || self.selection == Selection::default()
    }
}

/// At most how many of the ledger's `rows` a comparison [reads alone](Comparison::reads_ledger_alone).
pub fn count_recorded(definition: &Definition, comparison: &Comparison) -> String {
    recorded(definition, comparison, "").named("count()", "rows").to_string()
}

/// Lists under `{job}` the buckets of keys whose checksums differ, with the rows on their larger side.
pub fn find_buckets(definition: &Definition, buckets: u64) -> Insert {
    let sums = |rows: Select, is_doubtful: &str| {
        rows.named(bucket("_og_key", buckets), "_og_bucket")
            .items(["count() AS _og_rows", "sum(cityHash64(_og_key, _og_hash)) AS _og_sum"])
            .named(is_doubtful, "_og_is_doubtful")
            .then("GROUP BY _og_bucket")
    };
    let lake = sums(Select::from(sql::nested(rows::identities(definition, &[]))), "false");
    // No checksum shows the order of a plain table's rows.
    let is_ordered = if has_ordered_rows(definition) { "max(_og_is_sibling)" } else { "false" };
    let ledger = recorded(definition, &Comparison::default(), " FINAL").filter("NOT _deleted");
    let ledger = Select::from(sql::nested(sums(ledger, is_ordered).sequential())).item("*");
    let differing = Select::from(sql::nested(union([lake, ledger])))
        .items([JOB, "_og_bucket", "max(_og_rows)"])
        .then("GROUP BY _og_bucket")
        .then("HAVING count() = 1 OR min((_og_rows, _og_sum)) != max((_og_rows, _og_sum)) OR max(_og_is_doubtful)");
    Insert::new(&definition.layout.qualify(QUEUE), ["_og_job", "_og_key", "_og_version"], differing)
        .reading_lake()
}

/// The `rows` in the buckets under `{sums}`.
pub fn count_buckets(definition: &Definition) -> String {
    in_queue(definition, SUMS).named("toUInt64(sum(_og_version))", "rows").to_string()
}

/// For a comparison whose rows fit in memory.
pub fn find_changed(definition: &Definition, comparison: &Comparison) -> Insert {
    let mut conditions = compared_rows(definition, comparison);
    let keys = match comparison.finds {
        Finds::Lost => {
            // Without `FINAL`, so that the index of blocks applies.
            let keys = recorded(definition, comparison, "");
            conditions.push(rows::key_among(definition, keys.clone(), Select::sequential));
            Some(keys.item("_og_key"))
        }
        _ if comparison.reads_ledger_alone() => None,
        _ => Some(
            rows::source_rows(definition, &conditions).item(&definition.key().sql).not_sequential(),
        ),
    };
    let ledger = recorded(definition, comparison, " FINAL");
    let ledger = ledger.filters(keys.map(|it| format!("_og_key IN {}", sql::nested(it))));
    let lake = Select::from(sql::nested(rows::identities(definition, &conditions)));
    find::enqueue(definition, differing(definition, comparison, lake, ledger)).reading_lake()
}

/// Copies what tells the lake's rows apart to the queue, under `{job}` and in the order of their keys.
pub fn copy_identities(definition: &Definition, comparison: &Comparison) -> Insert {
    let columns =
        || rules::row_columns(definition).split(", ").chain(COLUMNS).chain(["_og_arrival"]);
    let rows = Select::from(sql::nested(rows::identities(
        definition,
        &compared_rows(definition, comparison),
    )));
    let rows = rows.items([JOB.to_owned(), chunk_of(definition, "_og_key")]).items(columns());
    let columns = ["_og_job", "_og_chunk"].into_iter().chain(columns());
    Insert::new(&definition.layout.qualify(QUEUE), columns, rows).reading_lake()
}

/// Each `bound`, as text, at which to cut `{copy}` and the ledger into slices of about this many rows.
pub fn slice_bounds(definition: &Definition, comparison: &Comparison, rows: u64) -> String {
    let step = (rows / 256).max(1);
    let ledger = comparison.reads_ledger_alone().then(|| recorded(definition, comparison, ""));
    let samples = [in_queue(definition, COPY)].into_iter().chain(ledger).map(|side| {
        let sample = side.named("toInt128(_og_key)", "_og_cut");
        sample.filter(format!("cityHash64(_og_key, _og_hash) % {step} = 0"))
    });
    let picked = Select::from(sql::nested(union(samples)))
        .item("_og_cut")
        .then(format!("QUALIFY row_number() OVER (ORDER BY _og_cut) % {} = 0", rows / step));
    let bounds = Select::from(sql::nested(picked)).named("toString(_og_cut)", "bound");
    bounds.then("GROUP BY _og_cut").then("ORDER BY _og_cut").to_string()
}

/// The same as [`find_changed`], for one slice of `{copy}`.
pub fn find_changed_in(definition: &Definition, comparison: &Comparison, slice: Slice) -> Insert {
    let key = |value: i128| {
        format!("CAST({}, {})", sql::int128(value), sql::text(definition.key().data_type))
    };
    let ends = [(slice.from, ">=", ">="), (slice.before, "<", "<=")].into_iter();
    let ends = ends.filter_map(|(end, exact, loose)| Some((key(end?), exact, loose)));
    let within = || ends.clone().map(|(end, exact, _)| format!("_og_key {exact} {end}"));
    let chunks = ends
        .clone()
        .map(|(end, _, loose)| format!("_og_chunk {loose} {}", chunk_of(definition, &end)));
    let copied = in_queue(definition, COPY).filters(chunks).filters(within());
    let own_key = format!("CAST(_og_key, {})", sql::text(definition.key().data_type));
    let keys = sql::nested(copied.clone().item(&own_key));
    let among = (!comparison.reads_ledger_alone()).then(|| format!("_og_key IN {keys}"));
    let ledger = recorded(definition, comparison, " FINAL").filters(within()).filters(among);
    let lake = Select::from(sql::nested(copied.item("*")))
        .item(format!("* REPLACE ({own_key} AS _og_key)"));
    find::enqueue(
        definition,
        differing(definition, comparison, Select::from(sql::nested(lake)), ledger),
    )
}

/// A `UInt64` that sorts as the keys do.
fn chunk_of(definition: &Definition, key: &str) -> String {
    let shift = if definition.key().data_type == "Int64" { 0 } else { 64 };
    format!("bitXor(toUInt64(bitShiftRight({key}, {shift})), {})", 1_u64 << 63)
}

fn in_queue(definition: &Definition, job: &str) -> Select {
    Select::from(definition.layout.qualify(QUEUE)).filter(format!("_og_job = {job}"))
}

fn in_buckets(definition: &Definition, comparison: &Comparison, key: &str) -> Option<String> {
    let listed = sql::nested(in_queue(definition, SUMS).item("toUInt64(_og_key)"));
    Some(format!("{} GLOBAL IN {listed}", bucket(key, comparison.buckets?)))
}

fn compared_rows(definition: &Definition, comparison: &Comparison) -> Vec<String> {
    let mut conditions = comparison.selection.conditions(&definition.reading);
    conditions.extend(in_buckets(definition, comparison, &definition.key().sql));
    conditions
}

/// The ledger's side, with its tombstones.
fn recorded(definition: &Definition, comparison: &Comparison, modifier: &str) -> Select {
    let spans = comparison.selection.spans.as_ref().filter(|_| comparison.finds == Finds::Lost);
    Select::from(format!("{}{modifier}", definition.own_table("ledger")))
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
        rows.items([
            rules::row_columns(definition),
            "_og_copy",
            "_og_hash",
            "_og_version",
            "_og_block",
        ])
        .items(["_og_stored AS _og_at", "cityHash64(_og_partition) AS _og_in"])
        .named(last, "_og_last")
        .named(is_lake, "_og_in_lake")
    };
    let winners = rules::winners(definition, side(lake, "_og_arrival.1", true));
    let ledger = side(ledger, "_og_block", false).filter("NOT _deleted").sequential();
    let sides = [winners, ledger].map(|it| Select::from(sql::nested(it)).item("*"));

    let (seen, known) = ("max(_og_in_lake)", "countIf(NOT _og_in_lake)");
    let mut other = "min(_og_hash) != max(_og_hash)".to_owned();
    if definition.has_parts() {
        other += " OR min(_og_in) != max(_og_in) OR max(_og_block) > min(_og_last)";
    }
    let differs = match (comparison.finds, comparison.reads_ledger_alone()) {
        (Finds::All, true) => "true".to_owned(),
        (Finds::All, false) => seen.to_owned(),
        (Finds::Lost, _) => format!("{known} > 0 AND (NOT {seen} OR {other})"),
        (Finds::Changed, true) => format!("NOT {seen} OR {known} != 1 OR {other}"),
        // A selection can hold an older version of a copy without the newer one.
        (Finds::Changed, false) => format!(
            "{seen} AND ({known} != 1 OR (({other}) AND maxIf(_og_version, _og_in_lake) = max(_og_version)))"
        ),
    };
    let copies = Select::from(sql::nested(union(sides)))
        .item("_og_key")
        .named("argMax(_og_at, _og_in_lake)", "_og_stored")
        .then(format!("GROUP BY {copy}"));
    match has_ordered_rows(definition) && comparison.finds == Finds::Changed {
        true => copies.then(format!(
            "QUALIFY {differs} OR ({seen} AND count() OVER (PARTITION BY _og_key, _og_copy) > 1)"
        )),
        false => copies.then(format!("HAVING {differs}")),
    }
}

/// Neighbouring keys share one, since changes tend to be among the newest.
fn bucket(key: &str, buckets: u64) -> String {
    format!("cityHash64(bitShiftRight({key}, 6)) % {buckets}")
}
