//! `ontograph verify`

use std::sync::Mutex;

use ontograph_indexer::{Event, IndexOptions, Indexer, Observer, Verification, Verified};
use ontograph_ontology::counted;

use super::limits::Limits;
use crate::context::Context;
use crate::failure::Failure;
use crate::output::{self, Cell, Console, Format, Progress, RunDisplay, Unit};

const COLUMNS: [&str; 10] = [
    "type",
    "kind",
    "rows",
    "missing",
    "extra",
    "differing",
    "not_indexed",
    "dangling",
    "collisions",
    "examples",
];

#[derive(clap::Args)]
pub struct Arguments {
    /// If the graph differs, build it again and verify that
    #[arg(long)]
    fix: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    limits: Limits,
}

pub async fn run(arguments: Arguments, context: &Context) -> Result<(), Failure> {
    let (indexer, console) = (context.indexer().await?, &context.console);
    let mut options = arguments.limits.options(context)?;
    let mut verification = verify(&indexer, &options, console).await?;
    let is_mendable = verification.differences() > 0 || !verification.failures.is_empty();
    if arguments.fix && is_mendable {
        let failures = verification.failures.iter().map(ToString::to_string);
        examples(&verification).chain(failures).for_each(|line| console.note(line));
        options.full = true;
        let report = indexer.index(&options, &RunDisplay::new(console)).await?;
        output::failures(report.failures())?;
        verification = verify(&indexer, &options, console).await?;
    }
    for warning in &verification.warnings {
        console.note(format_args!("warning: {warning}"));
    }
    let printed = print(&verification, arguments.format);
    conclude(&verification, arguments.fix, console).and(printed)
}

/// Shows its progress.
pub async fn verify(
    indexer: &Indexer,
    options: &IndexOptions,
    console: &Console,
) -> Result<Verification, Failure> {
    let display = Display { console, run: RunDisplay::new(console), bar: Mutex::default() };
    Ok(indexer.verify(options, &display).await?)
}

pub fn print(verification: &Verification, format: Format) -> Result<(), Failure> {
    let rows = verification.types.iter().map(|verified| row(verified, format));
    if format != Format::Table {
        return output::rows(format, &COLUMNS, rows);
    }
    if !verification.types.is_empty() {
        output::rows(format, &COLUMNS[..COLUMNS.len() - 1], rows)?;
    }
    examples(verification).try_for_each(output::line)
}

fn row(it: &Verified, format: Format) -> Vec<Cell> {
    let counts =
        [it.rows, it.missing, it.extra, it.differing, it.not_indexed, it.dangling, it.collisions];
    let examples = (format != Format::Table)
        .then(|| Cell::Json(serde_json::Value::from_iter(it.examples.clone()).to_string()));
    let names = [it.name.as_str(), it.kind.as_str()].map(Cell::from);
    names.into_iter().chain(counts.map(Cell::from)).chain(examples).collect()
}

/// Without control characters, since they quote the data and a terminal would obey those.
fn examples(verification: &Verification) -> impl Iterator<Item = String> {
    verification.types.iter().flat_map(|verified| {
        let lines = verified.examples.iter().map(|it| format!("{} {it}", verified.name));
        lines.map(|line| line.replace(char::is_control, "\u{FFFD}"))
    })
}

pub fn conclude(
    verification: &Verification,
    was_fixed: bool,
    console: &Console,
) -> Result<(), Failure> {
    let behind = verification.not_indexed();
    if behind > 0 {
        console.note(format_args!(
            "Not indexed yet: {}. Run `ontograph index`.",
            counted(behind, "row")
        ));
    }
    if verification.is_clean() {
        let rest = if behind > 0 { "Otherwise the" } else { "The" };
        console.note(format_args!("{rest} graph matches the lake."));
        return Ok(());
    }
    let mut lines: Vec<_> = verification.failures.iter().map(|it| format!("error: {it}")).collect();
    if verification.differences() > 0 {
        let advice = match was_fixed {
            true => {
                "A rebuild did not mend that: look for an expression whose value changes, \
                     or for another writer."
            }
            false => "`ontograph verify --fix` builds it again.",
        };
        let rows = counted(verification.differences(), "row");
        lines.push(format!("The graph differs from the lake in {rows}. {advice}"));
    }
    if verification.collisions() > 0 {
        lines.push(
            "Different keys hash to one id, and so share a node. Give that type another key."
                .into(),
        );
    }
    Err(Failure::Finding(lines.join("\n")))
}

struct Display<'a> {
    console: &'a Console,
    run: RunDisplay,
    bar: Mutex<Option<Progress>>,
}

impl Observer for Display<'_> {
    fn observe(&self, event: Event<'_>) {
        let Event::Verifying { step, done, total } = event else { return self.run.observe(event) };
        let Ok(mut bar) = self.bar.lock() else { return };
        bar.get_or_insert_with(|| self.console.progress("Verifying", Unit::Count("types")))
            .set_step(step, done, total);
    }
}
