//! What a lightweight `DELETE` can hide from a run that reads only its masks.

use std::time::Duration;

use ontograph_indexer::Silent;

use super::{NODE, node};
use crate::rig::{Rights, World, options, sweep};

const TABLE: &str =
    "CREATE TABLE a (id Int64, x Int64, v UInt8) ENGINE ReplacingMergeTree(v) ORDER BY id
    SETTINGS min_bytes_for_wide_part = 0;
    INSERT INTO a SELECT number, 0, 1 FROM numbers(1, 5)";

/// A file's time is in whole seconds, so the masks of a younger part are not relied on.
const OLD_ENOUGH: Duration = Duration::from_secs(1);

async fn indexed(rights: Rights, age: Duration) -> World {
    let files = [(NODE, &*node("x: { type: int64 }", "source: a, version: v"))];
    let world = World::new(rights, &files, TABLE).await;
    tokio::time::sleep(age).await;
    world.index().await;
    world
}

async fn rows_after(world: &World, change: &str) -> String {
    world.sql(change).await;
    world.index().await;
    world.rows("SELECT id, x FROM gl_a").await.join(", ")
}

#[tokio::test]
async fn other_mutations_beside_a_delete_are_followed() {
    for rights in sweep::sample([Rights::All, Rights::Least], 2) {
        let world = indexed(rights, OLD_ENOUGH).await;
        let steps = [
            ("DELETE FROM a WHERE id = 1", "2 0, 3 0, 4 0, 5 0"),
            (
                "ALTER TABLE a UPDATE x = 7 WHERE id = 2; DELETE FROM a WHERE id = 3",
                "2 7, 4 0, 5 0",
            ),
            // That brings a row back.
            (
                "ALTER TABLE a UPDATE _row_exists = 1 WHERE id IN (1, 2); DELETE FROM a WHERE id = 4",
                "1 0, 2 7, 5 0",
            ),
            ("INSERT INTO a VALUES (5, 9, 2)", "1 0, 2 7, 5 9"),
            ("DELETE FROM a WHERE id = 2; OPTIMIZE TABLE a FINAL", "1 0, 5 9"),
        ];
        for (change, expected) in steps {
            assert_eq!(rows_after(&world, change).await, expected, "{change}");
        }
    }
}

#[tokio::test]
async fn an_update_that_the_server_has_forgotten_is_followed() {
    for age in [Duration::ZERO, OLD_ENOUGH] {
        let world = indexed(Rights::All, age).await;
        let of_lake = format!("database = '{}'", world.sandbox.lake);
        world
            .sql(&format!("ALTER TABLE a UPDATE x = 7 WHERE id = 2; KILL MUTATION WHERE {of_lake}"))
            .await;
        let listed = format!("SELECT count() FROM system.mutations WHERE {of_lake}");
        assert_eq!(world.value(&listed).await, "0");
        assert_eq!(rows_after(&world, "DELETE FROM a WHERE id > 2").await, "1 0, 2 7");
    }
}

#[tokio::test]
async fn a_merge_that_drops_the_masked_rows_during_a_run_hides_none() {
    let world = indexed(Rights::All, OLD_ENOUGH).await;
    world.sql("DELETE FROM a WHERE id > 1").await;
    let run = world.race(
        |it| it.fills("_queue") && it.sql().contains("_row_exists"),
        async |it| it.index(&options(|_| ()), &Silent).await,
        async || world.sql("OPTIMIZE TABLE a FINAL").await,
    );
    assert_eq!(run.await.unwrap().failures().count(), 0);
    assert_eq!(world.rows("SELECT id FROM gl_a").await, ["1"]);
}

#[tokio::test]
async fn more_masked_rows_than_fit_in_a_step_are_all_removed() {
    let world = indexed(Rights::All, OLD_ENOUGH).await;
    world.sql("DELETE FROM a WHERE id > 1").await;
    world.index_with(|it| it.batch_rows = 1).await;
    assert_eq!(world.rows("SELECT id FROM gl_a").await, ["1"]);
}
