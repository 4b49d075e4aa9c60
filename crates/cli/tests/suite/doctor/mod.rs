//! `ontograph doctor`

mod rights;
mod world;

use ontograph_indexer::Silent;
use serde_json::{Value, json};

use crate::rig::{options, shared_shards};
use crate::support::{Sandbox, assert_mentions, repository};
use world::{NEXT_DAY, counts, diagnose, findings, world, world_on};

#[test]
fn pipelines_without_builds_name_the_builds_table() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "rows.sql",
        "INSERT INTO siphon_users (id) VALUES (1);
         INSERT INTO siphon_namespaces (id, type, traversal_ids, organization_id)
             VALUES (42, 'Group', [42], 1), (43, 'Project', [42, 43], 1);
         INSERT INTO siphon_projects (id, namespace_id, project_namespace_id) VALUES (7, 42, 43);
         INSERT INTO siphon_labels (id, project_id) VALUES (1, 7);
         INSERT INTO siphon_p_ci_pipelines (id, project_id, user_id) VALUES (1, 7, 1);
         INSERT INTO siphon_p_ci_stages (id, project_id, pipeline_id) VALUES (1, 7, 1);",
    );
    let tables = repository("fixtures/siphon.sql");
    sandbox.run(&["load", tables.to_str().unwrap(), "rows.sql"]).success();

    let outcome = sandbox.run(&["doctor", "--path", "1/42/", "--format", "json"]);
    let rows: Vec<Value> = serde_json::from_str(&outcome.stdout).unwrap();
    assert_mentions(outcome.failure(1), &["1 error, 1 warning"]);
    let found = rows.iter().filter(|row| row["code"] != "rows");
    assert_eq!(
        Value::from_iter(found.map(|row| json!([row["severity"], row["code"], row["table"]]))),
        json!([["error", "empty-source", "siphon_p_ci_builds"], ["warning", "no-graph", null]])
    );
    assert_mentions(&rows[0]["message"], &["Job", "siphon_p_ci_pipelines"]);
    assert_mentions(&rows[0]["help"], &["subscription", "siphon_p_ci_builds"]);
    // It finds its path through a join, which no run has made yet.
    let label = rows.iter().find(|row| row["consumer"] == "Label").unwrap();
    assert_eq!((&label["lake_rows"], &label["graph_rows"]), (&json!(1), &json!(0)));

    let graph = format!("EXISTS DATABASE {}", sandbox.graph);
    assert_eq!(sandbox.run(&["sql", &graph, "--format", "csv"]).success(), "result\n0\n");
    assert_mentions(sandbox.run(&["doctor", "--path", "1//2"]).failure(2), &["1/22/333"]);

    // The joins of the types without rows are left empty, which is neither drift nor a backlog.
    sandbox.run(&["index"]).success();
    let said = sandbox.run(&["doctor", "--format", "json"]).stdout;
    let rows: Vec<Value> = serde_json::from_str(&said).unwrap();
    let codes = rows.iter().map(|row| &row["code"]).filter(|code| *code != "rows");
    assert_eq!(Vec::from_iter(codes), ["empty-source"], "{said}");
}

#[tokio::test]
async fn rows_count_under_their_current_path_and_drift_is_not_a_backlog() {
    let world = world().await;
    world
        .sql(&format!(
            "INSERT INTO runs (id, traversal_path) VALUES (21, '1/20/');
             INSERT INTO runs (id, _siphon_replicated_at, _siphon_deleted) VALUES (20, '{NEXT_DAY}', true)"
        ))
        .await;
    world.index().await;
    let healthy = diagnose(&world, Some("1/2")).await;
    assert_eq!(findings(&healthy), [""; 0]);
    assert_eq!(counts(&healthy, "Run"), (19, 19, 0));

    // Only the hierarchy tells of the move.
    world.sql(&format!("INSERT INTO paths VALUES (2, '5/2/', '{NEXT_DAY}', false)")).await;
    let moving = diagnose(&world, Some("5/")).await;
    assert_eq!(findings(&moving), ["note not-indexed"]);
    assert_eq!(counts(&moving, "Run"), (19, 0, 19));

    world.index().await;
    world
        .sql(
            "INSERT INTO runs (id) VALUES (22);
             ALTER TABLE graph.v1_gl_run DELETE WHERE id IN (1, 2);
             ALTER TABLE graph.v1_gl_edge DELETE WHERE target_id = 3;
             ALTER TABLE graph.ontograph_1_ledger_Step UPDATE _og_applied = false WHERE _og_key = 4",
        )
        .await;
    let drifted = diagnose(&world, None).await;
    assert_eq!(counts(&drifted, "Run"), (21, 18, 1));
    assert_eq!(counts(&drifted, "Step"), (20, 20, 0));
    assert_eq!(
        drifted.findings.iter().map(|it| (it.code, it.message.as_str())).collect::<Vec<_>>(),
        [
            ("drift", "Step differs from `steps` in 1 row, although no change is waiting"),
            ("drift", "HAS_STEP lacks 1 edge that a run wrote, and has 1 that none did"),
            ("drift", "Run lacks 2 nodes that a run wrote, and has 0 that none did"),
            ("drift", "Step lacks 0 nodes that a run wrote, and has 1 that none did"),
            ("not-indexed", "not indexed yet: 1 row"),
        ]
    );
}

