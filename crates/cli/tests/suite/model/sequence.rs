//! One seed's random changes. It has few keys and few values, so that they often meet.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::lake::{Lake, Row, Table};
use super::rules::{History, NOWHERE};
use crate::rig::Random;

/// A sequence's ids start at its seed times this.
pub const IDS: i64 = 100;
/// A version is a moment times this, plus a serial number. So two are equal only by design.
const SERIALS: i64 = 10_000;
const KEYS: i64 = 3;
const NAMESPACES: i64 = 3;
const FIRST_NAMESPACE: i64 = 11;
/// A project's id is its namespace's plus this.
const TO_PROJECT: i64 = 10;

pub struct Sequence {
    pub seed: u64,
    pub lake: Lake,
    pub history: History,
    /// What has happened to it, for a failure's message.
    pub steps: Vec<String>,
    random: Random,
    moment: i64,
    serial: i64,
    /// Where each namespace really is. The lake may hear of it later, or never.
    homes: BTreeMap<i64, String>,
    owners: BTreeMap<(Table, i64), i64>,
    /// Every row so far, which a merge or a `DELETE` does not take from the replicator.
    sent: Lake,
    unsent: Vec<(Table, Row)>,
    /// While the hierarchy lags behind the other tables, its rows wait here.
    lagging: Option<Vec<(Table, Row)>>,
}

impl Sequence {
    pub fn new(seed: u64) -> Self {
        Self {
            seed,
            lake: Lake::default(),
            history: History::default(),
            steps: Vec::new(),
            random: Random::new(seed),
            moment: 0,
            serial: 0,
            homes: BTreeMap::new(),
            owners: BTreeMap::new(),
            sent: Lake::default(),
            unsent: Vec::new(),
            lagging: None,
        }
    }

    /// Makes some changes to these tables, and returns the rows to insert.
    pub fn change(&mut self, moment: i64, tables: &[Table], count: usize) -> Vec<(Table, Row)> {
        self.moment = moment;
        if self.random.percent(35) {
            let waiting = self.lagging.take().unwrap_or_default();
            waiting.into_iter().for_each(|(table, row)| self.send(table, row));
        } else if self.random.percent(30) {
            self.lagging.get_or_insert_default();
        }
        for _ in 0..count {
            match self.random.pick(tables) {
                Table::Paths => self.change_namespace(),
                Table::ProjectPaths => self.change_project(),
                Table::Users => self.add_user(),
                table => self.change_row(table),
            }
        }
        std::mem::take(&mut self.unsent)
    }

    /// Takes some rows out of a table, and returns them. A namespace or a project goes whole.
    pub fn vanish(&mut self, table: Table) -> Vec<Row> {
        if self.lake.rows(table).is_empty() || self.random.percent(30) {
            return Vec::new();
        }
        let chosen = self.random.pick(self.lake.rows(table));
        let is_whole = table.gives_paths() || self.random.percent(30);
        let goes = |it: &mut Row| it.id == chosen.id && (is_whole || it.version == chosen.version);
        let gone: Vec<_> = self.lake.rows_mut(table).extract_if(.., goes).collect();
        self.steps.extend(gone.iter().map(|it| format!("  - {} {}", table.name(), it.json(table))));
        gone
    }

    fn send(&mut self, table: Table, row: Row) {
        self.steps.push(format!("  + {} {}", table.name(), row.json(table)));
        self.lake.rows_mut(table).push(row.clone());
        self.sent.rows_mut(table).push(row.clone());
        self.unsent.push((table, row));
    }

    fn id(&mut self, first: i64, among: i64) -> i64 {
        self.seed as i64 * IDS + first + self.random.below(among)
    }

    fn version(&mut self, is_late: bool) -> i64 {
        self.serial += 1;
        let moment = if is_late { self.random.below(self.moment + 1) } else { self.moment };
        moment * SERIALS + self.serial
    }

    /// Mostly the present. Now and then long ago, or far ahead.
    fn watermark(&mut self) -> i64 {
        match self.random.below(20) {
            0..3 => self.random.below(self.moment + 1),
            3 => self.moment + 1_000,
            _ => self.moment,
        }
    }

    /// One of the three places that a namespace moves among.
    fn some_path(&mut self, namespace: i64) -> String {
        let group = self.seed as i64 * IDS + 50;
        match self.random.below(3) {
            0 => format!("1/{group}/{namespace}/"),
            1 => format!("1/{group}/{}/{namespace}/", group + 1),
            _ => format!("2/{group}/{namespace}/"),
        }
    }

    fn home(&mut self, namespace: i64) -> String {
        let first = self.some_path(namespace);
        self.homes.entry(namespace).or_insert(first).clone()
    }

    fn spelled(&mut self, path: String) -> String {
        match self.random.percent(8) {
            true if path == NOWHERE => String::new(),
            true => path.trim_end_matches('/').to_owned(),
            false => path,
        }
    }

    fn change_namespace(&mut self) {
        let id = self.id(FIRST_NAMESPACE, NAMESPACES);
        if self.random.percent(75) {
            let path = self.some_path(id);
            self.homes.insert(id, path);
        }
        self.send_path(Table::Paths, id, id);
    }

    fn change_project(&mut self) {
        let own = self.id(FIRST_NAMESPACE, NAMESPACES);
        let namespace =
            if self.random.percent(15) { self.id(FIRST_NAMESPACE, NAMESPACES) } else { own };
        self.send_path(Table::ProjectPaths, own + TO_PROJECT, namespace);
    }

