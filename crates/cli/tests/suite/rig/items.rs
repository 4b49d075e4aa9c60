//! The smallest ontology with nodes and edges: items, each the child of another.

use super::{Rights, World};

pub const SCHEMA: (&str, &str) = ("schema.yaml", "settings: { etl: { preset: siphon } }");

pub const ITEM: (&str, &str) = (
    "nodes/item.yaml",
    "node_type: Item
properties:
  id: { type: int64 }
  name: { type: string }
etl:
  source: items
  edges:
    parent_id: { to: Item, as: CHILD_OF }
",
);

pub const COLUMNS: &str = "
    id Int64, name String, parent_id Nullable(Int64),
    _siphon_replicated_at DateTime64(6, 'UTC') DEFAULT now64(6),
    _siphon_watermark DateTime64(6, 'UTC') DEFAULT _siphon_replicated_at,
    _siphon_deleted Bool DEFAULT false";

pub const ENGINE: &str =
    "ENGINE ReplacingMergeTree(_siphon_replicated_at, _siphon_deleted) ORDER BY id";

/// Starts an insert of `(id, name, parent_id)`, stamped now.
pub const PUT: &str = "INSERT INTO items (id, name, parent_id)";

/// A table of items that is merged only when a test says so.
pub fn table(name: &str) -> String {
    format!(
        "CREATE TABLE {name} ({COLUMNS}) {ENGINE} SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1;"
    )
}

pub async fn world(rights: Rights) -> World {
    World::new(rights, &[SCHEMA, ITEM], &table("items")).await
}

/// `rows` are `(id, name, parent_id)`.
pub async fn put(world: &World, rows: &str) {
    world.sql(&format!("{PUT} VALUES {rows}")).await;
}

/// `rows` are `(id, name, parent_id, time)`.
pub async fn put_at(world: &World, rows: &str) {
    let columns = "id, name, parent_id, _siphon_replicated_at";
    world.sql(&format!("INSERT INTO items ({columns}) VALUES {rows}")).await;
}

pub async fn delete(world: &World, id: i64) {
    world.sql(&format!("INSERT INTO items (id, _siphon_deleted) VALUES ({id}, true)")).await;
}

/// The nodes as `id:name`, and then the edges as `child>parent`.
pub async fn graph(world: &World) -> String {
    let nodes = world.rows("SELECT concat(id, ':', name) FROM gl_item").await;
    let edges = world.rows("SELECT concat(source_id, '>', target_id) FROM gl_edge").await;
    [nodes, edges].concat().join(" ")
}

/// Changes whenever a node or an edge is written.
pub async fn stamps(world: &World) -> String {
    let newest = |table| format!("(SELECT max(_version) FROM {table})");
    world.value(&format!("SELECT {}, {}", newest("v1_gl_item"), newest("v1_gl_edge"))).await
}
