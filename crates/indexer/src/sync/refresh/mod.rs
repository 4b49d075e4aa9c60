//! Brings one definition up to date: unfinished batches, a first build, its log, moved paths, and
//! then changed joins and directories.

mod arrivals;
mod batch;
pub(crate) mod checks;
mod compare;
mod erased;
mod feed;
mod first_build;
mod masks;
mod moves;
mod queue;
mod removals;

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use ontograph_planner::emit::batch::find;
use ontograph_planner::{
    Definition, Force, LedgerKnows, Plan, PlannedRollup, RowsToFind, Selection,
};
use tokio::sync::Mutex;

use super::observe::unplaced_sources;
use crate::context::{Context, Mode};
use crate::error::Error;
use crate::lake::{BlockSet, Range, Ranges, Snapshot, Snapshots};
use crate::options::window_type;
use crate::report::Event;
use crate::store::{Consumer, ConsumerId, Entry, GraphCatalog};
use arrivals::apply_arrivals;
use batch::finish_batches;
use checks::recount_unfit;
use compare::compare_with_ledger;
use erased::{fetch_rejoined, fetch_returned, mend_after_erasure};
use first_build::{resume_build, start_first_build};
use masks::remove_masked;
use moves::apply_moves;
use queue::reread_keys;
use removals::{Allowance, require_few_removals};

/// What the steps of one definition's refresh share. They change only its record.
pub(super) struct Refresh<'a> {
    pub cx: &'a Context<'a>,
    pub graph: &'a GraphCatalog,
    pub snapshots: &'a Snapshots,
    /// Counts the source rows that were put under another path.
    moved: &'a AtomicU64,
    pub plan: &'a Plan,
    pub definition: &'a Definition,
    id: ConsumerId,
    /// Held while it is saved, so that workers save in order.
    pub record: Mutex<Consumer>,
    has_worked: AtomicBool,
    /// How many more rows it may remove, while that is watched.
    allowance: Mutex<Option<Allowance>>,
}

impl<'a> Refresh<'a> {
    pub fn new(
        cx: &'a Context<'a>,
        graph: &'a GraphCatalog,
        snapshots: &'a Snapshots,
        moved: &'a AtomicU64,
        plan: &'a Plan,
        definition: &'a Definition,
        record: Consumer,
    ) -> Self {
        let id = (plan.layout.generation, definition.name.clone());
        let (record, has_worked) = (Mutex::new(record), AtomicBool::new(false));
        Self {
            cx,
            graph,
            snapshots,
            moved,
            plan,
            definition,
            id,
            record,
            has_worked,
            allowance: Mutex::new(None),
        }
    }

    /// Returns the record for the caller to save. A crash before that only repeats work.
    pub fn finish(self) -> Consumer {
        if self.has_worked.into_inner() {
            self.cx.observer.observe(Event::Finished { consumer: &self.definition.name });
        }
        self.record.into_inner()
    }

    pub fn snapshot(&self) -> Option<&Snapshot> {
        let table = self.definition.sources.first().filter(|_| self.definition.has_parts())?;
        self.snapshots.get(table.as_str())
    }

