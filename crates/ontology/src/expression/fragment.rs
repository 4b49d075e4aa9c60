//! Makes sure that an author's SQL cannot reach beyond the place where it is put.
//!
//! What counts is where the server ends a string, a name or a comment, so this follows
//! ClickHouse's lexer. sqlparser's differs from it on `#`, `//` and backslashes in names.

/// Beyond these, parsing could take long or exhaust the stack.
const MAX_PARSED_BYTES: usize = 4096;
const MAX_PARSED_DEPTH: usize = 12;

/// Balanced SQL, without comments or a semicolon.
pub(crate) struct Fragment {
    pub text: String,
    /// Of its deepest bracket.
    depth: usize,
    /// The names in its `{name:Type}` placeholders.
    pub parameters: Vec<String>,
    has_outer_comma: bool,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Flaw {
    #[error("it is empty")]
    Empty,
    #[error("`{0}` is never closed")]
    Unclosed(String),
    #[error("`{0}` closes nothing")]
    Unopened(char),
    #[error("something follows its `;`")]
    SeveralStatements,
    #[error("a `,` splits it in two")]
    SeveralExpressions,
}

impl Fragment {
    pub fn scan(sql: &str) -> Result<Self, Flaw> {
        let mut fragment =
            Self { text: String::new(), depth: 0, parameters: Vec::new(), has_outer_comma: false };
        let mut open = Vec::new();
        let mut ended = false;
        let mut rest = sql;
        while let Some(first) = rest.chars().next() {
            if let Some(length) = comment_length(rest)? {
                fragment.text.push(' ');
                rest = &rest[length..];
                continue;
            }
            let (token, after) = rest.split_at(token_length(rest, first)?);
            rest = after;
            match first {
                ';' => {
                    ended = true;
                    continue;
                }
                _ if first.is_whitespace() => {}
                _ if ended => return Err(Flaw::SeveralStatements),
                '(' | '[' | '{' => open.push(first),
                ')' | ']' | '}' => match (open.pop(), first) {
                    (Some('('), ')') | (Some('['), ']') | (Some('{'), '}') => {}
                    (Some(other), _) => return Err(Flaw::Unclosed(other.into())),
                    (None, _) => return Err(Flaw::Unopened(first)),
                },
                ',' if open.is_empty() => fragment.has_outer_comma = true,
                _ => {}
            }
            if first == '{' {
                fragment.parameters.extend(parameter(after));
            }
            fragment.depth = fragment.depth.max(open.len());
            fragment.text.push_str(token);
        }
        fragment.text = fragment.text.trim().to_owned();
        match open.pop() {
            Some(bracket) => Err(Flaw::Unclosed(bracket.into())),
            None if fragment.text.is_empty() => Err(Flaw::Empty),
            None => Ok(fragment),
        }
    }

    /// Whether it is safe to hand to sqlparser.
    pub fn is_small(&self) -> bool {
        self.text.len() <= MAX_PARSED_BYTES && self.depth <= MAX_PARSED_DEPTH
    }

    /// Its words, quoted texts and signs.
    pub fn tokens(&self) -> Vec<&str> {
        let mut tokens = Vec::new();
        let mut rest = self.text.as_str();
        while let Some(first) = rest.chars().next() {
            let (token, after) = rest.split_at(token_length(rest, first).unwrap_or(rest.len()));
            tokens.push(token);
            rest = after.trim_start();
        }
        tokens
    }

    pub fn single(self) -> Result<Self, Flaw> {
        if self.has_outer_comma { Err(Flaw::SeveralExpressions) } else { Ok(self) }
    }
}

/// The statements of a script, each without its `;` and the comments before it. An unclosed quote
/// or comment runs to the end, for the server to report.
pub fn statements(script: &str) -> Vec<&str> {
    let mut statements = Vec::new();
    let (mut start, mut at) = (None, 0);
    while let Some(first) = script[at..].chars().next() {
        let rest = &script[at..];
        let length = match comment_length(rest) {
            Ok(Some(length)) => length,
            Ok(None) if first == ';' => {
                statements.extend(start.take().map(|start| &script[start..at]));
                1
            }
            Ok(None) if first.is_whitespace() => first.len_utf8(),
            comment => {
                start.get_or_insert(at);
                comment.and_then(|_| token_length(rest, first)).unwrap_or(rest.len())
            }
        };
        at += length;
    }
    statements.extend(start.map(|start| &script[start..]));
    statements
}

fn comment_length(sql: &str) -> Result<Option<usize>, Flaw> {
    if ["--", "//", "# ", "#!"].iter().any(|start| sql.starts_with(start)) {
        return Ok(Some(sql.find('\n').unwrap_or(sql.len())));
    }
    if !sql.starts_with("/*") {
        return Ok(None);
    }
    let (mut depth, mut at) = (1, 2);
    while depth > 0 {
        match sql.as_bytes().get(at..at + 2) {
            Some(b"/*") => (depth, at) = (depth + 1, at + 2),
            Some(b"*/") => (depth, at) = (depth - 1, at + 2),
            Some(_) => at += 1,
            None => return Err(Flaw::Unclosed("/*".to_owned())),
        }
    }
    Ok(Some(at))
}

fn token_length(sql: &str, first: char) -> Result<usize, Flaw> {
    let unclosed = || Flaw::Unclosed(first.into());
    match first {
        '\'' | '"' | '`' => {
            let mut characters = sql.char_indices().skip(1);
            while let Some((at, character)) = characters.next() {
                if character == first {
                    return Ok(at + 1);
                } else if character == '\\' {
                    characters.next();
                }
            }
            Err(unclosed())
        }
        '‘' | '“' => {
            let close = if first == '‘' { '’' } else { '”' };
            sql.find(close).map(|at| at + close.len_utf8()).ok_or_else(unclosed)
        }
        '$' => {
            let tag = 1 + word_length(&sql[1..], false);
            if !sql[tag..].starts_with('$') {
                return Ok(tag);
            }
            let (mark, body) = sql.split_at(tag + 1);
            let end = body.find(mark).ok_or_else(|| Flaw::Unclosed(mark.to_owned()))?;
            Ok(end + 2 * mark.len())
        }
        _ => Ok(word_length(sql, true).max(first.len_utf8())),
    }
}

fn word_length(sql: &str, with_dollar: bool) -> usize {
    let in_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    sql.bytes().take_while(|byte| in_word(byte) || (with_dollar && *byte == b'$')).count()
}

fn parameter(after_brace: &str) -> Option<String> {
    let inside = after_brace.trim_start();
    let (name, rest) = inside.split_at(word_length(inside, false));
    let is_name = name.starts_with(|first: char| !first.is_ascii_digit());
    (is_name && rest.trim_start().starts_with(':')).then(|| name.to_owned())
}
