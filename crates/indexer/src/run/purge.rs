//! Removes tombstones, once they hide nothing.

use std::time::Duration;

use ontograph_planner::{Layout, Plan};
use serde::Deserialize;

use super::Run;
use crate::lease::millis;
use crate::{Error, state};

const CHECK_EVERY: Duration = Duration::from_hours(24);
/// A table is purged when one row in this many is a tombstone, since that rewrites it.
const WORTH_ONE_IN: u64 = 20;
/// After this long any tombstone is worth it.
const LONGEST_WAIT: Duration = Duration::from_hours(30 * 24);

#[derive(Deserialize)]
struct Counts {
    rows: u64,
    tombstones: u64,
}

impl Run<'_> {
    pub(super) async fn purge(&mut self, plan: &Plan) -> Result<(), Error> {
        let now = self.writer.lease.now();
        let head = &mut self.state.head;
        if head.purged_at == 0 {
            (head.purged_at, head.purge_checked_at) = (now, now);
        }
        let takes_all = self.options.purge || now - head.purged_at >= millis(LONGEST_WAIT);
        let is_due = now - head.purge_checked_at >= millis(CHECK_EVERY) && !self.is_partial();
        if !self.options.purge && !is_due {
            return Ok(());
        }
        let mut is_done = true;
        for table in self.purgeable(plan) {
            match self.purge_table(&table, takes_all).await {
                Err(error) if error.ends_the_run() => return Err(error),
                Err(error) => {
                    self.report
                        .warnings
                        .push(format!("the tombstones of {table} stay for now: {error}"));
                    is_done = false;
                }
                Ok(()) => {}
            }
        }
        self.state.head.purge_checked_at = now;
        if takes_all && is_done {
            self.state.head.purged_at = now;
        }
        Ok(())
    }

    fn purgeable(&self, plan: &Plan) -> Vec<String> {
        let layout: &Layout = &plan.layout;
        let ontology = &self.indexer.ontology;
        let nodes = ontology.nodes.iter().filter(|node| node.etl.is_some()).map(|node| &node.table);
        let views = nodes.chain(ontology.edge_tables.iter().map(|table| &table.name));
        let mut tables: Vec<_> = views.map(|view| layout.qualify(layout.published(view))).collect();
        tables.extend(plan.claims.iter().map(|table| table.qualified()));
        for rollup in &plan.rollups {
            tables.push(layout.qualify(layout.published(&rollup.declared.table)));
            tables.push(rollup.invalid.qualified());
        }
        let record = |name: &str| self.state.consumers.get(&(layout.generation, name.to_owned()));
        for definition in &plan.definitions {
            let Some(own) = record(&definition.name).filter(|record| record.has_written) else {
                continue;
            };
            // A join's tombstones are how its node learns what went.
            if !definition.is_join()
                || record(&definition.declared_by).is_some_and(|node| node.joins_done > own.changed)
            {
                tables.extend(
                    definition
                        .own_tables()
                        .iter()
                        .filter(|it| it.is_stamped())
                        .map(|it| it.qualified()),
                );
            }
        }
        tables.push(state::table(&self.writer.client));
        tables
    }

    /// A tombstone may go only after a merge has removed every row that it hides.
    async fn purge_table(&self, table: &str, takes_all: bool) -> Result<(), Error> {
        let writer = self.writer;
        let query = format!("SELECT count() AS rows, countIf(_deleted) AS tombstones FROM {table}");
        let is_worth = |it: &Counts| {
            it.tombstones > 0 && (takes_all || it.tombstones >= it.rows / WORTH_ONE_IN)
        };
        if !writer.fetch::<Counts>(query).await?.iter().any(is_worth) {
            return Ok(());
        }
        let merged_up_to = writer.stamp();
        let merge = ontograph_warehouse::Statement::new(format!("OPTIMIZE TABLE {table} FINAL"));
        writer.execute(merge.setting("optimize_throw_if_noop", 1)).await?;
        writer
            .execute(format!(
                "ALTER TABLE {table} DELETE WHERE _deleted AND _version < {merged_up_to}"
            ))
            .await?;
        Ok(())
    }
}
