//! A migration or a rebuild leaves the graph that readers see to other runs.

use std::sync::{Arc, Mutex};

use ontograph_indexer::{Error, MigrateOptions, Silent};

use super::add_property;
use crate::rig::{Proxy, Request, Rights, World, beside_a_scheduler, items, options, until};
use crate::support::{assert_mentions, run};

fn fills_second_build(request: &Request) -> bool {
    request.fills("") && request.sql().contains("ontograph_2_")
}

async fn world() -> World {
    let world = items::world(Rights::Least).await;
    items::put(&world, "(1, 'a', NULL), (2, 'b', 1)").await;
    world.index().await;
    world
}

#[tokio::test]
async fn the_live_version_is_refreshed_during_a_migration() {
    let world = world().await;
    let (old, options) = (world.indexer(), options(|_| ()));
    add_property(&world, 2);
    let migrate = async |it: ontograph_indexer::Indexer| {
        it.migrate(MigrateOptions::default(), &options, &Silent).await
    };
    let meanwhile = async || {
        items::put(&world, "(3, 'c', 1)").await;
        items::delete(&world, 2).await;
        old.index(&options, &Silent).await.unwrap();
        assert_eq!(items::graph(&world).await, "1:a 3:c 3>1");
        let status = world.run(&["status"]);
        assert_mentions(&status.stderr, &["building beside"]);
        assert_mentions(
            status.success(),
            &["Readers see schema version 1", "2 is stored too: it is not finished"],
        );
        assert!(matches!(migrate(world.indexer()).await, Err(Error::Busy { .. })));
    };
    let migration = world.race(fills_second_build, migrate, meanwhile).await.unwrap();
    assert_eq!(migration.to.map(|it| it.0), Some(2));
    assert_eq!(items::graph(&world).await, "1:a 3:c 3>1");
    world.run(&["verify"]).success();
}

#[tokio::test]
async fn a_build_spares_threads_only_for_a_scheduler() {
    // The other engines' profile sets `max_threads`, which a run leaves as it is.
    let world = World::stock(&[items::SCHEMA, items::ITEM], &items::table("items")).await;
    items::put(&world, "(1, 'a', NULL), (2, 'b', 1)").await;
    world.index().await;
    let limits = Arc::new(Mutex::new(Vec::new()));
    let seen = limits.clone();
    let proxy = Proxy::new(world.connection(), move |it| {
        if it.fills("") && it.parameter("query_id").is_some_and(|id| id.contains("builder")) {
            seen.lock().unwrap().push(it.parameter("max_threads"));
        }
        it.forward()
    });
    let rebuild = async || {
        let mut command = world.command_through(proxy.connection(), &["index", "--full"]);
        tokio::task::spawn_blocking(move || run(&mut command).success()).await.unwrap();
        let mut limits = std::mem::take(&mut *limits.lock().unwrap());
        limits.dedup();
        limits
    };
    assert_eq!(rebuild().await, [None]);
    let indexer = world.indexer();
    beside_a_scheduler(&world, &indexer, &Silent, async {
        until(async || indexer.status().await.unwrap().scheduler.is_some()).await;
        let all: u64 = world.value("SELECT getSetting('max_threads')").await.parse().unwrap();
        assert_eq!(rebuild().await, [Some((all / 2).max(1).to_string())]);
    })
    .await;
    assert_eq!(items::graph(&world).await, "1:a 2:b 2>1");
}

#[tokio::test]
async fn the_live_build_is_refreshed_during_a_rebuild() {
    let world = world().await;
    let meanwhile = async || {
        items::put(&world, "(2, 'changed', NULL)").await;
        world.sql("OPTIMIZE TABLE items FINAL").await;
        world.index().await;
        assert_eq!(items::graph(&world).await, "1:a 2:changed");
        items::put(&world, "(3, 'later', 2)").await;
    };
    let rebuild = async |it: ontograph_indexer::Indexer| {
        it.index(&options(|it| it.full = true), &Silent).await
    };
    world.race(fills_second_build, rebuild, meanwhile).await.unwrap();
    assert_eq!(items::graph(&world).await, "1:a 2:changed 3:later 3>2");
    world.run(&["verify"]).success();
}

#[tokio::test]
async fn dev_rebuilds_only_what_the_edit_touched() {
    let world = world().await;
    let other = "{ node_type: Other, properties: { id: { type: int64 } }, etl: { source: items } }";
    world.write("nodes/other.yaml", other);
    let mut how = MigrateOptions::default();
    how.dev = true;
    let written = async || {
        let migration = world.indexer().migrate(how, &options(|_| ()), &Silent).await.unwrap();
        world.run(&["verify"]).success();
        let mut names: Vec<_> = migration.report.written.into_iter().map(|it| it.name).collect();
        names.sort();
        names
    };
    assert_eq!(written().await, ["Other"]);
    add_property(&world, 1);
    assert_eq!(written().await, ["CHILD_OF", "Item"]);
    assert_eq!(world.rows("SELECT id, size FROM gl_item").await, ["1 1", "2 1"]);
    assert_eq!(world.rows("SELECT id FROM gl_other").await, ["1", "2"]);
}

#[tokio::test]
async fn finishing_drops_the_previous_version() {
    let world = world().await;
    add_property(&world, 2);
    assert_mentions(world.run(&["migrate", "--finish"]).failure(1), &["version 1"]);
    world.run(&["migrate"]).success();
    assert_mentions(world.run(&["migrate", "--finish"]).stderr, &["Dropped schema version 1"]);
    let left = "SELECT name FROM system.tables WHERE database = currentDatabase() AND match(name, '^(v|ontograph_)1_')";
    assert_eq!(world.rows(left).await, [""; 0]);
    world.run(&["rollback"]).failure(1);
    world.run(&["migrate", "--finish"]).success();
    assert_eq!(items::graph(&world).await, "1:a 2:b 2>1");
}
