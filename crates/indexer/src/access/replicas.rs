//! Whether roles and policies reach every replica. They do when they are kept in Keeper.
//!
//! `ON CLUSTER` would not do. It misses a replica that joins later, and to replace a role's grants
//! that way a user must be able to grant every privilege.

use ontograph_planner::Topology;
use ontograph_planner::emit::catalog;
use serde::Deserialize;

use super::check::AccessFinding;
use super::explain;
use crate::client::Client;
use crate::error::{AccessError, Error};
use crate::store::GraphCatalog;

/// A place where a server keeps users, roles and policies.
#[derive(Deserialize)]
struct Directory {
    host: String,
    name: String,
    is_replicated: bool,
    is_writable: bool,
}

/// A role, a policy or a reader of the graph.
#[derive(Deserialize)]
struct Entity {
    name: String,
    storage: String,
}

/// Refuses to go on if a change of access would stay on one replica. `readers` are about to be added.
pub(super) async fn require_shared_storage(
    client: &Client,
    readers: &[String],
) -> Result<(), Error> {
    match findings(client, readers).await.map_err(explain)?.first() {
        Some(finding) => Err(AccessError::NotReplicated { finding: finding.to_string() }.into()),
        None => Ok(()),
    }
}

/// What is, or would be, on this replica only.
pub(super) async fn findings(
    client: &Client,
    readers: &[String],
) -> Result<Vec<AccessFinding>, Error> {
    if !has_own_replicas(client).await? {
        return Ok(Vec::new());
    }
    let directories: Vec<Directory> = client.fetch(catalog::access::directories()).await?;
    let mut found = Vec::new();
    if let Some(problem) = unreplicated_directory(&directories) {
        let name = directories.first().map(|it| it.host.clone()).unwrap_or_default();
        found.push(AccessFinding { kind: "server", name, problem });
    }
    let queries = catalog::access::entities(&client.databases.graph, readers);
    for (kind, query) in ["role", "policy", "user"].into_iter().zip(queries) {
        found.extend(unreplicated(kind, client.fetch(query).await?, &directories));
    }
    Ok(found)
}

/// ClickHouse Cloud always shares its access. The database is asked too, since `access` can be run
/// without the `cluster` that built the graph.
async fn has_own_replicas(client: &Client) -> Result<bool, Error> {
    if matches!(client.topology, Topology::Cloud { .. }) || client.topology.has_keeper_tables() {
        return Ok(client.topology.has_keeper_tables());
    }
    Ok(GraphCatalog::read(client).await?.has_replicated_ddl())
}

/// A server puts what is new into its first writable directory.
fn unreplicated_directory(directories: &[Directory]) -> Option<String> {
    match directories.iter().find(|it| it.is_writable) {
        Some(first) if first.is_replicated => None,
        Some(first) => Some(format!(
            "keeps new roles and policies in `{}`, which no other replica reads",
            first.name
        )),
        None => Some("has no `replicated` user directory".into()),
    }
}

fn unreplicated(
    kind: &'static str,
    mut entities: Vec<Entity>,
    directories: &[Directory],
) -> impl Iterator<Item = AccessFinding> + use<> {
    entities.retain(|entity| {
        !directories.iter().any(|it| it.is_replicated && it.name == entity.storage)
    });
    entities.into_iter().map(move |Entity { name, storage }| AccessFinding {
        kind,
        name,
        problem: format!("is kept in `{storage}`, which no other replica reads"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each is named as its type.
    fn directories(names: &[&str]) -> Vec<Directory> {
        let directory = |name: &&str| Directory {
            host: String::new(),
            name: (*name).into(),
            is_replicated: *name == "replicated",
            is_writable: *name != "users_xml",
        };
        names.iter().map(directory).collect()
    }

    #[test]
    fn the_first_writable_directory_must_be_replicated() {
        let problem = |names| unreplicated_directory(&directories(names));
        assert_eq!(problem(&["users_xml", "replicated", "local_directory"]), None);
        let behind = problem(&["users_xml", "local_directory", "replicated"]);
        assert!(behind.is_some_and(|it| it.contains("`local_directory`")));
        assert!(problem(&["users_xml"]).is_some());
    }

    #[test]
    fn what_was_made_before_the_replicated_directory_is_found() {
        let entity =
            |name: &str, storage: &str| Entity { name: name.into(), storage: storage.into() };
        let entities = vec![entity("new", "replicated"), entity("old", "local_directory")];
        let found =
            unreplicated("role", entities, &directories(&["replicated", "local_directory"]));
        assert_eq!(
            found.map(|it| it.to_string()).collect::<Vec<_>>(),
            ["role `old` is kept in `local_directory`, which no other replica reads"]
        );
    }
}
