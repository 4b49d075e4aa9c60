//! How long what has failed is left alone.

use std::collections::BTreeMap;
use std::time::Duration;

use super::Moment;
use crate::error::{Error, Failure};
use crate::util::exponential_backoff;

/// The pause doubles with each error in a row. It stays short during an outage, since asking a server
/// that is down costs nothing.
pub(super) fn pause(error: &Error, errors: u32) -> Duration {
    let (first, longest) = match error.is_transient() && error.ends_the_run() {
        true => (Duration::from_millis(250), Duration::from_secs(5)),
        false => (Duration::from_secs(2), Duration::from_mins(5)),
    };
    exponential_backoff(first, longest, errors)
}

/// The consumers that failed in a task's last run.
#[derive(Default)]
pub(super) struct Backoffs(BTreeMap<String, Backoff>);

struct Backoff {
    error: Error,
    errors: u32,
    until: Moment,
}

impl Backoffs {
    /// Those that a run which starts now leaves out, each with its error.
    pub fn at(&self, start: Moment) -> BTreeMap<String, Error> {
        let backing_off = self.0.iter().filter(|(_, it)| it.until > start && is_its_own(&it.error));
        backing_off.map(|(name, backoff)| (name.clone(), backoff.error.clone())).collect()
    }

    /// Records all failures of a run, and returns those that are new.
    pub fn note<'a>(
        &mut self,
        failures: impl Iterator<Item = &'a Failure>,
        start: Moment,
        now: Moment,
    ) -> Vec<Failure> {
        let (mut before, mut new_failures) = (std::mem::take(&mut self.0), Vec::new());
        for failure in failures {
            let backoff = match before.remove(&failure.consumer) {
                Some(backoff)
                    if backoff.until > start && is_same(&backoff.error, &failure.error) =>
                {
                    backoff
                }
                earlier => {
                    new_failures.push(failure.clone());
                    let errors = earlier.map_or(1, |backoff| backoff.errors.saturating_add(1));
                    let until = now.plus(pause(&failure.error, errors));
                    Backoff { error: failure.error.clone(), errors, until }
                }
            };
            self.0.insert(failure.consumer.clone(), backoff);
        }
        new_failures
    }

    /// An error that may pass is worth a run before the task's next.
    pub fn first_retry(&self) -> Option<Moment> {
        self.0.values().filter(|it| it.error.is_transient()).map(|it| it.until).min()
    }
}

/// Whether the error is worth a backoff. The others are found without a statement, and may end at any
/// moment.
fn is_its_own(error: &Error) -> bool {
    !matches!(error, Error::Needs(_) | Error::AwaitsRebuild | Error::Plan(_))
}

fn is_same(one: &Error, other: &Error) -> bool {
    one.to_string() == other.to_string()
}

#[cfg(test)]
pub(super) mod tests {
    use ontograph_warehouse::Error::{Server, Unreachable};

    use super::*;

    pub fn outage() -> Error {
        Unreachable { address: String::new(), reason: String::new() }.into()
    }

    /// The seconds at which a consumer that always fails is tried, with a run in each second.
    fn tries(error: Error, seconds: i64) -> Vec<i64> {
        let (mut backoffs, failure) =
            (Backoffs::default(), Failure { consumer: "Job".into(), error });
        let is_tried = |second: &i64| {
            let now = Moment(second * 1000);
            let is_tried = backoffs.at(now).is_empty();
            backoffs.note([&failure].into_iter(), now, now);
            is_tried
        };
        (0..seconds).filter(is_tried).collect()
    }

    #[test]
    fn a_failing_consumer_rests_twice_as_long_each_time_up_to_five_minutes() {
        let error = Server { code: 395, message: String::new() }.into();
        assert_eq!(tries(error, 1200), [0, 2, 6, 14, 30, 62, 126, 254, 510, 810, 1110]);
    }

    #[test]
    fn one_that_only_waits_for_another_does_not_rest() {
        assert_eq!(tries(Error::Needs("paths".into()), 4), [0, 1, 2, 3]);
    }

    #[test]
    fn a_server_that_is_away_for_long_is_still_asked_often() {
        assert_eq!(pause(&outage(), u32::MAX), Duration::from_secs(5));
    }
}
