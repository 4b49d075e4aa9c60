//! Each replicator's tables, as it makes and fills them.

use ontograph_indexer::Silent;

use crate::rig::items::{self, ITEM};
use crate::rig::{Rights, World, options, sweep};
use crate::support::assert_mentions;

const UNMERGED: &str = "SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1";

/// Each step is rows of `items`, and must lead to the same graph whoever replicates it: a snapshot;
/// an update, a cleared reference and a delete; the deleted row again, and a repeat of old rows.
/// It is played with no setting, and with the `preset` if the replicator has one.
async fn replicate(preset: Option<&str>, table: &str, steps: [impl AsRef<str>; 3]) {
    let named = preset.map(|preset| format!("settings: {{ etl: {{ preset: {preset} }} }}"));
    let graphs = ["1:a 2:b 3:c 2>1 3>1", "1:x 2:b 1>2", "1:x 2:b 3:y 1>2 3>2"];
    let schemas = named.iter().map(String::as_str).chain(["settings: {}"]);
    for (schema, merges) in sweep::sample(schemas.flat_map(|it| [(it, false), (it, true)]), 4) {
        let lake = format!("CREATE TABLE items {table} {UNMERGED}");
        let world = World::new(Rights::Least, &[("schema.yaml", schema), ITEM], &lake).await;
        for (rows, graph) in steps.iter().map(AsRef::as_ref).zip(graphs) {
            world.sql(&format!("INSERT INTO items VALUES {rows}")).await;
            if merges {
                world.sql("OPTIMIZE TABLE items FINAL").await;
            }
            world.index().await;
            assert_eq!(items::graph(&world).await, graph, "{table}\n{schema}\nafter {rows}");
        }
    }
}

/// The same, for a writer that adds `columns`: first a version, and then those that are `live` or `gone`.
async fn replicate_as(preset: Option<&str>, columns: &str, engine: &str, [live, gone]: [&str; 2]) {
    let table = format!(
        "(id Int64, name String, parent_id Nullable(Int64), {columns}) ENGINE {engine} ORDER BY id"
    );
    let steps = [
        format!("(1, 'a', NULL, 5, {live}), (2, 'b', 1, 5, {live}), (3, 'c', 1, 5, {live})"),
        format!("(1, 'x', 2, 6, {live}), (2, 'b', NULL, 7, {live}), (3, 'c', 1, 8, {gone})"),
        format!("(3, 'y', 2, 9, {live}), (1, 'a', NULL, 5, {live})"),
    ];
    replicate(preset, &table, steps).await;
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
    replicate(Some("siphon"), table, steps).await;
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
    replicate(Some("peerdb"), table, steps).await;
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
    replicate(Some("altinity"), table, steps).await;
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
    replicate(Some("debezium"), table, steps).await;
}

#[tokio::test]
async fn altinity_where_the_source_has_an_is_deleted_of_its_own() {
    let columns = "_version UInt64, is_deleted UInt8, _is_deleted UInt8";
    let engine = "ReplacingMergeTree(_version, _is_deleted)";
    replicate_as(Some("altinity"), columns, engine, ["1, 0", "0, 1"]).await;
    let columns = format!("{columns}, __is_deleted UInt8");
    replicate_as(None, &columns, "ReplacingMergeTree(_version)", ["1, 1, 0", "0, 0, 1"]).await;
}

/// As in Altinity's older tables, and those of MaterializedPostgreSQL.
#[tokio::test]
async fn a_sign() {
    let columns = "_version UInt64, _sign Int8, is_deleted Bool";
    replicate_as(
        Some("altinity"),
        columns,
        "ReplacingMergeTree(_version)",
        ["1, true", "-1, false"],
    )
    .await;
}

