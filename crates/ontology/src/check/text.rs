//! Text that must be a name, or a piece of SQL.

use crate::{
    Code, ColumnName, Diagnostics, Expression, Located,
    expression::fragment::{Flaw, Fragment},
    raw::{Names, Text},
};

pub(super) fn name<T>(text: &Text, new: fn(String) -> T, found: &mut Diagnostics) -> Located<T> {
    if text.trim().is_empty() || text.contains(char::is_control) {
        let message = "a name cannot be empty, or hold a line break or another control character";
        found.error(Code::InvalidValue, &text.location, message, "write the name on one line");
    }
    text.location.with(new(text.value.clone()))
}

/// A column's name, which may come in backticks.
pub(super) fn column(text: &Text, found: &mut Diagnostics) -> Located<ColumnName> {
    name(&text.location.with(unquoted(text).to_owned()), ColumnName::new, found)
}

pub(super) fn unquoted(name: &str) -> &str {
    name.strip_prefix('`').and_then(|name| name.strip_suffix('`')).unwrap_or(name)
}

/// One column or more, each once.
pub(super) fn columns(names: &Names, found: &mut Diagnostics) -> Vec<Located<ColumnName>> {
    if names.is_empty() {
        found.error(Code::MissingKey, &names.location, "the list is empty", "name a column in it");
    }
    let mut seen = std::collections::HashSet::new();
    let mut columns = Vec::new();
    for column in names.iter().map(|name| column(name, found)).collect::<Vec<_>>() {
        if seen.insert(column.value.clone()) {
            columns.push(column);
        } else {
            let message = format!("`{}` is in the list twice", column.value);
            found.error(Code::NameClash, &column.location, message, "keep one of the two");
        }
    }
    columns
}

pub(super) fn expression(text: &Text, found: &mut Diagnostics) -> Option<Located<Expression>> {
    let expression = report(Expression::parse(text), text, "one SQL expression", found)?;
    Some(text.location.with(expression))
}

/// SQL that is no expression, such as a type. `what` says what it should be.
pub(super) fn fragment(text: &Text, what: &str, found: &mut Diagnostics) -> Option<String> {
    report(Fragment::scan(text).and_then(Fragment::single), text, what, found).map(|it| it.text)
}

pub(super) fn report<T>(
    result: Result<T, Flaw>,
    text: &Text,
    what: &str,
    found: &mut Diagnostics,
) -> Option<T> {
    let flaw = match result {
        Ok(value) => return Some(value),
        Err(flaw) => flaw,
    };
    let help = match flaw {
        Flaw::Empty => "write it, or remove the key",
        Flaw::Unclosed(_) | Flaw::Unopened(_) => {
            "pair up its brackets and quotes; between YAML's braces, put all of it in double quotes"
        }
        Flaw::SeveralStatements => "remove the `;` and what follows it",
        Flaw::SeveralExpressions => "join conditions with AND, or make a tuple with parentheses",
    };
    found.error(Code::InvalidSql, &text.location, format!("this is not {what}: {flaw}"), help);
    None
}
