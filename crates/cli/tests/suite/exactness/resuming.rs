//! Work that is taken up again, or only in part, after the lake has changed.

use super::{NODE, node, world};
use crate::rig::{Rights, World};
use crate::support::assert_mentions;

#[tokio::test]
async fn a_first_build_that_stopped_checks_what_it_assumed() {
    let lake = "CREATE TABLE a (k String, id Int64, n Int64, v UInt64) ENGINE = ReplacingMergeTree(v) ORDER BY (k, id);
                INSERT INTO a SELECT concat('k', toString(number % 10)), number, number != 9, 1 FROM numbers(300)";
    let swap = "CREATE TABLE b AS a ENGINE = ReplacingMergeTree(v) ORDER BY id;
                INSERT INTO b SELECT k, id, 1, v FROM a; EXCHANGE TABLES a AND b";
    for mend in [swap, "SYSTEM STOP MERGES a; INSERT INTO a VALUES ('k9', 9, 1, 2)"] {
        let world =
            world("x: { type: int64, expr: 'intDiv(100, n)' }", "source: a, version: v", lake)
                .await;
        assert_mentions(
            world.run(&["index", "--batch-rows", "5"]).failure(1),
            &["Division by zero"],
        );
        world.sql(mend).await;
        world.index().await;
        assert_eq!(world.value("SELECT count(), sum(x) FROM gl_a").await, "300 30000", "{mend}");
    }
}

#[tokio::test]
async fn a_repair_keeps_a_row_that_was_written_again_at_its_new_path() {
    let lake = "CREATE TABLE h (id Int64, traversal_path String, version UInt64) ENGINE = ReplacingMergeTree(version) ORDER BY id;
                CREATE TABLE a (id Int64, traversal_path String, v UInt64, d UInt8) ENGINE = ReplacingMergeTree(v, d) ORDER BY (traversal_path, id);
                INSERT INTO h VALUES (10, '1/10/', 1); INSERT INTO a VALUES (1, '1/10/', 1, 0)";
    let files = [
        ("schema.yaml", "settings: { hierarchy: { table: h } }"),
        (NODE, &node("", "source: a, version: v")),
    ];
    let world = World::new(Rights::All, &files, lake).await;
    world.index().await;
    world.sql("INSERT INTO h VALUES (10, '2/10/', 2); INSERT INTO a VALUES (1, '2/10/', 3, 0), (1, '1/10/', 3, 1)").await;
    world.run(&["repair"]).success();
    assert_eq!(world.value("SELECT id, traversal_path FROM gl_a").await, "1 2/10/");
}
