//! Only the namespaces that a lake table lists are indexed.

use super::*;
use crate::rig::{Fault, Stops, sweep};
use crate::support::assert_mentions;

const LIST: &str = "CREATE TABLE enabled (id Int64, root Int64, version UInt64, gone Bool)
    ENGINE ReplacingMergeTree(version, gone) ORDER BY (root, id)";

fn schema(grace: &str) -> String {
    format!(
        "settings:
  hierarchy: {{ table: paths, starts_with_organization: true }}
  enrolment: {{ table: enabled, id: root, version: version, deleted: gone, grace: {grace} }}"
    )
}

async fn world(grace: &str, listed: &str) -> World {
    let lake = format!("{LAKE}; {LIST}; INSERT INTO enabled VALUES {listed}");
    let world = World::new(Rights::Least, &files(), &lake).await;
    world.write(SCHEMA.0, &schema(grace));
    world.index().await;
    world
}

async fn enrol(world: &World, namespace: i64, version: u32, is_listed: bool) {
    let row = format!("({namespace}, {namespace}, {version}, {})", !is_listed);
    world.sql(&format!("INSERT INTO enabled VALUES {row}")).await;
}

/// After a run. The edges and the buckets must be those of the same tasks.
async fn tasks(world: &World) -> String {
    world.index().await;
    assert_verified(world).await;
    let linked = "SELECT source_id FROM gl_edge WHERE relationship_kind = 'LINKS'";
    assert_eq!(world.rows(linked).await, world.rows("SELECT id FROM gl_task WHERE id != 2").await);
    let titles = |view| format!("SELECT traversal_path, title FROM {view}");
    assert_eq!(world.rows(&titles("gl_weekly")).await, world.rows(&titles("gl_task")).await);
    world.rows("SELECT concat(id, toString(labels)) FROM gl_task").await.join(" ")
}

const OF_20: &str = "1['label'] 2[]";
const OF_20_AND_10: &str = "1['label'] 2[] 70001['secret label'] 70002[]";

#[tokio::test]
async fn namespaces_join_leave_and_move() {
    let world = world("30d", "(20, 20, 1, false)").await;
    assert_eq!(tasks(&world).await, OF_20);
    assert_eq!(search(&world, "secret (a|b|c|label)").await, [""; 0]);
    world.run(&["doctor"]).success();
    enrol(&world, 10, 1, true).await;
    assert_eq!(tasks(&world).await, OF_20_AND_10);

    // One moves from a listed namespace to another, and that into a listed one.
    world.sql("INSERT INTO paths VALUES (11, '7/12/11/', 2)").await;
    assert_eq!(tasks(&world).await, "1['label'] 2[] 70001['secret label']");
    world.sql("INSERT INTO paths VALUES (12, '77/20/12/', 3), (11, '77/20/12/11/', 3)").await;
    assert_eq!(tasks(&world).await, format!("{OF_20_AND_10} 70003[]"));

    enrol(&world, 20, 2, false).await;
    assert_eq!(tasks(&world).await, "70001['secret label']");
    assert_eq!(world.indexer().erasures().await.unwrap(), []);
    put_task(&world, "(3, '77/20/', 0, 'while away', 1, 1)").await;
    world.index_with(|it| it.full = true).await;
    world.sql("TRUNCATE TABLE enabled").await;
    assert_eq!(tasks(&world).await, "");
    enrol(&world, 20, 3, true).await;
    assert_eq!(tasks(&world).await, "1['label'] 2[] 3[] 70002[] 70003[]");
}

#[tokio::test]
async fn a_leaver_is_erased_after_its_grace_and_can_still_come_back() {
    let world = world("0s", "(20, 20, 1, false), (10, 10, 1, false)").await;
    let of_ten = r"secret (a|b|label)|\b7000[124]\b|\b7/10/";
    assert!(!search(&world, of_ten).await.is_empty());
    enrol(&world, 10, 2, false).await;
    assert_eq!(tasks(&world).await, OF_20);
    world.index().await;
    assert_eq!(search(&world, of_ten).await, [""; 0]);
    assert_mentions(world.run(&["erase", "--list"]).success(), &["10 ", "left the enrolment"]);

    enrol(&world, 10, 3, true).await;
    assert_eq!(tasks(&world).await, OF_20_AND_10);
    assert_eq!(world.indexer().erasures().await.unwrap(), []);
}

