//! Reads SQL that an author wrote or a server printed, token by token.

use crate::lexer::{self, Kind, Token};

/// A line break inside a string stays.
pub fn on_one_line(sql: &str) -> String {
    lexer::tokens(sql).map(|it| if it.kind == Kind::Space { " " } else { it.text }).collect()
}

/// On one line, and spaced in one way however it was written.
pub fn compact(sql: &str) -> String {
    let (mut compacted, mut last) = (String::new(), None::<Token<'_>>);
    for token in lexer::code(sql) {
        let is_apart = |last: Token<'_>| {
            last.end() < token.at && last.kind != Kind::Sign && token.kind != Kind::Sign
        };
        if last.replace(token).is_some_and(is_apart) {
            compacted.push(' ');
        }
        compacted += token.text;
    }
    compacted
}

/// The items of a list that the server printed, up to the parenthesis that closes it, if any.
pub fn split_list(list: &str) -> Vec<&str> {
    let (mut items, mut start, mut end, mut depth) = (Vec::new(), 0, list.len(), 0_usize);
    for token in lexer::code(list) {
        match token.text {
            "(" | "[" => depth += 1,
            ")" | "]" if depth == 0 => {
                end = token.at;
                break;
            }
            ")" | "]" => depth -= 1,
            "," if depth == 0 => {
                items.push(list[start..token.at].trim());
                start = token.end();
            }
            _ => {}
        }
    }
    items.push(list[start..end].trim());
    items.into_iter().filter(|item| !item.is_empty()).map(without_brackets).collect()
}

/// Newer servers print `ORDER BY (id)` as it was written.
fn without_brackets(item: &str) -> &str {
    let inner = item.strip_prefix('(').and_then(|it| it.strip_suffix(')'));
    inner.filter(|it| lexer::code(it).count() == 1).unwrap_or(item)
}

/// A name or a string as the server printed it, without its quotes.
pub fn unquote(name: &str) -> String {
    let whole = lexer::tokens(name).next().filter(|token| token.text == name);
    whole.and_then(|token| token.content()).unwrap_or_else(|| name.to_owned())
}

/// Replaces each `a.b`, however it is quoted, for which `rename` has other SQL.
pub fn rename_columns(sql: &str, rename: impl Fn(&str) -> Option<String>) -> String {
    let tokens: Vec<_> = lexer::code(sql).collect();
    let mut edits = Vec::new();
    for (at, token) in tokens.iter().enumerate() {
        // After a dot, a name is a member of something else.
        let is_member = tokens[..at].last().is_some_and(|it| it.is("."));
        let Some(first) = token.name().filter(|_| !is_member) else { continue };
        let pair = match tokens.get(at + 1..at + 3) {
            Some([dot, second]) if dot.is(".") => second
                .name()
                .and_then(|name| rename(&format!("{first}.{name}")))
                .map(|renamed| (token.at..second.end(), renamed)),
            _ => None,
        };
        edits.extend(pair.or_else(|| Some((token.at..token.end(), rename(&first)?))));
    }
    crate::brackets::replaced(sql, edits)
}

#[cfg(test)]
mod tests {
    use super::*;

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
        assert_eq!(split_list("(a), (b, c), (d) + (e)"), ["a", "(b, c)", "(d) + (e)"]);
        assert_eq!(unquote(r"`a\`b`"), "a`b");
    }
}
