//! The harness fails when it should. The lake doubles as the graph, so that SQL can write any rows.

use ontograph_indexer::Databases;
use ontograph_ontology::{Ontology, SchemaVersion};
use ontograph_testkit::{Harness, Merges, Scenario, ScenarioError};

use crate::support::{assert_mentions, unique_database, warehouse};

const JOB: &str = "
node_type: Job
properties: { id: { type: int64 }, name: { type: string }, cost: { type: decimal, nullable: true } }
etl: { source: jobs, edges: { parent_id: { to: Job, as: NEEDS } } }";

const START: &str = "
lake: |
  -- Not a statement; nor is this.
  CREATE TABLE gl_job (id Int64, name String DEFAULT 'a;b', cost Nullable(Decimal(38, 9)))
  ENGINE = ReplacingMergeTree ORDER BY id;
  CREATE TABLE gl_edge_needs (source_kind String, source_id Int64, target_kind String, target_id Int64)
  ENGINE = MergeTree ORDER BY source_id;
steps:
  - insert:
      gl_job: [{ id: 1, name: build, cost: 1.50 }, { id: 2 }]
      gl_edge_needs: [{ source_kind: Job, source_id: 2, target_kind: Job, target_id: 1 }]
";

fn scenario(text: &str) -> Result<Scenario, ScenarioError> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("case.yaml");
    std::fs::write(&path, text).unwrap();
    Scenario::load(&path)
}

fn harness() -> Harness {
    let files = [("nodes/job.yaml".to_owned(), JOB.into())];
    Harness::new(warehouse(), Ontology::from_files(files, SchemaVersion(1)).unwrap().ontology)
}

async fn play(merges: Merges, steps: &[&str]) -> Result<(), String> {
    let steps: Vec<_> = steps.iter().map(|step| format!("  - {step}\n")).collect();
    let scenario = scenario(&format!("{START}{}", steps.concat())).unwrap();
    let database = unique_database("harness");
    let databases = Databases { lake: database.clone(), graph: database.clone() };
    let outcome = harness().merges(merges).run_in(&scenario, &databases).await;
    warehouse().execute(format!("DROP DATABASE {database}")).await.unwrap();
    outcome.map_err(|failure| failure.to_string())
}

#[tokio::test]
async fn rows_match_in_any_order_on_the_columns_that_they_name() {
    let steps = [
        "expect: { nodes: { Job: [{ id: 2, name: a;b, cost: null }, { cost: 1.5 }] } }",
        "expect: { edges: { NEEDS: [{ from: Job 2, to: { Job: { name: build } } }] } }",
    ];
    play(Merges::Stopped, &steps).await.unwrap();
}

#[tokio::test]
async fn a_difference_is_shown_row_by_row() {
    let step =
        "expect: { nodes: { Job: [{ id: 1, name: test }, { id: 2 }] }, edges: { NEEDS: [] } }";
    let failure = play(Merges::Stopped, &[step]).await.unwrap_err();
    let expected = r#"the graph is not as expected (- missing, + unexpected)
  Job: 2 expected, 2 in the graph
  - { id: 1, name: "test" }
  + { id: 1, name: "build" }
  NEEDS: 0 expected, 1 in the graph
  + { from: Job 2, to: Job 1 }"#;
    assert_mentions(failure, &["case.yaml:12:5", expected]);
}

#[tokio::test]
async fn a_wrong_name_fails_its_step() {
    for (step, message) in [
        ("expect: { nodes: { Jbo: [] } }", "did you mean `Job`?"),
        ("expect: { nodes: { Job: [{ nmae: a }] } }", "did you mean `name`?"),
        ("expect: { edges: { NEED: [] } }", "did you mean `NEEDS`?"),
        ("expect: { edges: { NEEDS: [{ to: Job one }] } }", "a type and an id"),
        ("expect: { edges: { NEEDS: [{ to: { Job: { name: x } } }] } }", "but 0 have"),
        ("insert: { gl_job: [{ id: 3, nmae: a }] }", "nmae"),
        ("merge: gl_jbo", "did you mean `gl_job`?"),
    ] {
        let steps = [step, "expect: { edges: { NEEDS: [{}] } }"];
        assert_mentions(play(Merges::Stopped, &steps).await.unwrap_err(), &[":12:", message]);
    }
}

#[tokio::test]
async fn copies_of_a_row_stay_until_they_are_merged() {
    let insert = "insert: { gl_job: [{ id: 2, name: newer }] }";
    let unmerged = "expect: { nodes: { Job: [{ id: 1 }, { id: 2 }, { id: 2 }] } }";
    let merged = "expect: { nodes: { Job: [{ id: 1 }, { id: 2, name: newer }] } }";
    let delete = "sql: ALTER TABLE gl_job DELETE WHERE id = 1";
    let deleted = "expect: { nodes: { Job: [{ id: 2 }] } }";
    play(Merges::Stopped, &[insert, unmerged, "merge: all", merged, delete, deleted])
        .await
        .unwrap();
    play(Merges::BetweenSteps, &[insert, merged]).await.unwrap();
}

#[tokio::test]
async fn a_failed_scenario_leaves_no_database() {
    let marker = unique_database("marker");
    let text = format!(
        "lake: CREATE TABLE {marker} (id Int64) ENGINE = Memory\n\
         steps: [expect: {{ nodes: {{ Job: [] }} }}]"
    );
    let failure = harness().run(&scenario(&text).unwrap()).await.unwrap_err();
    assert_mentions(failure, &["put an `index` step before this"]);
    let left = format!("SELECT database FROM system.tables WHERE name = '{marker}'");
    assert!(warehouse().fetch::<serde_json::Value>(left).await.unwrap().is_empty());
}

#[test]
fn a_scenario_must_expect_something() {
    for text in ["steps: []", "steps: [index: {}]", "steps: [expect: {}]"] {
        assert_mentions(scenario(text).unwrap_err(), &["expects nothing"]);
    }
}

#[tokio::test]
async fn verify_fails_while_the_graph_is_behind() {
    let text = "
lake: CREATE TABLE jobs (id Int64, name String, cost Int8, parent_id Nullable(Int64)) ENGINE = MergeTree ORDER BY id
steps:
  - index:
  - insert: { jobs: [{ id: 1 }] }
  - expect: { nodes: { Job: [] } }
  - verify:";
    let failure = harness().run(&scenario(text).unwrap()).await.unwrap_err();
    assert_mentions(failure, &["case.yaml:7:5", "1 are not indexed"]);
}
