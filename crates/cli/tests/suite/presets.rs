//! Each replicator's tables, as it makes and fills them.

use crate::rig::items::ITEM;
use crate::rig::{Rights, World};

/// Each step is rows of `items`, and must lead to the same graph whoever replicates it: a snapshot;
/// an update, a cleared reference and a delete; the deleted row again, and a repeat of old rows.
async fn replicate(preset: &str, table: &str, steps: [&str; 3]) {
    let schema = format!("settings: {{ etl: {{ preset: {preset} }} }}");
    let graphs = ["1:a 2:b 3:c 2>1 3>1", "1:x 2:b 1>2", "1:x 2:b 3:y 1>2 3>2"];
    for merges in [false, true] {
        let lake = format!(
            "CREATE TABLE items {table} SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1"
        );
        let world = World::new(Rights::Least, &[("schema.yaml", &schema), ITEM], &lake).await;
        for (rows, graph) in steps.into_iter().zip(graphs) {
            world.sql(&format!("INSERT INTO items VALUES {rows}")).await;
            if merges {
                world.sql("OPTIMIZE TABLE items FINAL").await;
            }
            world.index().await;
            assert_eq!(world.items().await, graph, "after {rows}");
        }
    }
}

#[tokio::test]
async fn siphon() {
    let table = "(id Int64, name String, parent_id Nullable(Int64),
        _siphon_replicated_at DateTime64(6, 'UTC'), _siphon_deleted Bool)
        ENGINE ReplacingMergeTree(_siphon_replicated_at, _siphon_deleted) ORDER BY id";
    let steps = [
        "(1, 'a', NULL, 0, false), (2, 'b', 1, 0, false), (3, 'c', 1, 0, false)",
        "(1, 'x', 2, '2024-01-01', false), (2, 'b', NULL, '2024-01-01', false), (3, '', NULL, '2024-01-01', true)",
        "(3, 'y', 2, '2024-01-01 00:00:00.000001', false), (1, 'a', NULL, 0, false)",
    ];
    replicate("siphon", table, steps).await;
}

/// It writes 0 for NULL, and version 0 in a snapshot. Its engine does not know of deletes.
#[tokio::test]
async fn peerdb() {
    let table = "(id Int32, name String, parent_id Int32, _peerdb_synced_at DateTime64(9),
        _peerdb_is_deleted Int8, _peerdb_version Int64) ENGINE ReplacingMergeTree(_peerdb_version) ORDER BY id";
    let steps = [
        "(1, 'a', 0, now64(), 0, 0), (2, 'b', 1, now64(), 0, 0), (3, 'c', 1, now64(), 0, 0)",
        "(1, 'x', 2, now64(), 0, 1700000000000000001), (2, 'b', 0, now64(), 0, 1700000000000000002),
         (3, '', 0, now64(), 1, 1700000000000000003)",
        "(3, 'y', 2, now64(), 0, 1700000000000000004), (1, 'a', 0, now64(), 0, 0)",
    ];
    replicate("peerdb", table, steps).await;
}

/// Its versions need all 64 bits, and its tombstones keep their values.
#[tokio::test]
async fn altinity() {
    let table = "(id UInt32, name Nullable(String), parent_id Nullable(UInt32), _version UInt64, is_deleted UInt8)
        ENGINE ReplacingMergeTree(_version, is_deleted) ORDER BY id";
    let steps = [
        "(1, 'a', NULL, 5, 0), (2, 'b', 1, 5, 0), (3, 'c', 1, 5, 0)",
        "(1, 'x', 2, 18000000000000000001, 0), (2, 'b', NULL, 18000000000000000002, 0),
         (3, 'c', 1, 18000000000000000003, 1)",
        "(3, 'y', 2, 18000000000000000004, 0), (1, 'a', NULL, 5, 0)",
    ];
    replicate("altinity", table, steps).await;
}

/// The version is the position in the database's log, which a snapshot's rows share.
#[tokio::test]
async fn debezium() {
    let table = "(id Nullable(UInt64), name LowCardinality(Nullable(String)), parent_id Nullable(Int64),
        version UInt64, deleted UInt8) ENGINE ReplacingMergeTree(version, deleted) ORDER BY assumeNotNull(id)";
    let steps = [
        "(1, 'a', NULL, 900, 0), (2, 'b', 1, 900, 0), (3, 'c', 1, 900, 0)",
        "(1, 'x', 2, 1000, 0), (2, 'b', NULL, 1001, 0), (3, NULL, NULL, 1002, 1)",
        "(3, 'y', 2, 1003, 0), (1, 'a', NULL, 900, 0)",
    ];
    replicate("debezium", table, steps).await;
}

#[tokio::test]
async fn plain_tables() {
    for engine in ["MergeTree ORDER BY id", "MergeTree ORDER BY tuple()", "Memory"] {
        let lake = format!(
            "CREATE TABLE items (id Int32, name String, parent_id Nullable(Int32)) ENGINE {engine}"
        );
        let world = World::new(Rights::Least, &[ITEM], &lake).await;
        for (change, graph) in [
            ("INSERT INTO items VALUES (1, 'a', NULL), (2, 'b', 1)", "1:a 2:b 2>1"),
            ("INSERT INTO items VALUES (3, 'c', 1)", "1:a 2:b 3:c 2>1 3>1"),
            (
                "ALTER TABLE items UPDATE name = 'x', parent_id = 2 WHERE id = 3; ALTER TABLE items DELETE WHERE id = 2",
                "1:a 3:x 3>2",
            ),
        ] {
            world.sql(change).await;
            world.index().await;
            assert_eq!(world.items().await, graph, "{engine}: {change}");
        }
    }
}
