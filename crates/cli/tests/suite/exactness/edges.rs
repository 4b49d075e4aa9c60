//! Rows that must not be taken for one another: parallel edges, and keys whose hashes collide.

use super::{NODE, node, world};
use crate::rig::{Rights, World, sweep};
use crate::support::assert_mentions;

/// A true collision of the 64-bit SipHash.
const KEYS: [&str; 2] = ["kleepjfpejfgnjmd", "kpnegdkopjgjfmml"];

#[tokio::test]
async fn two_keys_with_one_id_fail_their_type_until_one_is_deleted() {
    let [first, second] = KEYS;
    let cases = [("id", "1000"), ("id", "1"), ("row", "1000"), ("row", "1")];
    for (sorting, batch_rows) in sweep::sample(cases, 4) {
        let lake = format!(
            "CREATE TABLE a (row Int64, id String, v UInt64, d UInt8) ENGINE = ReplacingMergeTree(v, d) ORDER BY {sorting};
             INSERT INTO a VALUES (1, '{first}', 1, 0), (2, '{second}', 1, 0), (3, 'other', 1, 0)"
        );
        let world = World::new(
            Rights::All,
            &[(NODE, &node("key: { type: string, source: id }", "source: a"))],
            &lake,
        )
        .await;
        let index = || world.run(&["index", "--batch-rows", batch_rows]);
        assert_mentions(index().failure(1), &["A: ", first, second]);

        world.sql(&format!("INSERT INTO a VALUES (2, '{second}', 2, 1)")).await;
        index().success();
        assert_eq!(world.rows("SELECT key FROM gl_a").await, [first, "other"]);

        world.sql(&format!("INSERT INTO a VALUES (2, '{second}', 3, 0)")).await;
        assert_mentions(index().failure(1), &KEYS);
        assert_eq!(world.rows("SELECT key FROM gl_a").await, [first, "other"]);
    }
}

#[tokio::test]
async fn a_parallel_edge_keeps_its_id_through_a_change_a_move_and_a_rebuild() {
    let link = "variants: [{ from_node: { type: A }, to_node: { type: A } }, { from_node: { type: B }, to_node: { type: A } }]
properties: { n: { type: int64 } }
etl: { source: links, version: v, from: { id: a, type: A }, to: { id: b, type: A } }";
    let files = [
        ("schema.yaml", "settings: { hierarchy: { table: h } }"),
        (NODE, "{ node_type: A, properties: { id: { type: int64 } } }"),
        ("nodes/b.yaml", "{ node_type: B, properties: { id: { type: int64 } } }"),
        ("edges/link.yaml", link),
    ];
    let lake = "CREATE TABLE h (id Int64, traversal_path String, version UInt64) ORDER BY id;
                CREATE TABLE links (id Int64, traversal_path String, a Int64, b Int64, n Int64, v UInt64) ORDER BY id;
                INSERT INTO h VALUES (10, '1/10/', 1); INSERT INTO links VALUES (1, '1/10/', 1, 2, 5, 1), (2, '1/10/', 1, 2, 6, 1)";
    let world = World::new(Rights::All, &files, lake).await;
    world.index().await;
    let columns =
        "traversal_path, relationship_kind, source_kind, source_id, target_kind, target_id, n";
    world
        .sql(&format!(
            "INSERT INTO graph.v1_gl_edge ({columns}) VALUES ('1/10/', 'LINK', 'B', 1, 'A', 2, 7)"
        ))
        .await;
    let ids = "SELECT DISTINCT edge_id FROM gl_edge_link";
    let before = world.rows(ids).await;
    assert_eq!((before.len(), &*world.value("SELECT count() FROM gl_edge").await), (3, "2"));

    world.sql("INSERT INTO h VALUES (10, '2/10/', 2); INSERT INTO links VALUES (1, '1/10/', 1, 2, 8, 2)").await;
    for full in [false, true] {
        world.index_with(|it| it.full = full).await;
        assert_eq!(world.rows(ids).await, before);
        assert_eq!(
            world.rows("SELECT traversal_path, n FROM gl_edge_link").await,
            ["2/10/ 6", "2/10/ 7", "2/10/ 8"]
        );
    }
    world.run(&["verify"]).success();
    world.sql("ALTER TABLE graph.ontograph_2_claims_gl_edge DELETE WHERE n = 6").await;
    assert_mentions(world.run(&["verify"]).stdout, &["missing: A 1 -LINK-> A 2"]);
}

