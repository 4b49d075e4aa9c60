//! The history of paths belongs to the hierarchy that it came from.

use super::{LAKE, SCHEMA, TASK, move_ten_to, move_to_version, task_paths, world};
use crate::rig::{Rights, World};

const AS_STORED: &str = "1 1/10/, 2 1/10/, 3 1/11/";
const HISTORY: &str = "SELECT DISTINCT traversal_path FROM traversal_path_changes";

#[tokio::test]
async fn a_failed_or_rolled_back_migration_leaves_none_of_its_entries_in_force() {
    let world = world(&[]).await;
    world.sql("CREATE TABLE wrong AS paths; INSERT INTO wrong VALUES (10, '2/10/', 9), (12, '2/12/', 9)").await;
    let late = "{ node_type: Late, properties: { id: { type: int64 } }, etl: { source: late } }";
    let first = world.indexer();
    world.write(SCHEMA.0, &SCHEMA.1.replace("paths", "wrong"));
    world.write("nodes/late.yaml", late);
    world.write("SCHEMA_VERSION", "2");
    world.run(&["migrate"]).failure(1);
    world.sql("INSERT INTO tasks VALUES (4, '1/12/', 1, 1, 0, 1)").await;
    first.index(&Default::default(), &ontograph_indexer::Silent).await.unwrap();
    let right = format!("{AS_STORED}, 4 1/12/");
    assert_eq!(task_paths(&world).await, right);

    world.sql("CREATE TABLE late AS tasks").await;
    move_to_version(&world, 2);
    assert_eq!(task_paths(&world).await, "1 2/10/, 2 2/10/, 3 1/11/, 4 2/12/");
    assert_eq!(world.rows(HISTORY).await, ["2/10/", "2/12/"]);
    world.run(&["rollback"]).success();
    assert_eq!(task_paths(&world).await, right);
    assert_eq!(world.rows(HISTORY).await, ["1/10/", "1/11/"]);
}

#[tokio::test]
async fn a_change_that_has_left_its_table_no_longer_outranks_the_hierarchy() {
    let schema = SCHEMA.1.replace("paths", "paths, change_table: changes");
    let changes = "CREATE TABLE changes (namespace_id Int64, traversal_path String, timestamp UInt64, deleted Bool)
                   ENGINE ReplacingMergeTree ORDER BY (namespace_id, timestamp)";
    let world =
        World::new(Rights::Least, &[(SCHEMA.0, &schema), TASK], &format!("{LAKE}; {changes}"))
            .await;
    for removal in ["TRUNCATE TABLE changes", "INSERT INTO changes VALUES (10, '2/10/', 999, true)"]
    {
        world
            .sql("INSERT INTO changes VALUES (10, '3/10/', 0, false), (10, '2/10/', 999, false)")
            .await;
        world.index().await;
        assert_eq!(task_paths(&world).await, "1 2/10/, 2 2/10/, 3 1/11/");
        world.sql(removal).await;
        world.index().await;
        assert_eq!(task_paths(&world).await, AS_STORED, "{removal}");
        // An older entry still tells what a tombstone there means.
        assert_eq!(world.rows(HISTORY).await, ["1/10/", "1/11/", "3/10/"]);
    }
}

#[tokio::test]
async fn a_full_rebuild_forgets_a_namespace_that_the_hierarchy_never_should_have_had() {
    let world = world(&[]).await;
    move_to_version(&world, 2);
    move_ten_to(&world, "2/10/", 2).await;
    world.index().await;
    world.run(&["rollback"]).success();
    move_to_version(&world, 2);
    world.sql("DELETE FROM paths WHERE id = 10").await;
    world.index().await;
    assert_eq!(task_paths(&world).await, "1 2/10/, 2 2/10/, 3 1/11/");
    world.run(&["index", "--full"]).success();
    assert_eq!(task_paths(&world).await, AS_STORED);
    world.run(&["rollback"]).success();
    assert_eq!(task_paths(&world).await, AS_STORED);
}

#[tokio::test]
async fn adding_a_change_table_keeps_the_paths_that_the_hierarchy_has_merged_away() {
    let world = world(&[]).await;
    move_ten_to(&world, "2/10/", 2).await;
    world.index().await;
    world.sql("OPTIMIZE TABLE paths FINAL; CREATE TABLE changes (namespace_id Int64, traversal_path String, timestamp UInt64) ORDER BY ()").await;
    world.write(SCHEMA.0, &SCHEMA.1.replace("paths", "paths, change_table: changes"));
    move_to_version(&world, 2);
    assert_eq!(world.rows(HISTORY).await, ["1/10/", "1/11/", "2/10/"]);
}
