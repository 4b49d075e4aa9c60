//! Brings one consumer up to date: its log, then moved paths, then changed joins.

use std::sync::atomic::{AtomicBool, Ordering};

use ontograph_planner::emit::batch::find;
use ontograph_planner::{Clock, Definition, Finds, Force, Plan, Selection};
use tokio::sync::Mutex;

use super::observe::unplaced_sources;
use super::{Run, Task};
use crate::log::{BlockSet, Range, Ranges, Snapshot};
use crate::state::{Consumer, ConsumerId, Entry};
use crate::{Error, Event};

pub(super) struct Refresh<'a> {
    pub run: &'a Run<'a>,
    pub plan: &'a Plan,
    pub definition: &'a Definition,
    id: ConsumerId,
    /// Held while it is saved, so that workers save in order.
    pub record: Mutex<Consumer>,
    has_worked: AtomicBool,
}

impl<'a> Refresh<'a> {
    pub fn new(
        run: &'a Run<'a>,
        plan: &'a Plan,
        definition: &'a Definition,
        record: Consumer,
    ) -> Self {
        let id = (plan.layout.generation, definition.name.clone());
        Self {
            run,
            plan,
            definition,
            id,
            record: Mutex::new(record),
            has_worked: AtomicBool::new(false),
        }
    }

    /// The caller saves the record. Until then a crash only repeats work.
    pub fn finish(self) -> Consumer {
        if self.has_worked.into_inner() {
            self.run.observer.observe(Event::Finished { consumer: &self.definition.name });
        }
        self.record.into_inner()
    }

    pub async fn run(&self, paths_changed: u64, joins_changed: u64) -> Result<(), Error> {
        self.run.options.admit(&self.definition.name)?;
        let window = self.window()?;
        self.finish_batches().await?;
        let record = self.record.lock().await.clone();
        if !record.has_written {
            if self.run.task == Task::Repair {
                return Ok(());
            }
            let now = self.run.writer.stamp();
            self.update(|record| (record.paths_done, record.joins_done) = (now, now)).await;
            self.start(window).await?;
        }
        self.resume_build().await?;
        if self.run.task != Task::Repair {
            self.take_log(window).await?;
        }

        let (writer, record) = (self.run.writer, self.record.lock().await.clone());
        let workers = self.run.options.workers;
        if let Some(find) =
            find::find_moved(self.definition, workers).filter(|_| record.paths_done < paths_changed)
        {
            let since = [("since", record.paths_done)];
            let moved = self.settle_in_lanes(&find, &since, Force::Nothing, workers).await?;
            self.run.effort.moved.fetch_add(moved, Ordering::Relaxed);
            self.update(|record| record.paths_done = writer.stamp()).await;
        }
        if let Some(find) =
            find::find_joined(self.definition).filter(|_| record.joins_done < joins_changed)
        {
            self.settle(&find, &[("since", record.joins_done)], Force::Rows).await?;
            self.update(|record| record.joins_done = writer.stamp()).await;
        }
        Ok(())
    }

    /// A source without a watermark is valid or invalid as a whole.
    fn window(&self) -> Result<Range, Error> {
        let Some(clock) = self.definition.clock() else { return Ok(Ranges::EVERYTHING) };
        self.run
            .options
            .window()
            .half_open(clock)
            .ok_or_else(|| window_type(self.definition, clock))
    }

    async fn take_log(&self, window: Range) -> Result<(), Error> {
        let (definition, log) = (self.definition, self.record.lock().await.log.clone());
        let mut rest = log.clone();
        rest.remove(window);
        let [marked, doubted, arrived] =
            [&log.marked, &log.doubted, &log.arrived].map(|it| it.within(window));
        let is_everything = |ranges: &Ranges| {
            ranges.as_slice() == [Ranges::EVERYTHING]
                || (!ranges.is_empty() && definition.clock().is_none())
        };
        let within = |blocks: Option<_>, ranges: &Ranges| {
            let watermarks = (!is_everything(ranges)).then(|| ranges.as_slice().to_vec());
            Selection { blocks, watermarks, spans: None }
        };

        if !marked.is_empty() {
            self.compare_and(Force::Everything, within(None, &marked), Finds::All).await?;
        }
        let is_last = rest.is_empty();
        let is_whole = (is_last && log.may_have_vanished)
            || is_everything(&doubted)
            || (!definition.has_parts() && (!arrived.is_empty() || !log.lost.is_empty()));
        let finds = if log.recomputes { Finds::All } else { Finds::Changed };
        if is_everything(&marked) {
            // That has covered all the rest.
            self.recount_unfit().await?;
        } else if is_whole {
            self.compare(Selection::default(), finds).await?;
        } else {
            if !doubted.is_empty() {
                self.compare(within(None, &doubted), finds).await?;
            }
            let parts = Selection { blocks: Some(log.blocks()), ..Selection::default() };
            let rows = self.snapshot().map_or(u64::MAX, |snapshot| snapshot.rows_in(&parts));
            let fits = rest.arrived.is_empty() && rows <= self.run.options.batch_rows;
            let is_taken = arrived.is_empty() || (fits && self.take_arrivals(&parts, rows).await?);
            if !is_taken {
                self.compare(within(parts.blocks, &arrived), Finds::Changed).await?;
            }
            // After the arrivals, since a row that one of those has replaced is then no longer missed.
            for (blocks, finds) in [(&log.rewritten, Finds::Changed), (&log.lost, Finds::Lost)] {
                if is_last && !blocks.is_empty() {
                    self.compare(
                        Selection { spans: Some(blocks.spans()), ..Selection::default() },
                        finds,
                    )
                    .await?;
                }
            }
        }
        self.update(|record| {
            record.pending_since = record.pending_since.filter(|_| !rest.is_empty());
            record.log = rest;
        })
        .await;
        Ok(())
    }

    pub fn snapshot(&self) -> Option<&Snapshot> {
        let table = self.definition.sources.first().filter(|_| self.definition.has_parts())?;
        self.run.snapshots.get(table.as_str())
    }

    /// Notes in its `record` that it writes rows, some of which were read in these `unlisted` blocks.
    pub fn note_writing(&self, record: &mut Consumer, unlisted: &BlockSet) {
        record.has_written = true;
        record.unlisted.join(unlisted);
        record.may_be_ahead |= unplaced_sources(self.definition).next().is_some();
    }

    pub async fn update(&self, change: impl FnOnce(&mut Consumer)) {
        change(&mut *self.record.lock().await);
    }

    /// For what must be on record before the work that relies on it.
    pub async fn save(&self, change: impl FnOnce(&mut Consumer)) -> Result<(), Error> {
        let mut record = self.record.lock().await;
        change(&mut record);
        self.run.writer.save([Entry::consumer(&self.id, &record)]).await
    }

    pub fn progress(&self, done: u64, total: u64) {
        self.has_worked.store(true, Ordering::Relaxed);
        let consumer = &self.definition.name;
        self.run.observer.observe(Event::Working { consumer, done: done.min(total), total });
    }
}

pub(crate) fn window_type(definition: &Definition, clock: Clock) -> Error {
    let table = definition.sources.first().map(ToString::to_string).unwrap_or_default();
    Error::WindowType {
        table,
        expected: if clock == Clock::Time { "a time" } else { "an integer" },
    }
}
