//! The lake repair is stopped at its writes, and raced by the replicator.

use ontograph_indexer::{IndexOptions, Silent};

use crate::rig::{Fault, Gate, Rights, Stops, World, options, sweep};

const FILES: [(&str, &str); 2] = [
    ("schema.yaml", "settings: { etl: { preset: siphon }, hierarchy: { table: paths } }"),
    ("nodes/other.yaml", "node_type: Other\nproperties:\n  id: { type: int64 }"),
];

const LAKE: &str = "
    CREATE TABLE paths (id Int64, traversal_path String, version DateTime64(6) DEFAULT now64(6))
    ENGINE ReplacingMergeTree(version) ORDER BY id;
    CREATE TABLE notes (id Int64, namespace_id Int64, text String, version UInt64, deleted Bool)
    ENGINE ReplacingMergeTree(version, deleted) ORDER BY id;
    CREATE TABLE placed (traversal_path String, id Int64, text String, version UInt64, deleted Bool)
    ENGINE ReplacingMergeTree(version, deleted) ORDER BY (traversal_path, id);
    CREATE MATERIALIZED VIEW placing TO placed AS
    SELECT traversal_path, notes.id AS id, text, version, deleted
    FROM notes LEFT JOIN (SELECT id, traversal_path FROM paths FINAL) AS owner ON owner.id = namespace_id;
    INSERT INTO paths (id, traversal_path) VALUES (3, '1/3/');
    INSERT INTO notes VALUES (1, 3, 'a', 1, false), (2, 3, 'b', 1, false)";

fn repairing() -> IndexOptions {
    let repairs = serde_json::json!([{
        "table": "traversal_path_changes", "group_by": ["namespace_id"], "column": "traversal_path",
        "materialized_views_to_refresh": [{ "name": "placed", "source": "notes", "target_keys": ["id"] }],
    }]);
    options(|it| it.lake_repairs = serde_json::from_value(repairs).unwrap())
}

async fn move_notes_to(world: &World, organization: usize) {
    world
        .sql(&format!("INSERT INTO paths (id, traversal_path) VALUES (3, '{organization}/3/')"))
        .await;
}

async fn notes(world: &World) -> Vec<String> {
    world
        .rows(&format!("SELECT id, text, traversal_path FROM {}.placed FINAL", world.sandbox.lake))
        .await
}

async fn repair_notes(world: &World) {
    let report = world.indexer().index(&repairing(), &Silent).await.unwrap();
    assert_eq!(report.failures().count(), 0, "{report:?}");
}

#[tokio::test]
async fn a_lake_repair_is_cut_after_a_write_while_the_namespace_moves_on() {
    let (world, mut stops, options) = (
        World::new(Rights::All, &FILES, LAKE).await,
        Stops::new(Fault::Cut).at_writes().one_in(sweep::stride(11, 1)),
        repairing(),
    );
    repair_notes(&world).await;
    move_notes_to(&world, 2).await;
    while let Some(statement) =
        stops.next(&world, async |it| it.repair(&options, &Silent).await).await
    {
        let organization = 3 + stops.made("") % 2;
        move_notes_to(&world, organization).await;
        repair_notes(&world).await;
        assert_eq!(
            notes(&world).await,
            [format!("1 a {organization}/3/"), format!("2 b {organization}/3/")],
            "{statement}"
        );
        move_notes_to(&world, 2).await;
    }
    assert!(stops.met("`notes` (") == 0 && stops.met("`placed` (") > 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_replicators_row_wins_over_the_repairs() {
    let world = World::new(Rights::All, &FILES, LAKE).await;
    repair_notes(&world).await;
    move_notes_to(&world, 2).await;
    // The repair has read version 1, and is about to write it at the new path.
    let (gate, proxy) = Gate::before(world.connection(), |request| request.fills("`placed`"));
    let (indexer, options) = (world.indexer_through(proxy.connection()), repairing());
    let replicating = async {
        let reached = gate.clone();
        tokio::task::spawn_blocking(move || reached.wait_until_reached()).await.unwrap();
        // The second insert stands for a write that read before the update and lands after it.
        world.sql("INSERT INTO notes VALUES (1, 3, 'newer', 2, false); INSERT INTO notes VALUES (1, 3, 'a', 1, false)").await;
        gate.open();
    };
    let (report, ()) = tokio::join!(indexer.repair(&options, &Silent), replicating);
    assert_eq!(report.unwrap().failures().count(), 0);
    assert_eq!(notes(&world).await, ["1 newer 2/3/", "2 b 2/3/"]);
    let versions = format!("SELECT max(version) FROM {}.notes WHERE id = 2", world.sandbox.lake);
    assert_eq!(world.value(&versions).await, "1");
}
