//! Holds the cluster that a run is given against the one that the graph was built on.

use ontograph_planner::QUEUE;

use super::{Run, Task};
use crate::{ClusterError, Error, access};

impl Run<'_> {
    /// Refuses to look for rows elsewhere than they were put.
    pub(super) async fn admit_placement(&self) -> Result<(), Error> {
        // With no state of its own, a run there would take every shard's tables for retired ones.
        let is_part =
            |name: &String| name.starts_with("ontograph_") && name.contains("_shard_rows_");
        if !self.graph.has(QUEUE) && self.graph.tables.keys().any(is_part) {
            return Err(ClusterError::NotCoordinator.into());
        }
        let asked = &self.writer.client.survey().await?.placement;
        if asked.shards.is_some() && self.graph.has(access::RECORD_TABLE) {
            return Err(ClusterError::NoTenants.into());
        }
        let placed = |version: u32| Some(&self.state.current(version)?.placement);
        let own = placed(self.indexer.ontology.version.0);
        let Some(shown) = self.state.head.published.and_then(placed).or(own) else { return Ok(()) };
        shown.admit(asked, self.task == Task::Index && self.options.full && !self.is_partial())?;
        match self.task == Task::Rollback && own != Some(asked) {
            true => Err(ClusterError::NoWayBack.into()),
            false => Ok(()),
        }
    }

    /// A shard that has joined lacks the old build's parts, without which no one can read that build.
    pub(super) async fn extend_to_new_shards(&mut self) -> Result<(), Error> {
        let client = &self.writer.client;
        let Some(old) = self.version().current.clone() else { return Ok(()) };
        if old.placement.shards.is_none() || client.topology.shards().is_none() {
            return Ok(());
        }
        if old.placement != client.survey().await?.placement {
            let plan = self.plan(old.number, false).await?;
            self.writer
                .create(plan.schema.tables.into_iter().map(|(_, table)| table).collect::<Vec<_>>())
                .await?;
        }
        Ok(())
    }
}
