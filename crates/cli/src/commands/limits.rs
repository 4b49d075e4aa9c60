//! The flags that several commands share, which bound a run's work.

use std::time::Duration;

use ontograph_indexer::{IndexOptions, Share};

use crate::context::Context;
use crate::failure::Failure;
use crate::{duration, signals};

#[derive(clap::Args)]
#[command(next_help_heading = "Limits")]
pub struct Limits {
    #[command(flatten)]
    batches: Batches,
    /// Let this consumer remove more than `max_removed` allows, this once. Can be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    accept_removals: Vec<String>,
    /// How long to wait for another run; 0 fails at once [default: 15m]
    #[arg(long, value_name = "TIME", value_parser = duration::parse)]
    wait: Option<Duration>,
    /// How long the lease outlives a run that dies on another host [default: 30s]
    #[arg(long, value_name = "TIME", value_parser = duration::parse)]
    lease: Option<Duration>,
    /// How often to try again after an error that may pass [default: 6]
    #[arg(long, value_name = "N")]
    retries: Option<u32>,
}

#[derive(clap::Args)]
pub struct Batches {
    /// The most keys in a batch [default: 250000]
    #[arg(long, value_name = "N")]
    batch_rows: Option<u64>,
    /// How many batches of moved rows to work on at once, split by namespace [default: 1]
    #[arg(long, value_name = "N")]
    workers: Option<u64>,
    /// Hold a consumer whose run would remove more than this share of its rows, such as 20%
    #[arg(long, value_name = "SHARE")]
    max_removed: Option<Share>,
}

#[derive(clap::Args)]
pub struct Lookback {
    /// Read a large view or Distributed table only this far back, and accept late rows
    #[arg(long, value_name = "TIME", value_parser = duration::parse)]
    lookback: Option<Duration>,
    /// With --lookback, how often to compare such a source as a whole [default: 24h]
    #[arg(long, value_name = "TIME", value_parser = duration::parse)]
    compare_every: Option<Duration>,
}

impl Limits {
    /// From here on, Ctrl-C and SIGTERM stop the run cleanly.
    pub fn options(&self, context: &Context) -> Result<IndexOptions, Failure> {
        let mut options = IndexOptions::default();
        self.batches.apply(&mut options, context);
        options.accept_removals.clone_from(&self.accept_removals);
        options.wait = self.wait.unwrap_or(options.wait);
        options.lease = self.lease.unwrap_or(options.lease);
        options.retries = self.retries.unwrap_or(options.retries);
        options.cancel = signals::cancellation()?;
        Ok(options)
    }
}

impl Batches {
    pub fn apply(&self, options: &mut IndexOptions, context: &Context) {
        options.max_removed = self.max_removed.or(context.settings.max_removed);
        options.batch_rows = self.batch_rows.unwrap_or(options.batch_rows);
        options.workers = self.workers.unwrap_or(options.workers);
    }
}

impl Lookback {
    pub fn apply(&self, options: &mut IndexOptions) {
        options.lookback = self.lookback;
        options.compare_every = self.compare_every.unwrap_or(options.compare_every);
    }
}
