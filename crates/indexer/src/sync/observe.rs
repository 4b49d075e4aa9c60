//! Takes one snapshot of each source, and writes what changed into the log of each of its
//! consumers.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::future::join_all;
use ontograph_ontology::TableName;
use ontograph_planner::emit::source::read;
use ontograph_planner::{Clock, Definition, Plan, Selection, Volatility};
use serde::Deserialize;
use sql::Select;

use super::CONSUMERS_AT_ONCE;
use super::enrolment::enrolment_consumer;
use super::paths::{path_consumer, register_paths};
use super::rollups::register_rollups;
use crate::context::Context;
use crate::error::Error;
use crate::lake::{BlockChanges, Change, LakeCatalog, Pending, Range, Ranges, Snapshot, Snapshots};
use crate::store::{
    Consumer, ConsumerId, GraphCatalog, INVALIDATION_PAGE, Invalidation, SHARED, State,
    TrackedState,
};
use crate::util::{NANOS_PER_MILLI, millis};

/// `--lookback` applies to no source of up to this many batches of rows.
const SMALL_SOURCE_BATCHES: u64 = 4;

#[derive(Debug, Clone, Deserialize)]
struct SourceExtent {
    rows: u64,
    lowest: String,
    highest: String,
}

impl SourceExtent {
    fn watermarks(&self) -> Option<Range> {
        Some((self.lowest.parse().ok()?, self.highest.parse().ok()?)).filter(|_| self.rows > 0)
    }
}

/// Registers the consumers of these plans, and logs what has changed in their sources since the last
/// run. Returns the new snapshots, which it also puts into the state.
pub(crate) async fn observe_lake(
    cx: &Context<'_>,
    state: &mut TrackedState,
    graph: &mut GraphCatalog,
    lake: &LakeCatalog,
    plans: &[&Plan],
    selected: &[String],
) -> Result<Snapshots, Error> {
    let mut definitions = BTreeMap::new();
    for plan in plans {
        for definition in &plan.definitions {
            let id = (plan.layout.generation, definition.name.clone());
            register_definition(cx, state, graph, &id, definition, selected).await?;
            definitions.insert(id, definition);
        }
        register_paths(cx, state, graph, plan).await?;
        register_rollups(cx, state, plan, selected);
    }
    take_invalidations(cx, state, graph).await?;

    let (snapshots, changes) = compare_snapshots(cx, state, lake).await?;
    let returned = take_back_loans(cx, state, lake, &snapshots).await?;
    let paths = plans.iter().flat_map(|plan| &plan.paths).map(path_consumer);
    let paths: Vec<_> =
        paths.chain(plans.iter().filter_map(|plan| enrolment_consumer(plan))).collect();
    let changed = |id: &ConsumerId, consumer: &Consumer| {
        let is_run = definitions.contains_key(id) || paths.contains(id);
        let blind = |table: &str| is_run && !snapshots.contains_key(table);
        SourceChanges::of(
            consumer,
            definitions.get(id).copied(),
            returned.get(&id.0).unwrap_or(&changes),
            blind,
        )
    };
    let own = state.consumers.iter().filter(|((generation, _), _)| !state.is_lent(*generation));
    let changed: BTreeMap<_, _> = own.map(|(id, it)| (id.clone(), changed(id, it))).collect();
    let mut questions = BTreeMap::new();
    for (id, definition) in definitions.iter().filter(|(_, it)| it.clock().is_some()) {
        let Some((consumer, changed)) = state.consumers.get(id).zip(changed.get(id)) else {
            continue;
        };
        let blocks = match &changed.own {
            _ if !consumer.has_written && has_empty_source(&snapshots, definition) => continue,
            _ if consumer.threshold.is_none() => None,
            Change::None | Change::Parts(BlockChanges { arrivals: None, .. }) => continue,
            Change::Parts(shift) => shift.arrivals.clone(),
            Change::Contents | Change::Whole => None,
        };
        let selection = Selection { blocks, ..Selection::default() };
        questions.insert(id.clone(), read::extent(definition, &selection));
    }
    let extents = fetch_extents(cx, &questions).await?;

    let (now, mut consumers) = (cx.writer.lease.now(), std::mem::take(&mut state.consumers));
    for (id, consumer) in &mut consumers {
        let Some(changed) = changed.get(id) else { continue };
        let extent = questions.get(id).and_then(|question| extents.get(question));
        let definition = definitions.get(id).copied();
        let watermarks = extent.and_then(SourceExtent::watermarks);
        let is_shortened =
            definition.is_some_and(|it| apply_lookback(cx, consumer, it, &changed.own, extent));
        match &changed.own {
            // A lake repair looks only for rows that are there.
            Change::Parts(shift) if id.0 == SHARED => {
                let is_whole = match id.1.starts_with("repair/") {
                    true => {
                        !shift.dropped.is_empty() || !shift.rewritten.is_empty() || shift.is_mutated
                    }
                    false => !shift.lost(false).is_empty(),
                };
                if let Some(blocks) = &shift.arrivals {
                    consumer.log.add_arrivals(blocks, Ranges::EVERYTHING);
                }
                if is_whole {
                    consumer.log.recheck_everything();
                }
            }
            _ if is_shortened => changed.log_consulted(&mut consumer.log),
            _ => changed.log(&mut consumer.log, watermarks.unwrap_or(Ranges::EVERYTHING)),
        }
        (consumer.unlisted, consumer.may_be_ahead) = Default::default();
        if let Some((_, highest)) = watermarks {
            raise_threshold(consumer, highest, now);
        }
        if !consumer.log.is_empty() {
            consumer.pending_since.get_or_insert(now);
        }
    }
    state.consumers = consumers;
    Ok(snapshots)
}

