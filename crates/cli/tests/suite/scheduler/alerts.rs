//! Brings about the trouble that each alert is for, and shows Prometheus what the scheduler then reports.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::instance::Instance;
use super::replay::{CALM_MINUTES, Course, Scrape, replay};
use super::{REFRESHES, start};
use crate::rig::{Answer, Proxy, Rights, World, items, until};
use crate::support::repository;

const VERIFICATIONS: &str = "run_duration_seconds_count{task='verify'}";
const BOTH: [&str; 2] = ["items", "others"];

fn read(path: &str) -> String {
    std::fs::read_to_string(repository(path)).unwrap()
}

fn alerts() -> BTreeSet<String> {
    let rules = read("deploy/prometheus/alerts.yaml");
    rules.lines().filter_map(|it| it.trim().strip_prefix("- alert: ")).map(Into::into).collect()
}

#[test]
fn the_runbook_has_an_entry_with_a_command_for_each_alert() {
    let runbook = read("docs/runbook.md");
    let entries =
        runbook.split("\n## ").filter(|it| it.starts_with("Ontograph") && it.contains("```sh"));
    assert_eq!(
        entries.map(|it| it.lines().next().unwrap().into()).collect::<BTreeSet<_>>(),
        alerts()
    );
}

async fn world() -> World {
    let schema = "settings: { etl: { preset: siphon }, hierarchy: { table: paths } }";
    let other =
        "{ node_type: Other, properties: { id: { type: int64 } }, etl: { source: others } }";
    let lake = format!(
        "{} ALTER TABLE items ADD COLUMN traversal_path String DEFAULT '1/10/'; CREATE TABLE others AS items;
         CREATE TABLE paths (id Int64, traversal_path String, version UInt64) ORDER BY id;
         INSERT INTO paths VALUES (10, '1/10/', 1);
         INSERT INTO items (id) SELECT number FROM numbers(10); INSERT INTO others (id) VALUES (1)",
        items::table("items")
    );
    let files = [("schema.yaml", schema), items::ITEM, ("nodes/other.yaml", other)];
    let world = World::new(Rights::Least, &files, &lake).await;
    world
        .sandbox
        .write("ontograph.yaml", "{ max_removed: 50%, schedule: { refresh: 1ms, verify: 1ms } }");
    world
}

/// While the `busy` tables get a row, and each of these `counters` of the first instance rises.
async fn course(
    world: &World,
    instances: &[&Instance],
    busy: &[&str],
    counters: &[&str],
) -> Course {
    let scrape = || instances.iter().map(|it| Scrape::of(it)).collect::<Vec<_>>();
    let wait = async || {
        for counter in counters {
            instances[0]
                .until_metric(counter, instances[0].metric(counter).unwrap_or(0.0) + 2.0)
                .await;
        }
    };
    wait().await;
    let earlier = scrape();
    for table in busy {
        world.sql(&format!("INSERT INTO {table} (id) VALUES (1)")).await;
    }
    wait().await;
    Course(earlier.into_iter().zip(scrape()).collect())
}

#[tokio::test]
#[ignore = "needs promtool; run .ci/alerts"]
async fn each_alert_fires_on_its_trouble_and_none_in_calm() {
    let (world, is_down) = (world().await, Arc::new(AtomicBool::new(false)));
    let down = is_down.clone();
    let proxy = Proxy::new(world.connection(), move |it| match down.load(Ordering::SeqCst) {
        true => Answer::LOST,
        false => it.forward(),
    });
    let leader =
        Instance::start(world.command_through(proxy.connection(), &["run", "--lease", "1h"])).await;
    let runs = ["run_duration_seconds_count{task='refresh'}", VERIFICATIONS];
    leader.until_metric(REFRESHES, 1.0).await;
    let calm = course(&world, &[&leader], &BOTH, &runs).await;

    let dashboard: serde_json::Value =
        serde_json::from_str(&read("deploy/grafana/dashboard.json")).unwrap();
    let panels = dashboard["panels"].as_array().unwrap().iter().map(|panel| {
        let query = panel["targets"][0]["expr"].as_str().unwrap();
        (CALM_MINUTES, query.replace("$job", "g").replace("$__rate_interval", "5m"), true)
    });
    let silence = (CALM_MINUTES + 90, "ALERTS".into(), false);
    replay(&calm, &calm, 90, &panels.chain([silence]).collect::<Vec<_>>());

    let mut provoked = BTreeSet::new();
    let mut fires = |names: &[&str], minutes: usize, then: Course| {
        let names = names.iter().map(|it| format!("Ontograph{it}"));
        provoked.extend(names.clone());
        let firing = names.map(|it| format!("ALERTS{{alertname='{it}',alertstate='firing'}}"));
        replay(
            &calm,
            &then,
            minutes,
            &firing.map(|it| (CALM_MINUTES + minutes, it, true)).collect::<Vec<_>>(),
        );
    };
    fires(&["SourceSilent"], 70, course(&world, &[&leader], &["items"], &runs[..1]).await);
    fires(&["LakeSilent"], 40, course(&world, &[&leader], &[], &runs[..1]).await);

    world.sql("ALTER TABLE graph.v1_gl_item UPDATE name = 'tampered' WHERE id = 5").await;
    fires(&["VerifyDiffers"], 2, course(&world, &[&leader], &BOTH, &runs[1..]).await);

    world.sql("TRUNCATE TABLE items").await;
    fires(&["RemovalHeld"], 10, course(&world, &[&leader], &BOTH, &runs[..1]).await);

    world.sql("RENAME TABLE others TO away; INSERT INTO paths VALUES (10, '2/10/', 2)").await;
    fires(
        &["ConsumerFailing", "Lagging", "MovesPending"],
        30,
        course(&world, &[&leader], &[], &runs[..1]).await,
    );

    world.write("SCHEMA_VERSION", "2");
    let newer = start(&world, &[]).await;
    fires(&["VersionMismatch"], 400, course(&world, &[&leader, &newer], &[], &[]).await);

    is_down.store(true, Ordering::SeqCst);
    leader.until_readiness("503").await;
    fires(&["NotReady"], 10, course(&world, &[&leader], &[], &[]).await);

    drop(leader);
    until(async || newer.get("/readyz").contains("version")).await;
    fires(&["NoLeader"], 10, course(&world, &[&newer], &[], &[]).await);

    // A graph whose schedule has no verification.
    let world = self::world().await;
    world.sandbox.write("ontograph.yaml", "schedule: { refresh: 1ms }");
    let unverified = start(&world, &[]).await;
    fires(&["VerifyOverdue"], 25 * 60, course(&world, &[&unverified], &BOTH, &runs[..1]).await);
    assert_eq!(provoked, alerts());
}
