//! The one place where names and values become SQL text.

use std::fmt::Write;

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
