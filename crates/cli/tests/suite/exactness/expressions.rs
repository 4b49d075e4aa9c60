//! What an author's SQL reads besides its row.

use super::{NODE, ids_after, node, world};
use crate::rig::until;
use crate::support::{assert_mentions, unique_database};

#[tokio::test]
async fn what_reads_the_clock_is_compared_on_every_run() {
    let function = unique_database("is_open");
    let lake = format!(
        "CREATE FUNCTION {function} AS at -> at > now();
         CREATE TABLE a (id Int64, ends DateTime, open Bool ALIAS ends > now()) ENGINE = MergeTree ORDER BY id;
         CREATE VIEW running AS SELECT * FROM a WHERE ends > now()"
    );
    let world = world("ends: { type: timestamp }", "source: a", &lake).await;
    let sources = [
        "source: a, where: ends > now()",
        &format!("source: a, where: {function}(ends)"),
        "source: a, where: open",
        "source: running",
        "source: a, where: id IN (SELECT id FROM a WHERE open)",
        "type: query, select: id, from: a, where: ends > now()",
    ];
    for (name, etl) in ["B", "C", "D", "E", "F", "G"].iter().zip(sources) {
        world.write(
            &format!("nodes/{name}.yaml"),
            &node("", etl).replace(": A\n", &format!(": {name}\n")),
        );
    }
    world.write(
        "rollups/open.yaml",
        "{ node: A, time: ends, bucket: day, where: ends > now(), measures: { n: { count: id } } }",
    );
    let counts = "SELECT (SELECT count() FROM merge('^gl_[b-g]$')), (SELECT sum(n) FROM gl_open)";
    world.index().await;
    // A run on a busy machine can outlast the row, so it gets more time until one does not.
    for seconds in [3, 10, 60] {
        world
            .sql(&format!(
                "TRUNCATE TABLE a; INSERT INTO a VALUES (1, now() + {seconds}), (2, now() + 9999)"
            ))
            .await;
        world.index().await;
        if world.value(counts).await == "12 2" {
            break;
        }
    }
    assert_eq!(world.value(counts).await, "12 2");
    let ended = format!("SELECT count() FROM {}.running", world.sandbox.lake);
    until(async || world.value(&ended).await == "1").await;
    world.index().await;
    assert_eq!(world.value(counts).await, "6 1");
    let nodes = world.index().await.written.into_iter().filter(|it| it.name != "open");
    assert_eq!(nodes.count(), 0, "only differences are written");
    world.sql(&format!("DROP FUNCTION {function}")).await;
}

#[tokio::test]
async fn a_table_after_in_is_followed_and_an_idle_run_reads_neither() {
    let lake =
        "CREATE TABLE a ENGINE = MergeTree ORDER BY id AS SELECT number AS id FROM numbers(50000);
                CREATE TABLE wanted (id UInt64) ENGINE = MergeTree ORDER BY id";
    let world = world("", "source: a, where: id IN wanted", lake).await;
    assert_eq!(ids_after(&world, "INSERT INTO wanted VALUES (1)").await, ["1"]);
    assert!(world.index().await.cost.read_rows < 25_000);
    assert_eq!(
        ids_after(&world, "TRUNCATE TABLE wanted; INSERT INTO wanted VALUES (2)").await,
        ["2"]
    );
}

#[tokio::test]
async fn an_edit_that_changes_only_how_rows_are_stored_writes_them_again() {
    let lake = "CREATE TABLE a (id Int64, shop Int64, sku Int64, v UInt64) ENGINE = ReplacingMergeTree(v) ORDER BY id;
                CREATE TABLE offers (id Int64, shop Int64, sku Int64, price Int64) ENGINE = ReplacingMergeTree ORDER BY id;
                INSERT INTO a VALUES (1, 10, 20, 1); INSERT INTO offers VALUES (100, 10, 20, 999)";
    let properties =
        "v: { type: int64 }, price: { type: int64, source: offer.price, nullable: true }";
    let etl =
        |on: &str| format!("source: a, joins: {{ offer: {{ source: offers, on: {{ {on} }} }} }}");
    let world = world(properties, &etl("shop: shop, sku: sku"), lake).await;
    world.index().await;
    world.write(NODE, &node(properties, &etl("sku: sku, shop: shop")));
    ids_after(&world, "INSERT INTO a VALUES (1, 10, 20, 2)").await;
    assert_eq!(world.value("SELECT v, price FROM gl_a").await, "2 999");
}

