//! The rules as a filter, for a table that an author's query reads.

use super::rows;
use super::rules;
use super::rules::Reach;
use crate::bind::{Definition, Reading};
use sql::Select;

/// A condition on a row of its table. Without `by_hash`, it holds for all rows of the current copy.
pub(crate) fn is_current(definition: &Definition, by_hash: bool) -> String {
    let Reading { copy, hash, .. } = &definition.reading;
    let (value, column) = match by_hash {
        // The hash starts with that alias, and ClickHouse 25.8 resolves none in a table's filter.
        true => (hash.replacen("_og_copy", copy, 1), "_og_hash"),
        false => (copy.clone(), "_og_copy"),
    };
    let steps = Select::from("_og_judged").with("_og_rows", rows::rows(definition, &[]));
    let current = rules::judge(definition, rules::place(definition, steps, Reach::All))
        .item(column)
        .filter("_og_applied")
        // The rules need the tombstones that the query around them does not see.
        .then("SETTINGS final = 0, additional_table_filters = {}");
    format!("{value} IN {}", sql::nested(current))
}
