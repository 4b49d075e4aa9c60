//! Prints rows as they come, in bounded memory.

use super::Cell;
use super::table::Table;
use crate::failure::Failure;

const BUFFER_BYTES: usize = 64 * 1024;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Table,
    Json,
    Csv,
    Tsv,
}

pub struct RowWriter {
    layout: Layout,
    buffer: String,
}

enum Layout {
    Table(Table),
    /// An array of objects, one on each line.
    Json {
        keys: Vec<String>,
        is_empty: bool,
    },
    Delimited {
        separator: &'static str,
        spell: fn(&Cell) -> String,
    },
}

impl RowWriter {
    pub fn new(format: Format, columns: Vec<String>) -> Self {
        let header: Vec<Cell> = columns.into_iter().map(Cell::Text).collect();
        let layout = match format {
            Format::Table => Layout::Table(Table::new(&header)),
            Format::Json => {
                Layout::Json { keys: header.iter().map(Cell::json).collect(), is_empty: true }
            }
            Format::Csv => Layout::Delimited { separator: ",", spell: Cell::csv },
            Format::Tsv => Layout::Delimited { separator: "\t", spell: Cell::tsv },
        };
        let mut writer = Self { layout, buffer: String::new() };
        if matches!(writer.layout, Layout::Delimited { .. }) {
            writer.render(header);
        }
        writer
    }

    pub fn write(&mut self, row: Vec<Cell>) -> Result<(), Failure> {
        self.render(row);
        if self.buffer.len() >= BUFFER_BYTES { self.flush() } else { Ok(()) }
    }

    pub fn flush(&mut self) -> Result<(), Failure> {
        super::bytes(std::mem::take(&mut self.buffer).as_bytes())
    }

    pub fn finish(mut self) -> Result<(), Failure> {
        match &mut self.layout {
            Layout::Table(table) => table.release(&mut self.buffer),
            Layout::Json { is_empty: true, .. } => self.buffer += "[]\n",
            Layout::Json { .. } => self.buffer += "\n]\n",
            Layout::Delimited { .. } => {}
        }
        self.flush()
    }

    fn render(&mut self, row: Vec<Cell>) {
        match &mut self.layout {
            Layout::Table(table) => table.push(&row, &mut self.buffer),
            Layout::Json { keys, is_empty } => {
                let members =
                    keys.iter().zip(&row).map(|(key, cell)| format!("{key}: {}", cell.json()));
                self.buffer += if std::mem::take(is_empty) { "[\n" } else { ",\n" };
                self.buffer += &format!("  {{{}}}", members.collect::<Vec<_>>().join(", "));
            }
            Layout::Delimited { separator, spell } => {
                self.buffer += &row.iter().map(spell).collect::<Vec<_>>().join(separator);
                self.buffer.push('\n');
            }
        }
    }
}
