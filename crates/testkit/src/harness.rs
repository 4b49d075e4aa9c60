//! Plays scenarios.

use ontograph_indexer::{Databases, IndexOptions, Indexer, Silent};
use ontograph_ontology::{Located, Ontology};
use ontograph_warehouse::Warehouse;

use crate::{
    Cause, Failure, Merges, Scenario,
    expect::{self, Graph},
    failure::At,
    lake::Lake,
    scenario::{Run, Step},
};

#[derive(Debug, Clone)]
pub struct Harness {
    warehouse: Warehouse,
    ontology: Ontology,
    merges: Merges,
}

impl Harness {
    /// `ontology` serves the scenarios that name none.
    pub fn new(warehouse: Warehouse, ontology: Ontology) -> Self {
        Self { warehouse, ontology, merges: Merges::default() }
    }

    #[must_use]
    pub fn merges(self, merges: Merges) -> Self {
        Self { merges, ..self }
    }

    /// Plays a scenario in a new lake and graph, and drops them whether it passes or not.
    pub async fn run(&self, scenario: &Scenario) -> Result<(), Failure> {
        let no_name = |error| Cause::Invalid(format!("cannot draw a database name: {error}"));
        let tag = getrandom::u64().map_err(no_name).at(&scenario.location)?;
        let databases = Databases {
            lake: format!("scenario_{tag:016x}_lake"),
            graph: format!("scenario_{tag:016x}_graph"),
        };
        let mut outcome = self.run_in(scenario, &databases).await;
        for database in [&databases.graph, &databases.lake] {
            let drop = format!("DROP DATABASE IF EXISTS {} SYNC", sql::name(database));
            let dropped = self.warehouse.execute(drop).await.at(&scenario.location);
            outcome = outcome.and(dropped.map(|_| ()));
        }
        outcome
    }

    /// Plays a scenario in the given databases, and leaves them to be looked at.
    pub async fn run_in(&self, scenario: &Scenario, databases: &Databases) -> Result<(), Failure> {
        let create = format!("CREATE DATABASE IF NOT EXISTS {}", sql::name(&databases.lake));
        self.warehouse.execute(create).await.at(&scenario.location)?;
        let lake =
            Lake { warehouse: &self.warehouse, database: &databases.lake, merges: self.merges };
        for script in &scenario.lake {
            lake.run(script).await.at(&script.location)?;
        }
        let ontology = scenario.ontology.as_ref().unwrap_or(&self.ontology);
        for step in &scenario.steps {
            if self.merges == Merges::BetweenSteps {
                lake.merge_all().await.at(&step.location)?;
            }
            self.play(step, &lake, ontology, databases).await?;
        }
        Ok(())
    }

    async fn play(
        &self,
        step: &Located<Step>,
        lake: &Lake<'_>,
        ontology: &Ontology,
        databases: &Databases,
    ) -> Result<(), Failure> {
        match &step.value {
            Step::Sql(script) => lake.run(script).await.at(&step.location),
            Step::Insert(tables) => {
                for (table, rows) in tables.iter() {
                    lake.insert(table, rows).await.at(&table.location)?;
                }
                Ok(())
            }
            Step::Merge(tables) => lake.merge(tables).await.at(&step.location),
            Step::Move(to) => to.play(lake, ontology).await.at(&step.location),
            Step::Index(run) => {
                index(self.indexer(ontology, databases), run).await.at(&step.location)
            }
            Step::Verify(run) => {
                verify(self.indexer(ontology, databases), run).await.at(&step.location)
            }
            Step::Expect(expectation) => {
                let graph =
                    Graph { warehouse: &self.warehouse, database: &databases.graph, ontology };
                expect::compare(&graph, expectation, &step.location).await
            }
        }
    }

    /// A new one for each step, as a new process would be: all state must be in the graph.
    fn indexer(&self, ontology: &Ontology, databases: &Databases) -> Indexer {
        Indexer::new(self.warehouse.clone(), ontology.clone(), databases.clone())
    }
}

fn options(run: &Run) -> IndexOptions {
    let mut options = IndexOptions::default();
    options.batch_rows = run.batch_rows.unwrap_or(options.batch_rows);
    options
}

async fn index(indexer: Indexer, run: &Run) -> Result<(), Cause> {
    let report = indexer.index(&options(run), &Silent).await;
    let report = report.map_err(|error| Cause::Index(error.to_string()))?;
    let failures: Vec<_> = report.failures().map(|failure| failure.to_string()).collect();
    if failures.is_empty() { Ok(()) } else { Err(Cause::Index(failures.join("\n"))) }
}

async fn verify(indexer: Indexer, run: &Run) -> Result<(), Cause> {
    let found = indexer.verify(&options(run), &Silent).await;
    let found = found.map_err(|error| Cause::Verify(error.to_string()))?;
    if found.is_clean() && found.not_indexed() == 0 {
        return Ok(());
    }
    let counts =
        format!("{} rows differ, {} are not indexed", found.differences(), found.not_indexed());
    let examples = found.types.iter().flat_map(|verified| {
        verified.examples.iter().map(|example| format!("{} {example}", verified.name))
    });
    let failures = found.failures.iter().map(ToString::to_string);
    let lines: Vec<_> = [counts].into_iter().chain(examples).chain(failures).collect();
    Err(Cause::Verify(lines.join("\n")))
}
