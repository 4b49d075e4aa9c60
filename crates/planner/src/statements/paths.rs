//! The history of paths: how it is recorded, and how it is read.

use super::{Blocks, STAMP};
use crate::definition::{Clock, PathRole, PathSource, Placement};
use sql::{Insert, Select, union};

/// A path's last segment, or 0.
pub(crate) fn owner(path: &str) -> String {
    format!("CAST(toInt64OrZero(extract({path}, '(?:^|/)([0-9]+)/?$')), 'Int64')")
}

/// The same, but 0 for a path that is only an organization.
pub(crate) fn owner_in(path: &str, starts_with_organization: bool) -> String {
    match starts_with_organization {
        true => format!("CAST(toInt64OrZero(extract({path}, '[^/]/([0-9]+)/?$')), 'Int64')"),
        false => owner(path),
    }
}

impl Placement {
    pub(crate) fn owner(&self, path: &str) -> String {
        owner_in(path, self.starts_with_organization)
    }
}

/// With its last slash. No path at all is `0/`.
pub(crate) fn normalized(path: &str) -> String {
    format!("replaceRegexpOne(appendTrailingCharIfAbsent({path}, '/'), '^$', '0/')")
}

impl PathSource {
    /// The table in the graph database that its entries are recorded in.
    pub fn history(&self) -> &str {
        if self.role == PathRole::Lookup { &self.history.lookups } else { &self.history.paths }
    }

    /// The same, quoted and with its database.
    pub fn history_table(&self) -> sql::TableRef {
        sql::table(&self.history.database, self.history())
    }

