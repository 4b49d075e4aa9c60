//! Takes the views back to the previous schema version, once that has caught up.

use ontograph_ontology::SchemaVersion;
use ontograph_planner::Rules;

use crate::catalog::{GraphCatalog, require_free};
use crate::client::Client;
use crate::inspection::Inspection;
use crate::run::{Task, misfit};
use crate::state::State;
use crate::{Error, IndexOptions, Indexer, Migration, Observer};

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

impl Indexer {
    /// Brings the previous version up to date, with the ontology that the graph keeps for it, and
    /// switches the views back unless a consumer fails. After a rollback, another only catches up.
    pub async fn rollback(
        &self,
        options: &IndexOptions,
        observer: &dyn Observer,
    ) -> Result<Migration, Error> {
        self.roll_back(false, options, observer).await
    }

    /// The same, but the views switch although a consumer fails. Its rows are then out of date,
    /// except that those which have moved are not shown at their former path.
    pub async fn force_rollback(
        &self,
        options: &IndexOptions,
        observer: &dyn Observer,
    ) -> Result<Migration, Error> {
        self.roll_back(true, options, observer).await
    }

    /// It writes nothing, and takes no lease.
    pub async fn preview_rollback(&self) -> Result<RollbackPreview, Error> {
        let client = self.client();
        let previous = self.previous(&client).await?;
        let Inspection { graph, state, plan, .. } = previous.inspect(&client).await?;
        require_free(&client, &graph.taken, previous.names())?;
        let planned = plan.definitions.iter().map(|it| it.name.as_str());
        let planned =
            planned.chain(plan.rollups.iter().map(|it| it.name())).map(|name| (name, None));
        let unplanned =
            plan.unplanned.iter().map(|it| (it.name.as_str(), Some(it.problem.to_string())));
        let steps = planned.chain(unplanned);
        let (rules, mut held) = (Rules::of(&previous.ontology), state.head.tenants.rules.clone());
        if let Some((version, build)) = state.shown() {
            held = held.taken_back(&build.ontology(&client, version).await?, &previous.ontology);
        }
        Ok(RollbackPreview {
            from: state.head.published.map(SchemaVersion),
            to: previous.ontology.version,
            steps: steps
                .map(|(name, obstacle)| RollbackStep { consumer: name.into(), obstacle })
                .collect(),
            rebuild: misfit(&plan, &state, &graph),
            stricter: rules.narrowed_by(&held).into_iter().map(Into::into).collect(),
        })
    }

    async fn roll_back(
        &self,
        is_forced: bool,
        options: &IndexOptions,
        observer: &dyn Observer,
    ) -> Result<Migration, Error> {
        let previous = self.previous(&self.client()).await?;
        let report = previous.run(Task::Rollback { is_forced }, options, observer).await?;
        Ok(Migration { from: report.versions.0, to: report.versions.1, report, verification: None })
    }

    /// The indexer of the version that a rollback shows.
    async fn previous(&self, client: &Client) -> Result<Self, Error> {
        let state = State::load(client, &GraphCatalog::read(client).await?).await?;
        let head = &state.head;
        // A migration that stopped among the views is undone by showing the published version again.
        let stays =
            head.switching_to > head.published || (head.was_rolled_back && head.previous.is_none());
        let target = if stays { head.published } else { head.previous };
        let build = target.and_then(|number| Some((number, state.current(number)?)));
        let (number, build) = build.ok_or(Error::NoPreviousVersion)?;
        self.of_build(client, number, build).await
    }
}
