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

use std::collections::BTreeSet;

use ontograph_ontology::Ontology;
use ontograph_planner::{Access, Foreign, READER_SETTINGS, Rules, Tenant};
use ontograph_warehouse::Warehouse;
use serde::Deserialize;

pub use check::AccessFinding;
pub use error::AccessError;
pub use reader::Reader;
pub(crate) use server::{RECORD_TABLE, keep_rules, keep_tenants};

use crate::catalog::GraphCatalog;
use crate::client::Client;
use crate::state::{Generation, State};
use crate::{Error, Indexer};

/// The rules in force, for the views of the version that readers see.
async fn shown_access(
    client: &Client,
    graph: &GraphCatalog,
    state: &State,
) -> Result<Option<Shown>, Error> {
    let Some((version, build)) = state.shown() else { return Ok(None) };
    let ontology = build.ontology(client, version).await?;
    let shown = Shown::new(client, (build, &ontology), &state.head.tenants.rules);
    // The views of a graph that was only just upgraded say nothing of their rules yet.
    let is_sealed = |view: &str| {
        let seal = shown.access.seal(view).unwrap_or_default();
        graph.tables.get(view).is_none_or(|it| it.note().contains(&seal))
    };
    let are_sealed = shown.access.views().all(is_sealed);
    match are_sealed {
        true => Ok(Some(shown)),
        false => Err(AccessError::StaleViews.into()),
    }
}

/// The rules for one build's views.
pub(crate) struct Shown {
    access: Access,
    /// The views whose rows are not all in their table, under a stamp of ours and at their path.
    unstamped: BTreeSet<String>,
}

impl Shown {
    pub fn new(
        client: &Client,
        (build, ontology): (&Generation, &Ontology),
        rules: &Rules,
    ) -> Self {
        let foreign = Foreign::all(ontology).into_iter().map(|it| it.view.to_string());
        let unstamped = foreign.chain(build.detoured.iter().cloned()).collect();
        Self { access: Access::new(&client.databases.graph, ontology, rules), unstamped }
    }

    /// Of the rows stamped `since` or later.
    async fn tenants(
        &self,
        client: &Client,
        graph: &GraphCatalog,
        since: u64,
    ) -> Result<Vec<Tenant>, Error> {
        #[derive(Deserialize)]
        struct Row {
            tenant: u64,
        }
        let is_read_whole = |view: &str| self.unstamped.contains(view);
        let Some(query) = self.access.find_tenants(|it| graph.has(it), is_read_whole, since) else {
            return Ok(Vec::new());
        };
        let rows: Vec<Row> = client.fetch(query).await?;
        Ok(rows.into_iter().filter_map(|row| row.tenant.try_into().ok()).collect())
    }

    /// The statements for the views that are not open yet. They follow the policies and the grants.
    fn openings(&self, graph: &GraphCatalog) -> Vec<String> {
        let is_closed = |view: &&str| graph.tables.get(*view).is_some_and(|it| !it.is_open);
        self.access.views().filter(is_closed).map(|view| self.access.open(view)).collect()
    }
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

impl Indexer {
    /// The graph's rules, or before its first build this ontology's.
    async fn current_access(&self, client: &Client, graph: &GraphCatalog) -> Result<Shown, Error> {
        let state = State::load(client, graph).await?;
        let (own, tenants) = (Rules::of(&self.ontology), &state.head.tenants);
        let Some(shown) = shown_access(client, graph, &state).await? else {
            return Ok(Shown::new(client, (&Generation::default(), &self.ontology), &own));
        };
        // Otherwise an edit to who sees what would seem applied, and not be.
        let is_applied = match &tenants.held {
            Some(_) => tenants.rules.narrowed_by(&own).is_empty(),
            None => tenants.rules == own,
        };
        match is_applied || state.head.published != Some(self.ontology.version.0) {
            true => Ok(shown),
            false => Err(AccessError::OtherRules.into()),
        }
    }
}
