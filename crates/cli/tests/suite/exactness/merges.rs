//! What a merge or a dropped part costs, and what it cannot hide.

use ontograph_indexer::Silent;
use ontograph_warehouse::{Engine, EngineOptions};

use super::{NODE, ids_after, node, world};
use crate::rig::{Rights, World, options};
use crate::support::BINARY;

const STILL: &str = "SETTINGS max_bytes_to_merge_at_max_space_in_pool = 0";

#[tokio::test]
async fn a_cleanup_that_the_server_allows_is_followed() {
    let setting = "allow_experimental_replacing_merge_with_cleanup";
    let server_xml = format!("<merge_tree><{setting}>1</{setting}></merge_tree>");
    let engine = Engine::start(EngineOptions { server_xml, ..EngineOptions::new(BINARY) }).unwrap();
    let lake = format!(
        "CREATE TABLE a (id Int64, v UInt64, d UInt8) ENGINE = ReplacingMergeTree(v, d) ORDER BY id {STILL}"
    );
    let files = [(NODE, &*node("", "source: a, version: v"))];
    let world = World::on(&engine.connection(), engine.connection(), &files, &lake).await;
    assert_eq!(ids_after(&world, "INSERT INTO a VALUES (1, 1, 0), (2, 1, 0)").await, ["1", "2"]);
    let cleanup = "INSERT INTO a VALUES (1, 2, 1), (3, 2, 0); OPTIMIZE TABLE a FINAL CLEANUP";
    assert_eq!(ids_after(&world, cleanup).await, ["2", "3"]);

    // The tombstone was read, and the count alone would prove its part whole.
    assert_eq!(
        ids_after(&world, "INSERT INTO a VALUES (2, 5, 1), (4, 1, 0), (5, 1, 0), (6, 1, 0)").await,
        ["3", "4", "5", "6"]
    );
    world.sql("OPTIMIZE TABLE a FINAL CLEANUP").await;
    world.index().await;
    assert_eq!(
        ids_after(&world, "INSERT INTO a VALUES (2, 3, 0)").await,
        ["2", "3", "4", "5", "6"]
    );
}

#[tokio::test]
async fn only_the_blocks_in_doubt_are_compared() {
    const ROWS: u64 = 200_000;
    for ttl in ["", "TTL toDate('2099-01-01') + v"] {
        let lake = format!(
            "CREATE TABLE a (id Int64, v UInt32) ENGINE = ReplacingMergeTree(v) PARTITION BY id < 0 ORDER BY id {ttl} {STILL};
             INSERT INTO a SELECT number, 1 FROM numbers({ROWS})"
        );
        let world = world("", "source: a, version: v", &lake).await;
        world.index().await;
        let mut changes = vec![
            ("INSERT INTO a VALUES (7, 2)", ROWS),
            (
                "INSERT INTO a VALUES (-1, 1); INSERT INTO a VALUES (-2, 1); INSERT INTO a VALUES (-3, 1)",
                ROWS + 3,
            ),
            (
                "ALTER TABLE a DROP PART 'MIDDLE'; INSERT INTO a VALUES (-4, 1); OPTIMIZE TABLE a PARTITION 1 FINAL",
                ROWS + 3,
            ),
            ("ALTER TABLE a DROP PARTITION 1", ROWS),
        ];
        // The large part is proved by its count, and the merge is one that can be trusted.
        changes.extend(ttl.is_empty().then_some(("OPTIMIZE TABLE a FINAL", ROWS)));
        for (change, rows) in changes {
            let middle = format!("SELECT any(_part) FROM {}.a WHERE id = -2", world.sandbox.lake);
            world.sql(&change.replace("MIDDLE", &world.value(&middle).await)).await;
            let cost = world.index().await.cost;
            assert_eq!(world.value("SELECT count() FROM gl_a").await, rows.to_string(), "{change}");
            assert!(cost.read_rows < ROWS / 2, "{ttl} {change}: {cost:?}");
        }
    }
}

#[tokio::test]
async fn a_partition_that_comes_during_a_run_and_goes_before_the_next_leaves_nothing() {
    for source in ["a", "shown"] {
        let lake = "CREATE TABLE a (id Int64) ENGINE = MergeTree PARTITION BY id ORDER BY id;
                    CREATE VIEW shown AS SELECT * FROM a; INSERT INTO a VALUES (1)";
        let world = world("", &format!("source: {source}"), lake).await;
        let report = world.race(
            |request| request.fills("_stage_"),
            async |indexer| indexer.index(&options(|_| ()), &Silent).await,
            async || world.sql("INSERT INTO a VALUES (2)").await,
        );
        report.await.unwrap();
        assert_eq!(world.rows("SELECT id FROM gl_a").await, ["1", "2"]);
        assert_eq!(ids_after(&world, "ALTER TABLE a DROP PARTITION 2").await, ["1"], "{source}");
    }
}

#[tokio::test]
async fn a_repeated_lightweight_update_is_followed_without_a_list_of_parts() {
    let lake = "CREATE TABLE a (id Int64, n Int64) ENGINE = MergeTree ORDER BY id
                SETTINGS enable_block_number_column = 1, enable_block_offset_column = 1, apply_patches_on_merge = 0;
                INSERT INTO a VALUES (1, 0)";
    let world =
        World::new(Rights::Least, &[(NODE, &node("n: { type: int64 }", "source: a"))], lake).await;
    for n in 1..=3 {
        world.sql(&format!("UPDATE a SET n = {n} WHERE id = 1; OPTIMIZE TABLE a FINAL")).await;
        world.index().await;
        assert_eq!(world.value("SELECT n FROM gl_a").await, n.to_string());
    }
}

#[tokio::test]
async fn a_row_that_came_back_unchanged_in_another_part_is_missed_when_it_goes() {
    let lake =
        "CREATE TABLE a (id Int64, x Int64) ENGINE ReplacingMergeTree PARTITION BY id ORDER BY id;
        CREATE TABLE b AS a; INSERT INTO a SELECT number, 0 FROM numbers(5)";
    let world = world("x: { type: int64 }", "source: a", lake).await;
    world.index().await;
    let returns = "ALTER TABLE a DROP PARTITION 1; INSERT INTO a VALUES (1, 0);
        ALTER TABLE a DETACH PARTITION 2; ALTER TABLE a ATTACH PARTITION 2;
        INSERT INTO b VALUES (3, 0); ALTER TABLE a REPLACE PARTITION 3 FROM b;
        ALTER TABLE a MOVE PARTITION 4 TO TABLE b; ALTER TABLE b MOVE PARTITION 4 TO TABLE a";
    assert_eq!(ids_after(&world, returns).await, ["0", "1", "2", "3", "4"]);
    let drops = [1, 2, 3].map(|id| format!("ALTER TABLE a DROP PARTITION {id}")).join(";");
    assert_eq!(ids_after(&world, &drops).await, ["0", "4"]);
    assert_eq!(ids_after(&world, "DELETE FROM a WHERE id = 4").await, ["0"]);
}
