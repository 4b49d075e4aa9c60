//! A first build from a lake that is on the graph's shards.

use ontograph_indexer::{Indexer, Silent};

use crate::rig::{Fault, Stops, World, options, shared_shards, sweep};

const JOBS: u64 = 200;
const FILES: [(&str, &str); 2] = [
    ("schema.yaml", "settings: { hierarchy: { table: paths } }"),
    (
        "nodes/job.yaml",
        "node_type: Job
properties: { id: { type: int64 }, tag: { type: int64, source: tags.tag }, half: { type: int64, expr: 'intDiv(id, version - 1)' } }
etl:
  source: jobs
  scope: namespaced
  version: version
  path_from: { column: project, table: projects }
  joins: { tags: { source: tags, on: { job: id } } }
  edges: { next: { to: Job, as: PRECEDES }, needs: { to: Job, as: PRECEDES } }",
    ),
];

/// Job n is in project n % 4, whose namespace has moved to group 1 + n % 4. Odd jobs have no path of
/// their own. Each fifth has an older version, on which the expression fails, on the other shard.
async fn world() -> World {
    let shards = shared_shards();
    let server = &shards.connections[0];
    let part = "part (id Int64, traversal_path String, project Int64, next Int64, needs Int64, version Int64)
        ENGINE ReplacingMergeTree(version) ORDER BY (traversal_path, id)";
    let world = World::on(server, server.clone(), &FILES, &format!("CREATE TABLE {part}")).await;
    let lake = &world.sandbox.lake;
    for sql in [format!("CREATE DATABASE {lake}"), format!("CREATE TABLE {lake}.{part}")] {
        shards.warehouse(1).execute(sql).await.unwrap();
    }
    let stored = "concat('1/9/', 100 + number % 4, '/')";
    world
        .sql(&format!(
            "CREATE TABLE jobs AS part ENGINE Distributed(two, {lake}, part, id + intDiv(version, 2));
             INSERT INTO jobs SELECT number, if(number % 2, '0/', {stored}), number % 4, number + 1, number + 2, version
             FROM numbers({JOBS}) ARRAY JOIN if(number % 5, [3], [1, 3]) AS version SETTINGS distributed_foreground_insert = 1;
             CREATE TABLE paths ORDER BY id AS SELECT toInt64(100 + number) AS id,
                 concat('1/', 1 + number, '/', id, '/') AS traversal_path, 1 AS version FROM numbers(4);
             CREATE TABLE projects ORDER BY id AS SELECT toInt64(number) AS id, {stored} AS traversal_path, 1 AS version FROM numbers(4);
             CREATE TABLE tags ORDER BY job AS SELECT toInt64(number) AS job, 7 * job AS tag FROM numbers(20)"
        ))
        .await;
    world
}

async fn assert_exact(world: &World, after: &str) {
    let path = |id: u64| format!("1/{}/{}/", 1 + id % 4, 100 + id % 4);
    let tag = |id: u64| if id < 20 { (7 * id).to_string() } else { "null".into() };
    let nodes = (0..JOBS).map(|id| format!("{} {id} {} {}", path(id), tag(id), id / 2));
    let edges =
        (0..JOBS).flat_map(|id| [1, 2].map(|step| format!("{} {id} {}", path(id), id + step)));
    let mut expected: Vec<_> = nodes.chain(edges).collect();
    let mut actual = world.rows("SELECT traversal_path, id, tag, half FROM gl_job").await;
    actual.extend(world.rows("SELECT traversal_path, source_id, target_id FROM gl_edge").await);
    expected.sort();
    actual.sort();
    assert_eq!(actual, expected, "after {after}");
}

async fn index(indexer: Indexer) -> bool {
    let indexer = indexer.on_cluster(shared_shards().cluster());
    let report = indexer.index(&options(|it| it.batch_rows = 100), &Silent).await;
    report.is_ok_and(|it| it.failures().count() == 0)
}

#[tokio::test]
async fn each_shard_feeds_its_own_rows() {
    let (world, other) = (world().await, shared_shards().warehouse(1));
    assert!(index(world.indexer()).await);
    assert_exact(&world, "a whole build").await;

    let (graph, lake) = (&world.sandbox.graph, &world.sandbox.lake);
    other.execute("SYSTEM FLUSH LOGS").await.unwrap();
    let query = format!(
        "SELECT (SELECT count() FROM system.query_log WHERE type = 'QueryFinish' AND query_kind = 'Insert'
             AND hasAll(tables, ['{lake}.part', '{graph}.ontograph_1_feed_Job'])) AS feeds,
         (SELECT count() FROM system.tables WHERE database = '{graph}' AND match(name, '_feed|_fence')) AS left"
    );
    let found = other.fetch::<serde_json::Value>(query).await.unwrap();
    assert_eq!(found, [serde_json::json!({ "feeds": 1, "left": 0 })]);
}

#[tokio::test]
async fn a_build_that_is_cut_while_it_makes_its_feed_starts_that_again() {
    let world = world().await;
    let mut stops =
        Stops::new(Fault::Cut).except(|sql| !sql.contains("_feed")).one_in(sweep::stride(17, 7));
    while let Some(statement) = stops.next(&world, index).await {
        assert!(index(world.indexer()).await, "after {statement}");
        assert_exact(&world, &statement).await;
        world.drop_graph().await;
        let drop = format!("DROP DATABASE {} SYNC", world.sandbox.graph);
        shared_shards().warehouse(1).execute(drop).await.unwrap();
    }
}