#[tokio::test]
async fn the_others() {
    for (columns, engine, values) in [
        ("__lsn Nullable(Int64), __deleted String", "MergeTree", ["'false'", "'true'"]),
        (
            "__source_ts_ms Int64, __deleted Nullable(String)",
            "ReplacingMergeTree(__source_ts_ms)",
            ["NULL", "'True'"],
        ),
        (
            "_fivetran_synced DateTime64(9), _fivetran_deleted Bool",
            "ReplacingMergeTree(_fivetran_synced)",
            ["false", "true"],
        ),
        (
            "_airbyte_extracted_at DateTime64(3), _ab_cdc_deleted_at Nullable(String)",
            "ReplacingMergeTree(_airbyte_extracted_at)",
            ["NULL", "'2026-03-01T10:00:00Z'"],
        ),
        (
            "_etl_version UInt128, _etl_deleted UInt8",
            "ReplacingMergeTree(_etl_version, _etl_deleted)",
            ["0", "1"],
        ),
    ] {
        replicate_as(None, columns, engine, values).await;
    }
    let columns = "_peerdb_version Int64, _peerdb_is_deleted Int8";
    replicate_as(Some("peerdb"), columns, "ReplacingMergeTree(_peerdb_version)", ["0", "1"]).await;
}

fn node(name: &str, etl: &str) -> (String, String) {
    let text =
        format!("node_type: {name}\nproperties: {{ id: {{ type: int64 }} }}\netl: {{ {etl} }}");
    (format!("nodes/{name}.yaml"), text)
}

async fn world_of(files: &[(String, String)], lake: &str) -> World {
    let files: Vec<_> = files.iter().map(|(name, text)| (name.as_str(), text.as_str())).collect();
    World::new(Rights::All, &files, lake).await
}

#[tokio::test]
async fn deleted_may_be_a_flag_a_sign_text_or_a_time() {
    let kinds = [
        ("gone", "UInt8", "0", "1, 2"),
        ("deleted_sign", "Int8", "0", "1"),
        ("row_sign", "Int8", "1", "-1"),
        ("_sign", "UInt8", "1", "255"),
        ("Sign", "String", "'1'", "'-1'"),
        (
            "gone",
            "Nullable(String)",
            "NULL, '', 'f', 'FALSE', '0', 'null', '0000-00-00 00:00:00', '1970-01-01T00:00:00Z'",
            "'t', ' Yes', '1', '2026-03-01', '2026-03-01 10:00:00+02', '1772359200000'",
        ),
        ("gone", "FixedString(5)", "'', 'no'", "'true'"),
        ("gone", "Enum8('no' = 1, 'yes' = 2)", "'no'", "'yes'"),
        ("gone", "Nullable(DateTime64(3))", "NULL, '1970-01-01 00:00:00'", "'2026-03-01 10:00:00'"),
        ("gone", "DateTime('Asia/Tokyo')", "0", "1772359200"),
        ("gone", "Date", "0", "'2026-03-01'"),
    ];
    let (mut files, mut lake) = (Vec::new(), String::new());
    for (at, (column, data_type, live, gone)) in kinds.iter().enumerate() {
        files.push(node(&format!("T{at}"), &format!("source: t{at}, deleted: {column}")));
        let rows = live.split(", ").zip(0..).chain(gone.split(", ").zip(100..));
        let rows: Vec<_> = rows.map(|(value, id)| format!("({id}, {value})")).collect();
        lake += &format!(
            "CREATE TABLE t{at} (id Int64, {column} {data_type}) ORDER BY id; INSERT INTO t{at} VALUES {};",
            rows.join(", ")
        );
    }
    let world = world_of(&files, &lake).await;
    world.run(&["check", "--sources"]).success();
    world.index().await;
    for (at, (column, data_type, live, _)) in kinds.iter().enumerate() {
        let expected: Vec<_> = (0..live.split(", ").count()).map(|id| id.to_string()).collect();
        assert_eq!(
            world.rows(&format!("SELECT id FROM gl_t{at}")).await,
            expected,
            "{column} {data_type}"
        );
    }
}

