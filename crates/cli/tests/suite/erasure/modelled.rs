//! Erasure where joins say whose a row is, references go `by` a property, and a type has two sources.

use super::*;
use crate::support::assert_mentions;

const FILES: [(&str, &str); 3] = [
    (
        "nodes/person.yaml",
        "node_type: Person
tenant_column: account
properties: { id: { type: int64 }, account: { type: string }, name: { type: string } }
etl: [{ source: customers }, { source: staff }]",
    ),
    (
        "nodes/bill.yaml",
        "node_type: Bill
properties: { id: { type: int64 }, traversal_path: { type: string, source: shop.path } }
etl:
  source: bills
  joins: { shop: { source: shops, on: { id: shop } } }
  edges: { payer: { to: Person, as: PAID_BY, by: name } }",
    ),
    (
        "edges/knows.yaml",
        "etl: { source: ties, tenant_column: account, from: { id: a, type: Person }, to: { id: b, type: Person } }",
    ),
];
const LAKE: &str = "
    CREATE TABLE customers (id Int64, account String, name String) ENGINE ReplacingMergeTree ORDER BY id;
    CREATE TABLE staff AS customers;
    INSERT INTO customers VALUES (70001, 'a/b', 'secret'), (2, 'a/b', 'secret too'), (3, 'a', 'cy');
    INSERT INTO staff VALUES (2, 'a', 'bo');
    CREATE TABLE shops (id Int64, path String) ENGINE ReplacingMergeTree ORDER BY id;
    INSERT INTO shops VALUES (1, 'a/'), (2, 'a%2Fb/');
    CREATE TABLE bills (id Int64, shop Int64, payer String) ENGINE ReplacingMergeTree ORDER BY id;
    INSERT INTO bills VALUES (10, 1, 'secret'), (11, 1, 'bo'), (70002, 2, 'cy');
    CREATE TABLE ties (account String, a Int64, b Int64) ENGINE MergeTree ORDER BY a;
    INSERT INTO ties VALUES ('a/b', 70001, 70003), ('a', 2, 3)";
const ALL_EDGES: &str = "SELECT traversal_path, source_id, target_id FROM gl_edge";

#[tokio::test]
async fn a_tenant_named_by_text_leaves_nothing_behind() {
    let world = World::new(Rights::Least, &FILES, LAKE).await;
    world.index().await;
    world.run(&["erase", "--tenant", "a/b", "--yes"]).success();
    assert_eq!(search(&world, r"secret|\b7000\d\b").await, [""; 0]);
    assert_eq!(world.rows("SELECT * FROM gl_person").await, ["2 a bo", "3 a cy"]);
    assert_eq!(world.rows(ALL_EDGES).await, ["a/ 11 2", "a/ 2 3"]);
    assert_verified(&world).await;

    // No ledger knows the bill, and only a joined row says that it is another tenant's now.
    world.sql("INSERT INTO shops VALUES (2, 'a/')").await;
    world.index().await;
    assert_eq!(world.rows(ALL_EDGES).await, ["a/ 11 2", "a/ 2 3", "a/ 70002 3"]);
}

/// With an older version stored. `table` could not be read during the erasure, and is back.
async fn erased_without(table: &str) -> World {
    let world = World::new(Rights::Least, &FILES, LAKE).await;
    world.index().await;
    world.write("SCHEMA_VERSION", "2");
    world.write(
        "nodes/shop.yaml",
        "{ node_type: Shop, properties: { id: { type: int64 } }, etl: { source: shops } }",
    );
    world.run(&["migrate"]).success();
    world.sql(&format!("RENAME TABLE {table} TO away")).await;
    let errors = world.run(&["erase", "--tenant", "a/b", "--yes"]).failure(1);
    assert_mentions(&errors, &["the erasure is unfinished", "version 1", "version 2"]);
    assert!(!errors.contains("Erased `"), "{errors}");
    assert_eq!(world.value("SELECT count() FROM gl_edge WHERE source_id > 70000").await, "0");
    assert_mentions(world.run(&["erase", "--tenant", "a/b"]).stderr, &["unfinished"]);
    world.sql(&format!("RENAME TABLE away TO {table}")).await;
    world
}

