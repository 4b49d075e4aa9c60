//! Sources that show the rows of other tables.

use super::{NODE, ids_after, node, world};
use crate::support::{Sandbox, assert_mentions, warehouse};

#[tokio::test]
async fn a_large_view_is_exact_by_default_and_cheap_while_its_tables_rest() {
    const ROWS: u64 = 100_000;
    let elsewhere = Sandbox::new();
    let other = &elsewhere.lake;
    warehouse().execute(format!("CREATE DATABASE {other}")).await.unwrap();
    let lake = format!(
        "CREATE TABLE {other}.t ENGINE = MergeTree ORDER BY id AS SELECT number AS id, number AS v FROM numbers({ROWS});
         CREATE VIEW inner AS SELECT id, abs(v) AS v FROM {other}.t; CREATE VIEW seen AS SELECT * FROM inner"
    );
    let world = world("", "source: seen, version: v, order_by: [id]", &lake).await;
    let index = async || world.index_with(|it| it.batch_rows = 5000).await;
    index().await;
    for _ in 0..2 {
        let idle = index().await;
        assert!(idle.written.is_empty() && idle.cost.read_rows < ROWS / 5, "{idle:?}");
        world
            .sql(&format!(
                "INSERT INTO {other}.t VALUES (2000000, 5); DELETE FROM {other}.t WHERE id = 7"
            ))
            .await;
        // Checksums spare it the copy of all that is the same.
        assert!(index().await.cost.written_rows < ROWS / 20);
        assert_eq!(world.rows("SELECT id FROM gl_a WHERE id IN (7, 2000000)").await, ["2000000"]);
    }
}

#[tokio::test]
async fn a_view_whose_changes_nothing_shows_is_compared_on_every_run() {
    let lake = "CREATE TABLE t (id Int64) ENGINE = Memory; CREATE VIEW seen AS SELECT * FROM t";
    let world = world("", "source: seen", lake).await;
    assert_eq!(ids_after(&world, "INSERT INTO t VALUES (1)").await, ["1"]);
    assert_eq!(ids_after(&world, "TRUNCATE TABLE t; INSERT INTO t VALUES (2)").await, ["2"]);
}

#[tokio::test]
async fn tables_without_one_identity_are_refused_with_the_key_to_set() {
    let lake = "CREATE TABLE t1 (id Int64, n Int64, v UInt64) ENGINE = ReplacingMergeTree(v) ORDER BY id;
                CREATE TABLE t2 AS t1 ENGINE = ReplacingMergeTree(v) ORDER BY (n, id);
                CREATE TABLE both AS t1 ENGINE = Merge(currentDatabase(), '^t[12]$');
                CREATE TABLE passing AS t1 ENGINE = Null; CREATE VIEW empty AS SELECT * FROM passing;
                INSERT INTO t1 VALUES (1, 1, 1); INSERT INTO t2 VALUES (1, 2, 2)";
    let world = world("", "source: both", lake).await;
    assert_mentions(world.run(&["index"]).failure(1), &["behind `both` differ", "as `key`"]);

    world.drop_graph().await;
    world.write(NODE, &node("", "source: empty"));
    assert_mentions(world.run(&["index"]).failure(1), &["`empty`", "keeps no rows"]);

    world.drop_graph().await;
    world.write(NODE, &node("n: { type: int64 }", "source: both, key: id, version: v"));
    world.index().await;
    assert_eq!(world.value("SELECT id, n FROM gl_a").await, "1 2");
}

#[tokio::test]
async fn a_front_that_hides_versions_or_splits_sums_is_refused() {
    let lake = "CREATE TABLE t (id Int64, v UInt64) ENGINE = ReplacingMergeTree(v) ORDER BY id;
                CREATE TABLE narrow (id Int64) ENGINE = Merge(currentDatabase(), '^t$');
                CREATE TABLE relayed AS merge(currentDatabase(), '^t$');
                CREATE TABLE s1 (id Int64, n Int64) ENGINE = SummingMergeTree ORDER BY id; CREATE TABLE s2 AS s1;
                CREATE TABLE yearly AS s1 ENGINE = Merge(currentDatabase(), '^s[12]$');
                CREATE TABLE waiting AS s1 ENGINE = Buffer(currentDatabase(), s1, 1, 99, 99, 99, 99, 9999, 9999);
                INSERT INTO s1 VALUES (1, 10); INSERT INTO s1 VALUES (1, 1); INSERT INTO s2 VALUES (2, 5)";
    let world = world("", "source: t", lake).await;
    let (hidden, split) = ("does not show what tells them apart", "a sum may be in pieces");
    for (source, cause, fix) in [
        ("narrow", hidden, "`version`"),
        ("relayed", hidden, "`key`"),
        ("yearly", split, "`key`"),
        ("waiting", split, "`key`"),
    ] {
        world.write(NODE, &node("", &format!("source: {source}")));
        assert_mentions(world.run(&["index"]).failure(1), &[source, cause, fix]);
        world.drop_graph().await;
    }
    world.write(NODE, &node("n: { type: int64 }", "source: yearly, key: id"));
    world.index().await;
    assert_eq!(world.rows("SELECT id, n FROM gl_a").await, ["1 11", "2 5"]);
}

