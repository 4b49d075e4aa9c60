//! Plays scenarios.

use std::borrow::Cow;
use std::sync::Arc;

use ontograph_indexer::{
    Databases, IndexOptions, Indexer, MigrateOptions, Reader, RunReport, Silent, Tenant,
    Verification,
};
use ontograph_ontology::{Located, Ontology};
use ontograph_warehouse::{Engine, Warehouse};

use crate::{
    Cause, Failure, Merges, Scenario,
    expect::{self, Graph},
    failure::At,
    lake::Lake,
    scenario::Step,
};

#[derive(Debug, Clone)]
pub struct Harness {
    place: Place,
    ontology: Ontology,
    merges: Merges,
}

#[derive(Debug, Clone)]
enum Place {
    Server(Warehouse),
    /// Each scenario has connections of its own, since a restart waits for those that are open.
    Engine(Arc<Engine>),
}

/// A failed scenario, whose databases are left as they were at that step.
#[derive(Debug)]
#[non_exhaustive]
pub struct Kept {
    pub failure: Failure,
    /// `None` if it failed before it had any, or while they were dropped.
    pub databases: Option<Databases>,
}

/// What the steps of one scenario share.
struct Play<'a> {
    databases: &'a Databases,
    lake: Lake,
    /// The one that was last migrated to.
    ontology: Cow<'a, Ontology>,
}

impl Harness {
    /// `ontology` serves the scenarios that name none.
    pub fn new(warehouse: Warehouse, ontology: Ontology) -> Self {
        Self { place: Place::Server(warehouse), ontology, merges: Merges::default() }
    }

    /// A harness that can also read as a tenant. That restarts the engine, so nothing else should
    /// use it meanwhile.
    pub fn on_engine(engine: Arc<Engine>, ontology: Ontology) -> Self {
        Self { place: Place::Engine(engine), ontology, merges: Merges::default() }
    }

    #[must_use]
    pub fn merges(self, merges: Merges) -> Self {
        Self { merges, ..self }
    }

    /// Plays a scenario in a new lake and graph, and drops them whether it passes or not.
    pub async fn run(&self, scenario: &Scenario) -> Result<(), Failure> {
        let databases = new_databases().at(&scenario.location)?;
        let outcome = self.run_in(scenario, &databases).await;
        outcome.and(self.drop_all(&databases).await.at(&scenario.location))
    }

    /// The same, but it drops them only if it passes.
    pub async fn run_keeping(&self, scenario: &Scenario) -> Result<(), Kept> {
        let without = |failure| Kept { failure, databases: None };
        let databases = new_databases().at(&scenario.location).map_err(without)?;
        let Err(failure) = self.run_in(scenario, &databases).await else {
            return self.drop_all(&databases).await.at(&scenario.location).map_err(without);
        };
        let keep = async {
            let lake = Lake::new(self.connect()?, &databases.lake, self.merges);
            lake.stop_merges_for_good().await
        };
        // This fails if there is no lake, or no server any more. The step's own failure says why.
        Err(Kept { failure, databases: keep.await.is_ok().then_some(databases) })
    }

    /// Plays a scenario in the given databases, and leaves them to be looked at.
    pub async fn run_in(&self, scenario: &Scenario, databases: &Databases) -> Result<(), Failure> {
        let mut lake =
            Lake::new(self.connect().at(&scenario.location)?, &databases.lake, self.merges);
        let create = format!("CREATE DATABASE IF NOT EXISTS {}", sql::name(&databases.lake));
        lake.warehouse.execute(create).await.at(&scenario.location)?;
        for script in &scenario.lake {
            lake.run(script).await.at(&script.location)?;
        }
        let ontology = Cow::Borrowed(scenario.ontology.as_ref().unwrap_or(&self.ontology));
        let mut play = Play { databases, lake, ontology };
        let mut steps = scenario.steps.iter();
        while let Some(step) = steps.next() {
            if self.merges == Merges::BetweenSteps {
                play.lake.merge_all().await.at(&step.location)?;
            }
            self.play(step, steps.as_slice(), &mut play).await?;
        }
        Ok(())
    }

    async fn play(
        &self,
        step: &Located<Step>,
        later: &[Located<Step>],
        play: &mut Play<'_>,
    ) -> Result<(), Failure> {
        let at = &step.location;
        match &step.value {
            Step::Sql(script) => play.lake.run(script).await.at(at),
            Step::Insert(tables) => {
                for (table, rows) in tables.iter() {
                    play.lake.insert(table, rows).await?;
                }
                Ok(())
            }
            Step::Load(files) => files.play(&mut play.lake).await.at(at),
            Step::Merge(tables) => play.lake.merge(tables).await.at(at),
            Step::Move(to) => to.play(&play.lake, &play.ontology).await.at(at),
            Step::Index(run) => index(play.indexer(), run.batch_rows).await.at(at),
            Step::Verify(run) => verify(play.indexer(), run.batch_rows).await.at(at),
            Step::Migrate(to) => {
                let mut next = to.loaded.as_deref().unwrap_or(&self.ontology).clone();
                next.version.0 = next.version.0.max(play.ontology.version.0.saturating_add(1));
                play.ontology = Cow::Owned(next);
                migrate(play.indexer(), to.batch_rows).await.at(at)
            }
            Step::Expect(expectation) => {
                let reader = match &expectation.tenant {
                    Some(tenant) => Some(self.reader(tenant, later, play).await.at(at)?),
                    None => None,
                };
                let graph = Graph {
                    owner: &play.lake.warehouse,
                    reader: reader.as_ref().map_or(&play.lake.warehouse, Reader::warehouse),
                    tenant: expectation.tenant.as_ref(),
                    database: &play.databases.graph,
                    ontology: &play.ontology,
                };
                expect::compare(&graph, expectation, at).await
            }
        }
    }

