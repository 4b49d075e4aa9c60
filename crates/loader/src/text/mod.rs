//! From a text file's bytes to its records.

mod delimited;
mod json;
mod layout;
mod source;

pub use source::{Line, Lines, Pass, Source};

use super::cell::Cell;
use super::files::Format;
use super::table::Table;
use super::{Options, Problem};
use delimited::DelimitedRecords;
use json::JsonRecords;
use layout::Layout;

pub struct Record {
    pub line: u64,
    /// Each with its index in [`Records::names`].
    pub cells: Vec<(usize, Cell)>,
}

pub trait Records {
    fn next(&mut self) -> Result<Option<Record>, Problem>;

    /// The column names met so far.
    fn names(&self) -> &[String];
}

/// A data file whose encoding and layout are known.
pub struct DataFile {
    source: Source,
    /// JSON has none.
    layout: Option<Layout>,
}

impl DataFile {
    pub fn open(
        source: Source,
        format: Format,
        table: Option<&Table>,
        options: &Options,
    ) -> Result<Self, Problem> {
        let layout = match format {
            Format::Delimited(usual) => Some(Layout::detect(&source, usual, table, options)?),
            _ => None,
        };
        Ok(Self { source, layout })
    }

    /// `None` for JSON.
    pub fn delimiter(&self) -> Option<char> {
        self.layout.as_ref().map(|layout| layout.dialect.delimiter)
    }

    pub fn warn(&self, message: impl std::fmt::Display) {
        self.source.warn(message);
    }

    pub fn records(&self, pass: Pass) -> Result<Box<dyn Records>, Problem> {
        let lines = self.source.lines(pass)?;
        Ok(match &self.layout {
            Some(layout) => {
                Box::new(DelimitedRecords::new(lines, layout.dialect, layout.header_line)?)
            }
            None => Box::new(JsonRecords::new(lines)),
        })
    }
}
