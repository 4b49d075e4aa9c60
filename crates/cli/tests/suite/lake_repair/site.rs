//! A small lake: namespace 3 at `1/3/`, notes in it, and the table `placed` that is to be repaired.

use ontograph_indexer::{IndexOptions, Indexer, RunReport, Silent};
use serde_json::{Value, json};

use crate::rig::{Request, Rights, World, options};

const PATHS: &str = "
    CREATE TABLE paths (id Int64, traversal_path String, version DateTime64(6) DEFAULT now64(6))
    ENGINE ReplacingMergeTree(version) ORDER BY id;
    INSERT INTO paths (id, traversal_path) VALUES (3, '1/3/'), (4, '1/4/');";

pub const NOTES: &str = "
    CREATE TABLE notes (id Int64, space Int64, text String, version UInt64, deleted Bool)
    ENGINE ReplacingMergeTree(version, deleted) ORDER BY id;";

pub const PLACED: &str = "
    CREATE TABLE placed (traversal_path String, id Int64, text String, version UInt64, deleted Bool)
    ENGINE ReplacingMergeTree(version, deleted) ORDER BY (traversal_path, id);";

/// The query of a view over a table like `notes`.
pub fn placing(base: &str) -> String {
    format!(
        "SELECT p.traversal_path AS traversal_path, n.id AS id, n.text AS text, \
         n.version AS version, n.deleted AS deleted FROM {base} AS n \
         LEFT JOIN (SELECT id, traversal_path FROM paths FINAL) AS p ON p.id = n.space"
    )
}

pub fn view(name: &str, query: &str) -> String {
    format!("CREATE MATERIALIZED VIEW {name} TO placed AS {query};")
}

pub struct Site {
    pub world: World,
    pub repair: Value,
}

impl Site {
    pub async fn new(lake: &[&str]) -> Self {
        Self::with_hierarchy("{ table: paths }", lake).await
    }

    pub async fn with_hierarchy(hierarchy: &str, lake: &[&str]) -> Self {
        let schema = format!("settings: {{ hierarchy: {hierarchy} }}");
        let node = "node_type: Other\nproperties:\n  id: { type: int64 }";
        let files = [("schema.yaml", schema.as_str()), ("nodes/other.yaml", node)];
        let world = World::new(Rights::All, &files, &format!("{PATHS}{}", lake.join(";"))).await;
        let repair = json!({
            "table": "traversal_path_changes", "group_by": ["namespace_id"], "column": "traversal_path",
            "materialized_views_to_refresh": [{ "name": "placed", "source": "notes", "target_keys": ["id"] }],
        });
        world.index().await;
        Self { world, repair }
    }

    pub fn options(&self) -> IndexOptions {
        options(|it| it.lake_repairs = vec![serde_json::from_value(self.repair.clone()).unwrap()])
    }

    pub async fn move_to(&self, path: &str) {
        self.world
            .sql(&format!("INSERT INTO paths (id, traversal_path) VALUES (3, '{path}')"))
            .await;
    }

    /// Returns its warnings.
    pub async fn repair(&self) -> String {
        warnings(self.world.indexer().index(&self.options(), &Silent).await.unwrap())
    }

    /// The same, while `statements` are run just before the first request that `is_next` picks.
    pub async fn race(&self, is_next: fn(&Request) -> bool, statements: &str) -> String {
        let repair = async |it: Indexer| it.index(&self.options(), &Silent).await.unwrap();
        warnings(self.world.race(is_next, repair, async || self.world.sql(statements).await).await)
    }

    /// `rest` follows the name of a table of the lake.
    pub async fn select(&self, items: &str, rest: &str) -> Vec<String> {
        self.world.rows(&format!("SELECT {items} FROM {}.{rest}", self.world.sandbox.lake)).await
    }

    pub async fn placed(&self) -> Vec<String> {
        self.select("id, text, traversal_path", "placed FINAL").await
    }
}

fn warnings(report: RunReport) -> String {
    assert_eq!(report.failures().count(), 0, "{report:?}");
    report.warnings.join("\n")
}
