//! Runs an SQL file. ClickHouse takes one statement at a time, so the file is cut at semicolons.

use ontograph_warehouse::{Statement, Warehouse};
use sql::lexer::{self, Kind, Token, Unclosed};

use super::text::{Line, Lines, Pass, Source};
use super::{Input, Options, Outcome, Problem, Watch, stage};

pub async fn run(
    warehouse: &Warehouse,
    database: &str,
    input: &Input,
    options: &Options,
    watch: &Watch,
) -> Result<Outcome, Problem> {
    let source = Source::open(input.path(), options, watch)?;
    // Read it once first, so that nothing of a truncated file runs.
    let mut check = Statements::new(source.lines(Pass::Check)?);
    while check.next()?.is_some() {}

    // In one session, `SET` and `USE` last to the end of the file.
    let session = format!("ontograph-load-{}", stage::unique_suffix());
    let execute =
        |text| warehouse.execute(Statement::new(text).in_session(&session).under_users_profile());
    execute(format!("USE {}", sql::name(database))).await?;

    let mut script = Statements::new(source.lines(Pass::Send)?);
    let mut statements = 0;
    while let Some((line, text)) = script.next()? {
        script.lines.report()?;
        execute(text).await.map_err(|error| match statements {
            0 => Problem::at(line, error),
            _ => Problem::at(line, format!("{error}; the statements above it have run")),
        })?;
        statements += 1;
    }
    Ok(Outcome::Ran { statements })
}

/// All statements of a file, each with the line that it starts on.
pub fn read(input: &Input, options: &Options) -> Result<Vec<(u64, String)>, Problem> {
    let source = Source::open(input.path(), options, &Watch::new(|_| ()))?;
    let mut script = Statements::new(source.lines(Pass::Check)?);
    std::iter::from_fn(|| script.next().transpose()).collect()
}

/// A statement's first line and its text so far, once it has begun.
type Started = Option<(u64, String)>;

/// How far a statement has come towards the inline rows of an `INSERT … FORMAT`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Start,
    Insert,
    AfterFormat,
    /// Only CSV and JSON have quotes that can span lines.
    Rows {
        has_quotes: bool,
    },
    /// A statement without such rows.
    Other,
}

impl Place {
    fn after(self, token: &Token<'_>) -> Self {
        match self {
            Self::Start if token.is("INSERT") => Self::Insert,
            Self::Insert | Self::AfterFormat if token.is_any(&["VALUES", "SELECT"]) => Self::Other,
            Self::Insert | Self::AfterFormat if token.is("FORMAT") => Self::AfterFormat,
            Self::AfterFormat if token.kind == Kind::Word => {
                let format = token.text.to_ascii_uppercase();
                Self::Rows { has_quotes: format.starts_with("CSV") || format.contains("JSON") }
            }
            Self::Insert | Self::AfterFormat => Self::Insert,
            _ => Self::Other,
        }
    }
}

struct Statements {
    lines: Lines,
    line: Line,
    /// How much of `line` is used up.
    position: usize,
}

impl Statements {
    fn new(lines: Lines) -> Self {
        Self { lines, line: Line::default(), position: 0 }
    }

    /// The next statement, without the comments before it, and the line that it starts on.
    fn next(&mut self) -> Result<Started, Problem> {
        let (mut statement, mut place) = (None, Place::Start);
        loop {
            if let Place::Rows { has_quotes } = place {
                self.take_rows(has_quotes, &mut statement)?;
            }
            let rest = &self.line.text[self.position..];
            let Some(token) = lexer::tokens(rest).next() else {
                if self.next_line(&mut statement)? {
                    continue;
                }
                return Ok(statement);
            };
            // Dumps have lines of a lone `#`, which ClickHouse would refuse.
            let is_code = !matches!(token.kind, Kind::Space | Kind::Comment) && rest != "#";
            let (length, unclosed) = (token.text.len(), Unclosed::of(&token));
            if token.is(";") && statement.is_some() {
                self.position += length;
                return Ok(statement);
            }
            if is_code && !token.is(";") {
                statement.get_or_insert((self.line.number, String::new()));
                place = place.after(&token);
            }
            self.take(length, &mut statement);
            if let Some(unclosed) = unclosed {
                self.close(unclosed, &mut statement)?;
            }
        }
    }

    /// Reads up to the `;` after inline rows. They are not SQL: nothing in them starts a comment, and
    /// a lone apostrophe is text.
    fn take_rows(&mut self, has_quotes: bool, statement: &mut Started) -> Result<(), Problem> {
        loop {
            if self.position == self.line.text.len() && self.next_line(statement)? {
                continue;
            }
            let rest = &self.line.text[self.position..];
            let (length, unclosed) = match rest.as_bytes() {
                [] | [b';', ..] => return Ok(()),
                [b'\\', b'\'' | b'"' | b'\\', ..] => (2, None),
                [mark @ (b'\'' | b'"'), ..] => match lexer::tokens(rest).next() {
                    Some(quote) if quote.unclosed.is_none() || (has_quotes && *mark == b'"') => {
                        (quote.text.len(), Unclosed::of(&quote))
                    }
                    _ => (1, None),
                },
                [_, others @ ..] => {
                    (1 + others.iter().take_while(|it| !b";'\"\\".contains(it)).count(), None)
                }
            };
            self.take(length, statement);
            if let Some(unclosed) = unclosed {
                self.close(unclosed, statement)?;
            }
        }
    }

    /// Reads to the end of a quote or a comment that spans several lines.
    fn close(&mut self, mut open: Unclosed, statement: &mut Started) -> Result<(), Problem> {
        let first_line = self.line.number;
        while self.next_line(statement)? {
            let end = open.end_in(&self.line.text);
            self.take(end.unwrap_or(self.line.text.len()), statement);
            if end.is_some() {
                return Ok(());
            }
        }
        Err(match open.is_comment() {
            true => Problem::at(first_line, "a comment is never closed; add `*/`"),
            false => Problem::at(first_line, "a quote is never closed; is the file cut short?"),
        })
    }

    fn take(&mut self, length: usize, statement: &mut Started) {
        if let Some((_, text)) = statement {
            *text += &self.line.text[self.position..][..length];
        }
        self.position += length;
    }

    /// False at the end of the file.
    fn next_line(&mut self, statement: &mut Started) -> Result<bool, Problem> {
        if let Some((_, text)) = statement {
            *text += self.line.end;
        }
        let next = self.lines.next()?;
        let has_next = next.is_some();
        (self.line, self.position) = (next.unwrap_or_default(), 0);
        Ok(has_next)
    }
}
