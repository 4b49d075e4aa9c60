//! Building beside the old graph, and removing tombstones.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::rig::items::{self, ITEM};
use crate::rig::{Rights, World};
use crate::support::assert_mentions;

#[tokio::test]
async fn a_reader_sees_no_error_and_no_half_built_table_during_a_rebuild() {
    let world = items::world(Rights::Least).await;
    world.sql(&format!("{} SELECT number, 'a', 1 FROM numbers(300)", items::PUT)).await;
    world.index().await;
    world.sql("ALTER TABLE graph.v1_gl_item UPDATE name = 'damaged' WHERE true").await;
    let is_done = AtomicBool::new(false);
    let rebuild = async {
        for _ in 0..3 {
            world.index_with(|it| (it.full, it.batch_rows) = (true, 10)).await;
        }
        is_done.store(true, Ordering::SeqCst);
    };
    let read = async {
        let query =
            "SELECT count(), uniqExact(name), (SELECT count() FROM gl_edge_child_of) FROM gl_item";
        while !is_done.load(Ordering::SeqCst) {
            assert_eq!(world.value(query).await, "300 1 300");
        }
    };
    tokio::join!(read, rebuild);
    assert_eq!(world.value("SELECT DISTINCT name FROM gl_item").await, "a");
}

#[tokio::test]
async fn a_scratch_graph_is_built_beside_and_shown_only_when_it_is_whole() {
    let world = items::world(Rights::Least).await;
    items::put(&world, "(1, 'a', 2), (2, 'b', NULL)").await;
    world.index().await;

    let changed = ITEM.1.replace("CHILD_OF }", "PARENT_OF, direction: incoming }");
    world.write(ITEM.0, &changed.replace("etl:", "  size: { type: int64 }\netl:"));
    assert_mentions(
        world.run(&["migrate", "--dev"]).failure(1),
        &["`size`", "readers keep the old graph"],
    );
    assert_eq!(items::graph(&world).await, "1:a 2:b 1>2");

    world.sql("ALTER TABLE items ADD COLUMN size Int64 DEFAULT id * 10").await;
    let run = world.run(&["migrate", "--dev"]);
    assert_mentions(&run.stderr, &["the ontology has changed"]);
    run.success();
    assert_eq!(world.rows("SELECT id, size FROM gl_item").await, ["1 10", "2 20"]);
    assert_eq!(items::graph(&world).await, "1:a 2:b 2>1");
    let views =
        "SELECT name FROM system.tables WHERE database = currentDatabase() AND engine = 'View'";
    assert_eq!(
        world.rows(views).await,
        ["gl_edge", "gl_edge_parent_of", "gl_item", "traversal_path_changes"]
    );
    assert_eq!(world.index().await.written, []);
}

#[tokio::test]
async fn a_table_that_was_dropped_by_hand_is_built_again() {
    let world = items::world(Rights::Least).await;
    items::put(&world, "(1, 'a', 2)").await;
    world.index().await;
    let tables =
        ["v1_gl_edge", "ontograph_2_ledger_Item", "gl_item", "ontograph_state", "ontograph_queue"];
    for (table, parent) in tables.into_iter().zip(3..) {
        world.sql(&format!("DROP TABLE graph.{table}")).await;
        items::put(&world, &format!("(2, 'b', {parent})")).await;
        world.index().await;
        assert_eq!(items::graph(&world).await, format!("1:a 2:b 1>2 2>{parent}"), "{table}");
    }
}

async fn tombstones(world: &World) -> String {
    let counts = ["v1_gl_item", "v1_gl_edge", "ontograph_1_ledger_Item"]
        .map(|table| format!("(SELECT countIf(_deleted) FROM {table})"));
    world.value(&format!("SELECT {}", counts.join(", "))).await
}

#[tokio::test]
async fn purging_removes_tombstones_and_brings_no_row_back() {
    let world = items::world(Rights::Least).await;
    items::put_at(&world, "(1, 'a', 7, '2024-01-02'), (2, 'b', 7, '2024-01-02')").await;
    world.index().await;
    items::delete(&world, 1).await;
    items::put(&world, "(2, 'b', 8)").await;
    world.index().await;
    assert_eq!(tombstones(&world).await, "1 2 2");

    // While nothing can be merged, the tombstone still hides its row.
    world.sql("SYSTEM STOP MERGES graph.v1_gl_item").await;
    let report = world.index_with(|it| it.purge = true).await;
    assert_mentions(report.warnings.concat(), &["v1_gl_item", "stay for now"]);
    assert_eq!(
        (tombstones(&world).await, items::graph(&world).await),
        ("1 0 0".into(), "2:b 2>8".into())
    );

    // A run purges unasked, once it is due.
    let age = r#"INSERT INTO graph.ontograph_state
        SELECT name, replaceRegexpAll(value, '_at":[0-9]+', '_at":1'), _version + 1, false
        FROM graph.ontograph_state FINAL WHERE name = 'head'"#;
    world.sql(&format!("SYSTEM START MERGES graph.v1_gl_item; {age}")).await;
    world.index().await;
    assert_eq!(
        (tombstones(&world).await, items::graph(&world).await),
        ("0 0 0".into(), "2:b 2>8".into())
    );

    items::put_at(&world, "(1, 'late', 9, '2024-01-01'), (2, 'late', 9, '2024-01-01')").await;
    world.index().await;
    assert_eq!(items::graph(&world).await, "2:b 2>8");
}
