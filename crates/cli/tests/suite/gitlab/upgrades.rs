//! How a built-in ontology treats the graph of an earlier one. A small ontology stands in for GitLab's.

use std::sync::Mutex;
use std::time::Duration;

use ontograph_indexer::{Error, Event, IndexOptions, Indexer, MigrateOptions, RunReport, Silent};

use super::Hook;
use crate::rig::{Rights, World, beside_a_scheduler, options, until};
use crate::support::assert_mentions;

async fn world() -> World {
    let lake = "CREATE TABLE items (id Int64) ENGINE = MergeTree ORDER BY id;
                INSERT INTO items VALUES (1)";
    World::new(Rights::All, &[], lake).await
}

/// Each item's `shown` is this expression.
fn own(world: &World, version: u32, shown: &str) -> Indexer {
    world.write("SCHEMA_VERSION", &version.to_string());
    let properties =
        format!("{{ id: {{ type: int64 }}, shown: {{ type: int64, expr: '{shown}' }} }}");
    let node = format!("node_type: Item\nproperties: {properties}\netl: {{ source: items }}");
    world.write("nodes/item.yaml", &node);
    world.indexer()
}

/// Each item's `shown` is the version.
fn built_in(world: &World, version: u32) -> Indexer {
    own(world, version, &format!("{version} + 0")).built_in(&[])
}

async fn items(world: &World) -> Vec<String> {
    world.rows("SELECT id, shown FROM gl_item").await
}

async fn index(indexer: &Indexer, change: impl FnOnce(&mut IndexOptions)) -> RunReport {
    let report = indexer.index(&options(change), &Silent).await.unwrap();
    assert_eq!(report.failures().count(), 0);
    report
}

fn patient() -> IndexOptions {
    options(|it| it.wait = Duration::from_mins(1))
}

#[tokio::test]
async fn only_a_whole_run_migrates_and_the_others_serve_the_old_version() {
    let world = world().await;
    index(&built_in(&world, 1), |_| ()).await;
    let new = built_in(&world, 2);
    world.sql("INSERT INTO items VALUES (2)").await;

    let report = index(&new, |it| it.only = vec!["Item".into()]).await;
    assert_mentions(report.warnings.join("\n"), &["stays at schema version 1"]);
    new.repair(&options(|_| ()), &Silent).await.unwrap();
    assert_eq!(items(&world).await, ["1 1", "2 1"]);
    assert!(new.verify(&options(|_| ()), &Silent).await.unwrap().is_clean());
    assert_eq!(new.status().await.unwrap().consumers[0].rows, Some(2));
    assert_eq!(new.diagnose(None).await.unwrap().findings.len(), 0);
    assert_eq!(new.invalidate("Item", None, None).await.unwrap(), ["Item"]);

    assert_eq!(index(&new, |it| it.full = true).await.warnings, [""; 0]);
    assert_eq!(items(&world).await, ["1 2", "2 2"]);
}

#[tokio::test]
async fn a_graph_of_a_users_own_ontology_is_left_alone() {
    let world = world().await;
    index(&built_in(&world, 1), |_| ()).await;
    // The same files, which the user now keeps in a folder.
    index(&own(&world, 1, "1 + 0"), |_| ()).await;
    let (new, limits) = (built_in(&world, 2), options(|_| ()));
    let errors = [
        new.index(&limits, &Silent).await.err(),
        new.migrate(MigrateOptions::default(), &limits, &Silent).await.err(),
        new.migration_steps(MigrateOptions::default()).await.err(),
    ];
    assert!(errors.iter().all(|it| matches!(it, Some(Error::OwnOntology { version: 1 }))));
    assert_eq!(items(&world).await, ["1 1"]);
}

#[tokio::test]
async fn a_users_unfinished_migration_is_not_replaced() {
    let world = world().await;
    index(&built_in(&world, 1), |_| ()).await;
    let (theirs, limits) = (own(&world, 2, "later"), options(|_| ()));
    theirs.migrate(MigrateOptions::default(), &limits, &Silent).await.unwrap();
    let report = index(&built_in(&world, 2), |_| ()).await;
    assert_mentions(report.warnings.join("\n"), &["another ontology"]);
    assert_eq!(items(&world).await, ["1 1"]);
}

