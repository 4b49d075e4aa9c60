//! Holds the cluster that a run is given against the one that the graph was built on.

use ontograph_planner::{Detours, QUEUE, Schema};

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

    /// A shard that has joined lacks the parts of the old builds, without which no one can read them.
    pub(super) async fn extend_to_new_shards(&mut self) -> Result<(), Error> {
        let client = &self.writer.client;
        let (placement, shards) = (&client.survey().await?.placement, identities(&self.shards));
        for version in self.state.versions.keys().copied().collect::<Vec<_>>() {
            let Some((old, ontology)) = self.build_of(version).await? else { continue };
            let is_sharded = old.placement.shards.is_some() && placement.shards.is_some();
            if is_sharded && (old.placement != *placement || old.shards != shards) {
                let layout = self.layout_of(version, old.number);
                let Schema { tables, claims, .. } = Schema::new(&ontology, &layout);
                let tables = tables.into_iter().map(|(_, table)| table).chain(claims);
                let detours = Some(Detours::new(&ontology, &layout).table)
                    .filter(|it| self.graph.has(&it.name));
                self.writer.create(tables.chain(detours).collect::<Vec<_>>()).await?;
            }
        }
        Ok(())
    }
}
