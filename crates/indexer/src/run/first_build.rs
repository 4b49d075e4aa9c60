//! A consumer's first rows. A small source is one batch. A large one is streamed, a range of its
//! sorting key at a time, and resumes at the range where it stopped.

use ontograph_planner::emit::batch::checks;
use ontograph_planner::emit::build;
use ontograph_planner::{Definition, Force, KeyRange, Selection};
use serde::Deserialize;

use super::refresh::Refresh;
use crate::Error;
use crate::log::{BlockSet, Pending, Range, Ranges};
use crate::state::{Build, Consumer};

/// Past this many rows, streaming repays the tables that it sets up.
const STREAM_FROM_ROWS: u64 = 20_000;
/// A cut is streamed and not held, so it can be larger than a batch.
const BATCHES_PER_CUT: u64 = 10;
/// How many rows' keys are searched for repeats at once.
const SLICE_ROWS: u64 = 50_000_000;

/// Each view gathers rows for a part of its own, so these bound the memory of a first build.
const FEED_SETTINGS: [(&str, u64); 5] = [
    ("parallel_view_processing", 1),
    ("min_insert_block_size_rows", 0),
    ("min_insert_block_size_bytes", 0),
    ("min_insert_block_size_rows_for_materialized_views", 500_000),
    ("min_insert_block_size_bytes_for_materialized_views", 64_000_000),
];

fn clear_log(record: &mut Consumer) {
    (record.log, record.pending_since) = (Pending::default(), None);
}

