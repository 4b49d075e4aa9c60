//! When the leader starts a rebuild or a migration that its refreshes have left undone.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::Notify;

use super::Moment;
use crate::options::AutoMigration;

/// A build takes the server's time from the refreshes, so one that failed waits this many times as long
/// as it took.
const PAUSE: u32 = 10;
const SHORTEST_PAUSE: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(super) struct Builds {
    asked: Notify,
    phase: Mutex<Phase>,
}

#[derive(Clone, Copy, Default)]
enum Phase {
    #[default]
    Idle,
    Running,
    Resting {
        until: Moment,
        after_migration: bool,
    },
}

impl Builds {
    /// Starts one, unless one is under way or has failed lately.
    pub fn ask(&self, now: Moment) {
        let mut phase = self.phase();
        match *phase {
            Phase::Running => {}
            Phase::Resting { until, .. } if now < until => {}
            Phase::Idle | Phase::Resting { .. } => {
                *phase = Phase::Running;
                self.asked.notify_one();
            }
        }
    }

    pub async fn until_asked(&self) {
        self.asked.notified().await;
    }

    pub fn succeeded(&self) {
        *self.phase() = Phase::Idle;
    }

    pub fn failed(&self, start: Moment, now: Moment, after_migration: bool) {
        let until = now.plus(now.since(start).saturating_mul(PAUSE).max(SHORTEST_PAUSE));
        *self.phase() = Phase::Resting { until, after_migration };
    }

    /// For a run that starts `now`.
    pub fn auto_migration(&self, now: Moment) -> AutoMigration {
        match *self.phase() {
            Phase::Resting { until, after_migration: true } if now < until => {
                AutoMigration::Deferred
            }
            _ => AutoMigration::Allowed,
        }
    }

    fn phase(&self) -> MutexGuard<'_, Phase> {
        self.phase.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
