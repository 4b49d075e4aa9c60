//! A graph on two engine processes. The model test runs on them too.

mod feed;
mod replicas;
mod safety;
mod searches;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use ontograph_indexer::Silent;

use crate::rig::{Proxy, Shards, World, options, shared_shards};
use crate::support::{assert_mentions, run};

const FILES: [(&str, &str); 4] = [
    ("schema.yaml", "settings: { etl: { preset: debezium }, hierarchy: { table: paths } }"),
    (
        "nodes/job.yaml",
        "node_type: Job
properties: { id: { type: int64 }, at: { type: timestamp } }
etl: { source: jobs, order_by: [traversal_path, id], edges: { next: { to: Job, as: PRECEDES } } }",
    ),
    (
        "rollups/daily.yaml",
        "{ node: Job, time: at, bucket: day, measures: { jobs: { count: id } } }",
    ),
    (
        "queries/linked.yaml",
        "sql: SELECT count() FROM gl_edge WHERE target_id IN (SELECT id FROM gl_job)",
    ),
];

const JOBS: &str =
    "(id Int64, traversal_path String, at DateTime, next Int64, version Int64, deleted Bool)";
const STORED: &str = "ENGINE ReplacingMergeTree(version, deleted) ORDER BY (traversal_path, id)";

/// Project 100 + n is in group n, of 1 to 8.
async fn world(shards: &Shards, jobs: &str) -> World {
    let lake = format!(
        "CREATE TABLE paths (id Int64, traversal_path String, version Int64, deleted Bool) ORDER BY id;
         INSERT INTO paths SELECT 100 + number, concat('1/', number, '/', 100 + number, '/'), 1, false FROM numbers(1, 8);
         CREATE TABLE {jobs} {JOBS} {STORED}"
    );
    let server = &shards.connections[0];
    let world = World::on(server, server.clone(), &FILES, &lake).await;
    world.sandbox.write("ontograph.yaml", shards.settings());
    world
}

/// Each job precedes the one that is `step` later.
async fn put_jobs(world: &World, count: u64, step: u64) {
    let path = "concat('1/', 1 + number % 8, '/', 101 + number % 8, '/')";
    world.sql(&format!(
        "INSERT INTO jobs SELECT number, {path}, 86400 * {step}, number + {step}, {step}, false FROM numbers({count})
         SETTINGS distributed_foreground_insert = 1"
    ))
    .await;
}

async fn assert_exact(world: &World, count: u64, step: u64) {
    let totals = format!(
        "SELECT (SELECT count() FROM gl_job), count(), countIf(target_id - source_id = {step}),
         (SELECT sum(jobs) FROM gl_daily WHERE toInt64(bucket) = 86400 * {step}), (SELECT count() FROM gl_daily) FROM gl_edge"
    );
    assert_eq!(world.value(&totals).await, format!("{count} {count} {count} {count} 8"));
}

/// Each group that has jobs, with the shard that holds them.
async fn homes(world: &World) -> Vec<(String, String)> {
    let query = "SELECT DISTINCT splitByChar('/', toString(traversal_path))[2], _shard_num FROM v1_gl_job FINAL";
    let rows = world.rows(query).await;
    rows.iter().map(|it| it.split_once(' ').map(|(a, b)| (a.into(), b.into())).unwrap()).collect()
}

#[tokio::test]
async fn rows_spread_over_the_shards_and_move_between_them() {
    let (shards, world) = (shared_shards(), world(shared_shards(), "jobs").await);
    put_jobs(&world, 80, 1).await;
    world.run(&["index", "--batch-rows=50"]).success();
    let before = homes(&world).await;
    assert_eq!(before.len(), 8, "a group is on both shards: {before:?}");
    let (far_group, _) = before.iter().find(|it| it.1 != before[0].1).expect("one shard has all");
    assert_eq!(
        world.rows("SELECT DISTINCT _shard_num FROM ontograph_1_ledger_Job").await,
        ["1", "2"]
    );

    world.sql(&format!("INSERT INTO paths VALUES (101, '1/{far_group}/101/', 2, false)")).await;
    world.run(&["index", "--purge"]).success();
    assert_eq!(homes(&world).await, before[1..]);
    assert_exact(&world, 80, 1).await;
    assert_eq!(world.value("SELECT count() FROM v1_gl_edge").await, "80", "tombstones were left");
    assert_mentions(world.run(&["ask", "linked", "--format=tsv"]).success(), &["\n79"]);
    let elsewhere = ["sql", "SELECT sum(jobs) FROM gl_daily", "--format=tsv"];
    let elsewhere = run(&mut world.command_through(&shards.connections[1], &elsewhere));
    assert_mentions(elsewhere.success(), &["\n80"]);
    let export =
        ["export", "graphml", "group.xml", "--format=csv", "--prefix", &format!("1/{far_group}")];
    assert_mentions(world.run(&export).success(), &["node,Job,20"]);

    let elsewhere = run(&mut world.command_through(&shards.connections[1], &["index"]));
    assert_mentions(elsewhere.failure(1), &["the server that built it"]);

    world.write("nodes/job.yaml", &FILES[1].1.replace("{ id:", "{ next: { type: int64 }, id:"));
    world.write("SCHEMA_VERSION", "2");
    world.run(&["migrate"]).success();
    world.write("rollups/weekly.yaml", &FILES[2].1.replace("day", "week"));
    world.write("SCHEMA_VERSION", "3");
    assert_mentions(world.run(&["migrate", "--dry-run", "--format=csv"]).success(), &["Job,clone"]);
    world.run(&["migrate", "--prune"]).success();
    world.run(&["verify"]).success();
    assert_exact(&world, 80, 1).await;
    let generations = format!(
        "SELECT arraySort(groupUniqArray(splitByChar('_', name)[2])) AS kept FROM system.tables \
         WHERE database = '{}' AND name LIKE 'ontograph%shard%'",
        world.sandbox.graph
    );
    let kept = shards.warehouse(1).fetch::<serde_json::Value>(generations).await.unwrap();
    assert_eq!(kept[0]["kept"], serde_json::json!(["2", "3"]));
}

