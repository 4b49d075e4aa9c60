//! Tells which differences the next run will mend. That the ledger lacks a row is not enough, since
//! the ledger may be what is damaged: something must also lead the run to that row.

use sql::{Insert, Join, Relation, Select, union};

use super::{ComparedType, Scratch, expected};
use crate::bind::{Definition, Search};
use crate::emit::batch::find;
use crate::emit::selection::{Blocks, Spans};
use crate::names::layout::Own;
use crate::schema::directory;
use crate::schema::exclusion::INDEXED_SEGMENTS;

/// What the next run will take up for one definition.
#[derive(Debug, Clone, Default)]
pub struct PendingWork {
    /// If not, it has no ledger and will read everything.
    pub has_written: bool,
    /// It will compare its whole source with the ledger.
    pub rechecks_all: bool,
    pub arrivals: Blocks,
    /// Where it will look for rows that have gone or changed.
    pub suspected: Spans,
    /// Watermarks that it will compare with the ledger.
    pub to_recheck: Vec<(i128, i128)>,
    /// Watermarks that it will write again.
    pub marked: Vec<(i128, i128)>,
    /// It has taken in the paths, and the joined rows, that were written up to these stamps.
    pub paths_done: u64,
    pub joins_done: u64,
    /// Staged, and perhaps half applied.
    pub batches: Vec<u64>,
}

/// Notes the keys that the next run will write. Those of its auxiliaries must be noted first.
pub fn find_pending(
    scratch: &Scratch<'_>,
    definition: &Definition,
    work_of: impl Fn(&Definition) -> PendingWork,
) -> Insert {
    let work = work_of(definition);
    // A join's rows are not written again when their path changes.
    let verdict = [
        (true, "_og_hash, _og_applied"),
        (!definition.is_join(), "_og_owner, _og_path"),
        (definition.has_siblings(), "_og_is_sibling"),
        (definition.has_outcome(), "_og_outcome"),
    ];
    let verdict =
        format!("cityHash64({})", sql::list(verdict.iter().filter(|it| it.0).map(|it| it.1)));
    let mut due = moved(scratch, definition, work.paths_done);
    due.push(work.suspected.hold_ledger_row());
    due.push((work.rechecks_all || !work.has_written).to_string());
    let rejoined = any_of(rejoined(scratch, definition, work.joins_done, &work_of));
    let side = |rows: Select, due: Vec<String>, is_marked: String| {
        rows.named("toInt128(_og_key)", "_og_pending")
            .named(&verdict, "_og_verdict")
            .named(any_of(due), "_og_is_due")
            .named(&rejoined, "_og_is_rejoined")
            .named(is_marked, "_og_is_marked")
    };
    let known = ledger(definition, &work).map(|it| side(it, due.clone(), "false".into()));
    due.extend([arrived(&work.arrivals), within(&work.to_recheck)]);
    let expected = Select::from(expected::expected_table(scratch, definition).qualified());
    let sides = [side(expected, due, within(&work.marked))].into_iter().chain(known);
    let keys = Select::from(union(sides))
        .items([sql::text(&definition.name).as_str(), "_og_pending"])
        .named("max(_og_is_marked)", "_og_forced")
        .group_by(["_og_pending"])
        .having("_og_forced OR max(_og_is_rejoined) OR (max(_og_is_due) AND groupBitXor(_og_verdict) != 0)");
    let columns = ["_og_definition", "_og_pending", "_og_forced"];
    Insert::new(&scratch.qualified("pending"), columns, keys)
}

