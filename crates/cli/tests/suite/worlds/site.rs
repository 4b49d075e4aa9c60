//! Where a world is played: its folder and databases, and how they are read.

use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use ontograph_warehouse::{Connection, Engine, EngineOptions, Statement, Warehouse};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::design::Design;
use super::expected::{Graph, Lake, SHOWN, Stored};
use super::table::{CLUSTER, Front, Role};
use crate::support::{self, BINARY, Sandbox};
use crate::values::rules;

/// The engine takes the port 1 for its own, so nothing connects to it.
pub fn connection() -> Connection {
    static ENGINE: LazyLock<Engine> = LazyLock::new(|| {
        let shard = "<shard><replica><host>127.0.0.1</host><port>1</port></replica></shard>";
        let server_xml = format!(
            "<tcp_port>1</tcp_port><remote_servers><{CLUSTER}>{shard}</{CLUSTER}></remote_servers>"
        );
        Engine::start(EngineOptions { server_xml, ..EngineOptions::new(BINARY) }).unwrap()
    });
    ENGINE.connection()
}

pub struct Site<'a> {
    pub design: &'a Design,
    pub sandbox: Sandbox,
    pub warehouse: Warehouse,
}

impl<'a> Site<'a> {
    /// With the ontology, and a lake that has no table yet.
    pub async fn new(design: &'a Design) -> Self {
        let mut sandbox = Sandbox::new();
        sandbox.server = Some(connection());
        for (name, content) in design.ontology() {
            sandbox.write(&format!("ontology/{name}"), content.to_string());
        }
        let warehouse = Warehouse::connect(&connection()).unwrap();
        warehouse.execute(format!("CREATE DATABASE {}", sandbox.lake)).await.unwrap();
        Self { design, sandbox, warehouse }
    }

    pub fn command(
        &self,
        graph: &str,
        server: &Connection,
        arguments: &[&str],
        batch_rows: Option<u64>,
    ) -> Command {
        let binary =
            std::env::var_os("ONTOGRAPH_WORLDS_BINARY").map_or(BINARY.into(), PathBuf::from);
        let mut command = support::bare_command_of(&binary, self.sandbox.folder.path());
        command
            .args(arguments)
            .args([
                "--retries",
                "0",
                "--ontology",
                "ontology",
                "--url",
                &server.url,
                "--user",
                &server.user,
            ])
            .args(["--source-database", &self.sandbox.lake, "--graph-database", graph])
            .args(batch_rows.map(|rows| format!("--batch-rows={rows}")))
            .env("ONTOGRAPH_PASSWORD", server.password.expose());
        command
    }

    /// The rows of each view that `expected` names, sorted.
    pub async fn graph(&self, database: &str, expected: &Graph) -> Result<Vec<Vec<Value>>, String> {
        let mut views = Vec::new();
        let kinds = "* EXCEPT (relationship_kind, source_kind, target_kind)";
        for name in expected.keys() {
            let query = match *name {
                "Item" => match self.design.value {
                    Some(it) => format!(
                        "* EXCEPT value, {} AS {SHOWN} FROM gl_item",
                        rules::shown(it.kind, "value")
                    ),
                    None => "* FROM gl_item".to_owned(),
                },
                "Child" => "id, label FROM gl_child".to_owned(),
                "pairs" => format!("{kinds} FROM gl_edge WHERE relationship_kind = 'LINK'"),
                relationship => format!("{kinds} FROM gl_edge_{}", relationship.to_lowercase()),
            };
            let rows = self
                .warehouse
                .fetch(Statement::new(format!("SELECT {query}")).database(database))
                .await;
            let mut rows: Vec<Value> = rows.map_err(|error| error.to_string())?;
            rows.sort_by_key(Value::to_string);
            views.push(rows);
        }
        Ok(views)
    }

    pub async fn lake(&self) -> Lake {
        let numbers =
            |rows: Vec<Value>| rows.iter().map(|it| it["banned"].as_i64().unwrap()).collect();
        let mut lake = Lake {
            items: self.stored(Role::Items).await,
            links: self.stored(Role::Links).await,
            notes: self.stored(Role::Notes).await,
            ..Lake::default()
        };
        if self.design.has_bans() {
            lake.bans = numbers(self.fetch("SELECT banned FROM bans".into()).await);
        }
        if self.design.has_paths {
            let paths: Vec<Value> =
                self.fetch("SELECT * FROM spaces ORDER BY version".into()).await;
            let entry = |it: &Value| {
                (it["version"].as_u64().unwrap(), it["traversal_path"].as_str().unwrap().into())
            };
            lake.paths = paths.iter().map(entry).collect();
        }
        lake
    }

    /// Where an engine combines rows, the server says what comes of them.
    async fn stored(&self, role: Role) -> Vec<Stored> {
        let (Some(table), key) = (self.design.table(role), self.design.key) else {
            return Vec::new();
        };
        let id = if role == Role::Items { key.id("kept.id") } else { "kept.id".into() };
        let path = if self.design.has_paths { "traversal_path" } else { "''" };
        let select = |place: &str, from: String| {
            format!(
                "SELECT {id} AS id, shelf, since, {} AS a, {} AS b, n, label, toDayOfMonth(kept.born) AS day, {path} AS path, \
                 version, deleted, toString({place}) AS place, seq FROM {from}",
                key.id("kept.a"),
                key.id("kept.b"),
            )
        };
        let rest = if table.combines() { " FINAL WHERE sign = 1" } else { "" };
        let keepers = table.keepers();
        let kept = keepers
            .iter()
            .map(|it| select(&format!("'{it} ' || _partition_id"), format!("{it} AS kept{rest}")));
        let waiting =
            format!("{} AS kept WHERE seq NOT IN (SELECT seq FROM {})", table.name(), keepers[0]);
        let waiting = (table.front == Front::Buffer).then(|| select("'memory'", waiting));
        self.fetch(kept.chain(waiting).collect::<Vec<_>>().join(" UNION ALL ")).await
    }

    pub async fn fetch<T: DeserializeOwned>(&self, query: String) -> Vec<T> {
        let rows = self.warehouse.fetch(Statement::new(&query).database(&self.sandbox.lake)).await;
        rows.unwrap_or_else(|error| panic!("{query}: {error}"))
    }
}
