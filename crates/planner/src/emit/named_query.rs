//! Lets the server try a named query without a graph. Each view that the query names becomes a step
//! that has the view's columns and no rows, so nothing is created or read.

use std::ops::Range;

use ontograph_ontology::{NamedQuery, Ontology, PropertyKind};
use sql::lexer::{self, Token};
use sql::{Query, Select};

use crate::names::layout::Layout;
pub use crate::schema::Nulls;
use crate::schema::{Schema, View};

/// A database that every server has, and in which a mistaken name finds no table of the lake, and
/// no view of an earlier ontology.
pub const NEUTRAL_DATABASE: &str = "INFORMATION_SCHEMA";

/// The tokens that follow the query in a trial: `) LIMIT 0`.
const CLOSING_TOKENS: usize = 3;

/// Stand-ins for all views of an ontology.
pub struct EmptyViews {
    database: String,
    views: Vec<View>,
    /// Views that the graph still has from an earlier ontology.
    outdated: Vec<String>,
}

pub struct Trial {
    pub query: Select,
    /// A value for each parameter.
    pub arguments: Vec<(String, String)>,
    /// Where each token that the trial keeps stands in the query as it is written.
    tokens: Vec<Range<usize>>,
}

impl EmptyViews {
    /// `existing` are the views that the graph has now. A trial reaches none of them.
    pub fn new<'a>(
        ontology: &Ontology,
        layout: &Layout,
        existing: impl Iterator<Item = &'a str>,
        nulls: Nulls,
    ) -> Self {
        let views = Schema::empty_views(ontology, layout, nulls);
        let outdated = existing.filter(|name| views.iter().all(|it| it.name.as_str() != *name));
        let outdated = outdated.map(Into::into).collect();
        Self { database: layout.database.clone(), views, outdated }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.views.iter().map(|it| it.name.as_str())
    }

    pub fn trial(&self, query: &NamedQuery) -> Trial {
        let written = query.written.as_str();
        let tokens: Vec<_> = lexer::code(written).filter(|it| !it.is(";")).collect();
        // A subquery cannot have one.
        let format = format_clause(&tokens).unwrap_or_default();
        let is_kept = |at: &usize| !format.contains(at) && !self.is_left_out(&tokens, *at);
        let kept: Vec<_> = (0..tokens.len()).filter(is_kept).map(|at| tokens[at]).collect();
        let mut text = String::new();
        for (at, token) in kept.iter().enumerate() {
            let is_apart = kept[..at].last().is_some_and(|last| last.end() < token.at);
            text.extend([if is_apart { " " } else { "" }, token.text]);
        }

        let arguments: Vec<_> = (query.parameters.iter())
            .map(|it| {
                (it.name.clone(), it.default.as_deref().unwrap_or(example(it.kind)).to_owned())
            })
            .collect();
        // A parameter of the type `Identifier` may name a view too.
        let names: Vec<_> = kept
            .iter()
            .filter_map(Token::name)
            .chain(arguments.iter().map(|it| it.1.clone()))
            .collect();
        let views = self.views.iter().map(|it| (it.name.as_str(), it.query.clone()));
        // The server misses such a table only if the query reads the step.
        let outdated = (self.outdated.iter()).map(|it| {
            (it.as_str(), Select::from(sql::table(NEUTRAL_DATABASE, it)).item("*").into())
        });
        let used = views.chain(outdated).filter(|(view, _)| names.iter().any(|it| it == view));
        let query = used.fold(Select::from(Query::Authored(text)), |query, (view, rows)| {
            query.with(&sql::name(view), rows)
        });
        let tokens = kept.iter().map(|it| it.at..it.end()).collect();
        Trial { query: query.item("*").limit(0), arguments, tokens }
    }

    /// A view can be named with its database and read with `FINAL`. A step cannot.
    fn is_left_out(&self, tokens: &[Token<'_>], at: usize) -> bool {
        let is_view = |it: &Token<'_>| {
            let mut known = self.names().chain(self.outdated.iter().map(String::as_str));
            it.name().is_some_and(|name| known.any(|it| it == name))
        };
        let qualifies_view = |rest: &[Token<'_>]| {
            matches!(rest, [database, dot, view, ..]
                if dot.is(".") && is_view(view) && database.name().as_ref() == Some(&self.database))
        };
        let follows_view = match &tokens[..at] {
            [.., view] if is_view(view) => true,
            [.., view, word, _] if word.is("AS") => is_view(view),
            [.., view, alias] => is_view(view) && alias.name().is_some(),
            _ => false,
        };
        qualifies_view(&tokens[at..])
            || qualifies_view(&tokens[at.saturating_sub(1)..])
            || tokens[at].is("FINAL") && follows_view
    }
}