#[tokio::test]
async fn an_erasure_is_unfinished_until_each_source_with_a_tenant_column_is_read() {
    for table in ["customers", "ties"] {
        let world = erased_without(table).await;
        world.index().await;
        assert_eq!(search(&world, r"secret|\b7000\d\b").await, [""; 0], "{table}");
        assert_eq!(world.rows(ALL_EDGES).await, ["a/ 11 2", "a/ 2 3"], "{table}");
        assert!(!world.run(&["status"]).stderr.contains("erasure"), "{table}");
    }
}

#[tokio::test]
async fn lifting_an_unfinished_erasure_brings_every_row_back() {
    for table in ["customers", "ties"] {
        let world = erased_without(table).await;
        for command in [&["erase", "--tenant", "a/b", "--lift"][..], &["rollback"]] {
            world.run(command).success();
            let edges = ["a%2Fb/ 70001 70003", "a%2Fb/ 70002 3", "a/ 10 70001", "a/ 2 3"];
            assert_eq!(world.rows(ALL_EDGES).await, edges, "{table} {command:?}");
            assert_eq!(world.rows("SELECT id FROM gl_person").await, ["2", "3", "70001"]);
        }
    }
}

#[tokio::test]
async fn an_empty_table_stands_in_for_an_optional_source_that_is_gone() {
    let optional = |text: &str| {
        let text = text.replace("source: ties", "source: ties, optional: true");
        text.replace("source: customers", "source: customers, optional: true")
    };
    let texts = FILES.map(|(name, text)| (name, optional(text)));
    let files: Vec<_> = texts.iter().map(|(name, text)| (*name, text.as_str())).collect();
    let world = World::new(Rights::Least, &files, LAKE).await;
    world.index().await;
    world.sql("RENAME TABLE ties TO away; DROP TABLE customers").await;
    assert_mentions(world.run(&["erase", "--tenant", "a/b", "--yes"]).failure(1), &["unfinished"]);
    assert_mentions(search(&world, "70001").await.join("\n"), &["ledger_Person", "ledger_KNOWS"]);
    world.sql("CREATE TABLE ties AS away; CREATE TABLE customers AS staff").await;
    world.index().await;
    assert_eq!(search(&world, r"secret|\b7000\d\b").await, [""; 0]);
}

#[tokio::test]
async fn a_later_source_gives_a_node_whose_first_row_is_erased() {
    let item = "node_type: Item
properties: { id: { type: int64 }, traversal_path: { type: string }, name: { type: string } }
etl: [{ source: new }, { source: old, edges: { twin: { to: Item, as: LIKE, by: name } } }]";
    let lake =
        "CREATE TABLE new (id Int64, traversal_path String, name String, twin String) ORDER BY id;
        CREATE TABLE old AS new;
        INSERT INTO new VALUES (1, '7/1/', 'secret', '');
        INSERT INTO old VALUES (1, '8/', 'a', ''), (2, '8/', 'b', 'a')";
    let world = World::new(Rights::Least, &[("nodes/item.yaml", item)], lake).await;
    world.index().await;
    assert!(erase(world.indexer(), "7/").await);
    assert_eq!(search(&world, OF_SEVEN).await, [""; 0]);
    assert_eq!(world.rows("SELECT id, name FROM gl_item").await, ["1 a", "2 b"]);
    assert_eq!(world.rows("SELECT source_id, target_id FROM gl_edge").await, ["2 1"]);
}

#[tokio::test]
async fn a_tenants_edges_do_not_follow_the_namespace_of_that_number() {
    let world = world().await;
    world.sql("INSERT INTO paths VALUES (77, '7/77/', 1)").await;
    world.index().await;
    assert!(erase(world.indexer(), "7/").await);
    let follows = "SELECT traversal_path, source_id FROM gl_edge_follows";
    assert_eq!(world.rows(follows).await, ["77/ 4"]);
}
