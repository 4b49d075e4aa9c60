//! A writer sees its row at the new path, and writes the next version there. The table takes that for
//! another row, so the older of the two needs a tombstone.

use std::collections::BTreeSet;

use ontograph_ontology::TableName;

use super::{Detours, kind};
use crate::emit::foreign::Foreign;
use crate::schema::{PATH, Schema, Table};
use sql::{Insert, Select, union};

/// Which of the two rows gets the tombstone: the one at the outdated path, or at the current one.
#[derive(Clone, Copy)]
enum Loser {
    Left,
    Shown,
}

impl Detours<'_> {
    /// In order, for each table of others' rows that is `detoured`.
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
        let tables =
            tables.filter_map(|(view, it)| Some((view, it, Foreign::any_in(&foreign, view)?)));
        let both = tables.flat_map(|(view, table, condition)| {
            [Loser::Shown, Loser::Left].map(|loser| self.bury(view, table, &condition, loser))
        });
        both.collect()
    }

    fn bury(&self, view: &TableName, table: &Table, condition: &str, loser: Loser) -> Insert {
        // A writer that moves a row itself leaves a tombstone at the old path, and if it moves the row
        // back, one of the row's own version at the new path.
        let ([here, there], is_outranked) = match loser {
            Loser::Left => (["_og_from", "_og_to"], "_og_newest > (_og_losing._version, false)"),
            Loser::Shown => {
                (["_og_to", "_og_from"], "_og_newest.2 AND _og_newest.1 > _og_losing._version")
            }
        };
        let detours = self.listed().filter(format!("_og_view = {}", sql::text(view)));
        let at = |relation: String, path: &str| {
            let paths = sql::nested(detours.clone().item(path));
            Select::from(relation).filter(format!("({condition}) AND {PATH} GLOBAL IN {paths}"))
        };
        let identity = table.order_by.iter().filter(|name| *name != PATH);
        let identity = format!("toString(tuple({}))", sql::list(identity.map(sql::name)));
        let path = format!("CAST({PATH}, 'String')");
        let rivals = |relation: String, state: &str| {
            at(relation, there)
                .items([format!("{path} AS _og_there"), format!("{identity} AS _og_other")])
                .named("(_version, NOT _deleted)", "_og_rank")
                .filter(state)
        };
        let [all, newest] = [table.qualified().to_string(), format!("{} FINAL", table.qualified())];
        let rival = union([
            rivals(all.to_string(), "_deleted"),
            rivals(newest.clone().to_string(), "NOT _deleted"),
        ]);
        let rival = Select::from(sql::nested(rival))
            .items(["_og_there", "_og_other", "max(_og_rank) AS _og_newest"])
            .then("GROUP BY _og_there, _og_other");
        let columns = || table.columns.iter().map(|it| &*it.name).filter(|it| *it != "_deleted");
        let losing = at(newest.to_string(), here)
            .items(columns().map(sql::name))
            .items([format!("{path} AS _og_at"), format!("{identity} AS _og_own")])
            .named(kind(table), "_og_of_kind")
            .filter("NOT _deleted");
        let goals = sql::nested(detours.items(["_og_kind", "_og_from", "_og_to"]));
        let rows = Select::from(format!("{} AS _og_losing", sql::nested(losing)))
            .items(columns().map(|it| format!("_og_losing.{}", sql::name(it))))
            .item(true)
            .join(format!(
                "GLOBAL INNER JOIN {goals} AS _og_goals ON _og_of_kind = _og_kind AND _og_at = {here}"
            ))
            .join(format!(
                "GLOBAL INNER JOIN {} AS _og_rival ON {there} = _og_there AND _og_own = _og_other",
                sql::nested(rival)
            ))
            .filter(is_outranked);
        Insert::new(&table.qualified(), columns().chain(["_deleted"]), rows)
    }
}