#[tokio::test]
async fn a_migration_brings_the_setting_and_a_rollback_takes_it_away() {
    let lake = format!("{LAKE}; {LIST}; INSERT INTO enabled VALUES (20, 20, 1, false)");
    let world = World::new(Rights::Least, &files(), &lake).await;
    let all = tasks(&world).await;
    world.write(SCHEMA.0, &schema("30d"));
    assert_mentions(world.run(&["index"]).failure(1), &["enrolment"]);
    world.write("SCHEMA_VERSION", "2");
    world.run(&["migrate"]).success();
    assert_eq!(tasks(&world).await, OF_20);
    world.run(&["rollback"]).success();
    world.write(SCHEMA.0, SCHEMA.1);
    world.write("SCHEMA_VERSION", "1");
    assert_eq!(tasks(&world).await, all);
}

#[tokio::test]
async fn a_version_without_the_setting_shows_the_erased_leavers_at_once() {
    let world = world("0s", "(20, 20, 1, false), (10, 10, 1, false)").await;
    enrol(&world, 10, 2, false).await;
    world.index().await;
    world.index().await;
    assert_eq!(world.indexer().erasures().await.unwrap().len(), 1);
    world.write(SCHEMA.0, SCHEMA.1);
    world.write("SCHEMA_VERSION", "2");
    world.run(&["migrate"]).success();
    assert_eq!(world.rows("SELECT id FROM gl_task").await.join(" "), "1 2 70001 70002 70003");
}

#[tokio::test]
async fn status_shows_a_list_that_is_held() {
    let world = world("30d", "(20, 20, 1, false)").await;
    world.sql("TRUNCATE TABLE enabled").await;
    world.run(&["index", "--max-removed", "20%"]).failure(1);
    let status = world.indexer().status().await.unwrap().consumers;
    let of = |name: &str| status.iter().find(|it| it.name == name).unwrap();
    assert_mentions(of("enabled").last_error.as_ref().unwrap(), &["--accept-removals enabled"]);
    assert_eq!(of("Task").has_unseen_changes, Some(true));
}

#[tokio::test]
async fn a_run_that_is_cut_loses_no_change_of_the_list() {
    let world = world("30d", "(20, 20, 1, false), (10, 10, 1, false)").await;
    let mut stops = Stops::new(Fault::Cut).at_writes().one_in(sweep::stride(17, 7));
    for version in 2.. {
        let is_listed = version % 2 == 1;
        enrol(&world, 10, version, is_listed).await;
        let index = async |it: Indexer| it.index(&options(|_| ()), &Silent).await;
        let Some(statement) = stops.next(&world, index).await else { break };
        assert_eq!(
            tasks(&world).await,
            if is_listed { OF_20_AND_10 } else { OF_20 },
            "{statement}"
        );
    }
}

#[tokio::test]
async fn a_joiner_costs_what_it_holds() {
    const JOBS: u64 = 400_000;
    let job = "{ node_type: Job, properties: { id: { type: int64 } }, etl: { source: jobs, version: version } }";
    let lake = format!(
        "{LIST}; INSERT INTO enabled SELECT number, number, 1, false FROM numbers(1, 40);
         CREATE TABLE paths (id Int64, traversal_path String, version UInt64) ORDER BY id;
         INSERT INTO paths SELECT number, concat('1/', number, '/'), 1 FROM numbers(1, 100);
         CREATE TABLE jobs AS paths ENGINE ReplacingMergeTree(version) ORDER BY (traversal_path, id);
         INSERT INTO jobs SELECT number, concat('1/', 1 + intDiv(number * 100, {JOBS}), '/'), 1 FROM numbers({JOBS})"
    );
    let world = World::stock(&[(SCHEMA.0, &schema("30d")), ("nodes/job.yaml", job)], &lake).await;
    world.index().await;
    for (version, is_listed, jobs) in [(1, true, "164000"), (2, false, "160000")] {
        enrol(&world, 70, version, is_listed).await;
        let cost = world.index().await.cost;
        assert_eq!(world.value("SELECT count() FROM gl_job").await, jobs);
        // One scan of the source or of the ledger would break this.
        assert!(cost.read_rows < JOBS / 2, "{cost:?}");
    }
}
