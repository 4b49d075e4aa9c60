//! Why a cluster does not fit the settings or the graph.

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
