//! How often a task runs.

use std::time::Duration;

use chrono::DateTime;
use croner::Cron;

use super::{InvalidSchedule, Moment};

#[derive(Debug, Clone)]
pub struct Cadence(Rule);

#[derive(Debug, Clone)]
enum Rule {
    Every(Duration),
    Cron(Box<Cron>),
}

impl Cadence {
    /// From the start of one run to the start of the next.
    pub fn every(interval: Duration) -> Result<Self, InvalidSchedule> {
        if interval.is_zero() {
            return Err(InvalidSchedule::NoInterval);
        }
        Ok(Self(Rule::Every(interval)))
    }

    /// In UTC. It has five fields, or six with the seconds first.
    pub fn cron(text: &str) -> Result<Self, InvalidSchedule> {
        let cron = text.parse::<Cron>().map_err(|error| InvalidSchedule::Unreadable {
            text: text.into(),
            reason: error.to_string(),
        })?;
        let cadence = Self(Rule::Cron(Box::new(cron)));
        if cadence.after(Moment::now()) == Moment::NEVER {
            return Err(InvalidSchedule::Never(text.into()));
        }
        Ok(cadence)
    }

    /// When a task that has never run is due.
    pub(super) fn first(&self, now: Moment) -> Moment {
        match self.0 {
            Rule::Every(_) => now,
            Rule::Cron(_) => self.after(now),
        }
    }

    pub(super) fn after(&self, start: Moment) -> Moment {
        match &self.0 {
            Rule::Every(interval) => start.plus(*interval),
            Rule::Cron(cron) => DateTime::from_timestamp(start.0.div_euclid(1000), 0)
                .and_then(|second| cron.find_next_occurrence(&second, false).ok())
                .map_or(Moment::NEVER, |next| Moment(next.timestamp_millis())),
        }
    }
}
