//! Builds the leaves of the tree.

use std::fmt::Display;

use crate::print::in_parentheses;
use crate::query::{Query, Select, union};
use crate::quote::text;

/// Pieces of SQL, with commas between them.
pub fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// String literals, with commas between them.
pub fn texts(values: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    list(values.into_iter().map(text))
}

/// Pieces of SQL, between parentheses.
pub fn tuple(items: impl IntoIterator<Item = impl ToString>) -> String {
    format!("({})", list(items))
}

pub fn cast(value: impl Display, data_type: impl ToString) -> String {
    format!("CAST({value}, {})", text(data_type.to_string()))
}

/// The default value of a type.
pub fn default(data_type: impl ToString) -> String {
    format!("defaultValueOfTypeName({})", text(data_type.to_string()))
}

/// An `Int128` literal. Written bare, a number past 64 bits would be read as a float.
pub fn int128(value: i128) -> String {
    format!("toInt128('{value}')")
}

/// A subquery or a long list of arguments inside an expression: between parentheses, on lines of
/// its own.
pub fn nested(sql: impl ToString) -> String {
    in_parentheses(&sql.to_string())
}

/// Whether the query yields `value`.
pub fn is_in(value: impl Display, query: impl Into<Query>) -> String {
    format!("{value} IN {}", nested(query.into()))
}

pub fn not_in(value: impl Display, query: impl Into<Query>) -> String {
    format!("{value} NOT IN {}", nested(query.into()))
}

/// [`is_in`] with a query that runs once, on the server that took the statement.
pub fn global_in(value: impl Display, query: impl Into<Query>) -> String {
    format!("{value} GLOBAL IN {}", nested(query.into()))
}

pub fn global_not_in(value: impl Display, query: impl Into<Query>) -> String {
    format!("{value} GLOBAL NOT IN {}", nested(query.into()))
}

/// Whether any of the queries yields `value`. `prefer_global_in_and_join` overlooks a union, which
/// would then be sent to the shards of a `Distributed` table.
pub fn in_any(value: impl Display, queries: impl IntoIterator<Item = Select>) -> String {
    global_in(value, union(queries))
}
