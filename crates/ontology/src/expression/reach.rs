//! Proves that an expression does not read certain columns. It looks at each word and does not
//! parse, so no unusual syntax can hide a column from it.

use std::collections::BTreeSet;

use sql::lexer;

/// These read other tables, or columns that they do not name.
const FAR_WORDS: [&str; 4] = ["select", "columns", "file", "untuple"];
const FAR_PREFIXES: [&str; 2] = ["dict", "joinget"];
/// These can stand before a `*` that means every column.
const KEYWORDS: [&str; 13] = [
    "distinct", "all", "not", "and", "or", "case", "when", "then", "else", "in", "between",
    "interval", "like",
];

/// False wherever it might read one of `columns`, or anything outside its row.
pub(super) fn reads_only_its_row_without(sql: &str, columns: &BTreeSet<String>) -> bool {
    let tokens: Vec<_> = lexer::code(sql).map(|token| token.text).collect();
    let token = |at: Option<usize>| at.and_then(|at| tokens.get(at)).copied().unwrap_or_default();
    tokens.iter().enumerate().all(|(at, &word)| {
        let (before, after) = (token(at.checked_sub(1)), token(Some(at + 1)));
        let name = word.trim_matches(['`', '"']);
        let lower = name.to_lowercase();
        let is_far = FAR_WORDS.contains(&lower.as_str())
            || FAR_PREFIXES.iter().any(|it| lower.starts_with(it));
        match word {
            _ if word.starts_with('\'') => true,
            "*" => ends_a_value(before),
            // A name with an escape, or a dot, can spell another or one of its parts.
            _ if name.contains(['\\', '`', '"'])
                || !name.is_ascii() && !name.chars().all(char::is_alphanumeric) =>
            {
                false
            }
            _ if columns.contains(name) || name.split('.').any(|it| columns.contains(it)) => false,
            // Without a list, `IN` reads a table.
            _ if lower == "in"
                || lower.ends_with("in") && after == "(" && is_in_function(&lower) =>
            {
                lower == "in" && ["(", "["].contains(&after) && !is_table(&tokens[at + 1..])
            }
            _ => lower != "select" && !(is_far && after == "("),
        }
    })
}

fn ends_a_value(token: &str) -> bool {
    let is_word = token.ends_with(|it: char| it.is_alphanumeric() || it == '_');
    token.ends_with([')', ']', '`', '"', '\''])
        || (is_word && !KEYWORDS.contains(&token.to_lowercase().as_str()))
}

fn is_in_function(name: &str) -> bool {
    let rest =
        name.trim_start_matches("global").trim_start_matches("not").trim_start_matches("null");
    rest == "in"
}

/// Whether what follows `IN` is one name between parentheses.
fn is_table(tokens: &[&str]) -> bool {
    let mut inside =
        tokens.iter().skip_while(|it| **it == "(").take_while(|it| **it != ")").peekable();
    let is_name = |it: &&str| it.starts_with(|it: char| it.is_alphabetic() || "_`\"".contains(it));
    inside.peek().is_some_and(|first| is_name(first)) && inside.all(|it| *it != ",")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_safe(sql: &str) -> bool {
        reads_only_its_row_without(sql, &["born".into()].into())
    }

    #[test]
    fn only_what_names_no_hidden_column_and_no_other_table_is_safe() {
        let safe = [
            "dateDiff('second', hired, reborn) * 2",
            "name = 'born' AND state IN ('a', 'b') AND n IN (1) AND m IN [a, b]",
            "(a + b) * `c` + sin(file)",
        ];
        for sql in safe {
            assert!(is_safe(sql), "{sql}");
        }
        let doubtful = [
            "DATE_ADD(born, INTERVAL 65 YEAR)",
            "arrayMap(born -> born, [born])",
            "`born`",
            "\"born\"",
            "`\\x62orn`",
            "`born.null`",
            "t.born",
            "born.size0",
            "toString(tuple(*))",
            "toString(tuple(a, t.*))",
            "COLUMNS('b.*')",
            "(SELECT max(x) FROM other)",
            "dictGet('d', 'x', id)",
            "id IN other",
            "id NOT IN (lake.other)",
            "globalIn(id, other)",
        ];
        for sql in doubtful {
            assert!(!is_safe(sql), "{sql}");
        }
    }
}