#[tokio::test]
async fn the_old_version_is_refreshed_while_its_migration_fails() {
    let world = world().await;
    index(&built_in(&world, 1), |_| ()).await;
    let damage = "ALTER TABLE items ADD COLUMN later Int64 DEFAULT 2; INSERT INTO graph.v2_gl_item (id) VALUES (9)";
    for (id, change, reason) in [(2, "", "`later`"), (3, damage, "does not match the lake")] {
        world.sql(&format!("INSERT INTO items VALUES ({id}); {change}")).await;
        let report = index(&own(&world, 2, "later").built_in(&[]), |_| ()).await;
        assert_mentions(
            report.warnings.join("\n"),
            &["cannot migrate to schema version 2", reason],
        );
        assert_eq!(items(&world).await.last().unwrap(), &format!("{id} 1"));
    }
    world.sql("ALTER TABLE graph.v2_gl_item DELETE WHERE id = 9").await;
    index(&world.indexer().built_in(&[]), |_| ()).await;
    assert_eq!(items(&world).await, ["1 2", "2 2", "3 2"]);
}

#[tokio::test]
async fn a_migration_that_is_cut_short_is_finished_by_the_next_run() {
    let world = world().await;
    index(&built_in(&world, 1), |_| ()).await;
    let (new, limits) = (built_in(&world, 2), options(|_| ()));
    let stop = Hook(|event: Event<'_>| {
        if matches!(event, Event::Verifying { .. }) {
            limits.cancel.cancel();
        }
    });
    assert!(matches!(new.index(&limits, &stop).await, Err(Error::Interrupted)));
    assert_eq!(items(&world).await, ["1 1"]);
    world.sql("INSERT INTO items VALUES (2)").await;
    index(&new, |_| ()).await;
    assert_eq!(items(&world).await, ["1 2", "2 2"]);
}

#[tokio::test]
async fn a_rollback_just_before_the_migration_wins() {
    let world = world().await;
    index(&built_in(&world, 1), |_| ()).await;
    index(&built_in(&world, 2), |_| ()).await;
    let roll_back = Hook(|event: Event<'_>| {
        if matches!(event, Event::Migrating { .. }) {
            world.run(&["rollback"]).success();
        }
    });
    built_in(&world, 3).index(&options(|_| ()), &roll_back).await.unwrap();
    assert_eq!(items(&world).await, ["1 1"]);
}

#[tokio::test]
async fn a_scheduler_migrates_and_goes_on_after_a_rollback() {
    let world = world().await;
    index(&built_in(&world, 1), |_| ()).await;
    let new = built_in(&world, 2);
    beside_a_scheduler(&world, &new, &Silent, async {
        until(async || items(&world).await == ["1 2"]).await;
        new.rollback(&patient(), &Silent).await.unwrap();
        world.sql("INSERT INTO items VALUES (2)").await;
        until(async || items(&world).await == ["1 1", "2 1"]).await;
        world.sql("INSERT INTO items VALUES (3)").await;
        until(async || items(&world).await == ["1 1", "2 1", "3 1"]).await;
        new.migrate(MigrateOptions::default(), &patient(), &Silent).await.unwrap();
        world.sql("INSERT INTO items VALUES (4)").await;
        until(async || items(&world).await == ["1 2", "2 2", "3 2", "4 2"]).await;
    })
    .await;
}

#[tokio::test]
async fn a_scheduler_does_not_try_a_failed_migration_on_every_run() {
    let world = world().await;
    index(&built_in(&world, 1), |_| ()).await;
    let (new, events) = (own(&world, 2, "rand64()").built_in(&[]), Mutex::new(String::new()));
    let note = Hook(|event: Event<'_>| match event {
        Event::Migrating { .. } => events.lock().unwrap().push('m'),
        Event::Ran(it) if it.run.task == "build" => events.lock().unwrap().push('b'),
        Event::Ran(_) => events.lock().unwrap().push('r'),
        _ => {}
    });
    let since_build = || events.lock().unwrap().split_once('b').map(|it| it.1.to_owned());
    let has_gone_on = until(async || since_build().is_some_and(|it| it.len() >= 3));
    beside_a_scheduler(&world, &new, &note, has_gone_on).await;
    assert!(events.lock().unwrap().contains('m'));
    assert!(since_build().unwrap().starts_with("rrr"), "{events:?}");
}

#[tokio::test]
async fn an_older_program_that_leads_keeps_its_graph_until_it_stops() {
    let world = world().await;
    let (old, new) = (built_in(&world, 1), built_in(&world, 2));
    index(&old, |_| ()).await;
    beside_a_scheduler(&world, &old, &Silent, async {
        until(async || old.status().await.unwrap().scheduler.is_some()).await;
        let report = new.index(&patient(), &Silent).await.unwrap();
        assert_mentions(report.warnings.join("\n"), &["`ontograph run` looks after it"]);
        beside_a_scheduler(&world, &new, &Silent, async {
            world.sql("INSERT INTO items VALUES (2)").await;
            until(async || items(&world).await == ["1 1", "2 1"]).await;
        })
        .await;
    })
    .await;
    beside_a_scheduler(
        &world,
        &new,
        &Silent,
        until(async || items(&world).await == ["1 2", "2 2"]),
    )
    .await;
}