/// Notes as `pending` each row that the pending keys and the unfinished batches will change.
pub fn mark_pending(
    scratch: &Scratch<'_>,
    subject: &ComparedType<'_>,
    work_of: impl Fn(&Definition) -> PendingWork,
) -> Insert {
    let of_pending = |rows: Select, definition: &Definition| {
        among_pending(scratch, rows, definition).item("_og_forced")
    };
    let sides = [
        subject.yielded(|it| Some(of_pending(expected::expected(scratch, it), it))),
        retracted(subject, |it| {
            Some(of_pending(ledger(it, &work_of(it))?.filter("_og_applied"), it))
        }),
        retracted(subject, |it| Some(unfinished(it, &work_of(it))?.named(true, "_og_forced"))),
    ];
    // A run writes a changed row's node, but only those of its edges that have changed.
    let (claim, is_forced) = match subject.is_node() {
        true => ("toUInt64(0)".to_owned(), "true"),
        false => {
            let rank = if subject.is_ranked() { "_og_version" } else { "0" };
            let values = subject.values_hash();
            (format!("cityHash64(tuple(_og_definition, _og_key, {rank}, {values}))"), "_og_forced")
        }
    };
    let sides = sides
        .into_iter()
        .zip(0..)
        .flat_map(|(yielded, side)| yielded.into_iter().map(move |rows| (rows, side)));
    let sides = sides.map(|(rows, side)| {
        Select::from(rows)
            .named(subject.identity_hash(), "_og_identity")
            .named(&claim, "_og_claim")
            .named(is_forced, "_og_is_forced")
            .named(side, "_og_from")
    });
    let rows = Select::from(union(sides))
        .items([subject.tag().as_str(), "_og_identity", "'pending'"])
        .group_by(["_og_identity", "_og_claim"])
        .having("max(_og_is_forced) OR min(_og_from) = max(_og_from)");
    let columns = ["_og_subject", "_og_identity", "_og_state"];
    Insert::new(&scratch.qualified("differences"), columns, rows)
}

fn among_pending(scratch: &Scratch<'_>, rows: Select, definition: &Definition) -> Select {
    let keys = Select::from(scratch.qualified("pending"))
        .items(["_og_pending", "_og_forced"])
        .filter(format!("_og_definition = {}", sql::text(&definition.name)));
    rows.join(Join::inner(keys, "_og_keys").global().on("toInt128(_og_key) = _og_pending"))
}

/// Tests for a row whose owner has a path that the definition has not taken in.
fn moved(scratch: &Scratch<'_>, definition: &Definition, since: u64) -> Vec<String> {
    let recent = |table, id| {
        Select::from(scratch.qualified(table)).item(id).filter(format!("recorded > {since}"))
    };
    let owners = definition
        .path_rule
        .follows_hierarchy
        .then(|| sql::global_in("_og_owner", recent(&scratch.plan.history.paths, "namespace_id")));
    let looked_up = definition.lookup_table().map(|table| {
        let ids = recent(&scratch.plan.history.lookups, "id")
            .filter(format!("source = {}", sql::text(table)));
        format!("ifNull({}, false)", sql::global_in("_og_lookup", ids))
    });
    let enrolled = definition.exclusion.enrolment.as_ref().map(|label| {
        let ids = recent(&scratch.plan.history.lookups, "toString(id)")
            .filter(format!("source = {}", sql::text(label)));
        format!("arrayExists(_og_s -> {}, {INDEXED_SEGMENTS})", sql::global_in("_og_s", ids))
    });
    owners.into_iter().chain(looked_up).chain(enrolled).collect()
}

/// Tests for a row whose joined rows have changed, or will.
fn rejoined(
    scratch: &Scratch<'_>,
    definition: &Definition,
    since: u64,
    work_of: &impl Fn(&Definition) -> PendingWork,
) -> Vec<String> {
    let tests = definition.joins.iter().filter_map(|joined| {
        let join = scratch.plan.definition(joined.definition.as_ref()?)?;
        let (work, cache) = (work_of(join), &join.target.as_ref()?.table);
        let written = Select::from(cache.qualified()).filter(format!("_version > {since}"));
        let touched = changing_rows(scratch, join, &work)
            .into_iter()
            .chain(work.has_written.then_some(written));
        let touched = touched.map(|rows| rows.item("_og_on"));
        let matches = sql::in_any(sql::column(&joined.on_column), touched);
        let depends = find::depends_on(definition, joined).map(|it| format!(" AND {it}"));
        Some(format!("ifNull({matches}{}, false)", depends.unwrap_or_default()))
    });
    let searches = definition
        .searches
        .iter()
        .map(|it| searched_again(scratch, definition, it, since, work_of));
    tests.chain(searches).collect()
}