#[tokio::test]
async fn a_default_that_old_parts_look_up_on_each_read_is_followed() {
    let lake =
        "CREATE TABLE a (id Int64) ENGINE = MergeTree ORDER BY id; INSERT INTO a VALUES (1), (2);
                CREATE TABLE wanted (id Int64, yes UInt8) ENGINE = Join(ANY, LEFT, id)";
    let world = world("", "source: a, where: yes", lake).await;
    let lookup = format!("joinGet('{}.wanted', 'yes', id)", world.sandbox.lake);
    world.sql(&format!("ALTER TABLE a ADD COLUMN yes UInt8 DEFAULT {lookup}")).await;
    assert_eq!(ids_after(&world, "INSERT INTO wanted VALUES (1, 1)").await, ["1"]);
    assert_eq!(ids_after(&world, "INSERT INTO wanted VALUES (2, 1)").await, ["1", "2"]);
}

#[tokio::test]
async fn a_default_in_the_primary_key_is_looked_up_once() {
    let lake = "CREATE TABLE zones (id Int64, zone String) ENGINE = Join(ANY, LEFT, id);
                INSERT INTO zones VALUES (1, 'north')";
    let world = world("zone: { type: string }", "source: a, key: [id]", lake).await;
    let lookup = format!("joinGet('{}.zones', 'zone', id)", world.sandbox.lake);
    world
        .sql(&format!(
            "CREATE TABLE a (id Int64, zone String DEFAULT {lookup}) ENGINE = MergeTree ORDER BY (zone, id)"
        ))
        .await;
    world.sql("INSERT INTO a (id) SELECT number FROM numbers(50000)").await;
    world.index().await;
    world.sql("INSERT INTO zones VALUES (2, 'south')").await;
    assert!(world.index().await.cost.read_rows < 25_000);
    let in_lake = format!("SELECT id, zone FROM {}.a WHERE zone != ''", world.sandbox.lake);
    assert_eq!(world.rows(&in_lake).await, ["1 north"]);
    assert_eq!(world.rows("SELECT id, zone FROM gl_a WHERE zone != ''").await, ["1 north"]);
}

#[tokio::test]
async fn an_expression_over_several_rows_is_refused_outside_a_query() {
    let lake = "CREATE TABLE a (id Int64) ENGINE = MergeTree ORDER BY id; INSERT INTO a VALUES (1), (2), (4)";
    let world = world("", "source: a", lake).await;
    for (word, expression) in [
        ("OVER", "rank() OVER (ORDER BY id)"),
        ("arrayJoin", "arrayJoin([1, id])"),
        ("aggregate function", "1 + sumIf(id, id > 1)"),
    ] {
        let property = format!("n: {{ type: int64, expr: '{expression}' }}");
        world.write(NODE, &node(&property, "source: a"));
        assert_mentions(world.run(&["index"]).failure(1), &[word, "`type: query`"]);
        world.drop_graph().await;
    }
    let chain = "(WITH RECURSIVE r AS (SELECT id FROM a WHERE id = 1 UNION ALL \
                 SELECT a.id FROM a JOIN r ON a.id = r.id + 1) SELECT id FROM r)";
    let etl = format!("type: query, select: 'id, count() OVER () AS n', from: '{chain}'");
    world.write(NODE, &node("n: { type: int64 }", &etl));
    world.index().await;
    assert_eq!(world.rows("SELECT id, n FROM gl_a").await, ["1 2", "2 2"]);
}

