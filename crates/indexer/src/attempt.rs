//! Runs some work under the lease, and tries it again after a transient error.

use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use ontograph_planner::names::LeaseKind;
use tokio_util::sync::CancellationToken;

use crate::client::Client;
use crate::error::Error;
use crate::options::IndexOptions;
use crate::report::{Event, Observer};
use crate::spec::GraphSpec;
use crate::store::{
    GraphCatalog, Holder, Lease, Writer, has_old_format, loans, replicas, upgrade_format,
};
use crate::util::exponential_backoff;

const FIRST_BACKOFF: Duration = Duration::from_millis(250);
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);
/// How long a run that failed may take to stop its statements and give the lease back.
pub(crate) const CLEANUP_TIMEOUT: Duration = Duration::from_secs(10);

/// Decides whether a call is tried again, and waits before that.
pub(crate) struct Retries<'a> {
    options: &'a IndexOptions,
    observer: &'a dyn Observer,
    used: u32,
    started: Instant,
}

impl<'a> Retries<'a> {
    pub fn new(options: &'a IndexOptions, observer: &'a dyn Observer) -> Self {
        Self { options, observer, used: 0, started: Instant::now() }
    }

    /// Waits until no builder is at work, for as long as the call may wait.
    pub async fn await_builder(&self, client: &Client) -> Result<(), Error> {
        let waiting = loans::await_builder(
            client,
            self.started.checked_add(self.options.wait),
            self.observer,
        );
        self.options.cancel.run_until_cancelled(waiting).await.ok_or(Error::Interrupted)?
    }

    /// Returns true, after a pause, if `error` is transient and a retry is left.
    pub async fn wait_after(&mut self, error: Option<&Error>) -> Result<bool, Error> {
        let has_retries = self.used < self.options.retries;
        let Some(error) = error.filter(|it| it.is_transient() && has_retries) else {
            return Ok(false);
        };
        self.used += 1;
        let after = exponential_backoff(FIRST_BACKOFF, LONGEST_BACKOFF, self.used);
        self.observer.observe(Event::Retrying { error, after });
        let pause = self.options.cancel.run_until_cancelled(tokio::time::sleep(after));
        pause.await.map(|()| true).ok_or(Error::Interrupted)
    }
}

/// Takes the lease, renews it during `work`, and releases it. Each call takes a new epoch, which stops
/// whatever an earlier try left running.
pub(crate) async fn under_lease<T>(
    client: &Client,
    holder: &Holder,
    options: &IndexOptions,
    observer: &dyn Observer,
    work: impl AsyncFnOnce(&Writer, GraphCatalog) -> Result<T, Error>,
) -> Result<T, Error> {
    let acquiring = async {
        let client = replicas::on_one_server(client).await?;
        let IndexOptions { lease, wait, .. } = *options;
        let (lease, graph) =
            Lease::acquire(LeaseKind::Writer, &client, holder, lease, wait, observer).await?;
        Ok::<_, Error>((Writer::new(client, lease), graph))
    };
    let (writer, graph) =
        options.cancel.run_until_cancelled(acquiring).await.ok_or(Error::Interrupted)??;
    let working = async {
        let graph = match has_old_format(&graph)? {
            true => Box::pin(upgrade_format(&writer, graph, options.full)).await?,
            false => writer.note_taken_names(graph).await?,
        };
        work(&writer, graph).await
    };
    holding(&writer.lease, options, Parting::Release, working).await
}

/// What becomes of a lease when its work has succeeded.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Parting {
    Release,
    /// Its holder is about to go on under the writer's lease.
    Park,
}

/// Renews the lease during the work, and then parts with it.
pub(crate) async fn holding<T>(
    lease: &Lease,
    options: &IndexOptions,
    parting: Parting,
    working: impl Future<Output = Result<T, Error>>,
) -> Result<T, Error> {
    let done = CancellationToken::new();
    let mut keeping = pin!(lease.keep(&done));
    let outcome = tokio::select! {
        outcome = working => outcome,
        // The successor stops our statements.
        _ = &mut keeping => return Err(Error::LeaseLost),
        () = options.cancel.cancelled() => Err(Error::Interrupted),
    };
    done.cancel();
    if outcome.is_ok() {
        let _ = tokio::time::timeout(CLEANUP_TIMEOUT, keeping).await;
        match parting {
            Parting::Release => lease.release(true).await?,
            Parting::Park => lease.park().await?,
        }
    } else {
        let parting = async {
            let _ = lease.kill_own().await;
            keeping.await?;
            lease.release(false).await
        };
        // If the cleanup fails too, the lease expires and the next holder stops the statements.
        let _ = tokio::time::timeout(CLEANUP_TIMEOUT, parting).await;
    }
    outcome
}

/// What the holder of the lease knows of the graph.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Pause {
    /// The last run died, was interrupted or failed within a batch, so the graph may be half updated.
    pub follows_unfinished_run: bool,
}

pub(crate) async fn pausing_runs<T>(
    spec: &GraphSpec,
    options: &IndexOptions,
    observer: &dyn Observer,
    work: impl AsyncFnOnce(Pause) -> T,
) -> Result<T, Error> {
    options.check()?;
    let client = spec.client();
    // Taking the lease would create the database.
    if !GraphCatalog::read(&client).await?.exists() {
        return Err(client.no_graph());
    }
    let has_lease = AtomicBool::new(false);
    let paused = async |writer: &Writer, _| {
        writer.lease.leave_recovery_to_next();
        has_lease.store(true, Ordering::Relaxed);
        let pause = Pause {
            follows_unfinished_run: writer.lease.follows_unclean_exit
                || writer.lease.is_half_updated.load(Ordering::Relaxed),
        };
        Ok(options.cancel.run_until_cancelled(work(pause)).await)
    };
    // Cancelled work leaves nothing half done, so it must give the lease back as finished.
    let patient = IndexOptions { cancel: CancellationToken::new(), ..options.clone() };
    let cancelled_while_waiting = async {
        options.cancel.cancelled().await;
        if has_lease.load(Ordering::Relaxed) {
            std::future::pending::<()>().await;
        }
    };
    let holder = options.holder();
    tokio::select! {
        done = under_lease(&client, &holder, &patient, observer, paused) => {
            done?.ok_or(Error::Interrupted)
        }
        () = cancelled_while_waiting => Err(Error::Interrupted),
    }
}
