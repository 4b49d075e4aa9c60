//! `max_removed` holds a consumer until its rows are back, or an operator agrees.

use crate::rig::{Rights, World, items};
use crate::support::assert_mentions;

const LOAD: &str = "INSERT INTO items (id, name) SELECT number, 'a' FROM numbers";

async fn world() -> World {
    let world = items::world(Rights::Least).await;
    world.sandbox.write("ontograph.yaml", "max_removed: 0.2");
    world.sql(&format!("{LOAD}(100)")).await;
    world.run(&["index"]).success();
    world
}

async fn count(world: &World) -> String {
    world.value("SELECT count() FROM gl_item").await
}

#[tokio::test]
async fn a_table_that_is_reloaded_keeps_its_rows_meanwhile() {
    let world = world().await;
    world.sql(&format!("TRUNCATE TABLE items; {LOAD}(30)")).await;
    for call in [&["index"][..], &["index", "--full"], &["index"]] {
        assert_mentions(
            world.run(call).failure(1),
            &["70 of its 100 rows", "--accept-removals Item"],
        );
        assert_eq!(count(&world).await, "100", "{call:?}");
    }
    world.sql(&format!("{LOAD}(30, 60)")).await;
    world.run(&["index"]).success();
    assert_eq!(count(&world).await, "90");
    world.run(&["verify"]).success();
}

#[tokio::test]
async fn a_migration_does_not_switch_to_what_it_built_during_a_reload() {
    let world = world().await;
    world.sql(&format!("TRUNCATE TABLE items; {LOAD}(30)")).await;
    let property = "properties:\n  size: { type: int64, expr: 'length(name)' }";
    world.write(items::ITEM.0, &items::ITEM.1.replacen("properties:", property, 1));
    world.write("SCHEMA_VERSION", "2");
    for _ in 0..2 {
        assert_mentions(world.run(&["migrate"]).failure(1), &["70 of its 100 rows"]);
        assert_eq!(count(&world).await, "100");
    }
    world.run(&["migrate", "--accept-removals", "Item"]).success();
    assert_eq!(world.value("SELECT sum(size) FROM gl_item").await, "30");
}

#[tokio::test]
async fn the_share_itself_passes_and_an_operator_can_agree_to_more() {
    let world = world().await;
    let delete = "INSERT INTO items (id, _siphon_deleted) SELECT number, true FROM numbers";
    world.sql(&format!("{delete}(20); {LOAD}(20, 80)")).await;
    world.run(&["index"]).success();
    world.sql(&format!("{delete}(20, 17)")).await;
    world.run(&["index"]).failure(1);
    world.run(&["index", "--accept-removals", "Iten"]).failure(2);
    assert_eq!(count(&world).await, "80");
    world.run(&["index", "--accept-removals", "Item"]).success();
    assert_eq!(count(&world).await, "63");

    // That was for one run.
    world.sql("ALTER TABLE items DELETE WHERE id < 70").await;
    world.run(&["index"]).failure(1);
    world.run(&["index", "--max-removed", "60%"]).success();
    assert_eq!(count(&world).await, "30");
    assert_mentions(world.run(&["index", "--max-removed", "20"]).failure(2), &["such as 20%"]);
}
