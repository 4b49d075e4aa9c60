//! Which task runs next, and when. It reads no clock.

use super::backoff::Backoffs;
use super::cadence::Cadence;
use super::{Moment, Schedule, backoff};
use crate::error::Error;
use crate::report::Task;

/// Each task has one due time, so the runs that it missed cannot pile up.
pub(super) struct Agenda(Vec<ScheduledTask>);

pub(super) struct ScheduledTask {
    pub task: Task,
    pub backoffs: Backoffs,
    cadence: Cadence,
    due: Moment,
    /// The start of the run from which `due` was counted.
    counted_from: Moment,
    /// The runs in a row that ended in an error.
    errors: u32,
}

impl Agenda {
    /// Goes on from each task's last start, whichever instance made it.
    pub fn new(
        schedule: &Schedule,
        last_start: impl Fn(&Task) -> Option<Moment>,
        now: Moment,
    ) -> Self {
        let slots = schedule.tasks().map(|(task, cadence)| {
            let last = last_start(&task);
            let due = match last {
                Some(last) => cadence.after(last),
                // The other tasks need a graph.
                None if task == Task::Refresh => now,
                None => cadence.first(now),
            };
            let (cadence, counted_from) = (cadence.clone(), last.unwrap_or(now));
            let backoffs = Backoffs::default();
            ScheduledTask { task, backoffs, cadence, due, counted_from, errors: 0 }
        });
        Self(slots.collect())
    }

    /// The one that has been due the longest, so that a slow task starves no other.
    pub fn next(&mut self, now: Moment) -> Option<&mut ScheduledTask> {
        self.0.iter_mut().min_by_key(|slot| slot.due(now))
    }
}

impl ScheduledTask {
    /// A clock that was set back must not hold a task up until it has come round again.
    pub fn due(&self, now: Moment) -> Moment {
        if now < self.counted_from { now } else { self.due }
    }

    /// After a run that came to its end, even if some consumers failed.
    pub fn ended(&mut self, start: Moment) {
        let retry = self.backoffs.first_retry().unwrap_or(Moment::NEVER);
        (self.due, self.counted_from, self.errors) =
            (self.cadence.after(start).min(retry), start, 0);
    }

    /// After a run that ended in an error. It is repeated early only if the error is transient.
    pub fn failed(&mut self, error: &Error, start: Moment, now: Moment) {
        self.errors = self.errors.saturating_add(1);
        let retry = now.plus(backoff::pause(error, self.errors));
        self.due = if error.is_transient() { retry } else { retry.max(self.cadence.after(start)) };
        self.counted_from = start;
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::super::backoff::tests::outage;
    use super::*;

    const HOUR: i64 = 3600;

    fn at(seconds: i64) -> Moment {
        Moment(seconds * 1000)
    }

    fn schedule(refresh_seconds: u64, verify: &str) -> Schedule {
        Schedule {
            refresh: Cadence::every(Duration::from_secs(refresh_seconds)).ok(),
            verify: Cadence::cron(verify).ok(),
            ..Schedule::default()
        }
    }

    /// Each run as `task@second`, where they take these many seconds.
    fn play(agenda: &mut Agenda, mut now: Moment, lengths: &[u64]) -> String {
        let runs = lengths.iter().map(|length| {
            let slot = agenda.next(now).unwrap();
            let start = slot.due(now).max(now);
            slot.ended(start);
            now = start.plus(Duration::from_secs(*length));
            format!("{}@{}", slot.task, start.0 / 1000)
        });
        runs.collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn missed_runs_become_one() {
        let mut agenda = Agenda::new(&schedule(10, "0 3 * * *"), |_| None, at(0));
        let runs = play(&mut agenda, at(0), &[1, 95, 1, 1]);
        assert_eq!(runs, "refresh@0 refresh@10 refresh@105 refresh@115");
    }

    #[test]
    fn a_task_that_is_always_late_starves_no_other() {
        let mut agenda = Agenda::new(&schedule(1, "* * * * *"), |_| None, at(0));
        let runs = play(&mut agenda, at(0), &[40, 40, 40, 5, 40]);
        assert_eq!(runs, "refresh@0 refresh@40 refresh@80 verify@120 refresh@125");
    }

    #[test]
    fn a_new_leader_goes_on_from_the_last_starts() {
        let (schedule, now) = (schedule(24 * 3600, "0 3 * * *"), at(100 * HOUR));
        let last = |task: &Task| Some(at(HOUR * if *task == Task::Verify { 3 } else { 90 }));
        let runs = play(&mut Agenda::new(&schedule, last, now), now, &[1, 1, 1]);
        let [missed, refresh, verify] = [100, 114, 123].map(|hours| hours * HOUR);
        assert_eq!(runs, format!("verify@{missed} refresh@{refresh} verify@{verify}"));
    }

    #[test]
    fn a_clock_that_is_set_back_stops_nothing() {
        let mut agenda = Agenda::new(&schedule(10, "0 3 * * *"), |_| Some(at(HOUR)), at(0));
        assert_eq!(play(&mut agenda, at(0), &[1, 1, 1]), "refresh@0 verify@1 refresh@10");
    }

    #[test]
    fn only_an_error_that_may_pass_is_tried_again_before_its_time() {
        for (error, due) in [(outage(), Moment(5250)), (Error::NoPreviousVersion, at(60))] {
            let mut agenda = Agenda::new(&schedule(60, "0 3 * * *"), |_| None, at(0));
            agenda.next(at(0)).unwrap().failed(&error, at(0), at(5));
            assert_eq!(agenda.next(at(5)).unwrap().due(at(5)), due);
        }
    }
}
