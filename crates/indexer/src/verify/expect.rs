//! Computes from the lake what each definition should have written.

use std::collections::BTreeMap;

use ontograph_planner::emit::source::rows;
use ontograph_planner::emit::verify::expected;
use ontograph_planner::{Definition, Selection};
use serde::Deserialize;

use super::Check;
use crate::Error;
use crate::log::Snapshot;

/// How many batches' worth of rows are judged by one statement.
const BATCHES_PER_SLICE: u64 = 8;
/// Each slice is a statement, so very small batches must not multiply them.
const MOST_SLICES: u64 = 4096;

impl Check<'_> {
    pub(super) async fn expect(&mut self) -> Result<(), Error> {
        let plan = self.plan;
        self.writer.create(self.scratch.tables()).await?;
        for unplanned in &plan.unplanned {
            self.unread.insert(unplanned.declared_by.clone());
            self.fail(&unplanned.name, unplanned.problem.clone().into())?;
        }
        self.expect_paths().await?;

        let tables = plan.definitions.iter().flat_map(|definition| &definition.sources);
        let tables = tables.map(ToString::to_string).collect();
        let snapshots = self.lake.snapshots(&self.writer.client, &tables).await?;
        let families = plan
            .nodes_with_joins()
            .filter(|it| it.iter().all(|it| !self.unread.contains(&it.declared_by)));
        let work = families.map(|family| self.expect_family(family, &snapshots)).collect();
        for outcome in self.side_by_side("Reading the lake", work).await {
            if let Err((definition, error)) = outcome {
                self.unread.insert(definition.declared_by.clone());
                self.fail(&definition.name, error)?;
            }
        }
        Ok(())
    }

    /// The history as the next run will have it.
    async fn expect_paths(&mut self) -> Result<(), Error> {
        let plan = self.plan;
        for history in plan.history.tables() {
            if !plan.paths.is_empty() && self.graph.has(&history.name) {
                self.insert(&self.scratch.copy_history(&history)).await?;
            }
        }
        for source in &plan.paths {
            if let Err(error) = self.insert(&self.scratch.record(source)).await {
                let followers = plan.definitions.iter().filter(|it| it.follows(source));
                self.unread.extend(followers.map(|it| it.declared_by.clone()));
                self.fail(source.table.as_str(), error)?;
            }
        }
        Ok(())
    }

    async fn expect_family<'a>(
        &self,
        family: &'a [Definition],
        snapshots: &BTreeMap<String, Snapshot>,
    ) -> Result<(), (&'a Definition, Error)> {
        for definition in family {
            self.expect_rows(definition, snapshots).await.map_err(|error| (definition, error))?;
        }
        Ok(())
    }

    async fn expect_rows(
        &self,
        definition: &Definition,
        snapshots: &BTreeMap<String, Snapshot>,
    ) -> Result<(), Error> {
        #[derive(Deserialize)]
        struct Size {
            rows: u64,
        }
        let record = self.record(&definition.name);
        if record.is_some_and(|it| it.has_written && it.structure != definition.structure) {
            return Err(Error::Unverifiable("its key or its columns have changed"));
        }
        let table = definition.sources.first().filter(|_| definition.has_parts());
        let rows = match table.and_then(|table| snapshots.get(table.as_str())) {
            Some(snapshot) => snapshot.rows_in(&Selection::default()),
            None => {
                let survey =
                    self.writer.client.over_lake(rows::survey(definition, &Selection::default()));
                let sizes = self.writer.fetch::<Size>(survey).await?;
                sizes.first().map_or(0, |size| size.rows)
            }
        };
        let slices = rows.div_ceil(self.options.batch_rows.saturating_mul(BATCHES_PER_SLICE));
        let (tables, inserts) =
            expected::expect(&self.scratch, definition, slices.min(MOST_SLICES));
        self.writer.create(tables).await?;
        for insert in &inserts {
            self.insert(insert).await?;
        }
        Ok(())
    }
}
