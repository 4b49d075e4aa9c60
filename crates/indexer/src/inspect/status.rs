//! Which versions the graph has, how far each consumer has come, and which scheduled runs are on record.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, SystemTime};

use ontograph_ontology::SchemaVersion;
use ontograph_planner::names::layout::Own;
use ontograph_planner::names::{LeaseKind, STATE_TABLE};
use ontograph_planner::{Clock, Definition, Volatility};

use super::{Inspection, inspect};
use crate::client::Client;
use crate::error::Error;
use crate::lake::{Change, Watermark};
use crate::report::{PastRun, Unfit};
use crate::spec::GraphSpec;
use crate::store::{Consumer, GraphCatalog, PAST_RUNS, State, Terms, state};
use crate::sync::{count_applied_rows, followed_lists};
use crate::util::from_millis;

#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Status {
    /// The one that the consumers are of comes first.
    pub versions: Vec<StoredVersion>,
    pub consumers: Vec<ConsumerStatus>,
    /// The run that holds the lease.
    pub writer: Option<String>,
    /// The run that fills a build which readers do not see.
    pub builder: Option<String>,
    /// The scheduler that leads.
    pub scheduler: Option<String>,
    /// A build beside this one is unfinished.
    pub is_rebuilding: bool,
    /// An erasure has begun, and its rows may still be on disk.
    pub is_erasing: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct StoredVersion {
    pub version: SchemaVersion,
    pub role: VersionRole,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum VersionRole {
    Shown,
    /// A switch to it has stopped halfway, so some views may show it.
    PartlyShown,
    /// Its first build or its migration is not done.
    Unfinished,
    RolledBack,
    /// The one that a rollback returns to.
    Previous,
    Older,
}

#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ConsumerStatus {
    pub name: String,
    pub sources: Vec<String>,
    /// The source rows that are in the graph, or a rollup's own. `None` if its tables are gone.
    pub rows: Option<u64>,
    /// The highest watermark that a run has seen.
    pub threshold: Option<Watermark>,
    /// Logged and not refreshed, both ends included.
    pub pending: Vec<(Watermark, Watermark)>,
    /// The lake has changed since a run last looked. `None` if only a run could tell.
    pub has_unseen_changes: Option<bool>,
    /// For how long it may have been behind: since the oldest pending entry, or since the last run
    /// if the lake has changed after that. `None` if that is not known.
    pub lag: Option<Duration>,
    pub last_run: Option<SystemTime>,
    pub last_error: Option<String>,
    pub unfit: Vec<Unfit>,
}

pub(crate) async fn read_status(spec: &GraphSpec) -> Result<Status, Error> {
    let client = spec.client();
    let inspection = inspect(&spec.deployed().await?, &client).await?;
    let Inspection { graph, state, plan, .. } = &inspection;
    let recorded = state.consumers_of(plan.layout.generation).map(|(name, _)| name.as_str());
    let rows = count_applied_rows(
        &client,
        graph,
        (&plan.layout, &plan.rollups),
        recorded.collect::<Vec<_>>(),
    )
    .await?;
    let mut changed = changed_tables(&client, &inspection).await?;
    let lists =
        state.current(plan.layout.version.0).into_iter().flat_map(|it| followed_lists(state, it));
    let stuck: Vec<_> = lists.filter(|(_, record)| record.last_error.is_some()).collect();
    // No consumer has seen the changes that these could not record.
    changed.extend(stuck.iter().map(|(table, _)| ((*table).clone(), true)));

    let planned = plan.definitions.iter().map(|it| (&it.name, Some(it), None));
    let unplanned = plan.unplanned.iter().map(|it| (&it.name, None, Some(it.problem.to_string())));
    let rollups =
        plan.rollups.iter().map(|it| (&it.declared.name, plan.writers_of(it.node()).next(), None));
    let consumers = planned.chain(unplanned).chain(rollups).map(|(name, definition, problem)| {
        let mut status = consumer_status(&inspection, name, definition, &changed);
        status.rows = rows.get(name).copied().or(status.rows);
        status.last_error = problem.or(status.last_error);
        status
    });
    let held = plan.skipped.iter().filter_map(|it| {
        let (domain, rows) = (it.domain.clone()?, rows.get(&it.name).filter(|rows| **rows > 0)?);
        let (rows, last_error) = (Some(*rows), Some(Error::DomainGone(domain).to_string()));
        let status = consumer_status(&inspection, &it.name, None, &changed);
        Some(ConsumerStatus { rows, last_error, ..status })
    });
    let consumers = consumers.chain(held);
    let stuck =
        stuck.into_iter().filter(|(name, _)| plan.unplanned.iter().all(|it| it.name != **name));
    let consumers =
        consumers.chain(stuck.map(|(name, record)| list_status(name, record, graph.now)));
    let holder = |kind| Terms::current_holder(kind, graph).map(|it| it.to_string());
    Ok(Status {
        versions: stored_versions(state),
        consumers: consumers.collect(),
        writer: holder(LeaseKind::Writer),
        builder: holder(LeaseKind::Builder),
        scheduler: holder(LeaseKind::Scheduler),
        is_rebuilding: state
            .versions
            .get(&plan.layout.version.0)
            .is_some_and(|it| it.next.is_some()),
        is_erasing: state.head.erasing.is_some(),
    })
}

