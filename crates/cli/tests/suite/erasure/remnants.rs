//! What was derived from erased rows, or quotes them, goes too.

use ontograph_indexer::Silent;

use super::*;
use crate::rig::{beside_a_scheduler, until};

#[tokio::test]
async fn from_tables_that_do_not_say_whose_a_row_is() {
    let member = "node_type: Member
tenant_column: tenant
properties:
  id: { type: int64 }
  tenant: { type: int64 }
  name: { type: string }
  at: { type: timestamp, expr: \"toDateTime('2020-01-06', 'UTC')\" }
etl: { source: members, scope: global, version: version }";
    let by_name = "{ node: Member, time: at, bucket: week, group_by: [name], measures: { n: { count: id } } }";
    let last = "{ node: Member, time: at, bucket: week, measures: { last: { max: name } } }";
    let files = [
        SCHEMA,
        ("nodes/member.yaml", member),
        ("rollups/names.yaml", by_name),
        ("rollups/last.yaml", last),
    ];
    let world = World::new(Rights::Least, &files, LAKE).await;
    world.index().await;
    world.write("SCHEMA_VERSION", "2");
    world.run(&["migrate"]).success();
    assert!(erase(world.indexer(), "7/").await);
    assert_eq!(search(&world, OF_SEVEN).await, [""; 0]);
    assert_eq!(world.rows("SELECT name FROM gl_names").await, ["five", "four"]);
    assert_eq!(world.value("SELECT last FROM gl_last").await, "four");
}

#[tokio::test]
async fn from_the_files_of_replaced_parts() {
    let world = world().await;
    assert!(erase(world.indexer(), "7/").await);
    let parts = "SELECT DISTINCT table FROM system.parts
                 WHERE database = currentDatabase() AND NOT active AND rows > 0 AND match(table, 'gl_|ledger|fold|paths')";
    assert_eq!(world.rows(parts).await, [""; 0]);
    let changed = "SELECT name FROM system.tables
                   WHERE database = currentDatabase() AND match(engine_full, 'fsync_after_merge|old_parts_lifetime = 0')";
    assert_eq!(world.rows(changed).await, [""; 0]);
}

#[tokio::test]
async fn from_the_errors_of_a_scheduler_that_goes_on() {
    let task = "{ node_type: Task, properties: { id: { type: int64 }, n: { type: int64, expr: 'toInt64(title)' } },
                  etl: { source: tasks, version: version } }";
    let world = World::new(
        Rights::Least,
        &[SCHEMA, (TASK.0, task)],
        &format!("{LAKE}; TRUNCATE TABLE tasks"),
    )
    .await;
    let indexer = world.indexer();
    let shows =
        async |n: u64| world.rows("SELECT n FROM gl_task WHERE id = 1").await == [n.to_string()];
    world.index().await;
    put_task(&world, "(70001, '7/10/', 0, 'secret', NULL, 1)").await;
    beside_a_scheduler(&world, &indexer, &Silent, async {
        let errors =
            async || indexer.history().await.unwrap().into_iter().filter_map(|it| it.error);
        until(async || errors().await.any(|it| it.contains("secret"))).await;
        put_task(&world, "(70001, '7/10/', 0, '5', NULL, 2)").await;
        world.sql("OPTIMIZE TABLE tasks FINAL").await;
        world.run(&["erase", "--tenant", "7", "--yes"]).success();
        for n in [1, 2] {
            put_task(&world, &format!("(1, '77/20/', 0, '{n}', NULL, {n})")).await;
            until(async || shows(n).await).await;
        }
    })
    .await;
    assert_eq!(search(&world, OF_SEVEN).await, [""; 0]);
}
