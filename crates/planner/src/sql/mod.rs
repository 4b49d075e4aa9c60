//! The one place where names and values become SQL text.

mod scan;
mod select;
mod tokens;

use std::fmt::Write;

pub use scan::unquote;
pub(crate) use scan::{compact, indent, on_one_line, rename_columns, split_list};
pub use select::{Insert, LakeUse};
pub(crate) use select::{Select, in_any, union};
pub(crate) use tokens::{Token, levels, replaced, tokens, variables};

/// A name between backticks.
pub fn name(name: impl AsRef<str>) -> String {
    quote(name.as_ref(), '`')
}

/// A table with its database.
pub fn table(database: impl AsRef<str>, table: impl AsRef<str>) -> String {
    format!("{}.{}", name(database), name(table))
}

/// A string literal.
pub fn text(value: impl AsRef<str>) -> String {
    quote(value.as_ref(), '\'')
}

/// Pieces of SQL, with commas between them.
pub fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// The default value of a type.
pub(crate) fn default(data_type: impl ToString) -> String {
    format!("defaultValueOfTypeName({})", text(data_type.to_string()))
}

/// An `Int128` literal. Written bare, a number past 64 bits would be read as a float.
pub(crate) fn int128(value: i128) -> String {
    format!("toInt128('{value}')")
}

/// A query between parentheses, on lines of its own.
pub(crate) fn nested(query: impl ToString) -> String {
    format!("(\n{}\n)", indent(&query.to_string()))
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
        assert_eq!(table("my.db", "Order Details"), "`my.db`.`Order Details`");
    }
}
