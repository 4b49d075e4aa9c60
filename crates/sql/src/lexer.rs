//! Splits SQL where ClickHouse does. Everything that looks into SQL text starts from these tokens.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Space,
    Comment,
    /// A bare name, a keyword or a number's digits.
    Word,
    QuotedName,
    /// A string, in any of its spellings.
    Text,
    /// One other character.
    Sign,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    /// Where it starts in the whole text.
    pub at: usize,
    /// Its opening mark, if it is a quote or a comment that is never closed.
    pub unclosed: Option<&'a str>,
}

/// Every byte of `sql` is in exactly one token.
pub fn tokens(sql: &str) -> impl Iterator<Item = Token<'_>> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let rest = &sql[at..];
        let (kind, length) = measure(rest, rest.chars().next()?);
        let text = &rest[..length.unwrap_or(rest.len())];
        let token = Token { kind, text, at, unclosed: length.err().map(|mark| &rest[..mark]) };
        at += text.len();
        Some(token)
    })
}

/// The tokens without spaces and comments.
pub fn code(sql: &str) -> impl Iterator<Item = Token<'_>> {
    tokens(sql).filter(|token| !matches!(token.kind, Kind::Space | Kind::Comment))
}

impl Token<'_> {
    /// Whether it is this keyword, in upper or lower case, or this sign.
    pub fn is(&self, text: &str) -> bool {
        self.text.eq_ignore_ascii_case(text)
    }

    pub fn is_any(&self, texts: &[&str]) -> bool {
        texts.iter().any(|text| self.is(text))
    }

    pub fn is_number(&self) -> bool {
        self.kind == Kind::Word && self.text.bytes().next().is_some_and(|it| it.is_ascii_digit())
    }

    pub fn end(&self) -> usize {
        self.at + self.text.len()
    }

    /// What a word or a quoted name spells.
    pub fn name(&self) -> Option<String> {
        match self.kind {
            Kind::Word => Some(self.text.to_owned()),
            Kind::QuotedName => self.content(),
            _ => None,
        }
    }

    /// What stands between its quotes.
    pub fn content(&self) -> Option<String> {
        let is_quoted = matches!(self.kind, Kind::QuotedName | Kind::Text);
        let mut inside = self.text.chars();
        let mark = inside.next().filter(|_| is_quoted && self.unclosed.is_none())?;
        inside.next_back();
        Some(match mark {
            '$' => {
                let tag = inside.as_str().find('$')? + 2;
                self.text.get(tag..self.text.len() - tag)?.to_owned()
            }
            '‘' | '“' => inside.collect(),
            _ => unescaped(inside.as_str().as_bytes(), mark as u8),
        })
    }
}

fn unescaped(mut rest: &[u8], mark: u8) -> String {
    let digit = |byte: &u8| char::from(*byte).to_digit(16).map(|it| it as u8);
    let mut plain = Vec::new();
    loop {
        let (byte, after) = match rest {
            [] => return String::from_utf8_lossy(&plain).into_owned(),
            [b'\\', b'x', high, low, after @ ..]
                if let Some((high, low)) = digit(high).zip(digit(low)) =>
            {
                (high * 16 + low, after)
            }
            [b'\\', b'n', after @ ..] => (b'\n', after),
            [b'\\', b't', after @ ..] => (b'\t', after),
            [b'\\', b'r', after @ ..] => (b'\r', after),
            [b'\\', b'0', after @ ..] => (0, after),
            [b'\\', byte @ (b'\\' | b'\'' | b'"' | b'`' | b'/'), after @ ..] => (*byte, after),
            [first, second, after @ ..] if [*first, *second] == [mark; 2] => (mark, after),
            [byte, after @ ..] => (*byte, after),
        };
        plain.push(byte);
        rest = after;
    }
}

/// A quote or a comment that is still open, for a text that is read one line at a time.
#[derive(Debug)]
pub struct Unclosed {
    mark: String,
    /// Comments nest.
    depth: usize,
}

