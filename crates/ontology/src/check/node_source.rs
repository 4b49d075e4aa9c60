//! The entries of a node's `etl`.

use super::{ID, PATH, Settings, join, mapping, property, source, source_query, text};
use crate::{
    Code, ColumnName, Diagnostics, Expression, Located, NodeEtl, NodeType, Origin, Property, Scope,
    diagnostic::choices,
    raw::{self, Override, Text},
};

pub(super) fn check_all(
    file: &raw::NodeFile,
    properties: &[Property],
    settings: &Settings<'_>,
    found: &mut Diagnostics,
) -> Vec<NodeEtl> {
    let mut all: Vec<NodeEtl> = Vec::new();
    for written in &file.etl {
        let Some(mut etl) = check(file, written, properties, settings, found) else { continue };
        if let Some(first) = all.first() {
            if first.source.scope != etl.source.scope {
                let message = "the sources of one type must be all namespaced or all global";
                let help = "give each of them the same `scope`";
                found.error(Code::ConflictingKeys, &etl.source.table.location, message, help);
            }
            etl.suffix = format!("+{}", etl.source.table.as_str().replace('.', "_"));
            while all.iter().any(|other| other.suffix == etl.suffix) {
                etl.suffix.push('+');
            }
        }
        all.push(etl);
    }
    all
}

/// What can be checked only once each source's properties are known.
pub(super) fn check_readers(node: &NodeType, found: &mut Diagnostics) {
    for etl in &node.etl {
        let node = node.as_read_from(etl);
        join::check_readers(&etl.joins, &node.properties, found);
        let path = node.property(PATH).map(|it| &it.origin);
        let path = path.filter(|it| !matches!(it, Origin::Column(it) if it.as_str() == PATH));
        if let Some(at) =
            path.and_then(Origin::location).filter(|_| etl.source.scope == Scope::Global)
        {
            let message = "a global row always has the path `0/`, so this is not read";
            found.warning(Code::UnusedKey, at, message, "set `scope: namespaced`, or remove it");
        }
    }
}

pub(super) fn scope(file: &raw::NodeFile, etl: &raw::NodeEtl, settings: &Settings<'_>) -> Scope {
    source::scope(&keys(file, etl, settings), settings)
}

/// A type that declares its path has paths, unless it says in another way whose its nodes are.
fn keys<'a>(
    file: &raw::NodeFile,
    etl: &'a raw::NodeEtl,
    settings: &Settings<'_>,
) -> raw::Source<'a> {
    let has_path = file.properties.iter().any(|(name, _)| text::unquoted(name) == PATH);
    let has_audience = file.tenant_column.is_some() || settings.shares(file);
    let implied = (has_path && !has_audience).then_some(raw::Scope::Namespaced);
    raw::Source { scope: etl.scope.or(implied), ..etl.source() }
}

fn check(
    file: &raw::NodeFile,
    written: &raw::NodeEtl,
    properties: &[Property],
    settings: &Settings<'_>,
    found: &mut Diagnostics,
) -> Option<NodeEtl> {
    let mappings = mapping::check_all(written, settings, found);
    let joins = join::check_all(&written.joins, scope(file, written, settings), settings, found);
    let overrides = written.properties.iter();
    let overrides =
        overrides.filter_map(|(name, it)| overridden(name, it.as_ref(), properties, found));
    let overrides = overrides.collect();
    let is_query = written.kind.as_ref().is_some_and(|it| it.value == raw::EtlKind::Query);
    if let Some(table) = written.source.as_ref().filter(|_| is_query) {
        let message = "a query reads the tables in its `from`, so `source` has no effect";
        found.warning(Code::UnusedKey, &table.location, message, "remove `source`");
    }
    let query =
        source_query::check(&written.query(written.from.as_ref()), "from", settings, found)?;
    let keys = keys(file, written, settings);
    let source = source::check(&keys, query, &written.location, settings, found)?;
    Some(NodeEtl { suffix: String::new(), source, overrides, joins, mappings })
}

fn overridden(
    name: &Text,
    written: Option<&Located<Override>>,
    properties: &[Property],
    found: &mut Diagnostics,
) -> Option<(Located<ColumnName>, Origin)> {
    let name = text::name(name, ColumnName::new, found);
    let stored = || properties.iter().filter(|it| !matches!(it.origin, Origin::Virtual));
    if stored().all(|it| it.name.value != name.value) {
        let help = choices(name.as_str(), stored().map(|it| it.name.as_str()));
        let message = format!("this type stores no property `{}`", name.value);
        found.error(Code::UnknownColumn, &name.location, message, help);
        return None;
    }
    let origin = match written.map(|it| (&it.value, &it.location)) {
        None if [ID, PATH].contains(&name.as_str()) => {
            let message = format!("every node needs its `{}`", name.value);
            found.error(Code::InvalidValue, &name.location, message, "name a column or an `expr`");
            return None;
        }
        None => Origin::Expression(name.location.with(Expression::null())),
        Some((Override::Column(column), at)) => {
            Origin::Column(text::column(&at.with(column.clone()), found))
        }
        Some((Override::Columns(columns), at)) => {
            property::columns(&at.with(columns.clone()), name.as_str() == ID, found)?
        }
        Some((Override::Keys(keys), at)) => match (&keys.source, &keys.expr) {
            (Some(columns), None) => property::columns(columns, name.as_str() == ID, found)?,
            (None, Some(expr)) => Origin::Expression(text::expression(expr, found)?),
            _ => {
                let message = format!("`{}` must take its value from one place", name.value);
                found.error(Code::ConflictingKeys, at, message, "write one of `source` and `expr`");
                return None;
            }
        },
    };
    Some((name, origin))
}
