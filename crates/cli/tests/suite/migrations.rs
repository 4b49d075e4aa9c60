//! `migrate`, `rollback` and the guard on the ontology.

mod renames;

use std::sync::atomic::{AtomicBool, Ordering};

use ontograph_indexer::{Action, MigrateOptions, Migration, Silent};

use crate::rig::{Rights, World, options};
use crate::support::assert_mentions;

const SCHEMA: &str = "settings: { etl: { preset: siphon }, hierarchy: { table: paths } }";
const PIPELINE: &str = "node_type: Pipeline
properties:
  id: { type: int64 }
etl:
  source: pipelines
  edges:
    parent_id: { to: Pipeline, as: PART_OF }
";
const JOB: &str = "node_type: Job
properties:
  id: { type: int64 }
  status: { type: enum, values: { 1: running, 2: done } }
etl:
  source: jobs
  edges:
    pipeline_id: { to: Pipeline, as: PART_OF }
";
const RUNNER: &str = "node_type: Runner\nproperties:\n  id: { type: int64 }\netl: { source: runners, scope: global }\n";
const NEEDS: &str =
    "etl:\n  source: needs\n  from: { id: id, type: Job }\n  to: { id: needed_id, type: Job }\n";

async fn world() -> World {
    let table = |name: &str, columns: &str| {
        format!(
            "CREATE TABLE {name} (id Int64, {columns} traversal_path String DEFAULT '1/3/', \
                 _siphon_replicated_at DateTime64(6) DEFAULT now64(6), _siphon_deleted Bool) \
             ENGINE ReplacingMergeTree(_siphon_replicated_at, _siphon_deleted) ORDER BY (traversal_path, id);"
        )
    };
    let lake = [
        table("pipelines", "parent_id Nullable(Int64),"),
        table("jobs", "status Int8, pipeline_id Int64, runner_id Int64, name String,"),
        table("runners", ""),
        table("needs", "needed_id Int64, weight Int64,"),
        "CREATE TABLE paths (id Int64, traversal_path String, version DateTime64(6) DEFAULT now64(6)) ORDER BY id;
         INSERT INTO paths (id, traversal_path) VALUES (3, '1/3/');
         INSERT INTO pipelines (id, parent_id) VALUES (10, NULL), (11, 10);
         INSERT INTO jobs (id, status, pipeline_id, runner_id, name) VALUES (1, 1, 10, 7, 'lint'), (2, 2, 11, 7, 'test');
         INSERT INTO runners (id) VALUES (7);
         INSERT INTO needs (id, needed_id, weight) VALUES (2, 1, 5);"
            .into(),
    ];
    let files = [
        ("schema.yaml", SCHEMA),
        ("nodes/pipeline.yaml", PIPELINE),
        ("nodes/job.yaml", JOB),
        ("edges/needs.yaml", NEEDS),
    ];
    let world = World::new(Rights::Least, &files, &lake.concat()).await;
    world.index().await;
    world
}

/// It must succeed, and leave a graph that verifies.
async fn migrate_to(world: &World, version: u32) -> Migration {
    world.write("SCHEMA_VERSION", &version.to_string());
    let (indexer, options) = (world.indexer(), options(|_| ()));
    let migration = indexer.migrate(MigrateOptions::default(), &options, &Silent).await.unwrap();
    assert_eq!(migration.to.map(|it| it.0), Some(version), "{migration:?}");
    let found = indexer.verify(&options, &Silent).await.unwrap();
    assert!(found.is_clean() && found.not_indexed() == 0, "{found:?}");
    migration
}

async fn edges(world: &World) -> Vec<String> {
    world
        .rows(
            "SELECT source_kind, source_id, relationship_kind, target_kind, target_id FROM gl_edge",
        )
        .await
}

async fn names(world: &World, pattern: &str) -> Vec<String> {
    world.rows(&format!("SELECT name FROM system.tables WHERE database = currentDatabase() AND name LIKE '{pattern}'")).await
}

fn written(migration: &Migration) -> Vec<String> {
    migration.report.written.iter().map(|it| format!("{} {}", it.name, it.live)).collect()
}

