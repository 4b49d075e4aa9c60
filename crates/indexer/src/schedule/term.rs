//! What an instance does for as long as it leads.

use std::time::Duration;

use tokio::time::{sleep, timeout};

use super::agenda::{Agenda, Slot};
use super::history::History;
use super::progress::Currency;
use super::standing::Herald;
use super::{Moment, Schedule, Task, TaskReport, tasks};
use crate::catalog::GraphCatalog;
use crate::state::Entry;
use crate::upgrade::Upgrade;
use crate::writer::Writer;
use crate::{Error, Event, IndexOptions, Indexer, lease};

/// Between two runs the graph's lease is free for longer than a waiting command takes to ask again.
const GAP: Duration = lease::POLL.saturating_add(Duration::from_millis(100));
/// A sleep notices neither a clock that is set nor a machine that is suspended.
const LONGEST_SLEEP: Duration = Duration::from_secs(10);
const LONGEST_SAVE: Duration = Duration::from_secs(5);
/// Nothing is refreshed during a migration, so one that failed waits this many times as long as it took.
const UPGRADE_PAUSE: u32 = 10;

pub(super) struct Term<'a> {
    pub schedule: &'a Schedule,
    /// Its token ends the term.
    pub options: &'a IndexOptions,
    pub indexer: &'a Indexer,
    /// Under the schedulers' lease. It writes only the history.
    pub writer: &'a Writer,
    pub herald: &'a Herald<'a>,
}

impl Term<'_> {
    /// Fails if another instance may do better.
    pub async fn serve(&self, graph: &GraphCatalog) -> Result<(), Error> {
        let over = &self.options.cancel;
        let loading = over.run_until_cancelled(History::load(&self.writer.client, graph));
        let Some(mut history) = loading.await.transpose()? else { return Ok(()) };
        let mut agenda = Agenda::new(self.schedule, |it| history.last_start(it), Moment::now());
        let (mut currency, mut upgrade_from) = (Currency::default(), Moment(0));
        while !over.is_cancelled() {
            let now = Moment::now();
            let Some(slot) = agenda.next(now) else { break };
            let early = slot.due(now).since(now);
            if !early.is_zero() {
                over.run_until_cancelled(sleep(early.min(LONGEST_SLEEP))).await;
                continue;
            }
            let turn = self.take_turn(slot, now, &mut currency, &mut upgrade_from);
            let Some(report) = turn.await? else { break };
            if slot.task == Task::Cleanup {
                self.record(history.forget_old(self.schedule, now)).await;
            }
            let recording = self.record(vec![history.add(report.run)]);
            tokio::join!(recording, over.run_until_cancelled(sleep(GAP)));
        }
        Ok(())
    }

    /// `None` if the term ended meanwhile.
    async fn take_turn(
        &self,
        slot: &mut Slot,
        start: Moment,
        currency: &mut Currency,
        upgrade_from: &mut Moment,
    ) -> Result<Option<TaskReport>, Error> {
        let (task, herald) = (slot.task.clone(), self.herald);
        herald.observer.observe(Event::Starting(&task));
        let upgrade = if start < *upgrade_from { Upgrade::Deferred } else { Upgrade::Allowed };
        let options =
            IndexOptions { resting: slot.rests.at(start), upgrade, ..self.options.clone() };
        let done =
            tasks::run(self.indexer, self.schedule, &task, start, options, herald.observer).await;
        let now = Moment::now();
        let mut report = TaskReport::new(&task, start, now, &done);
        match &done {
            Err(Error::Interrupted) => return Ok(None),
            Err(error) => {
                slot.broke_off(error, start, now);
                if task == Task::Refresh || error.is_transient() {
                    herald.set_obstacle(Some(error));
                }
            }
            Ok(done) => {
                if let tasks::Done::Indexed(run) = done {
                    if run.has_failed_to_upgrade {
                        *upgrade_from = now.plus(now.since(start).saturating_mul(UPGRADE_PAUSE));
                    }
                    report.failures = slot.rests.note(run.failures(), start, now);
                    report.unfit.clone_from(&run.unfit);
                    report.progress =
                        currency.after_run(self.schedule, &task, start, &run.backlogs);
                }
                slot.ended(start);
                if task == Task::Refresh { herald.set_obstacle(None) } else { herald.in_touch() }
            }
        }
        herald.observer.observe(Event::Ran(&report));
        match done {
            Err(error) if disqualifies(&error) => Err(error),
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
fn disqualifies(error: &Error) -> bool {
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
