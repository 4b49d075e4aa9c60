//! The way in: runs under the lease, with retries.

use std::pin::pin;
use std::time::Duration;

use ontograph_ontology::Ontology;
use ontograph_planner::{FOREIGN_ROWS, Layout, PATH_CHANGES, QUEUE, Schema};
use ontograph_warehouse::Warehouse;

use crate::catalog::GraphCatalog;
use crate::client::Client;
use crate::lease::{Holder, Lease, Post};
use crate::run::{self, Effort, Task};
use crate::state::Generation;
use crate::upgrade::Lineage;
use crate::writer::Writer;
use crate::{
    CancellationToken, Cluster, Error, Event, IndexOptions, Observer, RunReport, access, replicas,
    state,
};

const FIRST_BACKOFF: Duration = Duration::from_millis(250);
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);
/// How long a run that failed may take to stop its statements and give the lease back.
const PARTING: Duration = Duration::from_secs(10);

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Databases {
    pub lake: String,
    pub graph: String,
}

impl Databases {
    pub(crate) fn check(&self) -> Result<(), Error> {
        if self.lake == self.graph {
            return Err(Error::SameDatabase(self.graph.clone()));
        }
        Ok(())
    }
}

/// Holds no state of its own: all that it knows between runs is in the graph database.
#[derive(Debug, Clone)]
pub struct Indexer {
    pub(crate) warehouse: Warehouse,
    pub(crate) ontology: Ontology,
    pub(crate) databases: Databases,
    pub(crate) cluster: Option<Cluster>,
    pub(crate) lineage: Lineage,
}

impl Indexer {
    pub fn new(warehouse: Warehouse, ontology: Ontology, databases: Databases) -> Self {
        Self { warehouse, ontology, databases, cluster: None, lineage: Lineage::default() }
    }

    /// Keeps the graph on a cluster. The warehouse must be one of its servers.
    #[must_use]
    pub fn on_cluster(self, cluster: Cluster) -> Self {
        Self { cluster: Some(cluster), ..self }
    }

    /// Creates what is missing and brings the graph up to date. A consumer that fails holds up no
    /// other, and is listed in [`RunReport::failures`].
    pub async fn index(
        &self,
        options: &IndexOptions,
        observer: &dyn Observer,
    ) -> Result<RunReport, Error> {
        let report = self.run(Task::Index, options, observer).await?;
        match report.outdated {
            Some(from) => Box::pin(self.upgrade(from, report, options, observer)).await,
            None => Ok(report),
        }
    }

    /// Only moves the rows whose namespace has moved.
    pub async fn repair(
        &self,
        options: &IndexOptions,
        observer: &dyn Observer,
    ) -> Result<RunReport, Error> {
        self.run(Task::Repair, options, observer).await
    }

    /// Counts its own cost.
    pub(crate) fn client(&self) -> Client {
        Client::new(self.warehouse.clone(), self.databases.clone()).on(self.cluster.clone())
    }

    pub(crate) fn layout(&self, generation: u32) -> Layout {
        let database = self.databases.graph.clone();
        Layout { database, version: self.ontology.version, generation, is_beside: false }
    }

    /// Those in the graph database that this ontology needs, whichever build it gets.
    pub(crate) fn names(&self) -> Vec<String> {
        let (ontology, layout) = (&self.ontology, self.layout(0));
        let Schema { tables, views, .. } = Schema::new(ontology, &layout);
        let own = [QUEUE, PATH_CHANGES, FOREIGN_ROWS, access::RECORD_TABLE, run::WRITES_TABLE];
        (views.into_iter().map(|view| view.name.to_string()))
            .chain(tables.into_iter().map(|(_, table)| table.name))
            .chain(Generation::history(ontology))
            .chain(own.map(String::from))
            .collect()
    }

    pub(crate) async fn run(
        &self,
        task: Task,
        options: &IndexOptions,
        observer: &dyn Observer,
    ) -> Result<RunReport, Error> {
        options.check()?;
        self.databases.check()?;
        let (client, holder, mut effort) =
            (self.client().needing(self.names()), options.holder(), Effort::default());
        let (mut backoff, mut retries) = (FIRST_BACKOFF, options.retries);
        loop {
            let work = async |writer: &Writer, graph| {
                Box::pin(run::run(self, task, options, observer, writer, graph, &mut effort)).await
            };
            let outcome = Box::pin(under_lease(&client, &holder, options, observer, work)).await;
            let passing = match &outcome {
                Ok(report) => report.failures().map(|it| &it.error).find(|it| it.is_transient()),
                Err(error) => Some(error).filter(|error| error.is_transient()),
            };
            let Some(error) = passing.filter(|_| retries > 0) else {
                return outcome.map(|report| RunReport { cost: client.cost(), ..report });
            };
            observer.observe(Event::Retrying { error, after: backoff });
            options
                .cancel
                .run_until_cancelled(tokio::time::sleep(backoff))
                .await
                .ok_or(Error::Interrupted)?;
            (backoff, retries) = ((backoff * 2).min(LONGEST_BACKOFF), retries - 1);
        }
    }
}

/// A retry takes a new epoch, and so stops whatever the failed try left running.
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
            Lease::acquire(Post::Writer, &client, holder, lease, wait, observer).await?;
        Ok::<_, Error>((Writer::new(client, lease), graph))
    };
    let (writer, graph) =
        options.cancel.run_until_cancelled(acquiring).await.ok_or(Error::Interrupted)??;
    let lease = &writer.lease;
    let done = CancellationToken::new();
    let mut keeping = pin!(lease.keep(&done));
    let working = async {
        let graph = match state::is_outdated(&graph)? {
            true => Box::pin(state::upgrade(&writer, graph, options.full)).await?,
            false => writer.learn_taken(graph).await?,
        };
        work(&writer, graph).await
    };
    let outcome = tokio::select! {
        outcome = working => outcome,
        // The successor stops our statements.
        _ = &mut keeping => return Err(Error::LeaseLost),
        () = options.cancel.cancelled() => Err(Error::Interrupted),
    };
    done.cancel();
    if outcome.is_ok() {
        let _ = tokio::time::timeout(PARTING, keeping).await;
        lease.release(true).await?;
    } else {
        let parting = async {
            let _ = lease.kill_own().await;
            keeping.await?;
            lease.release(false).await
        };
        // If this fails too, the lease runs out and the next holder stops the statements.
        let _ = tokio::time::timeout(PARTING, parting).await;
    }
    outcome
}