#[tokio::test]
async fn each_kind_of_edit_rebuilds_only_what_it_changes() {
    let world = world().await;
    let pipeline_stamps = async |version| {
        world.value(&format!("SELECT groupArray(_version) FROM v{version}_gl_pipeline")).await
    };

    let mut job = format!("{JOB}    runner_id: {{ to: Runner, as: RUNS_ON }}\n");
    world.write("nodes/job.yaml", &job);
    world.write("nodes/runner.yaml", RUNNER);
    world.write("SCHEMA_VERSION", "2");
    let steps = world.indexer().migration_steps(MigrateOptions::default()).await.unwrap();
    let steps: Vec<_> =
        steps.iter().map(|it| (it.consumer.as_str(), it.action, it.source_rows.unwrap())).collect();
    let (rebuild, clone) = (Action::Rebuild, Action::Clone);
    assert_eq!(
        steps,
        [
            ("Job", rebuild, 2),
            ("Pipeline", clone, 2),
            ("Runner", Action::Build, 1),
            ("NEEDS", clone, 1)
        ]
    );
    assert_eq!(names(&world, "v2%").await, [""; 0]);
    // Pipeline's one PART_OF edge lies in the same table as Job's two.
    assert_eq!(
        written(&migrate_to(&world, 2).await),
        ["Job 2", "Runner 1", "PART_OF 2", "RUNS_ON 2"]
    );
    assert_eq!(pipeline_stamps(2).await, pipeline_stamps(1).await);
    assert_eq!(
        world.rows("SELECT source_id, target_id FROM gl_edge_runs_on").await,
        ["1 7", "2 7"]
    );

    job = job.replace("etl:", "  name: { type: string }\netl:");
    world.write("nodes/job.yaml", &job);
    world.write("edges/needs.yaml", &format!("properties:\n  weight: {{ type: int64 }}\n{NEEDS}"));
    assert!(!written(&migrate_to(&world, 3).await).concat().contains("Pipeline"));
    assert_eq!(world.rows("SELECT id, name FROM gl_job").await, ["1 lint", "2 test"]);
    assert_eq!(world.rows("SELECT source_id, weight FROM gl_edge_needs").await, ["2 5"]);

    job = job.replace("2: done", "2: finished");
    world.write("nodes/job.yaml", &job);
    migrate_to(&world, 4).await;
    assert_eq!(world.rows("SELECT status FROM gl_job").await, ["finished", "running"]);

    world.write("nodes/job.yaml", &job.replace("to: Runner", "to: Pipeline"));
    migrate_to(&world, 5).await;
    assert_eq!(
        world.rows("SELECT target_kind FROM gl_edge_runs_on").await,
        ["Pipeline", "Pipeline"]
    );

    // A clone's log goes on where the old one stopped.
    world.sql("INSERT INTO pipelines (id, _siphon_deleted) VALUES (11, true)").await;
    std::fs::remove_file(world.sandbox.folder.path().join("ontology/nodes/runner.yaml")).unwrap();
    migrate_to(&world, 6).await;
    assert_eq!(names(&world, "gl_runner").await, [""; 0]);
    let expected = [
        "Job 1 PART_OF Pipeline 10",
        "Job 1 RUNS_ON Pipeline 7",
        "Job 2 NEEDS Job 1",
        "Job 2 PART_OF Pipeline 11",
        "Job 2 RUNS_ON Pipeline 7",
    ];
    assert_eq!(edges(&world).await, expected);

    let pruned = world.run(&["migrate", "--prune"]);
    assert_mentions(&pruned.stderr, &["Dropped schema version 4"]);
    pruned.success();
    assert_eq!(names(&world, "v%job").await, ["v5_gl_job", "v6_gl_job"]);
    assert_eq!(names(&world, "ontograph%ledger_Job").await.len(), 2);
}

