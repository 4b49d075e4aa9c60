//! The keys for modelling that only the lake's types show to be wrong.

use insta::assert_snapshot;

use crate::rig::{Rights, World};

const FILES: [(&str, &str); 5] = [
    (
        "nodes/org.yaml",
        "node_type: Org
tenant_column: id
properties: { id: { type: uuid }, key: { type: uuid, source: id } }
etl: { source: orgs }",
    ),
    (
        "nodes/tag.yaml",
        "node_type: Tag
properties: { id: { type: int64 }, name: { type: string }, since: { type: date } }
etl:
  source: tags
  edges:
    id:
      - { to: Tag, as_column: is_top, as_mapping: { 1: LEADS, false: FOLLOWS } }
      - { to: Tag, as_column: kind, as_mapping: { x: LEADS, \"it's\": LEADS, z: FOLLOWS } }",
    ),
    (
        "nodes/post.yaml",
        "node_type: Post
properties: { id: { type: int64 } }
etl:
  source: posts
  edges:
    tags: { to: Tag, as: HAS, by: name }
    org: { to: Tag, as: HAS, by: since }",
    ),
    (
        "nodes/thing.yaml",
        "node_type: Thing
allow: hashed-id
properties: { id: { type: int64 }, name: { type: string, nullable: true } }
etl:
  - { source: tags, edges: { name: { to: Thing, as: RESEMBLES, by: name } } }
  - { source: orgs, properties: { name: null } }",
    ),
    (
        "edges/likes.yaml",
        "allow: whole-query
etl:
  type: query
  select: id
  source: posts
  tenant_column: org
  from: { id: id, type: Post }
  to: { id: id, type: Post }",
    ),
];

#[tokio::test]
async fn each_is_reported_at_its_place() {
    let lake = "CREATE TABLE orgs (id UUID) ORDER BY id;
        CREATE TABLE tags (id Int64, name String, since Date, is_top Bool, kind Enum('x', 'it''s')) ORDER BY id;
        CREATE TABLE posts (id Int64, tags Array(String), org UUID) ORDER BY id";
    let world = World::new(Rights::All, &FILES, lake).await;
    assert_snapshot!(world.run(&["check", "--sources"]).failure(1));
}
