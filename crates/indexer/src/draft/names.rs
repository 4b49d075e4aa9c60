//! Reads names as words, and makes new names that do not clash.

use std::collections::HashSet;

use heck::ToSnakeCase;

/// A name ends up in those of files and tables, which are limited.
const MAX_BYTES: usize = 48;
/// The endings of a key's name, as in `customer_id`.
const KEY_WORDS: [&str; 9] = ["id", "ids", "key", "code", "uuid", "guid", "no", "number", "fk"];
/// The last words of `ReportsTo` and `created_by`, which refer to something without naming it.
pub(super) const POINTING_WORDS: [&str; 4] = ["to", "by", "via", "from"];
/// From this distance on, a column names only the end of a table's name.
pub(super) const PARTIAL: usize = 100;
/// What replicators and naming schemes put before a table's name.
const TABLE_PREFIXES: [&str; 5] = ["siphon", "public", "dbo", "tbl", "dim"];

pub(super) fn words(name: &str) -> Vec<String> {
    let snake = name.replace("IDs", "Ids").to_snake_case();
    snake.split('_').filter(|word| !word.is_empty()).map(String::from).collect()
}

/// What one row of a table is: `order detail` for `tbl_OrderDetails`.
pub(super) fn row_noun(table: &str) -> Vec<String> {
    let mut words = words(table);
    if matches!(words.as_slice(), [first, _, ..] if TABLE_PREFIXES.contains(&first.as_str())) {
        words.remove(0);
    }
    if let Some(last) = words.last_mut() {
        *last = singular(last);
    }
    words
}

/// What a column is the key of, if its name says: `customer` for `CustomerID`, nothing for `id`.
pub(super) fn key_subject(column: &str) -> Option<Vec<String>> {
    let mut words = words(column);
    let last = words.pop()?;
    if !KEY_WORDS.contains(&last.as_str()) {
        if words.first().is_some_and(|first| first == "id" || first == "fk") {
            words.remove(0);
            words.push(last);
        } else {
            // `customerid`, as PostgreSQL folds it, but not `paid`.
            words.push(last.strip_suffix("id").filter(|stem| stem.len() > 3)?.into());
        }
    }
    if let Some(last) = words.last_mut() {
        *last = singular(last);
    }
    Some(words)
}

/// How far a column's stem is from the words for a table's row. Lower is closer.
pub(super) fn name_distance(stem: &[String], row_noun: &[String]) -> Option<usize> {
    if stem.is_empty() || row_noun.is_empty() {
        None
    } else if stem.concat() == row_noun.concat() {
        Some(0)
    } else if stem.ends_with(row_noun) {
        // `source_project_id` and `projects`.
        Some(stem.len() - row_noun.len())
    } else {
        // `pipeline_id` and `ci_pipelines`.
        row_noun.ends_with(stem).then(|| PARTIAL + row_noun.len() - stem.len())
    }
}

/// Without the numbers in `password2` and `token_2`.
pub(super) fn unnumbered_words(name: &str) -> Vec<String> {
    let bare = |word: &String| word.trim_end_matches(|it: char| it.is_ascii_digit()).to_owned();
    words(name).iter().map(bare).filter(|word| !word.is_empty()).collect()
}

pub(super) fn singular(word: &str) -> String {
    let endings = [
        ("people", "person"),
        ("children", "child"),
        ("movies", "movie"),
        ("cookies", "cookie"),
        ("series", "series"),
        ("species", "species"),
        ("news", "news"),
        ("statuses", "status"),
        ("aliases", "alias"),
        ("alias", "alias"),
        ("caches", "cache"),
        ("shelves", "shelf"),
        ("ies", "y"),
        ("sses", "ss"),
        ("shes", "sh"),
        ("ches", "ch"),
        ("xes", "x"),
        ("ss", "ss"),
        ("us", "us"),
        ("is", "is"),
        ("s", ""),
    ];
    let changed =
        endings.iter().find_map(|(many, one)| Some([word.strip_suffix(many)?, one].concat()));
    changed.filter(|it| !it.is_empty()).unwrap_or_else(|| word.into())
}

/// Hands out names in snake case. No two differ only in case or underscores.
#[derive(Default)]
pub(super) struct Names(HashSet<String>);

impl Names {
    fn reserve(&mut self, name: &str) -> bool {
        self.0.insert(name.replace('_', "").to_uppercase())
    }

    pub fn claim(&mut self, words: &[String], if_empty: &str) -> String {
        let base = if words.is_empty() { if_empty.into() } else { joined(words) };
        let (mut name, mut number) = (base.clone(), 1);
        while !self.reserve(&name) {
            number += 1;
            name = format!("{base}_{number}");
        }
        name
    }
}

fn joined(words: &[String]) -> String {
    let name = words.join("_");
    name[..name.floor_char_boundary(MAX_BYTES)].trim_end_matches('_').into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_and_its_table_name_the_same_thing() {
        for (table, column) in [
            ("Categories", "CategoryID"),
            ("siphon_merge_requests", "merge_request_id"),
            ("addresses", "addressid"),
            ("Order Statuses", "order status code"),
            ("people", "id_person"),
            ("tags", "TagIDs"),
        ] {
            assert_eq!(Some(row_noun(table)), key_subject(column), "{table}");
        }
        assert_eq!(key_subject("paid"), None);
    }
}
