//! SQL that the server printed, as words and the brackets around them.

use crate::lexer;

/// A word, a string, a sign, or a pair of brackets with all that is between them.
#[derive(Debug, Clone)]
pub struct Token<'a> {
    pub text: &'a str,
    /// Where it starts in the whole text.
    pub at: usize,
    /// A word without its quotes.
    pub name: Option<String>,
    pub inner: Vec<Token<'a>>,
}

pub fn tokens(sql: &str) -> Vec<Token<'_>> {
    let (mut open, mut level) = (Vec::new(), Vec::new());
    for token in lexer::code(sql) {
        let (at, end, name) = (token.at, token.end(), token.name());
        match token.text {
            "(" | "[" => open.push((at, std::mem::take(&mut level))),
            ")" | "]" => {
                if let Some((at, outer)) = open.pop() {
                    let inner = std::mem::replace(&mut level, outer);
                    level.push(Token { text: &sql[at..end], at, name: None, inner });
                }
            }
            text => level.push(Token { text, at, name, inner: Vec::new() }),
        }
    }
    level
}

/// These tokens, and the list between each pair of brackets at any depth.
pub fn levels<'a>(tokens: &'a [Token<'a>]) -> Vec<&'a [Token<'a>]> {
    let nested = tokens.iter().filter(|it| !it.inner.is_empty()).flat_map(|it| levels(&it.inner));
    [tokens].into_iter().chain(nested).collect()
}

impl Token<'_> {
    /// For a keyword or a sign. The server prints keywords in capitals, and never quotes them.
    pub fn is(&self, text: &str) -> bool {
        self.text == text
    }

    pub fn names(&self, name: &str) -> bool {
        self.name.as_deref() == Some(name)
    }

    pub fn is_parenthesized(&self) -> bool {
        self.text.starts_with('(')
    }

    pub fn end(&self) -> usize {
        self.at + self.text.len()
    }
}

/// The names in an expression that are no function's and no member's.
pub fn variables(expression: &str) -> Vec<(std::ops::Range<usize>, String)> {
    let (tokens, mut found) = (tokens(expression), Vec::new());
    for level in levels(&tokens) {
        for (at, token) in level.iter().enumerate() {
            let is_member = level[..at].last().is_some_and(|it| it.is("."));
            let is_called =
                level.get(at + 1).is_some_and(|it| it.is_parenthesized() && it.at == token.end());
            let name = token.name.clone().filter(|_| !is_member && !is_called);
            found.extend(name.map(|name| (token.at..token.end(), name)));
        }
    }
    found
}

/// The ranges must not overlap.
pub fn replaced(sql: &str, mut edits: Vec<(std::ops::Range<usize>, String)>) -> String {
    edits.sort_by_key(|(range, _)| std::cmp::Reverse(range.start));
    let mut sql = sql.to_owned();
    edits.into_iter().for_each(|(range, text)| sql.replace_range(range, &text));
    sql
}
