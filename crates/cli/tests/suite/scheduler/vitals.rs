//! What a scheduler reports of the graph's health, also after another has led.

use super::{REFRESHES, start};
use crate::rig::{Rights, World, until};

const FILES: [(&str, &str); 2] = [
    ("schema.yaml", "settings: { hierarchy: { table: paths } }"),
    (
        "nodes/task.yaml",
        "{ node_type: Task, properties: { id: { type: int64 }, hours: { type: int64 } }, etl: { source: tasks, version: at } }",
    ),
];
const LAKE: &str = "
    CREATE TABLE paths (id Int64, traversal_path String, version UInt64) ORDER BY id;
    INSERT INTO paths VALUES (10, '1/10/', 1);
    CREATE TABLE tasks (id Int64, traversal_path String, hours Int64, at DateTime('UTC')) ENGINE ReplacingMergeTree(at) ORDER BY id;
    INSERT INTO tasks VALUES (1, '1/10/', 8, 1700000000)";

#[tokio::test]
async fn a_new_leader_reports_them_before_its_first_run_ends() {
    let world = World::new(Rights::Least, &FILES, LAKE).await;
    world.index().await;
    world.sql("ALTER TABLE graph.v1_gl_task UPDATE hours = 9 WHERE true").await;
    world.run(&["verify"]).failure(1);
    let first = start(&world, &["--every", "1ms"]).await;
    first.until_metric(REFRESHES, 1.0).await;
    world.sql("ALTER TABLE tasks RENAME COLUMN hours TO effort; INSERT INTO paths VALUES (10, '2/10/', 2)").await;
    first.until_metric("pending_moves", 1.0).await;
    let moved = &first.logged("moved")[0];
    assert_eq!(
        format!("{} {} {}", moved["namespace"], moved["from"], moved["to"]),
        r#"10 "1/10/" "2/10/""#
    );
    let verified = first.metric("last_verification_timestamp_seconds");
    assert!(verified.is_some());
    first.stop();

    // Another run holds the graph, so that none of this one's can end.
    let far = serde_json::Value::from(4_000_000_000_000_i64);
    world
        .edit_lease(|terms| (terms["expires"], terms["host"]) = (far.clone(), "elsewhere".into()))
        .await;
    let second = start(&world, &["--every", "1ms"]).await;
    second.until_metric("schema_version", 1.0).await;
    for (series, value) in [
        ("source_watermark_timestamp_seconds{source='tasks'}", Some(1.7e9)),
        ("pending_moves", Some(1.0)),
        ("consumer_failing{consumer='Task'}", Some(1.0)),
        ("verify_differences{task='verify'}", Some(1.0)),
        ("last_verification_timestamp_seconds", verified),
        (REFRESHES, None),
    ] {
        assert_eq!(second.metric(series), value, "{series}");
    }
    assert!(second.metric("lag_seconds{consumer='Task'}").is_some());

    world.sql("ALTER TABLE tasks RENAME COLUMN effort TO hours").await;
    world.edit_lease(|terms| terms["expires"] = 0.into()).await;
    until(async || second.metric("pending_moves") == Some(0.0)).await;
    assert_eq!(second.logged("moved").len(), 0);
}

#[tokio::test]
async fn a_handover_is_no_failed_run() {
    let world = World::new(Rights::Least, &FILES, LAKE).await;
    let old = start(&world, &["--every", "1ms"]).await;
    old.until_metric(REFRESHES, 1.0).await;
    world.write("SCHEMA_VERSION", "2");
    let new = start(&world, &["--every", "1ms"]).await;
    world.run(&["migrate"]).success();
    new.until_metric(REFRESHES, 1.0).await;
    assert_eq!((new.metric("schema_version"), old.metric("schema_version")), (Some(2.0), None));
    assert_eq!(old.metric("runs_total{task='refresh',outcome='failed'}"), Some(0.0));
    let history = world.indexer().history().await.unwrap();
    assert_eq!(history.iter().find_map(|run| run.error.as_ref()), None);
}
