//! Tenant isolation. ClickHouse enforces it; this folder sets up the roles and row policies, and
//! checks them.

mod actual;
mod check;
mod engine;
mod reader;
mod replicas;

mod server;

pub(crate) use check::check_access;
pub(crate) use engine::check_engine_access;
pub(crate) use server::{access_plan, apply_access};

use std::collections::BTreeSet;

use ontograph_ontology::Ontology;
use ontograph_planner::emit::access::statements;
use ontograph_planner::{Access, Foreign, READER_SETTINGS, Rules, Tenant};
use ontograph_warehouse::Warehouse;
use sql::Command;

use crate::client::Client;
use crate::error::{AccessError, Error};
use crate::spec::GraphSpec;
use crate::store::{Generation, GraphCatalog, State};

pub use check::AccessFinding;

pub use reader::Reader;
pub(crate) use server::{add_new_tenants, apply_changed_rules};

const NO_ACCESS_STORAGE: u32 = 514;

/// The rules in force, for the views of the version that readers see.
async fn shown_access(
    client: &Client,
    graph: &GraphCatalog,
    state: &State,
) -> Result<Option<ShownRules>, Error> {
    let Some((version, build)) = state.shown() else { return Ok(None) };
    let ontology = build.ontology(client, version).await?;
    let shown = ShownRules::new(client, (build, &ontology), &state.head.tenants.rules);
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
pub(crate) struct ShownRules {
    access: Access,
    /// The views with foreign rows or detours, whose tenants cannot be found from our stamps alone.
    unstamped: BTreeSet<String>,
}

impl ShownRules {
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
        let is_read_whole = |view: &str| self.unstamped.contains(view);
        let Some(query) =
            statements::find_tenants(&self.access, |it| graph.has(it), is_read_whole, since)
        else {
            return Ok(Vec::new());
        };
        let tenants: Vec<String> = client.fetch_column(query).await?;
        Ok(tenants.into_iter().filter_map(|it| it.parse().ok()).collect())
    }

    /// The statements for the views that are not open yet. They follow the policies and the grants.
    fn statements_to_open(&self, graph: &GraphCatalog) -> Vec<Command> {
        let is_closed = |view: &&str| graph.tables.get(*view).is_some_and(|it| !it.is_open);
        let closed = self.access.views().filter(is_closed);
        closed.map(|view| statements::open_view(&self.access, view)).collect()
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

/// The graph's rules, or before its first build this ontology's.
async fn current_access(
    spec: &GraphSpec,
    client: &Client,
    graph: &GraphCatalog,
) -> Result<ShownRules, Error> {
    let state = State::load(client, graph).await?;
    let (own, tenants) = (Rules::of(&spec.ontology), &state.head.tenants);
    let Some(shown) = shown_access(client, graph, &state).await? else {
        return Ok(ShownRules::new(client, (&Generation::default(), &spec.ontology), &own));
    };
    // Otherwise an edit to who sees what would seem applied, and not be.
    let is_applied = match &tenants.held {
        Some(_) => tenants.rules.narrowed_by(&own).is_empty(),
        None => tenants.rules == own,
    };
    match is_applied || state.head.published != Some(spec.ontology.version.0) {
        true => Ok(shown),
        false => Err(AccessError::OtherRules.into()),
    }
}

/// Names the reason when a server refuses a statement about roles or policies.
fn explain(error: Error) -> Error {
    match &error {
        Error::Warehouse(cause) if error.is_denied() => {
            AccessError::Denied { cause: cause.clone() }.into()
        }
        Error::Warehouse(cause) if cause.code() == Some(NO_ACCESS_STORAGE) => {
            AccessError::NoStorage.into()
        }
        _ => error,
    }
}
