//! `ontograph run`, as a process. Which task is due when is tested beside the agenda.

mod alerts;
mod faults;
mod instance;
mod replay;
mod tasks;
mod vitals;

use std::net::TcpListener;

use instance::Instance;

use crate::rig::{Rights, World, items, until};
use crate::support::{Sandbox, assert_mentions};

const REFRESHES: &str = "runs_total{task='refresh',outcome='succeeded'}";

async fn start(world: &World, arguments: &[&str]) -> Instance {
    let arguments = [&["run"], arguments].concat();
    Instance::start(world.command_through(world.connection(), &arguments)).await
}

#[tokio::test]
async fn one_instance_leads_and_another_takes_over_when_it_stops_or_dies() {
    let world = items::world(Rights::Least).await;
    items::put(&world, "(1, 'a', NULL)").await;
    // Always late, and with a lease that no test could wait out.
    let arguments = ["--every", "1ms", "--lease", "1h"];
    let first = start(&world, &arguments).await;
    first.until_metric(REFRESHES, 1.0).await;
    assert_eq!([first.get("/readyz"), first.get("/livez")], ["200 leading", "200 alive"]);
    assert!(first.address().starts_with("127.0.0.1:"));

    let second = start(&world, &arguments).await;
    second.until_readiness(&format!("200 standing by for process {} ", first.id())).await;
    world.run(&["index", "--wait", "1m"]).success();
    items::put(&world, "(2, 'b', 1)").await;
    first.until_metric("rows_written_total{type='Item',kind='node'}", 2.0).await;
    assert_eq!(items::graph(&world).await, "1:a 2:b 2>1");
    assert_eq!((second.metric("leader"), second.metric(REFRESHES)), (Some(0.0), None));

    // On another host, only a release would let a successor in.
    let lease = "SELECT comment FROM system.tables \
        WHERE database = currentDatabase() AND name LIKE 'ontograph_scheduler_%'";
    let first_id = first.id();
    first.stop();
    let terms = world.value(lease).await;
    assert!(terms.contains("\"expires\":0") || !terms.contains(&format!("\"pid\":{first_id},")));
    second.until_readiness("200 leading").await;

    let third = start(&world, &arguments).await;
    third.until_readiness("200 standing by").await;
    drop(second);
    items::delete(&world, 2).await;
    until(async || items::graph(&world).await == "1:a").await;
    assert_mentions(world.run(&["status"]).stderr, &[&format!("leading: process {} ", third.id())]);
    let history = world.indexer().history().await.unwrap();
    assert_eq!(history.last().map(|run| (&*run.task, run.written)), Some(("refresh", 1)));
}

#[test]
fn a_wrong_call_is_refused_at_the_start() {
    let sandbox = Sandbox::new();
    let weekly =
        "rollups: { job_duration_weekly: { when: 1h, start_offset: 14d, end_offset: 1h } }";
    for (schedule, cause) in [
        ("", "nothing is scheduled"),
        ("refresh: 0", "longer than 0"),
        ("refresh: soon", "neither an interval"),
        ("verify: '0 0 30 2 *'", "no time that will come"),
        ("refrsh: 1s", "refrsh"),
        ("rollups: { job_duration_weekl: { when: 1h } }", "did you mean `job_duration_weekly`"),
        (weekly, "at least 14d longer"),
        ("refresh: 1s", "workers"),
    ] {
        sandbox.write("ontograph.yaml", format!("schedule: {{ {schedule} }}"));
        assert_mentions(sandbox.run(&["run", "--workers", "0"]).failure(2), &[cause]);
    }
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port().to_string();
    assert_mentions(sandbox.run(&["run", "--listen", &port]).failure(1), &[&port, "--listen"]);

    let refused = sandbox.run(&["run", "--user", "nobody", "--log-format", "json"]).failure(1);
    let line: serde_json::Value = serde_json::from_str(&refused).unwrap();
    assert_eq!(line["level"], "error");
    assert_mentions(&line["message"], &["wrong password"]);
}

#[tokio::test]
async fn the_metrics_count_what_does_not_fit() {
    let node = "node_type: A\nproperties: { id: { type: int64 }, price: { type: int64 } }\netl: { source: a }";
    let lake = "CREATE TABLE a ENGINE = MergeTree ORDER BY id AS SELECT number AS id, 'ask' AS price FROM numbers(2)";
    let world = World::new(Rights::All, &[("nodes/a.yaml", node)], lake).await;
    // Counted before the scheduler starts, which then has nothing to write.
    world.index().await;
    let (instance, series) =
        (start(&world, &["--every", "50ms"]).await, "unfit_rows{consumer='A',name='price'}");
    instance.until_metric(series, 1.0).await;
    assert_eq!(instance.metric(series), Some(2.0));
    world.sql("ALTER TABLE a UPDATE price = '1' WHERE true").await;
    until(async || instance.metric(series).is_none()).await;
}
