//! Which functions can give another value for the same row tomorrow.

use std::collections::BTreeSet;

use super::Lake;

/// Starts of such functions' names, for a server that is too old to say which it has.
const UNSETTLED: [&str; 21] = [
    "now",
    "today",
    "yesterday",
    "cur",
    "localtime",
    "utc",
    "uptime",
    "rand",
    "generate",
    "arrayshuffle",
    "arrayrandom",
    "arraypartialshuffle",
    "dict",
    "joinget",
    "region",
    "file",
    "getsetting",
    "getmacro",
    "hostname",
    "rownumber",
    "block",
];
const QUESTION: &str = "SELECT lower(name) AS name, 'UInt8' AS type FROM (\
    SELECT name FROM system.functions WHERE name NOT IN ('arrayJoin', 'unnest') \
    AND (origin != 'System' OR has([1, COLUMNS('^deterministic$')], 0))) WHERE name IN ";

/// By its name, in lower case.
pub fn is_known_unsettled(function: &str) -> bool {
    UNSETTLED.iter().any(|start| function.starts_with(start))
}

/// Selects the `name` of each of these that is unsettled, or that a user has defined.
pub fn ask_unsettled(functions: &BTreeSet<String>) -> String {
    format!("{QUESTION}({})", sql::list(functions.iter().map(sql::text)))
}

impl Lake {
    /// As far as the server has been [asked](ask_unsettled). If it would not say, all are.
    pub(crate) fn is_unsettled(&self, function: &str) -> bool {
        let mut answers = self.answers.iter().filter(|(it, _)| it.starts_with(QUESTION));
        is_known_unsettled(function)
            || answers.any(|(_, it)| it.as_ref().map_or(true, |it| it.contains_key(function)))
    }
}
