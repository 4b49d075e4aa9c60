//! The promise on odd tables, where it takes more than a scenario: limits, races, the clock, counts of
//! what a run reads. `fixtures/scenarios/exactness` has the rest.

mod duplicates;
mod edges;
mod expressions;
mod fronts;
mod masks;
mod memory;
mod merges;
mod resuming;
mod searches;

use crate::rig::{Rights, World};

const NODE: &str = "nodes/a.yaml";

/// The type `A`, with these further `properties` and this `etl`.
fn node(properties: &str, etl: &str) -> String {
    format!("node_type: A\nproperties: {{ id: {{ type: int64 }}, {properties} }}\netl: {{ {etl} }}")
}

async fn world(properties: &str, etl: &str, lake: &str) -> World {
    World::new(Rights::All, &[(NODE, &node(properties, etl))], lake).await
}

/// The ids after a change and a run.
async fn ids_after(world: &World, change: &str) -> Vec<String> {
    world.sql(change).await;
    world.index().await;
    world.rows("SELECT id FROM gl_a").await
}
