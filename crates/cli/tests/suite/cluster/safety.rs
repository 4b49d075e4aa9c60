//! Shards that change places, a user's table on one of them, and tenants.

use super::{assert_exact, put_jobs, world};
use crate::rig::{Shards, shared_shards};
use crate::support::{assert_mentions, bare_command, run};

#[tokio::test(flavor = "multi_thread")]
async fn reordered_or_replaced_shards_are_refused_until_a_rebuild() {
    let shards = Shards::start(2);
    let world = world(&shards, "jobs").await;
    put_jobs(&world, 16, 1).await;
    world.run(&["index"]).success();
    let is_refused_and_mended = async |step| {
        put_jobs(&world, 16, step).await;
        for command in ["index", "verify"] {
            assert_mentions(
                world.run(&[command]).failure(1),
                &["not in that order", "index --full"],
            );
        }
        world.run(&["index", "--full"]).success();
        assert_exact(&world, 16, step).await;
        world.run(&["index"]).success();
    };

    shards.arrange(&[1, 0]);
    for shard in 0..2 {
        shards.kill(shard);
        shards.resume(shard);
    }
    is_refused_and_mended(2).await;
    let graph = &world.sandbox.graph;
    for sql in [format!("DROP DATABASE {graph} SYNC"), format!("CREATE DATABASE {graph}")] {
        shards.warehouse(1).execute(sql).await.unwrap();
    }
    is_refused_and_mended(3).await;
}

#[tokio::test]
async fn a_name_that_is_taken_on_another_shard_is_refused() {
    let (shards, world) = (shared_shards(), world(shared_shards(), "jobs").await);
    let (graph, other) = (&world.sandbox.graph, shards.warehouse(1));
    other.execute(format!("CREATE DATABASE {graph}")).await.unwrap();
    other
        .execute(format!("CREATE TABLE {graph}.gl_job ORDER BY id AS SELECT 7 AS id"))
        .await
        .unwrap();
    assert_mentions(world.run(&["index"]).failure(1), &["the name `gl_job`"]);
    let rows = other.fetch::<serde_json::Value>(format!("SELECT id FROM {graph}.gl_job")).await;
    assert_eq!(rows.unwrap()[0]["id"], 7);
}

#[tokio::test]
async fn tenants_are_kept_apart_also_while_rows_cannot_be_moved() {
    let shards = Shards::start(2);
    let world = world(&shards, "jobs").await;
    put_jobs(&world, 16, 1).await;
    world.sql("INSERT INTO paths VALUES (102, '2/2/102/', 2, false)").await;
    world.run(&["index"]).success();
    let data = shards.with_engine(0, |engine| engine.folder().parent().unwrap().to_owned());
    let read = |tenant: &str, query: &str| {
        let mut command = bare_command(world.sandbox.folder.path());
        command.args([
            "sql",
            query,
            "--format=csv",
            "--tenant",
            tenant,
            "--graph-database",
            &world.sandbox.graph,
        ]);
        run(command.args(["--source-database", &world.sandbox.lake, "--data-dir"]).arg(&data))
    };
    let totals = "SELECT (SELECT groupArraySorted(99)(id) FROM gl_job) AS jobs, (SELECT sum(jobs) FROM gl_daily) AS counted, \
                  count() AS edges FROM gl_edge WHERE target_id IN (SELECT id + 1 FROM gl_job)";
    assert_mentions(read("2", totals).success(), &["[1,9]\",2,2"]);
    assert_mentions(read("1", totals).success(), &["[0,2,3,4,5,6,7,8,10,11,12,13,14,15]\",14,14"]);
    read("2", "SELECT id FROM gl_job WHERE NOT throwIf(id NOT IN (1, 9))").success();
    for table in ["v1_gl_job", "ontograph_1_shard_rows_gl_job"] {
        assert_mentions(
            read("2", &format!("SELECT id FROM {table}")).failure(1),
            &["Not enough privileges"],
        );
    }

    // The other shard would run a subquery that was sent on to it without any policy.
    shards.listen(0);
    let probe = "SELECT count() AS n FROM gl_edge WHERE source_id IN (SELECT id + 1 FROM gl_job)";
    assert_eq!(read("2", probe).success(), "n\n0\n");
    let sent_on = format!(
        "SELECT n FROM ({probe} SETTINGS allow_push_predicate_ast_for_distributed_subqueries = 1)"
    );
    assert_mentions(read("2", &sent_on).failure(1), &["with these settings"]);

    world
        .sql("INSERT INTO paths VALUES (103, '2/3/103/', 2, false); RENAME TABLE jobs TO away")
        .await;
    world.run(&["index"]).failure(1);
    assert_mentions(read("2", totals).success(), &["[1,2,9,10]\",4,4"]);
    assert_mentions(read("1", totals).success(), &["[0,3,4,5,6,7,8,11,12,13,14,15]\",12,12"]);
    let elsewhere = [
        "sql",
        "SELECT count() FROM gl_job WHERE startsWith(traversal_path, '2/')",
        "--format=csv",
    ];
    assert_mentions(
        run(&mut world.command_through(&shards.connections[1], &elsewhere)).success(),
        &["\n4"],
    );
}

#[tokio::test]
async fn rows_that_others_write_follow_a_move_a_rebuild_and_a_new_key() {
    let world = world(shared_shards(), "jobs").await;
    let note = "node_type: Note\nproperties: { id: { type: int64 }, text: { type: string } }";
    world.write("nodes/note.yaml", note);
    world.run(&["index"]).success();
    let put = async |rows: &str| {
        let insert = "INSERT INTO graph.v1_gl_note (id, traversal_path, text, _version, _deleted) \
                      SETTINGS distributed_foreground_insert = 1";
        world.sql(&format!("{insert} {rows}")).await;
    };
    put("SELECT number, '1/2/102/', 'old', 1, false FROM numbers(8)").await;
    world.sql("INSERT INTO paths VALUES (102, '2/2/102/', 2, false)").await;
    world.run(&["index", "--full"]).success();
    put("SELECT number, '2/2/102/', 'new', 2, number > 0 FROM numbers(7)").await;

    let note = note.replace("text:", "rank: { type: int64 }, text:");
    world.write("nodes/note.yaml", &format!("{note}\nsort_key: [traversal_path, text, id]"));
    world.write("SCHEMA_VERSION", "2");
    world.run(&["migrate"]).success();
    let ranked = "INSERT INTO graph.v2_gl_note (id, traversal_path, text, rank, _version) \
                  SETTINGS distributed_foreground_insert = 1 SELECT 0, '2/2/102/', 'new', 9, 2";
    world.sql(ranked).await;
    put("SELECT 0, '2/2/102/', 'newer', 3, false").await;
    world.run(&["index"]).success();
    let notes = world.rows("SELECT id, traversal_path, text, rank FROM gl_note").await;
    assert_eq!(notes, ["0 2/2/102/ newer 9", "7 2/2/102/ old null"]);
}