/// Tests for a row that seeks an entry which has changed, or will.
fn searched_again(
    scratch: &Scratch<'_>,
    definition: &Definition,
    search: &Search,
    since: u64,
    work_of: &impl Fn(&Definition) -> PendingWork,
) -> String {
    let fillers = search.fillers.iter().filter_map(|name| scratch.plan.definition(name));
    let changing = fillers.flat_map(|it| changing_rows(scratch, it, &work_of(it)));
    let changing: Vec<_> = changing.map(|rows| rows.item("_og_id")).collect();
    // A node's entry can also come from a row that stays, once a better one has gone.
    let stored = directory::table(&definition.layout, &search.directory);
    let of_changing = [scratch.stand_in(&stored).qualified(), stored.qualified()].map(|table| {
        let is_changing =
            (!changing.is_empty()).then(|| sql::global_in("_og_id", union(changing.clone())));
        Select::from(table).filter(is_changing.unwrap_or("false".into()))
    });
    let written = Select::from(stored.qualified()).filter(format!("_version > {since}"));
    let touched = of_changing.into_iter().chain([written]).map(|rows| rows.item("_og_on"));
    let sought = sql::column(&search.sought);
    match search.many {
        true => format!("arrayExists(_og_each -> {}, {sought})", sql::in_any("_og_each", touched)),
        false => format!("ifNull({}, false)", sql::in_any(sought, touched)),
    }
}

/// An auxiliary's rows that the next run will write or take back.
fn changing_rows(
    scratch: &Scratch<'_>,
    definition: &Definition,
    work: &PendingWork,
) -> Vec<Select> {
    let rows = [Some(expected::expected(scratch, definition)), ledger(definition, work)];
    let pending = rows.into_iter().flatten().map(|rows| among_pending(scratch, rows, definition));
    pending.chain(unfinished(definition, work)).collect()
}

/// As [`ComparedType::yielded`], but from only the columns that a ledger holds.
fn retracted(
    subject: &ComparedType<'_>,
    rows: impl Fn(&Definition) -> Option<Select>,
) -> Vec<Select> {
    if !subject.is_node() {
        return subject.yielded(rows);
    }
    let ids = subject.definitions().into_iter().filter_map(|definition| {
        let (_, id) = definition.target.as_ref()?.columns.iter().find(|it| it.0 == "id")?;
        Some(rows(definition)?.named(sql::column(id), "id"))
    });
    ids.collect()
}

fn ledger(definition: &Definition, work: &PendingWork) -> Option<Select> {
    let table = Relation::merged(definition.own_table(Own::Ledger)).aliased("_og_ledger");
    work.has_written.then(|| Select::from(table).filter("NOT _deleted"))
}

fn unfinished(definition: &Definition, work: &PendingWork) -> Option<Select> {
    (!work.batches.is_empty()).then(|| {
        Select::from(definition.own_table(Own::Stage))
            .filter(format!("_og_batch IN ({})", sql::list(&work.batches)))
            .filter("_og_side IN ('old', 'new') AND _og_applied")
    })
}

fn arrived(blocks: &Blocks) -> String {
    match blocks.floors.get("") {
        Some(floor) => format!("_og_arrival.1 >= {floor}"),
        None if blocks.floors.is_empty() => "false".into(),
        None => format!(
            "_og_arrival.1 >= transform(toString(_og_partition), [{}], [{}], {})",
            sql::list(blocks.floors.keys().map(sql::text)),
            sql::list(blocks.floors.values().map(|floor| format!("toUInt64({floor})"))),
            u64::MAX,
        ),
    }
}

fn within(ranges: &[(i128, i128)]) -> String {
    any_of(ranges.iter().map(|(from, to)| {
        format!("_og_watermark BETWEEN {} AND {}", sql::int128(*from), sql::int128(*to))
    }))
}

fn any_of(tests: impl IntoIterator<Item = String>) -> String {
    let tests: Vec<_> = tests.into_iter().map(|test| format!("({test})")).collect();
    if tests.is_empty() { "false".into() } else { format!("toBool({})", tests.join(" OR ")) }
}