#[tokio::test]
async fn a_quiet_table_is_stale_only_if_its_neighbours_miss_its_rows() {
    let world = world().await;
    let put_runs = async |numbers: &str, path: &str| {
        let columns = "id, traversal_path, _siphon_replicated_at";
        let rows = format!("SELECT number, '{path}', '{NEXT_DAY}' FROM numbers({numbers})");
        world.sql(&format!("INSERT INTO runs ({columns}) {rows}")).await;
    };
    // Old runs change, and need no new steps.
    put_runs("1, 10", "1/2/").await;
    assert_eq!(findings(&diagnose(&world, None).await), ["warning no-graph"]);

    put_runs("100, 15", "1/20/").await;
    world.sql("INSERT INTO steps (id, run_id, agent_id) VALUES (21, 1, 9)").await;
    let stale = diagnose(&world, None).await;
    assert_eq!(
        findings(&stale),
        ["error empty-source agents", "error stale-source steps", "warning no-graph"]
    );
    assert_mentions(&stale.findings[1].message, &["24 hours", "`runs` has got 15 rows"]);

    let elsewhere = diagnose(&world, Some("1/20/")).await;
    assert_eq!(findings(&elsewhere), ["error empty-source steps", "warning no-graph"]);
    assert_mentions(&elsewhere.findings[0].message, &["under 1/20/", "has rows elsewhere"]);
}

#[tokio::test]
async fn stuck_rows_and_failing_consumers_each_get_a_next_step() {
    let world = world().await;
    let failing = "node_type: Agent\ndomain: Work\netl: { source: agents, scope: global }\n\
                   properties: { id: { type: int64 }, load: { type: int64, expr: 'intDiv(1, id)' } }";
    world.write("nodes/agent.yaml", failing);
    world
        .sql(
            "INSERT INTO steps (id, traversal_path, space_id) VALUES (30, '0/', 2), (31, '0/', 77);
             INSERT INTO agents (id) VALUES (0);
             DROP TABLE notes",
        )
        .await;
    world.run(&["index"]).failure(1);

    let outcome = world.run(&["doctor"]);
    assert_mentions(
        &outcome.stdout,
        &[
            "error[stuck-rows]: Step has 1 row stuck at 0/",
            "`paths` has no path for ids such as 77\n  help: see that `paths` gets",
            "error[failing-consumer]: Agent failed in its last run: Division by zero",
            "error[failing-consumer]: Note cannot be indexed",
            "no table `notes`",
        ],
    );
    assert_mentions(outcome.failure(1), &["3 errors, no warnings"]);
}

#[tokio::test]
async fn it_counts_a_sharded_graph_and_a_query_source() {
    let shards = shared_shards();
    let world = world_on(&shards.connections[0]).await;
    let query = "node_type: Note\ndomain: Talk\nproperties: { id: { type: int64 } }\n\
                 etl: { type: query, select: 'id, traversal_path', from: runs }";
    world.write("nodes/note.yaml", query);
    let spread = "SELECT 100 + number, concat('1/', 100 + number, '/') FROM numbers(10)";
    world.sql(&format!("INSERT INTO runs (id, traversal_path) {spread}")).await;
    let indexer = world.indexer().on_cluster(shards.cluster());
    assert_eq!(counts(&indexer.diagnose(None).await.unwrap(), "Note"), (30, 0, 30));
    indexer.index(&options(|_| ()), &Silent).await.unwrap();

    let diagnosis = indexer.diagnose(None).await.unwrap();
    assert_eq!(diagnosis.findings, []);
    assert_eq!([counts(&diagnosis, "Run"), counts(&diagnosis, "Note")], [(30, 30, 0); 2]);
}
