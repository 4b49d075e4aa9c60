//! An `etl` of `type: query`.

use super::{PATH, Settings, text};
use crate::{
    Code, Diagnostics, Located, Location, Reads, SourceQuery, TableName,
    expression::fragment::Fragment,
    raw::{self, Text},
};
use sql::lexer;

/// `None` after an error, and `Some(None)` for an `etl` that is no query. `from_key` names the key that
/// holds what follows FROM.
pub(super) fn check(
    written: &raw::Query<'_>,
    from_key: &str,
    settings: &Settings<'_>,
    found: &mut Diagnostics,
) -> Option<Option<SourceQuery>> {
    match written.kind.filter(|kind| kind.value == raw::EtlKind::Query) {
        Some(kind) => query(written, from_key, &kind.location, settings, found).map(Some),
        None => refuse_stray_keys(written, found).map(|()| None),
    }
}

fn query(
    written: &raw::Query<'_>,
    from_key: &str,
    kind: &Location,
    settings: &Settings<'_>,
    found: &mut Diagnostics,
) -> Option<SourceQuery> {
    if let Some((name, _)) = written.joins.first() {
        let help = format!("join the table in `{from_key}`, or replace the query with a `source`");
        found.error(Code::ConflictingKeys, &name.location, "a query cannot take `joins`", help);
    }
    let select = clause("select", "SELECT", written.select, kind, found);
    let from = clause(from_key, "FROM", written.from, kind, found);
    let path_filter = written.path_filter;
    let traversal_path_filter = path_filter.and_then(|filter| text::expression(filter, found));
    let (select, from) = (select?, from?);

    let mut tables = Vec::new();
    inspect("SELECT 1 FROM", &from, &mut tables, found);
    if tables.is_empty() {
        let help = "name a table of the lake, whose changes then refresh the node";
        found.error(Code::InvalidSql, &from.location, "the query reads no table", help);
        return None;
    }
    for part in [Some(&select), path_filter, written.filter].into_iter().flatten() {
        inspect("SELECT", part, &mut tables, found);
    }
    let names: Vec<_> = tables.iter().map(|table| format!("`{}`", table.value)).collect();
    let message = format!(
        "this query is recomputed whole whenever one of its tables changes: {}",
        names.join(", ")
    );
    let help = "a `source` with `joins` refreshes only the nodes that a change touches";
    found.warning(Code::WholeQuery, kind, message, help);
    let defaults = settings.defaults();
    Some(SourceQuery { select, from, traversal_path_filter, tables, defaults })
}

/// `None` if an `etl` that is no query has the keys of one.
fn refuse_stray_keys(written: &raw::Query<'_>, found: &mut Diagnostics) -> Option<()> {
    let keys = [written.select, written.from, written.path_filter];
    let Some(key) = keys.into_iter().flatten().next() else { return Some(()) };
    let help = "add `type: query`, or name a table as the `source` and filter it with `where`";
    found.error(Code::ConflictingKeys, &key.location, "only a query can have this key", help);
    None
}

fn clause(
    key: &str,
    word: &str,
    written: Option<&Text>,
    kind: &Location,
    found: &mut Diagnostics,
) -> Option<Text> {
    let Some(written) = written else {
        let help = format!("add `{key}`, with the SQL that follows {word}");
        found.error(Code::MissingKey, kind, format!("the query has no `{key}`"), help);
        return None;
    };
    let what = format!("a {word} clause");
    let fragment = text::report(Fragment::scan(written), written, &what, found)?;
    if lexer::code(&fragment.text).next().is_some_and(|first| first.is(&word.to_lowercase())) {
        let message = format!("`{key}` holds only what follows {word}");
        found.error(Code::InvalidSql, &written.location, message, "remove the first word");
        return None;
    }
    Some(written.location.with(fragment.text))
}

/// Checks a clause's parameters, and adds its tables to `all`. `lead` goes before it to make a
/// query.
fn inspect(lead: &str, part: &Text, all: &mut Vec<Located<TableName>>, found: &mut Diagnostics) {
    // A flaw is reported where the part is read.
    let Ok(statement) = Fragment::scan(&format!("{lead} {}", part.value)) else { return };
    for name in statement.parameters().into_iter().filter(|name| *name != PATH) {
        let message = format!("nothing gives the parameter `{name}` a value");
        let help = format!("the only parameter of a query is `{{{PATH}:String}}`");
        found.error(Code::UnknownParameter, &part.location, message, help);
    }
    for mut path in Reads::of(&statement.text).tables {
        if path.len() > 1 {
            let message = format!("changes in `{}` cannot be followed", path.join("."));
            let help = "name a table of the lake, without its database";
            found.error(Code::InvalidSql, &part.location, message, help);
        }
        let name = path.pop().map(TableName::new);
        let new = name.filter(|name| all.iter().all(|known| known.value != *name));
        all.extend(new.map(|name| part.location.with(name)));
    }
}