/// One row from the far future must not make a source look alive for ever.
fn raise_threshold(consumer: &mut Consumer, highest: i128, now: i64) {
    let now = i128::from(now) * NANOS_PER_MILLI;
    let past = consumer
        .newest_past
        .or(consumer.threshold)
        .map(|it| it.min(now))
        .max(Some(highest.min(now)));
    consumer.threshold = consumer.threshold.max(Some(highest));
    consumer.newest_past =
        past.filter(|_| consumer.clock == Some(Clock::Time) && past != consumer.threshold);
}

/// Ends each loan whose builder is done. Returns what has changed since it began, by its generation.
async fn take_back_loans(
    cx: &Context<'_>,
    state: &mut State,
    lake: &LakeCatalog,
    snapshots: &Snapshots,
) -> Result<BTreeMap<u32, BTreeMap<String, Change>>, Error> {
    let mut changes = BTreeMap::new();
    for (generation, loan) in
        state.loans.extract_if(.., |_, it| it.epoch.is_none()).collect::<Vec<_>>()
    {
        changes
            .insert(generation, lake.changes(&cx.writer.client, snapshots, &loan.sources).await?);
        for (name, log) in loan.marked {
            if let Some(consumer) = state.consumers.get_mut(&(generation, name)) {
                consumer.log.mark(log.marked.as_slice().iter().copied());
            }
        }
    }
    Ok(changes)
}

/// Clears `may_be_ahead` for the consumers whose tables are still as this run's snapshots have them.
pub(super) async fn confirm_snapshots(
    cx: &Context<'_>,
    state: &mut State,
    lake: &LakeCatalog,
    snapshots: &Snapshots,
    plan: &Plan,
) -> Result<(), Error> {
    let id = |it: &Definition| (plan.layout.generation, it.name.clone());
    let is_ahead =
        |it: &&Definition| state.consumers.get(&id(it)).is_some_and(|it| it.may_be_ahead);
    let ahead: Vec<_> = plan.definitions.iter().filter(is_ahead).collect();
    let tables = ahead.iter().flat_map(|it| unplaced_sources(it));
    let tables: BTreeSet<_> = tables.filter(|it| snapshots.contains_key(it)).collect();
    let now = lake.snapshots(&cx.writer.client, &tables).await?;
    for definition in ahead {
        let is_same = |table: String| {
            let [new, old] =
                [&now, snapshots].map(|it| it.get(&table).map(|it| (&it.parts, &it.contents)));
            new == old
        };
        state.consumers.entry(id(definition)).or_default().may_be_ahead =
            !unplaced_sources(definition).all(is_same);
    }
    Ok(())
}

pub(super) fn has_empty_source(snapshots: &Snapshots, definition: &Definition) -> bool {
    let snapshot = definition.sources.first().and_then(|table| snapshots.get(table.as_str()));
    !definition.is_query() && snapshot.and_then(Snapshot::rows) == Some(0)
}

