//! What the bookkeeping and the plan say: whether there is a graph, and which consumers fail.

use ontograph_planner::Cause;

use super::{Examination, Finding, Severity, unless_fatal, unreadable};
use crate::error::Error;
use crate::store::SHARED;

/// Returns whether the graph's tables are those of this ontology.
pub(super) async fn check_build(
    exam: &Examination<'_>,
    findings: &mut Vec<Finding>,
) -> Result<bool, Error> {
    let (ontology, database) = (&exam.spec.ontology, &exam.client.databases.graph);
    let other = |error: Error| {
        let help = "check --ontology and --graph-database; `ontograph schema diff --deployed` shows what changed";
        Severity::Error.finding("other-ontology", error.to_string(), help)
    };
    let version = exam.state.versions.get(&ontology.version.0);
    let finding = match (version.and_then(|it| it.current.as_ref()), exam.state.head.published) {
        (None, Some(graph)) if graph != ontology.version.0 => {
            let behind = Error::OtherVersion { graph, ontology: ontology.version.0 };
            other(exam.spec.predecessor(exam.state).err().unwrap_or(behind))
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
        (Some(build), _) => match unless_fatal(build.serves(exam.client, ontology).await)? {
            Ok(true) => return Ok(true),
            Ok(false) => other(build.refusal(exam.client, ontology).await),
            Err(error) => unreadable("the graph's ontology", &error),
        },
    };
    findings.push(finding);
    Ok(false)
}

pub(super) fn check_consumers(exam: &Examination<'_>, findings: &mut Vec<Finding>) {
    let plan = exam.plan;
    for unplanned in &plan.unplanned {
        let (name, problem) = (&unplanned.name, &unplanned.problem);
        let finding = Severity::Error.finding(
            "failing-consumer",
            format!("{name} cannot be indexed: {problem}"),
            "`ontograph check --sources` lists all that does not fit the lake",
        );
        let finding = finding.of_consumer(name);
        findings.push(match &problem.cause {
            Cause::MissingTable { table, .. }
            | Cause::MissingColumn { table, .. }
            | Cause::Refused { table, .. } => finding.of_table(table),
            _ => finding,
        });
    }
    for ((generation, name), record) in &exam.state.consumers {
        let is_ours = [SHARED, plan.layout.generation].contains(generation);
        let is_told = plan.unplanned.iter().any(|it| it.name == *name);
        if let Some(error) = record.last_error.as_ref().filter(|_| is_ours && !is_told) {
            let mut finding = Severity::Error.finding(
                "failing-consumer",
                format!("{name} failed in its last run: {error}"),
                "mend that, and run `ontograph index`",
            );
            finding.table = record.sources.first().cloned();
            findings.push(finding.of_consumer(name));
        }
    }
    for warning in &plan.warnings {
        if let Cause::NoPath { table } = &warning.cause {
            let help = "change the ontology as it says, and run `ontograph migrate`";
            let finding = Severity::Warning.finding("no-path", warning.to_string(), help);
            findings.push(finding.of_table(table));
        }
    }
}
