//! Commands that change the schema version which readers see, by chaining runs: a migration here, a
//! [`rollback`], and the [`automatic`] migration. A migration goes so:
//!
//! ```text
//! clone what is unchanged -> build the rest, catch up -> verify -> catch up, switch the views
//! ```

mod automatic;
mod rollback;

pub(crate) use automatic::migrate_automatically;
pub use rollback::{RollbackPreview, RollbackStep};
pub(crate) use rollback::{preview_rollback, roll_back};

use ontograph_ontology::SchemaVersion;
use ontograph_planner::Plan;

use crate::context::Mode;
use crate::error::Error;
use crate::inspect::{Verification, verify_only};
use crate::lake::LakeCatalog;
use crate::options::IndexOptions;
use crate::report::{Observer, RunReport};
use crate::run::run;
use crate::spec::GraphSpec;
use crate::store::{GraphCatalog, State, require_free};
use crate::versions::{consumer_names, plan_inheritance};

#[derive(Debug, Clone, Copy, Default)]
#[non_exhaustive]
pub struct MigrateOptions {
    /// Rebuilds what a changed ontology touches, under the same version. There is no way back.
    pub dev: bool,
    /// Afterwards drops the versions before the previous one.
    pub prune: bool,
    /// Does not migrate, but drops every version besides this one, which readers must see already.
    pub finish: bool,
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

pub(crate) async fn migrate(
    spec: &GraphSpec,
    how: MigrateOptions,
    options: &IndexOptions,
    observer: &dyn Observer,
) -> Result<Migration, Error> {
    let mode = if how.finish { Mode::Finish } else { Mode::Prepare { is_dev: how.dev } };
    let report = run(spec, mode, options, observer).await?;
    let mut migration =
        Migration { from: report.versions.0, to: report.versions.1, report, verification: None };
    if how.finish || migration.report.failures().next().is_some() {
        return Ok(migration);
    }
    let is_shown = migration.to == Some(spec.ontology.version);
    if !is_shown {
        let verification = match &migration.report.rebuilt {
            rebuilt if rebuilt.is_empty() => Verification::default(),
            rebuilt => verify_only(spec, Some(rebuilt), options, observer).await?,
        };
        migration.report.cost.add(verification.cost);
        if !migration.verification.insert(verification).is_clean() {
            return Ok(migration);
        }
    }
    if !is_shown || how.prune {
        let report = run(spec, Mode::Publish { prunes: how.prune }, options, observer).await?;
        migration.to = report.versions.1;
        migration.report.add(report);
    }
    Ok(migration)
}

pub(crate) async fn migration_steps(
    spec: &GraphSpec,
    how: MigrateOptions,
) -> Result<Vec<Step>, Error> {
    let (client, own) = (spec.client(), spec.ontology.version.0);
    let (graph, mut lake) =
        tokio::try_join!(GraphCatalog::read(&client), LakeCatalog::read(&client))?;
    let mut state = State::load(&client, &graph).await?;
    spec.predecessor(&state)?;
    require_free(&client, &graph.taken, spec.names())?;
    let plan = lake.plan(&client, &spec.ontology, &spec.layout(0), &mut state.answers).await?;
    if let Some(unplanned) = plan.unplanned.first() {
        return Err(unplanned.problem.clone().into());
    }
    let is_built = match state.current(own) {
        Some(generation) => generation.serves(&client, &spec.ontology).await?,
        None => false,
    };
    let is_exact = state.current(own).is_some_and(|it| it.has_exact_values);
    let inherited = match state.head.published {
        Some(graph) if graph > own => return Err(Error::OtherVersion { graph, ontology: own }),
        Some(graph) if graph == own && !is_built && !how.dev => {
            return Err(state
                .current(own)
                .cloned()
                .unwrap_or_default()
                .refusal(&client, &spec.ontology)
                .await);
        }
        Some(from) if !is_built => Some(
            plan_inheritance(&client, (&spec.ontology, &plan), from, &graph, &mut lake, &state)
                .await?,
        ),
        _ => None,
    };
    let names = |plan: &Plan| consumer_names(plan).collect::<Vec<_>>();
    let (new, mut old) =
        (names(&plan), inherited.as_ref().map(|it| names(&it.0)).unwrap_or_default());
    for (name, former) in inherited.iter().flat_map(|(_, it)| &it.former_names) {
        old.iter_mut().filter(|it| *it == former).for_each(|it| it.clone_from(name));
    }
    let action = |name: &String| match &inherited {
        _ if !new.contains(name) => Action::Drop,
        None if is_built && is_exact => Action::Keep,
        None if is_built => Action::Rebuild,
        Some((_, it)) if it.kept.contains(name) => Action::Clone,
        _ if old.contains(name) => Action::Rebuild,
        _ => Action::Build,
    };
    let plans = [&plan].into_iter().chain(inherited.iter().map(|(old, _)| old));
    let definitions: Vec<_> = plans.flat_map(|plan| &plan.definitions).collect();
    let tables = definitions.iter().flat_map(|it| &it.sources).map(ToString::to_string).collect();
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
