//! Takes the views back to the previous schema version, once that has caught up.

use ontograph_ontology::SchemaVersion;
use ontograph_planner::Rules;

use super::Migration;
use crate::client::Client;
use crate::context::Mode;
use crate::error::Error;
use crate::inspect::{Inspection, inspect};
use crate::options::IndexOptions;
use crate::report::Observer;
use crate::run::run;
use crate::spec::GraphSpec;
use crate::store::{GraphCatalog, State, require_free};
use crate::sync::reason_to_rebuild;

/// What a rollback would do.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct RollbackPreview {
    /// The version that the views show, and the one that they would.
    pub from: Option<SchemaVersion>,
    pub to: SchemaVersion,
    pub steps: Vec<RollbackStep>,
    /// Why that version would be built again from the lake, if it would.
    pub rebuild: Option<String>,
    /// The types of which tenants would go on to see less than its ontology allows.
    pub stricter: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct RollbackStep {
    pub consumer: String,
    /// What is known to keep it from catching up.
    pub obstacle: Option<String>,
}

pub(crate) async fn preview_rollback(spec: &GraphSpec) -> Result<RollbackPreview, Error> {
    let client = spec.client();
    let previous = previous_spec(spec, &client).await?;
    let Inspection { graph, state, plan, .. } = inspect(&previous, &client).await?;
    require_free(&client, &graph.taken, previous.names())?;
    let planned = plan.definitions.iter().map(|it| it.name.as_str());
    let planned = planned.chain(plan.rollups.iter().map(|it| it.name())).map(|name| (name, None));
    let unplanned =
        plan.unplanned.iter().map(|it| (it.name.as_str(), Some(it.problem.to_string())));
    let steps = planned.chain(unplanned);
    let (rules, mut held) = (Rules::of(&previous.ontology), state.head.tenants.rules.clone());
    if let Some((version, build)) = state.shown() {
        held = held.for_older(&build.ontology(&client, version).await?, &previous.ontology);
    }
    Ok(RollbackPreview {
        from: state.head.published.map(SchemaVersion),
        to: previous.ontology.version,
        steps: steps
            .map(|(name, obstacle)| RollbackStep { consumer: name.into(), obstacle })
            .collect(),
        rebuild: reason_to_rebuild(&plan, &state, &graph),
        stricter: rules.narrowed_by(&held).into_iter().map(Into::into).collect(),
    })
}

pub(crate) async fn roll_back(
    spec: &GraphSpec,
    is_forced: bool,
    options: &IndexOptions,
    observer: &dyn Observer,
) -> Result<Migration, Error> {
    let previous = previous_spec(spec, &spec.client()).await?;
    let report = run(&previous, Mode::Rollback { is_forced }, options, observer).await?;
    Ok(Migration { from: report.versions.0, to: report.versions.1, report, verification: None })
}

/// The spec of the version that a rollback returns to.
async fn previous_spec(spec: &GraphSpec, client: &Client) -> Result<GraphSpec, Error> {
    let state = State::load(client, &GraphCatalog::read(client).await?).await?;
    let head = &state.head;
    // A migration that stopped among the views is undone by showing the published version again.
    let stays =
        head.switching_to > head.published || (head.was_rolled_back && head.previous.is_none());
    let target = if stays { head.published } else { head.previous };
    let build = target.and_then(|number| Some((number, state.current(number)?)));
    let (number, build) = build.ok_or(Error::NoPreviousVersion)?;
    spec.of_build(client, number, build).await
}
