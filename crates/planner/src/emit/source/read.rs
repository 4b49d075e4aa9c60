//! A source's rows, under our own names. These are the only queries that read a definition's table.

use sql::{Join, JoinKind, Relation, Select, is_in, step};

use super::placement::{self, Reach};
use super::{Tables, rules, search};
use crate::bind::{BoundQuery, Definition, Joined, VisibleRows, unfit};
use crate::emit::paths;
use crate::emit::selection::Selection;
use crate::schema::exclusion::{OF_ERASED_TENANT, is_of_tenants};

const NO_LOOKUP: &str = "CAST(NULL, 'Nullable(Int64)')";

/// Its table, or its query over the current rows of that query's tables.
pub(crate) fn relation(definition: &Definition, tables: &Tables) -> Relation {
    let Some(query) = definition.query.as_ref().filter(|it| !it.filters.is_empty()) else {
        return definition.reading.order.relation.clone();
    };
    let tables = Tables { history: tables.history_in_filters.clone(), ..tables.clone() };
    let filters = query.filters.iter().map(|(name, rows)| {
        let condition = match rows {
            VisibleRows::Live(condition) => condition.clone(),
            VisibleRows::Current { table, by_hash } => is_current(table, &tables, *by_hash),
        };
        format!("{}: {}", sql::text(name), sql::text(sql::on_one_line(&condition)))
    });
    let filters = format!("{{\n{}\n}}", sql::indent(&filters.collect::<Vec<_>>().join(",\n")));
    BoundQuery::relation(query.rows.clone().setting("additional_table_filters", filters))
}

/// The rules as a condition on a row of a table that an author's query reads.
fn is_current(table: &Definition, tables: &Tables, by_hash: bool) -> String {
    let copy = &table.reading.copy;
    let (value, column) = match by_hash {
        // ClickHouse 25.8 resolves no alias in a table's filter, so `_og_copy` is spelled out.
        true => (table.reading.hash(copy), "_og_hash"),
        false => (copy.clone(), "_og_copy"),
    };
    let current = judged(table, tables, rows(table, tables, &[]))
        .item(column)
        .filter("_og_applied")
        // The rules need the tombstones that the query around them does not see.
        .setting("final", 0)
        .setting("additional_table_filters", "{}");
    is_in(value, current)
}

/// Reads the winner of each copy among all the source's `rows`, with its path and its verdict.
pub(crate) fn judged(definition: &Definition, tables: &Tables, rows: Select) -> Select {
    let query = Select::from(step(tables.step("_og_judged"))).with(&tables.step("_og_rows"), rows);
    let query = placement::place(definition, tables, query, Reach::All);
    rules::judge(definition, &tables.step_suffix, query)
}

pub(crate) fn source_rows(
    definition: &Definition,
    tables: &Tables,
    conditions: &[String],
) -> Select {
    let rows = Select::from(relation(definition, tables));
    rows.filters(conditions).filters(&definition.reading.conditions)
}

/// What tells rows apart, without what they yield.
pub(crate) fn identities(
    definition: &Definition,
    tables: &Tables,
    conditions: &[String],
) -> Select {
    identified(definition, tables, conditions, definition.reading.stored.as_deref())
}

fn identified(
    definition: &Definition,
    tables: &Tables,
    conditions: &[String],
    stored: Option<&str>,
) -> Select {
    let (reading, stored) = (&definition.reading, stored.unwrap_or("'0/'"));
    source_rows(definition, tables, conditions)
        .named(&definition.key().sql, "_og_key")
        .named(&reading.copy, "_og_copy")
        .named(reading.hash("_og_copy"), "_og_hash")
        .named(format!("toLowCardinality({stored})"), "_og_stored")
        .named(&reading.version, "_og_version")
        .named(&reading.tombstone, "_og_tombstone")
        .items(reading.row().map(|row| format!("{row} AS _og_row")))
        .named(format!("toLowCardinality({})", reading.order.partition), "_og_partition")
        .named(reading.order.block, "_og_block")
        .named(reading.order.arrival, "_og_arrival")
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
    is_in(value, end(rows.item(sql::cast("_og_key", data_type))))
}

/// Each row with all that it yields.
pub(crate) fn rows(definition: &Definition, tables: &Tables, conditions: &[String]) -> Select {
    let rows = computed(definition, tables, conditions, "_og_tombstone");
    search::with_found(definition, tables, rows, conditions.is_empty())
}

/// The same for `conditions` that take all rows of a key or none. A row that has been superseded
/// passes no filter, and nothing that could fail is computed for it. `more` is a further item, which can
/// read the lake's columns.
pub(crate) fn rows_of_whole_keys(
    definition: &Definition,
    tables: &Tables,
    conditions: &[String],
    more: Option<String>,
) -> Select {
    let rows = match definition.can_fail() {
        true => computed_unless_superseded(definition, tables, conditions),
        false => computed(definition, tables, conditions, "_og_tombstone"),
    };
    search::with_found(definition, tables, rows.items(more), conditions.is_empty())
}

