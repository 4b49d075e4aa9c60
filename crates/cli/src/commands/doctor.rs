//! `ontograph doctor`

use ontograph_indexer::doctor::{Diagnosis, Finding, Severity, SourceCount};
use ontograph_indexer::export::PathPrefix;
use ontograph_ontology::counted;

use crate::context::Context;
use crate::failure::Failure;
use crate::output::{self, Cell, Format};

const NAMES: [&str; 2] = ["consumer", "table"];
const COUNTS: [&str; 4] = ["lake_rows", "graph_rows", "not_indexed", "last_arrival"];

#[derive(clap::Args)]
pub struct Arguments {
    /// Only count the rows that belong under this path, such as 1/42/
    #[arg(long)]
    path: Option<PathPrefix>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub async fn run(Arguments { path, format }: Arguments, context: &Context) -> Result<(), Failure> {
    let diagnosis = context.indexer().await?.diagnose(path.as_ref()).await?;
    let printed = match format {
        Format::Table => print_for_people(&diagnosis),
        _ => print_rows(&diagnosis, format),
    };
    let count = |severity| diagnosis.findings.iter().filter(|it| it.severity == severity).count();
    let tally = [Severity::Error, Severity::Warning].map(|severity| match count(severity) {
        0 => format!("no {}s", severity.as_str()),
        count => counted(count, severity.as_str()),
    });
    let summary = format!("ClickHouse {}: {}.", diagnosis.server_version, tally.join(", "));
    if !diagnosis.is_healthy() {
        return Err(Failure::Finding(summary));
    }
    context.console.note(summary);
    printed
}

fn print_for_people(diagnosis: &Diagnosis) -> Result<(), Failure> {
    if !diagnosis.sources.is_empty() {
        let rows = diagnosis.sources.iter().map(|source| cells(source, "".into()));
        output::rows(Format::Table, &[NAMES.as_slice(), &COUNTS].concat(), rows)?;
    }
    for Finding { severity, code, message, help, .. } in &diagnosis.findings {
        // They quote the server, and a terminal would obey any control characters.
        let [message, help] = [message, help].map(|it| it.replace(char::is_control, " "));
        output::line(format_args!("\n{}[{code}]: {message}\n  help: {help}", severity.as_str()))?;
    }
    Ok(())
}

/// The findings and then the sources, in one shape.
fn print_rows(diagnosis: &Diagnosis, format: Format) -> Result<(), Failure> {
    let findings = diagnosis.findings.iter().map(|it| {
        let head = [it.severity.as_str(), it.code].map(Cell::from);
        let names = [it.consumer.as_deref(), it.table.as_deref()].map(Cell::from);
        let texts = [it.message.as_str(), it.help.as_str()].map(Cell::from);
        head.into_iter().chain(names).chain(COUNTS.map(|_| Cell::Null)).chain(texts).collect()
    });
    let sources = diagnosis.sources.iter().map(|source| {
        [vec![Cell::Null, "rows".into()], cells(source, Cell::Null), vec![Cell::Null; 2]].concat()
    });
    let columns = [["severity", "code"].as_slice(), &NAMES, &COUNTS, &["message", "help"]];
    output::rows(format, &columns.concat(), findings.chain(sources))
}

fn cells(source: &SourceCount, no_time: Cell) -> Vec<Cell> {
    let names = [source.consumer.as_str(), source.table.as_str()].map(Cell::from);
    let counts = [source.lake_rows, source.graph_rows, source.not_indexed].map(Cell::from);
    let arrival = source.last_arrival.map(|at| humantime::format_rfc3339_seconds(at).to_string());
    names.into_iter().chain(counts).chain([arrival.map_or(no_time, Cell::from)]).collect()
}
