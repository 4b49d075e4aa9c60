//! The loop of the instance that leads: it waits for the next task, runs it, and records it.

use std::time::Duration;

use tokio::time::{sleep, timeout};

use super::agenda::{Agenda, ScheduledTask};
use super::history::History;
use super::status::{Freshness, StatusReporter};
use super::{Moment, Schedule};
use crate::error::{Error, Failure};
use crate::indexer::Indexer;
use crate::inspect::Verification;
use crate::lake::Watermark;
use crate::options::{AutoMigration, IndexOptions};
use crate::report::{Event, Observer, Outcome, PastRun, RunReport, Task, TaskReport};
use crate::store::{Entry, GraphCatalog, POLL, Writer};
use crate::util::{NANOS_PER_MILLI, joined};

/// Between two runs the graph's lease is free for longer than a waiting command takes to ask again.
const GAP: Duration = POLL.saturating_add(Duration::from_millis(100));
/// A sleep notices neither a clock that is set nor a machine that is suspended.
const LONGEST_SLEEP: Duration = Duration::from_secs(10);
const LONGEST_SAVE: Duration = Duration::from_secs(5);
/// Nothing is refreshed during a migration, so one that failed waits this many times as long as it took.
const MIGRATION_PAUSE: u32 = 10;

pub(super) struct Leader<'a> {
    pub schedule: &'a Schedule,
    /// Its `cancel` token ends the leadership.
    pub options: &'a IndexOptions,
    pub indexer: &'a Indexer,
    /// Under the schedulers' lease. It writes only the history.
    pub writer: &'a Writer,
    pub reporter: &'a StatusReporter<'a>,
}

impl Leader<'_> {
    /// Runs tasks until it is cancelled. Fails if this instance should let another lead.
    pub async fn serve(&self, graph: &GraphCatalog) -> Result<(), Error> {
        let over = &self.options.cancel;
        let loading = over.run_until_cancelled(History::load(&self.writer.client, graph));
        let Some(mut history) = loading.await.transpose()? else { return Ok(()) };
        let mut agenda = Agenda::new(self.schedule, |it| history.last_start(it), Moment::now());
        let (mut freshness, mut migrate_from) = (Freshness::default(), Moment(0));
        while !over.is_cancelled() {
            let now = Moment::now();
            let Some(slot) = agenda.next(now) else { break };
            let early = slot.due(now).since(now);
            if !early.is_zero() {
                over.run_until_cancelled(sleep(early.min(LONGEST_SLEEP))).await;
                continue;
            }
            let turn = self.run_task(slot, now, &mut freshness, &mut migrate_from);
            let Some(report) = turn.await? else { break };
            if slot.task == Task::Cleanup {
                self.record(history.forget_old(self.schedule, now)).await;
            }
            let recording = self.record(vec![history.add(report.run)]);
            tokio::join!(recording, over.run_until_cancelled(sleep(GAP)));
        }
        Ok(())
    }

    /// `None` if the leadership ended meanwhile.
    async fn run_task(
        &self,
        slot: &mut ScheduledTask,
        start: Moment,
        freshness: &mut Freshness,
        migrate_from: &mut Moment,
    ) -> Result<Option<TaskReport>, Error> {
        let (task, reporter) = (slot.task.clone(), self.reporter);
        reporter.observer.observe(Event::Starting(&task));
        let auto_migration =
            if start < *migrate_from { AutoMigration::Deferred } else { AutoMigration::Allowed };
        let backing_off = slot.backoffs.at(start);
        let options = IndexOptions { backing_off, auto_migration, ..self.options.clone() };
        let done =
            perform(self.indexer, self.schedule, &task, start, options, reporter.observer).await;
        let now = Moment::now();
        let mut report = task_report(&task, start, now, &done);
        match &done {
            Err(Error::Interrupted) => return Ok(None),
            Err(error) => {
                slot.failed(error, start, now);
                if task == Task::Refresh || error.is_transient() {
                    reporter.set_obstacle(Some(error));
                }
            }
            Ok(done) => {
                if let Done::Indexed(run) = done {
                    if run.has_failed_to_migrate {
                        *migrate_from = now.plus(now.since(start).saturating_mul(MIGRATION_PAUSE));
                    }
                    report.failures = slot.backoffs.note(run.failures(), start, now);
                    report.unfit.clone_from(&run.unfit);
                    report.progress = freshness.after_run(self.schedule, &task, start, &run.lags);
                }
                slot.ended(start);
                if task == Task::Refresh {
                    reporter.set_obstacle(None)
                } else {
                    reporter.server_answered()
                }
            }
        }
        reporter.observer.observe(Event::Ran(&report));
        match done {
            Err(error) if must_step_down(&error) => Err(error),
            _ => Ok(Some(report)),
        }
    }

    /// A task's record holds all its runs, so the next save makes up for one that fails.
    async fn record(&self, entries: Vec<Entry>) {
        if let Ok(Err(error)) = timeout(LONGEST_SAVE, self.writer.save(entries)).await
            && !error.is_transient()
        {
            tracing::warn!("the run is not in the history yet: {error}");
        }
    }
}

