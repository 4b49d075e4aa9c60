//! A move takes effect in the run that sees it, whatever else that run cannot do.

use super::{BREAK_TASKS, LAKE, MEND_TASKS, SCHEMA, TASK, WEEKLY, move_ten_to, task_paths, world};
use crate::rig::{Rights, World, sweep};
use crate::support::assert_mentions;

const MOVED: &str = "1 2/10/, 2 2/10/, 3 1/11/";
const BUCKETS: &str = "SELECT traversal_path, tasks FROM gl_weekly";

async fn has_detours(world: &World) -> bool {
    let query = "SELECT name FROM system.tables WHERE database = currentDatabase() AND as_select LIKE '%detours%'";
    !world.rows(query).await.is_empty()
}

#[tokio::test]
async fn in_a_consumer_that_fails_or_is_left_out() {
    let world = world(&[
        WEEKLY,
        (
            "nodes/space.yaml",
            "{ node_type: Space, properties: { id: { type: int64 } }, etl: { source: paths } }",
        ),
    ])
    .await;
    let closed = "ALTER TABLE graph.v1_gl_edge ADD CONSTRAINT closed CHECK source_id = 0";
    let faults = [
        (BREAK_TASKS, MEND_TASKS, &["index"][..]),
        ("RENAME TABLE tasks TO away", "RENAME TABLE away TO tasks", &["repair"]),
        (closed, "ALTER TABLE graph.v1_gl_edge DROP CONSTRAINT closed", &["index"]),
        ("", "", &["index", "--only", "Space"]),
    ];
    for ((fault, cure, call), version) in sweep::sample(faults, 2).into_iter().zip((2..).step_by(3))
    {
        world.sql(fault).await;
        for (path, version) in [("3/10/", version), ("2/10/", version + 1)] {
            move_ten_to(&world, path, version).await;
            assert_eq!(world.run(call).code, Some((!fault.is_empty()).into()), "{fault}");
        }
        assert_eq!(task_paths(&world).await, MOVED, "{fault}");
        assert_eq!(world.rows(BUCKETS).await, ["1/11/ 1", "2/10/ 2"], "{fault}");
        assert!(has_detours(&world).await);

        world.sql(cure).await;
        move_ten_to(&world, "1/10/", version + 2).await;
        world.index().await;
        assert_eq!(task_paths(&world).await, "1 1/10/, 2 1/10/, 3 1/11/", "{fault}");
        assert_eq!(world.rows(BUCKETS).await, ["1/10/ 2", "1/11/ 1"], "{fault}");
        assert!(!has_detours(&world).await);
    }
    world.run(&["verify"]).success();
}

#[tokio::test]
async fn in_the_version_that_readers_see_while_a_migration_fails() {
    let world = world(&[WEEKLY]).await;
    world.write("SCHEMA_VERSION", "2");
    world.write(
        "nodes/late.yaml",
        "{ node_type: Late, properties: { id: { type: int64 } }, etl: { source: late } }",
    );
    move_ten_to(&world, "2/10/", 2).await;
    world.run(&["migrate"]).failure(1);
    assert_eq!(task_paths(&world).await, MOVED);
    assert_eq!(world.rows(BUCKETS).await, ["1/11/ 1", "2/10/ 2"]);
    assert_mentions(world.run(&["status"]).success(), &["Readers see schema version 1."]);
    assert_mentions(world.run(&["verify"]).stderr, &["readers see version 1"]);

    // The new version has a hierarchy of its own.
    world.sql("CREATE TABLE places AS paths").await;
    world.write(SCHEMA.0, &SCHEMA.1.replace("paths", "places"));
    move_ten_to(&world, "3/10/", 3).await;
    world.run(&["migrate"]).failure(1);
    assert_eq!(task_paths(&world).await, "1 3/10/, 2 3/10/, 3 1/11/");
}

