//! `ontograph migrate` and `ontograph rollback`

use ontograph_indexer::{Action, MigrateOptions, Migration};

use super::index::Limits;
use super::verify;
use crate::context::Context;
use crate::failure::Failure;
use crate::output::{self, Format, RunDisplay};

#[derive(clap::Args)]
pub struct Arguments {
    /// Show what would be cloned and what rebuilt, and write nothing
    #[arg(long, conflicts_with = "prune")]
    dry_run: bool,
    /// Rebuild a scratch graph for a changed ontology, without a new SCHEMA_VERSION
    #[arg(long)]
    dev: bool,
    /// Afterwards drop the versions before the previous one
    #[arg(long)]
    prune: bool,
    #[command(flatten)]
    common: Common,
}

#[derive(clap::Args)]
pub struct Common {
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    limits: Limits,
}

pub async fn run(arguments: Arguments, context: &Context) -> Result<(), Failure> {
    let (indexer, Common { format, limits }) = (context.indexer().await?, arguments.common);
    let mut how = MigrateOptions::default();
    (how.dev, how.prune) = (arguments.dev, arguments.prune);
    if arguments.dry_run {
        let steps = indexer.migration_steps(how).await?.into_iter();
        let rows = steps.map(|step| {
            vec![step.consumer.into(), verb(step.action).into(), step.source_rows.into()]
        });
        return output::rows(format, &["consumer", "action", "source_rows"], rows);
    }
    let display = RunDisplay::new(&context.console);
    let migration = indexer.migrate(how, &limits.options()?, &display).await?;
    conclude(&migration, display, format, context)
}

pub async fn rollback(Common { format, limits }: Common, context: &Context) -> Result<(), Failure> {
    // The graph keeps the ontology to go back to, so the files may be broken or gone.
    let indexer = context.indexer_of(crate::builtin::ontology()?.ontology).await?;
    let display = RunDisplay::new(&context.console);
    let migration = indexer.rollback(&limits.options()?, &display).await?;
    conclude(&migration, display, format, context)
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
