//! The servers that hold the graph's rows: which they are, and when they started.

use ontograph_warehouse::BOOT_PREFIX;
use serde::{Deserialize, Serialize};

use crate::client::Client;
use crate::error::Error;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Server {
    /// In milliseconds, by its own clock. It wavers by up to a second.
    pub started: i64,
    pub display_name: String,
}

impl Server {
    pub const COLUMNS: &str = "toUnixTimestamp64Milli(now64(3)) - toInt64(uptime()) * 1000 AS started, displayName() AS display_name";

    /// Only the embedded engine can tell that its machine has stayed up.
    pub fn shares_boot_with(&self, other: &Self) -> bool {
        self.display_name.starts_with(BOOT_PREFIX) && self.display_name == other.display_name
    }
}

#[derive(Debug, Clone, Deserialize)]
pub(crate) struct Shard {
    /// Stays with the shard's rows, whatever its address and its place in the cluster.
    pub identity: String,
    #[serde(flatten)]
    pub server: Server,
}

impl Shard {
    /// Those that have the graph's database, in the cluster's order. Without shards there are none.
    pub async fn all(client: &Client) -> Result<Vec<Self>, Error> {
        let Some(cluster) = client.topology.shards() else { return Ok(Vec::new()) };
        // Any replica may answer, and all of a shard have its macro. `ON CLUSTER` gives a database
        // one UUID everywhere, and the embedded engine has none of its own.
        let identity = match client.topology.has_keeper_tables() {
            true => "getMacro('shard')",
            false => "concat(toString(serverUUID()), ' ', toString(uuid))",
        };
        let query = format!(
            "SELECT identity, started, display_name FROM cluster({}, view(\
             SELECT {identity} AS identity, {} FROM system.databases WHERE name = {})) ORDER BY _shard_num",
            sql::text(cluster),
            Server::COLUMNS,
            sql::text(&client.databases.graph),
        );
        client.fetch(query).await
    }
}

pub(crate) fn identities(shards: &[Shard]) -> Vec<String> {
    shards.iter().map(|shard| shard.identity.clone()).collect()
}
