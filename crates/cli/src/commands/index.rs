//! `ontograph index` and `ontograph repair`

use ontograph_indexer::Watermark;

use super::limits::{Limits, Lookback};
use crate::context::Context;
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
    #[command(flatten)]
    lookback: Lookback,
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

pub async fn run(arguments: Arguments, context: &Context) -> Result<(), Failure> {
    let ontology = output::warned(context.load_ontology()?, &context.console);
    let indexer = context.indexer_of(ontology).await?;
    let mut options = arguments.limits.options(context)?;
    (options.full, options.only, options.purge) = (arguments.full, arguments.only, arguments.purge);
    options.lake_repairs.clone_from(&context.settings.lake_repairs);
    options.loosen_rules = arguments.loosen_rules;
    (options.from, options.to) = (arguments.from, arguments.to);
    arguments.lookback.apply(&mut options);
    let display = RunDisplay::new(&context.console);
    let report = indexer.index(&options, &display).await?;
    display.finish(&report, arguments.format)
}

pub async fn repair(arguments: RepairArguments, context: &Context) -> Result<(), Failure> {
    let indexer = context.indexer().await?;
    let mut options = arguments.limits.options(context)?;
    options.lake_repairs.clone_from(&context.settings.lake_repairs);
    if arguments.dry_run {
        let moves = options.cancel.run_until_cancelled(indexer.moves(&options)).await;
        return output::moves(moves.ok_or(Failure::Interrupted)??, arguments.format);
    }
    let display = RunDisplay::new(&context.console);
    let report = indexer.repair(&options, &display).await?;
    display.finish(&report, arguments.format)
}
