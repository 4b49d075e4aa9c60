//! A source's rows, under our own names. These are the only queries that read a definition's table.

use super::rules;
use super::selection::Selection;
use crate::bind::{Definition, Joined, unfit};
use crate::emit::paths;
use sql::Select;

/// What tells rows apart, without what they yield.
pub(crate) fn identities(definition: &Definition, conditions: &[String]) -> Select {
    let reading = &definition.reading;
    let stored = reading.stored.as_deref().unwrap_or("'0/'");
    source_rows(definition, conditions)
        .named(&definition.key().sql, "_og_key")
        .named(&reading.copy, "_og_copy")
        .named(&reading.hash, "_og_hash")
        .named(format!("toLowCardinality({stored})"), "_og_stored")
        .named(&reading.version, "_og_version")
        .named(&reading.tombstone, "_og_tombstone")
        .items(reading.row().map(|row| format!("{row} AS _og_row")))
        .named(format!("toLowCardinality({})", reading.order.partition), "_og_partition")
        .named(reading.order.block, "_og_block")
        .named(reading.order.arrival, "_og_arrival")
}

pub(crate) fn source_rows(definition: &Definition, conditions: &[String]) -> Select {
    Select::from(definition.relation()).filters(conditions).filters(&definition.reading.counts)
}

/// Whether a lake row has the `_og_key` of one of these rows. `end` finishes their query.
pub(crate) fn key_among(
    definition: &Definition,
    rows: Select,
    end: impl Fn(Select) -> Select,
) -> String {
    let key = definition.key();
    let (value, data_type) = match &key.column {
        Some((column, data_type)) => (column, data_type.to_string()),
        None => (&key.sql, key.data_type.to_owned()),
    };
    let keys = end(rows.item(format!("CAST(_og_key, {})", sql::text(data_type))));
    format!("{value} IN {}", sql::nested(keys))
}

/// Each row with all that it yields.
pub(crate) fn rows(definition: &Definition, conditions: &[String]) -> Select {
    computed(definition, conditions, "_og_tombstone")
}

/// The same for `conditions` that take all rows of a key or none. A row that has been superseded
/// passes no filter, and nothing that could fail is computed for it.
pub(crate) fn rows_of_whole_keys(definition: &Definition, conditions: &[String]) -> Select {
    if !definition.can_fail() {
        return rows(definition, conditions);
    }
    computed(definition, conditions, "_og_tombstone OR _og_is_superseded").join(format!(
        "GLOBAL LEFT JOIN {} AS _og_superseded ON _og_key = _og_old_key AND _og_hash = _og_old_hash",
        sql::nested(rules::superseded(definition, conditions))
    ))
}

fn computed(definition: &Definition, conditions: &[String], is_skipped: &str) -> Select {
    let passes = match &definition.filter {
        Some(filter) => format!("if({is_skipped}, false, toBool({filter}))"),
        None => format!("NOT ({is_skipped})"),
    };
    let lookup = match &definition.placement.lookup {
        Some(lookup) => {
            format!(
                "if({} = 0, {}, NULL)",
                paths::owner_of(&definition.placement, "_og_stored"),
                lookup.id
            )
        }
        None => "CAST(NULL, 'Nullable(Int64)')".to_owned(),
    };
    let outputs = definition.outputs.iter();
    let outputs = outputs.map(|it| format!("{} AS {}", it.sql, sql::column(&it.column.name)));
    let rows =
        identities(definition, conditions).named(passes, "_og_passes").named(lookup, "_og_lookup");
    let witness = definition
        .hashed_id()
        .map(|(_, key)| format!("if(_og_passes, cityHash64(tuple({key})), 0) AS _og_witness"));
    let outcome = definition.has_outcome().then(|| {
        let rules = ["_og_stored", "_og_version", "_og_tombstone", "_og_passes", "_og_lookup"];
        let outputs = definition.outputs.iter().map(|it| sql::column(&it.column.name));
        let values = sql::list(rules.into_iter().map(String::from).chain(outputs));
        format!("cityHash64(toString(tuple({values}))) AS _og_outcome")
    });
    let outputs = outputs.chain(witness).chain(outcome);
    let joins = definition.joins.iter().zip(1..).filter(|(join, _)| !join.columns.is_empty());
    joins.fold(rows.items(outputs), |rows, (join, number)| {
        rows.join(join_clause(definition, join, number, conditions))
    })
}

fn join_clause(
    definition: &Definition,
    join: &Joined,
    number: usize,
    conditions: &[String],
) -> String {
    let (alias, on) = (format!("_og_join_{number}"), format!("_og_joined_{number}"));
    let items = |value: &dyn Fn(&str) -> String| -> Vec<_> {
        let columns = join.columns.iter();
        let value = |theirs: &str| match theirs {
            "" => if join.many { "[]" } else { "NULL" }.to_owned(),
            _ => value(theirs),
        };
        columns.map(|(ours, theirs)| format!("{} AS {}", value(theirs), sql::name(ours))).collect()
    };
    let Some(joined) = &join.definition else {
        let row = sql::nested(Select::from("system.one").items(items(&str::to_owned)));
        return format!("CROSS JOIN {row} AS {alias}");
    };
    let fold = definition.layout.qualify(definition.layout.own("fold", joined));
    let mut rows =
        Select::from(format!("{fold} FINAL")).named("_og_on", &on).filter("NOT _deleted");
    rows = rows.filters(join.has_unfit_rows.then(|| format!("{} = 0", unfit::column(0))));
    if !conditions.is_empty() {
        let wanted = source_rows(definition, conditions).item(&join.on).not_sequential();
        rows = rows.filter(format!("_og_on IN {}", sql::nested(wanted)));
    }
    let rows = match join.many {
        true => rows
            .items(items(&|column| format!("arraySort(groupUniqArray({}))", sql::column(column))))
            .then("GROUP BY _og_on"),
        false => rows
            .items(items(&|column| sql::column(column)))
            .then("ORDER BY _og_on, _og_version DESC, _og_key DESC")
            .then("LIMIT 1 BY _og_on"),
    };
    format!("GLOBAL LEFT JOIN {} AS {alias} ON {} = {on}", sql::nested(rows.sequential()), join.on)
}

/// The `rows`, and the `lowest` and `highest` watermark as text, of a selection.
pub fn survey(definition: &Definition, selection: &Selection) -> String {
    let watermark = definition.reading.watermark.as_ref().map_or("0", |(sql, _)| sql);
    let rows = Select::from(definition.relation())
        .named(watermark, "_og_watermark")
        .filters(selection.conditions(&definition.reading));
    Select::from(sql::nested(rows))
        .named("count()", "rows")
        .named("toString(min(_og_watermark))", "lowest")
        .named("toString(max(_og_watermark))", "highest")
        .to_string()
}