    /// Logs in as `--tenant` does, which may restart the engine.
    async fn reader(
        &self,
        tenant: &Tenant,
        later: &[Located<Step>],
        play: &mut Play<'_>,
    ) -> Result<Reader, Cause> {
        let Place::Engine(engine) = &self.place else {
            let problem = "that takes roles and a login of its own; use `Harness::on_engine`";
            return Err(Cause::Tenant(problem.into()));
        };
        if later.iter().any(|step| !matches!(step.value, Step::Expect(_)))
            && let Some(table) = play.lake.table_in_memory().await?
        {
            return Err(Cause::Tenant(format!(
                "that restarts the engine, and `{table}` would lose its rows before the next steps; \
                 make it a `MergeTree` table, or make this the last step"
            )));
        }
        play.lake.stop_merges_for_good().await?;
        play.lake.warehouse = self.connect()?;
        let reader = Reader::on_engine(engine, play.databases, tenant.to_owned()).await;
        reader.map_err(|error| match error {
            ontograph_indexer::Error::NoGraph { .. } => {
                Cause::Tenant("there is no graph; put an `index` step before this".into())
            }
            error => Cause::Tenant(error.to_string()),
        })
    }

    fn connect(&self) -> Result<Warehouse, Cause> {
        match &self.place {
            Place::Server(warehouse) => Ok(warehouse.clone()),
            Place::Engine(engine) => Ok(Warehouse::connect(&engine.connection())?),
        }
    }

    async fn drop_all(&self, databases: &Databases) -> Result<(), Cause> {
        let (warehouse, mut outcome) = (self.connect()?, Ok(()));
        for database in [&databases.graph, &databases.lake] {
            let drop = format!("DROP DATABASE IF EXISTS {} SYNC", sql::name(database));
            outcome = outcome.and(warehouse.execute(drop).await.map(|_| ()));
        }
        Ok(outcome?)
    }
}

impl Play<'_> {
    /// A new one for each step, as a new process would be: all state must be in the graph.
    fn indexer(&self) -> Indexer {
        let ontology = self.ontology.as_ref().clone();
        Indexer::new(self.lake.warehouse.clone(), ontology, self.databases.clone())
    }
}

fn new_databases() -> Result<Databases, Cause> {
    let no_name = |error| Cause::Invalid(format!("cannot draw a database name: {error}"));
    let tag = getrandom::u64().map_err(no_name)?;
    Ok(Databases {
        lake: format!("scenario_{tag:016x}_lake"),
        graph: format!("scenario_{tag:016x}_graph"),
    })
}

fn options(batch_rows: Option<u64>) -> IndexOptions {
    let mut options = IndexOptions::default();
    options.batch_rows = batch_rows.unwrap_or(options.batch_rows);
    options
}

async fn index(indexer: Indexer, batch_rows: Option<u64>) -> Result<(), Cause> {
    let report = indexer.index(&options(batch_rows), &Silent).await;
    without_failures(&report.map_err(|error| Cause::Index(error.to_string()))?)
        .map_err(Cause::Index)
}

async fn migrate(indexer: Indexer, batch_rows: Option<u64>) -> Result<(), Cause> {
    let options = options(batch_rows);
    let migration = Box::pin(indexer.migrate(MigrateOptions::default(), &options, &Silent)).await;
    let migration = migration.map_err(|error| Cause::Migrate(error.to_string()))?;
    without_failures(&migration.report).map_err(Cause::Migrate)?;
    // It has built a first graph, which says nothing about a migration.
    if migration.from.is_none() {
        return Err(Cause::Migrate("there was no graph; put an `index` step before this".into()));
    }
    match migration.verification.filter(|it| !it.is_clean()) {
        Some(found) => Err(Cause::Migrate(differences(&found))),
        None => Ok(()),
    }
}

async fn verify(indexer: Indexer, batch_rows: Option<u64>) -> Result<(), Cause> {
    let found = indexer.verify(&options(batch_rows), &Silent).await;
    let found = found.map_err(|error| Cause::Verify(error.to_string()))?;
    match found.is_clean() && found.not_indexed() == 0 {
        true => Ok(()),
        false => Err(Cause::Verify(differences(&found))),
    }
}

fn without_failures(report: &RunReport) -> Result<(), String> {
    let failures: Vec<_> = report.failures().map(|failure| failure.to_string()).collect();
    if failures.is_empty() { Ok(()) } else { Err(failures.join("\n")) }
}

fn differences(found: &Verification) -> String {
    let counts =
        format!("{} rows differ, {} are not indexed", found.differences(), found.not_indexed());
    let examples = found.types.iter().flat_map(|verified| {
        verified.examples.iter().map(|example| format!("{} {example}", verified.name))
    });
    let failures = found.failures.iter().map(ToString::to_string);
    let lines: Vec<_> = [counts].into_iter().chain(examples).chain(failures).collect();
    lines.join("\n")
}
