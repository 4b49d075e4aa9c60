//! Grants and row policies. The engine has no `CREATE USER`, so these need one of their own.

use ontograph_indexer::doctor::Diagnosis;
use ontograph_warehouse::{Connection, Engine, EngineOptions, EngineUser, Readers};

use super::world::{findings, world_on};
use crate::support::{assert_mentions, tuned_engine};

const ON_THE_GRAPH: &str = "SELECT, INSERT, ALTER, OPTIMIZE, TRUNCATE, CREATE DATABASE, \
                            CREATE TABLE, CREATE VIEW, DROP TABLE, DROP VIEW ON graph_*.*";

#[tokio::test]
async fn missing_grants_and_hidden_tombstones_are_found() {
    let user = |name: &str, grants: &[&str]| EngineUser {
        name: name.into(),
        grants: grants.iter().map(|grant| format!("GRANT {grant}")).collect(),
        ..Default::default()
    };
    let engines =
        ["MergeTree", "ReplacingMergeTree", "Null"].map(|it| format!("TABLE ENGINE ON {it}"));
    let mut least = vec!["SELECT ON lake_*.*", ON_THE_GRAPH];
    least.extend(engines.iter().map(String::as_str));
    let weak = ON_THE_GRAPH.replace("OPTIMIZE, TRUNCATE, ", "");
    let users = vec![user("least", &least), user("weak", &[&weak, &engines[0], &engines[1]])];
    let engine = Engine::start(EngineOptions { users, ..tuned_engine() }).unwrap();

    let world = world_on(&engine.connection()).await;
    world.sql("INSERT INTO steps (id, _siphon_deleted) VALUES (99, true)").await;
    let (lake, graph) = (&world.sandbox.lake, &world.sandbox.graph);
    let diagnose = async |connection: &Connection| -> Diagnosis {
        world.indexer_through(connection).diagnose(None).await.unwrap()
    };
    let login =
        |name: &str| Connection { user: name.into(), ..Connection::new(engine.connection().url) };
    let helps = |diagnosis: &Diagnosis| -> Vec<_> {
        let grants = diagnosis.findings.iter().filter(|it| it.help.starts_with("GRANT"));
        grants.map(|it| it.help.clone()).collect()
    };

    assert_eq!(
        findings(&diagnose(&login("least")).await),
        ["warning no-graph", "note missing-grant", "note not-checked"]
    );
    assert_eq!(
        helps(&diagnose(&login("weak")).await),
        [
            format!("GRANT SELECT ON `{lake}`.* TO `weak`;"),
            format!("GRANT OPTIMIZE, TRUNCATE ON `{graph}`.* TO `weak`;"),
            "GRANT TABLE ENGINE ON Null TO `weak`;".into(),
            "GRANT SELECT ON system.parts TO `weak`;".into(),
            "GRANT SELECT ON system.row_policies TO `weak`;".into(),
        ]
    );

    for (name, may_list) in [("blind", false), ("sighted", true)] {
        let listing = may_list.then_some("SELECT ON system.row_policies");
        let readers = Readers {
            name: name.into(),
            privileges: least.iter().copied().chain(listing).map(Into::into).collect(),
            roles: Vec::new(),
            settings: Vec::new(),
            database: lake.clone(),
            filters: vec![("steps".into(), "NOT _siphon_deleted".into())],
        };
        engine.admit(&readers).await.unwrap();
        let diagnosis = diagnose(&engine.reader_connection(name)).await;
        assert_eq!(findings(&diagnosis)[..2], ["error row-policy steps", "warning no-graph"]);
        let evidence = if may_list { "NOT _siphon_deleted" } else { "holds 1 row that" };
        assert_mentions(&diagnosis.findings[0].message, &[evidence]);
    }
    // Other users' policies are none of ours.
    assert_eq!(findings(&diagnose(&engine.connection()).await), ["warning no-graph"]);
}
