//! The history of paths. Its tables are named for what they are recorded from, so builds with one
//! hierarchy share them, and no build reads the entries of another hierarchy.

use std::collections::BTreeSet;

use ontograph_ontology::{Hierarchy, Ontology, TableName};

use super::exclusion::{ERASED, Exclusion, LISTED, WITHHELD, is_redacted};
use super::{Column, PATH, PATH_TYPE, Table, View};
use crate::digest::digest;
use crate::names::{self, PATH_CHANGES};
use sql::{Insert, Query, Relation, Select, is_in};

const NEWEST: &str = "argMax(traversal_path, (version, recorded))";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct History {
    pub(crate) database: String,
    /// The table with each namespace's paths.
    pub paths: String,
    /// The same, for the ids of the other tables that `path_from` names.
    pub lookups: String,
}

impl History {
    pub fn of(ontology: &Ontology, database: &str) -> Self {
        let columns = |it: &Hierarchy| [&it.id, &it.path, &it.version].map(ToString::to_string);
        let hierarchy = ontology.hierarchy.as_ref();
        let table = hierarchy.map(|it| it.table.to_string());
        let own = digest(table.into_iter().chain(hierarchy.into_iter().flat_map(columns)));
        let changes = hierarchy.iter().flat_map(|it| &it.change_table).map(|it| it.to_string());
        let lookups: BTreeSet<_> = path_lookups(ontology).map(columns).collect();
        let lookups = digest(lookups.into_iter().flatten());
        let [paths, lookups] = names::history(&own, &digest(changes), &lookups);
        Self { database: database.into(), paths, lookups }
    }

    pub fn tables(&self) -> [Table; 2] {
        let table = |name: &str, id: Vec<Column>| {
            let key: Vec<_> = id.iter().map(|it| it.name.clone()).collect();
            Table::plain(&self.database, name.into(), id.into_iter().chain(entry()).collect())
                .sorted_by(key.iter().map(String::as_str).chain(["version", "recorded"]))
                .indexed("by_recorded", "recorded", "minmax", 1)
        };
        let of_source = vec![Column::new("source", PATH_TYPE), Column::new("id", "Int64")];
        [
            table(&self.paths, vec![Column::new("namespace_id", "Int64")]),
            table(&self.lookups, of_source),
        ]
    }

    /// Shows operators the history of the version that readers see.
    pub fn view(&self) -> View {
        let columns = entry().map(|column| column.name);
        let entries = self.reader().path_entries().item("namespace_id").items(columns);
        let entries = entries.filter(format!("{PATH} != '' AND NOT {}", is_redacted(PATH)));
        View {
            note: self.paths.clone(),
            ..View::new(&self.database, &TableName::new(PATH_CHANGES), entries)
        }
    }

    /// Copies the hierarchy's own entries from `other`, if that differs only in its change table.
    pub fn inherit(&self, other: &str) -> Option<Insert> {
        let columns: Vec<_> =
            ["namespace_id".into()].into_iter().chain(entry().map(|it| it.name)).collect();
        let rows = Select::from(sql::table(&self.database, other)).items(&columns);
        let table = sql::table(&self.database, &self.paths);
        (other != self.paths && names::hierarchy_of(other) == names::hierarchy_of(&self.paths))
            .then(|| Insert::new(&table, &columns, rows.filter("from_hierarchy")))
    }

    pub(crate) fn reader(&self) -> HistoryReader {
        let [paths, lookups] =
            [&self.paths, &self.lookups].map(|name| sql::table(&self.database, name).into());
        HistoryReader { paths, lookups }
    }
}

/// Reads the two tables of a history, or whatever stands in for them.
#[derive(Debug, Clone)]
pub(crate) struct HistoryReader {
    pub paths: Relation,
    pub lookups: Relation,
}

impl HistoryReader {
    pub fn path_entries(&self) -> Select {
        Select::from(self.paths.clone())
    }

    pub fn lookup_entries(&self, table: &str) -> Select {
        Select::from(self.lookups.clone()).filter(format!("source = {}", sql::text(table)))
    }

    /// Each namespace that the hierarchy knows, with its current path.
    pub fn namespaces(&self, among: Option<Query>) -> Select {
        self.path_entries()
            .named("namespace_id", "_og_namespace")
            .named(NEWEST, "_og_current")
            .filters(among.map(|ids| is_in("namespace_id", ids)))
            .group_by(["namespace_id"])
            .having("max(from_hierarchy)")
    }

    /// The same without the erased ones, whose paths it no longer knows.
    pub fn unerased_namespaces(&self, among: Option<Query>) -> Select {
        self.namespaces(among).having(format!("NOT {}", is_redacted("_og_current")))
    }

    /// The id of each namespace that is erased, or may be once `exclusion` is in force.
    pub fn erased_namespaces(&self, exclusion: &Exclusion) -> Option<Select> {
        let namespaces = Select::from(self.namespaces(None)).item("_og_namespace");
        Some(namespaces.filter(exclusion.is_erased("_og_current")?))
    }

    /// The id of each namespace that an enrolment lists, as text.
    pub fn listed(&self, label: &str) -> Select {
        let entries = Select::from(self.looked_up(label, None)).item("toString(_og_looked_up)");
        entries.filter(format!("_og_found = {LISTED}"))
    }

    /// Whether the enrolment withholds a path in its normal form.
    pub fn withholds(&self, exclusion: &Exclusion, path: &str) -> Option<String> {
        Some(exclusion.is_unlisted(path, self.listed(exclusion.enrolment.as_ref()?)))
    }

    /// The `_og_path` of a row that belongs under `path`.
    pub fn after_exclusion(&self, exclusion: &Exclusion, path: &str) -> String {
        let withheld = self.withholds(exclusion, path);
        let kept = withheld
            .map_or(path.into(), |it| format!("if({it}, concat({WITHHELD}, {path}), {path})"));
        exclusion.is_erased(path).map_or(kept.clone(), |it| format!("if({it}, {ERASED}, {kept})"))
    }

    /// Each id of a lookup table, with the path that it gives.
    pub fn looked_up(&self, table: &str, among: Option<Select>) -> Select {
        self.lookup_entries(table)
            .named("id", "_og_looked_up")
            .named(NEWEST, "_og_found")
            .filters(among.map(|ids| is_in("id", ids)))
            .group_by(["id"])
    }
}

/// The table of each `path_from`.
pub(crate) fn path_lookups(ontology: &Ontology) -> impl Iterator<Item = &Hierarchy> {
    let nodes = ontology.nodes.iter().flat_map(|node| &node.etl).map(|etl| &etl.source);
    let links = ontology.relationships.iter().flat_map(|it| &it.join_tables).map(|it| &it.source);
    nodes.chain(links).flat_map(|it| &it.path_from).map(|it| &it.table)
}

/// What follows an entry's id. The newest entry is the one with the highest version, and among
/// those the one recorded last.
fn entry() -> [Column; 5] {
    [
        Column::new(PATH, "String"),
        Column::new("timestamp", "DateTime64(6, 'UTC')"),
        Column::new("version", "Int128"),
        Column::new("recorded", "UInt64"),
        Column::new("from_hierarchy", "Bool"),
    ]
}
