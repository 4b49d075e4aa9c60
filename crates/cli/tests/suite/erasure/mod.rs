//! An erased tenant is in no table, and stays out. So does a namespace that the enrolment lacks.

mod commands;
mod enrolment;
mod modelled;
mod remnants;
mod stops;
mod tenants;

use ontograph_indexer::{Indexer, Mark, Silent};
use ontograph_warehouse::{Connection, Statement, Warehouse};

use crate::rig::{Rights, World, options};

const SCHEMA: (&str, &str) = ("schema.yaml", "settings: { hierarchy: { table: paths } }");

const TASK: (&str, &str) = (
    "nodes/task.yaml",
    "node_type: Task
properties:
  id: { type: int64 }
  title: { type: string }
  at: { type: timestamp }
  labels: { type: 'string[]', source: labels.label }
etl:
  source: tasks
  version: version
  path_from: { column: project, table: projects }
  joins: { labels: { source: labels, version: version, on: { task: id }, many: true } }
  edges: { next: { to: Task, as: LINKS } }",
);

const OTHER_FILES: [(&str, &str); 4] = [
    (
        "rollups/weekly.yaml",
        "{ node: Task, time: at, bucket: week, group_by: [title], measures: { tasks: { count: id } } }",
    ),
    (
        "nodes/member.yaml",
        "node_type: Member
tenant_column: tenant
properties: { id: { type: int64 }, tenant: { type: int64 }, name: { type: string } }
etl: { source: members, scope: global, version: version, edges: { mentor: { to: Member, as: FOLLOWS } } }",
    ),
    ("nodes/note.yaml", "{ node_type: Note, properties: { id: { type: int64 }, text: { type: string } } }"),
    ("edges/about.yaml", "variants: [{ from_node: { type: Note }, to_node: { type: Task } }]"),
];

/// Tenant 7's texts hold `secret`, and its rows' ids are 70001 to 70009. The task with `0/` finds its
/// path through its project.
const LAKE: &str = "
    CREATE TABLE paths (id Int64, traversal_path String, version UInt64) ENGINE ReplacingMergeTree(version) ORDER BY id;
    INSERT INTO paths VALUES (10, '7/10/', 1), (11, '7/10/11/', 1), (12, '7/12/', 1), (20, '77/20/', 1);
    CREATE TABLE projects AS paths;
    INSERT INTO projects VALUES (111, '7/10/11/', 1), (120, '77/20/', 1);
    CREATE TABLE tasks (id Int64, traversal_path String, project Int64, title String, next Nullable(Int64),
        at DateTime('UTC') DEFAULT '2020-01-06', version UInt64) ENGINE ReplacingMergeTree(version) ORDER BY id;
    INSERT INTO tasks (* EXCEPT at) VALUES (70001, '7/10/', 0, 'secret a', 70002, 1), (70002, '0/', 111, 'secret b', 70003, 1),
        (70003, '7/12/', 0, 'secret c', 1, 1), (1, '77/20/', 0, 'one', 2, 1), (2, '0/', 120, 'two', NULL, 1);
    CREATE TABLE labels (id Int64, traversal_path String, task Int64, label String, version UInt64)
    ENGINE ReplacingMergeTree(version) ORDER BY id;
    INSERT INTO labels VALUES (70004, '7/10/', 70001, 'secret label', 1), (3, '77/20/', 1, 'label', 1);
    CREATE TABLE members (id Int64, tenant Int64, name String, mentor Nullable(Int64), version UInt64)
    ENGINE ReplacingMergeTree(version) ORDER BY id;
    INSERT INTO members VALUES (70005, 7, 'secret name', 4, 1), (4, 77, 'four', 5, 1), (5, 77, 'five', NULL, 1)";

/// What [`graph`] gives for tenant 77.
const NEIGHBOUR: &str =
    "1 77/20/ one ['label'], 2 77/20/ two [] | 1>2, 4>5, 6>1 | 4, 5 | 6 | 77/20/ one, 77/20/ two";

async fn put_task(world: &World, row: &str) {
    world.sql(&format!("INSERT INTO tasks (* EXCEPT at) VALUES {row}")).await;
}

