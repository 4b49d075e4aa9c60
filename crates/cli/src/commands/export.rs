//! `ontograph export`

use std::path::{Path, PathBuf};

use indicatif::HumanBytes;
use ontograph_indexer::export::{self, Exported, Exporter, PathPrefix, Report};
use ontograph_indexer::{IndexOptions, Kind, Tenant};
use ontograph_ontology::counted;

use crate::context::Context;
use crate::failure::Failure;
use crate::output::{self, Cell, Console, Format, RunDisplay, Unit};
use crate::signals;

#[derive(clap::Args)]
pub struct Arguments {
    /// What to write
    #[arg(value_enum)]
    form: Form,
    /// The folder to create, or for GraphML the file. It must not exist
    #[arg(value_name = "PATH")]
    destination: PathBuf,
    /// Only what is under this path, such as 1/22, and the global nodes that its edges touch
    #[arg(long)]
    prefix: Option<PathPrefix>,
    /// Only what the server shows this tenant, without `admin_only` properties
    #[arg(long, value_name = "ID")]
    tenant: Option<Tenant>,
    /// Keep the export, with a warning, even if the graph changed while it was read
    #[arg(long)]
    allow_mixed: bool,
    /// Wait for a run to end, and hold off others meanwhile. Needs the right to write the graph
    #[arg(long)]
    pause_runs: bool,
    /// How the report is printed
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Form {
    /// A file for each node type and relationship
    Parquet,
    /// CSV files for `neo4j-admin database import`
    Neo4j,
    /// One XML file
    Graphml,
}

pub async fn run(arguments: Arguments, context: &Context) -> Result<(), Failure> {
    let Arguments { form, destination, prefix, tenant, allow_mixed, pause_runs, format } =
        arguments;
    if destination.as_os_str() == "-" {
        return Err(Failure::Usage("an export cannot go to standard output; name a path".into()));
    }
    let form = match form {
        Form::Parquet => export::Format::Parquet,
        Form::Neo4j => export::Format::Neo4j,
        Form::Graphml => export::Format::GraphMl,
    };
    let (ontology, warehouse) = (context.ontology()?, context.warehouse_for(tenant.clone()).await?);
    let mut exporter = Exporter::new(&warehouse, &ontology, context.graph());
    if let Some(prefix) = &prefix {
        exporter = exporter.under(prefix);
    }
    if tenant.is_some() {
        exporter = exporter.without_admin_only();
    }
    if allow_mixed {
        exporter = exporter.allowing_mixed();
    }
    let report = match pause_runs {
        true => write_paused(exporter, form, &destination, context).await?,
        false => write(exporter, form, &destination, &context.console).await?,
    };

    let columns = ["kind", "name", "rows", "dangling", "file"];
    let printed = output::rows(format, &columns, report.types.iter().map(|it| row(it, format)));
    summarize(&report, &context.console);
    if let Some(command) = &report.import_command {
        let folder = destination.display();
        context.console.note(format_args!(
            "To import it, run this in {folder}, or `sh import.sh` there:\n{command}"
        ));
    }
    printed
}

async fn write(
    exporter: Exporter<'_>,
    form: export::Format,
    destination: &Path,
    console: &Console,
) -> Result<Report, Failure> {
    let label = format!("Exporting to {}", destination.display());
    let bar = console.progress(label, Unit::Count("types"));
    let show = |at: export::Progress<'_>| {
        bar.set_step(&format!("{}, {},", at.name, HumanBytes(at.bytes)), at.done, at.total);
    };
    let written = tokio::select! {
        // Ctrl-C must be caught before there is anything to clear away.
        biased;
        Ok(()) = tokio::signal::ctrl_c() => return Err(Failure::Interrupted),
        written = exporter.write(form, destination, &show) => written,
    };
    written.map_err(|error| match error {
        export::Error::Exists(_) => Failure::Usage(error.to_string()),
        _ => error.into(),
    })
}

async fn write_paused(
    exporter: Exporter<'_>,
    form: export::Format,
    destination: &Path,
    context: &Context,
) -> Result<Report, Failure> {
    let (indexer, mut options) = (context.indexer().await?, IndexOptions::default());
    options.cancel = signals::cancellation()?;
    let work =
        async |pause| write(exporter.during(pause), form, destination, &context.console).await;
    indexer.pausing_runs(&options, &RunDisplay::new(&context.console), work).await?
}

fn row(exported: &Exported, format: Format) -> Vec<Cell> {
    let Exported { kind, name, rows, dangling, file, .. } = exported;
    let or_blank = |cell: Option<Cell>| match cell {
        None if format == Format::Table => "".into(),
        cell => cell.into(),
    };
    vec![
        if *kind == Kind::Node { "node" } else { "edge" }.into(),
        name.as_str().into(),
        (*rows).into(),
        or_blank(dangling.map(Cell::from)),
        or_blank(file.as_deref().map(Cell::from)),
    ]
}

fn summarize(report: &Report, console: &Console) {
    let rows = |kind| report.types.iter().filter(|it| it.kind == kind).map(|it| it.rows).sum();
    let (nodes, edges): (u64, u64) = (rows(Kind::Node), rows(Kind::Edge));
    console.note(format_args!("Wrote {} and {}.", counted(nodes, "node"), counted(edges, "edge")));
    if let Some(dangling) = report.types.iter().filter_map(|it| it.dangling).reduce(|a, b| a + b) {
        console.note(format_args!("Left out {}.", counted(dangling, "dangling edge")));
    }
    if nodes + edges == 0 {
        console.note("warning: the export is empty; check any --prefix or --tenant");
    }
    if report.is_mixed {
        console.note(
            "warning: the graph changed while it was read, so the export mixes two states of it",
        );
    }
    if report.is_half_updated {
        console.note(
            "warning: the last run was unfinished or had failed, so the graph may be half updated; export \
             again once `ontograph index` has succeeded",
        );
    }
    if report.respelled > 0 {
        console.note(format_args!(
            "warning: in {}, a character that this form cannot hold is spelled like \\u{{1f}}; \
             Parquet keeps it",
            counted(report.respelled, "text"),
        ));
    }
}
