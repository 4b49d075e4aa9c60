//! A small lake with every kind of definition, and its graph.

use ontograph_indexer::{IndexOptions, Indexer, Silent, Verification};
use ontograph_ontology::Ontology;
use ontograph_warehouse::Warehouse;
use serde::Deserialize;

use crate::support::{Sandbox, warehouse};

pub const ONTOLOGY: [(&str, &str); 6] = [
    ("schema.yaml", "settings: { etl: { preset: debezium }, hierarchy: { table: paths } }"),
    (
        "nodes/task.yaml",
        "
node_type: Task
properties:
  id: { type: int64 }
  title: { type: string, nullable: true }
  cost: { type: int64, source: budget.cost, nullable: true }
etl:
  source: tasks
  joins:
    budget: { source: budgets, on: { task_id: id } }
  edges:
    owner_id: { to: Person, as: OWNED_BY }",
    ),
    (
        "nodes/person.yaml",
        "
node_type: Person
properties:
  id: { type: int64 }
  name: { type: string }
etl: { source: people, scope: global }",
    ),
    ("nodes/note.yaml", "{ node_type: Note, properties: { id: { type: int64 } } }"),
    (
        "edges/watches.yaml",
        "
parallel: false
properties:
  level: { type: int64 }
etl:
  source: watchers
  from: { id: person_id, type: Person }
  to: { id: task_id, type: Task }",
    ),
    ("edges/about.yaml", "variants: [{ from_node: { type: Note }, to_node: { type: Task } }]"),
];

/// Task 3's owner does not exist. Two rows say that Ann watches task 1, and the newer says level 7.
const LAKE: [(&str, &str, &str, &str); 5] = [
    ("paths", "traversal_path String", "id", "(2, '1/2/', 1, 0), (3, '1/3/', 1, 0)"),
    (
        "tasks",
        "traversal_path String, title Nullable(String), owner_id Nullable(Int64)",
        "(traversal_path, id)",
        "(1, '1/2/', 'plan', 1, 1, 0), (2, '1/2/', NULL, 2, 1, 0), (3, '1/3/', 'ship', 9, 1, 0)",
    ),
    ("people", "name String", "id", "(1, 'Ann', 1, 0), (2, 'Bob', 1, 0)"),
    ("budgets", "task_id Int64, cost Int64", "id", "(1, 1, 100, 1, 0), (2, 2, 200, 1, 0)"),
    (
        "watchers",
        "traversal_path String, person_id Int64, task_id Int64, level Int64",
        "(traversal_path, id)",
        "(1, '1/2/', 1, 1, 7, 2, 0), (2, '1/2/', 1, 1, 5, 1, 0), (3, '1/3/', 2, 3, 1, 1, 0)",
    ),
];

const EDGES: &str = "INSERT INTO {graph}.v1_gl_edge \
    (traversal_path, relationship_kind, source_kind, source_id, target_kind, target_id, level, _version)";
/// Outranks every stamp of these tests' runs.
const LATE: u64 = 1 << 62;

pub struct World {
    pub sandbox: Sandbox,
    pub warehouse: Warehouse,
}

impl World {
    pub fn empty(ontology: &[(&str, &str)]) -> Self {
        let sandbox = Sandbox::new();
        for (name, text) in ontology {
            sandbox.write(&format!("ontology/{name}"), text);
        }
        Self { sandbox, warehouse: warehouse() }
    }

    pub async fn indexed() -> Self {
        let world = Self::empty(&ONTOLOGY);
        world.create_lake().await;
        world.index().await;
        world
    }

    pub async fn create_lake(&self) {
        self.sql(&["CREATE DATABASE {lake}"]).await;
        for (table, columns, key, rows) in LAKE {
            // A merge would make old rows look like arrivals, which a run reads again.
            let create = format!(
                "CREATE TABLE {{lake}}.{table} (id Int64, {columns}, version UInt64, deleted UInt8) \
                 ENGINE = ReplacingMergeTree(version) ORDER BY {key} \
                 SETTINGS max_bytes_to_merge_at_max_space_in_pool = 0"
            );
            self.sql(&[&create, &format!("INSERT INTO {{lake}}.{table} VALUES {rows}")]).await;
        }
    }

    pub fn indexer(&self) -> Indexer {
        let folder = self.sandbox.folder.path().join("ontology");
        let ontology = Ontology::load(&folder).unwrap().ontology;
        Indexer::new(self.warehouse.clone(), ontology, self.sandbox.databases())
    }

    pub fn fill(&self, sql: &str) -> String {
        let sql = sql.replace("{lake}", &self.sandbox.lake).replace("{graph}", &self.sandbox.graph);
        sql.replace("{edges}", &EDGES.replace("{graph}", &self.sandbox.graph))
            .replace("{late}", &LATE.to_string())
    }

    pub async fn sql(&self, statements: &[&str]) {
        for sql in statements {
            let statement = ontograph_warehouse::Statement::new(self.fill(sql));
            self.warehouse.execute(statement.setting("mutations_sync", 2)).await.unwrap();
        }
    }

    pub async fn texts(&self, query: &str) -> Vec<String> {
        #[derive(Deserialize)]
        struct Row {
            text: String,
        }
        let rows: Vec<Row> = self.warehouse.fetch(self.fill(query)).await.unwrap();
        rows.into_iter().map(|row| row.text).collect()
    }

    pub async fn tables(&self) -> Vec<String> {
        self.texts(
            "SELECT name AS text FROM system.tables \
             WHERE database = '{graph}' AND name NOT LIKE 'ontograph_lease%' ORDER BY name",
        )
        .await
    }

    pub async fn index(&self) {
        let report = self.indexer().index(&IndexOptions::default(), &Silent).await.unwrap();
        assert_eq!(report.failures().map(ToString::to_string).collect::<Vec<_>>(), [""; 0]);
    }

    pub async fn verify(&self) -> Verification {
        self.indexer().verify(&IndexOptions::default(), &Silent).await.unwrap()
    }

    pub fn command(&self, arguments: &[&str]) -> crate::support::Outcome {
        self.sandbox.run(&[&["--ontology", "ontology"], arguments].concat())
    }
}
