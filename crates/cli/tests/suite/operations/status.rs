//! `status` and `schema diff --deployed` tell of the graph as it is stored.

use serde_json::{Value, json};

use super::add_property;
use crate::rig::{Rights, World, items};
use crate::support::assert_mentions;

fn first_consumer(world: &World) -> Value {
    let rows = world.run(&["status", "--format", "json"]).success();
    serde_json::from_str::<Value>(&rows).unwrap()[0].take()
}

#[tokio::test]
async fn it_opens_with_the_versions_whatever_the_files_say() {
    let world = items::world(Rights::Least).await;
    items::put(&world, "(1, 'a', NULL)").await;
    world.index().await;
    let opens_with = |lines: &str| {
        let status = world.run(&["status"]);
        assert!(status.stdout.starts_with(lines), "{status:?}");
        assert_eq!(first_consumer(&world)["rows"], 1);
        status.stderr
    };
    assert_eq!(opens_with("Readers see schema version 1.\nconsumer"), "");

    add_property(&world, 1);
    assert_mentions(opens_with("Readers see schema version 1."), &["would store something else"]);
    assert_mentions(world.run(&["index"]).failure(1), &["something else", "property Item.size"]);
    assert_mentions(
        world.run(&["schema", "diff", "--deployed"]).success(),
        &["property Item.size"],
    );
    world.run(&["schema", "check", "--deployed"]).failure(1);

    add_property(&world, 2);
    world.run(&["schema", "check", "--deployed"]).success();
    world.run(&["migrate"]).success();
    opens_with("Readers see schema version 2.\nVersion 1 is stored too: `rollback` returns");
    world.run(&["rollback"]).success();
    let lines = "Readers see schema version 1.\nVersion 2 is stored too: it was rolled back.";
    assert_mentions(opens_with(lines), &["has schema version 2"]);
    world.write(items::ITEM.0, "not: [yaml");
    assert_mentions(opens_with(lines), &["does not load"]);

    // The change is reverted under a new number.
    world.write(items::ITEM.0, items::ITEM.1);
    world.write("SCHEMA_VERSION", "3");
    assert_mentions(world.run(&["migrate"]).success(), &["Nothing to write"]);
    opens_with("Readers see schema version 3.\nVersion 1 is stored too: `rollback` returns");
}

#[tokio::test]
async fn it_says_unknown_where_only_a_run_could_tell() {
    let lake = format!(
        "CREATE TABLE stored ({}) ENGINE Log; CREATE VIEW items AS SELECT * FROM stored",
        items::COLUMNS
    );
    let item = items::ITEM.1.replace("source: items", "source: items\n  key: [id]");
    let world = World::new(Rights::Least, &[items::SCHEMA, (items::ITEM.0, &item)], &lake).await;
    world.index().await;
    world.sql("INSERT INTO stored (id) VALUES (1)").await;
    let consumer = first_consumer(&world);
    assert_eq!([&consumer["lake_changed"], &consumer["lag_seconds"]], [&json!(null); 2]);
    assert_mentions(world.run(&["status"]).success(), &["unknown"]);
}
