//! The grants that the manual lists are enough.

use ontograph_warehouse::{Engine, EngineOptions, EngineUser, Secret, Warehouse};

use super::world::{ONTOLOGY, World};
use crate::support::{self, BINARY, repository};

fn documented_grants(world: &World) -> Vec<String> {
    let manual = std::fs::read_to_string(repository("docs/install.md")).unwrap();
    let (_, section) = manual.split_once("## Grants").unwrap();
    let block = section.split("```").nth(1).unwrap();
    let grants = block.split("GRANT ").skip(1).map(|it| it.split_once(" TO indexer;").unwrap().0);
    let named = grants.map(|it| it.replace("lake.*", "{lake}.*").replace("graph.*", "{graph}.*"));
    named.map(|grant| world.fill(&format!("GRANT {grant}"))).collect()
}

#[tokio::test]
async fn the_documented_grants_are_enough() {
    let mut world = World::empty(&ONTOLOGY);
    // The engine has no `CREATE USER`, so this user needs one that starts with it.
    let (password, grants) = (Secret::new("secret"), documented_grants(&world));
    let users = vec![EngineUser { name: "indexer".into(), password, grants, ..Default::default() }];
    let engine = Engine::start(EngineOptions { users, ..EngineOptions::new(BINARY) }).unwrap();
    world.warehouse = Warehouse::connect(&engine.connection()).unwrap();
    world.create_lake().await;
    let run = |call: &str| {
        let mut command = world.sandbox.command(&["--ontology", "ontology"]);
        command.args(call.split(' ')).env("ONTOGRAPH_URL", engine.connection().url);
        support::run(command.env("ONTOGRAPH_USER", "indexer").env("ONTOGRAPH_PASSWORD", "secret"))
    };

    // Batches this small make the first build stream.
    run("index --batch-rows 2").success();
    world
        .sql(&[
            "INSERT INTO {lake}.paths VALUES (3, '5/3/', 2, 0)",
            // As if the last run had died.
            "ALTER TABLE {graph}.ontograph_lease_1 MODIFY COMMENT ''",
        ])
        .await;
    for call in ["repair", "invalidate Person", "status", "plan", "index --purge"] {
        run(call).success();
    }
    world.sql(&["TRUNCATE TABLE {graph}.v1_gl_person"]).await;
    run("verify --fix").success();
    assert_eq!(
        world.texts("SELECT name AS text FROM {graph}.gl_person ORDER BY id").await,
        ["Ann", "Bob"]
    );
}
