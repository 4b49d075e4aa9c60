//! The invalidation log, as an operator meets it: `--from`, `--to`, `--only`, `invalidate`, `status`.

use ontograph_indexer::Watermark;
use serde_json::{Value, json};

use crate::rig::{Rights, World, items};
use crate::support::assert_mentions;

fn status(world: &World, consumer: &str) -> Value {
    let all = world.run(&["status", "--format", "json"]).success();
    let mut rows =
        serde_json::Deserializer::from_str(&all).into_iter::<Value>().map(Result::unwrap);
    let is_wanted = |row: &Value| row["consumer"] == consumer;
    let found =
        rows.find_map(|it| it.as_array().cloned().unwrap_or(vec![it]).into_iter().find(is_wanted));
    found.unwrap_or_else(|| panic!("{all}"))
}

/// How many nodes were written.
fn index(world: &World, arguments: &[&str]) -> u64 {
    let report = world.run(&[&["index", "--format", "csv"], arguments].concat()).success();
    let written =
        report.lines().find_map(|line| line.strip_prefix("Item,node,")?.split(',').next());
    written.map_or(0, |count| count.parse().unwrap())
}

#[tokio::test]
async fn a_join_that_waited_for_its_source_is_whole_after_a_window() {
    let node = "node_type: Item
properties: { id: { type: int64 }, name: { type: string, source: tag.name } }
etl: { source: items, joins: { tag: { source: tags, on: { parent_id: id } } } }";
    let lake = items::table("items") + &items::table("tags");
    let world = World::new(Rights::All, &[items::SCHEMA, (items::ITEM.0, node)], &lake).await;
    let tag = "INSERT INTO tags (id, name, parent_id, _siphon_replicated_at) VALUES";
    world.sql(&format!("{tag} (1, 'early', 1, '2020-01-01')")).await;
    index(&world, &[]);
    world.sql(&format!("{tag} (2, 'late', 2, '2024-02-02')")).await;
    index(&world, &[]);
    items::put_at(&world, "(1, '', NULL, '2024-02-02'), (2, '', NULL, '2024-02-02')").await;
    index(&world, &["--from", "2024-02-01"]);
    index(&world, &[]);
    assert_eq!(items::graph(&world).await, "1:early 2:late");
}

#[tokio::test]
async fn a_window_takes_its_rows_once_and_leaves_the_rest_logged() {
    let world = items::world(Rights::Least).await;
    items::put_at(&world, "(9, 'z', NULL, '2020-01-01')").await;
    index(&world, &[]);
    let rows = "(1, 'a', 9, '2024-01-01'), (2, 'b', NULL, '2024-01-31 23:59:59.999999'),
                (3, 'c', NULL, '2024-02-01'), (4, 'd', NULL, '2024-03-01')";
    items::put_at(&world, rows).await;

    assert_eq!(index(&world, &["--from", "2024-02-01", "--to", "2024-03-01"]), 1);
    assert_eq!(items::graph(&world).await, "3:c 9:z");
    let (january, march) =
        (["2024-01-01T00:00:00Z", "2024-01-31T23:59:59.999999999Z"], "2024-03-01T00:00:00Z");
    assert_eq!(status(&world, "Item")["pending"], json!([january, [march, march]]));

    world.sql("OPTIMIZE TABLE items FINAL").await;
    assert_eq!(index(&world, &["--to", "2024-02-01"]), 2);
    assert_eq!(index(&world, &["--to", "2024-03-01"]), 0);
    assert_eq!(index(&world, &[]), 1);
    assert_eq!(items::graph(&world).await, "1:a 2:b 3:c 4:d 9:z 1>9");
    assert_eq!(status(&world, "Item")["pending"], json!([]));
    assert_mentions(world.run(&["index", "--from", "7"]).stderr, &["`items`", "a time"]);
}

#[tokio::test]
async fn a_first_build_can_go_window_by_window() {
    let world = items::world(Rights::Least).await;
    items::put_at(
        &world,
        "(1, 'a', 2, '2023-01-01'), (2, 'b', NULL, '2024-01-01'), (3, 'c', NULL, '2025-01-01')",
    )
    .await;
    assert_eq!(index(&world, &["--from", "2024-01-01", "--to", "2025-01-01"]), 1);
    assert_eq!(items::graph(&world).await, "2:b");
    assert_eq!(index(&world, &["--to", "2024-01-01"]), 1);
    world.sql("DELETE FROM items WHERE id = 2").await;
    assert_eq!(index(&world, &["--from", "2025-01-01"]), 1);
    assert_eq!(index(&world, &[]), 0);
    assert_eq!(items::graph(&world).await, "1:a 3:c 1>2");
}

#[tokio::test]
async fn rows_on_the_border_of_a_batch_are_written_once() {
    let world = items::world(Rights::Least).await;
    let mut total = 0;
    // A streamed build of two ranges and a row; then a batch, a row more, and two batches.
    for count in [101, 5, 6, 10] {
        world
            .sql(&format!("{} SELECT number, 'a', 1 FROM numbers({total}, {count})", items::PUT))
            .await;
        assert_eq!(index(&world, &["--batch-rows", "5"]), count);
        total += count;
        let stored =
            "SELECT count(), uniqExact(id), (SELECT count() FROM v1_gl_edge) FROM v1_gl_item";
        assert_eq!(world.value(stored).await, format!("{total} {total} {total}"));
    }
}

