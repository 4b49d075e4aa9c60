//! Tenant isolation. ClickHouse enforces it; this tells it how, and checks that it was told.

mod check;
mod engine;
mod error;
mod reader;
mod replicas;
mod send;
mod server;
mod survey;
mod trial;

use ontograph_ontology::Ontology;
use ontograph_planner::{Access, READER_SETTINGS, Tenant};
use ontograph_warehouse::Warehouse;
use serde::Deserialize;

pub use check::AccessFinding;
pub use error::AccessError;
pub use reader::Reader;
pub(crate) use server::{RECORD_TABLE, keep_rules, keep_tenants};

use crate::catalog::GraphCatalog;
use crate::client::Client;
use crate::state::{State, fingerprint};
use crate::{ClusterError, Error, Indexer};

/// The rules of every build in the graph, each by the ontology that the graph keeps for it.
/// `coming` is covered too, if its version has no build yet.
async fn rules(client: &Client, state: &State, coming: Option<&Ontology>) -> Result<Access, Error> {
    let mut access = Access::new(&client.databases.graph);
    let shown = [state.head.published, state.head.switching_to];
    let mut unbuilt = coming;
    for (&number, version) in &state.versions {
        let builds = [(&version.current, shown.contains(&Some(number))), (&version.next, false)];
        for (build, is_shown) in builds {
            let Some(build) = build else { continue };
            if build.placement.shards.is_some() {
                return Err(ClusterError::NoTenants.into());
            }
            unbuilt.take_if(|it| it.version.0 == number);
            match coming.filter(|it| it.version.0 == number && fingerprint(it) == build.fingerprint)
            {
                Some(ontology) => access.cover(ontology, is_shown),
                None => access.cover(&build.ontology(client, number).await?, is_shown),
            }
        }
    }
    if let Some(ontology) = unbuilt {
        access.cover(ontology, false);
    }
    Ok(access)
}

/// Without these settings a server filters before `FINAL`, and so shows a moved row to its former tenant.
async fn require_reader_settings(warehouse: &Warehouse) -> Result<(), Error> {
    for (setting, _) in READER_SETTINGS {
        if !warehouse.knows(setting).await? {
            return Err(AccessError::OldServer { setting }.into());
        }
    }
    Ok(())
}

/// Of the rows stamped `since` or later.
async fn tenants(
    client: &Client,
    access: &Access,
    graph: &GraphCatalog,
    since: u64,
) -> Result<Vec<Tenant>, Error> {
    #[derive(Deserialize)]
    struct Row {
        tenant: u64,
    }
    let Some(query) = access.find_tenants(|table| graph.has(table), since) else {
        return Ok(Vec::new());
    };
    let rows: Vec<Row> = client.fetch(query).await?;
    Ok(rows.into_iter().filter_map(|row| row.tenant.try_into().ok()).collect())
}

impl Indexer {
    /// The graph's rules and tenants, or before its first build this ontology's rules.
    async fn current_access(&self, client: &Client) -> Result<(Access, Vec<Tenant>), Error> {
        let graph = GraphCatalog::read(client).await?;
        let state = State::load(client, &graph).await?;
        let version = self.ontology.version.0;
        if let Some(build) = state.current(version) {
            let alone = |ontology: &Ontology| {
                let mut access = Access::new(&self.databases.graph);
                access.cover(ontology, true);
                access
            };
            // Otherwise an edit to who sees what would seem applied, and not be.
            if alone(&build.ontology(client, version).await?) != alone(&self.ontology) {
                return Err(AccessError::OtherRules.into());
            }
        }
        let access = rules(client, &state, state.versions.is_empty().then_some(&self.ontology));
        let access = access.await?;
        let tenants = tenants(client, &access, &graph, 0).await?;
        Ok((access, tenants))
    }
}
