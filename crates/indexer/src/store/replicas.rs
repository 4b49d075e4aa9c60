//! Keeps a try on one replica.
//!
//! A run lists a table's parts, reads them, and records them as read. Behind a load balancer the
//! read could reach a replica that lacks one, whose rows would then be lost for good. One server
//! never loses a part without a later listing showing that.

use ontograph_planner::emit::{catalog, store};
use ontograph_planner::names::{ERASURES, LeaseKind, QUEUE, is_history};
use serde::Deserialize;

use super::catalog::GraphCatalog;
use super::lease::Terms;
use crate::client::Client;
use crate::error::{ClusterError, Error};

/// How often to ask which server answers, to learn whether there are several.
const SAMPLES: usize = 8;

/// The client for one try. Where no table has replicas, no other server can have the lake.
pub async fn on_one_server(client: &Client) -> Result<Client, Error> {
    #[derive(Deserialize, Default)]
    struct Replicated {
        lake: bool,
        graph: bool,
    }
    let mut client = client.through(&client.warehouse().renewed());
    let query = client.databases.bind(catalog::graph::replicated_databases());
    let found = client.fetch(query).await?.pop();
    let Replicated { lake, graph } = found.unwrap_or_default();
    client.is_replicated |= graph;
    if !lake && !client.is_replicated {
        return Ok(client);
    }

    // Another replica may be behind the last run's, and the tables would have to be compared.
    let lease = Terms::newest(LeaseKind::Writer, &GraphCatalog::read(&client).await?);
    let last = lease.and_then(|(_, terms)| terms?.replica).filter(|_| client.is_replicated);
    let server = client.warehouse().on_one_replica(last.as_deref()).await?;
    for _ in (0..SAMPLES).filter(|_| !client.is_replicated) {
        if server.replica() != Some(&server.any_replica().await?) {
            return Err(ClusterError::SeveralServers.into());
        }
    }
    Ok(client.through(&server))
}

/// A statement that reads the lake is not sequential, and reads these tables too. This fails with an
/// error that may pass unless the replica has all that earlier runs wrote to them.
pub async fn catch_up(client: &Client, graph: &GraphCatalog) -> Result<(), Error> {
    let tables = graph
        .tables
        .keys()
        .filter(|name| [QUEUE, ERASURES].contains(&name.as_str()) || is_history(name));
    for table in tables.filter(|_| client.is_replicated) {
        client.execute(store::touch(&client.databases.graph, table)).await?;
    }
    Ok(())
}
