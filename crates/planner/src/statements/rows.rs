//! A source's rows, under our own names. These are the only queries that read a definition's table.

use super::{Selection, quoted};
use crate::definition::{Definition, Joined};
use crate::sql::{self, Select};

impl Definition {
    /// What tells rows apart, without what they yield.
    pub(super) fn identities(&self, conditions: &[String]) -> Select {
        let reading = &self.reading;
        let stored = reading.stored.as_deref().unwrap_or("'0/'");
        self.source_rows(conditions)
            .named(&reading.key.sql, "_og_key")
            .named(&reading.copy, "_og_copy")
            .named(&reading.hash, "_og_hash")
            .named(format!("toLowCardinality({stored})"), "_og_stored")
            .named(&reading.version, "_og_version")
            .named(&reading.tombstone, "_og_tombstone")
            .named(reading.arrival, "_og_arrival")
    }

    pub(super) fn source_rows(&self, conditions: &[String]) -> Select {
        Select::from(&self.reading.relation).filters(conditions).filters(&self.reading.key.present)
    }

    /// Each row with all that it yields.
    pub(super) fn rows(&self, conditions: &[String]) -> Select {
        let passes = match &self.filter {
            Some(filter) => format!("if(_og_tombstone, false, toBool({filter}))"),
            None => "NOT _og_tombstone".to_owned(),
        };
        let lookup = match &self.placement.lookup {
            Some(lookup) => {
                format!("if({} = 0, {}, NULL)", self.placement.owner("_og_stored"), lookup.id)
            }
            None => "CAST(NULL, 'Nullable(Int64)')".to_owned(),
        };
        let outputs = self.outputs.iter();
        let outputs = outputs.map(|it| format!("{} AS {}", it.sql, quoted(&it.column.name)));
        let rows =
            self.identities(conditions).named(passes, "_og_passes").named(lookup, "_og_lookup");
        let joins = self.joins.iter().zip(1..).filter(|(join, _)| !join.columns.is_empty());
        joins.fold(rows.items(outputs), |rows, (join, number)| {
            rows.join(self.join_clause(join, number, conditions))
        })
    }

    fn join_clause(&self, join: &Joined, number: usize, conditions: &[String]) -> String {
        let (alias, on) = (format!("_og_join_{number}"), format!("_og_joined_{number}"));
        let items = |value: &dyn Fn(&str) -> String| -> Vec<_> {
            let columns = join.columns.iter();
            let value = |theirs: &str| match theirs {
                "" => if join.many { "[]" } else { "NULL" }.to_owned(),
                _ => value(theirs),
            };
            columns
                .map(|(ours, theirs)| format!("{} AS {}", value(theirs), sql::name(ours)))
                .collect()
        };
        let Some(definition) = &join.definition else {
            let row = sql::nested(Select::from("system.one").items(items(&str::to_owned)));
            return format!("CROSS JOIN {row} AS {alias}");
        };
        let fold = self.layout.qualify(self.layout.own("fold", definition));
        let mut rows =
            Select::from(format!("{fold} FINAL")).named("_og_on", &on).filter("NOT _deleted");
        if !conditions.is_empty() {
            let wanted = self.source_rows(conditions).item(&join.on).not_sequential();
            rows = rows.filter(format!("_og_on IN {}", sql::nested(wanted)));
        }
        let rows = match join.many {
            true => rows
                .items(items(&|column| format!("arraySort(groupUniqArray({}))", quoted(column))))
                .then("GROUP BY _og_on"),
            false => rows
                .items(items(&|column| quoted(column)))
                .then("ORDER BY _og_on, _og_version DESC, _og_key DESC")
                .then("LIMIT 1 BY _og_on"),
        };
        format!(
            "GLOBAL LEFT JOIN {} AS {alias} ON {} = {on}",
            sql::nested(rows.sequential()),
            join.on
        )
    }

    /// The `rows`, and the `lowest` and `highest` watermark as text, of a selection.
    pub fn survey(&self, selection: &Selection) -> String {
        let watermark = self.reading.watermark.as_ref().map_or("0", |(sql, _)| sql);
        let rows = Select::from(&self.reading.relation)
            .named(watermark, "_og_watermark")
            .filters(selection.conditions(&self.reading));
        Select::from(sql::nested(rows))
            .named("count()", "rows")
            .named("toString(min(_og_watermark))", "lowest")
            .named("toString(max(_og_watermark))", "highest")
            .to_string()
    }
}
