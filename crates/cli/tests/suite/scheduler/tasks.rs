//! What each task of a schedule does.

use serde_json::Value;

use super::{REFRESHES, start};
use crate::rig::{Rights, World, until};

const FILES: [(&str, &str); 3] = [
    ("schema.yaml", "settings: { etl: { preset: debezium }, hierarchy: { table: paths } }"),
    (
        "nodes/job.yaml",
        "{ node_type: Job, properties: { id: { type: int64 }, at: { type: timestamp } }, etl: { source: jobs } }",
    ),
    (
        "rollups/daily.yaml",
        "{ node: Job, time: at, bucket: day, measures: { jobs: { count: id } } }",
    ),
];

/// A job's id is its age in days.
const LAKE: &str = "
    CREATE TABLE paths (id Int64, traversal_path String, version Int64, deleted Bool)
    ENGINE ReplacingMergeTree(version, deleted) ORDER BY id;
    CREATE TABLE jobs (id Int64, traversal_path String, at DateTime('UTC'), version Int64, deleted Bool)
    ENGINE ReplacingMergeTree(version, deleted) ORDER BY (traversal_path, id);
    INSERT INTO paths VALUES (5, '1/5/', 1, false);
    INSERT INTO jobs SELECT arrayJoin([0, 5, 20]) AS id, '1/5/', now() - toIntervalDay(id), 1, false";

fn succeeded(task: &str) -> String {
    format!("runs_total{{task='{task}',outcome='succeeded'}}")
}

#[tokio::test]
async fn each_task_does_its_own_part() {
    let world = World::new(Rights::Least, &FILES, LAKE).await;
    let schedule = "schedule: { refresh: 1h, repair: '* * * * * *', verify: 1h, \
        rollups: { daily: { when: 1h, start_offset: 10d, end_offset: 2d } } }";
    world.sandbox.write("ontograph.yaml", schedule);
    let instance = start(&world, &[]).await;
    instance.until_metric(&succeeded("verify"), 1.0).await;
    let ages = "SELECT id FROM gl_job, gl_daily WHERE toDate(at) = toDate(bucket)";
    assert_eq!(world.rows(ages).await, ["5"]);
    assert_eq!(instance.metric("pending_ranges{consumer='daily'}"), Some(2.0));
    assert_eq!(instance.metric("verify_differences{task='verify'}"), Some(0.0));

    world.sql("INSERT INTO paths VALUES (5, '2/5/', 2, false)").await;
    instance.until_metric("rows_moved_total", 1.0).await;
    assert_eq!(world.rows("SELECT traversal_path FROM gl_job").await, ["2/5/"; 3]);
    assert_eq!(
        [instance.metric("rows_moved_total"), instance.metric(REFRESHES)],
        [3., 1.].map(Some)
    );
    instance.stop();

    // The next instance repeats none of the hourly runs, which would go before this one.
    let tombstones = "SELECT count() FROM v1_gl_job WHERE _deleted";
    assert_eq!(world.value(tombstones).await, "3");
    world.sandbox.write("ontograph.yaml", schedule.replace("repair: '* * * * * *'", "cleanup: 1h"));
    let instance = start(&world, &[]).await;
    until(async || world.indexer().history().await.unwrap()[0].task == "cleanup").await;
    assert_eq!((world.value(tombstones).await, instance.metric(REFRESHES)), ("0".into(), None));

    let history = world.run(&["status", "--history", "--format", "json"]).success();
    let runs: Vec<Value> = serde_json::from_str(&history).unwrap();
    let runs = runs.iter().rev().filter(|run| run["task"] != "repair" || run["written"] != 0);
    let runs: Vec<_> = runs.map(|run| format!("{} {}", run["task"], run["written"])).collect();
    // The repair has moved the jobs, and with them their buckets, whatever the rollup's window.
    let expected = "refresh 3, rollup/daily 1, verify 0, repair 6, cleanup 0";
    assert_eq!(runs.join(", ").replace('"', ""), expected);
}