#[tokio::test]
async fn a_sorting_key_that_need_not_be_unique_loses_no_edge() {
    let lake = "CREATE TABLE a (id Int64) ENGINE = MergeTree ORDER BY id;
                CREATE TABLE keyed (id Int64, a Int64, b Int64, at UInt64) ENGINE = MergeTree ORDER BY a;
                CREATE TABLE keyless (a Int64, b Int64, at UInt64) ENGINE = MergeTree ORDER BY a;
                INSERT INTO keyed VALUES (10, 1, 2, 1), (11, 1, 3, 2), (11, 1, 4, 3)";
    let world = world("", "source: a", lake).await;
    let link = |source: &str| {
        format!(
            "etl: {{ source: {source}, watermark: at, from: {{ id: a, type: A }}, to: {{ id: b, type: A }} }}"
        )
    };
    world.write("edges/link.yaml", &link("keyless"));
    assert_mentions(world.run(&["index"]).failure(1), &["`keyless`", "as `key`"]);
    world.drop_graph().await;
    world.write("edges/link.yaml", &link("keyed"));
    world.index().await;
    assert_eq!(world.rows("SELECT target_id FROM gl_edge").await, ["2", "4"]);

    let join =
        "source: a, joins: { j: { source: keyless, watermark: at, on: { a: id }, many: true } }";
    world.write(NODE, &node("bs: { type: 'int64[]', source: j.b }", join));
    world.drop_graph().await;
    assert_mentions(world.run(&["index"]).failure(1), &["`keyless`", "as `key`"]);
}

#[tokio::test]
async fn rows_that_differ_only_in_a_repeated_hour_are_two_edges() {
    let lake = "CREATE TABLE a (id Int64) ENGINE = MergeTree ORDER BY id;
                CREATE TABLE calls (a Int64, at Array(DateTime('Europe/Berlin'))) ENGINE = MergeTree ORDER BY a;
                INSERT INTO calls VALUES (1, [1698539400]), (1, [1698543000])";
    let world = world("", "source: a", lake).await;
    world.write(
        "edges/called.yaml",
        "{ parallel: true, etl: { source: calls, from: { id: a, type: A }, to: { id: a, type: A } } }",
    );
    world.index().await;
    assert_eq!(world.value("SELECT uniqExact(edge_id) FROM gl_edge_called").await, "2");
}

#[tokio::test]
async fn links_in_a_plain_table_with_versions_lose_no_row_to_its_sorting_key() {
    let lake = "CREATE TABLE a (id Int64) ENGINE = MergeTree ORDER BY id; INSERT INTO a VALUES (1);
                CREATE TABLE keyed (id Int64, a Int64, b Int64, n Int64, v UInt64, gone Bool) ENGINE = MergeTree ORDER BY (a, b);
                CREATE TABLE keyless ENGINE = MergeTree ORDER BY (a, b) EMPTY AS SELECT * EXCEPT id FROM keyed;
                CREATE TABLE own (id Int64, n Int64, v UInt64, gone Bool) ENGINE = MergeTree ORDER BY (id, n);
                INSERT INTO keyed VALUES (10, 1, 2, 7, 1, false), (11, 1, 2, 8, 2, false), (12, 1, 2, 9, 3, false), (12, 1, 2, 9, 4, true);
                INSERT INTO own VALUES (1, 7, 1, false), (1, 8, 2, false), (1, 9, 3, false), (1, 9, 4, true)";
    let world = world("", "source: a", lake).await;
    let marks = "version: v, deleted: gone";
    let join = |source: &str, on: &str| {
        let join = format!("source: {source}, {marks}, on: {{ {on}: id }}, many: true");
        let etl = format!("source: a, joins: {{ j: {{ {join} }} }}");
        world.write(NODE, &node("ns: { type: 'int64[]', source: j.n }", &etl));
    };
    let ends = "from: { id: a, type: A }, to: { id: b, type: A }";
    let link = |key: &str| {
        let etl = format!("source: keyed, {marks}, {ends}, {key}");
        let file = format!("{{ properties: {{ n: {{ type: int64 }} }}, etl: {{ {etl} }} }}");
        world.write("edges/link.yaml", &file);
    };
    link("");
    assert_mentions(world.run(&["index"]).failure(1), &["`key: id` or `key: [a, b]`"]);
    world.drop_graph().await;
    link("key: id");
    for (source, on) in [("keyed", "a"), ("own", "id")] {
        join(source, on);
        world.index().await;
        assert_eq!(world.value("SELECT ns FROM gl_a").await, "[7,8]");
        assert_eq!(world.rows("SELECT n FROM gl_edge_link").await, ["7", "8"]);
        world.drop_graph().await;
    }
    join("keyless", "a");
    assert_mentions(world.run(&["index"]).failure(1), &["`keyless`", "as `key`"]);
}
