//! Finds the keys that a first build cannot write as they come.
//!
//! Ids tend to be dense, so neighbouring keys are counted together, in the bits of one number. That
//! keeps the server's tables small. Each statement reads its rows once, and can spill to disk.

use sql::{Insert, Join, Select, union};

use crate::bind::Definition;
use crate::emit::batch::find::{self, in_queue};
use crate::emit::batch::stage::as_key;
use crate::emit::parameters::JOB;
use crate::emit::selection::KeyRange;
use crate::emit::source::{Tables, read};
use crate::names::QUEUE;
use crate::names::layout::Own;

/// Stands for the winning version of a key that only the full rules can decide.
const UNDECIDED: i128 = i128::MAX;

/// Of the rows of `keys`, each `_og_key` that comes more than once, and perhaps a few of its neighbours.
fn repeated(keys: Select) -> Select {
    // Each of 16 keys has four bits. A sum of single bits keeps them all only if none comes twice.
    let groups = Select::from(keys)
        .items(["bitShiftRight(_og_key, 4) AS _og_group", "count() AS _og_count"])
        .named("sum(bitShiftLeft(toUInt64(1), 4 * toUInt8(bitAnd(_og_key, 15))))", "_og_tally")
        .group_by(["_og_group"])
        .having("_og_count != bitCount(_og_tally)");
    let digits = [1, 2, 4, 8].map(|bit: u64| {
        format!("{bit} * bitCount(bitAnd(_og_tally, {}))", bit * 0x1111_1111_1111_1111)
    });
    let has_overflowed = format!("_og_count != {}", digits.join(" + "));
    Select::from(
        Select::from(groups)
            .items(["_og_group", "_og_tally"])
            .named(has_overflowed, "_og_is_unsure"),
    )
    .named("bitOr(bitShiftLeft(_og_group, 4), _og_slot)", "_og_key")
    .join(Join::arrays([("range(16)", "_og_slot")]))
    .filter("(bitAnd(bitShiftRight(_og_tally, 4 * _og_slot), 15) > 1 OR _og_is_unsure)")
}

/// Lists under `{job}` the keys that may have several lake rows.
pub fn list_repeated_keys(definition: &Definition) -> Insert {
    let keys = read::source_rows(definition, &Tables::of(definition), &[]);
    let keys = Select::from(repeated(keys.named(&definition.key().sql, "_og_key")));
    let queue = definition.layout.qualify(QUEUE);
    Insert::new(&queue, ["_og_job", "_og_key"], keys.items([JOB, "_og_key"])).reading_lake()
}

/// Notes under `{job}` each key that has several lake rows, with the version that wins. Its chunks are
/// the key ranges between `bounds` that it has rows in.
///
/// With `is_listed`, it looks only at the keys under `{repeated}`, which must fit in memory.
pub fn note_duplicate_keys(definition: &Definition, bounds: &[String], is_listed: bool) -> Insert {
    let listed = in_queue(definition, "{repeated:UInt64}");
    let among = is_listed.then(|| read::key_among(definition, listed, |keys| keys));
    let range = match definition.reading.range_column.as_ref().filter(|_| !bounds.is_empty()) {
        Some((column, data_type)) => KeyRange::number_of(bounds, column, data_type),
        None => "toUInt64(0)".into(),
    };
    let rows = read::identities(definition, &Tables::of(definition), among.as_slice());
    let over = |function: &str| format!("{function} OVER _og_of_key");
    let agree =
        |it: &str| format!("{} = {}", over(&format!("min({it})")), over(&format!("max({it})")));
    let [best, second] = [1, 2].map(|at| over(&format!("nth_value(_og_version, {at})")));
    let is_simple = [agree("_og_copy"), agree("_og_range"), format!("{best} > {second}")];
    let is_simple =
        is_simple.into_iter().chain(definition.has_siblings().then(|| agree("_og_row")));
    // Sorting the rows takes half as long as grouping them.
    let frame = "ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING";
    let query = Select::from(rows.named(range, "_og_range"))
        .window("_og_of_key", format!("PARTITION BY _og_key ORDER BY _og_version DESC {frame}"))
        .defining(Vec::from_iter(is_simple).join(" AND "), "_og_is_simple")
        .items([JOB, "_og_range", "_og_key", "_og_stored"])
        .item(format!("if(_og_is_simple, {best}, {})", sql::int128(UNDECIDED)))
        .qualify(format!("{} > 1", over("count()")))
        .qualify(format!("(NOT _og_is_simple OR {} = 1)", over("row_number()")));
    let columns = ["_og_job", "_og_chunk", "_og_key", "_og_stored", "_og_version"];
    Insert::new(&definition.layout.qualify(QUEUE), columns, query).reading_lake()
}

/// The `_og_key` and the winning `_og_version` that are noted under `{job}` for a key range.
pub(super) fn noted(definition: &Definition, range: &KeyRange) -> Select {
    let rows = in_queue(definition, JOB).filter(format!("_og_chunk = {}", range.number));
    rows.items(["_og_key", "_og_version"])
}

/// Queues the duplicate keys that were left undecided under the job `{duplicates}`, and the keys that
/// were fed twice or not at all because the lake changed meanwhile.
pub fn find_unfed(definition: &Definition) -> Insert {
    let duplicates = || in_queue(definition, "{duplicates:UInt64}");
    let ledger = || Select::from(definition.own_table(Own::Ledger));
    let twice = Select::from(repeated(ledger().item("_og_key")));

    let key = as_key(definition, "_og_key");
    let sides = [(ledger(), true), (duplicates(), false)];
    let sides = sides.map(|(rows, is_fed)| rows.named(&key, "_og_own").named(is_fed, "_og_is_fed"));
    let bits = |side: &str| {
        format!("groupBitOrIf(bitShiftLeft(toUInt64(1), toUInt8(bitAnd(_og_own, 63))), {side})")
    };
    let groups = Select::from(union(sides))
        .named("bitShiftRight(_og_own, 6)", "_og_group")
        .named(
            format!("bitAnd({}, bitNot({}))", bits("NOT _og_is_fed"), bits("_og_is_fed")),
            "_og_missed",
        )
        .group_by(["_og_group"]);
    let missed = Select::from(groups).item(
        "bitOr(bitShiftLeft(_og_group, 6), toUInt8(arrayJoin(bitPositionsToArray(_og_missed))))",
    );
    let is_open =
        format!("(_og_version = {} OR {})", sql::int128(UNDECIDED), sql::is_in(&key, missed));

    let open = duplicates().items(["_og_key", "_og_stored"]).filter(is_open);
    find::enqueue(
        definition,
        union([open, twice.items(["toInt128(_og_key)", "toLowCardinality('')"])]),
    )
}
