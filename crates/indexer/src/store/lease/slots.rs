//! Names a lease's statements, so that they can be stopped. `KILL QUERY` needs a grant on
//! `system.processes`, but anyone may replace a statement of their own whose `query_id` they know.
//! So an epoch has only a few ids, which its statements take in turn.

use std::collections::VecDeque;
use std::sync::{Mutex, PoisonError};

use futures_util::future::try_join_all;
use ontograph_planner::Topology;
use ontograph_planner::emit::store;
use ontograph_planner::names::LeaseKind;
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::client::{Client, Request};
use crate::error::Error;

/// The most statements that a run has on the server at once. A successor relies on it.
const SLOTS: usize = 16;
const LONGEST_STOP_MILLIS: u32 = 60_000;

#[derive(Debug)]
pub(super) struct Slots {
    prefix: String,
    free: Mutex<VecDeque<usize>>,
    permits: Semaphore,
    /// For each statement, if it may not have as many as the profile gives.
    threads: Option<u64>,
}

/// Hold it until the statement has ended.
pub(crate) struct Slot<'a> {
    slots: &'a Slots,
    number: usize,
    _permit: Option<SemaphorePermit<'a>>,
}

impl Slots {
    pub fn new(kind: LeaseKind, client: &Client, epoch: u32) -> Self {
        let graph = &client.databases.graph;
        let program = match kind {
            LeaseKind::Writer => "ontograph",
            LeaseKind::Scheduler => "ontograph-scheduler",
            LeaseKind::Builder => "ontograph-builder",
        };
        Self {
            prefix: format!("{program}:{graph}:{epoch}:"),
            free: Mutex::new((0..SLOTS).collect()),
            permits: Semaphore::new(if client.topology.has_keeper_tables() { 1 } else { SLOTS }),
            threads: None,
        }
    }

    /// Lets one statement run at a time, on this many threads.
    pub fn limited_to(self, threads: u64) -> Self {
        Self { permits: Semaphore::new(1), threads: Some(threads), ..self }
    }

    pub async fn take(&self) -> Slot<'_> {
        // Nothing closes the semaphore, and each permit stands for a free number.
        let _permit = self.permits.acquire().await.ok();
        let number = self.free.lock().unwrap_or_else(PoisonError::into_inner).pop_front();
        Slot { slots: self, number: number.unwrap_or_default(), _permit }
    }

    /// Returns once none of the epoch's statements runs any more.
    pub async fn stop_all(&self, client: &Client) -> Result<(), Error> {
        let kill = client.topology.kill((0..SLOTS).map(|number| self.id(number)));
        match client.define(kill, |it| it).await {
            // Replacing a statement reaches only this server.
            Err(error) if error.is_denied() && client.topology == Topology::Single => {}
            killed => return killed,
        }
        let replace = |number| client.execute(self.name(store::nothing().into(), number));
        try_join_all((0..SLOTS).map(replace)).await.map(drop)
    }

    fn id(&self, number: usize) -> String {
        format!("{}{number}", self.prefix)
    }

    /// Replacing also waits for an id that the server keeps for a moment after its answer.
    fn name(&self, statement: Request, number: usize) -> Request {
        let statement =
            self.threads.into_iter().fold(statement, |it, n| it.tuning("max_threads", n));
        statement
            .id(self.id(number))
            .setting("replace_running_query", 1)
            .setting("replace_running_query_max_wait_ms", LONGEST_STOP_MILLIS)
    }
}

impl Slot<'_> {
    pub fn name(&self, statement: impl Into<Request>) -> Request {
        self.slots.name(statement.into(), self.number)
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        self.slots.free.lock().unwrap_or_else(PoisonError::into_inner).push_back(self.number);
    }
}
