//! The counts that keep a run's cost with the change: statements, rows read and rows written.

mod inputs;
mod questions;
mod searches;

use ontograph_indexer::RunReport;
use ontograph_warehouse::{Statement, Warehouse};

use crate::rig::World;

const JOBS: u64 = 400_000;
const FILES: [(&str, &str); 2] = [
    ("schema.yaml", "settings: { etl: { preset: siphon }, hierarchy: { table: paths } }"),
    (
        "nodes/job.yaml",
        "node_type: Job
properties:
  id: { type: int64 }
  labels: { type: 'int64[]', source: labels.label }
etl:
  source: jobs
  joins:
    labels: { source: labels, on: { job_id: id }, many: true }
  edges:
    retries: { to: Job, as: RETRIES }
    needs: { to: Job, as: NEEDS }
",
    ),
];

/// Each namespace holds 1% of the jobs.
fn put_jobs(from: u64, count: u64, retries: &str) -> String {
    format!(
        "INSERT INTO jobs (id, traversal_path, retries, needs) \
         SELECT number, concat('1/', 1 + intDiv(number * 100, {JOBS}), '/'), {retries}, number + 1 FROM numbers({from}, {count});"
    )
}

fn written(report: &RunReport) -> Vec<String> {
    report.written.iter().map(|it| format!("{} +{} -{}", it.name, it.live, it.removed)).collect()
}

#[tokio::test]
async fn a_runs_cost_follows_the_change_and_not_the_table() {
    let table = |name: &str, columns: &str| {
        format!(
            "CREATE TABLE {name} (id Int64, traversal_path String, {columns}, \
                 _siphon_replicated_at DateTime64(6) DEFAULT now64(6), _siphon_deleted Bool) \
             ENGINE ReplacingMergeTree(_siphon_replicated_at, _siphon_deleted) ORDER BY (traversal_path, id);"
        )
    };
    let lake = [
        table("jobs", "retries Int64, needs Int64"),
        table("labels", "job_id Int64, label Int64"),
        put_jobs(0, JOBS, "number + 2"),
        "CREATE TABLE paths (id Int64, traversal_path String, version UInt64) ORDER BY id;
         INSERT INTO paths SELECT number, concat('1/', number, '/'), 1 FROM numbers(1, 100);
         INSERT INTO labels (id, traversal_path, job_id, label) VALUES (1, '1/1/', 7, 1)"
            .into(),
    ];
    let world = World::stock(&FILES, &lake.concat()).await;
    // A node, its ledger row and two edges, and the feed that they pass through.
    let build = world.index().await.cost;
    assert!(build.written_rows < 5 * JOBS + 1_000 && build.statements <= 72, "{build:?}");

    let neighbours = Statement::new("SELECT * FROM gl_edge WHERE target_id = 123456")
        .database(&world.sandbox.graph);
    let read = Warehouse::connect(world.connection())
        .unwrap()
        .execute(neighbours)
        .await
        .unwrap()
        .read_rows;
    assert!(read <= 6 * 8192, "{read} of {} edges were read", 2 * JOBS);

    let idle = world.index().await;
    assert!(
        idle.written.is_empty() && idle.cost.statements <= 12 && idle.cost.read_rows < 20_000,
        "{idle:?}"
    );

    let changes = [
        (put_jobs(JOBS - 100, 100, "0"), vec!["Job +100 -0", "RETRIES +100 -100"], 26),
        (
            "INSERT INTO labels (id, traversal_path, job_id, label) VALUES (1, '1/1/', 7, 2)"
                .into(),
            vec!["Job +1 -0"],
            35,
        ),
        (
            "INSERT INTO paths VALUES (50, '2/50/', 2)".into(),
            vec!["Job +4000 -4000", "NEEDS +4000 -4000", "RETRIES +4000 -4000"],
            30,
        ),
    ];
    for (change, expected, statements) in changes {
        world.sql(&change).await;
        let report = world.index().await;
        let mut actual = written(&report);
        actual.sort();
        assert_eq!(actual, expected);
        // One scan of the source or of the ledger would break this.
        assert!(
            report.cost.statements <= statements && report.cost.read_rows < JOBS / 2,
            "{change}: {:?}",
            report.cost
        );
    }
}
