//! Every command that keeps a graph, on the lake and the ontologies of the release's fixture.

use std::sync::atomic::Ordering;

use super::manual;
use super::server::{Server, user};
use crate::release::fixture::{self, LAKE_STEPS};
use crate::rig::{Answer, Proxy};
use crate::support::assert_mentions;

#[tokio::test]
async fn the_listed_grants_keep_a_graph() {
    let [lake, moved, changes] = LAKE_STEPS.map(fixture::read);
    let users = vec![user("indexer", &[manual::indexing()])];
    let server = Server::start(|it| it.users = users, &[], &lake).await;
    let (world, indexer) = (&server.world, server.login("indexer"));
    let run = |calls: &[&str]| calls.iter().for_each(|it| drop(server.run(&indexer, it).success()));
    let titles = async || world.rows("SELECT title FROM gl_ticket").await;

    fixture::use_version(world, 1);
    // Batches this small make the first build stream.
    run(&["index --batch-rows 1"]);
    world.sql(&moved).await;
    // As if the last run had died.
    world.edit_lease(|terms| terms["is_tidy"] = false.into()).await;
    run(&["repair", "invalidate Person", "status", "plan", "index --purge", "index --full"]);
    world.sql("TRUNCATE TABLE graph.v1_gl_ticket").await;
    run(&["verify --fix"]);
    assert_eq!(titles().await, ["Cable", "Chair", "Jam", "Toner"]);

    fixture::use_version(world, 2);
    run(&["migrate --dry-run", "migrate", "verify"]);
    let doctor = server.run(&indexer, "doctor --format csv").success();
    assert!(!doctor.contains("which a run needs"), "{doctor}");
    world.sql(&changes).await;
    run(&["rollback"]);
    assert_eq!(titles().await, ["Chair", "Ink", "Jam", "Lamp"]);
    for version in ["2", "3"] {
        world.write("SCHEMA_VERSION", version);
        run(&["migrate --prune"]);
    }
    assert_eq!(world.value("EXISTS v1_gl_ticket").await, "0");
}

#[tokio::test]
async fn the_listed_grants_repair_a_lake() {
    let users = vec![
        user("indexer", &[manual::indexing()]),
        user("repairer", &[manual::indexing(), manual::lake_repair()]),
    ];
    let server = Server::start(|it| it.users = users, &[], &fixture::read(LAKE_STEPS[0])).await;
    let world = &server.world;
    fixture::use_version(world, 1);
    world.sandbox.write("ontograph.yaml", fixture::read("ontograph.yaml"));
    let moved = "
        CREATE TABLE traversal_path_changes (namespace_id Int64, traversal_path String, deleted Bool)
        ENGINE = MergeTree ORDER BY namespace_id;
        INSERT INTO traversal_path_changes VALUES (2, '1/2/', false);
        SYSTEM STOP MERGES spaces;
        INSERT INTO spaces VALUES (2, '5/2/', 2, 0)";
    world.sql(moved).await;

    assert_mentions(server.run(&server.login("indexer"), "index").failure(1), &["INSERT"]);
    server.run(&server.login("repairer"), "index").success();
    assert_eq!(world.value("SELECT traversal_path FROM lake.placed_notes FINAL").await, "5/2/");
    assert_eq!(world.value("SELECT deleted FROM lake.traversal_path_changes").await, "true");
}

#[tokio::test]
async fn the_listed_grants_outlast_a_proxy_that_ends_silent_requests() {
    let users = vec![user("indexer", &[manual::indexing(), manual::long_statements()])];
    let slow = "node_type: Item
properties: { id: { type: int64 }, name: { type: string, expr: 'concat(name, sleepEachRow(2.5))' } }
etl: { source: items, version: id, watermark: id + sleepEachRow(2.5) }";
    let lake = "CREATE TABLE items ENGINE MergeTree ORDER BY id AS SELECT 1 AS id, 'a' AS name";
    let server = Server::start(|it| it.users = users, &[("nodes/item.yaml", slow)], lake).await;
    let (proxy, cuts) = Proxy::impatient(&server.login("indexer"), || Answer::page(504, ""));
    server.run(proxy.connection(), "index --retries 0").success();
    assert_eq!(server.world.value("SELECT id, name FROM gl_item").await, "1 a0");
    assert!(cuts.load(Ordering::SeqCst) >= 3, "a query, its second try and an insert are slow");
}
