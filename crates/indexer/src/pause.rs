//! Keeps the graph still for a reader, by holding its lease.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::catalog::GraphCatalog;
use crate::indexer::under_lease;
use crate::writer::Writer;
use crate::{CancellationToken, Error, IndexOptions, Indexer, Observer};

/// What the holder of the lease knows of the graph.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Pause {
    /// The last run died, was interrupted or failed within a batch, so the graph may be half updated.
    pub follows_unfinished_run: bool,
}

impl Indexer {
    /// Waits for a run to end, and lets none start until `work` has. Of the options it uses `wait`,
    /// `lease` and `cancel`.
    pub async fn pausing_runs<T>(
        &self,
        options: &IndexOptions,
        observer: &dyn Observer,
        work: impl AsyncFnOnce(Pause) -> T,
    ) -> Result<T, Error> {
        options.check()?;
        let client = self.client();
        // Taking the lease would create the database.
        if !GraphCatalog::read(&client).await?.exists() {
            return Err(Error::NoGraph { database: self.databases.graph.clone() });
        }
        let has_lease = AtomicBool::new(false);
        let paused = async |writer: &Writer, _| {
            writer.lease.tidies_nothing();
            has_lease.store(true, Ordering::Relaxed);
            let pause = Pause {
                follows_unfinished_run: writer.lease.follows_untidy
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
}
