//! One run, from the lease to the report.

mod batch;
mod checks;
mod compare;
mod detours;
mod first_build;
mod foreign;
mod generations;
mod lake_repair;
mod news;
mod observe;
mod paths;
mod placement;
mod publish;
mod purge;
mod refresh;
mod restart;
mod retire;
mod rollups;
mod rules;
mod switch;
mod tally;
mod unfit;
mod versions;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use futures_util::{StreamExt, stream};
use ontograph_ontology::{Ontology, SchemaVersion};
use ontograph_planner::{Definition, Plan, QUEUE, queue_table};
use serde::Deserialize;

pub(crate) use checks::Collision;
pub(crate) use generations::{consumers, misfit};
pub(crate) use news::News;
use refresh::Refresh;
pub(crate) use refresh::window_type;
pub(crate) use restart::WRITES_TABLE;

use crate::catalog::{GraphCatalog, LakeCatalog, Shard};
use crate::log::Snapshot;
use crate::schedule::Backlog;
use crate::state::{self, Consumer, State};
use crate::writer::Writer;
use crate::{Error, Failure, IndexOptions, Indexer, Observer, RunReport, Unfit, options};

/// How many consumers are refreshed at once.
const SIDE_BY_SIDE: usize = 4;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Task {
    Index,
    Repair,
    /// Fills a version that the views do not show yet.
    Prepare {
        is_dev: bool,
    },
    /// Lets that version catch up, and shows it.
    Publish {
        prunes: bool,
    },
    /// Lets the previous version catch up, and shows it if it has or if that `is_forced`.
    Rollback {
        is_forced: bool,
    },
}

/// What the tries of one call have in common.
#[derive(Debug, Default)]
pub(crate) struct Effort {
    first_stamp: Option<u64>,
    /// The consumers that wrote.
    busy: BTreeSet<String>,
    /// A retry must not start a finished rebuild again.
    has_switched: bool,
    has_purged: bool,
    /// The source rows that were put under another path.
    moved: AtomicU64,
}

struct Run<'a> {
    indexer: &'a Indexer,
    task: Task,
    options: &'a IndexOptions,
    observer: &'a dyn Observer,
    writer: &'a Writer,
    effort: &'a mut Effort,
    graph: GraphCatalog,
    lake: LakeCatalog,
    shards: Vec<Shard>,
    /// Those of the builds that it has looked at, by their fingerprint, version and `has_exact_values`.
    ontologies: BTreeMap<(String, u32, bool), Arc<Ontology>>,
    snapshots: BTreeMap<String, Snapshot>,
    state: State,
    saved: State,
    report: RunReport,
}

pub(crate) async fn run(
    indexer: &Indexer,
    task: Task,
    options: &IndexOptions,
    observer: &dyn Observer,
    writer: &Writer,
    graph: GraphCatalog,
    effort: &mut Effort,
) -> Result<RunReport, Error> {
    let client = &writer.client;
    let (state, lake, shards) = tokio::try_join!(
        State::load(client, &graph),
        LakeCatalog::read(client),
        Shard::all(client)
    )?;
    effort.first_stamp.get_or_insert_with(|| writer.stamp());
    let (saved, snapshots, mut report) = (state.clone(), BTreeMap::new(), RunReport::default());
    // Decided under the lease, so that no rollback comes in between.
    let mut predecessor = None;
    if !matches!(task, Task::Rollback { .. })
        && let Some((version, build)) = indexer.predecessor(&state)?
        && matches!(task, Task::Index | Task::Repair)
    {
        let is_partial = task == Task::Repair || options.is_narrowed();
        match indexer.reason_to_stay(version, &state, &graph, options, is_partial) {
            Some(reason) => report.warnings.push(reason),
            None => report.outdated = Some(SchemaVersion(version)),
        }
        predecessor = Some(indexer.of_build(client, version, build).await?);
    }
    let mut run = Run {
        indexer: predecessor.as_ref().unwrap_or(indexer),
        task,
        options,
        observer,
        writer,
        effort,
        graph,
        lake,
        shards,
        ontologies: BTreeMap::new(),
        snapshots,
        state,
        saved,
        report,
    };
    let shown = |run: &Run<'_>| run.state.head.published.map(SchemaVersion);
    let before = shown(&run);
    run.go().await?;
    writer.lease.is_half_updated.store(run.state.is_half_updated(), Ordering::Relaxed);
    run.report.versions = (before, shown(&run));
    run.report.rebuilt = run.version().current.iter().flat_map(|it| it.rebuilt.clone()).collect();
    run.report.moved = run.effort.moved.load(Ordering::Relaxed);
    Ok(run.report)
}

