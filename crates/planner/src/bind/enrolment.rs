//! The table that lists the namespaces to index. Its rows are judged by the rules of any source.

use std::time::Duration;

use ontograph_ontology::Enrolment;

use super::Definition;
use super::builder::DefinitionBuilder;
use super::identity::LinkKind;
use super::plan::Context;
use crate::convert::{self, Range};
use crate::problem::Problem;
use crate::schema::exclusion::enrolment_label;

#[derive(Debug, Clone)]
pub struct PlannedEnrolment {
    /// It has the table's name, and no tables of its own.
    pub rows: Definition,
    /// Names its entries in the history.
    pub label: String,
    pub grace: Duration,
    /// The output that holds a namespace's id.
    pub(crate) id: String,
}

pub(super) fn bind<'a>(
    enrolment: &'a Enrolment,
    context: &'a Context<'a>,
) -> Result<PlannedEnrolment, Problem> {
    let mut builder =
        DefinitionBuilder::open(enrolment.source.table.to_string(), &enrolment.source, context)?;
    let column = builder.input.column(&enrolment.id)?;
    let number = convert::integer(&column, Range::Either)
        .ok_or_else(|| column.wrong_type("an integer id", "check `settings.enrolment`"))?;
    let id = builder.output("listed", "Nullable(Int64)", number.value.sql, true);
    let identity =
        builder.evidence().of_link(vec![column], LinkKind::Edge { is_parallel: false })?;
    let name = enrolment.source.table.as_str();
    let rows = builder.finish(name, identity)?;
    Ok(PlannedEnrolment { rows, label: enrolment_label(enrolment), grace: enrolment.grace, id })
}