    /// Those of the nodes that it writes.
    pub fn rollups(&self) -> impl Iterator<Item = &PlannedRollup> {
        self.plan.rollups.iter().filter(|it| it.writers.contains(&self.definition.name))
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

    /// Changes the record and saves it at once, for work that relies on it after a crash.
    pub async fn save(&self, change: impl FnOnce(&mut Consumer)) -> Result<(), Error> {
        let mut record = self.record.lock().await;
        change(&mut record);
        self.cx.writer.save([Entry::consumer(&self.id, &record)]).await
    }

    pub fn progress(&self, done: u64, total: u64) {
        self.has_worked.store(true, Ordering::Relaxed);
        let consumer = &self.definition.name;
        self.cx.observer.observe(Event::Working { consumer, done: done.min(total), total });
    }
}

/// A definition that `is_dormant` has written nothing, and need not begin.
pub(super) async fn refresh_definition(
    refresh: &Refresh<'_>,
    paths_changed: u64,
    joins_changed: u64,
    is_dormant: bool,
) -> Result<(), Error> {
    // Another command may have mended it meanwhile.
    if refresh.record.lock().await.last_error.is_some() {
        refresh.cx.options.check_backoff(&refresh.definition.name)?;
    }
    let window = watermark_window(refresh)?;
    finish_batches(refresh).await?;
    let record = refresh.record.lock().await.clone();
    if !record.has_written {
        if refresh.cx.mode == Mode::Repair {
            return Ok(());
        }
        let now = refresh.cx.writer.stamp();
        refresh.update(|record| (record.paths_done, record.joins_done) = (now, now)).await;
        if is_dormant {
            refresh.update(Consumer::clear_log).await;
            return Ok(());
        }
        start_first_build(refresh, window).await?;
    }
    resume_build(refresh).await?;
    if refresh.cx.mode != Mode::Repair {
        mend_after_erasure(refresh).await?;
        if record.has_written {
            require_few_removals(refresh).await?;
        }
        work_through_log(refresh, window).await?;
        refresh.allowance.lock().await.take();
    }

    let (writer, record) = (refresh.cx.writer, refresh.record.lock().await.clone());
    if record.paths_done < paths_changed {
        refresh.moved.fetch_add(apply_moves(refresh, record.paths_done).await?, Ordering::Relaxed);
        fetch_returned(refresh, record.paths_done).await?;
        refresh.update(|record| record.paths_done = writer.stamp()).await;
    }
    if let Some(find) =
        find::find_joined(refresh.definition).filter(|_| record.joins_done < joins_changed)
    {
        // The ledger remembers all that a search has found, but not every joined value.
        let force = if refresh.definition.has_joins() { Force::Rows } else { Force::Nothing };
        reread_keys(refresh, &find, &[("since", record.joins_done)], force, LedgerKnows::All)
            .await?;
        fetch_rejoined(refresh).await?;
        refresh.update(|record| record.joins_done = writer.stamp()).await;
    }
    Ok(())
}

/// The watermarks to refresh. A source without a watermark is refreshed as a whole.
fn watermark_window(refresh: &Refresh<'_>) -> Result<Range, Error> {
    let Some(clock) = refresh.definition.clock() else { return Ok(Ranges::EVERYTHING) };
    let window = refresh.cx.options.window().half_open(clock);
    window.ok_or_else(|| window_type(refresh.definition, clock))
}

async fn work_through_log(refresh: &Refresh<'_>, window: Range) -> Result<(), Error> {
    let (definition, log) = (refresh.definition, refresh.record.lock().await.log.clone());
    let mut rest = log.clone();
    rest.remove(window);
    let [marked, to_recheck, arrived] =
        [&log.marked, &log.to_recheck, &log.arrived].map(|it| it.within(window));
    let is_everything = |ranges: &Ranges| {
        ranges.as_slice() == [Ranges::EVERYTHING]
            || (!ranges.is_empty() && definition.clock().is_none())
    };
    let within = |blocks: Option<_>, ranges: &Ranges| {
        let watermarks = (!is_everything(ranges)).then(|| ranges.as_slice().to_vec());
        Selection { blocks, watermarks, spans: None }
    };

    let compare = |selection, finds| compare_with_ledger(refresh, Force::Nothing, selection, finds);
    if !marked.is_empty() {
        compare_with_ledger(refresh, Force::Everything, within(None, &marked), RowsToFind::All)
            .await?;
    }
    let is_last = rest.is_empty();
    let is_whole = (is_last && log.may_have_vanished)
        || is_everything(&to_recheck)
        || (!definition.has_parts() && (!arrived.is_empty() || !log.lost.is_empty()));
    let finds = if log.recomputes { RowsToFind::All } else { RowsToFind::Changed };
    if is_everything(&marked) {
        // Writing everything again has dealt with the rest of the log.
        recount_unfit(refresh).await?;
    } else if is_whole {
        compare(Selection::default(), finds).await?;
    } else {
        if !to_recheck.is_empty() {
            compare(within(None, &to_recheck), finds).await?;
        }
        let parts = Selection { blocks: Some(log.blocks()), ..Selection::default() };
        let rows = refresh.snapshot().map_or(u64::MAX, |snapshot| snapshot.rows_in(&parts));
        let fits = rest.arrived.is_empty() && rows <= refresh.cx.options.batch_rows;
        let is_taken =
            arrived.is_empty() || (fits && apply_arrivals(refresh, &parts, rows).await?);
        if !is_taken {
            compare(within(parts.blocks, &arrived), RowsToFind::Changed).await?;
        }
        // These come after the arrivals, so that a row which an arrival has replaced is not taken for
        // lost.
        let compare_blocks = async |blocks: &BlockSet, finds| match is_last && !blocks.is_empty() {
            true => {
                compare(Selection { spans: Some(blocks.spans()), ..Selection::default() }, finds)
                    .await
            }
            false => Ok(()),
        };
        compare_blocks(&log.rewritten, RowsToFind::Changed).await?;
        let lost = match log.masks.as_ref().filter(|_| is_last) {
            Some(masks) if remove_masked(refresh, &masks.parts).await? => &masks.otherwise_lost,
            _ => &log.lost,
        };
        compare_blocks(lost, RowsToFind::Lost).await?;
    }
    refresh
        .update(|record| {
            record.pending_since = record.pending_since.filter(|_| !rest.is_empty());
            record.log = rest;
        })
        .await;
    Ok(())
}
