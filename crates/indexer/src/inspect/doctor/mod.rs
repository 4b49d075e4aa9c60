//! Finds out why a graph lacks something. It only reads, takes no lease, and needs no graph.
//!
//! ```text
//! Indexer::diagnose:  server -> consumers -> each source's rows -> its neighbours -> drift
//! ```

mod consumers;
mod drift;
mod grants;
mod neighbours;
mod report;
mod sources;

use std::collections::BTreeSet;

use ontograph_planner::emit::doctor;
use ontograph_planner::names::ERASURES;
use ontograph_planner::{Definition, PathPrefix, Plan, RowCounter};
use serde::de::DeserializeOwned;
use sql::Select;

use crate::client::Client;
use crate::error::Error;
use crate::lake::{LakeCatalog, without_our_sql};
use crate::spec::GraphSpec;
use crate::store::{Consumer, GraphCatalog, State};
use consumers::{check_build, check_consumers};
use drift::check_drift;
use grants::{check_grants, check_policies};
use neighbours::check_neighbours;
use sources::count_sources;

pub use report::{Diagnosis, Finding, Severity, SourceCount};

/// What the checks read.
struct Examination<'a> {
    spec: &'a GraphSpec,
    client: &'a Client,
    graph: &'a GraphCatalog,
    lake: &'a LakeCatalog,
    /// As it was before anything was counted.
    state: &'a State,
    plan: &'a Plan,
    counter: RowCounter<'a>,
    /// Whether the graph's tables are those of this plan.
    is_built: bool,
}

pub(crate) async fn diagnose(
    spec: &GraphSpec,
    under: Option<&PathPrefix>,
) -> Result<Diagnosis, Error> {
    // An error here comes up again as a finding.
    let shown = spec.for_shown_graph().await;
    examine(shown.as_ref().unwrap_or(spec), under).await
}

async fn examine(spec: &GraphSpec, under: Option<&PathPrefix>) -> Result<Diagnosis, Error> {
    spec.databases.check()?;
    let (client, server_version) = (&spec.client(), spec.warehouse.version().await?);
    let (graph, mut lake) =
        tokio::try_join!(GraphCatalog::read(client), LakeCatalog::read(client))?;
    lake.heed_erasures(graph.has(ERASURES));
    let mut findings = Vec::new();
    let state = unless_fatal(State::load(client, &graph).await)?;
    let is_readable = state.is_ok();
    let mut state = state.unwrap_or_else(|error| {
        findings.push(unreadable("the graph's bookkeeping", &error));
        State::default()
    });
    let build = state.current(spec.ontology.version.0);
    let layout = spec.layout(build.map_or(state.head.generations + 1, |build| build.number));
    let plan = &lake.plan(client, &spec.ontology, &layout, &mut state.answers).await?;
    let has_history = is_readable && graph.has_history(plan);

    let counter = RowCounter { plan, under, has_history };
    let (graph, lake, state) = (&graph, &lake, &state);
    let exam = Examination { spec, client, graph, lake, state, plan, counter, is_built: false };
    check_grants(&exam, &mut findings).await?;
    check_policies(&exam, &mut findings).await?;
    let is_built = is_readable && check_build(&exam, &mut findings).await?;
    let exam = &Examination { is_built, ..exam };
    check_consumers(exam, &mut findings);
    let counted = count_sources(exam, &mut findings).await?;
    check_neighbours(exam, &mut findings, &counted).await?;
    let sources = check_drift(exam, &mut findings, &counted).await?;
    findings.sort_by_key(|finding| finding.severity);
    Ok(Diagnosis { server_version, sources, findings })
}

impl Examination<'_> {
    fn record(&self, name: &str) -> Option<&Consumer> {
        self.state.consumer(self.plan.layout.generation, name)
    }

    /// Whether it has a ledger that fits the lake as it is now.
    fn has_ledger(&self, definition: &Definition) -> bool {
        let fits =
            self.record(&definition.name).is_some_and(|it| it.structure == definition.structure);
        self.is_built && fits && self.graph.has(&definition.ledger().name)
    }

    /// The lake's tables that a run reads.
    fn tables(&self) -> BTreeSet<String> {
        let list = self.plan.enrolment.iter().map(|it| &it.rows);
        let sources =
            self.plan.definitions.iter().chain(list).flat_map(|definition| &definition.sources);
        let paths = self.plan.paths.iter().map(|source| &source.table);
        sources.chain(paths).map(ToString::to_string).collect()
    }

    /// ` under 1/2/`, if that narrows what is counted of it.
    fn scope(&self, definition: &Definition) -> String {
        let under = self.counter.under.filter(|_| doctor::has_paths(definition));
        under.map(|prefix| format!(" under {prefix}")).unwrap_or_default()
    }

    /// The one row of a query of counts.
    async fn count<T: DeserializeOwned + Default>(&self, query: Select) -> Result<T, Error> {
        let statement = self.client.over_lake(query);
        Ok(self.client.fetch(statement).await?.pop().unwrap_or_default())
    }
}

fn table_of(definition: &Definition) -> &str {
    definition.sources.first().map_or(&definition.name, |table| table.as_str())
}

/// The outer error ends the diagnosis. The inner one concerns only this query.
fn unless_fatal<T>(outcome: Result<T, Error>) -> Result<Result<T, Error>, Error> {
    match outcome {
        Err(error) if error.ends_the_run() => Err(error),
        outcome => Ok(outcome),
    }
}

fn unreadable(what: &str, error: &Error) -> Finding {
    let message = format!("cannot read {what}: {}", without_our_sql(&error.to_string()));
    Severity::Error.finding("unreadable", message, "mend that, and run `ontograph doctor` again")
}
