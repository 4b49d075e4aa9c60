//! Runs an SQL file. ClickHouse takes one statement at a time, so the file is cut at semicolons.

use ontograph_warehouse::{Statement, Warehouse};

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
    // A file that is cut short is found out before any of it runs.
    let mut rehearsal = Statements::new(source.lines(Pass::Check)?);
    while rehearsal.next()?.is_some() {}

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

struct Statements {
    lines: Lines,
    line: Line,
    /// How much of `line` is used up.
    position: usize,
}

enum Inside {
    Code,
    Quotes(char),
    /// Comments nest.
    Comments(u32),
    /// Between two `$tag$`.
    Heredoc(String),
}

impl Statements {
    fn new(lines: Lines) -> Self {
        Self { lines, line: Line::default(), position: 0 }
    }

    /// The next statement, without the comments before it, and the line that it starts on.
    fn next(&mut self) -> Result<Option<(u64, String)>, Problem> {
        let (mut text, mut first_line) = (String::new(), None);
        let (mut inside, mut opened) = (Inside::Code, 0);
        loop {
            while let Some(rest) = self.line.text.get(self.position..).filter(|r| !r.is_empty()) {
                let in_code = matches!(inside, Inside::Code);
                if in_code && rest.starts_with(';') {
                    self.position += 1;
                    match first_line {
                        Some(line) => return Ok(Some((line, text))),
                        None => continue,
                    }
                }
                let (token, after) = rest.split_at(advance(&mut inside, rest));
                self.position = self.line.text.len() - after.len();
                if in_code {
                    opened = self.line.number;
                    if !token.trim().is_empty() && !is_line_comment(token) && token != "/*" {
                        first_line.get_or_insert(self.line.number);
                    }
                }
                if first_line.is_some() {
                    text += token;
                }
            }
            if first_line.is_some() {
                text += self.line.end;
            }
            self.position = 0;
            let Some(line) = self.lines.next()? else { break };
            self.line = line;
        }
        self.line = Line::default();
        match inside {
            Inside::Code => Ok(first_line.map(|line| (line, text))),
            Inside::Comments(_) => Err(Problem::at(opened, "a comment is never closed; add `*/`")),
            _ => Err(Problem::at(opened, "a quote is never closed; is the file cut short?")),
        }
    }
}

/// Steps over the token that `rest` starts with, and returns its length.
fn advance(inside: &mut Inside, rest: &str) -> usize {
    let mut characters = rest.chars();
    let Some(first) = characters.next() else { return 0 };
    let (next, length) = match &*inside {
        Inside::Code if is_line_comment(rest) => return rest.len(),
        Inside::Code if rest.starts_with("/*") => (Inside::Comments(1), 2),
        Inside::Code if matches!(first, '\'' | '"' | '`') => (Inside::Quotes(first), 1),
        Inside::Code if is_word(first) => {
            return rest.find(|c| !is_word(c) && c != '$').unwrap_or(rest.len());
        }
        Inside::Code if first == '$' => match rest[1..].split_once('$') {
            Some((tag, _)) if tag.chars().all(is_word) => {
                (Inside::Heredoc(format!("${tag}$")), tag.len() + 2)
            }
            _ => return 1,
        },
        Inside::Quotes(_) if first == '\\' => {
            return 1 + characters.next().map_or(0, char::len_utf8);
        }
        Inside::Quotes(mark) if first == *mark => (Inside::Code, 1),
        Inside::Comments(depth) if rest.starts_with("/*") => (Inside::Comments(depth + 1), 2),
        Inside::Comments(1) if rest.starts_with("*/") => (Inside::Code, 2),
        Inside::Comments(depth) if rest.starts_with("*/") => (Inside::Comments(depth - 1), 2),
        Inside::Heredoc(tag) if rest.starts_with(tag) => (Inside::Code, tag.len()),
        _ => return first.len_utf8(),
    };
    *inside = next;
    length
}

fn is_line_comment(text: &str) -> bool {
    text == "#" || ["--", "//", "# ", "#!"].iter().any(|mark| text.starts_with(mark))
}

fn is_word(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}
