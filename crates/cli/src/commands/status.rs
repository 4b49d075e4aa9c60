//! `ontograph status`

use ontograph_indexer::schedule::PastRun;
use ontograph_indexer::{ConsumerStatus, Indexer, Status, StoredVersion, VersionRole};
use ontograph_planner::diff;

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
    let (indexer, format) = (context.indexer_without_files().await?, arguments.format);
    if arguments.history {
        let columns = ["started", "task", "outcome", "seconds", "written", "removed", "error"];
        let runs = indexer.history().await?;
        return output::rows(format, &columns, runs.iter().map(|it| past_run(it, format)));
    }
    let status = indexer.status().await?;
    // The other formats hold one list on standard output.
    match format {
        Format::Table => output::line(versions(&status))?,
        _ => context.console.note(versions(&status)),
    }
    if let Some(warning) = compare_files(&indexer, context).await {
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
    if let Some(builder) = &status.builder {
        context.console.note(format_args!("A run is building beside the graph: {builder}"));
    } else if status.is_rebuilding {
        context.console.note("A rebuild is unfinished. The next `index` goes on with it.");
    }
    if status.is_erasing {
        context.console.note("An erasure is unfinished. The next `index` goes on with it.");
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

fn versions(status: &Status) -> String {
    let sentence = |StoredVersion { version, role, .. }: &StoredVersion| {
        let why = match role {
            VersionRole::Shown => return format!("Readers see schema version {version}."),
            VersionRole::PartlyShown => "a switch to it has stopped, so some views may show it",
            VersionRole::Unfinished => "it is not finished",
            VersionRole::RolledBack => "it was rolled back",
            VersionRole::Previous => "`rollback` returns to it, and `migrate --finish` drops it",
            VersionRole::Older => "`migrate --prune` drops it",
        };
        format!("Version {version} is stored too: {why}.")
    };
    let is_shown = status.versions.iter().any(|it| it.role == VersionRole::Shown);
    let nothing = (!is_shown).then(|| "Readers see no schema version yet.".to_owned());
    nothing.into_iter().chain(status.versions.iter().map(sentence)).collect::<Vec<_>>().join("\n")
}

/// What is amiss with the ontology that the other commands would use here.
async fn compare_files(indexer: &Indexer, context: &Context) -> Option<String> {
    let Ok(loaded) = context.load_ontology() else {
        return Some("the ontology here does not load; run `ontograph check`".into());
    };
    let (own, deployed) = (loaded.ontology, indexer.deployed_ontology().await.ok()?);
    let which = match context.settings.ontology {
        Some(_) => "the ontology here",
        None => "the built-in ontology",
    };
    let help = "`ontograph schema diff --deployed` says what differs";
    if own.version != deployed.version {
        return Some(format!("{which} has schema version {}; {help}", own.version));
    }
    let differs = diff(Some(&deployed), &own).iter().any(|it| it.is_stored);
    differs.then(|| format!("{which} would store something else; {help}"))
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
    let known = |cell: Option<Cell>| {
        cell.unwrap_or_else(|| if is_table { "unknown".into() } else { Cell::Null })
    };
    let lag = |lag| if is_table { duration::show(lag).into() } else { lag.as_secs().into() };
    vec![
        consumer.name.as_str().into(),
        known(consumer.rows.map(Cell::from)),
        optional(consumer.threshold.map(|threshold| threshold.to_string())),
        pending(consumer, is_table),
        known(consumer.has_unseen_changes.map(|it| Cell::Json(it.to_string()))),
        known(consumer.lag.map(lag)),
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
