//! The benchmark: ontograph beside bare SQL and dbt, on one engine and one synthetic lake.

mod agreement;
mod beside;
mod lake;
mod measure;
mod models;
mod reading;
mod report;
mod rollups;
mod shards;
mod sides;
mod site;
mod works;

use std::path::{Path, PathBuf};
use std::process::Command;

use clap::Parser;
use ontograph_ontology::Ontology;

use report::Report;
use site::Bench;
use tempfile::TempDir;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

#[derive(Parser, Clone)]
#[command(about)]
struct Arguments {
    #[arg(long, default_value_t = 2_000_000, value_parser = clap::value_parser!(u64).range(100_000..))]
    jobs: u64,
    /// Also measure a lake ten times the size, and a lake on two shards
    #[arg(long)]
    large: bool,
    /// How often each first build is measured
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u64).range(1..))]
    builds: u64,
    /// How often each refresh is measured
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u64).range(1..))]
    refreshes: u64,
    /// How many small runs to make in a row
    #[arg(long, default_value_t = 500)]
    small_runs: u64,
    #[arg(long)]
    without_dbt: bool,
    /// A dbt that is already installed [default: one is installed under target/]
    #[arg(long, value_name = "PATH")]
    dbt: Option<PathBuf>,
    /// Only measure a first build, a small change and an idle run, in turns with this other
    /// checkout
    #[arg(long, value_name = "DIR")]
    beside: Option<PathBuf>,
}

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn write_ontology(ontology: &Ontology, version: u32) -> Result<TempDir> {
    let folder = tempfile::tempdir()?;
    for (name, content) in ontology.files() {
        let path = folder.path().join(name);
        path.parent().map(std::fs::create_dir_all).transpose()?;
        std::fs::write(path, content)?;
    }
    std::fs::write(folder.path().join("SCHEMA_VERSION"), version.to_string())?;
    Ok(folder)
}

/// A copy of a checkout's ontology.
fn without_rollups(checkout: &Path) -> Result<TempDir> {
    let shipped = Ontology::load(&checkout.join("config/ontology"))?.ontology;
    let folder = write_ontology(&shipped, shipped.version.0)?;
    std::fs::remove_dir_all(folder.path().join("rollups"))?;
    Ok(folder)
}

fn build(checkout: &Path, target: Option<&Path>) -> Result<()> {
    eprintln!("Building {}", checkout.display());
    let mut cargo = Command::new(env!("CARGO"));
    cargo.envs(target.map(|it| ("CARGO_TARGET_DIR", it)));
    succeed(cargo.args(["build", "--release"]).current_dir(checkout))
}

/// Runs a command to its end, and fails with its output if it does.
fn succeed(command: &mut Command) -> Result<()> {
    let output =
        command.output().map_err(|error| format!("{:?}: {error}", command.get_program()))?;
    let said = [output.stdout, output.stderr].concat();
    match output.status.success() {
        true => Ok(()),
        false => {
            Err(format!("{:?} failed:\n{}", command.get_program(), String::from_utf8_lossy(&said))
                .into())
        }
    }
}

#[tokio::main]
async fn main() -> std::process::ExitCode {
    let Err(error) = run(Arguments::parse()).await else { return std::process::ExitCode::SUCCESS };
    eprintln!("error: {error}");
    std::process::ExitCode::FAILURE
}

async fn run(arguments: Arguments) -> Result<()> {
    if cfg!(debug_assertions) {
        return Err(
            "a debug build says nothing about speed; use `cargo run --release -p ontograph-bench`"
                .into(),
        );
    }
    build(&repository(), None)?;
    let bench = Bench::start(arguments, site::capped_user(), String::new())?;

    let (mut report, mut lifecycle) = (Report::default(), None);
    let outcome = match &bench.arguments.beside {
        Some(checkout) => beside::all(&bench, checkout, &mut report).await,
        None => match works::whole_lifecycle(&bench, lifecycle.insert(Report::default())).await {
            Ok(()) => works::all(&bench, &mut report).await,
            failed => failed,
        },
    };
    println!(
        "ClickHouse {}, {} cores, a synthetic lake.\n",
        bench.warehouse.version().await?,
        std::thread::available_parallelism()?
    );
    println!("{report}");
    if let Some(report) = lifecycle {
        println!("The same lake, with rows of nearly every type.\n\n{report}");
    }
    outcome
}
