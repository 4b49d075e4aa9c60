//! The keys of an `etl` that describe its lake table.

use super::{
    PATH,
    settings::{Settings, path_table},
    source_fallbacks, text,
};
use crate::{
    Code, Diagnostics, Hierarchy, Located, Location, Origin, PathFrom, Recognition, Replication,
    Scope, Source, SourceQuery, TableName,
    raw::{self, Text},
};

/// `query` takes the place of the written table.
pub(super) fn check(
    written: &raw::Source<'_>,
    query: Option<SourceQuery>,
    etl: &Location,
    settings: &Settings<'_>,
    found: &mut Diagnostics,
) -> Option<Source> {
    let scope = scope(written, settings);
    let mut expression = |text: Option<&Text>| text::expression(text?, found);
    let version = expression(written.version).or_else(|| settings.version.clone());
    let watermark = expression(written.watermark).or_else(|| settings.watermark.clone());
    let deleted = expression(written.deleted).or_else(|| settings.deleted.clone());
    let filter = expression(written.filter);
    let replication = version.or_else(|| watermark.clone()).map(|version| Replication {
        preferred_watermark: settings.preferred_watermark.clone().filter(|_| watermark.is_none()),
        watermark: watermark.unwrap_or_else(|| version.clone()),
        version,
    });

    let recognition = match settings.recognition {
        Recognition::PresetsDeletion if written.deleted.is_some() => Recognition::Off,
        recognition => recognition,
    };

    let order_by = written.order_by.map(|names| text::columns(names, found));
    let mut order_by = order_by.or_else(|| settings.order_by.clone());
    if let (Scope::Global, Some(columns)) = (scope, &mut order_by) {
        columns.retain(|column| column.as_str() != PATH);
    }
    let key = written.key.map(|names| text::columns(names, found));
    let path_from = written.path_from.and_then(|it| path_from(it, scope, settings, found));

    let optional_columns = source_fallbacks::optional_columns(written, query.is_some(), found);
    let (table, fallbacks) = match (&query, written.tables) {
        (Some(query), _) => (query.tables.first()?.clone(), Vec::new()),
        (None, Some(tables)) => source_fallbacks::tables(tables, found)?,
        (None, None) => {
            found.error(Code::MissingKey, etl, "`source` is missing", "add `source: <lake table>`");
            return None;
        }
    };
    Some(Source {
        table,
        fallbacks,
        query,
        optional: written.optional,
        optional_columns,
        scope,
        order_by: order_by.filter(|columns| !columns.is_empty()),
        key,
        replication,
        deleted,
        recognition,
        filter,
        path_from,
    })
}

pub(super) fn scope(written: &raw::Source<'_>, settings: &Settings<'_>) -> Scope {
    match written.scope {
        Some(raw::Scope::Namespaced) => Scope::Namespaced,
        None if settings.hierarchy.is_some() || written.path_from.is_some() => Scope::Namespaced,
        Some(raw::Scope::Global) | None => Scope::Global,
    }
}

fn path_from(
    written: &Located<raw::PathFrom>,
    scope: Scope,
    settings: &Settings<'_>,
    found: &mut Diagnostics,
) -> Option<PathFrom> {
    let (column, id) = match (&written.column, &written.expr) {
        (Some(column), None) => (column, Origin::Column(text::column(column, found))),
        (None, Some(expr)) => (expr, Origin::Expression(text::expression(expr, found)?)),
        (Some(_), Some(expr)) => {
            let message = "`path_from` looks up one id, but has both `column` and `expr`";
            found.error(Code::ConflictingKeys, &expr.location, message, "keep one of the two");
            return None;
        }
        (None, None) => {
            let message = "nothing says which id `path_from` looks up";
            found.error(Code::MissingKey, &written.location, message, "add `column` or `expr`");
            return None;
        }
    };
    if scope == Scope::Global {
        let message = "a global row always has the path `0/`, so it cannot take `path_from`";
        let help = "remove `path_from`, or set `scope: namespaced`";
        found.error(Code::ConflictingKeys, &column.location, message, help);
    }
    let table = written.table.as_ref().map(|table| text::name(table, TableName::new, found));
    let table = match (table, settings.hierarchy.clone()) {
        (Some(table), Some(hierarchy)) => Hierarchy { table, change_table: None, ..hierarchy },
        (Some(table), None) => path_table(table),
        (None, Some(hierarchy)) => hierarchy,
        (None, None) => {
            let message = format!("there is no table to look `{}` up in", column.value);
            let help = "add `table` here, or `settings.hierarchy` to schema.yaml";
            found.error(Code::MissingKey, &column.location, message, help);
            return None;
        }
    };
    Some(PathFrom { id, table })
}
