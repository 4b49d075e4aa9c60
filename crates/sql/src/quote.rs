//! The one place where names and values become SQL text.

use std::fmt::{self, Display, Write};

/// A table's quoted name.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TableRef(String);

impl Display for TableRef {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

/// A name between backticks.
pub fn name(name: impl AsRef<str>) -> String {
    quote(name.as_ref(), '`')
}

/// Like [`name`], but a plain name that starts with `_`, as our own columns do, stays bare.
pub fn column(column: impl AsRef<str>) -> String {
    let column = column.as_ref();
    let is_plain = column.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
    if is_plain && column.starts_with('_') { column.to_owned() } else { name(column) }
}

/// A table with its database.
pub fn table(database: impl AsRef<str>, table: impl AsRef<str>) -> TableRef {
    TableRef(format!("{}.{}", name(database), name(table)))
}

/// A table of whichever database is the current one.
pub fn unqualified(table: &str) -> TableRef {
    TableRef(name(table))
}

/// A table of the `system` database.
pub fn system(table: &'static str) -> TableRef {
    TableRef(format!("system.{table}"))
}

/// A string literal.
pub fn text(value: impl AsRef<str>) -> String {
    quote(value.as_ref(), '\'')
}

fn quote(value: &str, mark: char) -> String {
    let mut quoted = String::with_capacity(value.len() + 2);
    quoted.push(mark);
    for character in value.chars() {
        if character == mark || character == '\\' {
            quoted.push('\\');
            quoted.push(character);
        } else if character.is_ascii_control() {
            // A raw line break would be indented along with the SQL around it.
            let _ = write!(quoted, "\\x{:02X}", u32::from(character));
        } else {
            quoted.push(character);
        }
    }
    quoted.push(mark);
    quoted
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_backslashes_and_control_characters_are_escaped() {
        assert_eq!(name("a`b\\c'd"), r"`a\`b\\c'd`");
        assert_eq!(text("it's\n`?`\\"), r"'it\'s\x0A`?`\\'");
        assert_eq!(table("my.db", "Order Details").to_string(), "`my.db`.`Order Details`");
    }
}
