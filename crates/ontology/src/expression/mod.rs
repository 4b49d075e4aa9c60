//! An author's SQL expression. It is inspected, but never reprinted.

mod columns;
pub(crate) mod fragment;
mod reach;
mod reads;
mod tables;

pub use reads::Reads;
pub use tables::TablePath;

use std::collections::BTreeSet;

use crate::ColumnName;
use fragment::{Flaw, Fragment};
use sql::lexer;

/// One ClickHouse expression, without comments or a trailing semicolon, so that it is safe
/// between parentheses.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Expression {
    text: String,
    columns: Option<Vec<ColumnReference>>,
    reads: Box<Reads>,
}

/// A column that an expression reads: `name`, or `qualifier.name`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ColumnReference {
    pub qualifier: Option<String>,
    pub name: ColumnName,
}

impl Expression {
    pub(crate) fn parse(text: &str) -> Result<Self, Flaw> {
        Ok(Self::new(Fragment::scan(text)?.single()?.text))
    }

    /// Just a column, whose name needs no quotes.
    pub(crate) fn column(name: &'static str) -> Self {
        Self::new(name.to_owned())
    }

    pub(crate) fn null() -> Self {
        Self::new("NULL".to_owned())
    }

    fn new(text: String) -> Self {
        let (reads, tokens) = (Box::new(Reads::of(&text)), lexer::code(&text).collect::<Vec<_>>());
        let mut columns = columns::named_by(&tokens).filter(|_| !reads.is_opaque);
        drop(tokens);
        let may_be_table = |it: &ColumnReference| {
            let path = || it.qualifier.iter().map(String::as_str).chain([it.name.as_str()]);
            reads.sets.iter().any(|set| set.iter().eq(path()))
        };
        columns.iter_mut().for_each(|columns| columns.retain(|it| !may_be_table(it)));
        Self { text, columns, reads }
    }

    /// The same, with the other names that `rename` has for some of its columns.
    pub(crate) fn with_columns<'a>(&self, rename: impl Fn(&str) -> Option<&'a str>) -> Self {
        let (tokens, mut text): (Vec<_>, _) =
            (lexer::code(&self.text).collect(), self.text.clone());
        for (at, token) in tokens.iter().enumerate().rev() {
            let is_member = tokens[..at].last().is_some_and(|it| it.is("."));
            let is_function = tokens.get(at + 1).is_some_and(|it| it.is("("));
            let name = token.name().filter(|_| !is_member && !is_function);
            if let Some(new) = name.and_then(|it| rename(&it)) {
                // Authors leave a plain name bare, also where we would quote it.
                let is_bare = lexer::tokens(new).map(|it| it.kind).eq([lexer::Kind::Word]);
                let new = if is_bare { new.to_owned() } else { sql::name(new) };
                text.replace_range(token.at..token.end(), &new);
            }
        }
        Self::new(text)
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The names in it that can only be columns. It may read [more](Self::may_read). `None` if it
    /// has syntax that we do not know.
    pub fn columns(&self) -> Option<&[ColumnReference]> {
        self.columns.as_deref()
    }

    /// False only where it provably does not read this column.
    pub fn may_read(&self, column: &str) -> bool {
        self.columns.is_none() || self.reads.mentions(column)
    }

    pub(crate) fn reads_only_its_row_without(&self, columns: &BTreeSet<String>) -> bool {
        reach::reads_only_its_row_without(&self.text, columns)
    }

    pub fn reads(&self) -> &Reads {
        &self.reads
    }
}