impl Unclosed {
    pub fn of(token: &Token<'_>) -> Option<Self> {
        let mut unclosed = Self { mark: token.unclosed?.into(), depth: 1 };
        unclosed.end_in(&token.text[unclosed.mark.len()..]);
        Some(unclosed)
    }

    pub fn is_comment(&self) -> bool {
        self.mark == "/*"
    }

    /// Reads the next line. If the quote or comment ends there, returns the position after it.
    pub fn end_in(&mut self, line: &str) -> Option<usize> {
        closing(&self.mark, line, &mut self.depth)
    }
}

/// The first token's kind and length. If it is never closed, the error is its opening mark's
/// length.
fn measure(sql: &str, first: char) -> (Kind, Result<usize, usize>) {
    let until = |end: fn(char) -> bool| sql.find(end).unwrap_or(sql.len());
    let opened_by = |length: usize| {
        let (mark, body) = sql.split_at(length);
        closing(mark, body, &mut 1).map(|end| length + end).ok_or(length)
    };
    match first {
        _ if is_in_word(first) => (Kind::Word, Ok(until(|it| !is_in_word(it) && it != '$'))),
        _ if first.is_whitespace() => (Kind::Space, Ok(until(|it| !it.is_whitespace()))),
        '\'' | '‘' => (Kind::Text, opened_by(first.len_utf8())),
        '"' | '`' | '“' => (Kind::QuotedName, opened_by(first.len_utf8())),
        '$' => {
            let tag = sql[1..].find(|it| !is_in_word(it)).map_or(sql.len(), |at| at + 1);
            match sql[tag..].starts_with('$') {
                true => (Kind::Text, opened_by(tag + 1)),
                false => (Kind::Word, Ok(tag)),
            }
        }
        _ if ["--", "//", "# ", "#!"].iter().any(|start| sql.starts_with(start)) => {
            (Kind::Comment, Ok(until(|it| it == '\n')))
        }
        _ if sql.starts_with("/*") => (Kind::Comment, opened_by(2)),
        _ => (Kind::Sign, Ok(first.len_utf8())),
    }
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// The position in `body` just after the end of the quote or comment that `mark` opened.
fn closing(mark: &str, body: &str, comment_depth: &mut usize) -> Option<usize> {
    let after = |end: &str| body.find(end).map(|at| at + end.len());
    match mark {
        "'" | "\"" | "`" => closing_quote(body, mark.as_bytes()[0]),
        "/*" => closing_comment(body, comment_depth),
        "‘" => after("’"),
        "“" => after("”"),
        heredoc => after(heredoc),
    }
}

fn closing_quote(body: &str, mark: u8) -> Option<usize> {
    let mut at = 0;
    loop {
        at += match body.as_bytes().get(at..)? {
            [] => return None,
            [b'\\', ..] => 2,
            [first, second, ..] if [*first, *second] == [mark; 2] => 2,
            [byte, ..] if *byte == mark => return Some(at + 1),
            _ => 1,
        };
    }
}

fn closing_comment(body: &str, depth: &mut usize) -> Option<usize> {
    let mut at = 0;
    while *depth > 0 {
        match body.as_bytes().get(at..at + 2)? {
            b"/*" => (*depth, at) = (*depth + 1, at + 2),
            b"*/" => (*depth, at) = (*depth - 1, at + 2),
            _ => at += 1,
        }
    }
    Some(at)
}

/// The statements of a script, each without its `;` and the comments before it. An unclosed quote
/// or comment runs to the end, for the server to report.
pub fn statements(script: &str) -> Vec<&str> {
    let (mut statements, mut start) = (Vec::new(), None);
    for token in tokens(script) {
        if token.is(";") {
            statements.extend(start.take().map(|start| &script[start..token.at]));
        } else if token.unclosed.is_some() || !matches!(token.kind, Kind::Space | Kind::Comment) {
            start.get_or_insert(token.at);
        }
    }
    statements.extend(start.map(|start| &script[start..]));
    statements
}
