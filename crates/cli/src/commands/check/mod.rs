//! `ontograph check`

mod annotations;

use ontograph_indexer::SourceReport;
use ontograph_ontology::{Diagnostics, Loaded, Ontology, counted};

use crate::builtin;
use crate::context::Context;
use crate::failure::Failure;
use crate::output::{self, Unit};

#[derive(clap::Args)]
pub struct Arguments {
    /// Also hold the ontology against the lake's tables and a sample of their rows, and its named queries against its views
    #[arg(long)]
    sources: bool,
    /// How to print the findings
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    /// Annotations for GitHub Actions
    Github,
    /// A Code Quality report for GitLab CI
    Gitlab,
}

pub async fn run(arguments: Arguments, context: &Context) -> Result<(), Failure> {
    let loaded = match &context.settings.ontology {
        Some(folder) => Ontology::load(folder),
        None => Ok(builtin::ontology()?),
    };
    let (ontology, mut found) = match loaded {
        Ok(Loaded { ontology, warnings, .. }) => (Some(ontology), warnings),
        Err(found) => (None, found),
    };
    if let Some(ontology) = ontology.as_ref().filter(|_| arguments.sources) {
        found.append(check_sources(ontology, context).await?);
        ontology.quote(&mut found);
    }
    let printed = print(&found, arguments.format, context);
    match ontology.filter(|_| !found.has_errors()) {
        // A closed pipe must not turn errors into success.
        None => Err(Failure::Finding(tally(&found))),
        Some(_) if arguments.format != Format::Text => printed,
        Some(ontology) => output::line(verdict(&ontology, arguments.sources, context)),
    }
}

async fn check_sources(ontology: &Ontology, context: &Context) -> Result<Diagnostics, Failure> {
    let indexer = context.lake_reader(ontology.clone()).await?;
    let bar = context.console.progress("Sampling the sources", Unit::Count("sources"));
    let report = indexer.check_sources(|done, total| bar.set(done, Some(total))).await?;
    drop(bar);
    if !report.sampled.is_empty() {
        context.console.note(format_args!(
            "note: only a sample of {} rows was read from {}\n",
            SourceReport::SAMPLE_ROWS,
            Vec::from_iter(report.sampled).join(", "),
        ));
    }
    Ok(report.found)
}

fn print(found: &Diagnostics, format: Format, context: &Context) -> Result<(), Failure> {
    match format {
        Format::Text if found.is_empty() => Ok(()),
        Format::Text => {
            context.console.note(format_args!("{found}\n"));
            Ok(())
        }
        Format::Json => output::line(format_args!("{:#}", annotations::json(found))),
        Format::Github => found.iter().map(annotations::github).try_for_each(output::line),
        Format::Gitlab => {
            let folder = context.settings.ontology.as_deref().unwrap_or(".".as_ref());
            output::line(format_args!("{:#}", annotations::gitlab(found, folder)))
        }
    }
}

fn tally(found: &Diagnostics) -> String {
    let errors =
        found.iter().filter(|it| it.severity == ontograph_ontology::Severity::Error).count();
    let warnings = counted(found.len() - errors, "warning");
    format!("Found {} and {warnings}.", counted(errors, "error"))
}

fn verdict(ontology: &Ontology, with_sources: bool, context: &Context) -> String {
    format!(
        "{} is valid{}: {}, {} and {}, at schema version {}.",
        match &context.settings.ontology {
            Some(folder) => format!("The ontology in {}", folder.display()),
            None => "The built-in ontology".into(),
        },
        if with_sources {
            format!(" and fits the lake `{}`", context.lake())
        } else {
            String::new()
        },
        counted(ontology.nodes.len(), "node type"),
        counted(ontology.relationships.len(), "relationship"),
        counted(ontology.queries.len(), "query"),
        ontology.version,
    )
}
