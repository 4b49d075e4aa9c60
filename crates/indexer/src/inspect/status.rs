//! How far each consumer has come, and which scheduled runs are on record.

use std::collections::BTreeSet;
use std::time::{Duration, SystemTime};

use ontograph_planner::emit::summary;
use ontograph_planner::names::{LeaseKind, STATE_TABLE};
use ontograph_planner::{Clock, Definition};
use serde::Deserialize;

use super::{Inspection, inspect_shown};
use crate::error::Error;
use crate::lake::{Change, Watermark};
use crate::report::{PastRun, Unfit};
use crate::spec::GraphSpec;
use crate::store::{Consumer, GraphCatalog, PAST_RUNS, Terms, state};
use crate::util::from_millis;

#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Status {
    pub consumers: Vec<ConsumerStatus>,
    /// The run that holds the lease.
    pub writer: Option<String>,
    /// The scheduler that leads.
    pub scheduler: Option<String>,
    /// A build beside this one is unfinished.
    pub is_rebuilding: bool,
    /// That readers see another version than this ontology's.
    pub warning: Option<String>,
}

#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ConsumerStatus {
    pub name: String,
    pub sources: Vec<String>,
    /// The source rows that are in the graph, or a rollup's own.
    pub rows: u64,
    /// The highest watermark that a run has seen.
    pub threshold: Option<Watermark>,
    /// Logged and not refreshed, both ends included.
    pub pending: Vec<(Watermark, Watermark)>,
    /// The lake has changed since a run last looked.
    pub has_unseen_changes: bool,
    /// For how long it may have been behind: since the oldest pending entry, or since the last run
    /// if the lake has changed after that.
    pub lag: Duration,
    pub last_run: Option<SystemTime>,
    pub last_error: Option<String>,
    pub unfit: Vec<Unfit>,
}

#[derive(Deserialize)]
struct NamedCount {
    name: String,
    rows: u64,
}

pub(crate) async fn read_status(spec: &GraphSpec) -> Result<Status, Error> {
    let client = spec.client();
    let inspection = inspect_shown(spec, &client).await?;
    let warning = inspection.warning();
    let Inspection { graph, lake, state, plan } = inspection;
    let tables: BTreeSet<_> = state.consumers.values().flat_map(|it| it.sources.clone()).collect();
    let snapshots = lake.snapshots(&client, &tables).await?;
    let changes = lake.changes(&client, &snapshots, &state.sources).await?;
    let is_changed = |table: &str| changes.get(table).is_some_and(Change::is_certain);
    let rows: Vec<NamedCount> = match summary::applied_rows(&plan, |table| graph.has(table)) {
        Some(query) => client.fetch(query).await?,
        None => Vec::new(),
    };

    let planned = plan.definitions.iter().map(|it| (&it.name, Some(it), None));
    let unplanned = plan.unplanned.iter().map(|it| (&it.name, None, Some(it.problem.to_string())));
    let rollups =
        plan.rollups.iter().map(|it| (&it.declared.name, plan.definition(it.node()), None));
    let consumers = planned.chain(unplanned).chain(rollups).map(|(name, definition, problem)| {
        let stored = state.consumer(plan.layout.generation, name);
        let mut record = stored.cloned().unwrap_or_else(Consumer::default);
        if stored.is_none() || record.build.is_some() {
            record.log.recheck_everything();
        }
        let marked = state.invalidations.values().filter(|it| it.consumers.contains(name));
        record.log.mark(marked.clone().map(|it| it.range));
        let paths =
            plan.paths.iter().filter(|source| definition.is_some_and(|it| it.follows(source)));
        let joins =
            definition.iter().flat_map(|it| it.joined()).filter_map(|join| plan.definition(join));
        // A rollup is behind when its node type is, and when that has written since.
        let rollup = plan.rollup(name);
        let node = rollup.and_then(|it| state.consumer(plan.layout.generation, it.node()));
        let mut read = (node.unwrap_or(&record).sources.iter().map(String::as_str))
            .chain(paths.map(|source| source.table.as_str()))
            .chain(joins.flat_map(|join| &join.sources).map(|table| table.as_str()));
        let has_unseen_changes =
            read.any(is_changed) || node.is_some_and(|node| node.changed > record.nodes_done);
        let behind_since = marked.map(|it| it.at).chain(record.pending_since);
        let behind_since = behind_since.chain(record.last_run.filter(|_| has_unseen_changes)).min();
        let clock = rollup.map(|_| Clock::Time).or(definition.and_then(Definition::clock));
        let clock = clock.unwrap_or(Clock::Number);
        let (mark, pending) = (|ticks| Watermark::on(clock, ticks), record.log.ranges());
        ConsumerStatus {
            name: name.clone(),
            rows: rows.iter().find(|it| it.name == *name).map_or(0, |it| it.rows),
            threshold: record.threshold.map(mark),
            pending: pending.as_slice().iter().map(|it| (mark(it.0), mark(it.1))).collect(),
            has_unseen_changes,
            lag: from_millis(behind_since.map_or(0, |since| graph.now - since)),
            last_run: record.last_run.map(|at| SystemTime::UNIX_EPOCH + from_millis(at)),
            unfit: record.unfit_values(name),
            last_error: problem.or(record.last_error),
            sources: record.sources,
        }
    });
    let version = state.versions.get(&plan.layout.version.0);
    let holder = |kind| Terms::current_holder(kind, &graph).map(|it| it.to_string());
    Ok(Status {
        warning,
        consumers: consumers.collect(),
        writer: holder(LeaseKind::Writer),
        scheduler: holder(LeaseKind::Scheduler),
        is_rebuilding: version.is_some_and(|it| it.next.is_some()),
    })
}

pub(crate) async fn read_past_runs(spec: &GraphSpec) -> Result<Vec<PastRun>, Error> {
    let client = spec.client();
    let graph = GraphCatalog::read(&client).await?;
    if !graph.has(STATE_TABLE) {
        return Err(client.no_graph());
    }
    let by_task = state::load_kind::<Vec<PastRun>>(&client, &graph, PAST_RUNS).await?;
    let mut runs: Vec<_> = by_task.into_values().flatten().collect();
    runs.sort_by_key(|run| std::cmp::Reverse(run.started));
    Ok(runs)
}
