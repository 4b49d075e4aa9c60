//! Logs the runs. Idle runs, and warnings that the previous run had too, are left out.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use ontograph_indexer::Event;
use ontograph_indexer::schedule::{Outcome, PastRun, Task, TaskReport};
use tracing::{error, info, warn};

/// How often a long run says that it goes on.
const PROGRESS_INTERVAL: Duration = Duration::from_secs(10);
/// Worth a line even if they write nothing.
const NOTABLE: [Task; 3] = [Task::Verify, Task::Cleanup, Task::Build];

pub struct Journal {
    last_progress: Instant,
    last_runs: HashMap<String, Logged>,
}

#[derive(Default)]
struct Logged {
    warnings: Vec<String>,
    error: Option<String>,
}

impl Journal {
    pub fn new() -> Self {
        Self { last_progress: Instant::now(), last_runs: HashMap::new() }
    }

    pub fn write(&mut self, event: &Event<'_>) {
        match *event {
            Event::Starting(_) => self.last_progress = Instant::now(),
            Event::Moved { namespace, from, to } => info!(namespace, from, to, "moved"),
            Event::Erasing(mark) => info!(subject = %mark, "erasing"),
            Event::Lifted(mark) => info!(subject = %mark, "no longer erased"),
            Event::Waiting { holder } => info!(holder, "waiting for another run"),
            Event::Rebuilding { reason } => info!(reason, "rebuilding beside the old graph"),
            Event::Migrating { from, to } => info!(from = from.0, to = to.0, "migrating"),
            Event::Migrated { from, to } => info!(from = from.0, to = to.0, "migrated"),
            Event::Working { consumer, done, total } if self.is_overdue() => {
                info!(consumer, done, total, "indexing");
            }
            Event::Verifying { step, done, total } if self.is_overdue() => {
                info!(step, done, total, "verifying");
            }
            Event::Ran(report) => self.ran(report),
            _ => {}
        }
    }

    fn is_overdue(&mut self) -> bool {
        let is_overdue = self.last_progress.elapsed() >= PROGRESS_INTERVAL;
        if is_overdue {
            self.last_progress = Instant::now();
        }
        is_overdue
    }

    fn ran(&mut self, report: &TaskReport) {
        let PastRun { task, written, removed, error, .. } = &report.run;
        let logged = Logged { warnings: report.warnings.clone(), error: error.clone() };
        let before = self.last_runs.insert(task.clone(), logged).unwrap_or_default();
        for warning in report.warnings.iter().filter(|it| !before.warnings.contains(it)) {
            warn!(task, "{warning}");
        }
        for failure in &report.failures {
            error!(task, consumer = failure.consumer, error = %failure.error, "a consumer failed");
        }
        let outcome = report.run.outcome.as_str();
        let seconds = report.run.duration.as_millis() as f64 / 1000.0;
        let is_notable = NOTABLE.iter().any(|it| it.to_string() == *task);
        if written + removed == 0 && *error == before.error && !is_notable {
            return;
        }
        match report.run.outcome {
            Outcome::Succeeded => info!(task, outcome, seconds, written, removed, "ran"),
            Outcome::Aborted => warn!(task, outcome, seconds, error, "ran"),
            _ => error!(task, outcome, seconds, written, removed, error, "ran"),
        }
    }
}
