//! The history of paths: how it is recorded, and how it is read.

use super::parameters::STAMP;
use super::selection::Blocks;
use crate::bind::{PathRole, PathRule, PathSource};
use crate::convert::Clock;
use crate::schema::exclusion::ERASED;
use sql::{Insert, Select, TableRef, global_in, is_in, step, union};

/// A path's last segment, or 0.
fn owner(path: &str) -> String {
    format!("CAST(toInt64OrZero(extract({path}, '(?:^|/)([0-9]+)/?$')), 'Int64')")
}

/// The same, but 0 for a path that is only an organization.
pub(crate) fn owner_in(path: &str, starts_with_organization: bool) -> String {
    match starts_with_organization {
        true => format!("CAST(toInt64OrZero(extract({path}, '[^/]/([0-9]+)/?$')), 'Int64')"),
        false => owner(path),
    }
}

pub(crate) fn owner_of(rule: &PathRule, path: &str) -> String {
    owner_in(path, rule.starts_with_organization)
}

/// What the history keeps in place of an erased path. Rows that are stored elsewhere find it by its owner.
pub(crate) fn redacted(path: &str, starts_with_organization: bool) -> String {
    format!("concat({ERASED}, toString({}), '/')", owner_in(path, starts_with_organization))
}

/// With its last slash. No path at all is `0/`.
pub(crate) fn normalized(path: &str) -> String {
    format!("replaceRegexpOne(appendTrailingCharIfAbsent({path}, '/'), '^$', '0/')")
}

/// The table in the graph database that its entries are recorded in.
pub fn history(source: &PathSource) -> &str {
    if source.role == PathRole::Lookup { &source.history.lookups } else { &source.history.paths }
}

/// The same, quoted and with its database.
pub fn history_table(source: &PathSource) -> TableRef {
    sql::table(&source.history.database, history(source))
}

/// The column of that table that holds an entry's id.
pub(crate) fn history_id(source: &PathSource) -> &'static str {
    if source.role == PathRole::Lookup { "id" } else { "namespace_id" }
}

/// The recorded entries that compete with its own.
pub(crate) fn recorded(source: &PathSource) -> Select {
    recorded_in(&history_table(source), source)
}

fn recorded_in(table: &TableRef, source: &PathSource) -> Select {
    let is_own = format!("source = {}", sql::text(&source.table));
    Select::from(table).filters((source.role == PathRole::Lookup).then_some(is_own))
}

/// What an entry is read from.
pub fn columns(source: &PathSource) -> [&str; 3] {
    [&source.id, &source.path, &source.version]
}

/// Appends what the history lacks, for the ids in these blocks or else for all.
pub fn record(source: &PathSource, blocks: Option<&Blocks>) -> Insert {
    record_in(&history_table(source), source, blocks)
}

/// The same for `table`, which may stand in for the history.
pub(crate) fn record_in(table: &TableRef, source: &PathSource, blocks: Option<&Blocks>) -> Insert {
    let is_lookup = source.role == PathRole::Lookup;
    let (id, label) = (history_id(source), sql::text(&source.table));
    let entry = ["_og_id", "_og_version", "_og_path", "_og_recorded", "_og_own"];
    let seen = entries(source, blocks).named(STAMP, "_og_recorded").named("false", "_og_own");
    let touched = blocks
        .map(|it| Select::from(source.relation.clone()).item(&source.id).filters(it.conditions()));
    let recorded = recorded_in(table, source)
        .items([id, "version", "traversal_path", "recorded", "from_hierarchy"])
        .filters(touched.map(|ids| is_in(id, ids)));
    let both = union([Select::from(seen).items(entry), recorded]);

    let is_seen = format!("_og_recorded = {STAMP}");
    // The newest row in the table is current, even if a higher version was recorded before.
    let ordered = Select::from(step("_og_both")).items(entry).named(
        match source.role {
            PathRole::ChangeTable => "_og_version".to_owned(),
            _ => format!(
                "if({is_seen} AND _og_version = maxIf(_og_version, {is_seen}) OVER _og_of_id, \
                 maxIf(_og_version, {is_seen} OR _og_own) OVER _og_of_id, _og_version)"
            ),
        },
        "_og_order",
    );
    let is_news = match source.role {
        PathRole::ChangeTable => {
            "count() OVER (PARTITION BY _og_id, _og_order, _og_path) = 1".into()
        }
        _ => format!(
            "(_og_path != lagInFrame(_og_path) OVER _og_in_order OR \
             countIf({is_seen} OR _og_own) OVER _og_in_order = 1)"
        ),
    };
    let timestamp = match source.clock {
        Clock::Time => "fromUnixTimestamp64Micro(toInt64(intDiv(_og_order, 1000)), 'UTC')",
        Clock::Number => "now64(6, 'UTC')",
    };
    let in_order = "PARTITION BY _og_id ORDER BY _og_order, _og_recorded ROWS UNBOUNDED PRECEDING";
    let query = Select::from(step("_og_ordered"))
        .with("_og_both", both)
        .with(
            "_og_ordered",
            without_erased(source, ordered.window("_og_of_id", "PARTITION BY _og_id")),
        )
        .items(is_lookup.then_some(label))
        .items(["_og_id", "_og_path", timestamp, "_og_order", "_og_recorded"])
        .named(source.role != PathRole::ChangeTable, "_og_from_hierarchy")
        .filter("_og_path != ''")
        .window("_og_in_order", in_order)
        .qualify(is_seen)
        .qualify(is_news);
    let columns = [id, "traversal_path", "timestamp", "version", "recorded", "from_hierarchy"];
    Insert::new(table, is_lookup.then_some("source").into_iter().chain(columns), query)
        .reading_lake()
}

