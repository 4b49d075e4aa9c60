//! `migrate` and `rollback` are stopped at the statements that change the graph or its record.

use ontograph_indexer::{MigrateOptions, Silent};

use super::tracker::{Tags, Tracker};
use crate::rig::{Fault, Rights, Stops, options, sweep};

const TAG: &str = "node_type: Tag\nproperties:\n  id: { type: int64 }\netl: { source: tags }\n";

/// A cut after one of these leaves what a cut after the statement before does, or else what the
/// tests of a refresh meet: a lease, a half-staged batch, or one more scratch table.
fn leaves_nothing_new(sql: &str) -> bool {
    let head = sql.lines().next().unwrap_or_default();
    let verbs = ["INSERT", "CREATE", "ALTER", "DROP", "RENAME", "EXCHANGE"];
    let is_read = !verbs.iter().any(|verb| head.starts_with(verb));
    let is_staging =
        head.starts_with("INSERT") && ["_stage_", "_queue"].iter().any(|it| head.contains(it));
    is_read
        || is_staging
        || head.contains("_lease_")
        || (head.contains("_verify_") && !head.contains("differences"))
}

async fn shown_versions(tracker: &Tracker) -> Vec<String> {
    let query = "SELECT DISTINCT extract(as_select, '\\\\.v([0-9]+)_gl') FROM system.tables \
                 WHERE database = currentDatabase() AND engine = 'View' AND name LIKE 'gl%'";
    tracker.world.rows(query).await
}

/// Each run goes on from where the last was stopped, so the recovery is stopped too.
#[tokio::test]
async fn a_migration_and_its_rollback_are_cut_after_a_write() {
    let (mut tracker, options) = (Tracker::new(Rights::All, Tags::Changing).await, options(|_| ()));
    tracker.world.index().await;
    tracker.world.write("nodes/tag.yaml", TAG);
    tracker.world.write("SCHEMA_VERSION", "2");

    let mut stops = Stops::new(Fault::Cut).except(leaves_nothing_new).one_in(sweep::stride(29, 3));
    let how = MigrateOptions::default();
    while let Some(statement) =
        stops.next(&tracker.world, async |it| it.migrate(how, &options, &Silent).await).await
    {
        if statement.contains("ATTACH PARTITION ALL") || statement.contains("VIEW") {
            assert!(!tracker.actual().await.is_empty(), "after {statement}");
        }
        if statement.contains("ledger_Tag") || statement.contains("gl_task` AS SELECT") {
            tracker.change().await;
        }
    }
    for words in ["ATTACH PARTITION ALL", "v_gl_tag", "_verify_", "CREATE VIEW", "EXCHANGE"] {
        assert!(stops.met(words) > 0, "{words}");
    }
    assert_eq!(shown_versions(&tracker).await, ["2"]);
    tracker.assert_verified("a migration").await;

    tracker.move_on().await;
    tracker.world.index().await;
    let mut stops = Stops::new(Fault::Cut).except(leaves_nothing_new).one_in(sweep::stride(17, 3));
    while let Some(statement) =
        stops.next(&tracker.world, async |it| it.rollback(&options, &Silent).await).await
    {
        if statement.contains("v1_gl_edge` (") {
            tracker.change().await;
        }
    }
    assert!(stops.met("v_gl_task") > 0 && stops.met(".`gl_tag` SYNC") > 0);
    assert_eq!(shown_versions(&tracker).await, ["1"]);
    std::fs::remove_file(tracker.world.sandbox.folder.path().join("ontology/nodes/tag.yaml"))
        .unwrap();
    tracker.world.write("SCHEMA_VERSION", "1");
    tracker.world.index().await;
    tracker.assert_verified("a rollback").await;
}
