//! References that go `by` a property of a type with two sources, under failures and migrations.

use ontograph_indexer::Silent;

use crate::rig::{Fault, Rights, Stops, World, options, sweep};

const PERSON: &str = "node_type: Person
sort_key: [name]
properties: { id: { type: int64 }, name: { type: string, nullable: false } }
etl: [{ source: customers }, { source: staff }]";
const NOTE: &str = "node_type: Note
properties: { id: { type: int64 } }
etl: { source: notes, edges: { author: { to: Person, as: WRITTEN_BY, by: name } } }";
const LAKE: &str = "
    CREATE TABLE customers (id Int64, name String) ENGINE ReplacingMergeTree ORDER BY id;
    CREATE TABLE staff AS customers;
    CREATE TABLE notes (id Int64, author String) ENGINE ReplacingMergeTree ORDER BY id;
    INSERT INTO staff VALUES (1, 'ann'), (2, 'bo');
    INSERT INTO customers VALUES (2, 'cy');
    INSERT INTO notes VALUES (10, 'ann'), (11, 'bo'), (12, 'cy')";

async fn world() -> World {
    let files = [("nodes/person.yaml", PERSON), ("nodes/note.yaml", NOTE)];
    let world = World::new(Rights::Least, &files, LAKE).await;
    world.index().await;
    world
}

async fn graph(world: &World) -> String {
    let people = world.rows("SELECT * FROM gl_person").await.join(", ");
    format!(
        "{people} | {}",
        world.rows("SELECT source_id, target_id FROM gl_edge").await.join(", ")
    )
}

#[tokio::test]
async fn a_run_that_is_cut_at_any_write_is_finished_by_the_next() {
    let world = world().await;
    let mut stops = Stops::new(Fault::Cut).at_writes().one_in(sweep::stride(17, 5));
    let states = [
        ("DELETE FROM customers WHERE id = 2", "1 ann, 2 bo | 10 1, 11 2"),
        ("INSERT INTO customers VALUES (2, 'cy')", "1 ann, 2 cy | 10 1, 12 2"),
    ];
    for (change, expected) in states.into_iter().cycle() {
        world.sql(change).await;
        let run = async |it: ontograph_indexer::Indexer| it.index(&options(|_| ()), &Silent).await;
        let Some(statement) = stops.next(&world, run).await else { break };
        world.index().await;
        assert_eq!(graph(&world).await, expected, "{statement}");
    }
}

#[tokio::test]
async fn verify_tells_an_edge_that_will_move_from_one_that_is_wrong() {
    let world = world().await;
    // The entry `bo` comes from a row that has not changed.
    world.sql("DELETE FROM customers WHERE id = 2").await;
    let found = world.indexer().verify(&options(|_| ()), &Silent).await.unwrap();
    assert!(found.is_clean() && found.not_indexed() == 3, "{found:?}");

    world.index().await;
    world
        .sql("ALTER TABLE graph.v1_gl_edge DELETE WHERE source_id = 10 SETTINGS mutations_sync = 2")
        .await;
    let found = world.indexer().verify(&options(|_| ()), &Silent).await.unwrap();
    assert_eq!(found.differences(), 1, "{found:?}");
}

#[tokio::test]
async fn a_migration_keeps_the_directory_and_a_purge_what_is_unread() {
    let world = world().await;
    world.write("SCHEMA_VERSION", "2");
    world.write("nodes/tag.yaml", "{ node_type: Tag, properties: { id: { type: int64 } } }");
    let told = world.run(&["migrate", "--dry-run"]).success();
    assert!(!told.contains("lake"), "{told}");
    world.run(&["migrate"]).success();
    world.sql("INSERT INTO staff VALUES (1, 'bo'); INSERT INTO notes VALUES (13, 'cy')").await;
    // Naming the type that is searched takes its readers along.
    world.run(&["index", "--only", "Person", "--purge"]).success();
    assert_eq!(graph(&world).await, "1 bo, 2 cy | 11 1, 12 2, 13 2");
    world.run(&["doctor"]).success();
}
