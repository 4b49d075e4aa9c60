//! The entries of a relationship's `etl`.

use super::{Settings, endpoint::Written, join, source, source_query, text};
use crate::{Code, Diagnostics, Endpoint, JoinTable, Located, Property, Scope, raw};

pub(super) fn check(
    written: &Located<raw::JoinTable>,
    properties: &[Property],
    settings: &Settings<'_>,
    found: &mut Diagnostics,
) -> Option<JoinTable> {
    let mut keys = written.source();
    if written.tenant_column.is_some() && written.path_from.is_none() {
        keys.scope = keys.scope.or(Some(raw::Scope::Global));
    }
    let scope = source::scope(&keys, settings);
    if let Some(column) = written.tenant_column.as_ref().filter(|_| scope == Scope::Namespaced) {
        let message = "a namespaced row's path says whose it is, so it cannot take `tenant_column`";
        let help = "remove `tenant_column`, or else `scope` and `path_from`";
        found.error(Code::ConflictingKeys, &column.location, message, help);
    }
    let joins = join::check_all(&written.joins, scope, settings, found);
    join::check_readers(&joins, properties, found);
    let (from, to) = (end(&written.from, settings, found), end(&written.to, settings, found));
    // `from` is an end here, so `source` holds what follows FROM.
    let is_query = written.kind.as_ref().is_some_and(|it| it.value == raw::EtlKind::Query);
    let tables = written.source.as_ref().filter(|_| is_query);
    if let Some(tables) = tables.filter(|it| it.len() > 1) {
        let message = "a query's `source` is the text that follows FROM, and no list";
        found.error(Code::InvalidValue, &tables.location, message, "write it as one text");
    }
    let query = written.query(tables.and_then(|it| it.first()));
    let query = source_query::check(&query, "source", settings, found)?;
    Some(JoinTable {
        source: source::check(&keys, query, &written.location, settings, found)?,
        from: from?,
        to: to?,
        joins,
        tenant_column: written.tenant_column.as_ref().map(|it| text::column(it, found)),
    })
}

fn end(
    written: &Located<raw::JoinEnd>,
    settings: &Settings<'_>,
    found: &mut Diagnostics,
) -> Option<Endpoint> {
    let end = Written {
        location: &written.location,
        keys: ["`id`", "`type` or `type_column`"],
        columns: written.id.as_ref(),
        expr: written.expr.as_ref(),
        by: written.by.as_ref(),
        array: written.array,
        array_field: written.array_field.as_ref(),
        delimiter: written.delimiter.as_ref(),
        fixed: written.node.as_ref(),
        type_column: written.type_column.as_ref(),
        renamed: &written.type_mapping,
        zero_is_null: written.zero_is_null,
    };
    end.check(settings, found)
}
