//! Checks an ontology against the lake, for `check --sources`. A plan stops at each definition's first
//! problem. An audit checks every name on its own, and prepares queries for what only the rows can tell.

mod probe;
mod source;

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::mem::discriminant;

use ontograph_ontology::{Code, Diagnostics, Ontology, declares_hashed_id, warn_of_hidden_key};

use crate::bind::Plan;
use crate::bind::absent::Absent;
use crate::bind::catalog::Catalog;
use crate::bind::input::Input;
use crate::lake::{Lake, Question};
use crate::problem::{Cause, Problem};
use crate::schema::edge_kinds::join_table_name;
use source::SourceAudit;

pub use probe::{Probe, ReferenceCheck, Sample};

#[derive(Debug)]
pub struct Audit {
    /// What the tables' definitions show.
    pub found: Diagnostics,
    pub probes: Vec<Probe>,
    /// As [`Plan::questions`].
    pub questions: BTreeSet<Question>,
}

struct Auditor<'a> {
    ontology: &'a Ontology,
    plan: &'a Plan,
    catalog: Catalog<'a>,
    absent: Absent<'a>,
    problems: RefCell<Vec<Problem>>,
}

impl Audit {
    /// `plan` is that of the same ontology and lake.
    pub fn new(ontology: &Ontology, lake: &Lake, plan: &Plan) -> Self {
        let (catalog, absent) = (Catalog::new(lake), Absent::of(ontology, lake));
        let auditor = Auditor { ontology, plan, catalog, absent, problems: RefCell::default() };
        let (mut found, mut probes) = (Diagnostics::default(), Vec::new());
        auditor.hierarchy();
        for node in &ontology.nodes {
            for etl in &node.etl {
                if let Some(audit) = SourceAudit::open(&etl.source, &auditor, &mut found) {
                    probes.extend(audit.node(&node.as_read_from(etl), etl, &mut found));
                }
            }
        }
        for relationship in &ontology.relationships {
            for (index, table) in relationship.join_tables.iter().enumerate() {
                if let Some(audit) = SourceAudit::open(&table.source, &auditor, &mut found) {
                    let name = join_table_name(ontology, relationship, index);
                    probes.extend(audit.join_table(&name, relationship, table, &mut found));
                }
            }
        }

        for node in ontology.nodes.iter().filter(|it| !declares_hashed_id(it)) {
            let is_hashed = plan.writers_of(node.name.as_str()).any(|it| it.hashed_id().is_some());
            if let Some(first) = node.etl.first().filter(|_| is_hashed) {
                warn_of_hidden_key(&node.as_read_from(first), &mut found);
            }
        }

        let own = auditor.problems.take();
        let is_new = |problem: &&Problem| {
            !own.iter().any(|it| {
                it.location == problem.location
                    && discriminant(&it.cause) == discriminant(&problem.cause)
            })
        };
        let planned = plan.unplanned.iter().map(|it| &it.problem).chain(&plan.warnings);
        let planned = planned.chain(plan.rollups.iter().flat_map(|it| &it.problem));
        for problem in own.iter().chain(planned.filter(is_new)) {
            report(problem, &mut found);
        }
        Self { found, probes, questions: auditor.catalog.questions.take() }
    }
}

impl Auditor<'_> {
    /// Notes a problem, and goes on.
    fn note<T>(&self, outcome: Result<T, Problem>) -> Option<T> {
        outcome.map_err(|problem| self.problems.borrow_mut().push(problem)).ok()
    }

    fn hierarchy(&self) {
        let Some(hierarchy) = &self.ontology.hierarchy else { return };
        let Some(input) = self.note(Input::table(&hierarchy.table, &self.catalog)) else { return };
        let version = Some(&hierarchy.version).filter(|it| it.as_str() != "version");
        for column in [&hierarchy.id, &hierarchy.path].into_iter().chain(version) {
            self.note(input.column_at(column.as_str(), &hierarchy.table.location));
        }
    }
}

fn report(problem: &Problem, found: &mut Diagnostics) {
    let (at, text) = (&problem.location, problem.cause.to_string());
    // A cause reads "what is wrong; how to mend it".
    let (message, help) = text.rsplit_once("; ").unwrap_or((&text, "change it, or remove it"));
    match &problem.cause {
        Cause::MissingTable { .. } | Cause::Unguessable { .. } => {
            found.error(Code::MissingTable, at, message, help);
        }
        Cause::SkippedTable { is_postgres, .. } => {
            let supply = if *is_postgres { "create it in PostgreSQL" } else { "load it" };
            let help = format!("{supply}, if the graph needs its rows");
            found.warning(Code::MissingTable, at, &text, help);
        }
        Cause::SkippedDomain { .. } => {
            found.warning(Code::MissingTable, at, &text, "add its tables, if the graph needs it");
        }
        Cause::SkippedColumns { .. } => {
            found.warning(Code::MissingColumn, at, &text, "add any whose values the graph needs");
        }
        Cause::NeverSelected { .. } => found.warning(Code::UnusedKey, at, message, help),
        Cause::MissingColumn { .. } | Cause::Unselected { .. } => {
            found.error(Code::MissingColumn, at, message, help)
        }
        Cause::WrongType(wrong) => {
            let message = text.trim_end_matches(wrong.fix).trim_end_matches("; ");
            found.error(Code::WrongType, at, message, wrong.fix);
        }
        Cause::Scale { .. } => found.error(Code::WrongType, at, message, help),
        Cause::Refused { .. } => found.error(Code::RefusedSql, at, &text, probe::MEND_SQL),
        Cause::NoPath { .. } => found.warning(Code::NoPath, at, message, help),
        Cause::KeyWidth { .. } | Cause::UnlikeKeys { .. } => {
            found.error(Code::KeyMismatch, at, message, help)
        }
        // These only follow from another problem, or pass.
        Cause::Needs(_) | Cause::Unanswered => {}
        _ => found.error(Code::Unsupported, at, message, help),
    }
}