impl Refresh<'_> {
    /// With a window it only creates the tables, and the log says what to read.
    pub(super) async fn start(&self, window: Range) -> Result<(), Error> {
        let (writer, definition) = (self.run.writer, self.definition);
        let is_empty = self.run.is_empty(definition);
        // A node reads its joins' tables even while they are empty.
        let tables =
            definition.own_tables().into_iter().filter(|_| !is_empty || definition.is_join());
        writer
            .create(tables.filter(|it| !self.run.graph.has(&it.name)).collect::<Vec<_>>())
            .await?;
        let rows = if is_empty { 0 } else { self.rows(&Selection::default()).await? };
        if rows > 0 && window != Ranges::EVERYTHING {
            return Ok(());
        }
        if rows > STREAM_FROM_ROWS.min(self.run.options.batch_rows) {
            // Only a batch finds two rows of one id that have other keys, so the log is left to do the work.
            if definition.shares_nodes() && self.collision(&[]).await?.is_some() {
                self.update(|record| record.log.doubt_everything()).await;
                return Ok(());
            }
            return self.begin_build(rows).await;
        }
        if rows == 0 || self.take_arrivals(&Selection::default(), rows).await? {
            self.update(clear_log).await;
        }
        Ok(())
    }

    /// What a build's contest and bounds rest on.
    fn assumptions(&self) -> String {
        let Definition { interpretation, formulas, sources, .. } = self.definition;
        let table = sources.first().and_then(|table| self.run.snapshots.get(table.as_str()));
        crate::digest([interpretation, formulas].into_iter().chain(table.map(|it| &it.identity)))
    }

    async fn begin_build(&self, rows: u64) -> Result<(), Error> {
        #[derive(Deserialize)]
        struct Row {
            bound: String,
        }
        let (writer, definition) = (self.run.writer, self.definition);
        self.progress(0, rows);
        let cut_rows = self.run.options.batch_rows.saturating_mul(BATCHES_PER_CUT);
        let mut build = Build {
            contest: writer.stamp(),
            assumes: self.assumptions(),
            rows,
            ..Build::default()
        };
        if let Some(bounds) = build::bounds(definition, cut_rows).filter(|_| rows > cut_rows) {
            build.bounds =
                writer.fetch::<Row>(bounds).await?.into_iter().map(|row| row.bound).collect();
        }
        let slices = rows.div_ceil(SLICE_ROWS);
        for slice in 0..slices {
            writer
                .insert(
                    &build::note_duplicate_keys(definition, slice, slices),
                    &[("job", build.contest)],
                )
                .await?;
        }
        // Whatever the lake does from here on is logged by the next run.
        self.save(|record| {
            clear_log(record);
            self.note_writing(record, &BlockSet::default());
            record.build = Some(build);
        })
        .await
    }

    pub(super) async fn resume_build(&self) -> Result<(), Error> {
        let (writer, definition) = (self.run.writer, self.definition);
        let Some(mut build) = self.record.lock().await.build.clone() else { return Ok(()) };
        let has_changed = !self.record.lock().await.log.is_empty();
        let is_fed = match build.assumes == self.assumptions() {
            false => false,
            true => match self.feed(&mut build).await {
                // The contest is older than the row that mends this.
                Err(error) if has_changed && error.may_come_from_a_row() => false,
                outcome => outcome.map(|()| true)?,
            },
        };
        if !is_fed {
            self.undo_cut(&build).await?;
            (build.bounds, build.fed, build.feeding) = (Vec::new(), 1, None);
            self.update(|record| record.log.doubt_everything()).await;
        }
        let unlisted = self.unlisted(checks::blocks_of_ledger(definition), 0).await?;
        self.recount_unfit().await?;
        self.save(|record| {
            self.note_writing(record, &unlisted);
            record.build = Some(build.clone());
        })
        .await?;
        writer.drop(&build::feed_names(definition)).await?;
        writer.derive(&build::derive_all(definition), 0).await?;
        self.settle(
            &build::find_unfed(definition),
            &[("contest", build.contest)],
            Force::Everything,
        )
        .await?;
        self.save(|record| (record.build, record.changed) = (None, writer.stamp())).await?;
        self.drop_job(build.contest).await
    }

    /// Streams the cuts that are left.
    async fn feed(&self, build: &mut Build) -> Result<(), Error> {
        let (writer, definition) = (self.run.writer, self.definition);
        let cuts = build.bounds.len() + 1;
        if build.fed < cuts {
            if build.feeding.is_some() {
                self.undo_cut(build).await?;
                writer.drop(&build::feed_names(definition)).await?;
            }
            writer.require_free(build::feed_names(definition))?;
            let mut feed = build::open_feed(definition).into_iter();
            writer.execute_all(feed.next()).await?;
            writer.execute_all(feed).await?;
        }
        while build.fed < cuts {
            self.progress(build.rows / cuts as u64 * build.fed as u64, build.rows);
            let stamp = writer.stamp();
            build.feeding = Some(stamp);
            self.save(|record| {
                self.note_writing(record, &BlockSet::default());
                record.build = Some(build.clone());
            })
            .await?;
            let from =
                build.fed.checked_sub(1).and_then(|before| build.bounds.get(before)).cloned();
            let feed = build::feed(
                definition,
                &KeyRange { from, before: build.bounds.get(build.fed).cloned() },
            );
            let feed = writer.statement(&feed, &[("job", build.contest), ("stamp", stamp)]);
            writer
                .execute(FEED_SETTINGS.iter().fold(feed, |feed, (name, it)| feed.tuning(*name, it)))
                .await?;
            (build.fed, build.feeding) = (build.fed + 1, None);
        }
        Ok(())
    }

    /// Deletes what the cut that was being streamed has written.
    async fn undo_cut(&self, build: &Build) -> Result<(), Error> {
        let writer = self.run.writer;
        let Some(stamp) = build.feeding else { return Ok(()) };
        let undo = format!("DELETE WHERE _version = {stamp}");
        let fed =
            self.plan.tables().into_iter().filter(|table| build::feeds(self.definition, table));
        let fed = fed.map(|it| vec![writer.client.topology.alter(&it.address(), &undo)]);
        writer.define(fed.collect::<Vec<_>>()).await
    }
}
