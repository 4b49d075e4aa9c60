//! The moves in the history of paths.

use sql::Select;

use crate::schema::PATH;
use crate::schema::exclusion::is_redacted;
use crate::schema::history::History;

/// Each `namespace` that has gone `from` one path `to` another after the stamp `since`.
pub fn moves(history: &History, since: u64) -> Select {
    let reader = history.reader();
    let changed = reader.path_entries().item("namespace_id").filter(format!("recorded > {since}"));
    let before = format!("argMaxIf({PATH}, (version, recorded), recorded <= {since})");
    let paths = reader.namespaces(Some(changed.into())).named(before, "_og_before");
    let told = |path: &str| format!("if({}, 'erased', {path})", is_redacted(path));
    Select::from(paths)
        .named("_og_namespace", "namespace")
        .named(told("_og_before"), "`from`")
        .named(told("_og_current"), "`to`")
        .filter("_og_before != '' AND `from` != `to`")
        .order_by(["namespace"])
}

/// How many those are, as `rows`.
pub fn count_moves(history: &History, since: u64) -> Select {
    Select::from(moves(history, since)).named("count()", "rows")
}