#[tokio::test]
async fn text_that_says_neither_fails_its_source_by_name() {
    let lake = "CREATE TABLE a (id Int64, state String) ORDER BY id; INSERT INTO a VALUES (1, 'no'), (2, 'removed')";
    let world = world_of(&[node("A", "source: a, deleted: state")], lake).await;
    assert_mentions(world.run(&["index"]).failure(1), &["`state` of `a`", "no flag, sign or time"]);
}

const PEERS: &str = "
    CREATE TABLE a (id Int64, b_id Int64, _peerdb_version Int64, _peerdb_is_deleted Int8)
    ENGINE ReplacingMergeTree(_peerdb_version) ORDER BY id;
    CREATE TABLE b AS a;
    SYSTEM STOP MERGES a; SYSTEM STOP MERGES b;
    INSERT INTO a VALUES (1, 1, 1, 0), (2, 1, 1, 0), (3, 2, 1, 0); INSERT INTO a VALUES (2, 1, 2, 1);
    INSERT INTO b VALUES (1, 0, 1, 0), (2, 0, 1, 0); INSERT INTO b VALUES (2, 0, 2, 1);";

#[tokio::test]
async fn what_the_author_leaves_out_is_recognized_unless_the_preset_is_none() {
    let query = "type: query, select: a.id AS id, from: a JOIN b ON a.b_id = b.id";
    let mut files = vec![
        node("Plain", "source: a"),
        node("Versioned", "source: a, version: _peerdb_version"),
        node("Own", "source: a, deleted: id = 3"),
        node("Joined", query),
    ];
    let ids = "SELECT (SELECT arraySort(groupArray(id)) FROM gl_plain), (SELECT arraySort(groupArray(id)) FROM gl_versioned),
               (SELECT arraySort(groupArray(id)) FROM gl_own), (SELECT arraySort(groupArray(id)) FROM gl_joined)";
    let world = world_of(&files, PEERS).await;
    world.index().await;
    assert_eq!(world.value(ids).await, "[1,3] [1,3] [1] [1]");

    files.push(("schema.yaml".into(), "settings: { etl: { preset: none } }".into()));
    let (recognized, world) = (world, world_of(&files, PEERS).await);
    world.index().await;
    assert_eq!(world.value(ids).await, "[1,2,3] [1,2,3] [1,2] [1,2,3]");
    recognized.write("schema.yaml", "settings: { etl: { preset: none } }");
    assert_mentions(recognized.run(&["index"]).failure(1), &["would store something else"]);
}

#[tokio::test]
async fn an_applications_own_columns_are_not_taken_for_a_replicators() {
    let lake = "CREATE TABLE a (id Int64, version Int64, deleted Bool, is_deleted Bool, _sign Int8) ORDER BY id;
                INSERT INTO a VALUES (1, 1, true, true, -1)";
    let world = world_of(&[node("A", "source: a")], lake).await;
    world.index().await;
    assert_eq!(world.value("SELECT id FROM gl_a").await, "1");
}

/// Link 10 is pointed elsewhere, and link 11 is deleted, by a tombstone that holds only its key.
const LOG: &str = "
    CREATE TABLE log (id Int64, a Int64, b Int64, _airbyte_raw_id UUID DEFAULT generateUUIDv4(),
        _airbyte_extracted_at DateTime64(3), _ab_cdc_deleted_at Nullable(DateTime))
    ENGINE MergeTree ORDER BY _airbyte_raw_id;
    INSERT INTO log (id, a, b, _airbyte_extracted_at, _ab_cdc_deleted_at)
    VALUES (10, 1, 1, 1, NULL), (11, 2, 1, 1, NULL), (10, 1, 2, 2, NULL), (11, 0, 0, 2, 2);
    CREATE VIEW seen AS SELECT * FROM log;
    CREATE VIEW keyless AS SELECT * EXCEPT id FROM log;
    CREATE TABLE a ENGINE MergeTree ORDER BY id AS SELECT number AS id FROM numbers(1, 2)";