#[tokio::test]
async fn index_refuses_another_ontology_and_a_rollback_catches_up() {
    let world = world().await;
    assert_mentions(world.run(&["rollback"]).failure(1), &["has not been migrated"]);
    let reordered =
        JOB.replace("  id: { type: int64 }\n", "").replace("etl:", "  id: { type: int64 }\netl:");
    world.write("nodes/job.yaml", &format!("# A comment.\ndescription: A job\n{reordered}"));
    assert_mentions(world.run(&["verify"]).stderr, &["matches the lake"]);
    assert_eq!(world.index().await.written, []);

    let relabelled = JOB.replace("1: running", "1: busy");
    world.write("nodes/job.yaml", &relabelled);
    for command in ["index", "migrate"] {
        assert_mentions(
            world.run(&[command]).failure(1),
            &["raise SCHEMA_VERSION", "ontograph migrate"],
        );
    }
    world.write("SCHEMA_VERSION", "2");
    assert_mentions(world.run(&["index"]).failure(1), &["version 1", "run `ontograph migrate`"]);
    migrate_to(&world, 2).await;

    world.sql("INSERT INTO jobs (id, status) VALUES (3, 1); INSERT INTO paths (id, traversal_path) VALUES (3, '2/3/')").await;
    world.index().await;
    world.write("nodes/job.yaml", "broken: [");
    for note in ["from schema version 2 to 1", "show schema version 1"] {
        let rollback = world.run(&["rollback"]);
        assert_mentions(&rollback.stderr, &[note]);
        rollback.success();
    }
    let jobs = "SELECT id, status, traversal_path FROM gl_job";
    assert_eq!(world.rows(jobs).await, ["1 running 2/3/", "2 done 2/3/", "3 running 2/3/"]);
    assert_eq!(world.rows("SELECT DISTINCT traversal_path FROM gl_edge").await, ["2/3/"]);

    // Version 2 is mended, and starts anew.
    world.write("nodes/job.yaml", &JOB.replace("1: running", "1: active"));
    migrate_to(&world, 2).await;
    assert_eq!(world.rows("SELECT status FROM gl_job WHERE id = 1").await, ["active"]);
    world.write("SCHEMA_VERSION", "1");
    assert_mentions(world.run(&["index"]).failure(1), &["version 2", "ontograph rollback"]);
}

#[tokio::test]
async fn the_views_stay_when_a_source_fails_or_the_result_does_not_verify() {
    let world = world().await;
    world.write("SCHEMA_VERSION", "2");
    world.write("nodes/job.yaml", &JOB.replace("etl:", "  luck: { type: int64 }\netl:"));
    let damage =
        "ALTER TABLE jobs ADD COLUMN luck Int64; INSERT INTO graph.v2_gl_job (id) VALUES (9)";
    for (change, complaint) in [("", "no column `luck`"), (damage, "not switched")] {
        world.sql(change).await;
        assert_mentions(world.run(&["migrate"]).failure(1), &[complaint]);
        assert_eq!(world.rows("SELECT * FROM gl_job").await, ["1 running 1/3/", "2 done 1/3/"]);
    }
}

#[tokio::test]
async fn a_reader_sees_no_error_and_nothing_half_built_while_the_lake_changes() {
    let world = world().await;
    world.sql("INSERT INTO jobs (id, status, pipeline_id) SELECT number + 100, 1, 10 FROM numbers(3000)").await;
    world.index().await;
    world.write("nodes/job.yaml", &JOB.replace("1: running", "1: busy"));
    world.write("SCHEMA_VERSION", "2");
    let is_over = AtomicBool::new(false);
    let migrating = async {
        let options = options(|it| it.batch_rows = 200);
        let migration = world.indexer().migrate(MigrateOptions::default(), &options, &Silent).await;
        is_over.store(true, Ordering::SeqCst);
        migration.unwrap()
    };
    let reading = async {
        let mut seen = Vec::new();
        loop {
            let was_over = is_over.load(Ordering::SeqCst);
            let jobs =
                "SELECT count(), groupUniqArray(status) FROM gl_job WHERE id BETWEEN 100 AND 3099";
            seen.push(world.value(jobs).await);
            let edges = "SELECT count() FROM gl_edge WHERE source_kind = 'Job' AND source_id BETWEEN 100 AND 3099";
            assert_eq!(world.value(edges).await, "3000");
            world
                .sql(&format!("INSERT INTO jobs (id, status) VALUES ({}, 2)", 5000 + seen.len()))
                .await;
            if was_over {
                seen.dedup();
                return seen;
            }
        }
    };
    let (migration, seen) = tokio::join!(migrating, reading);
    assert_eq!(migration.to.map(|it| it.0), Some(2), "{migration:?}");
    assert_eq!(seen, [r#"3000 ["running"]"#, r#"3000 ["busy"]"#]);
}

#[tokio::test]
async fn a_newer_format_is_refused_untouched() {
    let world = world().await;
    world.sql("ALTER TABLE graph.ontograph_state MODIFY COMMENT 'ontograph format 99'").await;
    let tables = "SELECT name, comment FROM system.tables WHERE database = currentDatabase()";
    let before = world.rows(tables).await;
    for command in ["index", "migrate", "rollback", "verify", "status"] {
        assert_mentions(world.run(&[command]).failure(1), &["format 99", "upgrade ontograph"]);
    }
    assert_eq!(world.rows(tables).await, before);
}
