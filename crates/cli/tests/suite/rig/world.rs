//! An ontology, a lake and a graph, which a test reaches through the library or the binary.

use std::process::Command;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use ontograph_indexer::{IndexOptions, Indexer, RunReport, Silent};
use ontograph_ontology::Ontology;
use ontograph_warehouse::{
    Connection, Engine, EngineOptions, EngineUser, Secret, Statement, Warehouse,
};
use serde_json::Value;

use super::proxy::{Gate, PATIENCE, Request};
use crate::support::{self, Outcome, Sandbox};

/// Those of the user who indexes. The test itself always acts as the administrator.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Rights {
    /// The grants that `docs/install.md` lists, and none on any system table.
    Least,
    All,
}

pub struct World {
    pub sandbox: Sandbox,
    user: Connection,
    administrator: Warehouse,
}

/// The engine has no `CREATE USER`, so this user needs an engine that starts with it.
fn least_rights() -> (Connection, Connection) {
    static ENGINE: LazyLock<Engine> = LazyLock::new(|| {
        let grants = [
            "GRANT SELECT ON lake_*.*",
            "GRANT SELECT, INSERT, ALTER, OPTIMIZE, TRUNCATE, CREATE DATABASE, CREATE TABLE, \
             CREATE VIEW, DROP TABLE, DROP VIEW ON graph_*.*",
            "GRANT TABLE ENGINE ON MergeTree",
            "GRANT TABLE ENGINE ON ReplacingMergeTree",
            "GRANT TABLE ENGINE ON Null",
        ];
        let (name, password) = ("indexer".into(), Secret::new("least"));
        let grants = grants.map(Into::into).into();
        let users = vec![EngineUser { name, password, grants, ..Default::default() }];
        Engine::start(EngineOptions { users, ..support::tuned_engine() }).unwrap()
    });
    let (user, password) = ("indexer".into(), Secret::new("least"));
    (ENGINE.connection(), Connection { user, password, ..ENGINE.connection() })
}

impl World {
    /// `files` are the ontology's, and `lake` creates its tables.
    pub async fn new(rights: Rights, files: &[(&str, &str)], lake: &str) -> Self {
        let (administrator, user) = match rights {
            Rights::Least => least_rights(),
            Rights::All => (support::connection(), support::connection()),
        };
        let mut world = Self::on(&administrator, user, files, lake).await;
        world.sandbox.server = Some(administrator);
        world
    }

    /// On a server with the settings that users get.
    pub async fn stock(files: &[(&str, &str)], lake: &str) -> Self {
        let server = support::stock_connection();
        let mut world = Self::on(&server, server.clone(), files, lake).await;
        world.sandbox.server = Some(server);
        world
    }

    pub async fn on(
        administrator: &Connection,
        user: Connection,
        files: &[(&str, &str)],
        lake: &str,
    ) -> Self {
        let administrator = Warehouse::connect(administrator).unwrap();
        let world = Self { sandbox: Sandbox::new(), user, administrator };
        files.iter().for_each(|(name, content)| world.write(name, content));
        world
            .administrator
            .execute(format!("CREATE DATABASE {}", world.sandbox.lake))
            .await
            .unwrap();
        world.sql(lake).await;
        world
    }

    /// Writes a file of the ontology.
    pub fn write(&self, name: &str, content: &str) {
        self.sandbox.write(&format!("ontology/{name}"), content);
    }

    pub fn connection(&self) -> &Connection {
        &self.user
    }

    /// Runs statements in the lake's database. `graph.` stands for the graph's.
    pub async fn sql(&self, statements: &str) {
        let statements = statements.replace(" graph.", &format!(" {}.", self.sandbox.graph));
        for sql in statements.split(';').filter(|sql| !sql.trim().is_empty()) {
            let statement = Statement::new(sql).database(&self.sandbox.lake);
            let done = self.administrator.execute(statement.setting("mutations_sync", 2)).await;
            done.unwrap_or_else(|error| panic!("{sql}: {error}"));
        }
    }

    /// A query's rows in the graph's database, sorted, with spaces between their values.
    pub async fn rows(&self, query: &str) -> Vec<String> {
        let statement = Statement::new(query).database(&self.sandbox.graph);
        let rows = self.administrator.fetch::<serde_json::Map<_, _>>(statement).await;
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
        let mut rows: Vec<_> = (rows.unwrap_or_else(|error| panic!("{query}: {error}")).iter())
            .map(|row| row.values().map(text).collect::<Vec<_>>().join(" "))
            .collect();
        rows.sort();
        rows
    }

