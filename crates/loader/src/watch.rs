//! Follows a load, and can stop it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::Problem;

/// Amounts are bytes of the file as it is stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    Checking {
        done: u64,
        total: u64,
    },
    Sending {
        done: u64,
        total: u64,
    },
    /// The staged rows go into their table. This step cannot be stopped.
    Publishing,
}

#[derive(Clone)]
pub struct Watch {
    listener: Arc<dyn Fn(Progress) + Send + Sync>,
    stopped: Arc<AtomicBool>,
}

impl Watch {
    pub fn new(listener: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        Self { listener: Arc::new(listener), stopped: Arc::default() }
    }

    /// Makes the load fail with [`Problem::Stopped`] at its next safe point.
    pub fn stop(&self) {
        self.stopped.store(true, Ordering::Relaxed);
    }

    pub(super) fn report(&self, progress: Progress) -> Result<(), Problem> {
        if self.stopped.load(Ordering::Relaxed) {
            return Err(Problem::Stopped);
        }
        (self.listener)(progress);
        Ok(())
    }
}

impl Default for Watch {
    fn default() -> Self {
        Self::new(|_| ())
    }
}
