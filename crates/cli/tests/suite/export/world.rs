//! A small graph with every type of property, awkward text, two tenants and dangling edges.

use std::path::PathBuf;

use serde_json::Value;

use crate::rig::{Rights, World};
use crate::support::Outcome;

pub const FILES: &[(&str, &str)] = &[
    ("schema.yaml", "settings: { etl: { preset: debezium }, hierarchy: { table: paths } }"),
    (
        "nodes/job.yaml",
        r#"node_type: Job
properties:
  id: { type: int64 }
  name: { type: string, nullable: true }
  tags: { type: "string[]" }
  sizes: { type: "int64[]" }
  ratio: { type: float64, nullable: true }
  ok: { type: boolean, nullable: true }
  due: { type: date, nullable: true }
  at: { type: timestamp, nullable: true }
  price: { type: decimal, nullable: true }
  uid: { type: uuid, nullable: true }
  state: { type: enum, nullable: true, values: { 1: done } }
etl:
  source: jobs
  edges:
    runner_id: { to: Runner, as: RUNS_ON }
    parent_id: { to: Job, as: CHILD_OF }
"#,
    ),
    (
        "nodes/runner.yaml",
        "node_type: Runner
tenant_column: organization_id
properties:
  id: { type: int64 }
  organization_id: { type: int64 }
  token: { type: string, admin_only: true }
etl: { source: runners, scope: global }
",
    ),
    (
        "edges/watches.yaml",
        "properties:
  key: { type: int64 }
  reason: { type: string, admin_only: true }
etl:
  source: watches
  from: { id: runner_id, type: Runner }
  to: { id: job_id, type: Job }
",
    ),
];

/// Job 1's name as it is exported: the byte that is no UTF-8 has been replaced.
pub const NAME: &str = "a \"b\", <c>&]]>\\\r\n\t\0\u{1b}\u{1f};é🙂\u{fffd}\u{ffff} ";

/// Job 2 runs on a runner 6 that does not exist, though a job 6 does. Runner 4 watches job 1 under
/// two paths. No edge touches runner 5.
pub const LAKE: &str = r#"
CREATE TABLE paths (id Int64, traversal_path String, version Int64, deleted Bool)
ENGINE ReplacingMergeTree(version, deleted) ORDER BY id;
CREATE TABLE jobs (
    id Int64, traversal_path String, runner_id Nullable(Int64), parent_id Nullable(Int64),
    name Nullable(String), tags Array(String), sizes Array(Int64), ratio Nullable(Float64),
    ok Nullable(Bool), due Nullable(Date32), at Nullable(DateTime64(6, 'UTC')),
    price Nullable(Decimal(38, 10)), uid Nullable(UUID), state Nullable(Int8),
    version Int64, deleted Bool
) ENGINE ReplacingMergeTree(version, deleted) ORDER BY (traversal_path, id);
CREATE TABLE runners (id Int64, organization_id Int64, token String, version Int64, deleted Bool)
ENGINE ReplacingMergeTree(version, deleted) ORDER BY id;
CREATE TABLE watches (
    id Int64, traversal_path String, runner_id Int64, job_id Int64, key Int64, reason String,
    version Int64, deleted Bool
) ENGINE ReplacingMergeTree(version, deleted) ORDER BY (traversal_path, id);

INSERT INTO jobs VALUES (
    1, '1/2/3/', 1, NULL, 'a "b", <c>&]]>\\\r\n\t\0\x1B\x1F\x3Bé🙂\xFF\xEF\xBF\xBF ',
    ['a\x3Bb,c|d', '"', 'x\x1Fy', '\xFF'], [9007199254740993, -1], 0.1, true, '1960-02-29',
    '2024-01-02 03:04:05.000006', '12345678901234567890.0123456789',
    '00112233-4455-6677-8899-aabbccddeeff', 1, 0, false
);
INSERT INTO jobs (id, traversal_path, runner_id, parent_id, name, ratio) VALUES
    (2, '1/2/3/4/', 6, 6, '', -inf),
    (6, '1/2/30/', 2, 1, NULL, NULL),
    (-9223372036854775808, '5/6/7/', 3, NULL, '007', NULL);
INSERT INTO runners (id, organization_id, token) VALUES
    (1, 1, 'hush'), (2, 1, 'hush'), (3, 5, 'hush'), (4, 1, 'hush'), (5, 1, 'hush');
INSERT INTO watches (id, traversal_path, runner_id, job_id, key, reason) VALUES
    (1, '1/2/3/', 4, 1, 8, 'hush'), (2, '1/2/3/4/', 4, 1, 8, 'hush')"#;

pub async fn indexed(rights: Rights) -> World {
    let world = World::new(rights, FILES, LAKE).await;
    world.index().await;
    world
}

pub fn path(world: &World, name: &str) -> PathBuf {
    world.sandbox.folder.path().join(name)
}

pub fn read(world: &World, name: &str) -> String {
    std::fs::read_to_string(path(world, name)).unwrap()
}

/// The first `width` fields of each row of a CSV file, sorted.
pub fn leading_fields(world: &World, name: &str, width: usize) -> Vec<String> {
    let rows = csv::Reader::from_path(path(world, name)).unwrap().into_records();
    let mut rows: Vec<_> =
        rows.map(|row| row.unwrap().iter().take(width).collect::<Vec<_>>().join(" ")).collect();
    rows.sort();
    rows
}

/// A report in JSON, as each type's name and rows, and `-` with the edges that were left out.
#[track_caller]
pub fn counts(outcome: Outcome) -> String {
    let rows: Vec<Value> = serde_json::from_str(&outcome.success()).unwrap();
    let rows = rows.iter().map(|row| {
        let dangling = row["dangling"].as_u64().map(|it| format!("-{it}")).unwrap_or_default();
        format!("{} {}{dangling}", row["name"].as_str().unwrap(), row["rows"])
    });
    let mut rows: Vec<_> = rows.collect();
    rows.sort();
    rows.join(", ")
}
