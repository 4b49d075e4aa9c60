//! Makes sure that an author's SQL cannot reach beyond the place where it is put.

use sql::lexer::{self, Kind, Token};

/// Balanced SQL, without comments or a semicolon.
pub(crate) struct Fragment {
    pub text: String,
    has_outer_comma: bool,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Flaw {
    #[error("it is empty")]
    Empty,
    #[error("`{0}` is never closed")]
    Unclosed(String),
    #[error("`{0}` closes nothing")]
    Unopened(String),
    #[error("something follows its `;`")]
    SeveralStatements,
    #[error("a `,` splits it in two")]
    SeveralExpressions,
}

impl Fragment {
    pub fn scan(sql: &str) -> Result<Self, Flaw> {
        let (mut text, mut has_outer_comma) = (String::new(), false);
        let (mut open, mut ended) = (Vec::new(), false);
        for token in lexer::tokens(sql) {
            if let Some(mark) = token.unclosed {
                return Err(Flaw::Unclosed(mark.into()));
            }
            match (token.kind, token.text) {
                (Kind::Comment, _) => {
                    text.push(' ');
                    continue;
                }
                (_, ";") => {
                    ended = true;
                    continue;
                }
                (Kind::Space, _) => {}
                _ if ended => return Err(Flaw::SeveralStatements),
                (_, "(" | "[" | "{") => open.push(token.text),
                (_, ")" | "]" | "}") => match (open.pop(), token.text) {
                    (Some("("), ")") | (Some("["), "]") | (Some("{"), "}") => {}
                    (Some(other), _) => return Err(Flaw::Unclosed(other.into())),
                    (None, _) => return Err(Flaw::Unopened(token.text.into())),
                },
                (_, ",") => has_outer_comma |= open.is_empty(),
                _ => {}
            }
            text.push_str(token.text);
        }
        match (open.pop(), text.trim()) {
            (Some(bracket), _) => Err(Flaw::Unclosed(bracket.into())),
            (None, "") => Err(Flaw::Empty),
            (None, text) => Ok(Self { text: text.to_owned(), has_outer_comma }),
        }
    }

    /// The names in its `{name:Type}` placeholders.
    pub fn parameters(&self) -> Vec<&str> {
        self.placeholders().into_iter().map(|(name, _)| name).collect()
    }

    /// Whether a placeholder of this name has an unsigned type.
    pub fn takes_unsigned(&self, parameter: &str) -> bool {
        self.placeholders().iter().any(|(name, it)| *name == parameter && it.starts_with("UInt"))
    }

    /// Each one's name, and the first word of its type.
    fn placeholders(&self) -> Vec<(&str, &str)> {
        let tokens: Vec<_> = lexer::code(&self.text).collect();
        let is_name = |it: &Token<'_>| it.kind == Kind::Word && !it.is_number();
        let placeholders =
            tokens.windows(4).filter(|it| it[0].is("{") && is_name(&it[1]) && it[2].is(":"));
        placeholders.map(|it| (it[1].text, it[3].text)).collect()
    }

    pub fn single(self) -> Result<Self, Flaw> {
        if self.has_outer_comma { Err(Flaw::SeveralExpressions) } else { Ok(self) }
    }
}
