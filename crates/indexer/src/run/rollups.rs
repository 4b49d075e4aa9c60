//! Brings each rollup up to date with its node type. A batch lists the cells that its nodes leave,
//! before it is put on record. The cells that they enter are found here, by their stamps.

use futures_util::{StreamExt, stream};
use ontograph_planner::emit::rollup::cells;
use ontograph_planner::emit::rollup::moves;
use ontograph_planner::{Clock, Plan, PlannedRollup};
use serde::Deserialize;

use super::{Run, SIDE_BY_SIDE};
use crate::log::{Pending, Range, Ranges};
use crate::state::Consumer;
use crate::{Error, Event};

/// A window that is too short for any.
const NO_BUCKET: Range = (0, 0);

#[derive(Deserialize)]
struct Span {
    first: String,
    last: String,
}

impl Run<'_> {
    /// A new rollup is wholly invalid: every node was written after its `nodes_done`.
    pub(super) fn enroll_rollups(&mut self, plan: &Plan, selected: &[String]) {
        for rollup in &plan.rollups {
            let id = (plan.layout.generation, rollup.name().to_owned());
            let is_asked = self.is_written_again(rollup.name(), selected);
            let record = self.state.consumers.entry(id).or_default();
            if record.nodes_done == 0 {
                record.log.doubt(Ranges::EVERYTHING);
            }
            record.log.mark(
                (is_asked || rollup.is_blind || rollup.is_unsettled).then_some(Ranges::EVERYTHING),
            );
        }
    }

    pub(super) async fn refresh_rollups(
        &mut self,
        plan: &Plan,
        selected: &[String],
    ) -> Result<(), Error> {
        // Readers must not be switched to a build whose rollups are empty.
        let is_deferred = |name: &str| {
            !plan.layout.is_beside && self.options.deferred_rollups.iter().any(|it| it == name)
        };
        let is_wanted = |it: &PlannedRollup| {
            selected.iter().any(|name| name == it.name()) || self.effort.busy.contains(it.node())
        };
        // The others take in only what has moved.
        let is_whole = |it: &PlannedRollup| is_wanted(it) && !is_deferred(it.name());
        let rollups: Vec<_> = plan.rollups.iter().map(|it| (it, is_whole(it))).collect();
        let work: Vec<_> =
            rollups.iter().map(|(it, is_whole)| self.refresh_rollup(plan, it, *is_whole)).collect();
        let outcomes: Vec<_> = stream::iter(work).buffered(SIDE_BY_SIDE).collect().await;
        for ((rollup, is_whole), outcome) in rollups.into_iter().zip(outcomes) {
            if !is_whole && matches!(outcome, Ok(None)) {
                continue;
            }
            let id = (plan.layout.generation, rollup.name().to_owned());
            let record = self.state.consumers.entry(id).or_default();
            if let Ok(Some(refreshed)) = &outcome {
                record.clone_from(refreshed);
                self.effort.busy.insert(rollup.name().to_owned());
            }
            record.last_error = outcome.as_ref().err().map(ToString::to_string);
            if !self.options.resting.contains_key(rollup.name()) {
                record.last_run = Some(self.writer.lease.now());
            }
            match outcome {
                Err(error) if error.ends_the_run() => return Err(error),
                Err(error) => self.fail(rollup.name(), error),
                Ok(_) => {}
            }
        }
        Ok(())
    }

    /// Its new record, unless it had nothing to do. A crash before that is saved only repeats work.
    async fn refresh_rollup(
        &self,
        plan: &Plan,
        rollup: &PlannedRollup,
        is_whole: bool,
    ) -> Result<Option<Consumer>, Error> {
        let record_of = |name: &str| {
            let id = (plan.layout.generation, name.to_owned());
            self.state.consumers.get(&id).cloned().unwrap_or_default()
        };
        let (node, mut record) = (record_of(rollup.node()), record_of(rollup.name()));
        let has_news = node.changed > record.nodes_done;
        let is_due = is_whole || (has_news && self.has_flags(rollup).await?);
        if !is_due {
            return Ok(None);
        }
        self.options.admit(rollup.name())?;
        rollup.problem.clone().map_or(Ok(()), Err)?;
        // Cells that were listed for a batch must stay listed until it is applied.
        if !node.batches.is_empty() || node.build.is_some() {
            return Err(Error::Needs(rollup.node().to_owned()));
        }
        // A window of numbers is one of watermarks, and says nothing of times.
        let window = self.options.window().half_open(Clock::Time).unwrap_or(Ranges::EVERYTHING);
        let window = if is_whole { window } else { NO_BUCKET };
        if !has_news && record.log.ranges().within(window).is_empty() {
            return Ok(None);
        }
        let (writer, consumer) = (self.writer, rollup.name());
        let now = writer.stamp();
        let written = cells::invalidate_written(rollup, record.log.marked.as_slice());
        let total =
            writer.insert(&written, &[("since", record.nodes_done), ("stamp", now)]).await?;
        let recomputed = self.recompute(rollup, window, total).await;
        self.observer.observe(Event::Finished { consumer });
        recomputed?;

        (record.nodes_done, record.log) = (now, Pending::default());
        if window != Ranges::EVERYTHING {
            let spans: Vec<Span> = writer.fetch(cells::invalid_buckets(rollup)).await?;
            let spans =
                spans.iter().filter_map(|it| it.first.parse().ok().zip(it.last.parse().ok()));
            record.log.doubt_each(spans);
        }
        if record.log.is_empty() {
            record.paths_done = node.paths_done;
        }
        let since = record.pending_since.unwrap_or(writer.lease.now());
        record.pending_since = (!record.log.is_empty()).then_some(since);
        Ok(Some(record))
    }

    /// Whether it counts nodes where they no longer are.
    async fn has_flags(&self, rollup: &PlannedRollup) -> Result<bool, Error> {
        #[derive(Deserialize)]
        struct Row {
            flags: u64,
        }
        Ok(self
            .writer
            .fetch::<Row>(moves::count_flags(rollup))
            .await?
            .iter()
            .any(|it| it.flags > 0))
    }

    /// A batch of cells at a time, in the order of their paths. `total` is only for show.
    async fn recompute(
        &self,
        rollup: &PlannedRollup,
        window: Range,
        total: u64,
    ) -> Result<(), Error> {
        let (writer, cells, mut done) = (self.writer, self.options.batch_rows, 0);
        loop {
            let consumer = rollup.name();
            self.observer.observe(Event::Working { consumer, done, total: total.max(done) });
            let parameters = [("cells", cells), ("stamp", writer.stamp())];
            writer.insert(&cells::recompute(rollup, window), &parameters).await?;
            let validated = writer.insert(&cells::validate(rollup, window), &parameters).await?;
            if validated < cells {
                return Ok(());
            }
            done += validated;
        }
    }
}
