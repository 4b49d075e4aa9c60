//! Directories and the ledgers of several sources are spread over the shards too.

use crate::rig::{World, shared_shards};

const PERSON: &str = "node_type: Person
properties: { id: { type: int64 }, name: { type: string } }
etl:
  - { source: customers }
  - source: staff
    edges:
      boss: { to: Person, as: REPORTS_TO, by: name }
      team: { to: Person, as: LEADS, by: name, array: true }";

#[tokio::test]
async fn references_by_a_property_find_nodes_on_any_shard() {
    let (shards, files) = (shared_shards(), [("nodes/person.yaml", PERSON)]);
    let lake = "CREATE TABLE customers (id Int64, name String) ENGINE ReplacingMergeTree ORDER BY id;
        CREATE TABLE staff (id Int64, name String, boss String, team Array(String)) ENGINE ReplacingMergeTree ORDER BY id;
        INSERT INTO staff SELECT number, concat('p', number), concat('p', number + 1), [concat('p', number - 1), 'new'] FROM numbers(20)";
    let world =
        World::on(&shards.connections[0], shards.connections[0].clone(), &files, lake).await;
    world.sandbox.write("ontograph.yaml", shards.settings());
    let counts =
        "SELECT relationship_kind, count(), countIf(target_id < 10) FROM gl_edge GROUP BY 1";
    world.run(&["index", "--batch-rows=8"]).success();
    assert_eq!(world.rows(counts).await, ["LEADS 19 10", "REPORTS_TO 19 9"]);

    world
        .sql("INSERT INTO customers SELECT number, if(number = 0, 'new', 'x') FROM numbers(10)")
        .await;
    world.run(&["index"]).success();
    assert_eq!(world.rows(counts).await, ["LEADS 29 20", "REPORTS_TO 10 0"]);
    world.run(&["verify"]).success();
}
