//! A graph on several servers. The one that we are connected to runs every statement.

use ontograph_planner::emit::catalog;
use ontograph_planner::{Delivery, Topology};
use ontograph_warehouse::Warehouse;
use serde::{Deserialize, Serialize};

use super::Client;
use crate::client::Request;
use crate::error::{ClusterError, Error};

/// Start from [`Cluster::named`], and set the fields that should differ.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Cluster {
    /// As in the servers' `remote_servers`.
    pub name: String,
    /// One for each shard, to which DDL is sent. With none, it is sent `ON CLUSTER`.
    pub servers: Vec<Warehouse>,
    pub replication: Replication,
    /// Only replicas can do without: each then holds the whole graph.
    pub is_sharded: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Replication {
    #[default]
    None,
    /// A `Replicated` database of `ReplicatedMergeTree` tables.
    Keeper,
    /// ClickHouse Cloud, which has no shards.
    Cloud,
}

/// How a build's rows are spread over servers. The default is one server.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct ShardLayout {
    /// The cluster's name and each shard's weight, if the rows are sharded.
    pub shards: Option<(String, Vec<u32>)>,
    pub replication: Replication,
}

/// A cluster as its servers describe it.
#[derive(Debug, Default)]
pub(crate) struct ClusterInfo {
    pub shard_layout: ShardLayout,
    /// Those of [`Cluster::servers`] that we are not connected to anyway.
    pub others: Vec<Warehouse>,
}

#[derive(Deserialize)]
struct Member {
    shard: u32,
    weight: u32,
    is_here: bool,
}

impl Cluster {
    /// Sharded, and not replicated.
    pub fn named(name: impl Into<String>) -> Self {
        let name = name.into();
        Self { name, servers: Vec::new(), replication: Replication::None, is_sharded: true }
    }

    #[doc(hidden)]
    pub fn topology(&self) -> Topology {
        let name = self.name.clone();
        let delivery = match self.replication {
            Replication::Cloud => return Topology::Cloud { name },
            Replication::Keeper => Delivery::Replicated,
            Replication::None if self.servers.is_empty() => Delivery::OnCluster,
            Replication::None => Delivery::Direct,
        };
        Topology::Cluster { name, is_sharded: self.is_sharded, delivery }
    }

    pub(crate) async fn describe(&self, client: &Client) -> Result<ClusterInfo, Error> {
        let mut info = ClusterInfo::default();
        info.shard_layout.replication = self.replication;
        let name = self.name.clone();
        if self.replication == Replication::Cloud {
            return Ok(info);
        }
        let mut members = self.members(client).await?;
        let own = own_shard(&members).ok_or(ClusterError::Unknown { name: name.clone() })?;
        let servers = members.len();
        members.dedup_by_key(|member| member.shard);
        if members.len() < servers && self.replication == Replication::None {
            return Err(ClusterError::HasReplicas { name }.into());
        }
        if self.replication == Replication::Keeper {
            if members.len() > 1 && !self.is_sharded {
                return Err(ClusterError::ManyShards { name, shards: members.len() }.into());
            }
            if members.first().is_some_and(|first| first.shard != own) {
                return Err(ClusterError::NotFirstShard { name }.into());
            }
        }
        let mut found = Vec::new();
        for server in &self.servers {
            let shard = own_shard(&self.members(&client.through(server)).await?);
            found.push(shard.unwrap_or_default());
            info.others.extend((shard != Some(own)).then(|| server.clone()));
        }
        let is_listed = |member: &Member| found.contains(&member.shard);
        if !found.is_empty() && (found.len() != members.len() || !members.iter().all(is_listed)) {
            return Err(ClusterError::WrongServers { name, shards: members.len(), found }.into());
        }
        let weights = members.iter().map(|member| member.weight).collect();
        info.shard_layout.shards = self.is_sharded.then_some((name, weights));
        Ok(info)
    }

    async fn members(&self, client: &Client) -> Result<Vec<Member>, Error> {
        client
            .fetch(Request::from(catalog::graph::cluster_members()).param("name", &self.name))
            .await
    }
}

fn own_shard(members: &[Member]) -> Option<u32> {
    members.iter().find(|member| member.is_here).map(|member| member.shard)
}

impl ShardLayout {
    /// Fails if the layouts differ, since rows would be looked for on the wrong shard. A rebuild may
    /// change the shards, because it writes every row again.
    pub fn require_same(&self, asked: &Self, is_rebuild: bool) -> Result<(), ClusterError> {
        // It cannot change the replication: the bookkeeping tables outlive it, and keep their engines.
        let is_movable = self.replication == asked.replication;
        if self == asked || (is_movable && is_rebuild) {
            return Ok(());
        }
        Err(ClusterError::Elsewhere { built: self.describe(), asked: asked.describe(), is_movable })
    }

    fn describe(&self) -> String {
        let shards = self.shards.as_ref().map(|(name, weights)| {
            format!("{} shards of `{name}` with the weights {weights:?}", weights.len())
        });
        match self.replication {
            Replication::None => shards.unwrap_or("one server".into()),
            Replication::Keeper => format!("replicas of {}", shards.unwrap_or("the whole".into())),
            Replication::Cloud => "ClickHouse Cloud".into(),
        }
    }
}