    pub async fn value(&self, query: &str) -> String {
        self.rows(query).await.join("\n")
    }

    pub async fn drop_graph(&self) {
        self.sql(&format!("DROP DATABASE IF EXISTS {} SYNC", self.sandbox.graph)).await;
    }

    /// Leaves a database empty.
    pub async fn recreate(&self, database: &str) {
        for sql in [
            format!("DROP DATABASE IF EXISTS {database} SYNC"),
            format!("CREATE DATABASE {database}"),
        ] {
            self.administrator.execute(sql).await.unwrap();
        }
    }

    /// Changes what the newest lease says, if there is one, and likewise a builder's.
    pub async fn edit_lease(&self, edit: impl Fn(&mut Value)) {
        let graph = &self.sandbox.graph;
        let newest = format!(
            "SELECT name, comment FROM system.tables WHERE database = '{graph}' \
             AND match(name, '^ontograph_(lease|builder)_') ORDER BY length(name) DESC, name DESC \
             LIMIT 1 BY startsWith(name, 'ontograph_lease')"
        );
        for lease in self.administrator.fetch::<Value>(newest).await.unwrap() {
            let mut terms = serde_json::from_str(lease["comment"].as_str().unwrap()).unwrap();
            edit(&mut terms);
            let name = lease["name"].as_str().unwrap();
            self.sql(&format!("ALTER TABLE graph.{name} MODIFY COMMENT '{terms}'")).await;
        }
    }

    /// Runs `command`, and `meanwhile` just before the first statement that `is_next` picks.
    pub async fn race<T>(
        &self,
        is_next: impl Fn(&Request) -> bool + Send + Sync + 'static,
        command: impl AsyncFnOnce(Indexer) -> T,
        meanwhile: impl AsyncFnOnce(),
    ) -> T {
        let (gate, proxy) = Gate::before(self.connection(), is_next);
        let interfering = async {
            let reached = gate.clone();
            tokio::task::spawn_blocking(move || reached.wait_until_reached()).await.unwrap();
            meanwhile().await;
            gate.open();
        };
        tokio::join!(command(self.indexer_through(proxy.connection())), interfering).0
    }

    pub fn indexer(&self) -> Indexer {
        self.indexer_through(&self.user)
    }

    pub fn indexer_through(&self, connection: &Connection) -> Indexer {
        let loaded = Ontology::load(&self.sandbox.folder.path().join("ontology"));
        let ontology = loaded.unwrap_or_else(|mistakes| panic!("{mistakes}")).ontology;
        Indexer::new(Warehouse::connect(connection).unwrap(), ontology, self.sandbox.databases())
    }

    /// A run that must succeed.
    pub async fn index(&self) -> RunReport {
        self.index_with(|_| ()).await
    }

    pub async fn index_with(&self, change: impl FnOnce(&mut IndexOptions)) -> RunReport {
        let report = self.indexer().index(&options(change), &Silent).await;
        let report = report.unwrap_or_else(|error| panic!("{error}"));
        assert_eq!(report.failures().map(ToString::to_string).collect::<Vec<_>>(), [""; 0]);
        report
    }

    pub fn command_through(&self, connection: &Connection, arguments: &[&str]) -> Command {
        let Sandbox { folder, lake, graph, .. } = &self.sandbox;
        let mut command = support::bare_command(folder.path());
        command
            .args(arguments)
            .args(["--ontology", "ontology", "--source-database", lake, "--graph-database", graph])
            .args(["--url", &connection.url, "--user", &connection.user])
            .env("ONTOGRAPH_PASSWORD", connection.password.expose());
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Outcome {
        support::run(&mut self.command_through(&self.user, arguments))
    }
}

/// With neither a retry nor a wait, which would hide a fault.
pub fn options(change: impl FnOnce(&mut IndexOptions)) -> IndexOptions {
    let mut options = IndexOptions::default();
    (options.retries, options.wait) = (0, Duration::ZERO);
    change(&mut options);
    options
}

/// Waits for something that must come.
pub async fn until(is_so: impl AsyncFn() -> bool) {
    let started = Instant::now();
    while !is_so().await {
        assert!(started.elapsed() < PATIENCE, "it never came");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}
