//! Stops a command at its statements in turn:
//!
//! ```text
//! let mut stops = Stops::new(Fault::Cut);
//! while let Some(statement) = stops.next(&world, async |indexer| indexer.index(…).await).await {
//!     // change the lake, run the command again, compare
//! }
//! ```
//!
//! Statements run side by side, so their order varies. They are therefore told apart by their
//! text without its numbers, and by how often that text has come in the run.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, RwLock};

use ontograph_indexer::Indexer;

use super::sweep::{self, takes_every_stop};
use super::{Answer, Proxy, Request, World};

/// No command here has this many statements, so the runs must be growing.
const MOST_STOPS: usize = 500;
const CANNOT_WRITE_TO_FILE: u32 = 75;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    /// The server runs the statement. Its answer and all later statements are lost.
    Cut,
    /// An insert writes every other row, and fails. The command hears of it and can clean up.
    Tear,
}

pub struct Stops {
    fault: Fault,
    progress: Arc<Mutex<Progress>>,
}

#[derive(Default)]
struct Progress {
    passes: Option<fn(&str) -> bool>,
    stride: usize,
    offset: usize,
    /// The statements that have had their turn, whether or not the stride passed them.
    met: BTreeSet<(String, usize)>,
    stopped: Vec<String>,
    /// These two are of the current run.
    seen: BTreeMap<String, usize>,
    stopped_at: Option<String>,
}

impl Stops {
    pub fn new(fault: Fault) -> Self {
        Self { fault, progress: Arc::default() }
    }

    /// Does not stop at the statements that `passes` picks.
    pub fn except(self, passes: fn(&str) -> bool) -> Self {
        self.progress.lock().unwrap().passes = Some(passes);
        self
    }

    /// Takes only one in `stride` of the statements, unless `ONTOGRAPH_TEST_EVERY_STOP` is set. The
    /// cost of stopping at each grows with the square of their number.
    pub fn one_in(self, stride: usize) -> Self {
        if !takes_every_stop() && stride > 1 {
            let mut progress = self.progress.lock().unwrap();
            (progress.stride, progress.offset) = (stride, sweep::offset(stride));
        }
        self
    }

    /// Passes the queries, unless `ONTOGRAPH_TEST_EVERY_STOP` is set. A cut at one leaves the server
    /// as the write before it did.
    pub fn at_writes(self) -> Self {
        match takes_every_stop() {
            true => self,
            false => self.except(|sql| sql.starts_with("SELECT") || sql.starts_with("WITH")),
        }
    }

    /// Runs `command` until the first statement at which none has been stopped yet, and returns how
    /// that starts. `None` says that there was no such statement. `command` must not retry.
    pub async fn next<T>(
        &mut self,
        world: &World,
        command: impl AsyncFnOnce(Indexer) -> T,
    ) -> Option<String> {
        assert!(self.met("") < MOST_STOPS, "every run has statements that no other had");
        let (fault, progress) = (self.fault, self.progress.clone());
        let on_the_server = Arc::new(RwLock::new(()));
        let running = on_the_server.clone();
        let proxy = Proxy::new(world.connection(), move |request| {
            let _running = running.read().unwrap();
            let fate = progress.lock().unwrap().fate(&request, fault);
            match (fate, fault) {
                (Fate::Before, _) | (Fate::After, Fault::Tear) => request.forward(),
                (Fate::After, Fault::Cut) => Answer::LOST,
                (Fate::Stopped, Fault::Cut) => {
                    request.forward();
                    Answer::LOST
                }
                (Fate::Stopped, Fault::Tear) => {
                    let answer = request.only_where("rowNumberInAllBlocks() % 2 = 0").forward();
                    assert!(answer.is_success());
                    Answer::error(CANNOT_WRITE_TO_FILE)
                }
            }
        });
        command(world.indexer_through(proxy.connection())).await;
        drop(proxy);
        drop(on_the_server.write().unwrap());
        // Its holder is this process, which lives on.
        world.edit_lease(|terms| terms["expires"] = 0.into()).await;

        let mut progress = self.progress.lock().unwrap();
        progress.seen.clear();
        let (made, met) = (progress.stopped.len(), progress.met.len());
        if progress.stopped_at.is_none() {
            println!("Stopped at {made} of {met} statements.");
            assert!(made > 0, "the stride is longer than the command");
            assert!(made >= met / progress.stride.max(1));
        }
        progress.stopped_at.take()
    }

    /// How many stops there were at statements that hold these words.
    pub fn made(&self, words: &str) -> usize {
        let progress = self.progress.lock().unwrap();
        progress.stopped.iter().filter(|shape| shape.contains(words)).count()
    }

    /// The same, with the statements that a stride has left to other offsets.
    pub fn met(&self, words: &str) -> usize {
        let progress = self.progress.lock().unwrap();
        progress.met.iter().filter(|(shape, _)| shape.contains(words)).count()
    }
}

enum Fate {
    Before,
    Stopped,
    After,
}

impl Progress {
    fn fate(&mut self, request: &Request, fault: Fault) -> Fate {
        if self.stopped_at.is_some() {
            return Fate::After;
        }
        let sql = request.sql();
        if self.passes.is_some_and(|passes| passes(sql.trim_start())) {
            return Fate::Before;
        }
        // A comment holds digests and the names of parts.
        let shape = sql
            .split("COMMENT 'Made by")
            .next()
            .unwrap()
            .replace(|it: char| it.is_ascii_digit(), "");
        let times = *self.seen.entry(shape.clone()).and_modify(|times| *times += 1).or_default();
        let can_stop = fault == Fault::Cut || request.fills("");
        if !can_stop || !self.met.insert((shape.clone(), times)) {
            return Fate::Before;
        }
        if self.met.len() % self.stride.max(1) != self.offset {
            return Fate::Before;
        }
        self.stopped.push(shape);
        let start: String =
            sql.split_whitespace().collect::<Vec<_>>().join(" ").chars().take(120).collect();
        self.stopped_at = Some(format!("{fault:?} {}: {start}", self.met.len()));
        Fate::Stopped
    }
}
