//! Moves the graph to another schema version while people keep reading it.
//!
//! ```text
//! clone what is unchanged -> build the rest, catch up -> verify -> catch up, switch the views
//! ```

use ontograph_ontology::SchemaVersion;
use ontograph_planner::meaning::inheritance;
use ontograph_planner::{Definition, Inheritance, Layout, Plan};

use crate::catalog::{GraphCatalog, LakeCatalog, require_free};
use crate::client::Client;
use crate::run::{Task, consumers};
use crate::state::State;
use crate::{Error, IndexOptions, Indexer, Observer, RunReport, Verification};

#[derive(Debug, Clone, Copy, Default)]
#[non_exhaustive]
pub struct MigrateOptions {
    /// Rebuilds the graph for a changed ontology under the same version. There is no way back.
    pub dev: bool,
    /// Afterwards drops the versions before the previous one.
    pub prune: bool,
}

#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Migration {
    /// The version that the views showed before, and the one that they show now.
    pub from: Option<SchemaVersion>,
    pub to: Option<SchemaVersion>,
    pub report: RunReport,
    /// Of what was rebuilt. Unless it is clean, the views were not switched.
    pub verification: Option<Verification>,
}

/// What a migration would do with one consumer.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Step {
    pub consumer: String,
    pub action: Action,
    /// In its source, with every version of a row. `None` for a view, a query or a rollup.
    pub source_rows: Option<u64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Action {
    /// It is in this version's tables already, and only catches up.
    Keep,
    Clone,
    Build,
    Rebuild,
    Drop,
}

impl Indexer {
    /// Builds this ontology's version beside the one that readers see, and then switches the views.
    /// It can be stopped and run again at any point.
    pub async fn migrate(
        &self,
        how: MigrateOptions,
        options: &IndexOptions,
        observer: &dyn Observer,
    ) -> Result<Migration, Error> {
        let report = self.run(Task::Prepare { is_dev: how.dev }, options, observer).await?;
        let mut migration = Migration {
            from: report.versions.0,
            to: report.versions.1,
            report,
            verification: None,
        };
        if migration.report.failures().next().is_some() {
            return Ok(migration);
        }
        let is_shown = migration.to == Some(self.ontology.version);
        if !is_shown {
            let verification =
                self.verify_only(Some(&migration.report.rebuilt), options, observer).await?;
            migration.report.cost.add(verification.cost);
            if !migration.verification.insert(verification).is_clean() {
                return Ok(migration);
            }
        }
        if !is_shown || how.prune {
            let report = self.run(Task::Publish { prunes: how.prune }, options, observer).await?;
            migration.to = report.versions.1;
            migration.report.add(report);
        }
        Ok(migration)
    }

    /// What [`Self::migrate`] would do. It writes nothing, and takes no lease.
    pub async fn migration_steps(&self, how: MigrateOptions) -> Result<Vec<Step>, Error> {
        let (client, own) = (self.client(), self.ontology.version.0);
        let (graph, mut lake) =
            tokio::try_join!(GraphCatalog::read(&client), LakeCatalog::read(&client))?;
        let mut state = State::load(&client, &graph).await?;
        self.predecessor(&state)?;
        require_free(&client, &graph.taken, self.names())?;
        let plan = lake.plan(&client, &self.ontology, &self.layout(0), &mut state.answers).await?;
        if let Some(unplanned) = plan.unplanned.first() {
            return Err(unplanned.problem.clone().into());
        }
        let is_built = match state.current(own) {
            Some(generation) => generation.serves(&client, &self.ontology).await?,
            None => false,
        };
        let is_exact = state.current(own).is_some_and(|it| it.has_exact_values);
        let inherited = match state.head.published {
            Some(graph) if graph > own => return Err(Error::OtherVersion { graph, ontology: own }),
            Some(graph) if graph == own && !is_built && !how.dev => {
                return Err(Error::OtherOntology { version: own });
            }
            Some(from) if !is_built => {
                Some(inheritance(&client, &plan, from, &graph, &mut lake, &state).await?)
            }
            _ => None,
        };
        let names = |plan: &Plan| consumers(plan).collect::<Vec<_>>();
        let (new, old) =
            (names(&plan), inherited.as_ref().map(|it| names(&it.0)).unwrap_or_default());
        let action = |name: &String| match &inherited {
            _ if !new.contains(name) => Action::Drop,
            None if is_built && is_exact => Action::Keep,
            None if is_built => Action::Rebuild,
            Some((_, it)) if it.kept.contains(name) && state.head.published != Some(own) => {
                Action::Clone
            }
            _ if old.contains(name) => Action::Rebuild,
            _ => Action::Build,
        };
        let plans = [&plan].into_iter().chain(inherited.iter().map(|(old, _)| old));
        let definitions: Vec<_> = plans.flat_map(|plan| &plan.definitions).collect();
        let tables =
            definitions.iter().flat_map(|it| &it.sources).map(ToString::to_string).collect();
        let snapshots = lake.snapshots(&client, &tables).await?;
        let rows = |name: &String| {
            let it = definitions.iter().find(|it| it.name == *name).filter(|it| !it.is_query())?;
            snapshots.get(it.sources.first()?.as_str())?.rows()
        };
        let all = new.iter().chain(old.iter().filter(|name| !new.contains(name)));
        Ok(all
            .map(|it| Step { consumer: it.clone(), action: action(it), source_rows: rows(it) })
            .collect())
    }
}

/// The plan of version `from`, and what `plan` can take over from it.
pub(crate) async fn inheritance(
    client: &Client,
    plan: &Plan,
    from: u32,
    graph: &GraphCatalog,
    lake: &mut LakeCatalog,
    state: &State,
) -> Result<(Plan, Inheritance), Error> {
    let lost =
        || Error::DamagedState { name: format!("version/{from}"), reason: "it is missing".into() };
    let generation = state.current(from).ok_or_else(lost)?;
    let before = generation.ontology(client, from).await?;
    let layout = Layout {
        version: before.version,
        generation: generation.number,
        is_beside: false,
        ..plan.layout.clone()
    };
    let old = lake.plan(client, &before, &layout, &mut state.answers.clone()).await?;

    let is_sound = !generation.is_doubted
        && generation.has_exact_values
        && old.common_tables().all(|it| graph.has(&it.name))
        && state.versions.get(&from).is_some_and(|it| it.switching.is_empty());
    let record = |it: &Definition| state.consumers.get(&(generation.number, it.name.clone()));
    let is_whole = |it: &Definition| {
        let has_tables = it.own_tables().iter().all(|table| graph.has(&table.name));
        is_sound
            && record(it).is_some_and(|record| {
                let is_idle = record.batches.is_empty() && record.build.is_none();
                is_idle && record.structure == it.structure && (has_tables || !record.has_written)
            })
    };
    let has_written = |it: &Definition| record(it).is_some_and(|record| record.has_written);
    let inheritance = inheritance::inherit(plan, &old, is_whole, has_written);
    Ok((old, inheritance))
}
