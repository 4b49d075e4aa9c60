//! Holds the cluster that a run is given against the one that the graph was built on.

use ontograph_planner::QUEUE;

use super::{Run, Task};
use crate::catalog::identities;
use crate::{ClusterError, Error};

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
        let own = self.state.current(self.indexer.ontology.version.0);
        let Some(shown) = self.state.shown().map(|(_, build)| build).or(own) else { return Ok(()) };
        let is_rebuild = self.task == Task::Index && self.options.full && !self.is_partial();
        shown.placement.admit(asked, is_rebuild)?;
        let shards = identities(&self.shards);
        if shown.shards != shards && !is_rebuild {
            return Err(ClusterError::OtherShards.into());
        }
        let is_here = own.is_some_and(|it| it.placement == *asked && it.shards == shards);
        match matches!(self.task, Task::Rollback { .. }) && !is_here {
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
        if old.placement != client.survey().await?.placement
            || old.shards != identities(&self.shards)
        {
            let plan = self.plan(old.number, false).await?;
            self.writer
                .create(plan.schema.tables.into_iter().map(|(_, table)| table).collect::<Vec<_>>())
                .await?;
        }
        Ok(())
    }
}
