//! All that a piece of SQL may read. It looks at each word and does not parse, so no unusual
//! syntax can hide a name from it.

use std::collections::BTreeSet;

use super::columns::path;
use super::tables::{self, TablePath};
use sql::lexer::{self, Kind, Token};

/// These are called without brackets.
pub(super) const BARE_FUNCTIONS: [&str; 6] = [
    "current_date",
    "current_timestamp",
    "current_user",
    "localtime",
    "localtimestamp",
    "utc_timestamp",
];
/// No value makes these fail, once their arguments have the right types.
const TOTAL_FUNCTIONS: [&str; 18] = [
    "and",
    "or",
    "not",
    "in",
    "if",
    "ifnull",
    "nullif",
    "coalesce",
    "isnull",
    "isnotnull",
    "empty",
    "notempty",
    "length",
    "lower",
    "upper",
    "concat",
    "startswith",
    "endswith",
];
const TOTAL_SIGNS: [&str; 9] = ["(", ")", ",", ".", "=", "!", "<", ">", "|"];
const PARTIAL_WORDS: [&str; 10] =
    ["select", "like", "ilike", "regexp", "rlike", "div", "mod", "interval", "date", "timestamp"];

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Reads {
    /// Each name that is not called, and each pair `a.b`.
    pub names: BTreeSet<String>,
    /// Each name that is called, in lower case. Some are keywords or types.
    pub functions: BTreeSet<String>,
    /// In the order written.
    pub tables: Vec<TablePath>,
    /// Each lone name after `IN`, which may be a table or a column.
    pub sets: Vec<TablePath>,
    /// It reads something that has no table's name, as a table function does.
    pub is_opaque: bool,
    /// It has a `*` or a `COLUMNS`, which may stand for columns that it does not name.
    pub has_star: bool,
    /// A word outside any subquery that looks beyond one row, or makes several of it.
    pub spans_rows: Option<String>,
    /// Some rows may make it fail.
    pub can_fail: bool,
}

impl Reads {
    pub fn of(sql: &str) -> Self {
        let tokens: Vec<_> = lexer::code(sql).collect();
        let mut reads = Self::default();
        for (at, token) in tokens.iter().enumerate() {
            let is_called = tokens.get(at + 1).is_some_and(|it| it.is("("));
            if let Some(name) = token.name().filter(|_| !token.is_number()) {
                if is_called || token.is_any(&BARE_FUNCTIONS) {
                    reads.functions.insert(name.to_lowercase());
                }
                let pair = path(tokens.get(at..at + 3).unwrap_or_default());
                reads.names.extend((pair.len() == 2).then(|| pair.join(".")));
                reads.names.extend((!is_called).then_some(name));
            }
            reads.has_star |= token.is("*") || (is_called && token.is("columns"));
            // With this setting, a query sees changes that are in no part yet.
            reads.is_opaque |= token.is("apply_mutations_on_fly");
            reads.can_fail |= !is_total(token, is_called);
        }
        tables::find(&tokens, &mut reads);
        reads
    }

    /// Whether it spells out this column, or a member of it.
    pub fn mentions(&self, column: &str) -> bool {
        let is_long = column.matches('.').count() > 1;
        self.names.iter().any(|name| {
            let rest = name.strip_prefix(column);
            rest.is_some_and(|it| it.is_empty() || it.starts_with('.'))
                || (is_long && column.starts_with(name))
        })
    }
}

fn is_total(token: &Token<'_>, is_called: bool) -> bool {
    match token.kind {
        Kind::Sign => token.is_any(&TOTAL_SIGNS),
        _ if is_called => token.is_any(&TOTAL_FUNCTIONS),
        _ => !token.is_any(&PARTIAL_WORDS),
    }
}
