//! One instance's life: it stands by until it can lead, and leads until it must stop.

use std::pin::pin;
use std::time::Duration;

use ontograph_ontology::Ontology;
use ontograph_planner::names::LeaseKind;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::leader::Leader;
use super::status::StatusReporter;
use super::{InvalidSchedule, Schedule};
use crate::client::Client;
use crate::error::Error;
use crate::indexer::Indexer;
use crate::options::IndexOptions;
use crate::report::{Observer, Role, Silent};
use crate::store::{GraphCatalog, Holder, Lease, State, Writer};

/// How often an instance that does not lead asks whether it can.
const ELECTION_INTERVAL: Duration = Duration::from_secs(1);
/// How long each step of giving up the lead may take. After that the lease just runs out.
const CLEANUP_TIMEOUT: Duration = Duration::from_secs(5);

/// Of all schedulers of a graph one leads, and runs the tasks. It holds the graph's lease only
/// during a run, so other commands get their turn.
#[derive(Debug)]
pub struct Scheduler {
    schedule: Schedule,
    options: IndexOptions,
    holder: Holder,
}

impl Scheduler {
    /// Takes only the limits from `limits`: not the options that choose the work, nor `wait` or
    /// `retries`.
    pub fn new(
        schedule: Schedule,
        ontology: &Ontology,
        limits: &IndexOptions,
    ) -> Result<Self, InvalidSchedule> {
        schedule.check(ontology)?;
        let holder = Holder::this_call();
        let options = IndexOptions {
            deferred_rollups: schedule.rollups.keys().cloned().collect(),
            lake_repairs: limits.lake_repairs.clone(),
            wait: Duration::MAX,
            // The agenda tries again, and lets other tasks in between.
            retries: 0,
            // After an outage, a run need not wait for the lease that the last could not give back.
            holder: Some(holder.clone()),
            defers_builds: true,
            ..limits.limits()
        };
        Ok(Self { schedule, options, holder })
    }

    /// Goes on until `stop` is cancelled, and fails only for a wrong call. It can then be called
    /// again, with an indexer that reaches the same graph at another address.
    pub async fn run(
        &mut self,
        indexer: &Indexer,
        stop: &CancellationToken,
        observer: &dyn Observer,
    ) -> Result<(), Error> {
        self.options.check()?;
        indexer.spec.databases.check()?;
        let (client, reporter) = (indexer.spec.client(), StatusReporter::new(observer));
        while let Some(election) =
            stop.run_until_cancelled(self.try_to_lead(indexer, &client)).await
        {
            match election {
                Ok((lease, graph)) => {
                    reporter.set_role(Role::Leader);
                    let writer = Writer::new(client.clone(), lease);
                    let ended = self.lead(indexer, &writer, &graph, stop, &reporter).await;
                    reporter.stepped_down(ended.err());
                }
                Err(Error::Busy { holder }) => reporter.set_role(Role::Standby { leader: holder }),
                Err(error) => reporter.stepped_down(Some(error)),
            }
            stop.run_until_cancelled(sleep(ELECTION_INTERVAL)).await;
        }
        Ok(())
    }

    /// An instance whose ontology or cluster does not fit the graph must not keep out one whose does.
    async fn try_to_lead(
        &self,
        indexer: &Indexer,
        client: &Client,
    ) -> Result<(Lease, GraphCatalog), Error> {
        let state = State::load(client, &GraphCatalog::read(client).await?).await?;
        let predecessor = indexer.spec.predecessor(&state)?.map(|(version, _)| version);
        let own = predecessor.unwrap_or(indexer.spec.ontology.version.0);
        if let Some(graph) = state.head.published.filter(|_| predecessor.is_none()) {
            if graph != own {
                return Err(Error::OtherVersion { graph, ontology: own });
            }
            if let Some(build) = state.current(own)
                && !build.serves(client, &indexer.spec.ontology).await?
            {
                return Err(build.refusal(client, &indexer.spec.ontology).await);
            }
        }
        if let Some(build) = state.current(own) {
            // A new client, since the cluster may have changed since this one asked.
            indexer.spec.client().require_layout(&build.shard_layout, false).await?;
        }
        let (holder, duration) = (&self.holder, self.options.lease);
        Lease::acquire(LeaseKind::Scheduler, client, holder, duration, Duration::ZERO, &Silent)
            .await
    }

    async fn lead(
        &self,
        indexer: &Indexer,
        writer: &Writer,
        graph: &GraphCatalog,
        stop: &CancellationToken,
        reporter: &StatusReporter<'_>,
    ) -> Result<(), Error> {
        let (lease, over) = (&writer.lease, stop.child_token());
        let options = IndexOptions { cancel: over.clone(), ..self.options.clone() };
        let leader =
            Leader { schedule: &self.schedule, options: &options, indexer, writer, reporter };
        let mut serving = pin!(leader.serve(graph));
        let done = CancellationToken::new();
        let mut renewing = pin!(self.renew(lease, &done, reporter));
        let ended = tokio::select! {
            ended = &mut serving => ended,
            () = &mut renewing => {
                // The run must still stop its statements, and give the graph's lease back.
                over.cancel();
                return serving.await;
            }
        };
        // A renewal that is on its way would undo the release.
        done.cancel();
        let _ = timeout(CLEANUP_TIMEOUT, renewing).await;
        let _ = timeout(CLEANUP_TIMEOUT, lease.release(true)).await;
        ended
    }

    /// Until it is `done`, or the lead is lost. Between rare runs, only this notices an outage.
    async fn renew(&self, lease: &Lease, done: &CancellationToken, reporter: &StatusReporter<'_>) {
        while done.run_until_cancelled(sleep(self.options.lease / 3)).await.is_some() {
            match lease.renew().await {
                Ok(()) => reporter.server_answered(),
                Err(error) if error.is_transient() => reporter.set_obstacle(Some(&error)),
                // The next election tells a successor from a lost grant or a dropped graph.
                Err(_) => return,
            }
        }
    }
}
