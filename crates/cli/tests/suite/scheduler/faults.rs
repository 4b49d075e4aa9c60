//! What a scheduler rides out, and what it says meanwhile.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::instance::{Instance, signal};
use super::{REFRESHES, start};
use crate::rig::items::{self, ITEM, SCHEMA};
use crate::rig::{Answer, Proxy, Rights, World, until};
use crate::support::{Sandbox, assert_mentions, bare_command, run};

#[tokio::test]
async fn a_failing_consumer_backs_off_while_the_others_go_on() {
    let note = "{ node_type: Note, properties: { id: { type: int64 } }, \
        etl: { source: notes, where: \"throwIf(name = 'bad', 'unreadable') = 0\" } }";
    let lake = items::table("items") + &items::table("notes");
    let world = World::new(Rights::All, &[SCHEMA, ITEM, ("nodes/note.yaml", note)], &lake).await;
    world.sql("INSERT INTO notes (id, name) VALUES (1, 'bad')").await;
    let instance = start(&world, &["--every", "1ms"]).await;
    let (errors, runs) =
        ("consumer_errors_total{consumer='Note'}", "runs_total{task='refresh',outcome='failed'}");
    instance.until_metric(errors, 1.0).await;
    assert_mentions(&instance.logged("a consumer failed")[0], &["Note", "unreadable"]);

    items::put(&world, "(1, 'a', NULL)").await;
    instance.until_metric("rows_written_total{type='Item',kind='node'}", 1.0).await;
    until(async || instance.metric(runs) > instance.metric(errors)).await;
    assert_eq!(instance.get("/readyz"), "200 leading");
    // Only a try counts as its last run.
    until(async || {
        let consumers = world.indexer().status().await.unwrap().consumers;
        let last_run = |name| consumers.iter().find(|it| it.name == name).unwrap().last_run;
        last_run("Note").unwrap() + Duration::from_millis(200) < last_run("Item").unwrap()
    })
    .await;
    let of = |metric, consumer| instance.metric(&format!("{metric}{{consumer='{consumer}'}}"));
    assert_eq!([of("pending_ranges", "Item"), of("pending_ranges", "Note")], [Some(0.), Some(1.)]);
    assert!(of("lag_seconds", "Note") > of("lag_seconds", "Item"));

    world.sql("TRUNCATE TABLE notes; INSERT INTO notes (id, name) VALUES (2, 'good')").await;
    instance.until_metric(REFRESHES, 1.0).await;
    assert_eq!(world.value("SELECT id FROM gl_note").await, "2");

    // A statement's id names its run's epoch.
    world.sql("SYSTEM FLUSH LOGS").await;
    let tries = "SELECT uniqExact(splitByChar(':', query_id)[3]) FROM system.query_log \
        WHERE query_id LIKE concat('ontograph:', currentDatabase(), ':%') \
        AND query_kind = 'Insert' AND exception LIKE '%unreadable%'";
    assert_eq!(world.value(tries).await.parse().ok(), instance.metric(errors));
}

#[tokio::test]
async fn it_waits_for_a_server_that_is_away_and_is_not_ready_meanwhile() {
    let world = items::world(Rights::All).await;
    let is_away = Arc::new(AtomicBool::new(true));
    let proxy = Proxy::new(world.connection(), {
        let (is_away, has_left) = (is_away.clone(), AtomicBool::new(false));
        move |request| {
            // It leaves again in the middle of a run, which then cannot give its lease back.
            if request.fills("v1_gl_item") && !has_left.swap(true, Ordering::SeqCst) {
                is_away.store(true, Ordering::SeqCst);
            }
            if is_away.load(Ordering::SeqCst) { Answer::LOST } else { request.forward() }
        }
    });
    items::put(&world, "(1, 'a', NULL)").await;
    let arguments = ["run", "--every", "1h", "--lease", "1h"];
    let instance = Instance::start(world.command_through(proxy.connection(), &arguments)).await;
    instance.until_readiness("503 the connection to ClickHouse").await;
    assert_eq!(instance.get("/livez"), "200 alive");

    is_away.store(false, Ordering::SeqCst);
    instance.until_metric("runs_total{task='refresh',outcome='aborted'}", 1.0).await;
    assert_eq!(instance.metric("ready"), Some(0.0));
    is_away.store(false, Ordering::SeqCst);
    instance.until_metric(REFRESHES, 1.0).await;
    assert_eq!(
        (items::graph(&world).await, instance.get("/readyz")),
        ("1:a".into(), "200 leading".into())
    );
}

#[tokio::test]
async fn a_migration_hands_the_lead_to_the_instance_with_the_new_ontology() {
    let world = items::world(Rights::All).await;
    let old = start(&world, &["--every", "100ms"]).await;
    old.until_metric(REFRESHES, 1.0).await;
    world.write("SCHEMA_VERSION", "2");
    let new = start(&world, &["--every", "100ms"]).await;
    new.until_readiness("503 the graph is at schema version 1").await;

    world.run(&["migrate"]).success();
    new.until_metric(REFRESHES, 1.0).await;
    old.until_readiness("503 the graph is at schema version 2").await;
    let said = old.logged("not ready");
    assert_eq!((said.len(), said[0]["level"].as_str()), (1, Some("error")));
}

#[tokio::test]
async fn it_shares_its_embedded_engine_and_starts_it_again_when_it_dies() {
    let sandbox = Sandbox::new();
    [SCHEMA, ITEM].iter().for_each(|(name, text)| sandbox.write(&format!("ontology/{name}"), text));
    sandbox.write("ontograph.yaml", "{ ontology: ontology, schedule: { refresh: 100ms } }");
    sandbox.write(
        "lake.sql",
        format!("{} {} VALUES (1, 'a', NULL)", items::table("items"), items::PUT),
    );
    let command = |arguments: &[&str]| {
        let mut command = bare_command(sandbox.folder.path());
        command.args(arguments);
        command
    };
    let written = "rows_written_total{type='Item',kind='node'}";
    run(&mut command(&["load", "lake.sql"])).success();
    let instance = Instance::start(command(&["run"])).await;
    instance.until_metric(written, 1.0).await;

    let status = sandbox.folder.path().join(".ontograph/engine/data/status");
    let status = std::fs::read_to_string(status).unwrap();
    let engine = status.lines().find_map(|line| line.strip_prefix("PID: ")).unwrap();
    signal("KILL", engine.parse().unwrap());
    until(async || instance.logged("leading").len() == 2).await;
    run(&mut command(&["sql", "INSERT INTO lake.items (id) VALUES (2)"])).success();
    instance.until_metric(written, 2.0).await;
    instance.stop();
}
