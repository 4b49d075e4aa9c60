//! What an operator relies on in a deploy and in an incident.

mod builds;
mod domains;
mod removals;
mod status;

use crate::rig::{World, items};

/// The next version of an item, which rebuilds it.
fn add_property(world: &World, version: u32) {
    let size = "  size: { type: int64, expr: 'length(name)' }\netl:";
    world.write(items::ITEM.0, &items::ITEM.1.replace("etl:", size));
    world.write("SCHEMA_VERSION", &version.to_string());
}
