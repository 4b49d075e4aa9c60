//! `ontograph test`

mod coverage;
mod junit;
mod venue;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use ontograph_testkit::Scenario;
use venue::Venue;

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
    /// Leave the databases of a scenario that fails, and say how to look at them
    #[arg(long)]
    keep: bool,
    /// Also list the types, kinds of edge, rollups and queries that no scenario expects
    #[arg(long)]
    coverage: bool,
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
    let mut venue = Venue::open(context, &ontology, arguments.embedded, arguments.keep).await?;

    let (mut results, mut scenarios) = (Vec::new(), Vec::new());
    for path in &paths {
        let start = Instant::now();
        let verdict = match Scenario::load(path) {
            Ok(scenario) => {
                let verdict = play(&mut venue, &scenario, context).await?;
                scenarios.extend(arguments.coverage.then_some(scenario));
                verdict
            }
            Err(error) => Verdict::Unreadable(error.to_string()),
        };
        let played = Played { path: path.display().to_string(), time: start.elapsed(), verdict };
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
    if arguments.coverage {
        drop(output::line(coverage::report(&ontology, &scenarios)));
    }
    let passed = results.iter().filter(|it| matches!(it.verdict, Verdict::Passed)).count();
    let summary = format!("{passed} passed, {} failed", results.len() - passed);
    if passed == results.len() { output::line(summary) } else { Err(Failure::Finding(summary)) }
}

async fn play(
    venue: &mut Venue<'_>,
    scenario: &Scenario,
    context: &Context,
) -> Result<Verdict, Failure> {
    let mut playing = std::pin::pin!(venue.play(scenario));
    tokio::select! {
        verdict = &mut playing => verdict,
        Ok(()) = tokio::signal::ctrl_c() => {
            context.console.note("Stopping once this scenario has dropped its databases. Ctrl-C again stops at once.");
            tokio::select! {
                // It may say which databases are kept.
                verdict = playing => if let Ok(Verdict::Failed(why)) = verdict { context.console.note(why) },
                _ = tokio::signal::ctrl_c() => (),
            }
            Err(Failure::Interrupted)
        }
    }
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
