//! Whether an instance leads, what keeps it from its work, and how up to date each consumer is.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use super::{Moment, Schedule};
use crate::error::Error;
use crate::report::{ConsumerLag, Event, Observer, Progress, Role, Standing, Task};

/// Tells the observer of each change in the standing, and of nothing twice.
pub(super) struct StatusReporter<'a> {
    pub observer: &'a dyn Observer,
    standing: Mutex<Standing>,
}

impl<'a> StatusReporter<'a> {
    pub fn new(observer: &'a dyn Observer) -> Self {
        Self { observer, standing: Mutex::default() }
    }

    pub fn set_role(&self, role: Role) {
        self.change(|standing| *standing = Standing { role, obstacle: None });
    }

    pub fn stepped_down(&self, obstacle: Option<Error>) {
        self.change(|standing| *standing = Standing { role: Role::Candidate, obstacle });
    }

    pub fn set_obstacle(&self, obstacle: Option<&Error>) {
        self.change(|standing| standing.obstacle = obstacle.cloned());
    }

    /// Clears a transient obstacle. Any other stays.
    pub fn server_answered(&self) {
        self.change(|standing| drop(standing.obstacle.take_if(|it| it.is_transient())));
    }

    fn change(&self, change: impl FnOnce(&mut Standing)) {
        let mut standing = self.standing.lock().unwrap_or_else(PoisonError::into_inner);
        let told = |it: &Standing| (it.role.clone(), it.obstacle.as_ref().map(Error::to_string));
        let before = told(&standing);
        change(&mut standing);
        if told(&standing) != before {
            self.observer.observe(Event::Standing(&standing));
        }
    }
}

/// When each consumer was last known to be up to date.
#[derive(Default)]
pub(super) struct Freshness(BTreeMap<String, Moment>);

impl Freshness {
    pub fn after_run(
        &mut self,
        schedule: &Schedule,
        task: &Task,
        start: Moment,
        lags: &[ConsumerLag],
    ) -> Vec<Progress> {
        let progress = lags.iter().map(|lag| {
            let name = &lag.consumer;
            // What a rollup's offsets leave out is no lag, or it would never catch up.
            let is_current = match task {
                Task::Rollup(own) => own == name && !lag.has_failed,
                _ => !lag.is_behind,
            };
            let logged = lag.pending_since.filter(|_| !schedule.rollups.contains_key(name));
            // A new leader knows only what the records say.
            let recorded = logged.or(lag.last_run).map_or(start, Moment).min(start);
            let as_of = self.0.entry(name.clone()).or_insert(recorded);
            if is_current {
                *as_of = start;
            }
            let (consumer, current_as_of) = (name.clone(), as_of.time());
            let cadence =
                schedule.rollups.get(name).map(|it| &it.cadence).or(schedule.refresh.as_ref());
            let interval = cadence.map(|it| it.after(*as_of).since(*as_of)).unwrap_or_default();
            Progress { consumer, current_as_of, pending_ranges: lag.ranges, interval }
        });
        progress.collect()
    }
}
