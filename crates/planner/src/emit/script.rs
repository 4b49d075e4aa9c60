//! A plan's SQL, laid out for a person to read.

use super::batch::stage::Force;
use super::build;
use super::build::KeyRange;
use super::paths;
use super::selection::Selection;
use super::topology::{Ddl, Topology};
use crate::bind::rollup::PlannedRollup;
use crate::bind::{Definition, Plan};
use crate::emit::batch::apply;
use crate::emit::batch::stage;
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
        if it.is_for_each_shard { format!("-- On each shard:\n{}", it.sql) } else { it.sql }
    };
    section("Tables", tables.map(noted)) + &section("Views", &schema.views)
}

/// Its own tables, and the statements of a batch.
pub fn of_definition(definition: &Definition) -> String {
    let name = &definition.name;
    let application = apply::apply(definition, Force::Nothing);
    section(&format!("{name}: its own tables"), definition.own_tables())
        + &section(
            &format!("{name}: stage a batch of lake rows"),
            [stage::read(definition, &Selection::default())],
        )
        + &section(
            &format!("{name}: stage what the ledger knows of their keys"),
            [stage::ledger_of_read_keys(definition)],
        )
        + &section(
            &format!("{name}: decide which rows are current, and where"),
            [stage::resolve_arrivals(definition)],
        )
        + &section(
            &format!("{name}: apply the batch"),
            application.direct.iter().chain(&application.derived),
        )
}

/// What a first build of a large source runs instead.
pub fn of_first_build(definition: &Definition) -> String {
    let statements = [build::note_duplicate_keys(definition, 0, 1).to_string()]
        .into_iter()
        .chain(build::open_feed(definition));
    let statements = statements.chain([build::feed(definition, &KeyRange::default()).to_string()]);
    let statements =
        statements.chain(build::derive_all(definition).into_iter().map(|it| it.to_string()));
    section(&format!("{}: stream a large first build", definition.name), statements)
}

/// Its list of invalid cells, and the statements of a refresh.
pub fn of_rollup(rollup: &PlannedRollup, plan: &Plan) -> String {
    let (name, everything) = (rollup.name(), (i128::MIN, i128::MAX));
    let replaced =
        plan.definition(rollup.node()).and_then(|it| cells::invalidate_replaced(rollup, it));
    section(&format!("{name}: its invalid cells"), [&rollup.invalid])
        + &section(&format!("{name}: list the cells that a batch's nodes leave"), replaced)
        + &section(
            &format!("{name}: list those of new nodes"),
            [cells::invalidate_written(rollup, &[])],
        )
        + &section(
            &format!("{name}: aggregate them again"),
            [cells::recompute(rollup, everything), cells::validate(rollup, everything)],
        )
}

pub fn of_paths(plan: &Plan) -> String {
    section("Record the paths", plan.paths.iter().map(|source| paths::record(source, None)))
}
