//! A lake may lack an optional domain. It may not lack a part of one, or lose one unnoticed.

use crate::rig::{Rights, World};
use crate::support::assert_mentions;

const FILES: [(&str, &str); 5] = [
    ("schema.yaml", "domains: { Sales: { optional: true } }"),
    (
        "nodes/book.yaml",
        "node_type: Book\nproperties: { id: { type: int64 } }\netl: { source: books }",
    ),
    (
        "nodes/shop.yaml",
        "node_type: Shop\ndomain: Sales\nproperties: { id: { type: int64 } }\netl: { source: shops }",
    ),
    (
        "nodes/till.yaml",
        "node_type: Till\ndomain: Sales\nproperties: { id: { type: int64 } }\netl: { source: tills }",
    ),
    (
        "edges/sells.yaml",
        "etl: { source: stock, from: { id: shop, type: Shop }, to: { id: id, type: Book } }",
    ),
];

fn tables(names: &[&str]) -> String {
    let rows = "ENGINE = MergeTree ORDER BY id AS SELECT 1::Int64 AS id, 1::Int64 AS shop;";
    names.iter().map(|name| format!("CREATE TABLE {name} {rows}")).collect()
}

/// How many books, shops and edges there are.
async fn counts(world: &World) -> String {
    let count = |view| format!("(SELECT count() FROM gl_{view}) AS {view}");
    world.value(&format!("SELECT {}", ["book", "shop", "edge"].map(count).join(", "))).await
}

#[tokio::test]
async fn it_is_skipped_while_it_has_no_table_and_is_needed_whole_from_then_on() {
    let world = World::new(Rights::All, &FILES, &tables(&["books"])).await;
    let warnings = world.index().await.warnings;
    assert_eq!(warnings.len(), 1, "{warnings:?}");
    assert_mentions(&warnings[0], &["no table of the domain `Sales`"]);
    assert_eq!(counts(&world).await, "1 0 0");
    world.run(&["check", "--sources"]).success();

    world.sql(&tables(&["shops"])).await;
    assert_mentions(world.run(&["index"]).failure(1), &["no table `tills`", "no table `stock`"]);
    world.sql(&tables(&["tills", "stock"])).await;
    world.index().await;
    assert_eq!(counts(&world).await, "1 1 1");
}

#[tokio::test]
async fn its_rows_outlast_its_tables_until_an_operator_agrees() {
    let world =
        World::new(Rights::All, &FILES, &tables(&["books", "shops", "tills", "stock"])).await;
    world.index().await;
    let lose = "DROP TABLE shops; DROP TABLE tills; DROP TABLE stock";
    world.sql(&format!("{lose}; INSERT INTO books VALUES (2, 1)")).await;
    for call in [&["index"][..], &["index", "--full"]] {
        assert_mentions(world.run(call).failure(1), &["--accept-removals 'Sales'"]);
        assert_eq!(counts(&world).await, "2 1 1");
    }
    let status = world.indexer().status().await.unwrap().consumers;
    let held =
        status.iter().filter(|it| it.last_error.as_ref().is_some_and(|it| it.contains("'Sales'")));
    assert_eq!(
        Vec::from_iter(held.map(|it| (it.name.as_str(), it.rows))),
        [("Shop", Some(1)), ("Till", Some(1))]
    );
    let limited = world.run(&["index", "--max-removed", "50%"]).failure(1);
    assert_mentions(limited, &["--accept-removals Shop", "--accept-removals SELLS"]);

    world.sql(&tables(&["shops", "tills", "stock"])).await;
    world.index().await;
    assert_eq!(counts(&world).await, "2 1 1");

    world.sql(lose).await;
    world.run(&["index", "--accept-removals", "Sales"]).success();
    world.index().await;
    assert_eq!(counts(&world).await, "2 0 0");
    let status = world.indexer().status().await.unwrap().consumers;
    assert_eq!(Vec::from_iter(status.iter().map(|it| &it.name)), ["Book"]);
}

#[tokio::test]
async fn one_that_no_node_type_names_is_a_likely_slip() {
    let world = World::new(Rights::All, &FILES, "").await;
    world.write("schema.yaml", "domains: { Sale: { optional: true } }");
    let said = world.run(&["check"]).stderr;
    assert_mentions(said, &["`Sale` has no node types", "did you mean `Sales`?"]);
}