#[tokio::test]
async fn only_some_consumers_are_refreshed_and_the_others_lose_nothing() {
    let world = items::world(Rights::Least).await;
    world.write(
        "nodes/twin.yaml",
        "node_type: Twin\nproperties: { id: { type: int64 } }\netl: { source: items }",
    );
    let twins = async || world.rows("SELECT id FROM gl_twin").await.join(" ");
    items::put(&world, "(1, 'a', NULL)").await;
    index(&world, &["--only", "Item"]);
    assert_eq!((items::graph(&world).await, twins().await), ("1:a".into(), String::new()));
    index(&world, &[]);

    items::put(&world, "(2, 'b', 1)").await;
    index(&world, &["--only", "CHILD_OF"]);
    items::delete(&world, 1).await;
    world.sql("OPTIMIZE TABLE items FINAL").await;
    index(&world, &["--only", "Item"]);
    assert_eq!((items::graph(&world).await, twins().await), ("2:b 2>1".into(), "1".into()));
    assert_ne!(status(&world, "Twin")["pending"], json!([]));
    index(&world, &["--only", "Twin"]);
    assert_eq!(twins().await, "2");
    assert_mentions(world.run(&["index", "--only", "Twim"]).failure(2), &["did you mean `Twin`"]);
}

#[tokio::test]
async fn invalidate_has_a_range_written_again() {
    let world = items::world(Rights::Least).await;
    assert_mentions(world.run(&["invalidate", "Item"]).failure(1), &["no graph"]);
    items::put_at(
        &world,
        "(1, 'a', 7, '2024-01-01'), (2, 'b', 7, '2024-01-02'), (3, 'c', 7, '2024-01-03')",
    )
    .await;
    index(&world, &[]);
    world.sql("TRUNCATE graph.v1_gl_item; TRUNCATE graph.v1_gl_edge").await;
    assert_eq!(index(&world, &[]), 0);

    let (from, to) = ("2024-01-02T00:00:00Z", "2024-01-03T00:00:00Z");
    assert_mentions(
        world.run(&["invalidate", "items", "--from", from, "--to", to]).success(),
        &["Item"],
    );
    assert_eq!(status(&world, "Item")["pending"], json!([[from, to]]));
    assert_eq!(index(&world, &[]), 2);
    assert_eq!(items::graph(&world).await, "2:b 3:c 2>7 3>7");
    assert_eq!(index(&world, &[]), 0);
    assert_eq!(index(&world, &["--full", "--only", "Item"]), 3);
    assert_eq!(items::graph(&world).await, "1:a 2:b 3:c 1>7 2>7 3>7");

    world.run(&["invalidate", "Item", "--from", to, "--to", from]).failure(2);
    world.run(&["invalidate", "Item", "--from", "7"]).failure(2);
    world.run(&["invalidate", "Nothing"]).failure(2);
}

#[tokio::test]
async fn ten_thousand_invalidations_take_a_few_statements() {
    let world = items::world(Rights::Least).await;
    let fill = "INSERT INTO items (id, _siphon_replicated_at) SELECT number, toDateTime(number) FROM numbers(20000)";
    world.sql(fill).await;
    world.index().await;
    world.sql("TRUNCATE graph.v1_gl_item").await;

    // One is made by the command. The others are copies of its record, at every other second.
    let second = Some(Watermark::Time(1_000_000_000));
    world.indexer().invalidate("Item", second, second).await.unwrap();
    let copies = "INSERT INTO graph.ontograph_state
        SELECT concat(name, number), replaceAll(value, '[1000000000,1000000000]', format('[{0},{0}]', (number * 2 + 1) * 1000000000)),
            _version, _deleted
        FROM graph.ontograph_state, numbers(1, 9999) AS copies WHERE startsWith(name, 'invalidation/')";
    world.sql(copies).await;
    let cost = world.index().await.cost;
    assert_eq!(world.value("SELECT count() FROM gl_item WHERE id % 2 = 1").await, "10000");
    assert!(cost.statements <= 40, "{cost:?}");
    assert_eq!(world.index().await.written, []);
}

#[tokio::test]
async fn status_shows_how_far_each_consumer_has_come() {
    let world = items::world(Rights::Least).await;
    assert_mentions(world.run(&["status"]).failure(1), &["no graph", "ontograph index"]);
    items::put_at(
        &world,
        "(1, 'a', 7, '2024-01-01'), (2, 'b', 7, '2024-01-02'), (3, 'c', 7, '2024-01-03')",
    )
    .await;
    index(&world, &[]);
    let mut shown = status(&world, "Item");
    assert!(shown["last_run"].take().is_string());
    let expected = json!({
        "consumer": "Item", "rows": 3, "threshold": "2024-01-03T00:00:00Z", "pending": [],
        "lake_changed": false, "lag_seconds": 0, "last_run": null, "last_error": null, "unfit": {},
    });
    assert_eq!(shown, expected);

    world.sql("DELETE FROM items WHERE id = 3").await;
    assert_eq!(status(&world, "Item")["lake_changed"], true);
    index(&world, &[]);
    let shown = status(&world, "Item");
    assert_eq!((&shown["rows"], &shown["threshold"]), (&json!(2), &expected["threshold"]));
}
