//! A plan's SQL, laid out for a person to read.

use super::{Cut, Force, Selection};
use crate::definition::{Definition, Plan};
use crate::schema::Schema;
use crate::{Ddl, PlannedRollup, Topology};

fn section(title: &str, statements: impl IntoIterator<Item = impl ToString>) -> String {
    let statements: String =
        statements.into_iter().map(|it| format!("{};\n\n", it.to_string())).collect();
    // A line break in a name would end the comment.
    let title = title.replace(char::is_control, " ");
    if statements.is_empty() { statements } else { format!("-- {title}\n\n{statements}") }
}

impl Schema {
    /// The tables and views that readers see.
    pub fn script(&self, topology: &Topology) -> String {
        let tables = self.tables.iter().map(|(_, table)| table).chain(&self.claims);
        let tables = tables.flat_map(|table| topology.create(table));
        let noted = |it: Ddl| {
            if it.is_for_each_shard { format!("-- On each shard:\n{}", it.sql) } else { it.sql }
        };
        section("Tables", tables.map(noted)) + &section("Views", &self.views)
    }
}

impl Definition {
    /// Its own tables, and the statements of a batch.
    pub fn script(&self) -> String {
        let name = &self.name;
        let application = self.apply(Force::Nothing);
        section(&format!("{name}: its own tables"), self.own_tables())
            + &section(
                &format!("{name}: stage a batch of lake rows"),
                [self.read(&Selection::default())],
            )
            + &section(
                &format!("{name}: stage what the ledger knows of their keys"),
                [self.recall_read()],
            )
            + &section(
                &format!("{name}: decide which rows are current, and where"),
                [self.resolve_arrivals()],
            )
            + &section(
                &format!("{name}: apply the batch"),
                application.direct.iter().chain(&application.derived),
            )
    }

    /// What a first build of a large source runs instead.
    pub fn build_script(&self) -> String {
        let statements = [self.contest(0, 1).to_string()].into_iter().chain(self.open_feed());
        let statements = statements.chain([self.feed(&Cut::default()).to_string()]);
        let statements = statements.chain(self.derive_all().into_iter().map(|it| it.to_string()));
        section(&format!("{}: stream a large first build", self.name), statements)
    }
}

impl PlannedRollup {
    /// Its list of invalid cells, and the statements of a refresh.
    pub fn script(&self, plan: &Plan) -> String {
        let (name, everything) = (self.name(), (i128::MIN, i128::MAX));
        let replaced = plan.definition(self.node()).and_then(|it| self.invalidate_replaced(it));
        section(&format!("{name}: its invalid cells"), [&self.invalid])
            + &section(&format!("{name}: list the cells that a batch's nodes leave"), replaced)
            + &section(&format!("{name}: list those of new nodes"), [self.invalidate_written(&[])])
            + &section(
                &format!("{name}: aggregate them again"),
                [self.recompute(everything), self.validate(everything)],
            )
    }
}

impl Plan {
    pub fn paths_script(&self) -> String {
        section("Record the paths", self.paths.iter().map(|source| source.record(None)))
    }
}
