//! Aligned columns, for people.

use unicode_width::UnicodeWidthStr;

use super::Cell;

/// The first rows set the columns' widths. Later ones are printed as they come.
const MEASURED_ROWS: usize = 1000;
/// A longer value is printed whole, but does not widen its column.
const WIDEST_COLUMN: usize = 100;

pub struct Table {
    columns: Vec<Column>,
    /// The header and the rows being measured. Empty once they are printed.
    held: Vec<Vec<String>>,
}

struct Column {
    width: usize,
    has_numbers: bool,
}

impl Table {
    pub fn new(header: &[Cell]) -> Self {
        let names: Vec<String> = header.iter().map(Cell::visible).collect();
        let columns = names.iter().map(|name| Column { width: name.width(), has_numbers: false });
        Self { columns: columns.collect(), held: vec![names] }
    }

    pub fn push(&mut self, row: &[Cell], output: &mut String) {
        let texts: Vec<String> = row.iter().map(Cell::visible).collect();
        if self.held.is_empty() {
            return self.print(&texts, output);
        }
        for ((column, cell), text) in self.columns.iter_mut().zip(row).zip(&texts) {
            column.width = column.width.max(text.width().min(WIDEST_COLUMN));
            column.has_numbers |= matches!(cell, Cell::Number(_));
        }
        self.held.push(texts);
        if self.held.len() > MEASURED_ROWS {
            self.release(output);
        }
    }

    /// Prints what is held.
    pub fn release(&mut self, output: &mut String) {
        let held = std::mem::take(&mut self.held);
        let Some((header, rows)) = held.split_first() else { return };
        let rule: Vec<String> =
            self.columns.iter().map(|column| "─".repeat(column.width)).collect();
        for line in [header, &rule].into_iter().chain(rows) {
            self.print(line, output);
        }
    }

    fn print(&self, texts: &[String], output: &mut String) {
        let padded = self.columns.iter().zip(texts).map(|(column, text)| {
            let padding = " ".repeat(column.width.saturating_sub(text.width()));
            if column.has_numbers { padding + text } else { format!("{text}{padding}") }
        });
        *output += padded.collect::<Vec<_>>().join("  ").trim_end();
        output.push('\n');
    }
}
