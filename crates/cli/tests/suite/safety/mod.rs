//! No command damages what is the user's, and no tenant reads what is another's.

mod foreign_changes;
mod foreign_rows;
mod history;
mod late_statements;
mod moves;
mod orders;
mod ownership;
mod restarts;
mod rollbacks;
mod rules;
mod tenant_edges;

use crate::rig::{Rights, World};

const SCHEMA: (&str, &str) = ("schema.yaml", "settings: { hierarchy: { table: paths } }");

const TASK: (&str, &str) = (
    "nodes/task.yaml",
    "node_type: Task
properties: { id: { type: int64 }, hours: { type: int64 }, at: { type: timestamp } }
etl: { source: tasks, version: version, edges: { next: { to: Task, as: LINKS } } }",
);

const WEEKLY: (&str, &str) = (
    "rollups/weekly.yaml",
    "{ node: Task, time: at, bucket: week, measures: { tasks: { count: id } } }",
);

/// Tasks 1 and 2 are in namespace 10, and task 3 in 11. Both are tenant 1's.
const LAKE: &str = "
    CREATE TABLE paths (id Int64, traversal_path String, version UInt64) ENGINE ReplacingMergeTree(version) ORDER BY id;
    INSERT INTO paths VALUES (10, '1/10/', 1), (11, '1/11/', 1);
    CREATE TABLE tasks (id Int64, traversal_path String, hours Int64, next Int64, at DateTime('UTC'), version UInt64)
    ENGINE ReplacingMergeTree(version) ORDER BY id;
    INSERT INTO tasks VALUES (1, '1/10/', 8, 2, '2020-01-06', 1), (2, '1/10/', 4, 3, '2020-01-06', 1), (3, '1/11/', 2, 1, '2020-01-06', 1)";

const BREAK_TASKS: &str = "ALTER TABLE tasks RENAME COLUMN hours TO effort";
const MEND_TASKS: &str = "ALTER TABLE tasks RENAME COLUMN effort TO hours";

/// With these further files, and indexed by a user who has only the listed grants.
async fn world(files: &[(&str, &str)]) -> World {
    let world = World::new(Rights::Least, &[&[SCHEMA, TASK], files].concat(), LAKE).await;
    world.index().await;
    world
}

fn move_to_version(world: &World, version: u32) {
    world.write("SCHEMA_VERSION", &version.to_string());
    world.run(&["migrate"]).success();
}

async fn move_ten_to(world: &World, path: &str, version: u32) {
    world.sql(&format!("INSERT INTO paths VALUES (10, '{path}', {version})")).await;
}

/// The paths of the tasks by their ids, which their edges must have too.
async fn task_paths(world: &World) -> String {
    let nodes = world.rows("SELECT id, traversal_path FROM gl_task").await;
    let edges = "SELECT source_id, traversal_path FROM gl_edge WHERE source_kind = 'Task'";
    assert_eq!(world.rows(edges).await, nodes);
    nodes.join(", ")
}
