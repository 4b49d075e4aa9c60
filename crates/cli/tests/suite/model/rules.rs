//! Which row is current, and which path it has. This follows the written rules, and shares no code
//! with the planner.

use std::collections::{BTreeMap, BTreeSet};

use super::lake::{Lake, Row, Table};

pub const NOWHERE: &str = "0/";

/// Paths compare with or without the last slash.
fn normal(path: &str) -> String {
    if path.is_empty() { NOWHERE.into() } else { format!("{}/", path.trim_end_matches('/')) }
}

fn owner_of(path: &str) -> Option<i64> {
    normal(path).rsplit('/').nth(1)?.parse().ok().filter(|id| *id != 0)
}

/// The paths that runs have seen: for each id of a table, where it went at which version.
#[derive(Debug, Default)]
pub struct History(BTreeMap<(Table, i64), BTreeMap<i64, String>>);

impl History {
    /// A run sees the rows that the lake holds just then. What a merge took before is lost.
    pub fn look_at(&mut self, lake: &Lake) {
        for table in [Table::Paths, Table::ProjectPaths] {
            let mut rows: Vec<_> = lake.rows(table).iter().collect();
            rows.sort_by_key(|row| row.version);
            for row in rows.into_iter().filter(|row| owner_of(&row.path).is_some()) {
                let (entries, path) =
                    (self.0.entry((table, row.id)).or_default(), normal(&row.path));
                // Staying in place is no change.
                if entries.range(..=row.version).next_back().is_none_or(|(_, it)| *it != path) {
                    entries.insert(row.version, path);
                }
            }
        }
    }

    /// A deleted id keeps its last path.
    fn current(&self, table: Table, id: i64) -> Option<&String> {
        self.0.get(&(table, id))?.values().next_back()
    }

    /// When the owner last went to this path, up to some version.
    fn went(&self, owner: i64, path: &str, up_to: i64) -> Option<i64> {
        let entries = self.0.get(&(Table::Paths, owner))?.range(..=up_to);
        entries.filter(|(_, it)| *it == path).map(|(version, _)| *version).next_back()
    }
}

/// A current row, and its path in the graph.
pub struct Current<'a> {
    pub row: &'a Row,
    pub path: String,
}

/// No rule picks among live copies that share the highest version. This tries each way to do so.
pub struct Ties {
    /// Its digits are the picks.
    pub way: usize,
    /// How many ways the ties so far allow.
    pub ways: usize,
}

impl Ties {
    fn pick(&mut self, among: usize) -> usize {
        let picked = self.way / self.ways % among;
        self.ways *= among;
        picked
    }
}

pub fn current_rows<'a>(
    lake: &'a Lake,
    history: &History,
    table: Table,
    ties: &mut Ties,
) -> Vec<Current<'a>> {
    let all = lake.copies(table);
    let mut rows = Vec::new();
    for id in all.iter().map(|row| row.id).collect::<BTreeSet<_>>() {
        let (tombstones, live): (Vec<&Row>, Vec<&Row>) =
            all.iter().filter(|row| row.id == id).partition(|row| row.deleted);
        let Some(highest) = live.iter().map(|row| row.version).max() else { continue };
        let verdicts = live.into_iter().filter(|row| row.version == highest).map(|row| {
            let (owner, path) = place(history, table, row);
            let candidate = Current { row, path };
            let mut newer = tombstones.iter().filter(|it| it.version > row.version);
            let is_deleted = newer.any(|it| deletes(history, table, it, &candidate, owner));
            (!is_deleted).then_some(candidate)
        });
        let mut verdicts: Vec<_> = verdicts.collect();
        verdicts.dedup_by_key(|it| it.as_ref().map(|it| (it.row.cells.clone(), it.path.clone())));
        rows.extend(verdicts.swap_remove(ties.pick(verdicts.len())));
    }
    rows
}

/// A row's owner, and its path.
fn place(history: &History, table: Table, row: &Row) -> (Option<i64>, String) {
    let mut path = normal(&row.path);
    let mut owner = owner_of(&path);
    if owner.is_none() && table == Table::Tasks {
        let found =
            row.number("project_id").and_then(|id| history.current(Table::ProjectPaths, id));
        path = found.cloned().unwrap_or(path);
        owner = owner_of(&path);
    } else if owner.is_none() {
        owner = row.number("namespace_id");
    }
    (owner, owner.and_then(|id| history.current(Table::Paths, id)).cloned().unwrap_or(path))
}

/// Whether a newer tombstone in another copy deletes the row, or only clears a place that it left.
fn deletes(
    history: &History,
    table: Table,
    tombstone: &Row,
    candidate: &Current,
    owner: Option<i64>,
) -> bool {
    let (here, there) = (normal(&candidate.row.path), normal(&tombstone.path));
    if !table.has_path() || here == there {
        return true;
    }
    let Some(owner) = owner.filter(|owner| owner_of(&there) == Some(*owner)) else { return false };
    match [&here, &there].map(|path| history.went(owner, path, tombstone.version)) {
        [Some(came_here), Some(went_there)] => went_there > came_here,
        _ => here != candidate.path,
    }
}