/// Redacts the new entries of an erased id. A namespace that has moved away keeps its former paths, which
/// tell what its tombstones mean.
fn without_erased(source: &PathSource, entries: Select) -> Select {
    let Some(is_erased) = source.exclusion.is_erased("_og_last") else { return entries };
    let last = match source.role {
        PathRole::Lookup => "_og_path",
        _ => {
            "argMaxIf(_og_path, (_og_order, _og_recorded), _og_path != '') OVER (PARTITION BY _og_id)"
        }
    };
    let kept = ["_og_id", "_og_recorded", "_og_own", "_og_order"];
    let entries =
        Select::from(entries).items(kept).named("_og_path", "_og_given").named(last, "_og_last");
    let redacted = redacted("_og_given", source.exclusion.starts_with_organization);
    let is_hidden = format!("_og_recorded = {STAMP} AND _og_given != '' AND {is_erased}");
    Select::from(entries)
        .items(kept)
        .named(format!("if({is_hidden}, {redacted}, _og_given)"), "_og_path")
}

/// One row for each id and version. Its path is empty unless it is well formed.
pub(crate) fn entries(source: &PathSource, blocks: Option<&Blocks>) -> Select {
    let touched = blocks.map(|it| {
        Select::from(source.relation.clone()).item(&source.id_column).filters(it.conditions())
    });
    let path = format!("if({}, {}, '')", is_well_formed(source), normalized(&source.path));
    let mut rows = Select::from(source.relation.clone())
        .named(&source.id, "_og_id")
        .named(&source.version, "_og_version")
        .named(path, "_og_path")
        .filters(touched.map(|ids| is_in(&source.id_column, ids)));
    let mut arrival = source.arrival.as_str();
    if source.role == PathRole::ChangeTable {
        // A later row marks an entry as deleted, and no merge may have replaced the earlier row yet.
        let last = (rows.named(&source.deleted, "_og_is_marked").named(arrival, "_og_came"))
            .order_by(["_og_came DESC", "_og_is_marked DESC"])
            .limit_by(1, ["_og_id", "_og_version", "_og_path"]);
        rows = Select::from(last).items(["_og_id", "_og_version", "_og_path"]);
        (rows, arrival) = (rows.filter("NOT _og_is_marked"), "_og_came");
    }
    rows.order_by(["_og_id", "_og_version", &format!("{arrival} DESC"), "_og_path"])
        .limit_by(1, ["_og_id", "_og_version"])
}

fn is_well_formed(source: &PathSource) -> String {
    let owner = owner(&source.path);
    let ends_well = match source.role {
        PathRole::Lookup => format!("{owner} != 0"),
        _ => format!("{owner} != 0 AND {owner} = {}", source.id),
    };
    format!("match({}, '^[0-9]+(/[0-9]+)*/?$') AND {ends_well}", source.path)
}

/// The entries that cannot be used: up to five `examples`, and their `total`. A `reason` is
/// `malformed`, or `unknown` for a change to a namespace that has no current path.
pub fn unusable(source: &PathSource, blocks: Option<&Blocks>) -> Select {
    let mut reason = format!("if({}, '', 'malformed')", is_well_formed(source));
    if source.role == PathRole::ChangeTable {
        let known = recorded(source).item("namespace_id").filter("from_hierarchy");
        reason = format!("if({}, {reason}, 'unknown')", global_in(&source.id, known));
    }
    let newest = Select::from(source.relation.clone())
        .named(&source.id, "_og_id")
        .named(&source.path, "_og_path")
        .named(&source.deleted, "_og_deleted")
        .named(reason, "_og_reason")
        .filters(blocks.iter().flat_map(|blocks| blocks.conditions()))
        .order_by(["_og_id"])
        .order_by([&source.version, &source.arrival].map(|it| format!("{it} DESC")))
        .limit_by(1, ["_og_id"]);
    // The hierarchy says `0/`, or only the organization, for a namespace that it cannot place yet.
    let is_placed = match source.starts_with_organization {
        true => "NOT match(_og_path, '^[0-9]+/?$')",
        false => "_og_path NOT IN ('0', '0/')",
    };
    let is_placed = (source.role != PathRole::ChangeTable).then_some(is_placed);
    Select::from(newest)
        .named("_og_reason", "reason")
        .named("count()", "total")
        .named("arraySort(groupArray(5)((_og_id, toValidUTF8(_og_path))))", "examples")
        .filter("_og_reason != '' AND NOT _og_deleted")
        .filters(is_placed)
        .group_by(["_og_reason"])
}
