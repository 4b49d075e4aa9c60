//! The lake and the ontology of schema version 2, which 0.1.0 had built in.

use ontograph_indexer::{Databases, Indexer, Silent};
use ontograph_ontology::Ontology;
use ontograph_testkit::{Harness, Scenario, unasserted};
use serde::Deserialize;
use serde_json::Value;

use super::ontology;
use crate::rig::{options, sweep};
use crate::support::{Sandbox, assert_mentions, repository, warehouse};

fn fixture(name: &str) -> String {
    repository("fixtures/gitlab-v2").join(name).display().to_string()
}

#[derive(Debug, PartialEq, Deserialize)]
struct View {
    name: String,
    /// Each with its type.
    columns: Vec<(String, String)>,
}

async fn views(graph: &str) -> Vec<View> {
    let query = format!(
        "SELECT table AS name, groupArray((c.name, type)) AS columns FROM system.columns AS c \
         WHERE database = '{graph}' AND startsWith(table, 'gl_') GROUP BY table ORDER BY table"
    );
    warehouse().fetch(query).await.unwrap()
}

/// The rows of these columns. Of edges, only those of the kinds that `ontology` has.
async fn rows(graph: &str, views: &[View], ontology: &Ontology) -> Vec<Value> {
    let kinds: Vec<_> = unasserted(ontology, &[]).iter().map(|kind| format!("'{kind}'")).collect();
    let is_state = |(_, kind): &(_, String)| kind.contains("AggregateFunction");
    let readable = views.iter().filter(|view| !view.columns.iter().any(is_state));
    let selects = readable.map(|View { name, columns }| {
        let columns: Vec<_> = columns.iter().map(|(name, _)| format!("`{name}`")).collect();
        let filter = match columns.contains(&"`relationship_kind`".to_owned()) {
            true => format!(
                "concat_ws(' ', source_kind, relationship_kind, target_kind) IN ({})",
                kinds.join(", ")
            ),
            false => "true".into(),
        };
        let columns = columns.join(", ");
        format!("SELECT '{name}' AS _view, toString(tuple({columns})) AS _row FROM {graph}.{name} WHERE {filter}")
    });
    let all = Vec::from_iter(selects).join(" UNION ALL ");
    warehouse().fetch(format!("SELECT * FROM ({all}) ORDER BY ALL")).await.unwrap()
}

#[tokio::test]
async fn a_migration_keeps_each_of_its_views_columns_and_rows() {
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
        let released = views(graph).await;
        let before = rows(graph, &released, &old).await;
        assert!(released.len() > 40 && before.len() > 10);
        assert_eq!(rows(&sandbox.graph, &released, &old).await, before, "{name}");

        other.run(&["migrate", "--source-database", &sandbox.lake]).success();
        let migrated = views(graph).await;
        assert!(migrated.iter().any(|view| view.name == "gl_vulnerability"));
        for view in &released {
            let kept = migrated.iter().find(|it| it.name == view.name).unwrap();
            assert!(view.columns.iter().all(|it| kept.columns.contains(it)), "{view:?} {kept:?}");
        }
        assert_eq!(rows(graph, &released, &old).await, before, "{name}");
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
    assert_mentions(&outcome.stderr, &["The views went from schema version 2 to 5"]);
    outcome.success();
    assert_eq!(users(), "1,migration_bot\n");

    sandbox.run(&["rollback"]).success();
    add_user(2);
    let outcome = sandbox.run(&["index"]);
    assert_mentions(&outcome.stderr, &["stays at schema version 2", "rolled back"]);
    outcome.success();
    assert_eq!(users(), "1,unknown\n2,unknown\n");
}