#[tokio::test]
async fn an_alias_table_has_the_engine_of_its_target() {
    let lake = "CREATE TABLE t (id Int64, n Int64, v UInt64) ENGINE = ReplacingMergeTree(v) ORDER BY id; SYSTEM STOP MERGES t;
                CREATE TABLE other ENGINE = Alias(t) SETTINGS allow_experimental_alias_table_engine = 1;
                INSERT INTO t SELECT number, 1, 2 FROM numbers(9); INSERT INTO t SELECT number, 2, 2 FROM numbers(9);
                INSERT INTO t SELECT number, 0, 1 FROM numbers(9)";
    let world = world("n: { type: int64 }", "source: other", lake).await;
    world.index().await;
    assert_eq!(world.value("SELECT count(), sum(n) FROM gl_a").await, "9 18");
}

#[tokio::test]
async fn a_view_that_applies_waiting_mutations_is_followed() {
    let lake = "CREATE TABLE t (id Int64) ENGINE = MergeTree ORDER BY id; SYSTEM STOP MERGES t;
                CREATE VIEW seen AS SELECT * FROM t SETTINGS apply_mutations_on_fly = 1";
    let world = world("", "source: seen", lake).await;
    assert_eq!(ids_after(&world, "INSERT INTO t VALUES (1), (2)").await, ["1", "2"]);
    let delete = "ALTER TABLE t DELETE WHERE id = 1 SETTINGS mutations_sync = 0";
    assert_eq!(ids_after(&world, delete).await, ["2"]);
}

#[tokio::test]
async fn a_key_alone_does_not_lift_a_refusal_where_engines_mark_rows() {
    let lake = "CREATE TABLE t (id Int64, n Int64, v UInt64, gone UInt8) ENGINE = ReplacingMergeTree(v, gone) ORDER BY id;
                CREATE TABLE t_old AS t ENGINE = MergeTree ORDER BY id;
                CREATE TABLE both AS t ENGINE = Merge(currentDatabase(), '^t(_old)?$');
                CREATE TABLE narrow (id Int64, n Int64, v UInt64) ENGINE = Merge(currentDatabase(), '^t$');
                CREATE TABLE c (id Int64, n Int64, s Int8) ENGINE = CollapsingMergeTree(s) ORDER BY id;
                CREATE TABLE unsigned (id Int64, n Int64) ENGINE = Merge(currentDatabase(), '^c$');
                INSERT INTO t_old VALUES (1, 1, 1, 0), (2, 1, 1, 0); INSERT INTO t VALUES (1, 2, 2, 0), (2, 2, 2, 1)";
    let world = world("", "source: t", lake).await;
    for (etl, fix) in [
        ("source: both, key: id", "a `version` and a `deleted`"),
        ("source: both, key: id, version: v", "a `version` and a `deleted`"),
        ("source: narrow, key: id, version: v", "name the table that keeps the rows"),
        ("source: unsigned, key: id, version: n", "reads each with FINAL"),
    ] {
        world.write(NODE, &node("", etl));
        assert_mentions(world.run(&["index"]).failure(1), &[fix]);
        world.drop_graph().await;
    }
    let etl = "source: both, key: id, version: v, deleted: gone";
    world.write(NODE, &node("n: { type: int64 }", etl));
    world.index().await;
    assert_eq!(world.rows("SELECT id, n FROM gl_a").await, ["1 2"]);
}

#[tokio::test]
async fn a_query_sees_one_row_of_a_key_that_two_merged_tables_keep() {
    let lake = "CREATE TABLE t1 (id Int64, v UInt64, gone UInt8) ENGINE = ReplacingMergeTree(v, gone) ORDER BY id;
                CREATE TABLE t2 AS t1 ENGINE = ReplacingMergeTree((v), gone) ORDER BY (id);
                CREATE TABLE both AS t1 ENGINE = Merge(currentDatabase(), '^t[12]$');
                INSERT INTO t1 VALUES (1, 1, 0), (2, 1, 0), (3, 5, 0); INSERT INTO t2 VALUES (1, 2, 0), (2, 2, 1), (3, 2, 0)";
    let world = world("", "source: both", lake).await;
    for (etl, ids) in [
        ("source: both", &["1", "3"][..]),
        ("type: query, select: b.id * 10 + v AS id, from: both AS b", &["12", "35"]),
        (
            "type: query, select: \"b.id * 10 + (_table = 't2') AS id\", from: both AS b",
            &["10", "11", "20", "30", "31"],
        ),
    ] {
        world.write(NODE, &node("", etl));
        assert_eq!(ids_after(&world, "SELECT 1").await, ids, "{etl}");
        world.drop_graph().await;
    }
}
