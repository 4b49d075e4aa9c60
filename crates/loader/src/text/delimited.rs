//! Cuts CSV and TSV into fields. The `csv` crate does not tell a quoted field from a bare one, and
//! that is what tells empty text from NULL.

use super::{Lines, Record, Records};
use crate::Problem;
use crate::cell::Cell;
use crate::limits::{self, LONGEST_RECORD, MOST_COLUMNS};

#[derive(Clone, Copy)]
pub struct Dialect {
    pub delimiter: char,
    /// Backslash escapes in place of quotes, as databases write TSV.
    pub escapes: bool,
}

pub struct Row {
    pub line: u64,
    /// Past the limit on columns, only the first filled cell is kept: it is enough to refuse the
    /// row.
    pub cells: Vec<Cell>,
}

impl Row {
    fn push(&mut self, cell: Cell) {
        let width = self.cells.len();
        if width < MOST_COLUMNS || width == MOST_COLUMNS && !cell.is_blank() {
            self.cells.push(cell);
        }
    }

    pub fn filled(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().filter(|cell| !cell.is_blank()).map(Cell::text)
    }

    /// An empty row, or a Markdown fence.
    pub fn is_void(&self) -> bool {
        match self.cells.as_slice() {
            [Cell::Bare(text)] if text.starts_with("```") => true,
            [Cell::Quoted(_)] => false,
            cells => cells.iter().all(Cell::is_blank),
        }
    }
}

impl Dialect {
    pub fn read(self, lines: &mut Lines) -> Result<Option<Row>, Problem> {
        let Some(mut line) = lines.next()? else { return Ok(None) };
        let mut row = Row { line: line.number, cells: Vec::new() };
        let (mut position, mut length) = (0, line.text.len());
        loop {
            let rest = &line.text[position..];
            let bare = rest.split(self.delimiter).next().unwrap_or_default();
            let Some(inner) = self.opening(rest) else {
                row.push(self.bare(bare));
                position += bare.len() + self.delimiter.len_utf8();
                match position > line.text.len() {
                    true => return Ok(Some(row)),
                    false => continue,
                }
            };

            position = line.text.len() - inner.len();
            let (opened, mut text) = (line.number, String::new());
            let after = loop {
                if let Some(after) = unquote(&line.text[position..], &mut text) {
                    break after.trim_start_matches(' ');
                }
                text += line.end;
                position = 0;
                length += line.end.len();
                line = lines.next()?.ok_or_else(|| {
                    Problem::at(opened, "a quote is never closed; is the file cut short?")
                })?;
                length += line.text.len();
                if length > LONGEST_RECORD {
                    let reason = "the record is over 64 MiB; shorten it, or close its quote";
                    return Err(Problem::at(row.line, reason));
                }
            };
            row.push(Cell::Quoted(text));
            match after.strip_prefix(self.delimiter) {
                Some(rest) => position = line.text.len() - rest.len(),
                None if after.is_empty() => return Ok(Some(row)),
                None => {
                    let reason =
                        "text follows a closing quote; write a quote inside quotes as \"\"";
                    return Err(Problem::at(opened, reason));
                }
            }
        }
    }

    /// What follows the opening quote, if the field at the start of `rest` is quoted.
    fn opening(self, rest: &str) -> Option<&str> {
        let inner = rest.trim_start_matches(' ').strip_prefix('"').filter(|_| !self.escapes)?;
        // Many programs write TSV without quoting, so `"Hi" he said` is a bare field there.
        let is_bare = self.delimiter == '\t'
            && unquote(inner, &mut String::new())
                .is_some_and(|after| !after.is_empty() && !after.starts_with('\t'));
        (!is_bare).then_some(inner)
    }

    fn bare(self, field: &str) -> Cell {
        match if self.escapes { field } else { field.trim_matches([' ', '\t']) } {
            r"\N" => Cell::Null,
            text if self.escapes => Cell::Bare(unescape(text).unwrap_or_else(|| text.into())),
            "" => Cell::Null,
            text => Cell::Bare(text.into()),
        }
    }
}

/// Adds quoted text to `text`. Returns what follows the closing quote, if there is one.
fn unquote<'a>(mut rest: &'a str, text: &mut String) -> Option<&'a str> {
    while let Some((before, after)) = rest.split_once('"') {
        *text += before;
        let Some(after) = after.strip_prefix('"') else { return Some(after) };
        text.push('"');
        rest = after;
    }
    *text += rest;
    None
}

/// `None` if a backslash starts no escape.
pub fn unescape(field: &str) -> Option<String> {
    let mut text = String::with_capacity(field.len());
    let mut characters = field.chars();
    while let Some(character) = characters.next() {
        text.push(match character {
            '\\' => match characters.next()? {
                't' => '\t',
                'n' => '\n',
                'r' => '\r',
                'b' => '\x08',
                'f' => '\x0c',
                'v' => '\x0b',
                '0' => '\0',
                same @ ('\\' | '\'') => same,
                _ => return None,
            },
            _ => character,
        });
    }
    Some(text)
}

pub struct DelimitedRecords {
    lines: Lines,
    dialect: Dialect,
    names: Vec<String>,
}

impl DelimitedRecords {
    pub fn new(mut lines: Lines, dialect: Dialect, header_line: u64) -> Result<Self, Problem> {
        for _ in 1..header_line {
            lines.next()?;
        }
        let header = dialect.read(&mut lines)?.map(|row| row.cells).unwrap_or_default();
        let names: Vec<String> = header.iter().map(|cell| cell.text().trim().into()).collect();
        limits::check_columns(names.len(), names.iter().map(String::len).sum())
            .map_err(|reason| Problem::at(header_line, reason))?;
        Ok(Self { lines, dialect, names })
    }

    fn repeats_header(&self, row: &Row) -> bool {
        // In a single column, the name could as well be a value.
        self.names.len() > 1 && row.cells.iter().map(|cell| cell.text().trim()).eq(&self.names)
    }
}

impl Records for DelimitedRecords {
    fn next(&mut self) -> Result<Option<Record>, Problem> {
        while let Some(row) = self.dialect.read(&mut self.lines)? {
            if row.is_void() || self.repeats_header(&row) {
                continue;
            }
            let Row { line, mut cells } = row;
            let (found, width) = (cells.len(), self.names.len());
            // A delimiter at the end of a line adds no field.
            let named = self.names.iter().rposition(|name| !name.is_empty()).map_or(0, |i| i + 1);
            if found < named || cells.iter().skip(width).any(|cell| !cell.is_blank()) {
                let delimiter = self.dialect.delimiter;
                let found = match found > MOST_COLUMNS {
                    true => format!("over {MOST_COLUMNS}"),
                    false => found.to_string(),
                };
                return Err(Problem::at(
                    line,
                    format!(
                        "the header has {named} fields, but this row {found}; mend it or remove it, \
                         quote text that holds {delimiter:?}, or check --delimiter and --header-line"
                    ),
                ));
            }
            cells.resize(width, Cell::Null);
            return Ok(Some(Record { line, cells: cells.into_iter().enumerate().collect() }));
        }
        Ok(None)
    }

    fn names(&self) -> &[String] {
        &self.names
    }
}