#[tokio::test]
async fn rows_that_a_lookup_has_taken_elsewhere_are_withheld_until_they_can_be_written() {
    let task = TASK
        .1
        .replace("version: version,", "version: version, path_from: { column: id, table: homes },");
    let homes = "CREATE TABLE homes AS paths; INSERT INTO homes VALUES (1, '1/10/', 1), (2, '1/10/', 1), (3, '1/11/', 1);
                 ALTER TABLE tasks DROP COLUMN traversal_path";
    let world =
        World::new(Rights::Least, &[SCHEMA, (TASK.0, &task), WEEKLY], &format!("{LAKE}; {homes}"))
            .await;
    world.index().await;
    world.sql(&format!("{BREAK_TASKS}; INSERT INTO homes VALUES (3, '2/20/', 2)")).await;
    world.run(&["index"]).failure(1);
    assert_eq!(task_paths(&world).await, "1 1/10/, 2 1/10/");
    assert_eq!(world.rows(BUCKETS).await, ["1/10/ 2"]);
    assert_mentions(world.run(&["export", "parquet", "out"]).stderr, &["half updated"]);
    world.sql(MEND_TASKS).await;
    world.index().await;
    assert_eq!(task_paths(&world).await, "1 1/10/, 2 1/10/, 3 2/20/");
}

#[tokio::test]
async fn in_rollup_buckets_outside_the_window_or_on_another_schedule() {
    let world = world(&[WEEKLY]).await;
    move_ten_to(&world, "2/10/", 2).await;
    // A new task is no move, and waits for its window.
    world.sql("INSERT INTO tasks VALUES (4, '1/12/', 1, 1, '2020-01-06', 1)").await;
    world.index_with(|it| it.deferred_rollups = vec!["weekly".into()]).await;
    assert_eq!(world.rows(BUCKETS).await, ["1/11/ 1", "2/10/ 2"]);

    // One task changes its namespace.
    world.sql("INSERT INTO tasks VALUES (2, '3/30/', 4, 3, '2020-01-06', 2)").await;
    world.index_with(|it| (it.deferred_rollups, it.batch_rows) = (vec!["weekly".into()], 1)).await;
    assert_eq!(world.rows(BUCKETS).await, ["1/11/ 1", "2/10/ 1", "3/30/ 1"]);
    assert!(!has_detours(&world).await);
    assert_mentions(world.run(&["status"]).success(), &["2020-01-06"]);
    world.index().await;
    assert_eq!(world.rows(BUCKETS).await, ["1/11/ 1", "1/12/ 1", "2/10/ 1", "3/30/ 1"]);
}

#[tokio::test]
async fn in_a_rollup_whose_node_has_changed_its_tenant_column() {
    let task = TASK.1.replace("version: version,", "version: version, scope: global,");
    let files = [
        (TASK.0, &*format!("{task}\ntenant_column: hours")),
        (WEEKLY.0, &*WEEKLY.1.replace("week,", "week, group_by: [hours],")),
    ];
    let world = world(&files).await;
    world.sql("INSERT INTO tasks VALUES (1, '1/10/', 9, 2, '2020-01-06', 2)").await;
    world.index_with(|it| it.deferred_rollups = vec!["weekly".into()]).await;
    assert_eq!(world.rows("SELECT hours FROM gl_weekly").await, ["2", "4", "9"]);

    world.sql("ALTER TABLE graph.v1_gl_weekly ADD CONSTRAINT closed CHECK hours = 0").await;
    world.sql("INSERT INTO tasks VALUES (1, '1/10/', 7, 2, '2020-01-06', 3)").await;
    assert_mentions(world.run(&["index"]).failure(1), &["`gl_weekly` withholds rows"]);
    assert_eq!(world.value("SELECT count() FROM gl_weekly").await, "0");
    world.sql("ALTER TABLE graph.v1_gl_weekly DROP CONSTRAINT closed").await;
    world.index().await;
    assert_eq!(world.rows("SELECT hours FROM gl_weekly").await, ["2", "4", "7"]);
}

#[tokio::test]
async fn in_a_bucket_that_waits_for_its_run_and_whose_nodes_are_gone() {
    let world = world(&[WEEKLY]).await;
    world.sql("DELETE FROM tasks WHERE id < 3").await;
    world.index_with(|it| it.deferred_rollups = vec!["weekly".into()]).await;
    move_ten_to(&world, "2/10/", 2).await;
    world.index_with(|it| it.deferred_rollups = vec!["weekly".into()]).await;
    assert_eq!(world.rows(BUCKETS).await, ["1/11/ 1", "2/10/ 2"]);
    world.index().await;
    assert_eq!(world.rows(BUCKETS).await, ["1/11/ 1"]);
    assert!(!has_detours(&world).await);
}
