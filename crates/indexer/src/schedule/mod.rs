//! Runs tasks on a schedule, one at a time, in whichever instance leads.
//!
//! ```text
//! Scheduler::run:  stand by -> lead: [ wait for the next task -> run it -> record it ] -> resign
//!                                     [ wait until a refresh finds a build due -> build it ]
//! ```

mod agenda;
mod backoff;
mod builds;
mod cadence;
mod history;
mod leader;
mod scheduler;
mod status;
mod task;

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use ontograph_ontology::{Bucket, Ontology, nearest};

use crate::util::{from_millis, millis};

pub use cadence::Cadence;
pub use scheduler::Scheduler;

pub use crate::report::{
    Newest, Outcome, PastRun, PastVerification, Progress, Role, Standing, Task, TaskReport,
    Trouble, Vitals,
};

/// Start from the default, and give a cadence to each task that should run.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Schedule {
    pub refresh: Option<Cadence>,
    pub repair: Option<Cadence>,
    /// The other tasks leave these rollups alone.
    pub rollups: BTreeMap<String, RollupSchedule>,
    pub verify: Option<Cadence>,
    pub cleanup: Option<Cadence>,
}

/// A run takes the invalid buckets that lie wholly between the offsets, counted back from its start.
#[derive(Debug, Clone)]
pub struct RollupSchedule {
    pub cadence: Cadence,
    /// Without one, no bucket is too old.
    pub start_offset: Option<Duration>,
    /// Without one, no bucket is too new.
    pub end_offset: Option<Duration>,
}

#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum InvalidSchedule {
    #[error("nothing is scheduled; give --every, or a `schedule` in ontograph.yaml")]
    Empty,
    #[error("an interval must be longer than 0; write one such as 30s")]
    NoInterval,
    #[error(
        "`{text}` is neither an interval such as 30s, nor a cron expression such as \"0 3 * * *\": {reason}"
    )]
    Unreadable { text: String, reason: String },
    #[error("the cron expression `{0}` names no time that will come; check its day and month")]
    Never(String),
    #[error("the schedule names the rollup `{name}`, which the ontology lacks; {help}")]
    UnknownRollup { name: String, help: String },
    #[error(
        "the offsets of `{rollup}` may hold no whole bucket; make start_offset at least {needed} longer than end_offset"
    )]
    NarrowWindow { rollup: String, needed: &'static str },
}

impl Schedule {
    /// Of tasks that are due at the same moment, the earlier here goes first.
    fn tasks(&self) -> impl Iterator<Item = (Task, &Cadence)> {
        let rollups =
            self.rollups.iter().map(|(name, it)| (Task::Rollup(name.clone()), Some(&it.cadence)));
        [(Task::Refresh, self.refresh.as_ref()), (Task::Repair, self.repair.as_ref())]
            .into_iter()
            .chain(rollups)
            .chain([(Task::Verify, self.verify.as_ref()), (Task::Cleanup, self.cleanup.as_ref())])
            .filter_map(|(task, cadence)| Some((task, cadence?)))
    }

    fn check(&self, ontology: &Ontology) -> Result<(), InvalidSchedule> {
        self.tasks().next().ok_or(InvalidSchedule::Empty)?;
        for (name, schedule) in &self.rollups {
            let Some(rollup) = ontology.rollup(name) else {
                let help = match nearest(name, ontology.rollups.iter().map(|it| it.name.as_str())) {
                    Some(near) => format!("did you mean `{near}`?"),
                    None => "use the stem of a file in its `rollups` folder".into(),
                };
                return Err(InvalidSchedule::UnknownRollup { name: name.clone(), help });
            };
            let (hours, needed) = two_buckets(rollup.bucket);
            if let Some((start, end)) = schedule.start_offset.zip(schedule.end_offset)
                && start.saturating_sub(end) < Duration::from_hours(hours)
            {
                return Err(InvalidSchedule::NarrowWindow { rollup: name.clone(), needed });
            }
        }
        Ok(())
    }
}

/// A window this wide holds a whole bucket, wherever it starts.
fn two_buckets(bucket: Bucket) -> (u64, &'static str) {
    match bucket {
        Bucket::Hour => (2, "2h"),
        Bucket::Day => (2 * 24, "2d"),
        Bucket::Week => (14 * 24, "14d"),
        Bucket::Month => (62 * 24, "62d"),
    }
}

/// Milliseconds since 1970, by this machine's clock.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Moment(i64);

impl Moment {
    const NEVER: Self = Self(i64::MAX);

    fn now() -> Self {
        Self::from(SystemTime::now())
    }

    fn plus(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(millis(duration)))
    }

    fn minus(self, duration: Duration) -> Self {
        Self(self.0.saturating_sub(millis(duration)))
    }

    fn since(self, earlier: Self) -> Duration {
        from_millis(self.0.saturating_sub(earlier.0))
    }

    fn time(self) -> SystemTime {
        SystemTime::UNIX_EPOCH + self.since(Self(0))
    }
}

impl From<SystemTime> for Moment {
    fn from(time: SystemTime) -> Self {
        Self(millis(time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default()))
    }
}