/// Creates or updates a definition's record. If it is new or its meaning has changed, all its rows are
/// logged.
async fn register_definition(
    cx: &Context<'_>,
    state: &mut State,
    graph: &mut GraphCatalog,
    id: &ConsumerId,
    definition: &Definition,
    selected: &[String],
) -> Result<(), Error> {
    let is_asked = cx.is_written_again(&id.1, selected);
    let consumer = state.consumers.entry(id.clone()).or_default();
    if !consumer.has_written && consumer.structure != definition.structure {
        let tables = definition.own_tables().into_iter();
        let mut tables: Vec<_> =
            tables.flat_map(|it| [Some(it.name), it.shard]).flatten().collect();
        tables.retain(|name| graph.has(name));
        cx.writer.drop_from(graph, &tables).await?;
        let structure = definition.structure.clone();
        state.consumers.insert(id.clone(), Consumer { structure, ..Consumer::default() });
    }
    let consumer = state.consumers.entry(id.clone()).or_default();

    if consumer.lacks_blocks() {
        consumer.log.recheck_everything();
    }
    if consumer.is_outdated_by(definition) || is_asked {
        consumer.log.recheck_everything();
        consumer.log.mark(consumer.has_written.then_some(Ranges::EVERYTHING));
        consumer.interpretation.clone_from(&definition.interpretation);
    }
    let names = |tables: &[TableName]| tables.iter().map(ToString::to_string).collect::<Vec<_>>();
    if consumer.consulted != names(&definition.consulted) {
        consumer.log.recompute();
    }
    (consumer.sources, consumer.consulted) =
        (names(&definition.sources), names(&definition.consulted));
    consumer.formulas.clone_from(&definition.formulas);
    consumer.clock = definition.clock();
    let column = definition.erasing_column().map(String::from);
    if std::mem::replace(&mut consumer.erased.column, column) != consumer.erased.column
        && consumer.has_written
    {
        consumer.log.recompute();
    }
    consumer.has_siblings =
        definition.has_siblings() || (consumer.has_siblings && consumer.has_written);
    Ok(())
}

/// Copies the ranges that operators have marked into the logs, a page at a time. Ranges that are marked
/// meanwhile stay for the next run.
async fn take_invalidations(
    cx: &Context<'_>,
    state: &mut TrackedState,
    graph: &GraphCatalog,
) -> Result<(), Error> {
    let renames: Vec<_> = state.builds().flat_map(|it| it.former_names.clone()).collect();
    loop {
        let mut invalidations = std::mem::take(&mut state.invalidations);
        // A range is marked under the name that readers see, and holds for every version.
        for Invalidation { consumers, .. } in invalidations.values_mut() {
            for (new, old) in &renames {
                if consumers.contains(new) || consumers.contains(old) {
                    consumers.extend([new.clone(), old.clone()]);
                }
            }
        }
        let State { consumers, loans, .. } = &mut **state;
        for ((generation, name), consumer) in consumers {
            let own = invalidations.values().filter(|it| it.consumers.contains(name));
            if let Some(loan) = loans.get_mut(generation).filter(|it| it.epoch.is_some()) {
                own.for_each(|it| loan.marked.entry(name.clone()).or_default().mark([it.range]));
                continue;
            }
            consumer.log.mark(own.clone().map(|it| it.range));
            consumer.pending_since = own.map(|it| it.at).chain(consumer.pending_since).min();
        }
        if invalidations.len() < INVALIDATION_PAGE {
            return Ok(());
        }
        cx.writer.save_state(state).await?;
        state.invalidations = State::load(&cx.writer.client, graph).await?.invalidations;
        state.saved.invalidations = state.invalidations.clone();
    }
}

async fn compare_snapshots(
    cx: &Context<'_>,
    state: &mut State,
    lake: &LakeCatalog,
) -> Result<(Snapshots, BTreeMap<String, Change>), Error> {
    let consumers = state.consumers.values();
    let tables: BTreeSet<_> = consumers.flat_map(|consumer| consumer.sources.clone()).collect();
    let mut snapshots = lake.snapshots(&cx.writer.client, &tables).await?;
    let changes = lake.changes(&cx.writer.client, &snapshots, &state.sources).await?;
    for (table, new) in &mut snapshots {
        state.sources.get(table).inspect(|old| new.keep_server_start(old));
    }
    state.sources = snapshots.clone();
    Ok((snapshots, changes))
}

/// Runs each distinct query once. One that the server refuses is left out: its consumer will meet the
/// error itself.
async fn fetch_extents(
    cx: &Context<'_>,
    questions: &BTreeMap<ConsumerId, Select>,
) -> Result<BTreeMap<Select, SourceExtent>, Error> {
    let distinct: Vec<_> = questions.values().collect::<BTreeSet<_>>().into_iter().collect();
    let mut extents = BTreeMap::new();
    for some in distinct.chunks(CONSUMERS_AT_ONCE) {
        let asked =
            some.iter().map(|it| cx.writer.fetch::<SourceExtent>(cx.writer.client.over_lake(*it)));
        for (question, answer) in some.iter().zip(join_all(asked).await) {
            match answer {
                Ok(rows) => extents.extend(rows.into_iter().map(|it| ((*question).clone(), it))),
                Err(error) if error.ends_the_run() => return Err(error),
                Err(_) => {}
            }
        }
    }
    Ok(extents)
}

