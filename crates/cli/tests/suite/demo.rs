//! `ontograph demo`. Its databases have fixed names, so this is one test.

use ontograph_indexer::{Databases, IndexOptions, Indexer, Silent};
use ontograph_ontology::Ontology;
use serde_json::{Value, json};

use crate::rig::sweep;
use crate::support::{Sandbox, assert_mentions, repository, warehouse};

#[tokio::test]
async fn the_demo_runs_anywhere_repeats_itself_and_drops_only_its_own() {
    let sandbox = Sandbox::new();
    let sql = |query: &str| sandbox.run(&["sql", query, "--format", "json"]).success();
    let rows = |query: &str| serde_json::from_str::<Value>(&sql(query)).unwrap();
    // Neither the user's ontology nor their databases are the demo's.
    sandbox.write("ontograph.yaml", "ontology: no-such-folder");

    sql("CREATE DATABASE demo_graph");
    sql("CREATE TABLE demo_graph.mine ENGINE = Log AS SELECT 7 AS kept");
    assert_mentions(sandbox.run(&["demo"]).failure(1), &["`demo_graph`", "not its own"]);
    assert_eq!(rows("SELECT * FROM demo_graph.mine"), json!([{ "kept": 7 }]));
    sql("DROP DATABASE demo_graph SYNC");

    let first = sandbox.run(&["demo"]).success();
    assert_mentions(&first, &["synthetic", "Code review", "Vulnerability"]);
    assert!(first.lines().count() < 140, "{first}");
    let ontology = Ontology::load(&repository("config/ontology")).unwrap().ontology;
    let views = ontology.nodes.iter().map(|it| it.table.to_string());
    let counts =
        views.map(|view| format!("SELECT '{view}' AS view, count() AS n FROM demo_graph.{view}"));
    let counts = Vec::from_iter(counts).join(" UNION ALL ");
    assert_eq!(rows(&format!("SELECT view FROM ({counts}) WHERE n = 0")), json!([]));
    // All but TRIGGERED_BY_PIPELINE, since no job has an upstream pipeline.
    let relationships = "SELECT uniqExact(relationship_kind) AS n FROM demo_graph.gl_edge";
    assert_eq!(rows(relationships), json!([{ "n": ontology.relationships.len() - 1 }]));
    for (question, answer) in [
        ("longest-pipelines:", "unit-tests"),
        ("slowest-jobs:", "-builder"),
        ("downstream:", "run-child"),
        ("auto-canceled:", "feature-"),
        ("failed-deployments:", "production"),
    ] {
        let (_, rest) = first.split_once(question).unwrap();
        assert_mentions(rest.split("\n\n").nth(1).unwrap(), &[answer]);
    }
    let (before, after) = first.split_once("After.").unwrap();
    let places = |text: &str| -> Vec<String> {
        let lines = text.lines().filter(|line| line.starts_with("graph:"));
        lines.map(|line| line.split_whitespace().nth_back(1).unwrap().to_owned()).collect()
    };
    assert_eq!(places(before), ["1/10/11/102/"; 4]);
    assert_eq!(places(after), ["2/20/102/"; 4]);
    assert_mentions(before, &["shop/services/payments"]);
    assert_mentions(after, &["weather/payments", "edges, 0 differ."]);
    assert_eq!(
        rows("SELECT count() AS jobs FROM demo_graph.gl_job WHERE traversal_path = '2/20/102/'"),
        rows("SELECT count() AS jobs FROM demo_lake.siphon_p_ci_builds WHERE project_id = 2"),
    );

    let databases = Databases { lake: "demo_lake".into(), graph: "demo_graph".into() };
    let indexer = Indexer::new(warehouse(), ontology, databases);
    let idle = indexer.index(&IndexOptions::default(), &Silent).await.unwrap();
    assert!(idle.written.is_empty() && idle.cost.statements <= 20, "{idle:?}");

    // Its rows under 0/ and its move are no cause for alarm.
    let doctor = ["doctor", "--source-database", "demo_lake", "--graph-database", "demo_graph"];
    let diagnosis = Sandbox::new().run(&doctor).success();
    assert!(
        diagnosis.contains("siphon_p_ci_builds") && !diagnosis.contains("help:"),
        "{diagnosis}"
    );

    if sweep::is_long() {
        assert_eq!(sandbox.run(&["demo"]).success(), first);
    }
    let (lake, graph) = (&sandbox.lake, &sandbox.graph);
    let made = format!("SELECT name FROM system.databases WHERE name IN ('{lake}', '{graph}')");
    assert_eq!(rows(&made), json!([]));
    sql("DROP DATABASE demo_graph SYNC");
    sql("DROP DATABASE demo_lake SYNC");
}
