//! Changes whose cost once followed the table.

use ontograph_indexer::{Cost, Silent};

use crate::rig::{World, options};

const STILL: &str = "SETTINGS max_bytes_to_merge_at_max_space_in_pool = 0";

async fn cost_of(world: &World, change: &str) -> Cost {
    world.sql(change).await;
    world.index().await.cost
}

#[tokio::test]
async fn a_joined_row_finds_its_node_by_the_lakes_index_where_the_key_is_a_hash() {
    let node = "node_type: A
properties: { id: { type: int64 }, x: { type: int64, source: o.x } }
etl: { source: a, joins: { o: { source: o, on: { a: id } } } }";
    for key in ["generateUUIDv4()", "hex(cityHash64(number))"] {
        let lake = format!(
            "CREATE TABLE a ENGINE ReplacingMergeTree ORDER BY id AS SELECT {key} AS id FROM numbers(150000);
             CREATE TABLE o ENGINE ReplacingMergeTree ORDER BY a AS SELECT id AS a, 1 AS x FROM a LIMIT 1"
        );
        let world = World::stock(&[("nodes/a.yaml", node)], &lake).await;
        world.index().await;
        let cost = cost_of(&world, "INSERT INTO o SELECT a, 2 FROM o").await;
        assert_eq!(world.rows("SELECT x FROM gl_a WHERE x IS NOT NULL").await, ["2"]);
        assert!(cost.read_rows < 75_000, "{key}: {cost:?}");
    }
}

#[tokio::test]
async fn a_rollup_reads_neither_its_old_cells_nor_the_other_times_of_a_path() {
    const ROWS: u64 = 400_000;
    let files = [
        (
            "nodes/a.yaml",
            "node_type: A
properties: { id: { type: int64 }, t: { type: timestamp } }
etl: { source: a, scope: namespaced, version: v }",
        ),
        ("rollups/r.yaml", "{ node: A, time: t, bucket: hour, measures: { n: { count: id } } }"),
    ];
    // One path, with two nodes in each hour. One node in a thousand has no time.
    let lake = format!(
        "CREATE TABLE a (id Int64, traversal_path String, t Nullable(DateTime('UTC')), v UInt64)
         ENGINE ReplacingMergeTree(v) ORDER BY (traversal_path, id) {STILL};
         INSERT INTO a SELECT number, '1/10/', if(number % 1000 = 0, NULL, 1e9 + number * 1800), 1 FROM numbers({ROWS})"
    );
    let world = World::stock(&files, &lake).await;
    let build = world.index().await.cost;
    // The feed, the ledger, the nodes and the groups, and no list of cells.
    assert!(build.written_rows < 3 * ROWS + ROWS / 2 + 1_000, "{build:?}");
    for version in [2, 3] {
        let id = ROWS - 7;
        let change = format!(
            "INSERT INTO a VALUES ({id}, '1/10/', {}, {version})",
            2_000_000_000 + 3600 * version
        );
        let cost = cost_of(&world, &change).await;
        assert!(cost.read_rows < ROWS / 3 && cost.statements <= 32, "{cost:?}");
    }
    let totals = "SELECT sum(n), countIf(bucket > '2033-01-01') FROM gl_r";
    assert_eq!(world.value(totals).await, format!("{} 1", ROWS - ROWS / 1000));

    // The nodes are cloned, and read once.
    world.write("rollups/s.yaml", &files[1].1.replace("hour", "month"));
    world.write("SCHEMA_VERSION", "2");
    let migration = world.indexer().migrate(Default::default(), &options(|_| ()), &Silent).await;
    let cost = migration.unwrap().report.cost;
    assert!(cost.read_rows < ROWS + ROWS / 4 && cost.written_rows < 1_000, "{cost:?}");
    assert_eq!(world.value("SELECT sum(n) FROM gl_s").await, (ROWS - ROWS / 1000).to_string());
}

#[tokio::test]
async fn a_mutation_costs_only_the_parts_that_it_changed() {
    const ROWS: u64 = 200_000;
    let node = "node_type: A
properties: { id: { type: int64 }, x: { type: int64 } }
etl: { source: a, version: v }";
    let lake = format!(
        "CREATE TABLE a (id Int64, x Int64, v UInt8) ENGINE ReplacingMergeTree(v) PARTITION BY id < 0 ORDER BY id
         SETTINGS min_bytes_for_wide_part = 0;
         INSERT INTO a SELECT number - 3, 1, 1 FROM numbers({ROWS})"
    );
    let world = World::stock(&[("nodes/a.yaml", node)], &lake).await;
    // The masks of a part are not relied on if it was first seen in the second in which it was written.
    tokio::time::sleep(std::time::Duration::from_secs(1)).await;
    world.index().await;
    // Comparing the large part would read it, and the ledger, at least three times over.
    let changes = [
        ("ALTER TABLE a UPDATE x = 3 WHERE id = -1", [0, 2], ROWS / 4),
        ("ALTER TABLE a DELETE WHERE id = -2", [1, 1], ROWS / 4),
        ("DELETE FROM a WHERE id = 5", [2, 0], 2 * ROWS + ROWS / 4),
        ("DELETE FROM a WHERE id IN (6, 100000)", [4, -2], 2 * ROWS + ROWS / 2),
    ];
    for (change, [gone, more], most) in changes {
        let cost = cost_of(&world, change).await;
        let expected = format!("{} {}", ROWS as i64 - gone, ROWS as i64 + more);
        assert_eq!(world.value("SELECT count(), sum(x) FROM gl_a").await, expected);
        assert!(cost.read_rows < most && cost.written_rows < 100, "{change}: {cost:?}");
    }
}