fn stored_versions(state: &State) -> Vec<StoredVersion> {
    let head = &state.head;
    let role = |version: u32| match Some(version) {
        it if it == head.published => VersionRole::Shown,
        it if it == head.switching_to => VersionRole::PartlyShown,
        it if it == head.previous => VersionRole::Previous,
        it if it < head.published => VersionRole::Older,
        it if it == head.rolled_back_from => VersionRole::RolledBack,
        _ => VersionRole::Unfinished,
    };
    let versions = state.versions.keys().rev();
    let mut versions: Vec<_> =
        versions.map(|it| StoredVersion { version: SchemaVersion(*it), role: role(*it) }).collect();
    versions.sort_by_key(|it| it.role);
    versions
}

/// Whether each table has changed since a run last looked. Those of which that is not known are left out.
async fn changed_tables(
    client: &Client,
    inspection: &Inspection,
) -> Result<BTreeMap<String, bool>, Error> {
    let Inspection { lake, state, .. } = inspection;
    let tables: BTreeSet<_> = state.consumers.values().flat_map(|it| it.sources.clone()).collect();
    let comparing = async {
        let snapshots = lake.snapshots(client, &tables).await?;
        lake.changes(client, &snapshots, &state.sources).await
    };
    let changes = match comparing.await {
        Err(error) if !error.ends_the_run() => BTreeMap::new(),
        changes => changes?,
    };
    let verdict = |change: &Change| match change {
        Change::Parts(shift) if !change.is_certain() && !shift.rewritten.is_empty() => None,
        _ => Some(change.is_certain()),
    };
    Ok(changes.iter().filter_map(|(table, it)| Some((table.clone(), verdict(it)?))).collect())
}

/// `definition` is its own, or for a rollup that of its node type.
fn consumer_status(
    inspection: &Inspection,
    name: &String,
    definition: Option<&Definition>,
    changed: &BTreeMap<String, bool>,
) -> ConsumerStatus {
    let Inspection { graph, state, plan, .. } = inspection;
    let stored = state.consumer(plan.layout.generation, name);
    let mut record = stored.cloned().unwrap_or_else(Consumer::default);
    if stored.is_none() || record.build.is_some() {
        record.log.recheck_everything();
    }
    let marked = state.invalidations.values().filter(|it| it.consumers.contains(name));
    record.log.mark(marked.clone().map(|it| it.range));

    // A rollup is behind when its node type is, and when that has written since.
    let rollup = plan.rollup(name);
    let writers = rollup.iter().flat_map(|it| &it.writers);
    let nodes: Vec<_> =
        writers.filter_map(|it| state.consumer(plan.layout.generation, it)).collect();
    let paths = plan.paths.iter().filter(|source| definition.is_some_and(|it| it.follows(source)));
    let joins = definition.iter().flat_map(|it| plan.auxiliaries_of(it));
    let list =
        plan.enrolment.iter().filter(|_| definition.is_some_and(Definition::follows_enrolment));
    let others: Vec<_> = joins.chain(list.map(|it| &it.rows)).collect();
    let read =
        (nodes.iter().copied().chain([&record]).flat_map(|it| &it.sources).map(String::as_str))
            .chain(paths.map(|source| source.table.as_str()))
            .chain(others.iter().flat_map(|it| &it.sources).map(|table| table.as_str()));
    let verdicts: Vec<_> = read.map(|table| changed.get(table).copied()).collect();
    let is_settled = definition.is_some_and(|it| {
        others.iter().chain([&it]).all(|it| it.volatility == Volatility::Settled)
    }) && !rollup.is_some_and(|it| it.is_blind || it.is_unsettled);
    let has_unseen_changes = match () {
        () if verdicts.contains(&Some(true)) => Some(true),
        () if nodes.iter().any(|node| node.changed > record.nodes_done) => Some(true),
        () => (is_settled && !verdicts.contains(&None)).then_some(false),
    };
    let behind_since = marked.map(|it| it.at).chain(record.pending_since);
    let behind_since =
        behind_since.chain(record.last_run.filter(|_| has_unseen_changes == Some(true))).min();
    let is_current =
        has_unseen_changes == Some(false) && record.last_error.is_none() && stored.is_some();

    let clock =
        rollup.map(|_| Clock::Time).or(definition.and_then(Definition::clock)).or(record.clock);
    let (mark, pending) =
        (|ticks| Watermark::on(clock.unwrap_or(Clock::Number), ticks), record.log.ranges());
    let has_lost_tables = record.has_written && !graph.has(&plan.layout.own(Own::Ledger, name));
    ConsumerStatus {
        name: name.clone(),
        rows: (!has_lost_tables).then_some(0),
        threshold: record.threshold.filter(|_| clock.is_some()).map(mark),
        pending: pending.as_slice().iter().map(|it| (mark(it.0), mark(it.1))).collect(),
        has_unseen_changes,
        lag: behind_since
            .map(|since| from_millis(graph.now - since))
            .or(is_current.then_some(Duration::ZERO)),
        last_run: record.last_run.map(|at| SystemTime::UNIX_EPOCH + from_millis(at)),
        unfit: record.unfit_values(name),
        last_error: record.last_error,
        sources: record.sources,
    }
}

/// Of a path table or an enrolment whose last run failed or was held.
fn list_status(name: &str, record: &Consumer, now: i64) -> ConsumerStatus {
    ConsumerStatus {
        name: name.into(),
        sources: record.sources.clone(),
        rows: None,
        threshold: None,
        pending: Vec::new(),
        has_unseen_changes: Some(true),
        lag: record.pending_since.map(|since| from_millis(now - since)),
        last_run: None,
        last_error: record.last_error.clone(),
        unfit: Vec::new(),
    }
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
