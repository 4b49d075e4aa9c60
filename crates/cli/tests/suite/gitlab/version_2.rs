//! The lake and the ontology of schema version 2, which 0.1.0 had built in.

use ontograph_indexer::{Databases, Indexer, Silent};
use ontograph_ontology::Ontology;
use ontograph_testkit::{Harness, Scenario};
use serde::Deserialize;

use super::ontology;
use crate::rig::{options, sweep};
use crate::support::{Sandbox, assert_mentions, repository, warehouse};

fn fixture(name: &str) -> String {
    repository("fixtures/gitlab-v2").join(name).display().to_string()
}

/// Each view's name and columns, then its rows.
async fn views(graph: &str) -> Vec<String> {
    #[derive(Deserialize)]
    struct Row {
        name: String,
        text: String,
    }
    let columns = format!(
        "SELECT table AS name, toString(arraySort(groupArray((position, c.name, type)))) AS text \
         FROM system.columns AS c WHERE database = '{graph}' AND startsWith(table, 'gl_') \
         GROUP BY table ORDER BY table"
    );
    let views: Vec<Row> = warehouse().fetch(columns).await.unwrap();
    let readable = views.iter().filter(|view| !view.text.contains("AggregateFunction"));
    let rows = readable.map(|Row { name, .. }| {
        format!("SELECT '{name}' AS name, toString(tuple(*)) AS text FROM {graph}.{name}")
    });
    let rows = format!("SELECT * FROM ({}) ORDER BY ALL", Vec::from_iter(rows).join(" UNION ALL "));
    let rows: Vec<Row> = warehouse().fetch(rows).await.unwrap();
    assert!(views.len() > 40 && rows.len() > 10);
    views.iter().chain(&rows).map(|row| format!("{} {}", row.name, row.text)).collect()
}

#[tokio::test]
async fn its_lake_gives_the_views_that_its_ontology_gave() {
    let mut old = Ontology::load(fixture("ontology").as_ref()).unwrap().ontology;
    // As its release read it.
    old.relationships.iter_mut().for_each(|it| it.is_parallel = false);
    let names =
        ["merge-requests-and-work-items", "namespaces", "pipelines", "runners-and-deployments"];
    for name in sweep::sample(names, 4) {
        let sandbox = Sandbox::new();
        let path = repository(&format!("fixtures/scenarios/gitlab/{name}.yaml"));
        let text = std::fs::read_to_string(path).unwrap();
        assert_mentions(&text, &["../../siphon.sql"]);
        sandbox.write("case.yaml", text.replace("../../siphon.sql", &fixture("siphon.sql")));
        let scenario = Scenario::load(&sandbox.folder.path().join("case.yaml")).unwrap();
        let databases = sandbox.databases();
        Harness::new(warehouse(), ontology()).run_in(&scenario, &databases).await.unwrap();

        let other = Sandbox::new();
        let graph = &other.graph;
        let indexer =
            Indexer::new(warehouse(), old.clone(), Databases { graph: graph.clone(), ..databases });
        let report = indexer.index(&options(|_| ()), &Silent).await.unwrap();
        assert_eq!(report.failures().count(), 0);
        assert_eq!(views(&sandbox.graph).await, views(graph).await, "{name}");
    }
}

#[test]
fn its_graph_is_migrated_by_a_run_and_stays_when_rolled_back_to() {
    let sandbox = Sandbox::new();
    let add_user = |id: u32| {
        let insert =
            format!("INSERT INTO {}.siphon_users (id, user_type) VALUES ({id}, 7)", sandbox.lake);
        sandbox.run(&["sql", &insert]).success();
    };
    let users = || {
        let query = "SELECT id, user_type FROM gl_user ORDER BY id";
        sandbox.run(&["sql", query, "--format", "csv"]).success().replace("id,user_type\n", "")
    };
    sandbox.run(&["load", &fixture("siphon.sql")]).success();
    add_user(1);
    // These are the very files that were built in, so nothing tells the two graphs apart.
    sandbox.run(&["index", "--ontology", &fixture("ontology")]).success();
    assert_eq!(users(), "1,unknown\n");
    assert_mentions(sandbox.run(&["status"]).success(), &["MergeRequest"]);

    let outcome = sandbox.run(&["index"]);
    assert_mentions(&outcome.stderr, &["The views went from schema version 2 to 4"]);
    outcome.success();
    assert_eq!(users(), "1,migration_bot\n");

    sandbox.run(&["rollback"]).success();
    add_user(2);
    let outcome = sandbox.run(&["index"]);
    assert_mentions(&outcome.stderr, &["stays at schema version 2", "rolled back"]);
    outcome.success();
    assert_eq!(users(), "1,unknown\n2,unknown\n");
}