impl Run<'_> {
    async fn go(&mut self) -> Result<(), Error> {
        if self.task == Task::Repair && self.state.versions.is_empty() {
            return Err(Error::NoGraph { database: self.writer.client.databases.graph.clone() });
        }
        self.admit_placement().await?;
        self.writer.require_free(self.indexer.names())?;
        self.create_shared_tables().await?;
        crate::replicas::catch_up(&self.writer.client, &self.graph).await?;
        self.attach_leaving_tables().await?;
        self.doubt_lost_writes().await?;
        for version in self.state.versions.keys().copied().collect::<Vec<_>>() {
            self.finish_switch(version).await?;
        }
        self.admit().await?;
        self.tighten_rules().await?;
        let (current, next) = self.plan_generations().await?;
        let plans: Vec<&Plan> = current.iter().chain(&next).collect();
        let Some(&plan) = plans.first() else { return Ok(()) };
        let selected = options::select(plan, &self.options.only)?;
        options::select(plan, &self.options.deferred_rollups)?;
        self.report.warnings.extend(plan.warnings.iter().map(ToString::to_string));

        self.enroll_lake_repairs();
        self.observe(&plans, &selected).await?;
        self.save().await?;
        self.drop_leftovers().await?;
        self.record_paths(plan).await?;
        let (shown, own) = (self.state.head.published, plan.layout.version.0);
        if let Some(shown) = shown {
            self.gather_foreign_rows(shown).await?;
            self.bury_replaced_rows().await?;
        }
        if shown != Some(own) {
            self.gather_foreign_rows(own).await?;
        }
        let repaired = self.repair_lake(plan).await?;
        if !repaired.is_empty() {
            self.observe(&plans, &selected).await?;
            self.save().await?;
        }

        let mut shown = current.as_ref();
        match &next {
            Some(next) if self.rebuild(next, &selected, shown.is_some()).await? => {
                shown = Some(next)
            }
            _ => {
                if let Some(current) = shown {
                    self.refresh_all(current, &selected).await?;
                }
            }
        }
        self.publish(shown).await?;
        if let Some(plan) = shown {
            self.tally(plan).await?;
            self.purge(plan).await?;
            self.report.backlogs = Backlog::of(plan, &self.state);
            self.report.unfit = Unfit::all(plan, &self.state);
        }
        self.report.written.extend(repaired);
        self.save().await?;
        self.drop_retired_tables().await?;
        if self.task == (Task::Publish { prunes: true }) {
            self.prune().await?;
        }
        self.save().await?;
        self.note_any_writes().await?;
        self.cover_views(true).await
    }

    /// Returns whether `next` has taken the old build's place.
    async fn rebuild(
        &mut self,
        next: &Plan,
        selected: &[String],
        has_current: bool,
    ) -> Result<bool, Error> {
        if self.is_partial() && has_current {
            return Ok(false);
        }
        self.refresh_all(next, selected).await?;
        if !self.is_partial() && self.report.failures.is_empty() {
            self.take_in_foreign_rows(next).await?;
        }
        if self.is_partial() || !self.report.failures.is_empty() {
            let waiting = "readers keep the old graph until a whole `index` finishes the rebuild";
            self.report.warnings.push(waiting.into());
            return Ok(false);
        }
        self.effort.has_switched = true;
        self.switch(next).await?;
        Ok(true)
    }

    fn is_partial(&self) -> bool {
        self.task == Task::Repair || self.options.is_narrowed()
    }

    /// Whether `--full --only` names this consumer.
    fn is_written_again(&self, name: &str, selected: &[String]) -> bool {
        self.options.full && !self.options.only.is_empty() && selected.iter().any(|it| it == name)
    }

    async fn create_shared_tables(&mut self) -> Result<(), Error> {
        let client = &self.writer.client;
        let queue = (!self.graph.has(QUEUE))
            .then(|| client.topology.create(&queue_table(&client.databases.graph)));
        let state = (!self.graph.has(state::TABLE)).then(|| vec![state::create(client).into()]);
        self.writer.define([queue, state].into_iter().flatten().collect::<Vec<_>>()).await
    }

    async fn reread_graph(&mut self) -> Result<(), Error> {
        self.graph = self.writer.look().await?;
        Ok(())
    }

    async fn save(&mut self) -> Result<(), Error> {
        self.writer.save(self.state.changes(&self.saved)).await?;
        self.saved = self.state.clone();
        Ok(())
    }

    fn fail(&mut self, consumer: &str, error: Error) {
        if self.report.failures.iter().all(|failure| failure.consumer != consumer) {
            self.report.failures.push(Failure { consumer: consumer.to_owned(), error });
        }
    }

    /// The queue's jobs that a run which died or failed left behind.
    async fn drop_leftovers(&mut self) -> Result<(), Error> {
        #[derive(Deserialize)]
        struct Row {
            job: u64,
        }
        self.drop_retired_tables().await?;
        let has_failed = self.state.consumers.values().any(|it| it.last_error.is_some());
        if !self.writer.lease.follows_untidy && !has_failed {
            return Ok(());
        }
        let queue = self.writer.graph_table(QUEUE);
        let builds = self.state.consumers.values().flat_map(|consumer| &consumer.build);
        let needed: Vec<_> = builds.map(|build| build.contest).collect();
        for Row { job } in
            self.writer.fetch(format!("SELECT DISTINCT _og_job AS job FROM {queue}")).await?
        {
            // A later job can only be a successor's.
            if !needed.contains(&job) && job < self.writer.stamp() {
                self.writer.execute(format!("ALTER TABLE {queue} DROP PARTITION {job}")).await?;
            }
        }
        Ok(())
    }

    async fn refresh_all(&mut self, plan: &Plan, selected: &[String]) -> Result<(), Error> {
        let generation = plan.layout.generation;
        for unplanned in &plan.unplanned {
            if selected.contains(&unplanned.name) {
                let error = Error::from(unplanned.problem.clone());
                let consumer =
                    self.state.consumers.entry((generation, unplanned.name.clone())).or_default();
                consumer.last_error = Some(error.to_string());
                self.fail(&unplanned.name, error);
            }
        }
        self.create_tables(plan).await?;

        let mut families: Vec<_> = plan
            .nodes_with_joins()
            .filter(|family| family.iter().any(|it| selected.contains(&it.name)))
            .collect();
        let size = |it: &Definition| {
            it.sources
                .iter()
                .filter_map(|table| self.snapshots.get(table.as_str()))
                .filter_map(Snapshot::rows)
                .sum::<u64>()
        };
        families.sort_by_key(|family| std::cmp::Reverse(family.iter().map(size).sum::<u64>()));
        let refreshes: Vec<_> =
            families.into_iter().map(|family| self.refresh_family(plan, family)).collect();
        let mut refreshing = stream::iter(refreshes).buffer_unordered(SIDE_BY_SIDE);
        let mut outcomes = Vec::new();
        while let Some(family) = refreshing.next().await {
            outcomes.extend(family?);
        }
        drop(refreshing);

        let paths_changed = self.history_changed(&plan.history.tables().map(|it| it.name).into());
        outcomes.sort_by_key(|(name, ..)| plan.definitions.iter().position(|it| it.name == *name));
        for (name, mut consumer, outcome) in outcomes {
            let id = (generation, name.clone());
            if self.state.consumers.get(&id).is_none_or(|before| before.changed != consumer.changed)
            {
                self.effort.busy.insert(name.clone());
            }
            // It may follow none of the tables that have changed.
            if outcome.is_ok() && consumer.paths_done < paths_changed {
                consumer.paths_done = self.writer.stamp();
            }
            consumer.last_error = outcome.as_ref().err().map(ToString::to_string);
            if !self.options.resting.contains_key(&name) {
                consumer.last_run = Some(self.writer.lease.now());
            }
            // It has saved itself meanwhile.
            self.saved.consumers.insert(id.clone(), Consumer::default());
            self.state.consumers.insert(id, consumer);
            if let Err(error) = outcome {
                self.fail(&name, error);
            }
        }
        self.confirm_snapshots(plan).await?;
        self.refresh_rollups(plan, selected).await
    }

    async fn refresh_family(
        &self,
        plan: &Plan,
        family: &[Definition],
    ) -> Result<Vec<(String, Consumer, Result<(), Error>)>, Error> {
        let mut outcomes: Vec<(String, Consumer, Result<(), Error>)> = Vec::new();
        for definition in family {
            let id = (plan.layout.generation, definition.name.clone());
            let record = self.state.consumers.get(&id).cloned().unwrap_or_default();
            let joins = || outcomes.iter().filter(|_| !definition.is_join());
            let joins_changed = joins().map(|(_, join, _)| join.changed).max().unwrap_or_default();
            let paths_changed = match joins().find(|(.., outcome)| outcome.is_err()) {
                Some((join, ..)) => Err(Error::Needs(join.clone())),
                None if generations::is_misfit(definition, &record, &self.graph) => {
                    Err(Error::AwaitsRebuild)
                }
                None => self.paths_changed(plan, definition),
            };
            let refresh = Refresh::new(self, plan, definition, record);
            let outcome = match paths_changed {
                Ok(paths_changed) => refresh.run(paths_changed, joins_changed).await,
                Err(error) => Err(error),
            };
            if let Err(error) = &outcome
                && error.ends_the_run()
            {
                return Err(error.clone());
            }
            outcomes.push((definition.name.clone(), refresh.finish(), outcome));
        }
        Ok(outcomes)
    }
}
