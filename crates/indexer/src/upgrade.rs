//! A program's own ontology comes with the program, so no one is there to run `migrate` when it
//! changes. A run refreshes the older graph by the ontology that it keeps, and then migrates it.

use ontograph_ontology::SchemaVersion;

use crate::catalog::GraphCatalog;
use crate::client::Client;
use crate::lease::{Post, Terms};
use crate::run::Task;
use crate::state::{Generation, State};
use crate::{
    Error, Event, Failure, IndexOptions, Indexer, Kind, MigrateOptions, Migration, Observer,
    RunReport,
};

/// Where an indexer's ontology comes from.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Lineage {
    pub is_built_in: bool,
    /// The fingerprints of built-in ontologies whose graphs do not say that they are.
    unmarked: &'static [&'static str],
}

/// What a run does about a graph of an older built-in version.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Upgrade {
    /// It migrates the graph, if that is due.
    #[default]
    Allowed,
    Deferred,
    /// It is a step of that migration.
    UnderWay,
}

impl Indexer {
    /// Says that the ontology is part of the program, so that [`Self::index`] migrates a graph of an
    /// earlier version of it. A graph records this; `unmarked` are the fingerprints of the
    /// ontologies that were built in before graphs did.
    #[must_use]
    pub fn built_in(self, unmarked: &'static [&'static str]) -> Self {
        Self { lineage: Lineage { is_built_in: true, unmarked }, ..self }
    }

    /// The version that readers see and its build, if that is of an earlier built-in ontology.
    /// Fails if it is of a user's own, which only their ontology may replace.
    pub(crate) fn predecessor<'a>(
        &self,
        state: &'a State,
    ) -> Result<Option<(u32, &'a Generation)>, Error> {
        let is_older = |shown: &u32| self.lineage.is_built_in && *shown < self.ontology.version.0;
        let Some(version) = state.head.published.filter(is_older) else { return Ok(None) };
        let Some(build) = state.current(version) else { return Ok(None) };
        match build.is_built_in || self.lineage.unmarked.contains(&build.fingerprint.as_str()) {
            true => Ok(Some((version, build))),
            false => Err(Error::OwnOntology { version }),
        }
    }

    /// This indexer, with the ontology that the graph keeps for a build.
    pub(crate) async fn of_build(
        &self,
        client: &Client,
        version: u32,
        build: &Generation,
    ) -> Result<Self, Error> {
        let lineage = Lineage { is_built_in: build.is_built_in, ..self.lineage };
        Ok(Self { ontology: build.ontology(client, version).await?, lineage, ..self.clone() })
    }

    /// The indexer for the graph that readers see: this one, or that of its predecessor.
    pub(crate) async fn for_shown_graph(&self) -> Result<Self, Error> {
        if self.lineage.is_built_in {
            let client = self.client();
            let state = State::load(&client, &GraphCatalog::read(&client).await?).await?;
            if let Some((version, build)) = self.predecessor(&state)? {
                return self.of_build(&client, version, build).await;
            }
        }
        Ok(self.clone())
    }

    /// Why this run leaves its predecessor's graph at `version`, if it does.
    pub(crate) fn reason_to_stay(
        &self,
        version: u32,
        state: &State,
        graph: &GraphCatalog,
        options: &IndexOptions,
        is_partial: bool,
    ) -> Option<String> {
        // It may be an older program, which could not go on after the migration.
        let scheduler = Terms::newest(Post::Scheduler, graph).and_then(|(_, terms)| terms);
        let is_led = !options.is_scheduled() && scheduler.is_some_and(|it| it.is_held(graph.now));
        let later = state.versions.iter().filter(|(number, _)| **number > version);
        let is_leaving = later.flat_map(|(_, it)| &it.current).any(|build| !build.is_built_in);
        let reason = match () {
            () if state.head.was_rolled_back => "it was rolled back",
            () if is_leaving => "a migration to another ontology has begun",
            () if is_led => "`ontograph run` looks after it",
            () if is_partial => "only a whole `index` migrates it",
            () if options.upgrade != Upgrade::Allowed => "its migration failed",
            () => return None,
        };
        Some(format!(
            "the graph stays at schema version {version}, since {reason}; `ontograph migrate` takes it to {}",
            self.ontology.version
        ))
    }

    /// `before` is the run that found the migration due. A migration that fails is only a warning,
    /// since the old version is kept up to date all the same.
    pub(crate) async fn upgrade(
        &self,
        from: SchemaVersion,
        before: RunReport,
        options: &IndexOptions,
        observer: &dyn Observer,
    ) -> Result<RunReport, Error> {
        let to = self.ontology.version;
        observer.observe(Event::Migrating { from, to });
        // What narrows one run would leave the new version unfinished.
        let whole = IndexOptions {
            full: false,
            purge: false,
            deferred_rollups: Vec::new(),
            lake_repairs: Vec::new(),
            resting: Default::default(),
            upgrade: Upgrade::UnderWay,
            ..options.clone()
        };
        let mut last = IndexOptions { upgrade: Upgrade::Deferred, ..options.clone() };
        // The last run tells what still fails.
        let (written, cost, moved) = (before.written, before.cost, before.moved);
        let mut report = RunReport { written, cost, moved, ..RunReport::default() };
        let obstacle = match self.migrate(MigrateOptions::default(), &whole, observer).await {
            Ok(migration) if migration.to == Some(to) => {
                observer.observe(Event::Migrated { from, to });
                report.written.retain(|written| written.kind == Kind::Lake);
                report.add(migration.report);
                last.resting.clear();
                None
            }
            Ok(migration) => Some(obstacle(&migration)),
            Err(error @ (Error::Interrupted | Error::LeaseLost)) => return Err(error),
            // Someone has chosen the graph's version meanwhile.
            Err(Error::OtherVersion { .. }) => None,
            Err(error) => Some(error.to_string()),
        };
        report.has_failed_to_upgrade = obstacle.is_some();
        report.warnings.extend(
            obstacle.map(|reason| format!("cannot migrate to schema version {to}: {reason}")),
        );
        let mut after = self.run(Task::Index, &last, observer).await?;
        (report.backlogs, report.moved) =
            (std::mem::take(&mut after.backlogs), moved + after.moved);
        report.add(after);
        Ok(report)
    }
}

fn obstacle(migration: &Migration) -> String {
    let unverified = migration.verification.iter().flat_map(|it| &it.failures);
    let failures = migration.report.failures().chain(unverified).map(Failure::to_string);
    failures
        .reduce(|all, next| format!("{all}; {next}"))
        .unwrap_or_else(|| "what was built does not match the lake".into())
}
