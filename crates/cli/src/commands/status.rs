//! `ontograph status`

use ontograph_indexer::ConsumerStatus;
use ontograph_indexer::schedule::PastRun;

use crate::context::Context;
use crate::duration;
use crate::failure::Failure;
use crate::output::{self, Cell, Format};

/// A table has room for this many ranges.
const SHOWN_RANGES: usize = 2;

#[derive(clap::Args)]
pub struct Arguments {
    /// List the last scheduled runs, in place of the consumers
    #[arg(long)]
    history: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub async fn run(arguments: Arguments, context: &Context) -> Result<(), Failure> {
    let (indexer, format) = (context.indexer().await?, arguments.format);
    if arguments.history {
        let columns = ["started", "task", "outcome", "seconds", "written", "removed", "error"];
        let runs = indexer.history().await?;
        return output::rows(format, &columns, runs.iter().map(|it| past_run(it, format)));
    }
    let status = indexer.status().await?;
    if let Some(warning) = &status.warning {
        context.console.note(format_args!("warning: {warning}"));
    }
    if let Some(scheduler) = &status.scheduler {
        context.console.note(format_args!(
            "A scheduler is leading: {scheduler}. `status --history` lists its runs."
        ));
    }
    if let Some(writer) = &status.writer {
        context.console.note(format_args!("A run is writing: {writer}"));
    }
    if status.is_rebuilding {
        context.console.note("A rebuild is unfinished. The next `index` goes on with it.");
    }
    let lag = if format == Format::Table { "lag" } else { "lag_seconds" };
    let columns = [
        "consumer",
        "rows",
        "threshold",
        "pending",
        "lake_changed",
        lag,
        "last_run",
        "last_error",
        "unfit",
    ];
    output::rows(format, &columns, status.consumers.iter().map(|it| row(it, format)))
}

fn past_run(run: &PastRun, format: Format) -> Vec<Cell> {
    vec![
        humantime::format_rfc3339_millis(run.started).to_string().into(),
        run.task.as_str().into(),
        run.outcome.as_str().into(),
        Cell::Number(format!("{:.3}", run.duration.as_secs_f64())),
        run.written.into(),
        run.removed.into(),
        run.error.as_deref().or((format == Format::Table).then_some("")).into(),
    ]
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
        unfit(consumer, is_table),
    ]
}

fn unfit(consumer: &ConsumerStatus, is_table: bool) -> Cell {
    let counts = consumer.unfit.iter().map(|it| (it.name.as_str(), it.rows));
    match is_table {
        true => counts
            .map(|(name, rows)| format!("{name}: {rows}"))
            .collect::<Vec<_>>()
            .join("; ")
            .into(),
        false => Cell::Json(serde_json::Value::from_iter(counts).to_string()),
    }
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
