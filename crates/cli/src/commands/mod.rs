//! One file for each command.

mod access;
mod ask;
mod check;
mod completions;
pub mod demo;
mod docs;
mod doctor;
mod engine;
mod erase;
mod export;
mod index;
mod init;
mod invalidate;
mod limits;
mod load;
mod migrate;
mod plan;
mod run;
mod schema;
mod sql;
mod status;
mod test;
mod verify;

use crate::context::Context;
use crate::failure::Failure;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Take a guided run on a synthetic lake, in databases of its own
    Demo,
    /// Make a project folder, or draft its ontology from the lake or from PostgreSQL
    Init(init::Arguments),
    /// Load SQL and data files into the lake
    Load(load::Arguments),
    /// Create what is missing, and bring the graph up to date
    Index(index::Arguments),
    /// Keep the graph up to date, on a schedule
    Run(run::Arguments),
    /// Only move the rows whose namespace has moved
    Repair(index::RepairArguments),
    /// Mark a range of a source as out of date
    Invalidate(invalidate::Arguments),
    /// Remove a tenant or a namespace from the graph, and keep it out
    Erase(erase::Arguments),
    /// Show which version readers see, and how far each consumer has come
    Status(status::Arguments),
    /// Compare the graph with the lake
    Verify(verify::Arguments),
    /// Find out why the graph lacks something, and what to do about it
    Doctor(doctor::Arguments),
    /// Answer one of the ontology's named queries, or list them
    Ask(ask::Arguments),
    /// Run SQL on the graph
    Sql(sql::Arguments),
    /// Keep each tenant to its own rows
    #[command(subcommand)]
    Access(access::Command),
    /// Write the graph as Parquet, as CSV for Neo4j, or as GraphML
    Export(export::Arguments),
    /// Check the ontology for mistakes
    Check(check::Arguments),
    /// Play scenario files in throwaway databases
    Test(test::Arguments),
    /// Print the SQL that the ontology becomes
    Plan(plan::Arguments),
    /// Compare schema versions, or print the DDL
    #[command(subcommand)]
    Schema(schema::Command),
    /// Build the ontology's schema version beside the old one, and switch the views
    Migrate(migrate::Arguments),
    /// Switch the views back to the previous schema version
    Rollback(migrate::RollbackArguments),
    /// Describe the ontology in an HTML or a Markdown page
    Docs(docs::Arguments),
    /// Run the embedded ClickHouse
    #[command(subcommand)]
    Engine(engine::Command),
    /// Print a script that lets a shell complete these commands
    Completions(completions::Arguments),
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<(), Failure> {
        match self {
            Self::Demo => demo::run(context).await,
            Self::Init(arguments) => init::run(arguments, context).await,
            Self::Test(arguments) => test::run(arguments, context).await,
            Self::Load(arguments) => load::run(arguments, context).await,
            Self::Index(arguments) => index::run(arguments, context).await,
            Self::Run(arguments) => run::run(arguments, context).await,
            Self::Repair(arguments) => index::repair(arguments, context).await,
            Self::Invalidate(arguments) => invalidate::run(arguments, context).await,
            Self::Erase(arguments) => erase::run(arguments, context).await,
            Self::Status(arguments) => status::run(arguments, context).await,
            Self::Verify(arguments) => verify::run(arguments, context).await,
            Self::Doctor(arguments) => doctor::run(arguments, context).await,
            Self::Plan(arguments) => plan::run(arguments, context).await,
            Self::Schema(command) => schema::run(command, context).await,
            Self::Migrate(arguments) => migrate::run(arguments, context).await,
            Self::Rollback(arguments) => migrate::rollback(arguments, context).await,
            Self::Docs(arguments) => docs::run(arguments, context).await,
            Self::Ask(arguments) => ask::run(arguments, context).await,
            Self::Sql(arguments) => sql::run(arguments, context).await,
            Self::Access(command) => access::run(command, context).await,
            Self::Export(arguments) => export::run(arguments, context).await,
            Self::Check(arguments) => check::run(arguments, context).await,
            Self::Engine(command) => engine::run(command, context).await,
            Self::Completions(arguments) => completions::run(arguments),
        }
    }
}
