//! What happens to a world's lake, and when runs come.

use super::design::{Design, Filter};
use super::schema::Renames;
use super::table::{Engine, Front, Role, Table};
use crate::rig::Random;

/// Few, so that rows meet.
const IDS: i64 = 6;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Row {
    pub id: i64,
    pub shelf: i64,
    pub since: i64,
    pub part: i64,
    /// For an item, 0 is NULL.
    pub a: i64,
    pub b: i64,
    pub n: i64,
    pub label: i64,
    pub day: i64,
    pub path: String,
    pub version: u64,
    pub is_deleted: bool,
    pub cancels: bool,
    pub has_expired: bool,
}

/// A table, and which of its keepers.
pub type Target = (Role, usize);

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Event {
    Insert(Target, Vec<Row>),
    /// One partition or all, and whether it cleans up where it may.
    Merge(Target, Option<i64>, bool),
    /// The number counts its parts, round and round.
    DropPart(Target, usize),
    DropPartition(Target, i64),
    /// Its rows come back unchanged, in new blocks.
    Reattach(Target),
    /// An id, and whether the delete is a lightweight one.
    Delete(Target, i64, bool),
    Update(Target, i64),
    /// For a copy that lacks an id.
    Swap(Target, i64),
    Flush(Role),
    /// A namespace goes to this path at this version.
    Move(i64, String, u64),
    /// Only this value of `n` is banned from here on.
    Ban(i64),
    Repair,
    /// A run, with its `--batch-rows`, is killed after this many statements.
    Kill(Option<u64>, usize),
    Index(Option<u64>),
    /// In place of a run, a migration makes the schema's renames.
    Migrate(Option<u64>),
}

struct Writer<'a> {
    random: &'a mut Random,
    /// Rows in order take the multiples of 100, and late ones what lies between.
    clock: u64,
    rows: Vec<(Role, Row)>,
    /// Each namespace's organization.
    homes: [i64; 2],
    /// The most that an insert draws.
    rows_at_once: i64,
}

pub fn draw(design: &Design, random: &mut Random) -> Vec<Event> {
    // A reference by a mark needs more rows to find any.
    let rows_at_once = if design.schema.is_costly() { 5 } else { 3 };
    let mut writer = Writer { random, clock: 1000, rows: Vec::new(), homes: [1, 1], rows_at_once };
    let tables: Vec<_> = design.tables().chain([&design.items]).collect();
    let mut events = Vec::new();
    // Where a run costs much, there is one less, with more changes and no tiny batches.
    let (rounds, changes, small_batch) =
        if design.schema.is_costly() { (2, 3, 5) } else { (3, 2, 2) };
    let migration = (design.schema.renames != Renames::default()).then_some(1);
    for round in 0..=rounds {
        if round == 0 {
            events.extend(tables.iter().chain(&tables).map(|table| writer.insert(table)));
        }
        for _ in 0..writer.random.below(3) + if round == 0 { 0 } else { changes } {
            let table = writer.random.pick(&tables);
            events.extend(writer.change(design, table));
        }
        let batch_rows = writer.random.pick(&[None, None, None, Some(small_batch), Some(5)]);
        if writer.random.percent(15) {
            events.push(Event::Kill(
                batch_rows,
                8 + writer.random.below(if round == 0 { 50 } else { 20 }) as usize,
            ));
            let table = writer.random.pick(&tables);
            events.extend(writer.change(design, table));
        }
        let run = if migration == Some(round) { Event::Migrate } else { Event::Index };
        events.push(run(batch_rows));
    }
    events
}

