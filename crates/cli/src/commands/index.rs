//! `ontograph index` and `ontograph repair`

use std::time::Duration;

use ontograph_indexer::{CancellationToken, IndexOptions, Watermark};
use tokio::signal::unix::{SignalKind, signal};

use crate::context::Context;
use crate::duration;
use crate::failure::Failure;
use crate::output::{self, Format, RunDisplay};

#[derive(clap::Args)]
pub struct Arguments {
    /// Build the graph again, while readers keep the old one
    #[arg(long, conflicts_with_all = ["from", "to"])]
    full: bool,
    /// Refresh only this node type, relationship, rollup or lake table. Can be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    only: Vec<String>,
    /// Refresh only the watermarks and buckets from this time or number on
    #[arg(long, value_name = "T", allow_negative_numbers = true)]
    from: Option<Watermark>,
    /// Refresh only the watermarks and buckets before this time or number
    #[arg(long, value_name = "T", allow_negative_numbers = true)]
    to: Option<Watermark>,
    /// Remove all tombstones now
    #[arg(long)]
    purge: bool,
    /// Let tenants see all that the ontology allows, where the graph has kept stricter rules
    #[arg(long)]
    loosen_rules: bool,
    /// Read a large view or Distributed table only this far back, and accept late rows
    #[arg(long, value_name = "TIME", value_parser = duration::parse)]
    lookback: Option<Duration>,
    /// With --lookback, how often to compare such a source as a whole [default: 24h]
    #[arg(long, value_name = "TIME", value_parser = duration::parse)]
    compare_every: Option<Duration>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    limits: Limits,
}

#[derive(clap::Args)]
pub struct RepairArguments {
    /// List the moves and how many rows each touches, and write nothing
    #[arg(long)]
    dry_run: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    limits: Limits,
}

/// For every command that writes the graph.
#[derive(clap::Args)]
#[command(next_help_heading = "Limits")]
pub struct Limits {
    /// The most keys in a batch [default: 250000]
    #[arg(long, value_name = "N")]
    batch_rows: Option<u64>,
    /// How many batches of moved rows to work on at once, split by namespace [default: 1]
    #[arg(long, value_name = "N")]
    workers: Option<u64>,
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

impl Limits {
    /// From here on, Ctrl-C and SIGTERM stop the run cleanly.
    pub fn options(&self) -> Result<IndexOptions, Failure> {
        let mut options = IndexOptions::default();
        options.batch_rows = self.batch_rows.unwrap_or(options.batch_rows);
        options.workers = self.workers.unwrap_or(options.workers);
        options.wait = self.wait.unwrap_or(options.wait);
        options.lease = self.lease.unwrap_or(options.lease);
        options.retries = self.retries.unwrap_or(options.retries);
        options.cancel = cancelled_by_signals()?;
        Ok(options)
    }
}

pub fn cancelled_by_signals() -> std::io::Result<CancellationToken> {
    let token = CancellationToken::new();
    for kind in [SignalKind::interrupt(), SignalKind::terminate()] {
        let (mut signals, token) = (signal(kind)?, token.clone());
        tokio::spawn(async move {
            signals.recv().await;
            token.cancel();
        });
    }
    Ok(token)
}

pub async fn run(arguments: Arguments, context: &Context) -> Result<(), Failure> {
    let indexer = context.indexer().await?;
    let mut options = arguments.limits.options()?;
    (options.full, options.only, options.purge) = (arguments.full, arguments.only, arguments.purge);
    options.lake_repairs.clone_from(&context.settings.lake_repairs);
    options.loosen_rules = arguments.loosen_rules;
    (options.from, options.to) = (arguments.from, arguments.to);
    options.lookback = arguments.lookback;
    options.compare_every = arguments.compare_every.unwrap_or(options.compare_every);
    let display = RunDisplay::new(&context.console);
    let report = indexer.index(&options, &display).await?;
    display.finish(&report, arguments.format)
}

pub async fn repair(arguments: RepairArguments, context: &Context) -> Result<(), Failure> {
    let indexer = context.indexer().await?;
    let mut options = arguments.limits.options()?;
    options.lake_repairs.clone_from(&context.settings.lake_repairs);
    if arguments.dry_run {
        let moves = options.cancel.run_until_cancelled(indexer.moves(&options)).await;
        return output::moves(moves.ok_or(Failure::Interrupted)??, arguments.format);
    }
    let display = RunDisplay::new(&context.console);
    let report = indexer.repair(&options, &display).await?;
    display.finish(&report, arguments.format)
}
