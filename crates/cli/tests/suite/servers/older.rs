//! Releases other than the embedded one. `.ci/older` runs the suite on those that are supported.

use ontograph_indexer::Silent;

use crate::rig::{Answer, Proxy, Rights, items, options};
use crate::support::{run, warehouse};

#[tokio::test]
#[ignore = "needs `.ci/older`"]
async fn the_suite_runs_on_the_release_that_was_asked_for() {
    let release = std::env::var("ONTOGRAPH_TEST_RELEASE").unwrap();
    assert!(warehouse().version().await.unwrap().starts_with(&format!("{release}.")));
}

/// On 25.8, `CLONE AS` looks for its table in the current database.
#[tokio::test]
async fn a_migration_and_a_replacing_load_copy_their_own_tables() {
    let world = items::world(Rights::All).await;
    items::put(&world, "(1, 'a', 2)").await;
    world.index().await;
    world.write("SCHEMA_VERSION", "2");
    world.run(&["migrate"]).success();
    assert_eq!(world.value("SELECT id, name FROM v2_gl_item").await, "1 a");

    world.sandbox.write("items.csv", "id,name\n3,c\n");
    world.run(&["load", "--replace", "items.csv"]).success();
    world.index().await;
    assert_eq!(items::graph(&world).await, "3:c");
}

#[tokio::test]
async fn a_server_before_25_8_is_refused_in_one_sentence() {
    let world = items::world(Rights::All).await;
    // Like a very old one, it understands nothing else that we ask.
    let old = Proxy::new(world.connection(), |request| match request.sql().as_str() {
        "SELECT version()" => Answer::rows("24.8.14.39\n"),
        _ => Answer::error(115),
    });
    let sentence = "ClickHouse 24.8.14.39 is too old: ontograph needs 25.8 or later";
    let said = run(&mut world.command_through(old.connection(), &["index"])).failure(1);
    assert_eq!(said, format!("error: {sentence}\n"));
    let called = world.indexer_through(old.connection()).index(&options(|_| ()), &Silent).await;
    assert_eq!(called.unwrap_err().to_string(), sentence);
}
