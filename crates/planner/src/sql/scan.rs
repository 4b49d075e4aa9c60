//! Reads just enough of finished SQL to know what lies between quotes.

/// Each character, and whether it belongs to a quoted name or string.
fn characters(sql: &str) -> impl Iterator<Item = (usize, char, bool)> {
    let (mut mark, mut escaped) = (None, false);
    sql.char_indices().map(move |(at, character)| {
        let was_quoted = mark.is_some();
        match mark {
            Some(_) if escaped => escaped = false,
            Some(_) if character == '\\' => escaped = true,
            Some(open) if character == open => mark = None,
            None if matches!(character, '\'' | '"' | '`') => mark = Some(character),
            _ => {}
        }
        (at, character, was_quoted || mark.is_some())
    })
}

/// One level deeper. A line break inside an author's string is part of its value.
pub(crate) fn indent(sql: &str) -> String {
    let mut indented = String::from("    ");
    for (_, character, is_quoted) in characters(sql) {
        indented.push(character);
        if character == '\n' && !is_quoted {
            indented.push_str("    ");
        }
    }
    indented
}

/// On one line, and spaced in one way however it was written.
pub(crate) fn compact(sql: &str) -> String {
    let is_word = |character: char| character.is_alphanumeric() || "_'\"`".contains(character);
    let (mut compacted, mut has_gap) = (String::new(), false);
    for (_, character, is_quoted) in characters(sql) {
        if character.is_whitespace() && !is_quoted {
            has_gap = true;
            continue;
        }
        if std::mem::take(&mut has_gap) && is_word(character) && compacted.ends_with(is_word) {
            compacted.push(' ');
        }
        compacted.push(character);
    }
    compacted
}

/// The items of a list that the server printed, up to the parenthesis that closes it, if any.
pub(crate) fn split_list(list: &str) -> Vec<&str> {
    let (mut items, mut start, mut end, mut depth) = (Vec::new(), 0, list.len(), 0_usize);
    for (at, character, _) in characters(list).filter(|(_, _, is_quoted)| !is_quoted) {
        match character {
            '(' | '[' => depth += 1,
            ')' | ']' if depth == 0 => {
                end = at;
                break;
            }
            ')' | ']' => depth -= 1,
            ',' if depth == 0 => {
                items.push(list[start..at].trim());
                start = at + 1;
            }
            _ => {}
        }
    }
    items.push(list[start..end].trim());
    items.retain(|item| !item.is_empty());
    items
}

/// A name as the server printed it, without its backticks.
pub(crate) fn unquote(name: &str) -> String {
    let Some(inner) = name.strip_prefix('`').and_then(|rest| rest.strip_suffix('`')) else {
        return name.to_owned();
    };
    let mut plain = String::new();
    let mut rest = inner.chars();
    while let Some(character) = rest.next() {
        plain.extend(if character == '\\' { rest.next() } else { Some(character) });
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_break_in_a_string_is_not_indented() {
        assert_eq!(indent("a,\n'b\\'\nc',\nd"), "    a,\n    'b\\'\nc',\n    d");
    }

    #[test]
    fn only_outer_commas_split_a_list() {
        let list = "`a, b`, f(c, [d, e]), ')') ORDER BY x, y";
        assert_eq!(split_list(list), ["`a, b`", "f(c, [d, e])", "')'"]);
        assert_eq!(unquote(r"`a\`b`"), "a`b");
    }
}
