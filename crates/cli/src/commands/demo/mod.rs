//! `ontograph demo`

mod databases;

use std::sync::atomic::{AtomicU64, Ordering};

use ontograph_indexer::{Event, IndexOptions, Kind, Observer, RunReport};
use ontograph_ontology::Ontology;
use ontograph_warehouse::Statement;

use super::{ask, sql, verify};
use crate::context::Context;
use crate::failure::Failure;
use crate::output::{self, Format, Progress, RunDisplay, Unit};
use crate::settings::Settings;

const TABLES: &str = include_str!("../../../siphon.sql");
const PIPELINES: &str = include_str!("synthetic_pipelines.sql");
const LIFECYCLE: &str = include_str!("synthetic_lifecycle.sql");
const MOVE: &str = include_str!("move_project.sql");
const WHEREABOUTS: &str = include_str!("whereabouts.sql");
const QUESTIONS: [&str; 5] =
    ["longest-pipelines", "slowest-jobs", "downstream", "auto-canceled", "failed-deployments"];

/// Only the server is the user's choice: the demo must not touch their lake or graph.
pub fn confine(settings: &mut Settings) {
    settings.ontology = None;
    settings.postgres_url = None;
    settings.source_database = databases::LAKE.into();
    settings.graph_database = databases::GRAPH.into();
}

pub async fn run(context: &Context) -> Result<(), Failure> {
    let (lake, graph) = (context.lake(), context.graph());
    databases::renew(&context.warehouse().await?).await?;

    output::line(format_args!("1. Generate a synthetic GitLab lake in `{lake}`\n"))?;
    let progress = context.console.progress("Generating the lake", Unit::Count("statements"));
    let statements: Vec<_> =
        [TABLES, PIPELINES, LIFECYCLE].into_iter().flat_map(::sql::lexer::statements).collect();
    for (statement, done) in statements.iter().zip(1..) {
        write_lake(statement, context).await?;
        progress.set(done, Some(statements.len() as u64));
    }
    drop(progress);
    let sizes = "SELECT count() AS tables, sum(total_rows) AS rows FROM system.tables \
                 WHERE database = {lake:String} AND total_rows > 0";
    show(sizes, context).await?;

    output::line(format_args!("\n2. Index it into the graph `{graph}`\n"))?;
    let ontology = context.ontology()?;
    show_domains(&ontology, &index(context).await?)?;

    output::line("\n3. Ask some of the ontology's questions")?;
    for query in QUESTIONS.into_iter().filter_map(|name| ontology.query(name)) {
        let has_limit = query.parameters.iter().any(|parameter| parameter.name == "limit");
        let limit = has_limit.then(|| ("limit".to_owned(), "5".to_owned()));
        let description = query.description.as_deref().unwrap_or_default();
        output::line(format_args!("\n{}: {description}\n", query.name))?;
        sql::print(ask::bind(query, limit.as_slice())?, Format::Table, context).await?;
    }

    output::line("\n4. Move the project `payments` to another organization\n\nBefore:\n")?;
    show(WHEREABOUTS, context).await?;
    for statement in ::sql::lexer::statements(MOVE) {
        write_lake(statement, context).await?;
    }
    output::line("\nOnly its namespace, project and route change in the lake. Index again:\n")?;
    index(context).await?;
    output::line(
        "\nAfter. The lake still has its jobs at the old path, and the graph does not:\n",
    )?;
    show(WHEREABOUTS, context).await?;

    output::line("\n5. Verify the graph against the lake\n")?;
    compare(context).await?;

    output::line(format_args!(
        "\nThe data is synthetic. It stays until the next demo, so you can go on:\n\n  \
         ontograph ask    # lists every question\n  \
         ontograph --graph-database {graph} ask open-vulnerabilities --param project=2\n  \
         ontograph --graph-database {graph} sql \"SELECT status, count() FROM gl_job GROUP BY status\""
    ))
}

async fn write_lake(statement: &str, context: &Context) -> Result<(), Failure> {
    // Each statement reads what the one before it wrote.
    let statement = Statement::new(statement).database(context.lake()).setting("async_insert", 0);
    context.warehouse().await?.execute(statement).await?;
    Ok(())
}

/// One display of progress for all of them.
struct Sources {
    progress: Progress,
    done: AtomicU64,
    /// Shows waits and retries.
    notes: RunDisplay,
}

impl Observer for Sources {
    fn observe(&self, event: Event<'_>) {
        match event {
            Event::Working { .. } => {}
            Event::Finished { .. } => {
                self.progress.set(self.done.fetch_add(1, Ordering::Relaxed) + 1, None)
            }
            other => self.notes.observe(other),
        }
    }
}

/// Says how much it wrote. A line for each type would fill two screens.
async fn index(context: &Context) -> Result<RunReport, Failure> {
    let progress = context.console.progress("Indexing", Unit::Count("sources"));
    let display = Sources { progress, done: 0.into(), notes: RunDisplay::new(&context.console) };
    let report = context.indexer().await?.index(&IndexOptions::default(), &display).await?;
    drop(display.progress);
    display.notes.warn_of(&report);
    output::failures(report.failures())?;
    let [nodes, edges]: [u64; 2] = [Kind::Node, Kind::Edge]
        .map(|kind| report.written.iter().filter(|it| it.kind == kind).map(|it| it.live).sum());
    output::line(format_args!("Wrote {nodes} nodes and {edges} edges."))?;
    Ok(report)
}

fn show_domains(ontology: &Ontology, report: &RunReport) -> Result<(), Failure> {
    let rows = ontology.domains.iter().map(|domain| {
        let types = ontology.nodes.iter().filter(|it| it.domain.as_ref() == Some(&domain.name));
        let types: Vec<_> = types.map(|it| it.name.as_str()).collect();
        let written = report.written.iter().filter(|it| types.contains(&it.name.as_str()));
        let nodes: u64 = written.map(|it| it.live).sum();
        vec![domain.name.as_str().into(), nodes.into(), types.join(", ").into()]
    });
    output::line("")?;
    output::rows(Format::Table, &["domain", "nodes", "types"], rows)
}

async fn compare(context: &Context) -> Result<(), Failure> {
    let (indexer, console) = (context.indexer().await?, &context.console);
    let verification = verify::verify(&indexer, &IndexOptions::default(), console).await?;
    let [nodes, edges]: [u64; 2] = [Kind::Node, Kind::Edge]
        .map(|kind| verification.types.iter().filter(|it| it.kind == kind).map(|it| it.rows).sum());
    let differing = verification.differences() + verification.not_indexed();
    output::line(format_args!("Of {nodes} nodes and {edges} edges, {differing} differ."))?;
    verify::conclude(&verification, false, console)
}

async fn show(query: &str, context: &Context) -> Result<(), Failure> {
    sql::print(Statement::new(query).param("lake", context.lake()), Format::Table, context).await
}
