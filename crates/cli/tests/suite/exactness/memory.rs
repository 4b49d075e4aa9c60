//! What a statement must hold at once.

use super::world;

#[tokio::test]
async fn the_size_of_a_batch_bounds_a_comparison() {
    let lake = "CREATE TABLE a (id Int64, v UInt64) ENGINE = ReplacingMergeTree(v) ORDER BY id;
                INSERT INTO a SELECT number * 7 - 1000, 1 FROM numbers(300000)";
    let world = world("", "source: a, version: v", lake).await;
    world.index().await;
    // The first slice, one between, and many that only the ledger has.
    world.sql("DELETE FROM a WHERE id IN (-1000, 699000) OR id > 1959000").await;
    let cost = world.index_with(|it| it.batch_rows = 10_000).await.cost;
    assert_eq!(
        world.value("SELECT count(), min(id), max(id) FROM gl_a").await,
        "279999 -993 1959000"
    );
    assert!(cost.peak_memory < 80_000_000, "{cost:?}");
}

#[tokio::test]
async fn a_key_with_many_rows_and_tombstones_is_not_quadratic() {
    let lake = "CREATE TABLE a (id Int64, v UInt64, d UInt8) ENGINE = MergeTree ORDER BY (id, v);
                INSERT INTO a SELECT 1, number, number % 2 = 0 FROM numbers(8000)";
    let world = world("v: { type: int64 }", "source: a, version: v, deleted: d", lake).await;
    let cost = world.index().await.cost;
    assert_eq!(world.value("SELECT id, v FROM gl_a").await, "1 7999");
    assert!(cost.peak_memory < 80_000_000, "{cost:?}");
}
