//! The two statements that write to the lake, and the count of what they achieved.
//!
//! Of equal versions the last insert wins, so a successor can replace a row that the replicator
//! wrote a moment before. That row's base has then changed. Neither statement touches a key whose
//! base has changed since it was judged: its old copy stays live, and so is judged again.

use sql::{Insert, Join, Select, union};

use super::{TableRepair, successor};
use crate::emit::parameters::BATCH;

const MOVES: &str = "_og_verdict IN ('viewed', 'carried')";
const HAS_SUCCESSOR: &str = "(_og_has_live AND _og_live_version >= _og_version)";
const IS_OUTRANKED: &str = "(_og_next_place = _og_there AND _og_top_version > _og_version)";

/// The verdicts of every try at `{chunk}`.
fn all_verdicts(repair: &TableRepair) -> Select {
    Select::from(repair.verdicts.qualified()).filter("_og_chunk = {chunk:UInt64}")
}

fn verdicts(repair: &TableRepair) -> Select {
    all_verdicts(repair).filter(format!("_og_batch = {BATCH}"))
}

/// A hash of the columns that the views decide.
fn content(repair: &TableRepair, value: impl Fn(&str) -> Option<String>) -> String {
    let values = sql::list(successor::given(repair).filter_map(|column| value(column)));
    format!("sipHash128(toString(tuple({values})))")
}

/// The verdicts, each with what the table holds in its successor's place.
fn with_destinations(repair: &TableRepair) -> Select {
    let rows = |rows: Select, is_live: bool, content: String| {
        rows.named(repair.place(), "_og_there")
            .named(sql::name(&repair.version), "_og_its_version")
            .named(is_live, "_og_is_live")
            .named(content, "_og_its_content")
            .filters(repair.among(&verdicts(repair).filter(MOVES), "_og_to"))
    };
    let both = union([
        rows(repair.live_rows(), true, content(repair, |column| Some(sql::name(column)))),
        rows(Select::from(&repair.relation), false, "sipHash128('')".into()),
    ]);
    let there = Select::from(both)
        .item("_og_there")
        .named("max(_og_its_version)", "_og_top_version")
        .named("max(_og_is_live)", "_og_has_live")
        .named("maxIf(_og_its_version, _og_is_live)", "_og_live_version")
        .named("anyIf(_og_its_content, _og_is_live)", "_og_live_content")
        .group_by(["_og_there"]);
    Select::from(verdicts(repair).item("*").aliased("_og_verdicts"))
        .join(Join::left(there, "_og_destinations").on("_og_next_place = _og_there"))
}

/// Only those whose rows in the base tables are still the ones that were judged.
fn unchanged(repair: &TableRepair, verdicts: Select) -> Select {
    let keys = self::verdicts(repair).filter(format!("({MOVES} OR _og_verdict = 'deleted')"));
    let copies = repair
        .bases
        .iter()
        .map(|base| Select::from(base.copies(repair, &keys)).items(["_og_key", "_og_hash"]));
    let now = Select::from(union(copies))
        .named("_og_key", "_og_reread")
        .named("groupBitXor(_og_hash)", "_og_seen_now")
        .group_by(["_og_reread"]);
    verdicts
        .join(Join::left(now, "_og_now").on("_og_key = _og_reread"))
        .filter("_og_seen = _og_seen_now")
}

/// A successor replaces a tombstone of its own version, since a row that moves back finds our
/// tombstone there. It replaces a live row of that version only if that differs from what the views
/// yield now.
pub fn write_successors(repair: &TableRepair) -> Insert {
    let content = content(repair, |column| successor::alias(repair, "new", column));
    let rows = (unchanged(repair, with_destinations(repair))
        .items(successor::aliases(repair, "new")))
    .filters([MOVES, &format!("NOT {IS_OUTRANKED}")])
    .filter(format!(
        "(NOT {HAS_SUCCESSOR} OR _og_verdict = 'viewed' AND _og_live_content != {content})"
    ));
    Insert::new(&repair.relation, repair.table.stored(), rows).writing_lake()
}

/// A tombstone repeats the stored row's values, so it lands in that row's partition.
pub fn write_tombstones(repair: &TableRepair) -> Insert {
    let done = (unchanged(repair, with_destinations(repair)))
        .filter(format!("(_og_verdict = 'deleted' OR {MOVES} AND {HAS_SUCCESSOR})"));
    let done =
        done.items(["_og_place", "_og_version", "_og_verdict = 'deleted' AS _og_is_deleted"]);
    // An earlier try may have written a successor for a row that was deleted meanwhile.
    let places =
        all_verdicts(repair).items(["_og_place AS _og_origin", "_og_next_place AS _og_stray"]);
    let outdated = Select::from(done.aliased("_og_done"))
        .item("arrayJoin(if(_og_is_deleted, [_og_place, _og_stray], [_og_place]))")
        .item("_og_version")
        .join(Join::left(places, "_og_tries").on("_og_place = _og_origin"));
    let values = repair.table.stored().map(|column| match *column == repair.deleted {
        true => "true AS _og_gone".to_owned(),
        false => sql::name(column),
    });
    let paths =
        "arrayJoin(if(_og_verdict IN ('deleted', 'viewed'), [_og_from, _og_to], [_og_from]))";
    let version = sql::name(&repair.version);
    let rows =
        (repair.live_rows().items(values).filters(repair.among(&all_verdicts(repair), paths)))
            .filter(sql::is_in(sql::tuple([repair.place(), version]), outdated));
    Insert::new(&repair.relation, repair.table.stored(), rows).writing_lake()
}

/// How many `copies` of the batch have each `fate`: `moved`, `removed`, `stuck`, `unclear`,
/// `unowned`, `outranked` by a tombstone, or `changed` since they were judged.
pub fn count_outcomes(repair: &TableRepair) -> Select {
    let live = (repair.live_rows().items([repair.place(), sql::name(&repair.version)]))
        .filters(repair.among(&verdicts(repair), "_og_from"));
    let fate = format!(
        "multiIf(_og_verdict IN ('stuck', 'unclear', 'unowned'), _og_verdict, \
         {}, if({MOVES} AND {HAS_SUCCESSOR}, 'moved', 'removed'), \
         {MOVES} AND {IS_OUTRANKED} AND NOT {HAS_SUCCESSOR}, 'outranked', 'changed')",
        sql::not_in("(_og_place, _og_version)", live)
    );
    let fates = with_destinations(repair).named(fate, "fate").named("count()", "copies");
    fates.group_by(["fate"])
}
