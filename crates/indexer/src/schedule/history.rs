//! The last runs of each task. They are one record for each task in the state table.

use std::collections::BTreeMap;
use std::time::Duration;

use super::{Moment, Schedule};
use crate::client::Client;
use crate::error::Error;
use crate::report::{ERASED_ERROR, Outcome, PastRun, Task};
use crate::store::{Entry, GraphCatalog, PAST_RUNS, state};

const RUNS_PER_TASK: usize = 50;
const LONGEST_KEPT: Duration = Duration::from_hours(30 * 24);
const ERROR_CHARACTERS: usize = 500;

/// By task, the oldest first.
#[derive(Default)]
pub(super) struct History(BTreeMap<String, Vec<PastRun>>);

impl History {
    pub async fn load(client: &Client, graph: &GraphCatalog) -> Result<Self, Error> {
        state::load_kind(client, graph, PAST_RUNS).await.map(Self)
    }

    pub fn last_start(&self, task: &Task) -> Option<Moment> {
        let runs = self.0.get(&task.to_string())?;
        runs.iter().rfind(|run| run.outcome != Outcome::Aborted).map(|run| run.started.into())
    }

    /// Each task's last run that succeeded.
    pub fn last_successes(&self) -> Vec<PastRun> {
        let last = self
            .0
            .values()
            .filter_map(|runs| runs.iter().rfind(|it| it.outcome == Outcome::Succeeded));
        last.cloned().collect()
    }

    /// Consecutive idle runs with the same outcome are recorded as one, or they would crowd out the
    /// rest.
    pub fn add(&mut self, mut run: PastRun) -> Entry {
        run.error = run.error.map(|error| error.chars().take(ERROR_CHARACTERS).collect());
        let task = run.task.clone();
        let runs = self.0.entry(task.clone()).or_default();
        let is_idle = |run: &PastRun| run.written + run.removed == 0;
        let is_rare = task == Task::Verify.to_string() && run.outcome != Outcome::Aborted;
        runs.pop_if(|last| {
            let is_alike = (last.outcome, &last.error) == (run.outcome, &run.error);
            is_alike && is_idle(last) && is_idle(&run) && !is_rare
        });
        runs.push(run);
        runs.drain(..runs.len().saturating_sub(RUNS_PER_TASK));
        Entry::of_kind(PAST_RUNS, &task, Some(runs))
    }

    /// Does in memory what an erasure has done to the records, so that no later save undoes that.
    pub fn erase_errors(&mut self, before: Moment) {
        let runs = self.0.values_mut().flatten().filter(|it| Moment::from(it.started) < before);
        runs.filter_map(|it| it.error.as_mut()).for_each(|it| *it = ERASED_ERROR.into());
    }

    /// A task that is still scheduled keeps its last run, from which its next is counted.
    pub fn forget_old(&mut self, schedule: &Schedule, now: Moment) -> Vec<Entry> {
        let mut entries = Vec::new();
        self.0.retain(|name, runs| {
            let is_scheduled = schedule.tasks().any(|(task, _)| task.to_string() == *name);
            let old = runs.iter().take_while(|run| now.since(run.started.into()) > LONGEST_KEPT);
            let old = old.count().min(runs.len().saturating_sub(is_scheduled.into()));
            if old > 0 {
                runs.drain(..old);
                let kept = Some(&*runs).filter(|it| !it.is_empty());
                entries.push(Entry::of_kind(PAST_RUNS, name, kept));
            }
            !runs.is_empty()
        });
        entries
    }
}

#[cfg(test)]
mod tests {
    use super::super::Cadence;
    use super::*;

    const DAY: i64 = 86_400_000;

    fn add(history: &mut History, task: &str, day: i64, outcome: Outcome, written: u64) {
        let (task, started, duration) = (task.into(), Moment(day * DAY).time(), Duration::ZERO);
        history.add(PastRun { task, started, duration, outcome, written, removed: 0, error: None });
    }

    fn days(history: &History, task: &str) -> Vec<i64> {
        let runs = history.0.get(task).into_iter().flatten();
        runs.map(|run| Moment::from(run.started).0 / DAY).collect()
    }

    #[test]
    fn it_keeps_fifty_runs_and_idle_ones_crowd_out_none() {
        let mut history = History::default();
        for day in 0..200 {
            add(&mut history, "refresh", day, Outcome::Succeeded, (day < 100).into());
        }
        assert_eq!(days(&history, "refresh"), (51..100).chain([199]).collect::<Vec<_>>());
    }

    #[test]
    fn an_aborted_run_is_still_owed() {
        let mut history = History::default();
        add(&mut history, "verify", 1, Outcome::Failed, 0);
        add(&mut history, "verify", 2, Outcome::Aborted, 0);
        assert_eq!(history.last_start(&Task::Verify), Some(Moment(DAY)));
    }

    #[test]
    fn old_runs_are_forgotten_but_for_a_scheduled_tasks_last() {
        let mut history = History::default();
        let runs = [("refresh", 1), ("refresh", 20), ("verify", 1), ("verify", 2), ("repair", 1)];
        runs.into_iter().for_each(|(task, day)| add(&mut history, task, day, Outcome::Failed, 1));
        let schedule = Schedule { verify: Cadence::cron("0 0 1 1 *").ok(), ..Schedule::default() };
        assert_eq!(history.forget_old(&schedule, Moment(40 * DAY)).len(), 3);
        let kept = ["refresh", "verify", "repair"].map(|task| days(&history, task));
        assert_eq!(kept, [vec![20], vec![2], vec![]]);
    }
}
