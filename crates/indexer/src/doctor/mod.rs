//! Finds out why a graph lacks something. It only reads, takes no lease, and needs no graph.
//!
//! ```text
//! Indexer::diagnose:  server -> consumers -> each source's rows -> its neighbours -> drift
//! ```

mod consumers;
mod drift;
mod neighbours;
mod policies;
mod report;
mod server;
mod sources;

use std::collections::BTreeSet;

use ontograph_planner::emit::doctor;
use ontograph_planner::{Definition, PathPrefix, Plan, RowCounter};
use serde::de::DeserializeOwned;

pub use report::{Diagnosis, Finding, Severity, SourceCount};

use crate::catalog::{GraphCatalog, LakeCatalog, without_our_sql};
use crate::client::Client;
use crate::state::{Consumer, State};
use crate::{Error, Indexer};

struct Examination<'a> {
    indexer: &'a Indexer,
    client: &'a Client,
    graph: &'a GraphCatalog,
    lake: &'a LakeCatalog,
    /// As it was before anything was counted.
    state: &'a State,
    plan: &'a Plan,
    census: RowCounter<'a>,
    /// Whether the graph's tables are those of this plan.
    is_built: bool,
    findings: Vec<Finding>,
}

impl Indexer {
    /// Checks the server, the grants and the row policies, and sets each source's rows beside the
    /// graph's: all of them, or those whose current path is `under` a prefix.
    pub async fn diagnose(&self, under: Option<&PathPrefix>) -> Result<Diagnosis, Error> {
        // What keeps it from telling comes up again as a finding.
        let shown = self.for_shown_graph().await;
        shown.as_ref().unwrap_or(self).examine(under).await
    }

    async fn examine(&self, under: Option<&PathPrefix>) -> Result<Diagnosis, Error> {
        self.databases.check()?;
        let (client, server_version) = (&self.client(), self.warehouse.version().await?);
        let (graph, mut lake) =
            tokio::try_join!(GraphCatalog::read(client), LakeCatalog::read(client))?;
        let mut findings = Vec::new();
        let state = survivable(State::load(client, &graph).await)?;
        let is_readable = state.is_ok();
        let mut state = state.unwrap_or_else(|error| {
            findings.push(unreadable("the graph's bookkeeping", &error));
            State::default()
        });
        let build = state.current(self.ontology.version.0);
        let layout = self.layout(build.map_or(state.head.generations + 1, |build| build.number));
        let plan = &lake.plan(client, &self.ontology, &layout, &mut state.answers).await?;
        let has_history = is_readable && graph.has_history(plan);

        let mut examination = Examination {
            indexer: self,
            client,
            graph: &graph,
            lake: &lake,
            state: &state,
            plan,
            census: RowCounter { plan, under, has_history },
            is_built: false,
            findings,
        };
        examination.check_grants().await?;
        examination.check_policies().await?;
        if is_readable {
            examination.is_built = examination.check_build().await?;
        }
        examination.check_consumers();
        let surveys = examination.survey_sources().await?;
        examination.check_neighbours(&surveys).await?;
        let sources = examination.check_drift(&surveys).await?;
        let mut findings = examination.findings;
        findings.sort_by_key(|finding| finding.severity);
        Ok(Diagnosis { server_version, sources, findings })
    }
}

impl Examination<'_> {
    fn record(&self, name: &str) -> Option<&Consumer> {
        self.state.consumers.get(&(self.plan.layout.generation, name.to_owned()))
    }

    /// Whether it has a ledger that fits the lake as it is now.
    fn has_ledger(&self, definition: &Definition) -> bool {
        let fits =
            self.record(&definition.name).is_some_and(|it| it.structure == definition.structure);
        self.is_built && fits && self.graph.has(&definition.ledger().name)
    }

    /// The lake's tables that a run reads.
    fn tables(&self) -> BTreeSet<String> {
        let sources = self.plan.definitions.iter().flat_map(|definition| &definition.sources);
        let paths = self.plan.paths.iter().map(|source| &source.table);
        sources.chain(paths).map(ToString::to_string).collect()
    }

    /// ` under 1/2/`, if that narrows what is counted of it.
    fn scope(&self, definition: &Definition) -> String {
        let under = self.census.under.filter(|_| doctor::has_paths(definition));
        under.map(|prefix| format!(" under {prefix}")).unwrap_or_default()
    }

    /// The one row of a query of counts.
    async fn count<T: DeserializeOwned + Default>(&self, query: String) -> Result<T, Error> {
        let statement = self.client.over_lake(query);
        Ok(self.client.fetch(statement).await?.pop().unwrap_or_default())
    }
}

fn table_of(definition: &Definition) -> &str {
    definition.sources.first().map_or(&definition.name, |table| table.as_str())
}

/// Tells what ends the diagnosis from what the server refused of one query.
fn survivable<T>(outcome: Result<T, Error>) -> Result<Result<T, Error>, Error> {
    match outcome {
        Err(error) if error.ends_the_run() => Err(error),
        outcome => Ok(outcome),
    }
}

fn unreadable(what: &str, error: &Error) -> Finding {
    let message = format!("cannot read {what}: {}", without_our_sql(&error.to_string()));
    Severity::Error.finding("unreadable", message, "mend that, and run `ontograph doctor` again")
}
