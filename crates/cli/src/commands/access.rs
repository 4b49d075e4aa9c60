//! `ontograph access`

use crate::context::Context;
use crate::failure::Failure;
use crate::output::{self, Format};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print the SQL that sets up roles, row policies and grants on a server
    Plan(Users),
    /// Run that SQL. From then on, runs and migrations keep it current
    Apply(Users),
    /// Exit 1 if any view or reader is not covered
    Check {
        #[arg(long, value_enum, default_value_t)]
        format: Format,
    },
}

#[derive(clap::Args)]
pub struct Users {
    /// An existing user who may read as any tenant, one at a time. May be repeated
    #[arg(long = "reader", value_name = "USER")]
    readers: Vec<String>,
}

pub async fn run(command: Command, context: &Context) -> Result<(), Failure> {
    let indexer = context.indexer().await?;
    match (command, context.embedded()?) {
        (Command::Plan(Users { readers }), _) => {
            let statements = indexer.access_plan(&readers).await?;
            output::line(format_args!("{};", statements.join(";\n\n")))
        }
        (Command::Apply(Users { readers }), None) => {
            indexer.apply_access(&readers).await?;
            output::line(format_args!("Access to `{}` is applied.", context.graph()))
        }
        (Command::Apply(Users { readers }), Some(_)) if !readers.is_empty() => Err(Failure::Usage(
            "the embedded engine has no users to name with --reader; give a server with --url"
                .into(),
        )),
        (Command::Apply(_), Some(_)) => {
            output::line("Nothing to apply: the embedded engine enforces --tenant by itself.")
        }
        (Command::Check { format }, engine) => {
            let findings = match engine {
                Some(engine) => indexer.check_engine_access(engine).await?,
                None => indexer.check_access().await?,
            };
            let rows = findings.iter().map(|it| {
                vec![it.kind.into(), it.name.as_str().into(), it.problem.as_str().into()]
            });
            if !findings.is_empty() || format != Format::Table {
                output::rows(format, &["kind", "name", "problem"], rows)?;
            }
            if findings.is_empty() {
                context.console.note("Every view and every reader is covered.");
                return Ok(());
            }
            Err(Failure::Finding(
                "Not all is covered. Run `ontograph access apply`, and revoke what readers hold besides.".into(),
            ))
        }
    }
}
