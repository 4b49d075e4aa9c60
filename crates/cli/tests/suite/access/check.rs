//! `access check` finds what was changed by hand.

use ontograph_indexer::{Reader, Tenant};
use ontograph_ontology::Ontology;
use ontograph_planner::{Access, READER_SETTINGS};
use ontograph_warehouse::{Readers, Warehouse};

use super::site::Site;
use crate::support::assert_mentions;

#[tokio::test(flavor = "multi_thread")]
async fn each_departure_from_the_rules_is_a_finding() {
    let site = Site::embedded().await;
    let (world, databases) = (&site.world, site.databases());
    let (lake, graph) = (&databases.lake, &databases.graph);
    world.index().await;
    let definer =
        "CREATE OR REPLACE VIEW graph.gl_job SQL SECURITY NONE AS SELECT id FROM graph.v1_gl_job";
    world.sql(definer).await;

    let mut access = Access::new(graph);
    let folder = world.sandbox.folder.path().join("ontology");
    access.cover(&Ontology::load(&folder).unwrap().ontology, true);
    let mut privileges = access.privileges();
    privileges.retain(|it| !it.ends_with("`gl_edge_by`"));
    privileges.extend([
        format!("SELECT ON {lake}.*"),
        format!("SELECT(email) ON {graph}.v1_gl_user"),
        format!("INSERT ON {graph}.v1_gl_job"),
        format!("SELECT ON {graph}.ontograph_1_ledger_Job"),
        "SELECT ON elsewhere.*".into(),
    ]);
    let filters = access.filters().filter_map(|(table, filter)| match table {
        "v1_gl_edge" => None,
        "v1_gl_token" => Some((table.into(), "1".into())),
        _ => Some((table.into(), filter)),
    });
    let settings = READER_SETTINGS.iter().filter(|(name, _)| *name != "final");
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
            &format!("{role} does not fix the setting final at 1"),
            &format!("{role} gives a reader INSERT ON {graph}.v1_gl_job"),
            &format!("{role} gives a reader SELECT ON {graph}.ontograph_1_ledger_Job"),
            &format!("{role} gives a reader SELECT ON {lake}.*"),
            &format!("{role} gives a reader SELECT(email) ON {graph}.v1_gl_user"),
            "table `v1_gl_edge` has no row policy",
            "table `v1_gl_token` lacks the ontology's row filter for some reader",
            "tenant `10` has no role",
            "view `gl_edge_by` is not granted to readers",
            "view `gl_job` reads with another user's rights; drop it and run `ontograph index`",
        ]
    );

    let login = Warehouse::connect(&site.login()).unwrap();
    let refused = Reader::on_server(&login, &databases, Tenant::try_from(1).unwrap()).await;
    assert_mentions(refused.unwrap_err(), &[lake, "would not be confined"]);
}
