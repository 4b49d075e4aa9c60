//! A tenant's edges stay at `5/` when namespace 5 leaves that path, whatever else yields their kind.

use super::SCHEMA;
use crate::rig::{Rights, World};
use crate::support::assert_mentions;

const PERSON: (&str, &str) = (
    "nodes/person.yaml",
    "node_type: Person
tenant_column: tenant
properties: { id: { type: int64 }, tenant: { type: int64 } }
etl: { source: people, scope: global, edges: { friend: { to: Person, as: KNOWS } } }",
);

const LAKE: &str = "
    CREATE TABLE paths (id Int64, traversal_path String, version UInt64) ENGINE ReplacingMergeTree(version) ORDER BY id;
    INSERT INTO paths VALUES (5, '5/', 1), (6, '5/6/', 1);
    CREATE TABLE people (id Int64, tenant Int64, friend Int64) ENGINE ReplacingMergeTree ORDER BY id;
    INSERT INTO people VALUES (1, 5, 2);
    CREATE TABLE ties (traversal_path String, a Int64, b Int64) ENGINE ReplacingMergeTree ORDER BY (a, b);
    INSERT INTO ties VALUES ('5/', 3, 4), ('5/6/', 5, 6)";

const MOVE: &str = "INSERT INTO paths VALUES (5, '7/5/', 2), (6, '7/5/6/', 2)";
const MOVED: [&str; 3] = ["1 5/", "3 7/5/", "5 7/5/6/"];

/// `people` and `ties` yield the same kind of edge, and `ties` has this scope.
async fn world(scope: &str) -> World {
    let ends = "from: { id: a, type: Person }, to: { id: b, type: Person }";
    let knows = format!("etl: {{ source: ties, scope: {scope}, {ends} }}");
    let files = [SCHEMA, PERSON, ("edges/knows.yaml", &knows)];
    let world = World::new(Rights::Least, &files, LAKE).await;
    world.index().await;
    world
}

async fn edges(world: &World, table: &str) -> Vec<String> {
    world.rows(&format!("SELECT source_id, traversal_path FROM {table}")).await
}

#[tokio::test]
async fn while_their_own_consumer_lags() {
    for (scope, expected) in [("global", ["1 5/", "3 0/", "5 0/"]), ("namespaced", MOVED)] {
        let world = world(scope).await;
        world.sql(&format!("{MOVE}; RENAME TABLE people TO away")).await;
        world.run(&["index"]).failure(1);
        assert_eq!(edges(&world, "gl_edge").await, expected, "{scope}");
    }
}

#[tokio::test]
async fn they_are_withheld_with_the_namespaces_while_those_cannot_move() {
    let world = world("namespaced").await;
    world.sql(&format!("{MOVE}; RENAME TABLE ties TO away")).await;
    assert_mentions(world.run(&["index"]).failure(1), &["`gl_edge` withholds rows"]);
    assert_eq!(edges(&world, "gl_edge").await, ["5 7/5/6/"]);
    world.sql("RENAME TABLE away TO ties").await;
    world.index().await;
    assert_eq!(edges(&world, "gl_edge").await, MOVED);
}

#[tokio::test]
async fn an_erasure_of_the_new_owner_ends_while_they_are_withheld() {
    let world = world("namespaced").await;
    world.sql(&format!("{MOVE}; RENAME TABLE ties TO away")).await;
    assert_mentions(world.run(&["erase", "--tenant", "7", "--yes"]).failure(1), &["Erased `7/`"]);
    world.sql("RENAME TABLE away TO ties").await;
    world.index().await;
    assert_eq!(edges(&world, "gl_edge").await, ["1 5/"]);
}

#[tokio::test]
async fn an_erasure_tells_them_apart_even_in_a_version_that_has_not_seen_the_move() {
    for (prefix, shown, older) in
        [("7/", &MOVED[..1], &["1 5/"][..]), ("5/", &MOVED[1..], &["3 5/", "5 5/6/"])]
    {
        let world = world("namespaced").await;
        world.write(
            "nodes/space.yaml",
            "{ node_type: Space, properties: { id: { type: int64 } }, etl: { source: paths } }",
        );
        super::move_to_version(&world, 2);
        world.sql(MOVE).await;
        world.run(&["erase", "--prefix", prefix, "--yes"]).success();
        assert_eq!(edges(&world, "gl_edge").await, shown, "{prefix}");
        assert_eq!(edges(&world, "v1_gl_edge").await, older, "{prefix}");
        world.run(&["verify"]).success();
    }
}
