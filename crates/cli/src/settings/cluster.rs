//! `cluster` in `ontograph.yaml`: a name alone, or a map.

use std::fmt;

use ontograph_indexer::{Cluster, Replication};
use ontograph_warehouse::{Connection, Warehouse};
use serde::Deserialize;
use serde::de::{self, Deserializer, MapAccess, Visitor};

use crate::failure::Failure;

#[derive(Clone)]
pub struct ClusterSettings(Written);

#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    name: String,
    /// Each may hold a password, so none is ever printed.
    #[serde(default)]
    servers: Vec<String>,
    #[serde(default)]
    replication: Replication,
    sharded: Option<bool>,
}

impl ClusterSettings {
    /// The servers take their login from `server`, unless their URLs have one. None is contacted.
    pub fn resolve(&self, server: Option<Connection>) -> Result<Cluster, Failure> {
        let Written { name, servers, replication, sharded } = &self.0;
        let mistake = match (replication, sharded) {
            (Replication::None, Some(false)) => {
                Some("`sharded: false` needs `replication: keeper`")
            }
            (Replication::Cloud, Some(true)) => {
                Some("ClickHouse Cloud has no shards; remove `sharded`")
            }
            (Replication::None, _) => None,
            _ => (!servers.is_empty()).then_some("replicas pass their DDL on; remove `servers`"),
        };
        if let Some(mistake) = mistake {
            return Err(Failure::Usage(format!("under `cluster`: {mistake}")));
        }
        let mut cluster = Cluster::named(name);
        (cluster.replication, cluster.is_sharded) = (*replication, sharded.unwrap_or(true));
        for url in servers {
            let login = server.clone().unwrap_or_else(|| Connection::new(url));
            cluster.servers.push(Warehouse::connect(&Connection { url: url.clone(), ..login })?);
        }
        Ok(cluster)
    }
}

impl<'de> Deserialize<'de> for ClusterSettings {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(NameOrMap).map(Self)
    }
}

struct NameOrMap;

impl<'de> Visitor<'de> for NameOrMap {
    type Value = Written;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a cluster's name, or a map with `name`")
    }

    fn visit_str<E: de::Error>(self, name: &str) -> Result<Written, E> {
        Ok(Written { name: name.into(), ..Written::default() })
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Written, A::Error> {
        Written::deserialize(de::value::MapAccessDeserializer::new(map))
    }
}
