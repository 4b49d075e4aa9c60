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
pub fn unquote(name: &str) -> String {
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

/// Replaces each `a.b`, however it is quoted, for which `rename` has other SQL.
pub(crate) fn rename_columns(sql: &str, rename: impl Fn(&str) -> Option<String>) -> String {
    let (mut renamed, mut rest) = (String::new(), sql);
    while let Some((first, after)) = word(rest) {
        let second = after.trim_start().strip_prefix('.').and_then(|it| word(it.trim_start()));
        let pair = first.as_ref().zip(second).and_then(|(first, (second, after))| {
            Some((rename(&format!("{first}.{}", second?))?, after))
        });
        let found = pair.or_else(|| Some((rename(first.as_ref()?)?, after)));
        // After a dot, a name is a member of something else.
        let (piece, after) = found
            .filter(|_| !renamed.trim_end().ends_with('.'))
            .unwrap_or_else(|| (rest[..rest.len() - after.len()].to_owned(), after));
        renamed.push_str(&piece);
        rest = after;
    }
    renamed
}

/// Takes a name, a string or one other character off the front. Only a name is returned.
pub(super) fn word(sql: &str) -> Option<(Option<String>, &str)> {
    let is_word = |character: char| character.is_alphanumeric() || character == '_';
    let first = sql.chars().next()?;
    let end = match first {
        '\'' | '"' | '`' => characters(sql).find(|(.., is_quoted)| !is_quoted).map(|(at, ..)| at),
        _ if is_word(first) => sql.find(|character| !is_word(character)),
        _ => Some(first.len_utf8()),
    };
    let (piece, rest) = sql.split_at(end.unwrap_or(sql.len()));
    let name = match first {
        '"' => Some(piece.trim_matches('"').to_owned()),
        _ => (first == '`' || is_word(first)).then(|| unquote(piece)),
    };
    Some((name, rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_break_in_a_string_is_not_indented() {
        assert_eq!(indent("a,\n'b\\'\nc',\nd"), "    a,\n    'b\\'\nc',\n    d");
    }

    #[test]
    fn a_column_is_renamed_in_each_spelling_and_nowhere_else() {
        let renamed = |sql| rename_columns(sql, |name| (name == "a.b").then(|| "X".into()));
        assert_eq!(renamed(r#"f(a.b, `a`.`b`, "a" . b, `a.b`, a.b.1)"#), "f(X, X, X, X, X.1)");
        let others = "'a.b' || aa.b || a.bb || t.a.b || é.a || a || 'it''s a.b' || a.";
        assert_eq!(renamed(others), others);
    }

    #[test]
    fn only_outer_commas_split_a_list() {
        let list = "`a, b`, f(c, [d, e]), ')') ORDER BY x, y";
        assert_eq!(split_list(list), ["`a, b`", "f(c, [d, e])", "')'"]);
        assert_eq!(unquote(r"`a\`b`"), "a`b");
    }
}
