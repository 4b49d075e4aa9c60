//! Queries of the server's `system` tables. A word in braces is a parameter that the caller binds.

pub mod access;
pub mod graph;
pub mod lake;

use sql::Relation;

/// `system.tables` of this server, or of one replica in each shard of a cluster.
fn system_tables(cluster: Option<&str>) -> Relation {
    let tables = sql::system("tables");
    match cluster {
        Some(cluster) => sql::function("cluster", [sql::text(cluster), tables.to_string()]),
        None => tables.into(),
    }
}
