//! Which functions are *unsettled*: they can give another value for the same row tomorrow.

use std::collections::BTreeSet;
use std::sync::LazyLock;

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
pub fn ask_unsettled(functions: &BTreeSet<String>) -> Select {
    all_unsettled().filter(format!("name IN {}", sql::tuple(functions.iter().map(sql::text))))
}

/// Whether a key of `Lake::answers` came from [`ask_unsettled`].
pub(super) fn is_question(key: &str) -> bool {
    static START: LazyLock<String> = LazyLock::new(|| all_unsettled().to_string());
    key.starts_with(&*START)
}

fn all_unsettled() -> Select {
    // Older servers have no column `deterministic`, and the pattern then matches nothing.
    let unsettled = Select::from(sql::system("functions"))
        .item("name")
        .filter("name NOT IN ('arrayJoin', 'unnest')")
        .filter("(origin != 'System' OR has([1, COLUMNS('^deterministic$')], 0))");
    Select::from(unsettled).named("lower(name)", "name").named("'UInt8'", "type")
}
