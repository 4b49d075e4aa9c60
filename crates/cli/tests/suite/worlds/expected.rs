//! The rules of `docs/guarantees.md`, `docs/sources.md` and `docs/ontology.md`, over the rows that the lake holds.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::{Value, json};

use super::design::{Design, Filter, HIDDEN, TEXT};
use super::table::{Front, Table};

/// An item's `value` as text, which is no column of the view.
pub const SHOWN: &str = "shown";

/// A lake row, with graph ids in place of keys.
#[derive(Debug, Clone, Deserialize)]
pub struct Stored {
    pub id: i64,
    shelf: i64,
    since: i64,
    a: Option<i64>,
    b: i64,
    n: i64,
    label: String,
    day: i64,
    path: String,
    version: u64,
    deleted: u8,
    /// Its table and its partition's id.
    place: String,
    /// Counts the rows as they were inserted.
    seq: u64,
}

#[derive(Debug, Default)]
pub struct Lake {
    pub items: Vec<Stored>,
    pub links: Vec<Stored>,
    pub notes: Vec<Stored>,
    pub bans: Vec<i64>,
    /// Each path that a namespace has had, after the version at which it got it.
    pub paths: Vec<(u64, String)>,
}

/// For each row of a view, the forms that the rules allow it.
pub type Graph = BTreeMap<&'static str, Vec<Vec<Value>>>;

fn owner(path: &str) -> &str {
    path.split('/').nth(1).unwrap_or_default()
}

