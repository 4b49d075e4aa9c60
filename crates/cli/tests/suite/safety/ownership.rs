//! Only what has our mark is dropped or replaced.

use ontograph_indexer::{Indexer, Silent};

use super::{LAKE, SCHEMA, TASK, WEEKLY, move_to_version, world};
use crate::rig::{Rights, World, options};
use crate::support::assert_mentions;

const TABLES: &str = "SELECT name, uuid FROM system.tables WHERE database = currentDatabase()";

async fn put_table(world: &World, name: &str) {
    world.sql(&format!("CREATE TABLE graph.{name} ORDER BY id AS SELECT 7 AS id")).await;
}

#[tokio::test]
async fn a_name_that_is_taken_is_refused_before_anything_is_written() {
    let world = World::new(Rights::Least, &[SCHEMA, TASK, WEEKLY], LAKE).await;
    world.sql(&format!("CREATE DATABASE {}", world.sandbox.graph)).await;
    for name in [
        "gl_task",
        "gl_edge_links",
        "gl_weekly_states",
        "v1_gl_edge",
        "traversal_path_changes",
        "ontograph_queue",
        "ontograph_state",
        "ontograph_lease_4",
    ] {
        put_table(&world, name).await;
        let before = world.rows(TABLES).await;
        assert_mentions(world.run(&["index"]).failure(1), &[&format!("the name `{name}`")]);
        assert_eq!(world.rows(TABLES).await, before);
        assert_eq!(world.value(&format!("SELECT id FROM {name}")).await, "7");
        world.sql(&format!("DROP TABLE graph.{name}")).await;
    }
    world.index().await;

    // A copy has our comment, but under another name.
    world.sql("CREATE TABLE graph.v2_gl_task AS graph.v1_gl_task").await;
    world.write("SCHEMA_VERSION", "2");
    for call in [&["migrate", "--dry-run"][..], &["migrate"]] {
        assert_mentions(world.run(call).failure(1), &["the name `v2_gl_task`"]);
    }
    assert_eq!(world.value("EXISTS v2_gl_edge").await, "0");
}

#[tokio::test]
async fn tables_with_names_like_ours_outlast_every_command() {
    let world = world(&[WEEKLY]).await;
    let names = [
        "ontograph_1_backup",
        "ontograph_1_next_notes",
        "ontograph_2_ledger_Task",
        "ontograph_9_verify_1_notes",
        "ontograph_fence_1",
        "ontograph_paths_mine",
        "ontograph_repair_notes",
        "v1_notes",
    ];
    for name in names {
        put_table(&world, name).await;
    }
    world.run(&["index", "--full"]).success();
    world.run(&["verify"]).success();
    // One of our views goes from the ontology, and the user has put their own in its place.
    world.sql("DROP VIEW graph.gl_weekly; CREATE VIEW graph.gl_weekly AS SELECT 7 AS id").await;
    std::fs::remove_file(world.sandbox.folder.path().join("ontology").join(WEEKLY.0)).unwrap();
    move_to_version(&world, 2);
    assert_mentions(world.run(&["rollback"]).failure(1), &["the name `gl_weekly`"]);
    world.write("SCHEMA_VERSION", "3");
    world.run(&["migrate", "--prune"]).success();
    assert_eq!(world.value("EXISTS v1_gl_task").await, "0");
    for name in names.into_iter().chain(["gl_weekly"]) {
        assert_eq!(world.value(&format!("SELECT id FROM {name}")).await, "7", "{name}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_name_that_is_taken_during_a_build_is_not_replaced() {
    let world = World::new(Rights::Least, &[SCHEMA, TASK], LAKE).await;
    let index = async |it: Indexer| it.index(&options(|_| ()), &Silent).await;
    let outcome =
        world.race(|it| it.fills("v1_gl_task"), index, async || put_table(&world, "gl_task").await);
    assert_mentions(outcome.await.unwrap_err(), &["the name `gl_task`"]);
    assert_eq!(world.value("SELECT id FROM gl_task").await, "7");
}
