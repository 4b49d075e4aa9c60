//! Finds a delimited file's delimiter and its header.

use super::delimited::{Dialect, Row, unescape};
use super::{Pass, Source};
use crate::cell::Cell;
use crate::error::excerpt;
use crate::table::Table;
use crate::values::looks_like_a_value;
use crate::{Options, Problem};

const DELIMITERS: [char; 4] = [',', ';', '\t', '|'];
const SAMPLE_ROWS: usize = 100;
const SAMPLE_BYTES: usize = 4 << 20;
/// The start of a cell is enough to tell a name from a value.
const SAMPLE_CELL_BYTES: usize = 256;

pub struct Layout {
    pub dialect: Dialect,
    pub header_line: u64,
}

/// The start of the file, as one delimiter cuts it.
struct Sample {
    delimiter: char,
    rows: Vec<Row>,
    /// The error that ended the sample early.
    problem: Option<Problem>,
}

impl Layout {
    pub fn detect(
        source: &Source,
        usual: char,
        table: Option<&Table>,
        options: &Options,
    ) -> Result<Self, Problem> {
        let declared = declared_delimiter(source)?;
        let first_line = options.header_line.unwrap_or(if declared.is_some() { 2 } else { 1 });
        let given = options.delimiter.or(declared);

        let mut sample = Sample::read(source, given.unwrap_or(usual), first_line)?;
        for other in DELIMITERS.into_iter().filter(|&other| given.is_none() && other != usual) {
            let rival = Sample::read(source, other, first_line)?;
            if rival.merit(table) > sample.merit(table) {
                sample = rival;
            }
        }
        let header_line = match options.header_line {
            Some(line) if sample.rows.first().is_some_and(|row| !row.is_void()) => line,
            Some(line) => {
                let missing = Problem::at(line, "it holds no column names; check --header-line");
                return Err(sample.problem.filter(|_| sample.rows.is_empty()).unwrap_or(missing));
            }
            None => {
                let is_sure = given.is_some() || sample.delimiter == usual;
                sample.header_line(source, table, is_sure)?
            }
        };

        let delimiter = sample.delimiter;
        let escapes = match options.escapes {
            _ if delimiter != '\t' => false,
            Some(escapes) => escapes,
            None => has_escapes(source)?,
        };
        Ok(Self { dialect: Dialect { delimiter, escapes }, header_line })
    }
}

impl Sample {
    fn read(source: &Source, delimiter: char, first_line: u64) -> Result<Self, Problem> {
        let mut lines = source.lines(Pass::Check)?;
        for _ in 1..first_line {
            if lines.next()?.is_none() {
                break;
            }
        }
        let mut sample = Self { delimiter, rows: Vec::new(), problem: None };
        let mut bytes = 0;
        while sample.rows.len() < SAMPLE_ROWS && bytes < SAMPLE_BYTES && sample.problem.is_none() {
            match (Dialect { delimiter, escapes: false }).read(&mut lines) {
                Ok(Some(mut row)) => {
                    bytes += row.cells.iter_mut().map(shorten).sum::<usize>();
                    sample.rows.push(row);
                }
                Ok(None) => break,
                // Another delimiter may cut the row better.
                Err(problem @ Problem::Line { .. }) => sample.problem = Some(problem),
                Err(problem) => return Err(problem),
            }
        }
        Ok(sample)
    }

    fn content(&self) -> impl Iterator<Item = &Row> {
        self.rows.iter().filter(|row| !row.is_void())
    }

    /// How many rows have the most common width above 1, and that width.
    fn shape(&self) -> (usize, usize) {
        let widths = || self.content().map(|row| row.cells.len()).filter(|&width| width > 1);
        let shapes =
            widths().map(|width| (widths().filter(|&other| other == width).count(), width));
        shapes.max().unwrap_or((0, 1))
    }

    /// The row that names the most of the table's columns, and how many.
    fn best_match(&self, table: Option<&Table>) -> Option<(usize, &Row)> {
        let table = table?;
        let known =
            |row: &Row| row.filled().filter(|name| table.column(name.trim()).is_some()).count();
        let matches = self.rows.iter().rev().map(|row| (known(row), row));
        matches
            .filter(|(known, row)| known * 2 > row.filled().count())
            .max_by_key(|(known, _)| *known)
    }

    /// Ranks a delimiter: by how many of the table's columns it finds, then by whether the first
    /// row is as wide as the others, then by [`Self::shape`].
    fn merit(&self, table: Option<&Table>) -> (usize, bool, (usize, usize)) {
        let known = self.best_match(table).map_or(0, |(known, _)| known);
        let (rows, width) = self.shape();
        let first_fits = self.content().next().is_some_and(|row| row.cells.len() == width);
        // A delimiter that is missing from rows further down is just text.
        let mut body = self.content().skip_while(|row| row.cells.len() == 1);
        let is_text = !first_fits && body.any(|row| row.cells.len() == 1);
        (known, first_fits && rows > 1, if is_text { (0, 1) } else { (rows, width) })
    }

