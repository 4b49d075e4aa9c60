//! A plan's SQL, laid out for a person to read.

use super::batch::stage::Force;
use super::build::{duplicates, feed};
use super::selection::{KeyRange, Selection};
use super::topology::{Ddl, Topology};
use super::{enrolment, paths};
use crate::bind::rollup::PlannedRollup;
use crate::bind::{Definition, Plan};
use crate::emit::batch::apply::{self, BatchKind};
use crate::emit::batch::{resolve, stage};
use crate::emit::rollup::cells;
use crate::schema::Schema;

fn section(title: &str, statements: impl IntoIterator<Item = impl ToString>) -> String {
    let statements: String =
        statements.into_iter().map(|it| format!("{};\n\n", it.to_string())).collect();
    // A line break in a name would end the comment.
    let title = title.replace(char::is_control, " ");
    if statements.is_empty() { statements } else { format!("-- {title}\n\n{statements}") }
}

/// The tables and views that readers see.
pub fn of_schema(schema: &Schema, topology: &Topology) -> String {
    let tables = schema.tables.iter().map(|(_, table)| table).chain(&schema.claims);
    let tables = tables.flat_map(|table| topology.create(table));
    let noted = |it: Ddl| {
        format!("{}{}", if it.is_for_each_shard { "-- On each shard:\n" } else { "" }, it.command)
    };
    section("Tables", tables.map(noted)) + &section("Views", &schema.views)
}

/// Its own tables, and the statements of a batch.
pub fn of_definition(definition: &Definition) -> String {
    let title = |step: &str| format!("{}: {step}", definition.name);
    let applying = apply::apply(definition, Force::Nothing, BatchKind::Any);
    let staging = [
        ("stage a batch of lake rows", stage::read(definition, &Selection::default())),
        ("stage what the ledger knows of their keys", stage::ledger_of_read_keys(definition)),
        ("decide which rows are current, and where", resolve::arrivals(definition)),
    ];
    section(&title("its own tables"), [definition.own_tables(), definition.directories()].concat())
        + &staging.map(|(step, insert)| section(&title(step), [insert])).concat()
        + &section(&title("apply the batch"), applying.direct.iter().chain(&applying.derived))
}

/// What a first build of a large source runs instead.
pub fn of_first_build(definition: &Definition) -> String {
    let mut statements = vec![
        duplicates::list_repeated_keys(definition).to_string(),
        duplicates::note_duplicate_keys(definition, &[], true).to_string(),
    ];
    statements
        .extend(feed::create_feed(definition).iter().flatten().map(|it| it.command.to_string()));
    statements.push(feed::feed(definition, &KeyRange::default()).to_string());
    statements.extend(feed::derive_all(definition).iter().map(ToString::to_string));
    section(&format!("{}: stream a large first build", definition.name), statements)
}

/// Its list of invalid cells, and the statements of a refresh.
pub fn of_rollup(rollup: &PlannedRollup, plan: &Plan) -> String {
    let (name, everything) = (rollup.name(), (i128::MIN, i128::MAX));
    let replaced =
        plan.writers_of(rollup.node()).filter_map(|it| cells::invalidate_replaced(rollup, it));
    let written = cells::invalidate_written(rollup, &[]);
    let recompute = cells::recompute(rollup, everything, &[everything]);
    let refresh = [recompute, cells::validate(rollup, everything)];
    section(&format!("{name}: its invalid cells"), [&rollup.invalid])
        + &section(
            &format!("{name}: aggregate it for the first time"),
            [cells::aggregate(rollup, &KeyRange::default())],
        )
        + &section(&format!("{name}: list the cells that a batch's nodes leave"), replaced)
        + &section(&format!("{name}: list those of new nodes"), [written])
        + &section(&format!("{name}: aggregate them again"), refresh)
}

pub fn of_paths(plan: &Plan) -> String {
    section("Record the paths", plan.paths.iter().map(|source| paths::record(source, None)))
        + &section("Record the enrolment", plan.enrolment.iter().map(enrolment::record))
}
