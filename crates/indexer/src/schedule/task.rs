//! One run of a task, and its report.

use std::time::Duration;

use super::{Moment, Schedule};
use crate::error::{Error, Failure};
use crate::indexer::Indexer;
use crate::inspect::Verification;
use crate::lake::Watermark;
use crate::options::IndexOptions;
use crate::report::{Observer, Outcome, PastRun, RunReport, Task, TaskReport};
use crate::util::{NANOS_PER_MILLI, joined};

pub(super) enum Done {
    Indexed(Box<RunReport>),
    Verified(Verification),
}

pub(super) async fn perform(
    indexer: &Indexer,
    schedule: &Schedule,
    task: &Task,
    start: Moment,
    mut options: IndexOptions,
    observer: &dyn Observer,
) -> Result<Done, Error> {
    match task {
        Task::Verify => {
            return Box::pin(indexer.verify(&options, observer)).await.map(Done::Verified);
        }
        Task::Repair => {
            return indexer.repair(&options, observer).await.map(|it| Done::Indexed(it.into()));
        }
        Task::Refresh | Task::Build => {}
        Task::Cleanup => options.purge = true,
        Task::Rollup(name) => {
            let ago = |offset: Duration| {
                Watermark::Time(i128::from(start.minus(offset).0) * NANOS_PER_MILLI)
            };
            let own = schedule.rollups.get(name);
            options.from = own.and_then(|it| it.start_offset).map(ago);
            options.to = own.and_then(|it| it.end_offset).map(ago);
            options.only = vec![name.clone()];
            options.deferred_rollups.retain(|it| it != name);
        }
    }
    indexer.index(&options, observer).await.map(|it| Done::Indexed(it.into()))
}

fn findings(verification: &Verification) -> Option<String> {
    let counts = [
        (verification.differences(), "rows that differ"),
        (verification.collisions(), "collisions"),
    ];
    let found = counts.into_iter().filter(|(count, _)| *count > 0);
    let found = found.map(|(count, what)| format!("{what}: {count}; run `ontograph verify`"));
    joined(found.chain(verification.failures.iter().map(Failure::to_string)))
}

pub(super) fn task_report(
    task: &Task,
    start: Moment,
    end: Moment,
    done: &Result<Done, Error>,
) -> TaskReport {
    let error = match done {
        Ok(Done::Indexed(run)) => joined(run.failures().map(Failure::to_string)),
        Ok(Done::Verified(verification)) => findings(verification),
        Err(error) => Some(error.to_string()),
    };
    let outcome = match done {
        Err(error) if error.is_transient() => Outcome::Aborted,
        _ if error.is_some() => Outcome::Failed,
        _ => Outcome::Succeeded,
    };
    let (written, moved, warnings) = match done {
        Ok(Done::Indexed(it)) => (it.written.clone(), it.moved, it.warnings.clone()),
        Ok(Done::Verified(it)) => (Vec::new(), 0, it.warnings.clone()),
        Err(_) => Default::default(),
    };
    let run = PastRun {
        task: task.to_string(),
        started: start.time(),
        duration: end.since(start),
        outcome,
        written: written.iter().map(|it| it.live).sum(),
        removed: written.iter().map(|it| it.removed).sum(),
        error,
    };
    let (failures, progress, unfit) = Default::default();
    TaskReport { run, written, moved, failures, warnings, progress, unfit }
}

/// Whether a migration or a rollback has given the graph to another ontology. That is no failed run.
pub(super) fn is_handover(error: &Error) -> bool {
    matches!(
        error,
        Error::OtherVersion { .. }
            | Error::OtherOntology { .. }
            | Error::OwnOntology { .. }
            | Error::NewerFormat { .. }
    )
}
