//! The harness fails when it should. The lake doubles as the graph, so that SQL can write any rows.

use ontograph_indexer::Databases;
use ontograph_ontology::{Ontology, SchemaVersion};
use ontograph_testkit::{Harness, Merges, Scenario, ScenarioError};

use crate::support::{assert_mentions, unique_database, warehouse};

const JOB: &str = "
node_type: Job
properties: { id: { type: int64 }, name: { type: string }, cost: { type: decimal, nullable: true } }
etl: { source: jobs, edges: { parent_id: { to: Job, as: NEEDS } } }";

const QUERIES: [(&str, &str); 2] = [
    (
        "dearest",
        "params: { least: { type: int64 }, limit: { type: int64, default: 5 } }
sql: SELECT id, name FROM gl_job WHERE id >= {least:Int64} ORDER BY id DESC LIMIT {limit:Int64} FORMAT CSV",
    ),
    (
        "totals",
        "sql: >
  SELECT 0.1 + 0.2 AS share, sum(cost) AS cost, count() > 1 AS many, arraySort(groupArray(id)) AS ids,
    map('b', 2, 'a', 1) AS tally, (1, 'x') AS pair, toDate('2026-01-10') AS day FROM gl_job",
    ),
];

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
    let queries = QUERIES.map(|(name, text)| (format!("queries/{name}.yaml"), text.into()));
    let files = [("nodes/job.yaml".to_owned(), JOB.into())].into_iter().chain(queries);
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
async fn counts_and_answers_match() {
    let steps = [
        "insert: { gl_job: [] }",
        "expect: { nodes: { Job: 2 }, edges: { NEEDS: 1 } }",
        "expect: { queries: [{ ask: dearest, params: { least: 1 }, rows: [{ id: 2 }, { name: build }] }] }",
        "expect: { queries: { ask: dearest, params: { least: 1 }, ordered: false, rows: [id: 1, id: 2] } }",
        "expect: { queries: [{ ask: dearest, params: { least: 1, limit: 1 }, rows: 1 }] }",
        "expect: { queries: [{ ask: totals, rows: [{ share: 0.3, cost: 1.5, many: true, ids: [1, 2], \
         tally: { a: 1, b: 2 }, pair: [1, x], day: 2026-01-10 }] }] }",
    ];
    play(Merges::Stopped, &steps).await.unwrap();
}

#[tokio::test]
async fn wrong_counts_and_answers_are_all_shown() {
    let step = "expect: { nodes: { Job: 3 }, edges: { NEEDS: 0 }, queries: [\
        { ask: dearest, params: { least: 1 }, rows: [{ id: 1 }, { id: 2 }] }, \
        { ask: dearest, params: { least: 2 }, rows: [{ id: 1 }] }, \
        { ask: dearest, params: { least: 3 }, rows: 1 }] }";
    let expected = r#"
  Job: 3 expected, 2 in the graph
  NEEDS: 0 expected, 1 in the graph
  dearest least=1: 2 expected, 2 in the answer, in another order from row 1
  - { id: 1 }
  + { id: 2, name: "a;b" }
  dearest least=2: 1 expected, 1 in the answer
  - { id: 1 }
  + { id: 2, name: "a;b" }
  dearest least=3: 1 expected, 0 in the answer"#;
    assert_mentions(play(Merges::Stopped, &[step]).await.unwrap_err(), &[":12:5", expected]);
}

#[tokio::test]
async fn a_value_that_its_column_would_change_is_refused_at_its_place() {
    let create = "sql: CREATE TABLE t (day Date32, at DateTime, small UInt8, price Decimal(9, 2), \
        ratio Float32, days Array(Date), mood Enum('sad'), key UUID, twice UInt8 MATERIALIZED small * 2) ENGINE = Memory";
    for (cell, message) in [
        ("day: 2023-02-31", "is not a date that exists"),
        ("day: 2023-02-01 10:00:00", "has a time of day"),
        ("at: 2023-02-01 10:00:00.5", "digits after the second"),
        ("small: 256", "from 0 to 255"),
        ("small: null", "cannot be NULL"),
        ("price: 1.005", "2 after it"),
        ("ratio: 16777217", "floats would change"),
        ("days: [2023-02-31]", "is not a date that exists"),
        ("mood: glad", "`glad` in column `mood` is not a valid Enum8('sad' = 1)"),
        ("key: nonsense", "`nonsense` in column `key` is not a valid UUID"),
        ("twice: 2", "computes its column"),
    ] {
        let insert = format!("insert:\n      t:\n        - small: 1\n        - {cell}");
        let steps = [create, &insert, "expect: { nodes: { Job: 2 } }"];
        assert_mentions(play(Merges::Stopped, &steps).await.unwrap_err(), &[":16:11:", message]);
    }
}

#[test]
fn a_step_that_cannot_work_is_refused_before_any_runs() {
    for (step, message) in [
        ("expect: { nodes: { Job: -1 } }", "a list of rows, or their number"),
        ("expect: { nodes: { Job: many } }", "a list of rows, or their number"),
        ("expect: { queries: [{ ask: totals }] }", "`rows`"),
        ("expect: { tenant: , nodes: { Job: 1 } }", "expected text"),
        ("expect: { tenant: 1/2/, nodes: { Job: 1 } }", "a tenant is"),
        ("expect: { tenant: 1 }", "expects nothing"),
        ("expect: { hidden: { Job: [cost] } }", "add `tenant`"),
        ("load:", "name the files"),
        ("load: []", "name the files"),
        ("load: gone.csv", "gone.csv: cannot read it"),
        ("load: { files: case.yaml }", "does not tell its format"),
        ("load: { files: a.csv, replce: true }", "did you mean `replace`?"),
        ("load: { files: a.csv, date_order: ymd }", "dmy"),
        ("migrate: { ontology: 5 }", "must be a folder"),
    ] {
        let text = format!("steps:\n  - {step}\n  - expect: {{ nodes: {{ Job: 1 }} }}");
        assert_mentions(scenario(&text).unwrap_err(), &["case.yaml:2:", message]);
    }
}

#[tokio::test]
async fn a_wrong_name_fails_its_step() {
    for (step, message) in [
        ("expect: { nodes: { Jbo: [] } }", "did you mean `Job`?"),
        ("expect: { nodes: { Job: [{ nmae: a }] } }", "did you mean `name`?"),
        ("expect: { nodes: { Job: [{ name: { a: 1 } }] } }", "write its document as that text"),
        ("expect: { edges: { NEED: [] } }", "did you mean `NEEDS`?"),
        ("expect: { edges: { NEEDS: [{ to: Job one }] } }", "a type and an id"),
        ("expect: { edges: { NEEDS: [{ to: { Job: { name: x } } }] } }", "but 0 have"),
        ("expect: { queries: [{ ask: total, rows: 1 }] }", "did you mean `totals`?"),
        ("expect: { queries: [{ ask: totals, rows: [{ shar: 1 }] }] }", "did you mean `share`?"),
        ("expect: { queries: [{ ask: dearest, rows: 1 }] }", "`least`; add it under `params`"),
        ("expect: { queries: [{ ask: totals, params: { a: 1 }, rows: 1 }] }", "no parameter `a`"),
        ("expect: { tenant: 1, nodes: { Job: 2 } }", "use `Harness::on_engine`"),
        ("insert: { gl_job: [{ id: 3, nmae: a }] }", "`nmae`; did you mean `name`?"),
        ("insert: { gl_jbo: [{ id: 3 }] }", "did you mean `gl_job`?"),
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
