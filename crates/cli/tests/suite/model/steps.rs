//! What happens to a whole database: every sequence in it takes the same steps.

use ontograph_indexer::{IndexOptions, Watermark};

use super::lake::Table;
use crate::rig::Random;

#[derive(Debug, Clone)]
pub enum Step {
    /// Each sequence makes this many changes of its own.
    Change(usize),
    /// The same, to the hierarchy and the lookup table alone.
    Move(usize),
    Merge(Vec<Table>),
    /// Each sequence loses some rows, to `DELETE FROM` or else to `ALTER TABLE … DELETE`.
    Delete {
        table: Table,
        is_lightweight: bool,
    },
    Truncate(Table),
    Run(Run),
}

#[derive(Debug, Clone, Default)]
pub struct Run {
    pub repair: bool,
    pub full: bool,
    pub purge: bool,
    pub only: Option<&'static str>,
    pub from: Option<i64>,
    pub to: Option<i64>,
    /// For each sequence of the database, so that a run takes as many batches however many it has.
    pub batch_rows: Option<u64>,
    pub workers: Option<u64>,
}

impl Run {
    /// Whether it leaves nothing to do.
    pub fn is_whole(&self) -> bool {
        !self.repair && self.only.is_none() && self.from.is_none() && self.to.is_none()
    }

    pub fn options(&self, sequences: usize) -> IndexOptions {
        let mut options = IndexOptions::default();
        let watermark = |it: Option<i64>| it.map(|it| Watermark::Number(it.into()));
        (options.full, options.purge) = (self.full, self.purge);
        (options.from, options.to) = (watermark(self.from), watermark(self.to));
        options.only.extend(self.only.map(str::to_owned));
        options.batch_rows = self.batch_rows.map_or(options.batch_rows, |it| it * sequences as u64);
        options.workers = self.workers.unwrap_or(options.workers);
        options
    }
}

const NAMES: [&str; 8] =
    ["Task", "Note", "Space", "User", "MEMBER_OF", "ASSIGNED_TO", "mentions", "Task.metrics"];

/// Each round changes the lake, and ends in a run that leaves nothing to do.
pub fn steps(seed: u64, rounds: usize) -> Vec<Step> {
    let mut writer = Writer { random: Random::new(!seed), steps: Vec::new() };
    writer.steps.push(Step::Change(25));
    for round in 0..rounds {
        if round > 0 && writer.random.percent(20) {
            writer.moves_alone();
        } else {
            writer.round(round == 0);
        }
    }
    writer.steps
}

struct Writer {
    random: Random,
    steps: Vec<Step>,
}

impl Writer {
    fn moves_alone(&mut self) {
        self.steps.push(Step::Move(3));
        if self.random.percent(30) {
            self.steps.push(Step::Merge(vec![Table::Paths, Table::ProjectPaths]));
        }
        let run = Run { repair: self.random.percent(70), ..self.run() };
        self.steps.push(Step::Run(run));
    }

    fn round(&mut self, is_first: bool) {
        self.changes();
        while self.random.percent(42) {
            let run = self.partial_run(is_first);
            self.steps.push(Step::Run(run));
            if self.random.percent(70) {
                self.changes();
            }
        }
        let run = Run { full: !is_first && self.random.percent(12), ..self.run() };
        self.steps.push(Step::Run(run));
    }

    fn changes(&mut self) {
        for _ in 0..=self.random.below(2) {
            self.steps.push(Step::Change(self.random.pick(&[3, 8, 14])));
            if self.random.percent(35) {
                let tables = Table::ALL.into_iter().filter(|_| self.random.percent(60)).collect();
                self.steps.push(Step::Merge(tables));
            }
            for table in Table::ALL {
                if self.random.percent(if table == Table::Users { 30 } else { 6 }) {
                    self.steps
                        .push(Step::Delete { table, is_lightweight: self.random.percent(50) });
                } else if self.random.percent(1) {
                    self.steps.push(Step::Truncate(table));
                }
            }
        }
    }

    fn run(&mut self) -> Run {
        Run {
            purge: self.random.percent(15),
            batch_rows: self.random.percent(30).then(|| self.random.pick(&[1, 2, 3])),
            workers: self.random.percent(30).then(|| self.random.pick(&[2, 3])),
            ..Run::default()
        }
    }

    fn partial_run(&mut self, is_first: bool) -> Run {
        let run = self.run();
        // A step's moment is its position, and the latest are the ones that wait.
        let border = self.steps.len() as i64 - self.random.below(6);
        match self.random.below(7) {
            0 => Run { from: Some(border), ..run },
            1 => Run { to: Some(border), ..run },
            2 => Run { from: Some(border - 1 - self.random.below(8)), to: Some(border), ..run },
            3 | 4 if !is_first => Run { repair: true, ..run },
            _ => Run { only: Some(self.random.pick(&NAMES)), full: self.random.percent(25), ..run },
        }
    }
}
