//! Compares a source with its ledger, and settles the keys that differ. No statement holds more than a
//! slice of rows.

use ontograph_planner::emit::batch::compare;
use ontograph_planner::emit::source::rows;
use ontograph_planner::{Comparison, Finds, Force, Selection, Slice};
use ontograph_warehouse::Statement;
use serde::Deserialize;

use super::refresh::Refresh;
use crate::Error;

/// These rows are narrow, so a slice can be larger than a batch.
const BATCHES_PER_SLICE: u64 = 2;
/// Each slice is a statement and each block a part, so very small batches must not multiply them.
const MOST_SLICES: u64 = 4096;
const MOST_BLOCKS: u64 = 500;

#[derive(Deserialize)]
struct Count {
    rows: u64,
}

#[derive(Deserialize)]
struct Bound {
    bound: String,
}

impl Refresh<'_> {
    pub(super) async fn compare(&self, selection: Selection, finds: Finds) -> Result<(), Error> {
        self.compare_and(Force::Nothing, selection, finds).await
    }

    pub(super) async fn compare_and(
        &self,
        force: Force,
        selection: Selection,
        finds: Finds,
    ) -> Result<(), Error> {
        let (writer, definition) = (self.run.writer, self.definition);
        let mut comparison = Comparison { selection, finds, buckets: None };
        let mut rows = match comparison.reads_ledger_alone() {
            true => self.count(compare::count_recorded(definition, &comparison), 0).await?,
            false => 0,
        };
        if finds == Finds::Lost && rows == 0 {
            return Ok(());
        } else if finds != Finds::Lost {
            rows = rows.max(self.rows(&comparison.selection).await?);
        }
        let is_whole = finds == Finds::Changed && comparison.reads_ledger_alone();
        // With parts, the ledger must also have each row's block right, which no checksum shows.
        if rows <= self.slice_rows() || !is_whole || definition.has_parts() {
            return self.compare_rows(&comparison, rows, 0, force).await;
        }
        let (sums, buckets) = (writer.stamp(), self.slice_rows());
        self.progress(0, rows);
        if writer.insert(&compare::find_buckets(definition, buckets), &[("job", sums)]).await? == 0
        {
            return Ok(());
        }
        comparison.buckets = Some(buckets);
        let rows = self.count(compare::count_buckets(definition), sums).await?;
        self.compare_rows(&comparison, rows, sums, force).await?;
        self.drop_job(sums).await
    }

    fn slice_rows(&self) -> u64 {
        self.run.options.batch_rows.saturating_mul(BATCHES_PER_SLICE)
    }

    /// At most how many the source has there.
    pub(super) async fn rows(&self, selection: &Selection) -> Result<u64, Error> {
        match self.snapshot() {
            Some(snapshot) => Ok(snapshot.rows_in(selection)),
            None => self.count(rows::survey(self.definition, selection), 0).await,
        }
    }

    async fn count(&self, query: String, sums: u64) -> Result<u64, Error> {
        let writer = self.run.writer;
        let counts: Vec<Count> =
            writer.fetch(writer.client.over_lake(query).param("sums", sums)).await?;
        Ok(counts.first().map_or(0, |it| it.rows))
    }

    async fn compare_rows(
        &self,
        comparison: &Comparison,
        rows: u64,
        sums: u64,
        force: Force,
    ) -> Result<(), Error> {
        let (writer, definition) = (self.run.writer, self.definition);
        if rows <= self.slice_rows() {
            return self
                .settle(&compare::find_changed(definition, comparison), &[("sums", sums)], force)
                .await;
        }
        self.progress(0, rows);
        let copy = writer.stamp();
        let parameters = [("copy", copy), ("sums", sums)];
        let copying = writer.statement(
            &compare::copy_identities(definition, comparison),
            &[("job", copy), ("sums", sums)],
        );
        let block = self.slice_rows().max(rows / MOST_BLOCKS).max(1 << 16);
        writer.execute(copying.tuning("min_insert_block_size_rows", block)).await?;

        let bounds = compare::slice_bounds(
            definition,
            comparison,
            self.slice_rows().max(rows / MOST_SLICES),
        );
        let bounds =
            parameters.iter().fold(Statement::new(bounds), |it, (name, job)| it.param(name, job));
        let bounds: Vec<Bound> = writer.fetch(bounds).await?;
        let ends = bounds.iter().filter_map(|it| it.bound.parse().ok()).map(Some).chain([None]);
        let mut from = None;
        for (before, done) in ends.zip(0..) {
            self.progress(rows / (bounds.len() as u64 + 1) * done, rows);
            self.settle(
                &compare::find_changed_in(definition, comparison, Slice { from, before }),
                &parameters,
                force,
            )
            .await?;
            from = before;
        }
        self.drop_job(copy).await
    }
}