/// Whether the fault is this instance's, and not the graph's or the server's.
fn must_step_down(error: &Error) -> bool {
    matches!(
        error,
        Error::OtherVersion { .. }
            | Error::OtherOntology { .. }
            | Error::OwnOntology { .. }
            | Error::NewerFormat { .. }
            | Error::Cluster(_)
            | Error::Warehouse(ontograph_warehouse::Error::Login { .. })
    )
}

enum Done {
    Indexed(RunReport),
    Verified(Verification),
}

async fn perform(
    indexer: &Indexer,
    schedule: &Schedule,
    task: &Task,
    start: Moment,
    mut options: IndexOptions,
    observer: &dyn Observer,
) -> Result<Done, Error> {
    match task {
        Task::Verify => return indexer.verify(&options, observer).await.map(Done::Verified),
        Task::Repair => return indexer.repair(&options, observer).await.map(Done::Indexed),
        Task::Refresh => {}
        Task::Cleanup => options.purge = true,
        Task::Rollup(name) => {
            let ago = |offset: Duration| {
                Watermark::Time(i128::from(start.minus(offset).0) * NANOS_PER_MILLI)
            };
            let own = schedule.rollups.get(name);
            options.from = own.and_then(|it| it.start_offset).map(ago);
            options.to = own.and_then(|it| it.end_offset).map(ago);
            options.only = vec![name.clone()];
            options.deferred_rollups.retain(|it| it != name);
        }
    }
    indexer.index(&options, observer).await.map(Done::Indexed)
}

fn findings(verification: &Verification) -> Option<String> {
    let counts = [
        (verification.differences(), "rows that differ"),
        (verification.collisions(), "collisions"),
    ];
    let found = counts.into_iter().filter(|(count, _)| *count > 0);
    let found = found.map(|(count, what)| format!("{what}: {count}; run `ontograph verify`"));
    joined(found.chain(verification.failures.iter().map(Failure::to_string)))
}

fn task_report(task: &Task, start: Moment, end: Moment, done: &Result<Done, Error>) -> TaskReport {
    let error = match done {
        Ok(Done::Indexed(run)) => joined(run.failures().map(Failure::to_string)),
        Ok(Done::Verified(verification)) => findings(verification),
        Err(error) => Some(error.to_string()),
    };
    let outcome = match done {
        Err(error) if error.is_transient() => Outcome::Aborted,
        _ if error.is_some() => Outcome::Failed,
        _ => Outcome::Succeeded,
    };
    let (written, moved, warnings, differences) = match done {
        Ok(Done::Indexed(it)) => (it.written.clone(), it.moved, it.warnings.clone(), None),
        Ok(Done::Verified(it)) => (Vec::new(), 0, it.warnings.clone(), Some(it.differences())),
        Err(_) => Default::default(),
    };
    let run = PastRun {
        task: task.to_string(),
        started: start.time(),
        duration: end.since(start),
        outcome,
        written: written.iter().map(|it| it.live).sum(),
        removed: written.iter().map(|it| it.removed).sum(),
        error,
    };
    let (failures, progress, unfit) = Default::default();
    TaskReport { run, written, moved, failures, warnings, progress, unfit, differences }
}