    /// The column of that table that holds an entry's id.
    pub(super) fn history_id(&self) -> &'static str {
        if self.role == PathRole::Lookup { "id" } else { "namespace_id" }
    }

    /// The entries there that its own are ranked with.
    pub(super) fn recorded(&self) -> Select {
        match self.role {
            PathRole::Lookup => self.history.lookup_entries(self.table.as_str()),
            PathRole::Hierarchy | PathRole::ChangeTable => self.history.path_entries(),
        }
    }

    /// What an entry is read from.
    pub fn columns(&self) -> [&str; 3] {
        [&self.id, &self.path, &self.version]
    }

    /// Appends what the history lacks, for the ids in these blocks or else for all.
    pub fn record(&self, blocks: Option<&Blocks>) -> Insert {
        let is_lookup = self.role == PathRole::Lookup;
        let (table, id, source) = (self.history_table(), self.history_id(), sql::text(&self.table));
        let entry = ["_og_id", "_og_version", "_og_path", "_og_recorded", "_og_own"];
        let seen = self.entries(blocks).named(STAMP, "_og_recorded").named("false", "_og_own");
        let touched =
            blocks.map(|it| Select::from(&self.relation).item(&self.id).filters(it.conditions()));
        let recorded = self
            .recorded()
            .items([id, "version", "traversal_path", "recorded", "from_hierarchy"])
            .filters(touched.map(|ids| format!("{id} IN {}", sql::nested(ids))));
        let both = union([Select::from(sql::nested(seen)).items(entry), recorded]);

        let is_seen = format!("_og_recorded = {STAMP}");
        // The table's own winner is current, even if the table went back to an older version.
        let ordered = Select::from("_og_both").items(entry).named(
            match self.role {
                PathRole::ChangeTable => "_og_version".to_owned(),
                _ => format!(
                    "if({is_seen} AND _og_version = maxIf(_og_version, {is_seen}) OVER _og_of_id, \
                     maxIf(_og_version, {is_seen} OR _og_own) OVER _og_of_id, _og_version)"
                ),
            },
            "_og_order",
        );
        let is_news = match self.role {
            PathRole::ChangeTable => {
                "count() OVER (PARTITION BY _og_id, _og_order, _og_path) = 1".into()
            }
            _ => format!(
                "(_og_path != lagInFrame(_og_path) OVER _og_in_order OR \
                 countIf({is_seen} OR _og_own) OVER _og_in_order = 1)"
            ),
        };
        let timestamp = match self.clock {
            Clock::Time => "fromUnixTimestamp64Micro(toInt64(intDiv(_og_order, 1000)), 'UTC')",
            Clock::Number => "now64(6, 'UTC')",
        };
        let query = Select::from("_og_ordered")
            .with("_og_both", both)
            .with("_og_ordered", ordered.then("WINDOW _og_of_id AS (PARTITION BY _og_id)"))
            .items(is_lookup.then_some(source))
            .items(["_og_id", "_og_path", timestamp, "_og_order", "_og_recorded"])
            .named(self.role != PathRole::ChangeTable, "_og_from_hierarchy")
            .filter("_og_path != ''")
            .then(
                "WINDOW _og_in_order AS \
                 (PARTITION BY _og_id ORDER BY _og_order, _og_recorded ROWS UNBOUNDED PRECEDING)",
            )
            .then(format!("QUALIFY {is_seen} AND {is_news}"));
        let columns = [id, "traversal_path", "timestamp", "version", "recorded", "from_hierarchy"];
        Insert::new(&table, is_lookup.then_some("source").into_iter().chain(columns), query)
            .reading_lake()
    }

    /// One row for each id and version. Its path is empty unless it is well formed.
    pub(super) fn entries(&self, blocks: Option<&Blocks>) -> Select {
        let touched = blocks
            .map(|it| Select::from(&self.relation).item(&self.id_column).filters(it.conditions()));
        let mut rows = Select::from(&self.relation)
            .named(&self.id, "_og_id")
            .named(&self.version, "_og_version")
            .named(
                format!("if({}, {}, '')", self.is_well_formed(), normalized(&self.path)),
                "_og_path",
            )
            .filters(touched.map(|ids| format!("{} IN {}", self.id_column, sql::nested(ids))));
        let mut arrival = self.arrival.as_str();
        if self.role == PathRole::ChangeTable {
            // An entry is marked by a later row, which a merge has not always put in its place yet.
            let last = (rows.named(&self.deleted, "_og_is_marked").named(arrival, "_og_came"))
                .then("ORDER BY _og_came DESC, _og_is_marked DESC")
                .then("LIMIT 1 BY _og_id, _og_version, _og_path");
            rows = Select::from(sql::nested(last)).items(["_og_id", "_og_version", "_og_path"]);
            (rows, arrival) = (rows.filter("NOT _og_is_marked"), "_og_came");
        }
        rows.then(format!("ORDER BY _og_id, _og_version, {arrival} DESC, _og_path"))
            .then("LIMIT 1 BY _og_id, _og_version")
    }

    fn is_well_formed(&self) -> String {
        let owner = owner(&self.path);
        let ends_well = match self.role {
            PathRole::Lookup => format!("{owner} != 0"),
            _ => format!("{owner} != 0 AND {owner} = {}", self.id),
        };
        format!("match({}, '^[0-9]+(/[0-9]+)*/?$') AND {ends_well}", self.path)
    }

    /// The entries that cannot be used: up to five `examples`, and their `total`. A `reason` is
    /// `malformed`, or `unknown` for a change to a namespace that has no current path.
    pub fn unusable(&self, blocks: Option<&Blocks>) -> String {
        let mut reason = format!("if({}, '', 'malformed')", self.is_well_formed());
        if self.role == PathRole::ChangeTable {
            let known = self.recorded().item("namespace_id");
            let known = sql::nested(known.filter("from_hierarchy"));
            reason = format!("if({} GLOBAL IN {known}, {reason}, 'unknown')", self.id);
        }
        let newest = Select::from(&self.relation)
            .named(&self.id, "_og_id")
            .named(&self.path, "_og_path")
            .named(&self.deleted, "_og_deleted")
            .named(reason, "_og_reason")
            .filters(blocks.iter().flat_map(|blocks| blocks.conditions()))
            .then(format!("ORDER BY _og_id, {} DESC, {} DESC", self.version, self.arrival))
            .then("LIMIT 1 BY _og_id");
        // The hierarchy says `0/`, or only the organization, for a namespace that it cannot place yet.
        let is_placed = match self.starts_with_organization {
            true => "NOT match(_og_path, '^[0-9]+/?$')",
            false => "_og_path NOT IN ('0', '0/')",
        };
        let is_placed = (self.role != PathRole::ChangeTable).then_some(is_placed);
        Select::from(sql::nested(newest))
            .named("_og_reason", "reason")
            .named("count()", "total")
            .named("arraySort(groupArray(5)((_og_id, toValidUTF8(_og_path))))", "examples")
            .filter("_og_reason != '' AND NOT _og_deleted")
            .filters(is_placed)
            .then("GROUP BY _og_reason")
            .to_string()
    }
}
