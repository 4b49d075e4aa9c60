//! Turns the scheduler's events into the log, the probes' answers and the metrics.

use std::sync::{Mutex, MutexGuard, PoisonError};

use ontograph_indexer::schedule::{Role, Standing};
use ontograph_indexer::{Event, Observer};
use ontograph_ontology::SchemaVersion;

use super::journal::Journal;
use super::metrics::Metrics;

pub struct Monitor(Mutex<State>);

struct State {
    role: Role,
    obstacle: Option<String>,
    journal: Journal,
    metrics: Metrics,
}

impl Monitor {
    /// `version` is that of this instance's ontology.
    pub fn new(version: SchemaVersion) -> Self {
        let (journal, metrics) = (Journal::new(), Metrics::new(version));
        Self(Mutex::new(State { role: Role::Candidate, obstacle: None, journal, metrics }))
    }

    /// Reports why it is not ready, while no scheduler runs.
    pub fn obstruct(&self, obstacle: &str) {
        self.state().set_obstacle(Some(obstacle.into()), true);
    }

    /// Its role if it is ready, or else the reason why it is not.
    pub fn readiness(&self) -> Result<String, String> {
        self.state().readiness()
    }

    pub fn metrics(&self) -> String {
        let state = self.state();
        state.metrics.encode(state.role == Role::Leader, state.readiness().is_ok())
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn readiness(&self) -> Result<String, String> {
        match (&self.obstacle, &self.role) {
            (Some(obstacle), _) => Err(obstacle.clone()),
            (None, Role::Candidate) => Err("neither leading nor standing by yet".into()),
            (None, Role::Leader) => Ok("leading".into()),
            (None, Role::Standby { leader }) => Ok(format!("standing by for {leader}")),
        }
    }

    fn set_standing(&mut self, Standing { role, obstacle, .. }: &Standing) {
        let is_transient = obstacle.as_ref().is_some_and(|it| it.is_transient());
        self.set_obstacle(obstacle.as_ref().map(ToString::to_string), is_transient);
        if *role == self.role {
            return;
        }
        if self.role == Role::Leader {
            tracing::info!("no longer leading");
            self.metrics.step_down();
        }
        match role {
            Role::Leader => tracing::info!("leading"),
            Role::Standby { leader } => tracing::info!(leader, "standing by"),
            Role::Candidate => {}
        }
        self.role = role.clone();
    }

    fn set_obstacle(&mut self, obstacle: Option<String>, is_transient: bool) {
        match &obstacle {
            _ if obstacle == self.obstacle => {}
            Some(error) if is_transient => tracing::warn!(error, "not ready"),
            Some(error) => tracing::error!(error, "not ready"),
            None => tracing::info!("ready again"),
        }
        self.obstacle = obstacle;
    }
}

impl Observer for Monitor {
    fn observe(&self, event: Event<'_>) {
        let mut state = self.state();
        match event {
            Event::Standing(standing) => state.set_standing(standing),
            Event::Resumed { successes, progress } => state.metrics.resume(successes, progress),
            Event::Vitals(vitals) => state.metrics.set_vitals(vitals),
            Event::Ran(report) => state.metrics.count(report),
            _ => {}
        }
        state.journal.write(&event);
    }
}