/// Applies `--lookback` to a large source without parts, and returns whether only its newest rows were
/// logged. The whole comparison that this puts off is logged once it is due.
fn apply_lookback(
    cx: &Context<'_>,
    consumer: &mut Consumer,
    definition: &Definition,
    change: &Change,
    extent: Option<&SourceExtent>,
) -> bool {
    let (now, options) = (cx.writer.lease.now(), cx.options);
    let is_large =
        extent.is_some_and(|it| it.rows > options.batch_rows.saturating_mul(SMALL_SOURCE_BATCHES));
    let is_due = now.saturating_sub(consumer.compared_at) >= millis(options.compare_every);
    let lookback = options.lookback.filter(|_| !is_due);
    let Some((threshold, lookback)) =
        consumer.threshold.zip(lookback).filter(|_| is_large && *change == Change::Contents)
    else {
        let is_compared = matches!(change, Change::Contents | Change::Whole)
            && !definition.has_parts()
            && definition.clock().is_some();
        if is_compared || (consumer.owes_comparison && lookback.is_none()) {
            consumer.log.recheck_everything();
            (consumer.compared_at, consumer.owes_comparison) = (now, false);
        }
        return false;
    };
    let from = match definition.clock() {
        // One row from the far future must not hide the present.
        Some(Clock::Time) => {
            threshold.min(i128::from(now) * NANOS_PER_MILLI)
                - i128::from(millis(lookback)) * NANOS_PER_MILLI
        }
        _ => threshold,
    };
    consumer.log.recheck((from, i128::MAX));
    consumer.owes_comparison = true;
    true
}

/// The sources for whose rows the ledger has no block numbers.
pub(super) fn unplaced_sources(definition: &Definition) -> impl Iterator<Item = String> {
    let tables = if definition.has_parts() { &definition.consulted } else { &definition.sources };
    tables.iter().map(ToString::to_string)
}

/// What the changes in the lake's tables mean for one consumer.
pub(crate) struct SourceChanges {
    /// The change to its own rows.
    pub own: Change,
    /// Another table that its expressions read may have changed.
    recomputes: bool,
    trusts_merges: bool,
}

impl SourceChanges {
    /// Without a `definition`, no merge is trusted. `is_blind` says which tables can change without a
    /// snapshot showing it.
    pub fn of(
        consumer: &Consumer,
        definition: Option<&Definition>,
        changes: &BTreeMap<String, Change>,
        is_blind: impl Fn(&str) -> bool,
    ) -> Self {
        let change = |table: &String| match changes.get(table) {
            Some(change) => change.clone(),
            None if is_blind(table) => Change::Contents,
            None => Change::None,
        };
        let volatility = definition.map_or(Volatility::Settled, |it| it.volatility);
        let has_parts = definition.is_none_or(Definition::has_parts);
        // A query has several tables of its own.
        let tables = consumer.sources.iter().enumerate();
        let tables = tables.filter(|(at, it)| *at == 0 || !consumer.consulted.contains(it));
        let mut changed: Vec<_> =
            tables.map(|(_, it)| change(it)).filter(|it| *it != Change::None).collect();
        let is_unseen = volatility == Volatility::UnsettledRows
            || (consumer.may_be_ahead && definition.is_none_or(|it| !it.has_parts()));
        let own = match changed.pop() {
            Some(_) if !changed.is_empty() => Change::Whole,
            Some(Change::Parts(_)) if !has_parts || is_unseen => Change::Whole,
            None if is_unseen && has_parts => Change::Whole,
            None if is_unseen => Change::Contents,
            None if !consumer.unlisted.is_empty() => Change::Parts(Default::default()),
            change => change.unwrap_or(Change::None),
        };
        let own = match own {
            Change::Parts(mut shift) => {
                shift.unproven.join(&consumer.unlisted);
                Change::Parts(shift)
            }
            other => other,
        };
        let has_changed = |table| consumer.may_be_ahead || change(table) != Change::None;
        Self {
            own,
            recomputes: volatility == Volatility::UnsettledValues
                || consumer.consulted.iter().any(has_changed),
            trusts_merges: definition.is_some_and(Definition::trusts_merges),
        }
    }

    /// `watermarks` are those of the rows that arrived.
    pub fn log(&self, log: &mut Pending, watermarks: Range) {
        match &self.own {
            Change::None => {}
            Change::Parts(shift) => {
                shift.arrivals.iter().for_each(|blocks| log.add_arrivals(blocks, watermarks));
                log.recheck_blocks(shift, self.trusts_merges);
            }
            Change::Contents | Change::Whole => log.recheck_everything(),
        }
        self.log_consulted(log);
    }

    pub fn log_consulted(&self, log: &mut Pending) {
        if self.recomputes {
            log.recompute();
        }
    }
}
