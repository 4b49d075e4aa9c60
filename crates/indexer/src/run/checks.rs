//! What is asked of the rows that a consumer has read, before they count.

use ontograph_planner::emit::batch::checks;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use sql::LakeUse;

use super::refresh::Refresh;
use crate::Error;
use crate::log::BlockSet;

#[derive(Deserialize)]
struct Block {
    partition: String,
    block: u64,
}

#[derive(Deserialize)]
struct Id {
    id: i64,
}

/// Two keys that hash to one id.
#[derive(Deserialize)]
pub(crate) struct Collision {
    pub id: i64,
    pub first: String,
    pub last: String,
}

impl Refresh<'_> {
    /// Of the blocks that `query` selects, those that came after this run's snapshot. If they are
    /// dropped before the next, no snapshot shows it.
    pub(super) async fn unlisted(
        &self,
        query: Option<String>,
        batch: u64,
    ) -> Result<BlockSet, Error> {
        let mut unlisted = BlockSet::default();
        let Some(listed) = self.snapshot().map(|it| it.blocks()) else { return Ok(unlisted) };
        for Block { partition, block } in self.ask(query, batch, LakeUse::None).await? {
            if !listed.holds(&partition, (block, block)) {
                unlisted.add_ranges(&partition, [(block, block)]);
            }
        }
        Ok(unlisted)
    }

    pub(super) async fn require_distinct_ids(&self, batch: u64) -> Result<(), Error> {
        let shared: Vec<Id> =
            self.ask(checks::shared_ids(self.definition), batch, LakeUse::None).await?;
        let ids: Vec<_> = shared.iter().map(|it| it.id).collect();
        // The ledger may still hold a key that has left the lake.
        match if ids.is_empty() { None } else { self.collision(&ids).await? } {
            Some(Collision { id, first, last }) => Err(Error::SharedId { id, keys: [first, last] }),
            None => Ok(()),
        }
    }

    /// One among these ids, or else among all.
    pub(super) async fn collision(&self, ids: &[i64]) -> Result<Option<Collision>, Error> {
        Ok(self.ask(checks::keys_sharing(self.definition, ids), 0, LakeUse::Reads).await?.pop())
    }

    pub(super) async fn ask<T: DeserializeOwned>(
        &self,
        query: Option<String>,
        batch: u64,
        lake_use: LakeUse,
    ) -> Result<Vec<T>, Error> {
        let writer = self.run.writer;
        let Some(query) = query else { return Ok(Vec::new()) };
        writer.fetch(writer.client.statement(query, lake_use).param("batch", batch)).await
    }
}
