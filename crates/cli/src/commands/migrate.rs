//! `ontograph migrate` and `ontograph rollback`

use ontograph_indexer::{Action, MigrateOptions, Migration, RollbackPreview};

use super::limits::Limits;
use super::verify;
use crate::context::Context;
use crate::failure::Failure;
use crate::output::{self, Format, RunDisplay};

const NOT_CAUGHT_UP: &str = "A rollback switches only to a version that has caught up. \
    With --force it switches anyway, and readers see rows that are out of date.";

#[derive(clap::Args)]
pub struct Arguments {
    /// Show what would be cloned and what rebuilt, and write nothing
    #[arg(long, conflicts_with = "prune")]
    dry_run: bool,
    /// Rebuild what an edit touches in a scratch graph, without a new SCHEMA_VERSION
    #[arg(long)]
    dev: bool,
    /// Afterwards drop the versions before the previous one
    #[arg(long)]
    prune: bool,
    /// Drop every version but the one that readers see. There is no rollback afterwards
    #[arg(long, conflicts_with_all = ["dry_run", "dev", "prune"])]
    finish: bool,
    #[command(flatten)]
    common: Common,
}

#[derive(clap::Args)]
pub struct RollbackArguments {
    /// Show whether each consumer can catch up, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Switch the views even if a consumer cannot catch up
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    common: Common,
}

#[derive(clap::Args)]
struct Common {
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    limits: Limits,
}

pub async fn run(arguments: Arguments, context: &Context) -> Result<(), Failure> {
    let ontology = output::warned(context.load_ontology()?, &context.console);
    let (indexer, Common { format, limits }) =
        (context.indexer_of(ontology).await?, arguments.common);
    let mut how = MigrateOptions::default();
    (how.dev, how.prune, how.finish) = (arguments.dev, arguments.prune, arguments.finish);
    if arguments.dry_run {
        let steps = indexer.migration_steps(how).await?.into_iter();
        let rows = steps.map(|step| {
            vec![step.consumer.into(), verb(step.action).into(), step.source_rows.into()]
        });
        return output::rows(format, &["consumer", "action", "source_rows"], rows);
    }
    let display = RunDisplay::new(&context.console);
    let migration = indexer.migrate(how, &limits.options(context)?, &display).await?;
    conclude(&migration, display, format, context)
}

pub async fn rollback(arguments: RollbackArguments, context: &Context) -> Result<(), Failure> {
    let RollbackArguments { dry_run, force, common: Common { format, limits } } = arguments;
    let indexer = context.indexer_without_files().await?;
    if dry_run {
        return preview(indexer.preview_rollback().await?, force, format, context);
    }
    let (display, options) = (RunDisplay::new(&context.console), limits.options(context)?);
    let migration = match force {
        true => indexer.force_rollback(&options, &display).await?,
        false => indexer.rollback(&options, &display).await?,
    };
    let outcome = conclude(&migration, display, format, context);
    if outcome.is_err() && !force && migration.from == migration.to {
        context.console.note(NOT_CAUGHT_UP);
    }
    outcome
}

fn preview(
    preview: RollbackPreview,
    force: bool,
    format: Format,
    context: &Context,
) -> Result<(), Failure> {
    let RollbackPreview { from, to, steps, rebuild, stricter, .. } = preview;
    let is_blocked = steps.iter().any(|step| step.obstacle.is_some());
    let action = if rebuild.is_some() { "rebuild" } else { "catch up" };
    let rows = steps.into_iter().map(|step| {
        let action = if step.obstacle.is_some() { "fail" } else { action };
        vec![step.consumer.into(), action.into(), step.obstacle.unwrap_or_default().into()]
    });
    output::rows(format, &["consumer", "action", "problem"], rows)?;
    let console = &context.console;
    if let Some(reason) = rebuild {
        console.note(format_args!("Schema version {to} would be built again: {reason}."));
    }
    if !stricter.is_empty() {
        console.note(format_args!(
            "Tenants would keep today's stricter rules for {}.",
            stricter.join(", ")
        ));
    }
    match from.filter(|from| *from != to) {
        Some(from) if is_blocked && !force => {
            return Err(Failure::Finding(format!(
                "The views would stay at schema version {from}. {NOT_CAUGHT_UP}"
            )));
        }
        Some(from) => {
            console.note(format_args!("The views would go from schema version {from} to {to}."))
        }
        None => console.note(format_args!("The views would stay at schema version {to}.")),
    }
    Ok(())
}

fn verb(action: Action) -> &'static str {
    match action {
        Action::Keep => "keep",
        Action::Clone => "clone",
        Action::Build => "build",
        Action::Rebuild => "rebuild",
        Action::Drop => "drop",
    }
}

fn conclude(
    migration: &Migration,
    display: RunDisplay,
    format: Format,
    context: &Context,
) -> Result<(), Failure> {
    let outcome = match migration.verification.as_ref().filter(|it| !it.is_clean()) {
        Some(verification) => {
            drop(display);
            verify::print(verification, format)?;
            Err(Failure::Error(format!(
                "what was built does not match the lake, so the views were not switched; look for an expression whose \
                 value changes, or run `ontograph verify` for details{}",
                verification
                    .failures
                    .iter()
                    .map(|failure| format!("\nerror: {failure}"))
                    .collect::<String>(),
            )))
        }
        None => display.finish(&migration.report, format),
    };
    match (migration.from, migration.to) {
        (Some(from), Some(to)) if from != to => {
            context.console.note(format_args!("The views went from schema version {from} to {to}."))
        }
        (_, Some(to)) => context.console.note(format_args!("The views show schema version {to}.")),
        (_, None) => {}
    }
    for version in &migration.report.pruned {
        context.console.note(format_args!("Dropped schema version {version}."));
    }
    outcome
}
