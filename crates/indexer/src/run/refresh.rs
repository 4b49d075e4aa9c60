//! Brings one consumer up to date: its log, then moved paths, then changed joins.

use std::sync::atomic::{AtomicBool, Ordering};

use ontograph_planner::{Clock, Comparison, Definition, Force, Plan, Selection};
use tokio::sync::Mutex;

use super::{Run, Task};
use crate::log::{Range, Ranges, Snapshot};
use crate::state::{Consumer, ConsumerId, Entry};
use crate::{Error, Event};

/// A set of this many keys fits in a statement's memory.
const FEW_KEYS: u64 = 5_000_000;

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
            self.definition.find_moved(workers).filter(|_| record.paths_done < paths_changed)
        {
            let since = [("since", record.paths_done)];
            let moved = self.settle_in_lanes(&find, &since, Force::Nothing, workers).await?;
            self.run.effort.moved.fetch_add(moved, Ordering::Relaxed);
            self.update(|record| record.paths_done = writer.stamp()).await;
        }
        if let Some(find) =
            self.definition.find_joined().filter(|_| record.joins_done < joins_changed)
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
        rest.may_have_vanished &= !rest.ranges().is_empty();
        let [marked, doubted, arrived] =
            [&log.marked, &log.doubted, &log.arrived].map(|it| it.within(window));
        let is_everything = |ranges: &Ranges| {
            ranges.as_slice() == [Ranges::EVERYTHING]
                || (!ranges.is_empty() && definition.clock().is_none())
        };
        let compare = |blocks: Option<_>, ranges: &Ranges, finds_all| {
            let rows = self.snapshot().map(|snapshot| snapshot.rows(blocks.as_ref()));
            let watermarks = (!is_everything(ranges)).then(|| ranges.as_slice().to_vec());
            let is_small = rows.is_none_or(|rows| rows <= FEW_KEYS);
            definition.find_changed(&Comparison {
                selection: Selection { blocks, watermarks },
                finds_all,
                is_small,
            })
        };

        if !marked.is_empty() {
            self.settle(&compare(None, &marked, true), &[], Force::Everything).await?;
        }
        let is_whole = log.may_have_vanished != rest.may_have_vanished
            || is_everything(&doubted)
            || (!arrived.is_empty() && !definition.has_parts());
        if is_everything(&marked) {
            // That has covered all the rest.
        } else if is_whole {
            self.settle(&definition.find_changed(&Comparison::default()), &[], Force::Nothing)
                .await?;
        } else {
            if !doubted.is_empty() {
                self.settle(&compare(None, &doubted, false), &[], Force::Nothing).await?;
            }
            let blocks = log.blocks();
            let rows = self.snapshot().map_or(u64::MAX, |snapshot| snapshot.rows(Some(&blocks)));
            if arrived.is_empty() {
            } else if rest.arrived.is_empty() && rows <= self.run.options.batch_rows {
                self.take_arrivals(&Selection { blocks: Some(blocks), watermarks: None }, rows)
                    .await?;
            } else {
                self.settle(&compare(Some(blocks), &arrived, false), &[], Force::Nothing).await?;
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
