//! The rows that the lake holds, and which of them are current by `docs/guarantees.md` and `docs/sources.md`.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::table::{Front, Role, Table};

/// A lake row, with graph ids in place of keys.
#[derive(Debug, Clone, Deserialize)]
pub struct Stored {
    pub id: i64,
    pub shelf: i64,
    pub since: i64,
    pub a: Option<i64>,
    pub b: i64,
    pub n: i64,
    pub label: String,
    pub mark: Option<String>,
    pub wish: Option<String>,
    pub day: i64,
    pub path: String,
    version: u64,
    deleted: u8,
    /// Its table and its partition's id.
    place: String,
    /// Counts the rows as they were inserted.
    seq: u64,
}

#[derive(Debug, Default)]
pub struct Lake {
    pub rows: BTreeMap<Role, Vec<Stored>>,
    pub bans: Vec<i64>,
    /// Each path that a namespace has had, after the version at which it got it.
    pub paths: Vec<(u64, String)>,
}

fn owner(path: &str) -> &str {
    path.split('/').nth(1).unwrap_or_default()
}

pub fn grouped<'a, K: Ord>(
    rows: impl IntoIterator<Item = &'a Stored>,
    key: impl Fn(&Stored) -> K,
) -> impl Iterator<Item = Vec<&'a Stored>> {
    let mut groups: BTreeMap<K, Vec<_>> = BTreeMap::new();
    rows.into_iter().for_each(|row| groups.entry(key(row)).or_default().push(row));
    groups.into_values()
}

impl Stored {
    fn values(&self, columns: &[&str]) -> Vec<String> {
        let value = |column: &&str| match *column {
            "id" => self.id.to_string(),
            "shelf" => self.shelf.to_string(),
            "since" => self.since.to_string(),
            "a" => format!("{:?}", self.a),
            "b" => self.b.to_string(),
            "version" => self.version.to_string(),
            "seq" => self.seq.to_string(),
            "traversal_path" => self.path.clone(),
            other => panic!("{other}"),
        };
        columns.iter().map(value).collect()
    }

    pub fn value_number(&self, table: &Table) -> u64 {
        table.value_number(self.seq, self.version)
    }

    pub fn version_in(&self, table: &Table) -> u64 {
        if table.is_versioned() { self.version } else { 0 }
    }
}

/// The columns that say which lake rows are one row.
fn identity(table: &Table) -> Vec<&'static str> {
    let varies = |it: &&str| *it == "traversal_path" || (*it == "version" && table.is_versioned());
    let sorted: Vec<_> = table.shown_sorting().into_iter().filter(|it| !varies(it)).collect();
    match sorted.iter().position(|it| *it == "id") {
        _ if table.is_plain() => vec!["seq"],
        Some(at) if table.is_unique() && table.is_versioned() => sorted[at..].to_vec(),
        _ if table.is_unique() => sorted,
        _ => table.key().unwrap_or(&["id"]).to_vec(),
    }
}

impl Lake {
    /// `has_paths` says whether the source that reads the table has them.
    pub fn current(&self, table: &Table, has_paths: bool) -> Vec<&Stored> {
        let columns = identity(table);
        let of_row = |rows| {
            let copies = grouped(rows, |it| copy(table, has_paths, it)).map(|it| last(table, &it));
            let (tombstones, live): (Vec<_>, Vec<_>) =
                copies.partition(|it| table.has_tombstones() && it.deleted == 1);
            let candidate = live.into_iter().max_by_key(|it| it.version_in(table))?;
            let mut newer =
                tombstones.iter().filter(|it| it.version_in(table) > candidate.version_in(table));
            (!newer.any(|it| !has_paths || self.deletes(it, candidate))).then_some(candidate)
        };
        grouped(&self.rows[&table.role], |it| it.values(&columns)).filter_map(of_row).collect()
    }

    /// Whether a newer tombstone in another copy deletes the row.
    fn deletes(&self, tombstone: &Stored, row: &Stored) -> bool {
        let held = |path: &String| {
            self.paths.iter().rposition(|it| it.0 <= tombstone.version && it.1 == *path)
        };
        match (held(&row.path), held(&tombstone.path)) {
            _ if tombstone.path == row.path => true,
            _ if owner(&tombstone.path) != owner(&row.path) => false,
            (Some(here), Some(there)) => there > here,
            _ => row.path != self.home(&row.path),
        }
    }

    /// The current path of the namespace that owns this one.
    pub fn home(&self, path: &str) -> &str {
        &self.paths.iter().rfind(|it| owner(&it.1) == owner(path)).unwrap().1
    }
}

fn copy(table: &Table, has_paths: bool, row: &Stored) -> Vec<String> {
    let sorting = table.shown_sorting();
    row.values(if sorting.is_empty() && has_paths { &["traversal_path"] } else { &sorting })
}

/// The winner of a copy.
fn last<'a>(table: &Table, rows: &[&'a Stored]) -> &'a Stored {
    rows.iter().max_by_key(|it| (it.version_in(table), &it.place, it.seq)).unwrap()
}

pub fn newest<'a>(table: &Table, rows: &[&'a Stored]) -> Vec<&'a Stored> {
    let highest = rows.iter().map(|it| it.version_in(table)).max();
    rows.iter().copied().filter(|it| Some(it.version_in(table)) == highest).collect()
}

/// Of the current rows with one id, those that may give the node its properties.
pub fn givers<'a>(table: &Table, has_paths: bool, rows: &[&'a Stored]) -> Vec<&'a Stored> {
    let newest = newest(table, rows);
    if !table.is_plain() || table.front == Front::View {
        return newest;
    }
    grouped(newest, |it| copy(table, has_paths, it)).map(|it| last(table, &it)).collect()
}
