//! Puts the release's lake, graph and ontologies where a test can use them.

use std::fs;
use std::path::Path;

use ontograph_warehouse::{Connection, Engine};

use crate::rig::World;
use crate::support::{self, repository};

/// The names that the release's databases had.
const LAKE: &str = "release_lake";
const GRAPH: &str = "release_graph";
const FOLDER: &str = "crates/cli/tests/suite/release/fixture";

pub const LAKE_STEPS: [&str; 3] = ["1-lake.sql", "2-move.sql", "3-changes.sql"];

pub fn read(name: &str) -> String {
    fs::read_to_string(repository(FOLDER).join(name)).unwrap()
}

/// Under unique names on the shared server. The lake's tables get new UUIDs, as after a restore.
pub async fn restored() -> World {
    let world = empty_world(&support::connection()).await;
    let without_uuid = |line: &str| match line.split_once(" UUID '") {
        Some((head, rest)) => format!("{head}{}\n", rest.split_once('\'').unwrap().1),
        None => format!("{line}\n"),
    };
    for step in LAKE_STEPS {
        world.sql(&read(step).lines().map(without_uuid).collect::<String>()).await;
    }
    load_graph(&world, &world.sandbox.graph).await;
    world
}

/// Empty, under the release's own names. Those and the lake's UUIDs take an engine of their own.
pub async fn with_the_original_names() -> (Engine, World) {
    let engine = Engine::start(support::tuned_engine()).unwrap();
    let mut world = empty_world(&engine.connection()).await;
    world.sql(&format!("CREATE DATABASE {LAKE}")).await;
    (world.sandbox.lake, world.sandbox.graph) = (LAKE.into(), GRAPH.into());
    (engine, world)
}

pub async fn load_graph(world: &World, database: &str) {
    world.sql(&format!("CREATE DATABASE {database}")).await;
    world.sql(&read("graph.sql").replace(GRAPH, database)).await;
}

/// Makes it the world's ontology.
pub fn use_version(world: &World, version: u32) {
    for layer in 1..=version {
        let layer = repository(FOLDER).join(format!("v{layer}"));
        copy(&layer, &world.sandbox.folder.path().join("ontology"));
    }
}

async fn empty_world(server: &Connection) -> World {
    let world = World::on(server, server.clone(), &[], "").await;
    world.sandbox.write("ontograph.yaml", read("ontograph.yaml"));
    world
}

fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        match entry.path().is_dir() {
            true => copy(&entry.path(), &to.join(entry.file_name())),
            false => drop(fs::copy(entry.path(), to.join(entry.file_name())).unwrap()),
        }
    }
}
