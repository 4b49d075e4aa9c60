//! One file for each command.

mod ask;
mod check;
mod engine;
mod load;
mod sql;

use crate::context::Context;
use crate::failure::Failure;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Load SQL and data files into the lake
    Load(load::Arguments),
    /// Answer one of the ontology's named queries, or list them
    Ask(ask::Arguments),
    /// Run SQL on the graph
    Sql(sql::Arguments),
    /// Check the ontology for mistakes
    Check,
    /// Run the embedded ClickHouse
    #[command(subcommand)]
    Engine(engine::Command),
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<(), Failure> {
        match self {
            Self::Load(arguments) => load::run(arguments, context).await,
            Self::Ask(arguments) => ask::run(arguments, context).await,
            Self::Sql(arguments) => sql::run(arguments, context).await,
            Self::Check => check::run(context),
            Self::Engine(command) => engine::run(command, context).await,
        }
    }
}