#[tokio::test]
async fn a_value_that_changes_only_its_type_has_changed() {
    let lake = "CREATE TABLE a (id Int64, x Dynamic) ENGINE = ReplacingMergeTree ORDER BY id";
    let world = world("", "source: a, where: dynamicType(x) = 'String'", lake).await;
    assert_eq!(ids_after(&world, "INSERT INTO a SELECT 1, toInt64(1)").await, [""; 0]);
    assert_eq!(ids_after(&world, "INSERT INTO a SELECT 1, '1'").await, ["1"]);
}

#[tokio::test]
async fn a_query_is_refused_where_it_would_see_rows_that_are_not_current() {
    let lake = "CREATE TABLE a (id Int64, kept Array(Int64)) ENGINE = MergeTree ORDER BY id;
                CREATE TABLE plain (id Int64) ENGINE = MergeTree ORDER BY id;
                CREATE TABLE kept (id Int64, yes Bool) ENGINE = ReplacingMergeTree ORDER BY id;
                CREATE TABLE wanted AS kept; SYSTEM STOP MERGES wanted;
                INSERT INTO a VALUES (1, [2]), (2, [2]), (3, [2]); INSERT INTO plain VALUES (1), (2);
                INSERT INTO wanted VALUES (1, true), (2, true), (3, true); INSERT INTO wanted VALUES (1, false)";
    let world = world("", "source: a", lake).await;
    let query = |filter: &str| {
        let etl = format!("type: query, select: id, from: a, where: \"{filter}\"");
        world.write(NODE, &node("", &etl));
    };
    for (filter, fix) in [
        ("(id, true) IN wanted", "`IN (SELECT * FROM wanted)`"),
        ("id IN (SELECT id FROM merge('^wanted$'))", "a `Merge` table"),
    ] {
        query(filter);
        assert_mentions(world.run(&["index"]).failure(1), &[fix]);
        world.drop_graph().await;
    }
    for other in ["plain", "kept"] {
        query(&format!("(id, true) IN (SELECT * FROM wanted) AND id IN {other}"));
        world.index().await;
        assert_eq!(world.rows("SELECT id FROM gl_a").await, ["2"]);
        world.drop_graph().await;
    }
}

#[tokio::test]
async fn unclear_text_in_deleted_fails_a_run_only_while_its_row_is_current() {
    let lake = "CREATE TABLE a (id Int64, gone String, v UInt64) ENGINE = ReplacingMergeTree(v) ORDER BY id;
                SYSTEM STOP MERGES a;
                INSERT INTO a VALUES (1, 'maybe', 1), (2, 'maybe', 1); INSERT INTO a VALUES (1, 'no', 2), (2, 'yes', 2)";
    let world = world("", "source: a, deleted: gone", lake).await;
    assert_eq!(ids_after(&world, "SELECT 1").await, ["1"]);
    assert_eq!(ids_after(&world, "INSERT INTO a VALUES (1, 'late', 0)").await, ["1"]);
    world.sql("INSERT INTO a VALUES (3, 'maybe', 1)").await;
    assert_mentions(world.run(&["index"]).failure(1), &["`gone`", "no flag, sign or time"]);
    assert_eq!(ids_after(&world, "INSERT INTO a VALUES (3, 'no', 2)").await, ["1", "3"]);
    let ends = "from: { id: id, type: A }, to: { id: id, type: A }";
    world.write("edges/is.yaml", &format!("etl: {{ source: a, deleted: gone, {ends} }}"));
    world.run(&["check", "--sources"]).success();
}

#[tokio::test]
async fn the_marks_of_a_query_do_not_speak_for_a_table_in_its_subquery() {
    let lake = "CREATE TABLE a (id Int64, _fivetran_synced DateTime, _fivetran_deleted Bool) ENGINE = MergeTree ORDER BY id;
                CREATE TABLE members (a Int64, _fivetran_synced DateTime, _fivetran_deleted Bool) ENGINE = MergeTree ORDER BY a";
    let etl = "type: query, select: id, from: a, where: id IN (SELECT a FROM members), \
               version: _fivetran_synced, deleted: _fivetran_deleted";
    let world = world("", etl, lake).await;
    assert_mentions(world.run(&["index"]).failure(1), &["`members` may keep every version"]);
}
