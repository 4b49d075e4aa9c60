//! Where a world is played: its folder and databases, and how they are read.

use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use ontograph_warehouse::{Connection, Engine, EngineOptions, Statement, Warehouse};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::design::Design;
use super::graph::{PAIRS, READ, SHOWN, Views};
use super::lake::{Lake, Stored};
use super::ontology;
use super::schema::Renames;
use super::table::{CLUSTER, Front, Table};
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
    /// Those that the ontology has made so far.
    renames: Renames,
}

impl<'a> Site<'a> {
    /// With the ontology, and a lake that has no table yet.
    pub async fn new(design: &'a Design) -> Self {
        let mut sandbox = Sandbox::new();
        sandbox.server = Some(connection());
        let warehouse = Warehouse::connect(&connection()).unwrap();
        warehouse.execute(format!("CREATE DATABASE {}", sandbox.lake)).await.unwrap();
        let site = Self { design, sandbox, warehouse, renames: Renames::default() };
        site.write_ontology();
        site
    }

    /// Puts the next version in place of the ontology.
    pub fn rename(&mut self) {
        self.renames = self.design.schema.renames;
        std::fs::remove_dir_all(self.sandbox.folder.path().join("ontology")).unwrap();
        self.write_ontology();
        self.sandbox.write("ontology/SCHEMA_VERSION", "2");
    }

    fn write_ontology(&self) {
        for (name, content) in ontology::files(self.design, self.renames) {
            self.sandbox.write(&format!("ontology/{name}"), content.to_string());
        }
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

    /// The rows of these views, sorted, and with the names from before any rename.
    pub async fn graph(&self, database: &str, names: &[&'static str]) -> Result<Views, String> {
        let mut views = Views::new();
        for name in names {
            let statement = Statement::new(self.query(name)).database(database);
            let mut rows: Vec<Value> =
                self.warehouse.fetch(statement).await.map_err(|error| error.to_string())?;
            rows.sort_by_key(Value::to_string);
            views.insert(*name, rows);
        }
        Ok(views)
    }

    fn query(&self, name: &str) -> String {
        let (design, renames) = (self.design, self.renames);
        let view = renames.name(name).to_lowercase();
        // Swapped, so that an old name which is still stored shows as wrong.
        let kinds = ["source_kind", "target_kind"].map(|column| match renames.name("Item") {
            "Item" => format!("{column} AS {column}"),
            new => format!(
                "transform(toString({column}), ['{new}', 'Item'], ['Item', '{new}']) AS {column}"
            ),
        });
        let edges = format!("SELECT * EXCEPT relationship_kind REPLACE ({})", kinds.join(", "));
        match name {
            "Item" | "Peer" => {}
            "Child" => return "SELECT id, label FROM gl_child".into(),
            PAIRS => {
                return format!(
                    "{edges} FROM gl_edge WHERE relationship_kind = '{}'",
                    renames.name("LINK")
                );
            }
            _ => return format!("{edges} FROM gl_edge_{view}"),
        }
        let properties = ["label"].into_iter().chain(design.schema.shows_marks.then_some("mark"));
        let mut shown: Vec<_> = properties
            .map(|old| (renames.name(old), format!("{} AS {old}", renames.name(old))))
            .collect();
        if name == "Item" {
            let value = design.value.map(|it| rules::shown(it.kind, "value"));
            shown.extend(value.map(|it| ("value", format!("{it} AS {SHOWN}"))));
            let read = "concat(toString(JSONExtractInt(doc, 'day')), JSONExtractString(doc, 'by', 'name'))";
            shown.extend(design.schema.document.map(|_| ("doc", format!("{read} AS {READ}"))));
        }
        let (replaced, shown): (Vec<_>, Vec<_>) = shown.into_iter().unzip();
        format!("SELECT * EXCEPT ({}), {} FROM gl_{view}", replaced.join(", "), shown.join(", "))
    }

    pub async fn lake(&self) -> Lake {
        let numbers =
            |rows: Vec<Value>| rows.iter().map(|it| it["banned"].as_i64().unwrap()).collect();
        let mut lake = Lake::default();
        for table in self.design.tables() {
            lake.rows.insert(table.role, self.stored(table).await);
        }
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
    async fn stored(&self, table: &Table) -> Vec<Stored> {
        let key = self.design.key;
        let id = if table.role.holds_nodes() { key.id("kept.id") } else { "kept.id".into() };
        let path = if self.design.has_paths { "traversal_path" } else { "''" };
        let select = |place: &str, from: String| {
            format!(
                "SELECT {id} AS id, shelf, since, {} AS a, {} AS b, n, label, toDayOfMonth(kept.born) AS day, {path} AS path, \
                 toString(kept.mark) AS mark, toString(kept.wish) AS wish, version, deleted, toString({place}) AS place, seq FROM {from}",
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
