//! Lays out text for the nodes of the tree.

use std::fmt;

use crate::lexer::{self, Kind};

/// Items stay on one line up to this many characters.
const LINE: usize = 90;

/// One level deeper. A line break inside an author's string is part of its value.
pub fn indent(sql: &str) -> String {
    let mut indented = String::from("    ");
    for token in lexer::tokens(sql) {
        match token.kind {
            Kind::Space if token.text != " " => indented += &token.text.replace('\n', "\n    "),
            _ => indented += token.text,
        }
    }
    indented
}

/// Between parentheses, on lines of its own.
pub(crate) fn in_parentheses(sql: &str) -> String {
    format!("(\n{}\n)", indent(sql))
}

/// Plain names share lines. Anything computed gets its own.
pub(crate) fn wrapped(items: &[String]) -> String {
    let line = items.join(", ");
    if line.len() <= LINE && !line.contains('\n') {
        return format!(" {line}");
    }
    let mut lines: Vec<String> = Vec::new();
    let mut is_open = false;
    for item in items {
        let is_plain = !item.contains(' ');
        match lines.last_mut().filter(|last| is_open && is_plain && last.len() + item.len() < LINE)
        {
            Some(last) => *last += &format!(", {item}"),
            None => lines.push(item.clone()),
        }
        is_open = is_plain;
    }
    format!("\n{}", indent(&lines.join(",\n")))
}

/// Writes nothing for a clause without parts.
pub(crate) fn clause(
    formatter: &mut fmt::Formatter<'_>,
    keyword: &str,
    parts: &[String],
    between: &str,
) -> fmt::Result {
    if parts.is_empty() { Ok(()) } else { write!(formatter, "{keyword} {}", parts.join(between)) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_break_in_a_string_is_not_indented() {
        assert_eq!(indent("a,\n'b\\'\nc',\nd"), "    a,\n    'b\\'\nc',\n    d");
        assert_eq!(indent("$x$'\n$x$,\n‘\n’"), "    $x$'\n$x$,\n    ‘\n’");
    }
}
