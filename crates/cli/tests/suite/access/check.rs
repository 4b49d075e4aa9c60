//! `access check` finds what was changed by hand.

use ontograph_indexer::{Reader, Tenant};
use ontograph_ontology::Ontology;
use ontograph_planner::emit::access::statements;
use ontograph_planner::{Access, READER_SETTINGS, Rules};
use ontograph_warehouse::{Readers, Warehouse};

use super::site::Site;
use crate::support::assert_mentions;

#[tokio::test(flavor = "multi_thread")]
async fn each_departure_from_the_rules_is_a_finding() {
    let site = Site::embedded().await;
    let (world, databases) = (&site.world, site.databases());
    let (lake, graph) = (&databases.lake, &databases.graph);
    world.index().await;
    drop(site.reader(1).await);
    world.sql("ALTER TABLE graph.gl_job MODIFY SQL SECURITY INVOKER").await;
    // A definer alone gives a view no rights.
    world.sql("ALTER TABLE graph.gl_user MODIFY DEFINER = CURRENT_USER SQL SECURITY INVOKER").await;

    let folder = world.sandbox.folder.path().join("ontology");
    let ontology = Ontology::load(&folder).unwrap().ontology;
    let access = Access::new(graph, &ontology, &Rules::of(&ontology));
    let mut privileges =
        statements::privileges(&access).iter().map(ToString::to_string).collect::<Vec<_>>();
    privileges.retain(|it| !it.ends_with("`gl_edge_by`"));
    privileges.extend([
        format!("SELECT ON {lake}.*"),
        format!("SELECT(email) ON {graph}.gl_user"),
        format!("SELECT ON {graph}.v1_gl_job"),
        format!("INSERT ON {graph}.v1_gl_job"),
        format!("SELECT ON {graph}.ontograph_1_ledger_Job"),
        "SELECT ON elsewhere.*".into(),
    ]);
    let filters = access.filters().filter_map(|(table, filter)| match table {
        "gl_edge" => None,
        "gl_token" => Some((table.into(), "1".into())),
        _ => Some((table.into(), filter)),
    });
    let settings = READER_SETTINGS.iter().filter(|(name, _)| *name != "enable_analyzer");
    let reader = site.role("reader");
    let readers = Readers {
        name: reader.clone(),
        privileges,
        roles: vec![site.role("tenant_1")],
        settings: settings.map(|(name, value)| (name.to_string(), value.to_string())).collect(),
        database: graph.clone(),
        filters: filters.collect(),
    };
    site.engine.as_ref().unwrap().admit(&readers).await.unwrap();

    let findings = world.indexer().check_access().await.unwrap();
    let role = format!("role `{reader}`");
    assert_eq!(
        findings.iter().map(ToString::to_string).collect::<Vec<_>>(),
        [
            &format!("{role} does not fix the setting enable_analyzer at 1"),
            &format!("{role} gives a reader INSERT ON {graph}.v1_gl_job"),
            &format!("{role} gives a reader SELECT ON {graph}.ontograph_1_ledger_Job"),
            &format!("{role} gives a reader SELECT ON {graph}.v1_gl_job"),
            &format!("{role} gives a reader SELECT ON {lake}.*"),
            &format!("{role} gives a reader SELECT(email) ON {graph}.gl_user"),
            "tenant `10` has no role",
            "view `gl_edge` has no row policy",
            "view `gl_edge_by` is not granted to readers",
            "view `gl_token` lacks the ontology's row filter for some reader",
            "view `gl_job` does not read with its definer's rights, which readers need",
            "view `gl_user` does not read with its definer's rights, which readers need",
        ]
    );

    let login = Warehouse::connect(&site.login()).unwrap();
    let refused = Reader::on_server(&login, &databases, Tenant::try_from(1).unwrap()).await;
    assert_mentions(refused.unwrap_err(), &["would not be confined"]);
}
