//! The keys that let one source fit lakes of several shapes.

use super::text;
use crate::{
    Code, ColumnName, Diagnostics, Located, TableName,
    raw::{self, Names},
};

/// The first table of a `source`, and the others.
pub(super) fn tables(
    written: &Names,
    found: &mut Diagnostics,
) -> Option<(Located<TableName>, Vec<Located<TableName>>)> {
    let mut tables: Vec<Located<TableName>> = Vec::new();
    for name in written.iter() {
        if tables.iter().any(|table| table.as_str() == name.as_str()) {
            let message = format!("`{}` is in the list twice", name.value);
            found.error(Code::NameClash, &name.location, message, "keep one of the two");
        }
        tables.push(text::name(name, TableName::new, found));
    }
    if tables.is_empty() {
        found.error(Code::MissingKey, &written.location, "the list is empty", "name a table in it");
    }
    let mut tables = tables.into_iter();
    Some((tables.next()?, tables.collect()))
}

pub(super) fn optional_columns(
    written: &raw::Source<'_>,
    is_query: bool,
    found: &mut Diagnostics,
) -> Vec<Located<ColumnName>> {
    let Some(names) = written.optional_columns else { return Vec::new() };
    if is_query {
        let message = "a query's columns are those of its `select`, so none can be optional";
        found.error(Code::ConflictingKeys, &names.location, message, "remove `optional_columns`");
    }
    let columns = text::columns(names, found);
    for name in written.key.iter().chain(&written.order_by).flat_map(|names| names.iter()) {
        if columns.iter().any(|column| column.as_str() == text::unquoted(name)) {
            let message = format!("`{}` tells rows apart, so it cannot be optional", name.value);
            let help = "take it out of `optional_columns`";
            found.error(Code::ConflictingKeys, &name.location, message, help);
        }
    }
    columns
}
