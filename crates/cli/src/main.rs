//! The `ontograph` command: arguments in, text out.

mod builtin;
mod commands;
mod context;
mod duration;
mod failure;
mod output;
mod passwords;
mod settings;
mod signals;

use std::process::ExitCode;

use clap::Parser;

use commands::Command;
use context::Context;
use failure::Failure;
use output::Console;
use settings::{Options, Settings};

/// Builds a property graph in ClickHouse from relational tables, as a YAML ontology declares it.
#[derive(Parser)]
#[command(name = "ontograph", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    options: Options,
}

fn main() -> ExitCode {
    ontograph_warehouse::host_engine_if_asked();
    let arguments = Arguments::try_parse().unwrap_or_else(|error| {
        // The error repeats an argument, so it is made again from those that may be shown.
        let shown = Arguments::try_parse_from(passwords::hidden_arguments()).err();
        shown.unwrap_or_else(|| clap::Error::new(error.kind())).exit()
    });
    let console = Console::install();
    match run(arguments, console.clone()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => report(failure, &console),
    }
}

fn run(arguments: Arguments, console: Console) -> Result<(), Failure> {
    if let Command::Run(scheduler) = &arguments.command {
        console.log_as(scheduler.log_format);
    }
    let mut settings = Settings::resolve(arguments.options)?;
    if matches!(arguments.command, Command::Demo) {
        commands::demo::confine(&mut settings);
    }
    let context = Context::new(settings, console);
    // Dropped before the context, so that no connection is open when the engine stops.
    let runtime = tokio::runtime::Runtime::new()?;
    runtime.block_on(arguments.command.run(&context))
}

fn report(failure: Failure, console: &Console) -> ExitCode {
    let (text, code) = match failure {
        Failure::Error(message) => (format!("error: {message}"), 1),
        Failure::Finding(text) => (text, 1),
        Failure::Usage(message) => (format!("error: {message}"), 2),
        Failure::Interrupted => ("interrupted".into(), 130),
        Failure::OutputClosed => return ExitCode::SUCCESS,
    };
    console.note(text.trim_end());
    ExitCode::from(code)
}