impl Writer<'_> {
    fn target(&mut self, table: &Table) -> Target {
        (table.role, self.random.below(2) as usize)
    }

    fn change(&mut self, design: &Design, table: &Table) -> Vec<Event> {
        let (target, id, part) =
            (self.target(table), self.random.below(IDS), self.random.pick(&PARTS));
        let merge =
            Event::Merge(target, self.random.percent(40).then_some(part), self.random.percent(70));
        let drop = Event::DropPart(target, self.random.below(6) as usize);
        match self.random.below(24) {
            0..=3 => vec![merge],
            4 | 5 => vec![self.insert(table), merge],
            6 => vec![drop],
            7 => vec![drop, self.insert(table), merge],
            8 => vec![drop, merge],
            9 => vec![Event::DropPartition(target, part)],
            10 => vec![Event::Delete(target, id, self.random.percent(50))],
            11 => vec![Event::Update(target, id)],
            12 => vec![Event::Swap(target, id)],
            13..=15 if matches!(design.filter, Filter::Subquery | Filter::Lookup) => {
                vec![Event::Ban(1 + self.random.below(4))]
            }
            16..=18 if design.has_paths => {
                let at = self.random.below(2) as usize;
                self.homes[at] = 1 + (self.homes[at] + self.random.below(2)) % 3;
                let mut events =
                    vec![Event::Move(10 + at as i64, self.path(at, self.homes[at]), self.tick())];
                events.push(self.insert(table));
                events.extend(self.random.percent(30).then_some(Event::Repair));
                events
            }
            19 | 20 if table.front == Front::Buffer => vec![Event::Flush(table.role)],
            21 => vec![Event::Reattach(target), Event::Index(None), drop],
            _ => vec![self.insert(table)],
        }
    }

    fn path(&self, namespace: usize, organization: i64) -> String {
        format!("{organization}/{}/", 10 + namespace)
    }

    fn tick(&mut self) -> u64 {
        self.clock += 100;
        self.clock
    }

    fn insert(&mut self, table: &Table) -> Event {
        let mut rows = Vec::new();
        for _ in 0..=self.random.below(self.rows_at_once) {
            let row = self.row(table);
            // Mostly the next row mends it.
            let mended = (row.n == 0 && self.random.percent(85)).then(|| match table.is_plain() {
                true => None,
                false => Some(Row { n: 1, version: self.tick(), ..row.clone() }),
            });
            let row = if mended == Some(None) { Row { n: 1, ..row } } else { row };
            rows.extend([row].into_iter().chain(mended.flatten()));
        }
        self.rows.extend(rows.iter().map(|row| (table.role, row.clone())));
        Event::Insert(self.target(table), rows)
    }

    fn row(&mut self, table: &Table) -> Row {
        let earlier = self.rows.iter().filter(|it| it.0 == table.role).map(|it| it.1.clone());
        let earlier: Vec<_> = earlier.collect();
        let earlier = (!earlier.is_empty()).then(|| self.random.pick(&earlier));
        let new = self.new_row(table);
        let collapses = matches!(table.engine, Engine::Collapsing | Engine::VersionedCollapsing);
        // Only a table's parts say which of two rows of one version came last.
        let can_tie = table.front != Front::View && table.engine != Engine::VersionedCollapsing;
        match (earlier, self.random.below(10)) {
            (Some(old), 0..=2) if collapses => Row { cancels: true, ..old },
            (Some(old), 0) => old,
            (Some(old), 1 | 2) if can_tie => {
                let Row { n, label, part, is_deleted, day, .. } = new;
                let is_sorted_by_ends = table.sorting.contains(&"a");
                Row {
                    n,
                    label,
                    part,
                    is_deleted,
                    day,
                    a: if is_sorted_by_ends { old.a } else { new.a },
                    ..old
                }
            }
            (Some(old), 3) => Row { day: new.day, version: new.version, ..old },
            (Some(old), 4) => Row { is_deleted: true, version: new.version, path: new.path, ..old },
            _ => new,
        }
    }

    fn new_row(&mut self, table: &Table) -> Row {
        let (id, now) = (self.random.below(IDS), self.tick());
        let random = &mut *self.random;
        let namespace = ((id + i64::from(random.percent(10))) % 2) as usize;
        let organization =
            if random.percent(75) { self.homes[namespace] } else { 1 + random.below(3) };
        let ends = if table.role == Role::Links { 3 } else { IDS };
        // No other row has its last two digits within 99 rows.
        let late = now - 100 * (1 + random.below(9) as u64) + 1 + now / 100 % 99;
        Row {
            id,
            shelf: random.below(3),
            since: random.below(2),
            part: random.pick(&PARTS),
            a: random.below(ends),
            b: random.below(ends),
            n: if random.percent(10) { 0 } else { 1 + random.below(4) },
            label: random.below(100),
            day: 1 + random.below(9),
            version: if random.percent(20) { late } else { now },
            is_deleted: random.percent(12),
            cancels: false,
            has_expired: random.percent(25),
            path: self.path(namespace, organization),
        }
    }
}

/// As ids of partitions, 10 sorts before 2.
const PARTS: [i64; 3] = [1, 2, 10];