    fn send_path(&mut self, table: Table, id: i64, namespace: i64) {
        let deleted = self.random.percent(12);
        let is_key_only = deleted && self.random.percent(50);
        let path = if is_key_only { NOWHERE.to_owned() } else { self.home(namespace) };
        // A late row is one that something newer has overtaken.
        let is_late = self.lagging.is_none() && self.random.percent(15);
        let (version, arrived) = (self.version(is_late), self.watermark());
        let is_overtaken =
            self.lake.rows(table).iter().any(|it| it.id == id && it.version > version);
        let version = if is_overtaken { version } else { self.version(false) };
        let row = Row { id, path: self.spelled(path), version, arrived, deleted, ..Row::default() };
        match &mut self.lagging {
            Some(waiting) => waiting.push((table, row)),
            None => self.send(table, row),
        }
    }

    fn add_user(&mut self) {
        let id = self.id(1, KEYS);
        if self.lake.rows(Table::Users).iter().all(|row| row.id != id) {
            let cells = Table::Users.columns().iter().map(|it| (*it, self.value(it, 0))).collect();
            self.send(Table::Users, Row { id, cells, ..Row::default() });
        }
    }

    fn change_row(&mut self, table: Table) {
        let (id, any_owner) = (self.id(1, KEYS), self.id(FIRST_NAMESPACE, NAMESPACES));
        if self.random.percent(7) {
            self.owners.insert((table, id), any_owner);
        }
        let owner = *self.owners.entry((table, id)).or_insert(any_owner);
        let earlier: Vec<_> =
            self.sent.rows(table).iter().filter(|it| it.id == id).cloned().collect();
        let last = earlier.iter().rfind(|row| !row.deleted).cloned();
        let new = self.written(table, id, owner, last.as_ref());
        let Some(last) = last else {
            // A tombstone can arrive before its row.
            let row = if self.random.percent(8) { self.buried(table, new) } else { new };
            return self.send(table, row);
        };
        let (version, arrived) = (new.version, new.arrived);
        let rows = match self.random.below(100) {
            0..40 => vec![new],
            // A tombstone for one of its copies, or wherever the row would be written now.
            40..54 => {
                let copy = self.random.pick(&earlier);
                vec![self.buried(table, Row { version, arrived, ..copy })]
            }
            54..68 => vec![self.buried(table, new)],
            // A row is delivered again: as it was, or under the path of the day.
            68..75 => vec![self.random.pick(&earlier)],
            75..79 => vec![Row { path: new.path, arrived, ..last }],
            // Other values under an equal version and sorting key.
            79..86 => {
                let mut row = Row { path: last.path.clone(), version: last.version, ..new };
                row.cells.extend(table.sorted_column().map(|it| (it, last.cells[it].clone())));
                vec![row]
            }
            // The row is moved to another copy: at its own version, or with the tombstone last.
            86..92 => {
                let moved = Row { path: new.path, arrived, ..last.clone() };
                vec![self.buried(table, Row { arrived, ..last }), moved]
            }
            _ => {
                let version = self.version(false);
                vec![new, self.buried(table, Row { version, arrived, ..last })]
            }
        };
        rows.into_iter().for_each(|row| self.send(table, row));
    }

    /// A new live version, which differs from the last in a few columns.
    fn written(&mut self, table: Table, id: i64, owner: i64, last: Option<&Row>) -> Row {
        let mut cells = last.map(|row| row.cells.clone()).unwrap_or_default();
        for column in table.columns() {
            if last.is_none() || self.random.percent(35) {
                cells.insert(column, self.value(column, owner));
            }
        }
        let path = match (self.random.below(10), last) {
            (0..2, _) => NOWHERE.to_owned(),
            (2..4, _) => self.some_path(owner),
            (4..6, Some(last)) => last.path.clone(),
            _ => self.home(owner),
        };
        let path = if table.has_path() { self.spelled(path) } else { String::new() };
        let is_late = self.random.percent(15);
        Row {
            id,
            path,
            version: self.version(is_late),
            arrived: self.watermark(),
            deleted: false,
            cells,
        }
    }

    /// Most tombstones hold only the sorting key.
    fn buried(&mut self, table: Table, mut row: Row) -> Row {
        if self.random.percent(70) {
            row.cells.retain(|column, _| table.sorted_column() == Some(column));
        }
        Row { deleted: true, ..row }
    }

    fn value(&mut self, column: &str, owner: i64) -> Value {
        match column {
            "state" => json!(self.random.pick(&["open", "open", "closed", "draft"])),
            "about_type" => json!(self.random.pick(&["Namespace", "Namespace", "Note", "Other"])),
            "watcher_ids" => (0..self.random.below(4)).map(|_| self.id(1, KEYS)).collect(),
            "tenant" => json!(self.random.pick(&[0, 5, 5])),
            "work_id" | "number" => json!(self.id(1, 2)),
            _ if self.random.percent(15) => Value::Null,
            "title" => json!(self.random.pick(&["", "a", "b", "it's"])),
            "score" => json!(self.random.below(10)),
            "namespace_id" => json!(owner),
            "project_id" => json!(owner + TO_PROJECT),
            _ => json!(self.id(1, 2)),
        }
    }
}