#[tokio::test]
async fn a_graph_goes_onto_shards_only_when_asked() {
    let (shards, world) = (shared_shards(), world(shared_shards(), "jobs").await);
    put_jobs(&world, 8, 1).await;
    let url = &shards.connections[0].url;
    let refusals = [
        ("three".to_owned(), 1, "no cluster named `three`"),
        (format!("{{ name: two, servers: ['{url}', '{url}'] }}"), 1, "leads to the shards [1, 1]"),
        ("{ name: two, sharded: false }".into(), 2, "needs `replication: keeper`"),
        ("{ name: two, server: [] }".into(), 2, "did you mean `servers`"),
    ];
    for (cluster, code, words) in refusals {
        world.sandbox.write("ontograph.yaml", format!("cluster: {cluster}"));
        assert_mentions(world.run(&["index"]).failure(code), &[words]);
    }
    world.index().await;
    world.sandbox.write("ontograph.yaml", shards.settings());
    for command in ["index", "verify"] {
        assert_mentions(world.run(&[command]).failure(1), &["built on one server", "index --full"]);
    }
    world.run(&["index", "--full"]).success();
    assert_eq!(homes(&world).await.len(), 8);
    assert_exact(&world, 8, 1).await;
    let unsharded = world.indexer().index(&options(|_| ()), &Silent).await;
    assert_mentions(unsharded.unwrap_err(), &["built on 2 shards of `two`"]);
}

#[tokio::test]
async fn a_distributed_lake_is_followed_with_or_without_shards() {
    let (shards, world) = (shared_shards(), world(shared_shards(), "part").await);
    let lake = &world.sandbox.lake;
    for sql in
        [format!("CREATE DATABASE {lake}"), format!("CREATE TABLE {lake}.part {JOBS} {STORED}")]
    {
        shards.warehouse(1).execute(sql).await.unwrap();
    }
    // The versions of one row land on either shard.
    world
        .sql(&format!(
            "CREATE TABLE jobs AS part ENGINE Distributed(two, {lake}, part, id + version)"
        ))
        .await;
    for step in [1, 2] {
        put_jobs(&world, 40, step).await;
        world.index().await;
        assert_exact(&world, 40, step).await;
    }
    world.run(&["index", "--full", "--batch-rows=30"]).success();
    put_jobs(&world, 40, 3).await;
    world.run(&["index"]).success();
    assert_exact(&world, 40, 3).await;
    world.run(&["verify"]).success();
}

#[tokio::test]
async fn a_shard_that_stops_in_a_run_fails_it_and_the_next_run_is_exact() {
    let shards = Arc::new(Shards::start(2));
    let world = world(&shards, "jobs").await;
    let options = options(|it| it.batch_rows = 50);
    // In a streamed first build, between a batch's tables, and before a rollup is written.
    for (table, step) in [("_feed_", 1), ("v1_gl_edge", 3), ("v1_gl_daily", 5)] {
        put_jobs(&world, 80, step).await;
        let (doomed, is_killed) = (shards.clone(), AtomicBool::new(false));
        let proxy = Proxy::new(world.connection(), move |request| {
            if request.fills(table) && !is_killed.swap(true, Ordering::SeqCst) {
                doomed.kill(1);
            }
            request.forward()
        });
        let indexer = world.indexer_through(proxy.connection()).on_cluster(shards.cluster());
        let error = match indexer.index(&options, &Silent).await {
            Ok(report) => report.failures().next().expect("the shard was not missed").error.clone(),
            Err(error) => error,
        };
        assert!(error.is_transient(), "{error}");
        world.run(&["sql", "SELECT count() FROM v1_gl_job"]).failure(1);

        shards.resume(1);
        world.edit_lease(|terms| terms["expires"] = 0.into()).await;
        put_jobs(&world, 80, step + 1).await;
        world.run(&["index"]).success();
        assert_exact(&world, 80, step + 1).await;
    }
}

#[tokio::test]
async fn a_shard_joins_and_nothing_is_lost() {
    let shards = Shards::start(1);
    let world = world(&shards, "jobs").await;
    let first = &shards.connections[0].url;
    world
        .sandbox
        .write("ontograph.yaml", format!("cluster: {{ name: two, servers: ['{first}'] }}"));
    world.write("nodes/note.yaml", "{ node_type: Note, properties: { id: { type: int64 } } }");
    put_jobs(&world, 8, 1).await;
    world.run(&["index"]).success();
    world.sql("INSERT INTO graph.v1_gl_note VALUES (7, '1/1/', 1, false)").await;
    world.write("SCHEMA_VERSION", "2");
    world.run(&["migrate"]).success();

    shards.configure(2);
    for shard in 0..2 {
        shards.kill(shard);
        shards.resume(shard);
    }
    world.sandbox.write("ontograph.yaml", shards.settings());
    assert_mentions(world.run(&["index"]).failure(1), &["built on 1 shards", "index --full"]);
    world.run(&["index", "--full"]).success();
    assert_exact(&world, 8, 1).await;
    assert_eq!(world.rows("SELECT DISTINCT _shard_num FROM v2_gl_job").await, ["1", "2"]);
    assert_eq!(world.value("SELECT id FROM gl_note").await, "7");
    assert_mentions(world.run(&["rollback"]).failure(1), &["before the cluster changed"]);
}
