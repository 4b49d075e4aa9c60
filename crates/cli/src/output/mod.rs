//! All that is printed. Results go to standard output, progress and logs to standard error.

mod cell;
mod console;
mod log;
mod rows;
mod run;
mod table;

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};

use ontograph_ontology::{Loaded, Ontology};

pub use cell::Cell;
pub use console::{Console, Progress, Unit};
pub use log::LogFormat;
pub use rows::{Format, RowWriter};
pub use run::{RunDisplay, failures, moves};

use crate::failure::Failure;

/// Prints one line of a result. Unlike `println!`, it does not panic on a closed pipe.
pub fn line(text: impl Display) -> Result<(), Failure> {
    bytes(format!("{text}\n").as_bytes())
}

/// Prints an ontology's warnings, and returns it. Commands that only read the graph leave them out.
pub fn warned(loaded: Loaded, console: &Console) -> Ontology {
    if !loaded.warnings.is_empty() {
        console.note(loaded.warnings.to_string().trim_end());
    }
    loaded.ontology
}

/// Prints a whole report.
pub fn rows(
    format: Format,
    columns: &[&str],
    rows: impl IntoIterator<Item = Vec<Cell>>,
) -> Result<(), Failure> {
    let mut writer = RowWriter::new(format, columns.iter().map(ToString::to_string).collect());
    for row in rows {
        writer.write(row)?;
    }
    writer.finish()
}

pub fn bytes(bytes: &[u8]) -> Result<(), Failure> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(bytes).and_then(|()| stdout.flush()).map_err(|error| match error.kind() {
        ErrorKind::BrokenPipe => Failure::OutputClosed,
        _ => Failure::Error(format!("cannot write the output: {error}")),
    })
}
