//! A source's rows as the next run will see them. Subqueries stand in for the tables that a run
//! would fill first: the history of paths, and the folds of joins.

use super::RowCounter;
use crate::bind::{Clock, Definition, Joined, PathRole};
use crate::emit::paths;
use crate::emit::source::rows;
use crate::emit::source::rules;
use crate::emit::source::rules::Reach;
use sql::{Select, union};

/// Those of the rules.
const STEPS: [&str; 7] = [
    "_og_rows",
    "_og_owned",
    "_og_placed",
    "_og_copies",
    "_og_ranked",
    "_og_decided",
    "_og_judged",
];

/// Every lake row, placed, with these outputs and `_og_arrived` in seconds or else 0.
pub(super) fn placed(census: &RowCounter<'_>, definition: &Definition, outputs: &[&str]) -> Select {
    steps(census, "_og_placed", definition, outputs)
}

/// The same for the winner of each copy, with its verdict.
pub(super) fn judged(census: &RowCounter<'_>, definition: &Definition, outputs: &[&str]) -> Select {
    rules::judge(definition, steps(census, "_og_judged", definition, outputs))
}

fn steps(census: &RowCounter<'_>, last: &str, definition: &Definition, outputs: &[&str]) -> Select {
    let narrow = narrowed(definition, outputs);
    let arrived = match &definition.reading.watermark {
        Some((ticks, Clock::Time)) => format!("toInt64(intDiv({ticks}, 1000000000))"),
        _ => "toInt64(0)".into(),
    };
    let mut rows = rows::rows_of_whole_keys(&narrow, &[]).named(arrived, "_og_arrived").to_string();
    for join in narrow.joined().filter_map(|name| census.plan.definition(name)) {
        rows = rows.replace(&format!("{} FINAL", join.own_table("fold")), &fold(census, join));
    }
    rules::place(definition, Select::from(last).with("_og_rows", rows), Reach::All)
}

fn fold(census: &RowCounter<'_>, join: &Definition) -> String {
    let columns = join.product.iter().flat_map(|fold| &fold.columns);
    let columns: Vec<_> = columns.map(|(_, staged)| staged.as_str()).collect();
    let rows = judged(census, join, &columns).items(columns.iter().map(sql::column));
    let rows = sql::nested(rows.named("false", "_deleted").filter("_og_applied"));
    // The server does not find a step that is named as one of the query around it.
    STEPS.iter().fold(rows, |rows, step| rows.replace(step, &format!("{step}_of_join")))
}

/// The last step of any query that reads the lake.
pub(super) fn on_todays_paths(census: &RowCounter<'_>, query: &Select) -> String {
    let history = &census.plan.history;
    [&history.paths, &history.lookups].into_iter().fold(query.to_string(), |mut query, name| {
        let table = census.plan.layout.qualify(name);
        // A query source's filters hold the rules too, on one line inside a string literal.
        // The server takes no `UNION` there, so they go by what is recorded, if anything is.
        if !census.has_history {
            let literal =
                sql::text(format!("{} ", sql::nested(no_entries(id_column(census, name)))));
            query = query.replace(&format!("{table} "), literal.trim_matches('\''));
        }
        query.replace(&format!("{table}\n"), &format!("{}\n", self::history(census, name)))
    })
}

/// What is recorded in this table, and after it what the lake says now.
fn history(census: &RowCounter<'_>, table: &str) -> String {
    let source = if table == census.plan.history.lookups { "CAST(source, 'String')" } else { "''" };
    let id = id_column(census, table);
    let recorded = census.has_history.then(|| {
        let columns = [source, id, "traversal_path", "version", "recorded", "from_hierarchy"];
        Select::from(census.plan.layout.qualify(table)).items(columns)
    });
    let seen = census.plan.paths.iter().filter(|it| paths::history(it) == table).map(|it| {
        let is_current = it.role != PathRole::ChangeTable;
        Select::from(sql::nested(paths::entries(it, None)))
            .item(sql::text(&it.table))
            .items(["_og_id", "_og_path", "_og_version"])
            // Of equal versions the hierarchy's wins, as it is recorded last.
            .item(u64::MAX - u64::from(!is_current))
            .item(is_current)
            .filter("_og_path != ''")
    });
    sql::nested(union([no_entries(id)].into_iter().chain(recorded).chain(seen)))
}

fn id_column(census: &RowCounter<'_>, table: &str) -> &'static str {
    if table == census.plan.history.lookups { "id" } else { "namespace_id" }
}

/// A table of the history of paths, empty.
fn no_entries(id_column: &str) -> Select {
    Select::from("numbers(0)")
        .named("''", "source")
        .named("toInt64(0)", id_column)
        .named("''", "traversal_path")
        .named("toInt128(0)", "version")
        .named("toUInt64(0)", "recorded")
        .named("false", "from_hierarchy")
}

/// With only these outputs, and only the joins that they or the rules may read.
fn narrowed(definition: &Definition, outputs: &[&str]) -> Definition {
    let mut narrow = definition.clone();
    narrow.outputs.retain(|output| outputs.contains(&output.column.name.as_str()));
    let lookup = definition.placement.lookup.iter().map(|lookup| &lookup.id);
    let outputs = narrow.outputs.iter().map(|output| &output.sql);
    let read: Vec<_> = definition.filter.iter().chain(lookup).chain(outputs).collect();
    // However its columns are spelled, the join's name is in them. One join too many only costs time.
    let may_be_read = |join: &Joined| {
        let mut names = join.columns.iter().filter_map(|(column, _)| column.split('.').next());
        names.any(|name| read.iter().any(|sql| sql.contains(name)))
    };
    narrow.joins.retain(may_be_read);
    narrow
}
