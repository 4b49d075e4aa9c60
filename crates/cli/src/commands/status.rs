//! `ontograph status`

use ontograph_indexer::ConsumerStatus;

use crate::context::Context;
use crate::duration;
use crate::failure::Failure;
use crate::output::{self, Cell, Format};

/// A table has room for this many ranges.
const SHOWN_RANGES: usize = 2;

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub async fn run(Arguments { format }: Arguments, context: &Context) -> Result<(), Failure> {
    let status = context.indexer().await?.status().await?;
    if let Some(writer) = &status.writer {
        context.console.note(format_args!("A run is writing: {writer}"));
    }
    if status.is_rebuilding {
        context.console.note("A rebuild is unfinished. The next `index` goes on with it.");
    }
    let lag = if format == Format::Table { "lag" } else { "lag_seconds" };
    let columns =
        ["consumer", "rows", "threshold", "pending", "lake_changed", lag, "last_run", "last_error"];
    output::rows(format, &columns, status.consumers.iter().map(|it| row(it, format)))
}

fn row(consumer: &ConsumerStatus, format: Format) -> Vec<Cell> {
    let is_table = format == Format::Table;
    let optional =
        |text: Option<String>| if is_table { text.unwrap_or_default().into() } else { text.into() };
    vec![
        consumer.name.as_str().into(),
        consumer.rows.into(),
        optional(consumer.threshold.map(|threshold| threshold.to_string())),
        pending(consumer, is_table),
        Cell::Json(consumer.has_unseen_changes.to_string()),
        if is_table { duration::show(consumer.lag).into() } else { consumer.lag.as_secs().into() },
        optional(consumer.last_run.map(|at| humantime::format_rfc3339_seconds(at).to_string())),
        optional(consumer.last_error.clone()),
    ]
}

fn pending(consumer: &ConsumerStatus, is_table: bool) -> Cell {
    let ranges = consumer.pending.iter().map(|(from, to)| [from.to_string(), to.to_string()]);
    if !is_table {
        return Cell::Json(serde_json::Value::from_iter(ranges).to_string());
    }
    let mut shown: Vec<_> =
        ranges.take(SHOWN_RANGES).map(|[from, to]| format!("[{from}, {to}]")).collect();
    let hidden = consumer.pending.len().saturating_sub(SHOWN_RANGES);
    shown.extend((hidden > 0).then(|| format!("and {hidden} more")));
    shown.join(" ").into()
}
