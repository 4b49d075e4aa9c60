//! Records which namespaces an enrolment lists, and finds those that have left it.

use sql::{Alteration, Insert, Select, TableRef, union};

use super::parameters::STAMP;
use super::paths::normalized;
use super::source::{Tables, read};
use crate::bind::{PathRole, Plan, PlannedEnrolment};
use crate::schema::PATH;
use crate::schema::exclusion::{LEFT, LISTED};
use crate::schema::history::HistoryReader;

const COLUMNS: [&str; 7] =
    ["source", "id", PATH, "timestamp", "version", "recorded", "from_hierarchy"];

/// The table that its entries are recorded in.
pub fn history_table(enrolment: &PlannedEnrolment) -> TableRef {
    enrolment.rows.layout.qualify(&enrolment.rows.history.lookups)
}

/// Each `_og_id` that the lake lists now, perhaps more than once.
pub(crate) fn listed_in_lake(enrolment: &PlannedEnrolment) -> Select {
    let (rows, id) = (&enrolment.rows, &enrolment.id);
    let tables = Tables { step_suffix: "_of_list".into(), ..Tables::of(rows) };
    let current = read::judged(rows, &tables, read::rows_of_whole_keys(rows, &tables, &[], None));
    current
        .named(format!("assumeNotNull({id})"), "_og_id")
        .filter(format!("_og_applied AND isNotNull({id})"))
}

/// Each `_og_id` that the lake lists or `history` does, with whether it `_og_is_listed` and `_og_was_listed`.
fn compared(enrolment: &PlannedEnrolment, history: &HistoryReader) -> Select {
    let now = Select::from(listed_in_lake(enrolment)).item("_og_id").named(true, "_og_is_now");
    let before =
        Select::from(history.looked_up(&enrolment.label, None)).items(["_og_looked_up", "false"]);
    Select::from(union([now, before.filter(format!("_og_found = {LISTED}"))]))
        .items([
            "_og_id",
            "max(_og_is_now) AS _og_is_listed",
            "NOT min(_og_is_now) AS _og_was_listed",
        ])
        .group_by(["_og_id"])
}

/// Appends each namespace that has joined or left, under `{stamp}`.
pub fn record(enrolment: &PlannedEnrolment) -> Insert {
    record_in(&history_table(enrolment), enrolment)
}

/// The same for `table`, which may stand in for the history.
pub(crate) fn record_in(table: &TableRef, enrolment: &PlannedEnrolment) -> Insert {
    let history = HistoryReader { lookups: table.into(), ..enrolment.rows.history.reader() };
    let changes = Select::from(compared(enrolment, &history))
        .items([
            &sql::text(&enrolment.label),
            "_og_id",
            &format!("if(_og_is_listed, {LISTED}, {LEFT})"),
        ])
        .items(["now64(6, 'UTC')", &format!("toInt128({STAMP})"), STAMP, "true"])
        .filter("_og_is_listed != _og_was_listed");
    Insert::new(table, COLUMNS, changes).reading_lake()
}

/// How many `rows` are recorded as listed, and how many of them are `missing` from the lake.
pub fn count_leaving(enrolment: &PlannedEnrolment) -> Select {
    let listed = Select::from(compared(enrolment, &enrolment.rows.history.reader()))
        .filter("_og_was_listed");
    listed.items(["count() AS rows", "countIf(NOT _og_is_listed) AS missing"])
}

/// Copies its entries from another table of lookups, so that no namespace's grace starts again.
pub fn inherit(enrolment: &PlannedEnrolment, other: &str) -> Insert {
    let entries = Select::from(enrolment.rows.layout.qualify(other)).items(COLUMNS);
    let own = entries.filter(format!("source = {}", sql::text(&enrolment.label)));
    Insert::new(&history_table(enrolment), COLUMNS, own)
}

/// Each namespace that is listed or, with `has_left`, that has left and whose grace `is_over` or not.
fn entries(enrolment: &PlannedEnrolment) -> Select {
    let since = "toUnixTimestamp64Milli(argMax(timestamp, (version, recorded)))";
    let grace = i64::try_from(enrolment.grace.as_millis()).unwrap_or(i64::MAX);
    let is_over =
        format!("_og_found = {LEFT} AND toUnixTimestamp64Milli(now64(3)) - {since} >= {grace}");
    let entries = enrolment.rows.history.reader().looked_up(&enrolment.label, None);
    Select::from(entries.named(is_over, "_og_is_over")).item("_og_looked_up")
}

/// The ids of at most this many namespaces whose grace is over.
pub fn overdue(enrolment: &PlannedEnrolment, most: usize) -> Select {
    entries(enrolment).filter("_og_is_over").order_by(["_og_looked_up"]).limit(most)
}

/// Those of these `ids` whose erasure would take rows that are wanted: of the listed namespaces and,
/// `with_grace`, of those whose grace is not over. The history may have lost their paths, so it reads the
/// lake's hierarchy.
pub fn wanted(plan: &Plan, enrolment: &PlannedEnrolment, ids: Select, with_grace: bool) -> Select {
    let kept = entries(enrolment).filter(match with_grace {
        true => "NOT _og_is_over".to_owned(),
        false => format!("_og_found = {LISTED}"),
    });
    let hierarchy = plan.paths.iter().find(|it| it.role == PathRole::Hierarchy);
    let related = hierarchy.map(|source| {
        let path = format!("argMax({}, ({}, {}))", source.path, source.version, source.arrival);
        let namespaces = source.exclusion.namespaces(&normalized(&path));
        let paths = Select::from(source.relation.clone())
            .named(format!("arrayMap(_og_s -> toInt64OrZero(_og_s), {namespaces})"), "_og_ids")
            .filter(sql::in_any(&source.id_column, [kept.clone(), ids.clone()]))
            .group_by([&source.id_column]);
        let has_one =
            format!("arrayExists(_og_id -> {}, _og_ids)", sql::is_in("_og_id", kept.clone()));
        Select::from(paths).item("arrayJoin(_og_ids)").filter(has_one)
    });
    let all = Select::from(union([kept].into_iter().chain(related)));
    all.distinct().item("_og_looked_up").filter(sql::is_in("_og_looked_up", ids))
}

/// These ids, as a query.
pub fn among(ids: &[i64]) -> Select {
    Select::constant().item(format!("arrayJoin(CAST([{}], 'Array(Int64)'))", sql::list(ids)))
}

/// Deletes the entries of these namespaces from the [history](history_table).
pub fn forget(enrolment: &PlannedEnrolment, ids: &[i64]) -> Alteration {
    Alteration::Delete(format!(
        "source = {} AND id IN {}",
        sql::text(&enrolment.label),
        sql::tuple(ids)
    ))
}