fn files() -> Vec<(&'static str, &'static str)> {
    [&[SCHEMA, TASK][..], &OTHER_FILES].concat()
}

async fn world() -> World {
    let world = World::new(Rights::Least, &files(), LAKE).await;
    fill(&world, async || drop(world.index().await)).await;
    world
}

/// Leaves older versions of rows, tombstones and rows that others wrote in the tables.
async fn fill(world: &World, index: impl AsyncFn()) {
    index().await;
    put_task(world, "(70001, '7/10/', 0, 'secret again', 70003, 2)").await;
    world
        .sql(
            "INSERT INTO graph.v1_gl_note (id, traversal_path, text) SETTINGS distributed_foreground_insert = 1
             VALUES (70006, '7/12/', 'secret note'), (6, '77/20/', 'six');
             INSERT INTO graph.v1_gl_edge (traversal_path, relationship_kind, source_kind, source_id, target_kind, target_id)
             SETTINGS distributed_foreground_insert = 1
             VALUES ('7/12/', 'ABOUT', 'Note', 70006, 'Task', 70001), ('77/20/', 'ABOUT', 'Note', 6, 'Task', 1);
             INSERT INTO paths VALUES (11, '7/12/11/', 2)",
        )
        .await;
    index().await;
}

/// The tasks, edges, members, notes and buckets that readers see.
async fn graph(world: &World) -> String {
    let mut parts = Vec::new();
    for query in [
        "SELECT id, traversal_path, title, toString(labels) FROM gl_task",
        "SELECT concat(source_id, '>', target_id) FROM gl_edge",
        "SELECT id FROM gl_member",
        "SELECT id FROM gl_note",
        "SELECT traversal_path, title FROM gl_weekly",
    ] {
        parts.push(world.rows(query).await.join(", "));
    }
    parts.join(" | ")
}

/// Tenant 7's texts, ids and paths. Only the list of erasures may hold the bare `7/`.
const OF_SEVEN: &str = r"secret|\b7000\d\b|\b7/\d";

/// The tables in which a row matches, whether it is an older version, a tombstone or masked.
async fn search_on(server: &Connection, graph: &str, pattern: &str) -> Vec<String> {
    let server = Warehouse::connect(server).unwrap();
    let tables = format!(
        "SELECT name FROM system.tables WHERE database = '{graph}' AND engine LIKE '%MergeTree'"
    );
    let mut counts = Vec::new();
    for table in server.fetch::<serde_json::Value>(tables).await.unwrap() {
        let name = table["name"].as_str().unwrap();
        counts.push(format!(
            "SELECT '{name}: ' || formatRowNoNewline('TSV', *) AS found FROM {graph}.`{name}`"
        ));
    }
    let query = format!(
        "SELECT found FROM ({}) WHERE match(found, '{}')",
        counts.join(" UNION ALL "),
        pattern.replace('\\', "\\\\")
    );
    let query = Statement::new(query).setting("apply_deleted_mask", 0);
    let found = server.fetch::<serde_json::Value>(query).await.unwrap();
    found.iter().map(|it| it["found"].as_str().unwrap().chars().take(300).collect()).collect()
}

async fn search(world: &World, pattern: &str) -> Vec<String> {
    search_on(world.sandbox.server.as_ref().unwrap(), &world.sandbox.graph, pattern).await
}

async fn assert_erased(world: &World, when: &str) {
    assert_eq!(search(world, OF_SEVEN).await, [""; 0], "{when}");
    assert_eq!(graph(world).await, NEIGHBOUR, "{when}");
}

fn mark(prefix: &str) -> Mark {
    Mark::Prefix(prefix.parse().unwrap())
}

/// Returns whether that went well.
async fn erase(indexer: Indexer, prefix: &str) -> bool {
    let erased = indexer.erase(&mark(prefix), &options(|_| ()), &Silent).await;
    erased.is_ok_and(|it| it.after.rows() == 0 && it.report.failures().count() == 0)
}

async fn assert_verified(world: &World) {
    let found = world.indexer().verify(&options(|_| ()), &Silent).await.unwrap();
    assert!(found.is_clean() && found.not_indexed() == 0, "{found:?}");
}
