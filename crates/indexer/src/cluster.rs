//! A graph on several servers. The one that we are connected to runs every statement.

use ontograph_planner::{Delivery, Topology};
use ontograph_warehouse::{Statement, Warehouse};
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::client::Client;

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

#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum ClusterError {
    #[error(
        "this server is in no cluster named `{name}`; give a name from `system.clusters`, and as --url one of its servers"
    )]
    Unknown { name: String },
    #[error("the cluster `{name}` has replicas; set `replication: keeper` under `cluster`")]
    HasReplicas { name: String },
    #[error(
        "the cluster `{name}` has {shards} shards, which cannot each hold the whole graph; remove `sharded: false`, \
         or name a cluster of one shard"
    )]
    ManyShards { name: String, shards: usize },
    #[error(
        "a replicated graph's bookkeeping is on the first shard of `{name}`, and this server is in another; \
         give as --url replicas of the first shard"
    )]
    NotFirstShard { name: String },
    #[error(
        "`replication: keeper` needs a Replicated database, and `{database}` has the engine {engine}; \
         name a --graph-database that does not exist yet"
    )]
    UnreplicatedDatabase { database: String, engine: String },
    #[error(
        "the URL leads to several servers, and the graph would be on only one of them; give as --url one server, \
         or set `replication` under `cluster` in ontograph.yaml"
    )]
    SeveralServers,
    #[error(
        "`servers` must list each of the {shards} shards of `{name}` once, but leads to the shards {found:?}, \
         where 0 is none"
    )]
    WrongServers { name: String, shards: usize, found: Vec<u32> },
    #[error(
        "the graph was built on {built}, and this run is set for {asked}; correct `cluster` in ontograph.yaml, or {}",
        if *is_movable { "move the graph with `ontograph index --full`" } else { "build one in another --graph-database" }
    )]
    Elsewhere { built: String, asked: String, is_movable: bool },
    #[error(
        "this server holds one shard of the graph, and another its bookkeeping; give as --url the server that built it"
    )]
    NotCoordinator,
    #[error(
        "the previous version was built before the cluster changed, so its rows cannot be found; migrate to its \
         ontology under a new version"
    )]
    NoWayBack,
    #[error(
        "the cluster's shards are not those that the graph was built on, or not in that order; restore them in \
         `remote_servers`, or place every row again with `ontograph index --full`"
    )]
    OtherShards,
}

/// What decides where a build's rows are. The default is one server.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Placement {
    /// The cluster's name and each shard's weight, if the rows are sharded.
    pub shards: Option<(String, Vec<u32>)>,
    pub replication: Replication,
}

/// A cluster as its servers describe it.
#[derive(Debug, Default)]
pub(crate) struct Survey {
    pub placement: Placement,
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
        Self {
            name: name.into(),
            servers: Vec::new(),
            replication: Replication::None,
            is_sharded: true,
        }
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

    pub(crate) async fn survey(&self, client: &Client) -> Result<Survey, Error> {
        let mut survey = Survey::default();
        survey.placement.replication = self.replication;
        let name = self.name.clone();
        if self.replication == Replication::Cloud {
            return Ok(survey);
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
            survey.others.extend((shard != Some(own)).then(|| server.clone()));
        }
        let is_listed = |member: &Member| found.contains(&member.shard);
        if !found.is_empty() && (found.len() != members.len() || !members.iter().all(is_listed)) {
            return Err(ClusterError::WrongServers { name, shards: members.len(), found }.into());
        }
        let weights = members.iter().map(|member| member.weight).collect();
        survey.placement.shards = self.is_sharded.then_some((name, weights));
        Ok(survey)
    }

    async fn members(&self, client: &Client) -> Result<Vec<Member>, Error> {
        let query = "
            SELECT shard_num AS shard, shard_weight AS weight, toBool(is_local) AS is_here
            FROM system.clusters WHERE cluster = {name:String} ORDER BY shard";
        client.fetch(Statement::new(query).param("name", &self.name)).await
    }
}

fn own_shard(members: &[Member]) -> Option<u32> {
    members.iter().find(|member| member.is_here).map(|member| member.shard)
}

impl Placement {
    /// Rows that were placed in one way cannot be found in another, unless they are all written again.
    pub fn admit(&self, asked: &Self, is_rebuild: bool) -> Result<(), ClusterError> {
        // The bookkeeping outlives a rebuild, and would keep its engines.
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