    /// Whether the row is a title, a comment or a group heading above a table of this width.
    fn is_title(&self, row: &Row, width: usize) -> bool {
        let filled = row.filled().count();
        let is_narrow = row.cells.len() < width;
        let mut block = self.rows.iter().skip_while(|other| other.line < row.line);
        let is_set_apart = block.find(|next| next.is_void() || next.cells.len() >= width);
        match row.cells.first() {
            _ if is_comment(row) && row.cells.len() != width => true,
            _ if is_narrow => filled == 1 || is_set_apart.is_some_and(Row::is_void),
            // An index column has no name.
            Some(first) if first.is_blank() && width == 2 => false,
            _ => filled * 2 <= self.content().map(|row| row.filled().count()).max().unwrap_or(0),
        }
    }

    fn header_line(
        &mut self,
        source: &Source,
        table: Option<&Table>,
        delimiter_is_sure: bool,
    ) -> Result<u64, Problem> {
        let width = self.shape().1;
        let guessed =
            self.content().find(|row| !self.is_title(row, width)).or(self.content().next());
        let matched = self.best_match(table).map(|(_, row)| row);
        // A match below the guessed header is ignored, since full rows above it are no title.
        let matched = matched.filter(|row| guessed.is_none_or(|guess| row.line <= guess.line));
        let Some(header) = matched.or(guessed) else {
            let empty = Problem::Content("it is empty; a header row is the least it needs".into());
            return Err(self.problem.take().unwrap_or(empty));
        };

        let (line, above) =
            (header.line, self.content().next().filter(|row| row.line < header.line));
        if matched.is_none() {
            let mut names = header.filled();
            let is_year = |name: &str| name.len() == 4 && name.starts_with(['1', '2']);
            let value = names.next().filter(|name| looks_like_a_value(name));
            let value = value.or(names.find(|name| looks_like_a_value(name) && !is_year(name)));
            if let Some(value) = value {
                let reason = format!(
                    "{} looks like a value, not a column's name; add a header row, or name it with \
                     --header-line, and check --delimiter",
                    excerpt(value)
                );
                return Err(Problem::at(line, reason));
            }
            if let Some(first) = above.filter(|row| !delimiter_is_sure && row.cells.len() == 1)
                && !is_comment(first)
                && first.line + 1 == line
            {
                let reason = format!(
                    "this is a title above columns cut at {:?}, or the name of a single column; \
                     settle it with --delimiter",
                    self.delimiter
                );
                return Err(Problem::at(first.line, reason));
            }
        }
        if above.is_some() {
            source.warn(format_args!(
                "line {line} is taken as the header, and what is above it is skipped; \
                 --header-line names another"
            ));
        }
        Ok(line)
    }
}

/// Cuts the cell's text short, and returns the memory that it then takes.
fn shorten(cell: &mut Cell) -> usize {
    if let Cell::Bare(text) | Cell::Quoted(text) = cell {
        *text = text[..text.floor_char_boundary(SAMPLE_CELL_BYTES)].into();
    }
    size_of::<Cell>() + cell.text().len()
}

fn is_comment(row: &Row) -> bool {
    row.filled().next().is_some_and(|text| text.starts_with('#'))
}

/// Excel's first line, such as `sep=;`.
fn declared_delimiter(source: &Source) -> Result<Option<char>, Problem> {
    let first = source.lines(Pass::Check)?.next()?.unwrap_or_default().text;
    Ok(first.trim_matches('"').strip_prefix("sep=").and_then(|rest| rest.parse().ok()))
}

/// Databases escape with backslashes, and spreadsheets do not. `C:\temp` could be either.
fn has_escapes(source: &Source) -> Result<bool, Problem> {
    let mut lines = source.lines(Pass::Check)?;
    let (mut is_likely, mut doubt) = (false, None);
    while let Some(line) = lines.next()? {
        for field in line.text.split('\t').filter(|field| field.contains('\\')) {
            if field != r"\N" && unescape(field).is_none() {
                return Ok(false);
            }
            is_likely |= field == r"\N" || field.contains(r"\\") || field.contains(r"\'");
            doubt.get_or_insert_with(|| (line.number, excerpt(field)));
        }
    }
    match doubt.filter(|_| !is_likely) {
        None => Ok(is_likely),
        Some((line, field)) => Err(Problem::at(
            line,
            format!(
                "the backslash in {field} may be an escape or text; add --escapes yes or --escapes no"
            ),
        )),
    }
}