fn grouped<'a, K: Ord>(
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

    fn value_number(&self, design: &Design) -> u64 {
        design.items.value_number(self.seq, self.version)
    }

    fn version_in(&self, table: &Table) -> u64 {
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
    /// `None` if a current row makes an expression fail, and so the run must.
    pub fn graph(&self, design: &Design) -> Option<Graph> {
        let current = self.current(design, &design.items, &self.items);
        let items = self.shown_items(design);
        if design.divides && items.iter().any(|row| row.n == 0) {
            return None;
        }
        let edge = |row: &Stored, from: i64, to: i64| json!({ "source_id": from, "target_id": to, "traversal_path": self.path_of(design, row) });
        let distinct = |edges: Vec<Value>| {
            let texts: BTreeSet<_> = edges.iter().map(Value::to_string).collect();
            texts.iter().map(|it| vec![serde_json::from_str(it).unwrap()]).collect::<Vec<_>>()
        };
        let mut graph = Graph::new();
        graph.insert(
            "Item",
            grouped(items.clone(), |it| it.id).map(|it| self.node(design, &it)).collect(),
        );
        graph.insert(
            "PARENT",
            distinct(items.iter().filter_map(|it| Some(edge(it, it.id, it.a?))).collect()),
        );

        if let Some(table) = design.notes.as_ref().filter(|_| design.joins_many) {
            let notes = self.current(design, table, &self.notes);
            let pairs = items.iter().flat_map(|item| notes.iter().map(move |note| (item, note)));
            let own = pairs.filter(|(item, note)| note.a == Some(item.id));
            graph.insert(
                "CITES",
                distinct(own.map(|(item, note)| edge(item, item.id, note.b)).collect()),
            );
        }
        if let Some(table) = &design.links {
            let mut links = self.current(design, table, &self.links);
            links.retain(|row| design.filter == Filter::None || row.n != HIDDEN);
            let bare = |row: &Stored| edge(row, row.a.unwrap(), row.b);
            let whole = |row: &&Stored| {
                let mut edge = bare(row);
                if design.links_have_weights {
                    edge["n"] = row.n.into();
                }
                edge
            };
            let edges = match design.is_parallel() {
                true => links.iter().map(|row| vec![whole(row)]).collect(),
                false => grouped(links.clone(), |it| bare(it).to_string())
                    .map(|rows| newest(table, &rows).iter().map(whole).collect())
                    .collect(),
            };
            graph.insert("LINK", edges);
            graph.insert("pairs", distinct(links.iter().map(|row| bare(row)).collect()));
        }
        if design.has_query {
            let parent = |child: &Stored| current.iter().find(|it| Some(it.id) == child.a);
            let child =
                |it: &&Stored| Some(vec![json!({ "id": it.id, "label": parent(it)?.label })]);
            graph.insert("Child", current.iter().filter_map(child).collect());
        }
        Some(graph)
    }

    /// The rows whose `value` does not fit. `None` for a plain table, where rows that differ only in
    /// columns which nothing reads count once.
    pub fn unfit(&self, design: &Design) -> Option<usize> {
        let is_lost = |row: &&Stored| {
            design.value.is_some_and(|it| it.outcome(row.value_number(design)).is_lost)
        };
        (!design.items.is_plain())
            .then(|| self.shown_items(design).into_iter().filter(is_lost).count())
    }

    fn shown_items(&self, design: &Design) -> Vec<&Stored> {
        let mut items = self.current(design, &design.items, &self.items);
        items.retain(|row| match design.filter {
            Filter::None => true,
            Filter::Plain => row.n != HIDDEN,
            Filter::Subquery | Filter::Lookup => !self.bans.contains(&row.n),
        });
        items
    }

    fn node(&self, design: &Design, rows: &[&Stored]) -> Vec<Value> {
        let table = &design.items;
        let mut givers = newest(table, rows);
        if table.is_plain() && table.front != Front::View {
            givers =
                grouped(givers, |it| copy(design, table, it)).map(|it| last(table, &it)).collect();
        }
        let notes = design.notes.as_ref().map(|notes| {
            let mut own = self.current(design, notes, &self.notes);
            own.retain(|note| note.a == Some(rows[0].id));
            match design.joins_many {
                true => vec![json!(own.iter().map(|it| it.n).collect::<BTreeSet<_>>())],
                false if own.is_empty() => vec![Value::Null],
                false => newest(notes, &own).iter().map(|it| json!(it.n)).collect(),
            }
        });
        let forms = givers.iter().flat_map(|row| {
            let mut node = json!({ "id": row.id, "label": row.label });
            let optional = [
                (design.has_paths, "traversal_path", json!(self.path_of(design, row))),
                (design.divides, "share", json!(100_i64.checked_div(row.n))),
                (design.adds_days, "due", json!(format!("2024-01-{}", row.day + 10))),
                (design.has_heredoc, "text", json!(TEXT)),
                (
                    design.value.is_some(),
                    SHOWN,
                    json!(design.value.and_then(|it| it.outcome(row.value_number(design)).value)),
                ),
            ];
            optional.into_iter().filter(|it| it.0).for_each(|(_, name, value)| node[name] = value);
            let Some(notes) = &notes else { return vec![node] };
            let with_note = |noted: &Value| {
                let mut node = node.clone();
                node["noted"] = noted.clone();
                node
            };
            notes.iter().map(with_note).collect()
        });
        forms.collect()
    }

    fn current<'a>(&self, design: &Design, table: &Table, rows: &'a [Stored]) -> Vec<&'a Stored> {
        let columns = identity(table);
        let of_row = |rows: Vec<&'a Stored>| {
            let copies = grouped(rows, |it| copy(design, table, it)).map(|it| last(table, &it));
            let (tombstones, live): (Vec<_>, Vec<_>) =
                copies.partition(|it| table.has_tombstones() && it.deleted == 1);
            let candidate = live.into_iter().max_by_key(|it| it.version_in(table))?;
            let mut newer =
                tombstones.iter().filter(|it| it.version_in(table) > candidate.version_in(table));
            (!newer.any(|it| !design.has_paths || self.deletes(it, candidate))).then_some(candidate)
        };
        grouped(rows, |it| it.values(&columns)).filter_map(of_row).collect()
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

    fn home(&self, path: &str) -> &str {
        &self.paths.iter().rfind(|it| owner(&it.1) == owner(path)).unwrap().1
    }

    fn path_of(&self, design: &Design, row: &Stored) -> &str {
        if design.has_paths { self.home(&row.path) } else { "0/" }
    }
}

fn copy(design: &Design, table: &Table, row: &Stored) -> Vec<String> {
    let sorting = table.shown_sorting();
    row.values(if sorting.is_empty() && design.has_paths { &["traversal_path"] } else { &sorting })
}

/// The winner of a copy.
fn last<'a>(table: &Table, rows: &[&'a Stored]) -> &'a Stored {
    rows.iter().max_by_key(|it| (it.version_in(table), &it.place, it.seq)).unwrap()
}

fn newest<'a>(table: &Table, rows: &[&'a Stored]) -> Vec<&'a Stored> {
    let highest = rows.iter().map(|it| it.version_in(table)).max();
    rows.iter().copied().filter(|it| Some(it.version_in(table)) == highest).collect()
}
