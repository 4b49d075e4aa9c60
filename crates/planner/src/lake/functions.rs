//! Which functions are *unsettled*: they can give another value for the same row tomorrow.

use std::collections::BTreeSet;

use sql::Select;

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

/// By its name, in lower case.
pub fn is_known_unsettled(function: &str) -> bool {
    UNSETTLED.iter().any(|start| function.starts_with(start))
}

/// Selects the `name` of each of these that is unsettled, or that a user has defined.
pub(super) fn unsettled_among(functions: &BTreeSet<String>) -> Select {
    // Older servers have no column `deterministic`, and the pattern then matches nothing.
    let unsettled = Select::from(sql::system("functions"))
        .item("name")
        .filter("name NOT IN ('arrayJoin', 'unnest')")
        .filter("(origin != 'System' OR has([1, COLUMNS('^deterministic$')], 0))");
    let named = Select::from(unsettled).named("lower(name)", "name").named("'UInt8'", "type");
    named.filter(format!("name IN ({})", sql::texts(functions)))
}
