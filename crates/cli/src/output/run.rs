//! Shows a run of the indexer: its progress, and then what it wrote.

use std::collections::HashMap;
use std::sync::Mutex;

use ontograph_indexer::{Event, Mark, Move, Observer, RunReport, Unfit};
use ontograph_ontology::counted;

use super::{Cell, Console, Format, Progress, Unit};
use crate::failure::Failure;

pub struct RunDisplay {
    console: Console,
    bars: Mutex<HashMap<String, Progress>>,
}

impl RunDisplay {
    pub fn new(console: &Console) -> Self {
        Self { console: console.clone(), bars: Mutex::default() }
    }

    /// Ends the display with the run's warnings.
    pub fn warn_of(self, report: &RunReport) {
        drop(self.bars);
        for warning in &report.warnings {
            self.console.note(format_args!("warning: {warning}"));
        }
        for Unfit { consumer, name, rows, .. } in &report.unfit {
            let (rows, have) = (counted(rows, "row"), if *rows == 1 { "has" } else { "have" });
            self.console.note(format_args!(
                "warning: {consumer}: {rows} {have} a value that does not fit `{name}`"
            ));
        }
        if !report.unfit.is_empty() {
            self.console.note("`ontograph check --sources` shows examples.");
        }
    }

    /// Fails if any consumer did.
    pub fn finish(self, report: &RunReport, format: Format) -> Result<(), Failure> {
        self.warn_of(report);
        let rows = report.written.iter().map(|written| {
            vec![
                written.name.as_str().into(),
                written.kind.as_str().into(),
                written.live.into(),
                written.removed.into(),
            ]
        });
        let printed = match (format, report.written.is_empty()) {
            (Format::Table, true) if report.failures().next().is_some() => Ok(()),
            (Format::Table, true) => super::line("Nothing to write."),
            _ => super::rows(format, &["type", "kind", "written", "removed"], rows),
        };
        failures(report.failures()).and(printed)
    }
}

pub fn failures<'a>(
    failures: impl Iterator<Item = &'a ontograph_indexer::Failure>,
) -> Result<(), Failure> {
    let lines: String = failures.map(|failure| format!("error: {failure}\n")).collect();
    if lines.is_empty() { Ok(()) } else { Err(Failure::Finding(lines)) }
}

pub fn moves(moves: Vec<Move>, format: Format) -> Result<(), Failure> {
    if moves.is_empty() && format == Format::Table {
        return super::line("Nothing to move.");
    }
    let rows = moves.into_iter().map(|it| {
        let namespace = Cell::Number(it.namespace.to_string());
        vec![
            namespace,
            it.from.into(),
            it.to.into(),
            it.nodes.into(),
            it.edges.into(),
            it.lake_rows.into(),
        ]
    });
    super::rows(format, &["namespace", "from", "to", "nodes", "edges", "lake_rows"], rows)
}

fn subject(mark: &Mark) -> String {
    match mark {
        Mark::Prefix(_) => format!("`{mark}`"),
        Mark::Namespace(id) => format!("namespace {id}"),
    }
}

impl Observer for RunDisplay {
    fn observe(&self, event: Event<'_>) {
        let (Ok(mut bars), console) = (self.bars.lock(), &self.console) else { return };
        match event {
            Event::Waiting { holder } => {
                console.note(format_args!("Waiting for {holder}, which is writing this graph"))
            }
            Event::Retrying { error, after } => {
                bars.clear();
                console.note(format_args!(
                    "warning: {error}; trying again in {:.1} s",
                    after.as_secs_f64()
                ));
            }
            Event::Rebuilding { reason } => {
                console.note(format_args!("Rebuilding beside the old graph: {reason}"))
            }
            Event::Migrating { from, to } => console.note(format_args!(
                "Migrating the graph from schema version {from} to {to} of the built-in ontology"
            )),
            Event::Migrated { from, to } => console.note(format_args!(
                "The views went from schema version {from} to {to}. `ontograph rollback` goes back."
            )),
            Event::Working { consumer, done, total } => {
                let new = || console.progress(format!("Indexing {consumer}"), Unit::Count("rows"));
                bars.entry(consumer.to_owned()).or_insert_with(new).set(done, Some(total));
            }
            Event::Erasing(mark) => console.note(format_args!("Erasing {}", subject(mark))),
            Event::Lifted(mark) => console.note(format_args!("Indexing {} again", subject(mark))),
            Event::Sweeping { done, total } => {
                let new = || console.progress("Looking for erased rows", Unit::Count("tables"));
                bars.entry(String::new()).or_insert_with(new).set(done, Some(total));
            }
            Event::Finished { consumer } => drop(bars.remove(consumer)),
            _ => {}
        }
    }
}
