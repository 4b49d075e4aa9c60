//! Hears the scheduler, and keeps what the log, the probes and the metrics say of it.

use std::sync::{Mutex, MutexGuard, PoisonError};

use ontograph_indexer::schedule::{Role, Standing};
use ontograph_indexer::{Event, Observer};

use super::journal::Journal;
use super::metrics::Metrics;

pub struct Monitor(Mutex<Known>);

struct Known {
    role: Role,
    obstacle: Option<String>,
    journal: Journal,
    metrics: Metrics,
}

impl Monitor {
    pub fn new() -> Self {
        let (journal, metrics) = (Journal::new(), Metrics::new());
        Self(Mutex::new(Known { role: Role::Candidate, obstacle: None, journal, metrics }))
    }

    /// For trouble while no scheduler runs.
    pub fn obstruct(&self, obstacle: &str) {
        self.known().set_obstacle(Some(obstacle.into()), true);
    }

    /// What it does, or why it cannot.
    pub fn readiness(&self) -> Result<String, String> {
        self.known().readiness()
    }

    pub fn metrics(&self) -> String {
        let known = self.known();
        known.metrics.encode(known.role == Role::Leader, known.readiness().is_ok())
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Known {
    fn readiness(&self) -> Result<String, String> {
        match (&self.obstacle, &self.role) {
            (Some(obstacle), _) => Err(obstacle.clone()),
            (None, Role::Candidate) => Err("neither leading nor standing by yet".into()),
            (None, Role::Leader) => Ok("leading".into()),
            (None, Role::Standby { leader }) => Ok(format!("standing by for {leader}")),
        }
    }

    fn stand(&mut self, Standing { role, obstacle, .. }: &Standing) {
        let may_pass = obstacle.as_ref().is_some_and(|it| it.is_transient());
        self.set_obstacle(obstacle.as_ref().map(ToString::to_string), may_pass);
        if *role == self.role {
            return;
        }
        if self.role == Role::Leader {
            tracing::info!("no longer leading");
            self.metrics.forget_progress();
        }
        match role {
            Role::Leader => tracing::info!("leading"),
            Role::Standby { leader } => tracing::info!(leader, "standing by"),
            Role::Candidate => {}
        }
        self.role = role.clone();
    }

    fn set_obstacle(&mut self, obstacle: Option<String>, may_pass: bool) {
        match &obstacle {
            _ if obstacle == self.obstacle => {}
            Some(error) if may_pass => tracing::warn!(error, "not ready"),
            Some(error) => tracing::error!(error, "not ready"),
            None => tracing::info!("ready again"),
        }
        self.obstacle = obstacle;
    }
}

impl Observer for Monitor {
    fn observe(&self, event: Event<'_>) {
        let mut known = self.known();
        match event {
            Event::Standing(standing) => known.stand(standing),
            Event::Ran(report) => known.metrics.count(report),
            _ => {}
        }
        known.journal.write(&event);
    }
}
