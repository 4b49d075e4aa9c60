//! Finds the tables that a statement reads.

use std::ops::ControlFlow;

use sqlparser::{
    ast::{Query, TableFactor, Visit, Visitor},
    dialect::ClickHouseDialect,
    parser::Parser,
};

use super::fragment::Fragment;

/// A table's name, after its database if it has one.
type Path = Vec<String>;

/// Words after which a `,` no longer leads to a table.
const END_OF_FROM: [&str; 12] = [
    "prewhere", "where", "group", "having", "window", "qualify", "order", "limit", "settings",
    "union", "using", "array",
];

/// In the order written, without table functions and the names that `WITH` gives.
pub(crate) fn read_by(statement: &Fragment) -> Vec<Path> {
    let tokens = statement.tokens();
    // sqlparser takes the column after ARRAY JOIN for a table.
    let has_array_join = tokens.windows(2).any(|it| is(it[0], "array") && is(it[1], "join"));
    let parsed = if statement.is_small() && !has_array_join { parse(statement) } else { None };
    parsed.unwrap_or_else(|| scan(&tokens))
}

#[derive(Default)]
struct Finder {
    tables: Vec<Path>,
}

fn parse(statement: &Fragment) -> Option<Vec<Path>> {
    let statements = Parser::parse_sql(&ClickHouseDialect {}, &statement.text).ok()?;
    let mut finder = Finder::default();
    statements.visit(&mut finder).is_continue().then_some(finder.tables)
}

impl Visitor for Finder {
    type Break = ();

    fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<()> {
        // Whether a name means a table or a WITH query depends on its place, which `scan` follows.
        if query.with.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn pre_visit_table_factor(&mut self, factor: &TableFactor) -> ControlFlow<()> {
        if let TableFactor::Table { name, args: None, .. } = factor {
            let parts = name.0.iter().filter_map(|part| part.as_ident());
            self.tables.push(parts.map(|part| part.value.clone()).collect());
        }
        ControlFlow::Continue(())
    }
}

/// What `scan` knows of the text between a pair of brackets.
#[derive(Default)]
struct Level {
    /// Tells a query's FROM from that of `extract(day FROM at)`.
    is_query: bool,
    in_from: bool,
    /// The name of the WITH query that the brackets hold.
    defines: Option<String>,
    /// The WITH queries that have been defined here so far.
    defined: Vec<String>,
}

/// Takes the name after each FROM, JOIN and `,` of a FROM clause.
fn scan(tokens: &[&str]) -> Vec<Path> {
    let mut tables = Vec::new();
    let mut outer: Vec<Level> = Vec::new();
    let mut level = Level::default();
    let mut wants_table = false;
    for (at, &token) in tokens.iter().enumerate() {
        let before = |steps| at.checked_sub(steps).map_or("", |at: usize| tokens[at]);
        let is_table = std::mem::take(&mut wants_table);
        match token {
            "(" | "[" | "{" => {
                let defines = is(before(1), "as").then(|| unquoted(before(2)));
                let inner = Level { defines, in_from: is_table, ..Level::default() };
                outer.push(std::mem::replace(&mut level, inner));
                wants_table = is_table;
            }
            ")" | "]" | "}" => {
                let inner = std::mem::replace(&mut level, outer.pop().unwrap_or_default());
                level.defined.extend(inner.defines);
            }
            "," => wants_table = level.in_from,
            _ if before(1) == "." => {}
            _ if is(token, "select") || is(token, "with") => {
                (level.is_query, level.in_from) = (true, false);
            }
            _ if is_table => tables.extend(path(&tokens[at..]).filter(|path| {
                let mut defined = outer.iter().chain([&level]).flat_map(|it| &it.defined);
                !matches!(path.as_slice(), [name] if defined.any(|it| it == name))
            })),
            _ if (is(token, "from") && level.is_query && !is(before(1), "distinct"))
                || (is(token, "join") && !is(before(1), "array")) =>
            {
                (level.in_from, wants_table) = (true, true);
            }
            _ if END_OF_FROM.iter().any(|word| is(token, word)) => level.in_from = false,
            _ => {}
        }
    }
    tables
}

/// The name that `tokens` start with, unless it is a table function's.
fn path(tokens: &[&str]) -> Option<Path> {
    match tokens {
        [_, "(", ..] | [] => None,
        [database, ".", table, ..] => Some(vec![unquoted(database), unquoted(table)]),
        [table, ..] => Some(vec![unquoted(table)]),
    }
}

fn is(token: &str, word: &str) -> bool {
    token.eq_ignore_ascii_case(word)
}

fn unquoted(token: &str) -> String {
    let inside = |quote| token.strip_prefix(quote)?.strip_suffix(quote);
    inside('`').or_else(|| inside('"')).unwrap_or(token).to_owned()
}
