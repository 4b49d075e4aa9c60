//! A source's rows as the next run will see them. Subqueries stand in for the tables that a run
//! would fill first: the history of paths, and the join caches.

use std::collections::BTreeMap;

use sql::{Relation, Select, step, union};

use super::RowCounter;
use crate::bind::{Definition, PathRole};
use crate::convert::Clock;
use crate::emit::source::placement::{self, Reach};
use crate::emit::source::{Tables, read};
use crate::emit::{enrolment, paths};
use crate::schema::exclusion::LISTED;
use crate::schema::history::HistoryReader;

/// Every lake row with its path, these outputs, and `_og_arrived` in seconds or else 0.
pub(super) fn placed(
    counter: &RowCounter<'_>,
    definition: &Definition,
    outputs: &[&str],
) -> Select {
    let (rows, tables) = rows(counter, definition, outputs, "");
    let query = Select::from(step("_og_placed")).with("_og_rows", rows);
    placement::place(definition, &tables, query, Reach::All)
}

/// The same for the winner of each copy, with its verdict and without outputs.
pub(super) fn judged(counter: &RowCounter<'_>, definition: &Definition) -> Select {
    let (rows, tables) = rows(counter, definition, &[], "");
    read::judged(definition, &tables, rows)
}

/// The lake's rows, and the stand-ins that they are read with.
fn rows(
    counter: &RowCounter<'_>,
    definition: &Definition,
    outputs: &[&str],
    step_suffix: &str,
) -> (Select, Tables) {
    let narrow = narrowed(definition, outputs);
    let joins = narrow.joined().filter_map(|name| counter.plan.definition(name));
    let join_caches = joins.map(|join| (join.name.clone(), join_cache(counter, join))).collect();
    let tables = tables(counter, join_caches, step_suffix);
    let arrived = match &definition.reading.watermark {
        Some((ticks, Clock::Time)) => format!("toInt64(intDiv({ticks}, 1000000000))"),
        _ => "toInt64(0)".into(),
    };
    let arrived = Some(format!("{arrived} AS _og_arrived"));
    (read::rows_of_whole_keys(&narrow, &tables, &[], arrived), tables)
}

fn join_cache(counter: &RowCounter<'_>, join: &Definition) -> Relation {
    let columns = join.target.iter().flat_map(|cache| &cache.columns);
    let columns: Vec<_> = columns.map(|(_, staged)| staged.as_str()).collect();
    let (rows, tables) = rows(counter, join, &columns, "_of_join");
    let rows = read::judged(join, &tables, rows).items(columns.iter().map(sql::column));
    rows.named("1", "_version").named("false", "_deleted").filter("_og_applied").into()
}

fn tables(
    counter: &RowCounter<'_>,
    join_caches: BTreeMap<String, Relation>,
    step_suffix: &str,
) -> Tables {
    let recorded = &counter.plan.history;
    let history = HistoryReader {
        paths: history(counter, &recorded.paths, "''", "namespace_id"),
        lookups: history(counter, &recorded.lookups, "CAST(source, 'String')", "id"),
    };
    // A filter can hold no `UNION`, so it goes by what is recorded, if anything is.
    let history_in_filters = match counter.has_history {
        true => recorded.reader(),
        false => {
            let [paths, lookups] = ["namespace_id", "id"].map(|id| no_entries(id).into());
            HistoryReader { paths, lookups }
        }
    };
    let (directory_prefix, step_suffix) = (String::new(), step_suffix.into());
    Tables { history, history_in_filters, join_caches, directory_prefix, step_suffix }
}

/// What is recorded in `table`, and after it what the lake says now. `source` and `id` read the
/// table's columns for those.
fn history(counter: &RowCounter<'_>, table: &str, source: &str, id: &str) -> Relation {
    let list = counter.plan.enrolment.as_ref().filter(|_| table == counter.plan.history.lookups);
    let recorded = counter.has_history.then(|| {
        let columns = [source, id, "traversal_path", "version", "recorded", "from_hierarchy"];
        let is_other = list.map(|it| format!("source != {}", sql::text(&it.label)));
        Select::from(counter.plan.layout.qualify(table)).items(columns).filters(is_other)
    });
    let listed = list.map(|it| {
        let ids = Select::from(enrolment::listed_in_lake(it)).item(sql::text(&it.label));
        ids.items(["_og_id", LISTED, "toInt128(0)", "toUInt64(0)", "true"])
    });
    let seen = counter.plan.paths.iter().filter(|it| paths::history(it) == table).map(|it| {
        let is_current = it.role != PathRole::ChangeTable;
        Select::from(paths::entries(it, None))
            .item(sql::text(&it.table))
            .items(["_og_id", "_og_path", "_og_version"])
            // Of equal versions the hierarchy's wins, as it is recorded last.
            .item(u64::MAX - u64::from(!is_current))
            .item(is_current)
            .filter("_og_path != ''")
    });
    union([no_entries(id)].into_iter().chain(recorded).chain(seen).chain(listed)).into()
}

/// A table of the history of paths, empty.
fn no_entries(id_column: &str) -> Select {
    Select::from(sql::function("numbers", [0]))
        .named("''", "source")
        .named("toInt64(0)", id_column)
        .named("''", "traversal_path")
        .named("toInt128(0)", "version")
        .named("toUInt64(0)", "recorded")
        .named("false", "from_hierarchy")
}

/// With only these outputs, and only the joins that they or the rules read. An output that reads a
/// join must be an edge's end.
fn narrowed(definition: &Definition, outputs: &[&str]) -> Definition {
    let ends = definition.routes.iter().flat_map(|route| [&route.source, &route.target]);
    let ends = ends.filter(|end| outputs.contains(&end.id.as_str()));
    let read: Vec<_> = ends.flat_map(|end| &end.joins).collect();
    let mut narrow = definition.clone();
    narrow.outputs.retain(|output| outputs.contains(&output.column.name.as_str()));
    narrow.joins.retain(|join| join.decides_rows || join.places_rows || read.contains(&&join.name));
    narrow.searches.clear();
    narrow
}