impl Trial {
    /// What the author wrote at this byte of the trial, which the server counts from 1. Past the
    /// query's end, that is its last token.
    pub fn written_at(&self, position: usize) -> Option<Range<usize>> {
        let sent = self.query.to_string();
        let left = lexer::code(&sent).filter(|it| it.end() >= position).count();
        let left = left.saturating_sub(CLOSING_TOKENS).max(1);
        self.tokens.get(self.tokens.len().checked_sub(left)?).cloned()
    }
}

/// Whether a trial can hold the query. A statement that describes something is no subquery.
pub fn can_be_tried(query: &NamedQuery) -> bool {
    let describing = ["SHOW", "DESCRIBE", "DESC", "EXPLAIN", "EXISTS"];
    lexer::code(&query.sql).next().is_none_or(|first| !first.is_any(&describing))
}

/// The query for a caller that reads its rows in a format of its own.
pub fn without_format(query: &NamedQuery) -> String {
    let tokens: Vec<_> = lexer::code(&query.sql).collect();
    let mut text = query.sql.clone();
    if let Some(clause) = format_clause(&tokens) {
        text.replace_range(tokens[clause.start].at..tokens[clause.end - 1].end(), "");
    }
    text
}

/// The positions of `FORMAT` and the format's name, which only `SETTINGS` can follow. A column may
/// be named `format` too.
fn format_clause(tokens: &[Token<'_>]) -> Option<Range<usize>> {
    let expects_value =
        [",", ".", "AS", "BY", "SELECT", "DISTINCT", "FROM", "JOIN", "WHERE", "AND", "OR", "NOT"];
    let is_clause = |at: &usize| {
        matches!(&tokens[*at..], [before, format, name, rest @ ..]
            if format.is("FORMAT") && !before.is_any(&expects_value)
                && name.name().is_some() && !name.is_any(&["ASC", "DESC", "FINAL"])
                && rest.first().is_none_or(|it| it.is_any(&["SETTINGS", ";"])))
    };
    (0..tokens.len()).rfind(is_clause).map(|before| before + 1..before + 3)
}

/// Where a query first uses `name`, which may have dots in it, other than to give an alias.
pub fn find_name(written: &str, name: &str) -> Option<Range<usize>> {
    let tokens: Vec<_> = lexer::code(written).collect();
    (0..tokens.len()).find_map(|start| {
        if tokens[..start].last().is_some_and(|it| it.is_any(&["AS", ".", "{"])) {
            return None;
        }
        let mut spelled = String::new();
        for token in &tokens[start..] {
            spelled += &token.name().or_else(|| token.is(".").then(|| ".".into()))?;
            match name.strip_prefix(&spelled)? {
                "" => return Some(tokens[start].at..token.end()),
                _ => continue,
            }
        }
        None
    })
}

/// Whether the query names a table or a column so, or has it as a string, as `dictGet` takes it.
pub fn mentions(query: &NamedQuery, name: &str) -> bool {
    lexer::code(&query.sql)
        .any(|it| it.name().or_else(|| it.content()).is_some_and(|it| it == name))
}

/// For a parameter that has no default. It is not 0, by which a query might divide.
fn example(kind: PropertyKind) -> &'static str {
    match kind {
        PropertyKind::Boolean => "true",
        PropertyKind::Date => "2000-01-01",
        PropertyKind::Timestamp => "2000-01-01 00:00:00",
        PropertyKind::Uuid => "00000000-0000-0000-0000-000000000001",
        _ => "1",
    }
}
