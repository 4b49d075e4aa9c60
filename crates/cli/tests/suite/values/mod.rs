//! Every value arrives exactly, or is counted as one that does not fit.

mod counts;
mod dates;
mod documents;
mod hashes;
mod properties;
mod references;
mod rollups;
pub mod rules;
pub mod samples;
mod table;

use crate::rig::{Rights, World};

/// A file for the type `name`, which has an `id` and these further `properties`.
fn node(name: &str, properties: &str, etl: &str) -> (String, String) {
    let text = format!(
        "node_type: {name}\nproperties: {{ id: {{ type: int64 }}, {properties} }}\netl: {{ {etl} }}"
    );
    (format!("nodes/{}.yaml", name.to_lowercase()), text)
}

async fn world(files: &[(String, String)], lake: &str) -> World {
    let files: Vec<_> = files.iter().map(|(name, text)| (name.as_str(), text.as_str())).collect();
    World::new(Rights::All, &files, lake).await
}

/// What a run that must succeed leaves unfit, as `A.name rows`.
async fn unfit_after_a_run(world: &World) -> Vec<String> {
    let report = world.index().await;
    report.unfit.iter().map(|it| format!("{}.{} {}", it.consumer, it.name, it.rows)).collect()
}
