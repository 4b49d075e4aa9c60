//! The loops of the instance that leads. One waits for the next task, runs it, and records it. The other
//! does the same for builds, which would otherwise hold up every task.

use std::time::Duration;

use tokio::sync::Mutex;
use tokio::time::{sleep, timeout};

use super::agenda::{Agenda, ScheduledTask};
use super::builds::Builds;
use super::history::History;
use super::status::{Freshness, StatusReporter};
use super::task::{Done, is_handover, perform, task_report};
use super::{Moment, Schedule};
use crate::error::Error;
use crate::indexer::Indexer;
use crate::options::IndexOptions;
use crate::report::{Event, Outcome, Task, TaskReport};
use crate::store::{Entry, GraphCatalog, Holder, POLL, State, Writer};
use crate::sync::{recorded_lags, vitals};

/// Between two runs the graph's lease is free for longer than a waiting command takes to ask again.
const GAP: Duration = POLL.saturating_add(Duration::from_millis(100));
/// A sleep notices neither a clock that is set nor a machine that is suspended.
const LONGEST_SLEEP: Duration = Duration::from_secs(10);
const LONGEST_SAVE: Duration = Duration::from_secs(5);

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
        let resuming = over.run_until_cancelled(self.resume(graph));
        let Some((history, freshness)) = resuming.await.transpose()? else { return Ok(()) };
        let (history, builds) = (Mutex::new(history), Builds::default());
        let tasks = async {
            let ended = self.run_tasks(&history, freshness, &builds).await;
            over.cancel();
            ended
        };
        tokio::join!(tasks, self.run_builds(&history, &builds)).0
    }

    /// Tells what earlier leaders have recorded, so that no alarm waits for this one's first run.
    async fn resume(&self, graph: &GraphCatalog) -> Result<(History, Freshness), Error> {
        let (client, observer) = (&self.writer.client, self.reporter.observer);
        let (history, state) =
            tokio::try_join!(History::load(client, graph), State::load(client, graph))?;
        let mut freshness = Freshness::default();
        let progress = freshness.after_run(
            self.schedule,
            &Task::Refresh,
            Moment::now(),
            &recorded_lags(&state),
        );
        observer
            .observe(Event::Resumed { successes: &history.last_successes(), progress: &progress });
        observer.observe(Event::Vitals(&vitals(&state)));
        Ok((history, freshness))
    }

    async fn run_tasks(
        &self,
        history: &Mutex<History>,
        mut freshness: Freshness,
        builds: &Builds,
    ) -> Result<(), Error> {
        let (over, past) = (&self.options.cancel, history.lock().await);
        let mut agenda = Agenda::new(self.schedule, |it| past.last_start(it), Moment::now());
        drop(past);
        while !over.is_cancelled() {
            let now = Moment::now();
            let Some(slot) = agenda.next(now) else { break };
            let early = slot.due(now).since(now);
            if !early.is_zero() {
                over.run_until_cancelled(sleep(early.min(LONGEST_SLEEP))).await;
                continue;
            }
            let Some(report) = self.run_task(slot, now, &mut freshness, history, builds).await?
            else {
                break;
            };
            let mut history = history.lock().await;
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
        history: &Mutex<History>,
        builds: &Builds,
    ) -> Result<Option<TaskReport>, Error> {
        let (task, reporter) = (slot.task.clone(), self.reporter);
        reporter.observer.observe(Event::Starting(&task));
        let (backing_off, auto_migration) = (slot.backoffs.at(start), builds.auto_migration(start));
        let options = IndexOptions { backing_off, auto_migration, ..self.options.clone() };
        let done =
            perform(self.indexer, self.schedule, &task, start, options, reporter.observer).await;
        let now = Moment::now();
        let mut report = task_report(&task, start, now, &done);
        match &done {
            Err(Error::Interrupted) => return Ok(None),
            Err(error) if is_handover(error) => return Err(error.clone()),
            Err(error) => {
                slot.failed(error, start, now);
                if task == Task::Refresh || error.is_transient() {
                    reporter.set_obstacle(Some(error));
                }
            }
            Ok(done) => {
                if let Done::Indexed(run) = done {
                    if run.has_deferred_build && matches!(task, Task::Refresh | Task::Cleanup) {
                        builds.ask(now);
                    }
                    report.failures = slot.backoffs.note(run.failures(), start, now);
                    report.unfit.clone_from(&run.unfit);
                    report.progress = freshness.after_run(self.schedule, &task, start, &run.lags);
                }
                self.heed_vitals(done, history).await;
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

    async fn run_builds(&self, history: &Mutex<History>, builds: &Builds) {
        let observer = self.reporter.observer;
        // A holder takes the lease over from itself, so a build must be another than the tasks.
        let holder = Some(Holder::this_call());
        let options = IndexOptions { holder, defers_builds: false, ..self.options.clone() };
        while options.cancel.run_until_cancelled(builds.until_asked()).await.is_some() {
            let start = Moment::now();
            let done = Box::pin(perform(
                self.indexer,
                self.schedule,
                &Task::Build,
                start,
                options.clone(),
                observer,
            ))
            .await;
            let (now, report) =
                (Moment::now(), task_report(&Task::Build, start, Moment::now(), &done));
            let has_failed_to_migrate =
                matches!(&done, Ok(Done::Indexed(run)) if run.has_failed_to_migrate);
            match report.run.outcome == Outcome::Succeeded && !has_failed_to_migrate {
                true => builds.succeeded(),
                false => builds.failed(start, now, has_failed_to_migrate),
            }
            match &done {
                Err(error) if matches!(error, Error::Interrupted) || is_handover(error) => continue,
                Err(_) => {}
                Ok(done) => self.heed_vitals(done, history).await,
            }
            observer.observe(Event::Ran(&report));
            self.record(vec![history.lock().await.add(report.run)]).await;
        }
    }

    async fn heed_vitals(&self, done: &Done, history: &Mutex<History>) {
        let client = &self.writer.client;
        let loading = async { State::load(client, &GraphCatalog::read(client).await?).await };
        let vitals = match done {
            Done::Indexed(run) => run.vitals.clone(),
            Done::Verified(_) => match timeout(LONGEST_SAVE, loading).await {
                Ok(Ok(state)) => vitals(&state),
                // The next refresh tells them.
                _ => return,
            },
        };
        self.reporter.observer.observe(Event::Vitals(&vitals));
        history.lock().await.erase_errors(Moment(vitals.errors_erased_at));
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
    matches!(error, Error::Cluster(_) | Error::Warehouse(ontograph_warehouse::Error::Login { .. }))
}
