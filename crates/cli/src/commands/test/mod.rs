//! `ontograph test`

mod junit;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use ontograph_testkit::{Harness, Scenario};
use ontograph_warehouse::{Engine, Warehouse};

use crate::context::Context;
use crate::failure::Failure;
use crate::output;

#[derive(clap::Args)]
pub struct Arguments {
    /// Scenario files, or folders of them
    #[arg(value_name = "PATH", default_value = "scenarios")]
    paths: Vec<PathBuf>,
    /// Also write the results there, as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Use a throwaway embedded engine even if a server is set
    #[arg(long)]
    embedded: bool,
}

struct Played {
    path: String,
    time: Duration,
    verdict: Verdict,
}

enum Verdict {
    Passed,
    Failed(String),
    /// The file is not a scenario that can be played.
    Unreadable(String),
}

pub async fn run(arguments: Arguments, context: &Context) -> Result<(), Failure> {
    let paths = find(&arguments.paths)?;
    if let Some(report) = arguments.junit.as_deref().filter(|path| is_yaml(path)) {
        return Err(Failure::Usage(format!(
            "--junit would overwrite {}; give it a file of its own, such as report.xml",
            report.display()
        )));
    }
    let ontology = context.ontology()?;
    let engine = match arguments.embedded || context.settings.url.is_none() {
        true => Some(Engine::start(context.engine_options()?)?),
        false => None,
    };
    let warehouse = match &engine {
        Some(engine) => Warehouse::connect(&engine.connection())?,
        None => context.warehouse().await?,
    };
    let harness = Harness::new(warehouse, ontology);

    let mut results = Vec::new();
    for path in &paths {
        let mut playing = std::pin::pin!(play(&harness, path));
        let played = tokio::select! {
            played = &mut playing => played,
            Ok(()) = tokio::signal::ctrl_c() => {
                context.console.note("Stopping once this scenario has dropped its databases. Ctrl-C again stops at once.");
                tokio::select! { _ = playing => (), _ = tokio::signal::ctrl_c() => () }
                return Err(Failure::Interrupted);
            }
        };
        // A closed pipe must not turn a failure into exit 0.
        drop(output::line(match &played.verdict {
            Verdict::Passed => format!("ok      {}", played.path),
            Verdict::Failed(why) | Verdict::Unreadable(why) => {
                format!("FAILED  {}\n{}\n", played.path, why.trim_end())
            }
        }));
        results.push(played);
    }

    if let Some(path) = &arguments.junit {
        let folder = path.parent().unwrap_or(Path::new(""));
        std::fs::create_dir_all(folder)
            .and_then(|()| std::fs::write(path, junit::report(&results)))
            .map_err(|error| Failure::Error(format!("cannot write {}: {error}", path.display())))?;
    }
    let passed = results.iter().filter(|it| matches!(it.verdict, Verdict::Passed)).count();
    let summary = format!("{passed} passed, {} failed", results.len() - passed);
    if passed == results.len() { output::line(summary) } else { Err(Failure::Finding(summary)) }
}

async fn play(harness: &Harness, path: &Path) -> Played {
    let start = Instant::now();
    let verdict = match Scenario::load(path) {
        Ok(scenario) => match harness.run(&scenario).await {
            Ok(()) => Verdict::Passed,
            Err(failure) => Verdict::Failed(failure.to_string()),
        },
        Err(error) => Verdict::Unreadable(error.to_string()),
    };
    Played { path: path.display().to_string(), time: start.elapsed(), verdict }
}

/// A path without a scenario is refused, since it would pass and test nothing.
fn find(given: &[PathBuf]) -> Result<Vec<PathBuf>, Failure> {
    let mut paths = Vec::new();
    for path in given {
        let found = match path.is_dir() {
            true => Scenario::find(path).map_err(|error| Failure::Usage(error.to_string()))?,
            false => path.exists().then(|| path.clone()).into_iter().collect(),
        };
        if found.is_empty() {
            return Err(Failure::Usage(format!(
                "there is no scenario in {}; name a YAML file or a folder of them, or start with `ontograph init`",
                path.display()
            )));
        }
        paths.extend(found);
    }
    Ok(paths)
}

fn is_yaml(path: &Path) -> bool {
    path.extension()
        .is_some_and(|it| it.eq_ignore_ascii_case("yaml") || it.eq_ignore_ascii_case("yml"))
}
