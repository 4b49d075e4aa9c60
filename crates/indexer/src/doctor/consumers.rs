//! What the bookkeeping and the plan say: whether there is a graph, and which consumers fail.

use ontograph_planner::Cause;

use super::{Examination, Severity, survivable, unreadable};
use crate::Error;
use crate::state::SHARED;

impl Examination<'_> {
    /// Returns whether the graph's tables are those of this ontology.
    pub(super) async fn check_build(&mut self) -> Result<bool, Error> {
        let (ontology, database) = (&self.indexer.ontology, &self.client.databases.graph);
        let other = |error: Error| {
            let help =
                "check --ontology and --graph-database; `ontograph schema diff` shows what changed";
            Severity::Error.finding("other-ontology", error.to_string(), help)
        };
        let version = self.state.versions.get(&ontology.version.0);
        let finding = match (version.and_then(|it| it.current.as_ref()), self.state.head.published)
        {
            (None, Some(graph)) if graph != ontology.version.0 => {
                let behind = Error::OtherVersion { graph, ontology: ontology.version.0 };
                other(self.indexer.predecessor(self.state).err().unwrap_or(behind))
            }
            (None, _) => Severity::Warning.finding(
                "no-graph",
                format!("there is no graph in `{database}` yet"),
                "run `ontograph index`, or check --graph-database",
            ),
            _ if version.is_some_and(|it| !it.switching.is_empty()) => Severity::Warning.finding(
                "not-checked",
                "a rebuild is exchanging the graph's tables, or stopped while it did",
                "run `ontograph index`, which finishes it",
            ),
            (Some(build), _) => match survivable(build.serves(self.client, ontology).await)? {
                Ok(true) => return Ok(true),
                Ok(false) => other(Error::OtherOntology { version: ontology.version.0 }),
                Err(error) => unreadable("the graph's ontology", &error),
            },
        };
        self.findings.push(finding);
        Ok(false)
    }

    pub(super) fn check_consumers(&mut self) {
        let plan = self.plan;
        for unplanned in &plan.unplanned {
            let (name, problem) = (&unplanned.name, &unplanned.problem);
            let finding = Severity::Error.finding(
                "failing-consumer",
                format!("{name} cannot be indexed: {problem}"),
                "`ontograph check --sources` lists all that does not fit the lake",
            );
            let finding = finding.of_consumer(name);
            self.findings.push(match &problem.cause {
                Cause::MissingTable { table, .. }
                | Cause::MissingColumn { table, .. }
                | Cause::Refused { table, .. } => finding.of_table(table),
                _ => finding,
            });
        }
        for ((generation, name), record) in &self.state.consumers {
            let is_ours = [SHARED, plan.layout.generation].contains(generation);
            let is_told = plan.unplanned.iter().any(|it| it.name == *name);
            if let Some(error) = record.last_error.as_ref().filter(|_| is_ours && !is_told) {
                let mut finding = Severity::Error.finding(
                    "failing-consumer",
                    format!("{name} failed in its last run: {error}"),
                    "mend that, and run `ontograph index`",
                );
                finding.table = record.sources.first().cloned();
                self.findings.push(finding.of_consumer(name));
            }
        }
        for warning in &plan.warnings {
            if let Cause::NoPath { table } = &warning.cause {
                let help = "change the ontology as it says, and run `ontograph migrate`";
                let finding = Severity::Warning.finding("no-path", warning.to_string(), help);
                self.findings.push(finding.of_table(table));
            }
        }
    }
}