fn computed_unless_superseded(
    definition: &Definition,
    tables: &Tables,
    conditions: &[String],
) -> Select {
    let inner = Tables { step_suffix: format!("{}_first", tables.step_suffix), ..tables.clone() };
    let narrow = identities(definition, tables, conditions).named(NO_LOOKUP, "_og_lookup");
    let reach = match conditions {
        [] => Reach::All,
        _ => Reach::Needed(Select::from(narrow.clone())),
    };
    let query = Select::from(step(inner.step("_og_judged"))).with(&inner.step("_og_rows"), narrow);
    let query = placement::place(definition, &inner, query, reach);
    let superseded = rules::superseded(definition, &inner.step_suffix, query);
    let superseded = Join::left(superseded, "_og_superseded").global();
    computed(definition, tables, conditions, "_og_tombstone OR _og_is_superseded")
        .join(superseded.on("_og_key = _og_old_key").on("_og_hash = _og_old_hash"))
}

fn computed(
    definition: &Definition,
    tables: &Tables,
    conditions: &[String],
    is_skipped: &str,
) -> Select {
    let passes = match &definition.filter {
        Some(filter) => format!("if({is_skipped}, false, toBool({filter}))"),
        None => format!("NOT ({is_skipped})"),
    };
    let owner = paths::owner_of(&definition.path_rule, "_og_stored");
    let tenant = definition.tenant.as_ref().zip(definition.exclusion.marks.clone());
    let lookup = match (&definition.path_rule.lookup, tenant) {
        (Some(lookup), _) => format!("if({owner} = 0, {}, NULL)", lookup.id),
        (None, Some((tenant, marks))) => {
            let is_erased = is_of_tenants(tenant, marks);
            format!("if({is_erased}, toInt64({OF_ERASED_TENANT}), {NO_LOOKUP})")
        }
        (None, None) => NO_LOOKUP.to_owned(),
    };
    let stored = definition.path_rule.joined.as_ref().or(definition.reading.stored.as_ref());
    let mut rows = identified(definition, tables, conditions, stored.map(String::as_str))
        .named(passes, "_og_passes")
        .named(lookup, "_og_lookup");
    for output in &definition.outputs {
        rows = rows.named(&output.sql, sql::column(&output.column.name));
    }
    if let Some((_, key)) = definition.hashed_id() {
        rows = rows.named(format!("if(_og_passes, cityHash64(tuple({key})), 0)"), "_og_witness");
    }
    if let Some((column, _)) = &definition.reading.locator {
        rows = rows.named(format!("toString({column})"), "_og_locator");
    }
    if definition.has_outcome() {
        let rules = ["_og_stored", "_og_version", "_og_tombstone", "_og_passes", "_og_lookup"];
        let outputs = definition.outputs.iter().map(|it| sql::column(&it.column.name));
        let values = sql::list(rules.into_iter().map(String::from).chain(outputs));
        rows = rows.named(format!("cityHash64(toString(tuple({values})))"), "_og_outcome");
    }
    let joins = definition.joins.iter().zip(1..).filter(|(join, _)| !join.columns.is_empty());
    rows.joins(joins.map(|(join, number)| joined(definition, tables, join, number, conditions)))
}

fn joined(
    definition: &Definition,
    tables: &Tables,
    join: &Joined,
    number: usize,
    conditions: &[String],
) -> Join {
    let (alias, on) = (format!("_og_join_{number}"), format!("_og_joined_{number}"));
    let items = join.columns.iter().map(|(ours, theirs)| {
        let value = match (theirs.as_ref().map(sql::column), join.many) {
            (Some(column), true) => format!("arraySort(groupUniqArray({column}))"),
            (Some(column), false) => column,
            (None, true) => "[]".into(),
            (None, false) => "NULL".into(),
        };
        format!("{value} AS {}", sql::name(ours))
    });
    let Some(cache) = join.definition.as_ref().and_then(|it| tables.join_caches.get(it)) else {
        return Join::new(JoinKind::Cross, Select::from(sql::system("one")).items(items), alias);
    };
    let wanted = (!conditions.is_empty())
        .then(|| source_rows(definition, tables, conditions).item(&join.on).not_sequential());
    let rows = Select::from(cache.clone())
        .named("_og_on", &on)
        .items(items)
        .filter("NOT _deleted")
        .filters(join.has_unfit_rows.then(|| format!("{} = 0", unfit::column(0))))
        .filters(wanted.map(|wanted| is_in("_og_on", wanted)));
    let rows = match join.many {
        true => rows.group_by(["_og_on"]),
        false => {
            rows.order_by(["_og_on", "_og_version DESC", "_og_key DESC"]).limit_by(1, ["_og_on"])
        }
    };
    Join::left(rows.sequential(), alias).global().on(format!("{} = {on}", join.on))
}

/// The highest `version` in a selection, as text.
pub fn newest_version(definition: &Definition, selection: &Selection) -> Select {
    let conditions = selection.conditions(&definition.reading);
    let rows = source_rows(definition, &Tables::of(definition), &conditions);
    Select::from(rows.named(&definition.reading.version, "_og_version"))
        .named("toString(max(_og_version))", "version")
}

/// The `rows`, and the `lowest` and `highest` watermark as text, of a selection.
pub fn extent(definition: &Definition, selection: &Selection) -> Select {
    let watermark = definition.reading.watermark.as_ref().map_or("0", |(sql, _)| sql);
    let rows = Select::from(relation(definition, &Tables::of(definition)))
        .named(watermark, "_og_watermark")
        .filters(selection.conditions(&definition.reading));
    Select::from(rows)
        .named("count()", "rows")
        .named("toString(min(_og_watermark))", "lowest")
        .named("toString(max(_og_watermark))", "highest")
}
