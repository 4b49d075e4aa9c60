//! What an erasure removes, what it spares, and that nothing brings it back.

use ontograph_indexer::{MigrateOptions, Silent};

use super::*;
use crate::rig::shared_shards;

async fn migrate_to_two(world: &World) {
    world.write("SCHEMA_VERSION", "2");
    world.write(
        TASK.0,
        &TASK.1.replace("  at:", "  size: { type: int64, expr: 'length(title)' }\n  at:"),
    );
    world.indexer().migrate(MigrateOptions::default(), &options(|_| ()), &Silent).await.unwrap();
}

#[tokio::test]
async fn no_table_of_any_version_keeps_a_row_and_no_command_brings_one_back() {
    let world = world().await;
    migrate_to_two(&world).await;
    world.sql("DELETE FROM graph.v1_gl_note WHERE id = 70006").await;
    let found = search(&world, OF_SEVEN).await.join("\n");
    for table in ["v1_gl_task", "v2_gl_weekly", "v1_gl_note", "_ledger_", "v2_gl_member"] {
        assert!(found.contains(table), "the search does not reach {table}");
    }
    world.run(&["erase", "--tenant", "7", "--yes"]).success();
    assert_erased(&world, "at once").await;

    put_task(
        &world,
        "(70007, '7/12/', 0, 'secret and new', 70001, 1), (70002, '0/', 111, 'secret d', 1, 2)",
    )
    .await;
    world
        .sql(
            "INSERT INTO paths VALUES (13, '7/13/', 1), (12, '7/10/12/', 2); INSERT INTO projects VALUES (113, '7/13/', 1);
             INSERT INTO labels VALUES (70008, '7/12/', 70007, 'secret too', 1);
             INSERT INTO members VALUES (70009, 7, 'secret member', 4, 1)",
        )
        .await;
    for command in ["index", "verify", "doctor", "index --full", "rollback", "migrate"] {
        world.run(&command.split(' ').collect::<Vec<_>>()).success();
        assert_erased(&world, command).await;
    }
}

#[tokio::test]
async fn a_lifted_prefix_is_indexed_again_also_in_the_version_that_a_rollback_shows() {
    let world = world().await;
    // The lake cannot give back what others wrote.
    let before = graph(&world).await.replace(", 70006>70001", "").replace("6, 70006", "6");
    migrate_to_two(&world).await;
    assert!(erase(world.indexer(), "7/").await);
    world.run(&["erase", "--prefix", "7", "--lift"]).success();
    assert_eq!(graph(&world).await, before);
    assert_verified(&world).await;
    world.run(&["rollback"]).success();
    assert_eq!(graph(&world).await, before);
}

#[tokio::test]
async fn a_row_is_erased_by_where_it_is_now() {
    let world = world().await;
    let tasks = async || {
        world.index().await;
        assert_verified(&world).await;
        world.rows("SELECT id, traversal_path FROM gl_task WHERE id > 1").await.join(", ")
    };
    assert!(erase(world.indexer(), "7/12/").await);
    assert_eq!(tasks().await, "2 77/20/, 70001 7/10/");
    assert_eq!(world.rows("SELECT id FROM gl_member").await, ["4", "5", "70005"]);

    // A namespace moves in, and another out.
    world.sql("INSERT INTO paths VALUES (10, '7/12/10/', 3), (11, '77/11/', 3)").await;
    assert_eq!(tasks().await, "2 77/20/, 70002 77/11/");

    // A row moves in. Its older copy, which arrives later, does not take its place.
    put_task(&world, "(2, '7/12/', 0, 'two', NULL, 3)").await;
    assert_eq!(tasks().await, "70002 77/11/");
    put_task(&world, "(2, '77/20/', 0, 'two', NULL, 2)").await;
    assert_eq!(tasks().await, "70002 77/11/");
    put_task(&world, "(2, '77/20/', 0, 'two', NULL, 4)").await;
    assert_eq!(tasks().await, "2 77/20/, 70002 77/11/");
}

#[tokio::test]
async fn an_edge_that_a_neighbour_gives_too_stays() {
    let edge = "etl: { source: pairs, version: version, from: { id: a, type: Task }, to: { id: b, type: Task } }
variants: [{ from_node: { type: Task }, to_node: { type: Task } }]";
    let pairs = "CREATE TABLE pairs (id Int64, traversal_path String, a Int64, b Int64, version UInt64)
        ENGINE ReplacingMergeTree(version) ORDER BY id;
        INSERT INTO pairs VALUES (70009, '7/10/', 1, 2, 1), (8, '77/20/', 1, 2, 1), (9, '77/20/', 1, 2, 1)";
    let files = [SCHEMA, TASK, ("edges/pairs.yaml", edge)];
    let world = World::new(Rights::Least, &files, &format!("{LAKE}; {pairs}")).await;
    world.index().await;
    assert!(erase(world.indexer(), "7/").await);
    let edges = "SELECT traversal_path, source_id, target_id FROM gl_edge WHERE relationship_kind = 'PAIRS'";
    assert_eq!(world.rows(edges).await, ["77/20/ 1 2"]);
    assert_eq!(search(&world, OF_SEVEN).await, [""; 0]);
    assert_verified(&world).await;
}

#[tokio::test]
async fn no_shard_keeps_a_row() {
    let shards = shared_shards();
    let server = &shards.connections[0];
    let world = World::on(server, server.clone(), &files(), LAKE).await;
    world.sandbox.write("ontograph.yaml", shards.settings());
    fill(&world, async || drop(world.run(&["index"]).success())).await;
    world.run(&["erase", "--prefix", "7/", "--yes"]).success();
    for command in [&["index"][..], &["index", "--full"], &["verify"]] {
        for server in &shards.connections {
            assert_eq!(
                search_on(server, &world.sandbox.graph, OF_SEVEN).await,
                [""; 0],
                "before {command:?}"
            );
        }
        assert_eq!(graph(&world).await, NEIGHBOUR, "before {command:?}");
        world.run(command).success();
    }
}
