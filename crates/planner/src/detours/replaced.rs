//! A writer sees its row at the new path, and writes the next version there. The table takes that for
//! another row, so the old one needs a tombstone.

use std::collections::BTreeSet;

use ontograph_ontology::TableName;

use super::{Detours, kind};
use crate::foreign::Foreign;
use crate::schema::{PATH, Schema, Table};
use crate::sql::{self, Insert, Select, union};

impl Detours<'_> {
    /// One insert for each table of others' rows that is `detoured`.
    pub fn bury_replaced(
        &self,
        detoured: &BTreeSet<String>,
        exists: impl Fn(&str) -> bool,
    ) -> Vec<Insert> {
        let foreign = Foreign::all(self.ontology);
        let tables = Schema::new(self.ontology, self.layout).tables;
        let tables = tables.iter().filter(|(view, table)| {
            detoured.contains(view.as_str()) && exists(&table.name) && exists(&self.table.name)
        });
        tables
            .filter_map(|(view, table)| {
                Some(self.bury(view, table, &Foreign::any_in(&foreign, view)?))
            })
            .collect()
    }

    fn bury(&self, view: &TableName, table: &Table, condition: &str) -> Insert {
        let detours = self.listed().filter(format!("_og_view = {}", sql::text(view)));
        let at = |relation: String, path: &str| {
            let paths = sql::nested(detours.clone().item(path));
            Select::from(relation).filter(format!("({condition}) AND {PATH} GLOBAL IN {paths}"))
        };
        let identity = table.order_by.iter().filter(|name| *name != PATH);
        let identity = format!("toString(tuple({}))", sql::list(identity.map(sql::name)));
        let path = format!("CAST({PATH}, 'String')");
        let there = |relation: String, state: &str| {
            at(relation, "_og_to")
                .items([format!("{path} AS _og_there"), format!("{identity} AS _og_other")])
                .named("(_version, NOT _deleted)", "_og_rank")
                .filter(state)
        };
        let [all, newest] = [table.qualified(), format!("{} FINAL", table.qualified())];
        let arrived = union([there(all, "_deleted"), there(newest.clone(), "NOT _deleted")]);
        let arrived = Select::from(sql::nested(arrived))
            .items(["_og_there", "_og_other", "max(_og_rank) AS _og_newest"])
            .then("GROUP BY _og_there, _og_other");
        let columns = || table.columns.iter().map(|it| &*it.name).filter(|it| *it != "_deleted");
        let leaving = at(newest, "_og_from")
            .items(columns().map(sql::name))
            .items([format!("{path} AS _og_at"), format!("{identity} AS _og_own")])
            .named(kind(table), "_og_of_kind")
            .filter("NOT _deleted");
        let goals = sql::nested(detours.items(["_og_kind", "_og_from", "_og_to"]));
        let rows = Select::from(format!("{} AS _og_leaving", sql::nested(leaving)))
            .items(columns().map(|it| format!("_og_leaving.{}", sql::name(it))))
            .item(true)
            .join(format!(
                "GLOBAL INNER JOIN {goals} AS _og_goals ON _og_of_kind = _og_kind AND _og_at = _og_from"
            ))
            .join(format!(
                "GLOBAL INNER JOIN {} AS _og_arrived ON _og_to = _og_there AND _og_own = _og_other",
                sql::nested(arrived)
            ))
            // A tombstone at the row's own version is left by a writer that has moved the row itself.
            .filter("_og_newest > (_og_leaving._version, false)");
        Insert::new(&table.qualified(), columns().chain(["_deleted"]), rows)
    }
}