#[tokio::test]
async fn links_and_joins_over_a_log_of_versions_go_by_its_id_or_are_refused() {
    for source in ["log", "seen", "keyless"] {
        let joining = format!(
            "node_type: A\nproperties: {{ id: {{ type: int64 }}, bs: {{ type: 'int64[]', source: j.b }} }}\n\
             etl: {{ source: a, joins: {{ j: {{ source: {source}, on: {{ a: id }}, many: true }} }} }}"
        );
        let link = format!(
            "etl: {{ source: {source}, from: {{ id: a, type: A }}, to: {{ id: b, type: A }} }}"
        );
        let files = [("nodes/a.yaml".into(), joining), ("edges/links.yaml".into(), link)];
        let world = world_of(&files, LOG).await;
        if source == "keyless" {
            assert_mentions(
                world.run(&["index"]).failure(1),
                &["LINKS: ", "A: ", "primary key as `key`"],
            );
            continue;
        }
        world.index().await;
        assert_eq!(world.value("SELECT source_id, target_id FROM gl_edge").await, "1 2");
        assert_eq!(world.rows("SELECT id, bs FROM gl_a").await, ["1 [2]", "2 []"]);
    }
}

#[tokio::test]
async fn a_query_over_a_log_of_versions_reads_its_current_rows_or_needs_a_version() {
    let (version, deleted) = ("version: _airbyte_extracted_at", "deleted: _ab_cdc_deleted_at");
    let keyless = "CREATE VIEW numbered AS SELECT id AS number, * EXCEPT id FROM log";
    for (from, is_keyed) in
        [("id, from: log", true), ("id, from: seen", true), ("number AS id, from: numbered", false)]
    {
        let (query, lake) = (format!("type: query, select: {from}"), format!("{LOG}; {keyless}"));
        let mut world = world_of(&[node("A", &query)], &lake).await;
        if !is_keyed {
            assert_mentions(
                world.run(&["index"]).failure(1),
                &["may keep every version", "Airbyte"],
            );
            world = world_of(&[node("A", &format!("{query}, {version}, {deleted}"))], &lake).await;
        }
        world.index().await;
        assert_eq!(world.value("SELECT id FROM gl_a").await, "10");
    }
}

#[tokio::test]
async fn a_source_that_keeps_no_rows_names_the_table_that_does() {
    let lake = "
        CREATE TABLE inlet (id Int64) ENGINE Null; CREATE TABLE pipe AS inlet; CREATE TABLE sink AS inlet;
        CREATE TABLE `kept rows` (id Int64) ORDER BY id;
        CREATE MATERIALIZED VIEW one TO pipe AS SELECT id FROM inlet;
        CREATE MATERIALIZED VIEW `and two` TO `kept rows` AS SELECT id FROM pipe;
        INSERT INTO inlet VALUES (1)";
    let files = [
        node("Direct", "source: inlet"),
        node("Joined", "source: kept rows, joins: { more: { source: pipe, on: { id: id } } }"),
        node("Queried", "type: query, select: id, from: inlet"),
        node("Lost", "source: sink"),
        node("Viewed", "source: one"),
        node("Right", "source: kept rows"),
    ];
    let world = world_of(&files, lake).await;
    let report = world.indexer().index(&options(|_| ()), &Silent).await.unwrap();
    let mut failures: Vec<_> = report.failures().collect();
    failures.sort_by_key(|it| &it.consumer);
    assert_eq!(
        failures.iter().map(|it| &it.consumer).collect::<Vec<_>>(),
        ["Direct", "Joined", "Lost", "Queried", "Viewed"]
    );
    for failure in failures {
        let help =
            if failure.consumer == "Lost" { "no view" } else { "its views fill `kept rows`" };
        assert_mentions(failure, &["engine Null", help]);
    }
    assert_eq!(world.value("SELECT id FROM gl_right").await, "1");
    let checked = world.run(&["check", "--sources"]);
    assert_mentions(
        checked.stdout.clone() + &checked.failure(1),
        &["keeps no rows", "`kept rows`"],
    );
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
            assert_eq!(items::graph(&world).await, graph, "{engine}: {change}");
        }
    }
}
