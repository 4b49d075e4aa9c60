//! Tables that are joined to a node's source or to a join table.

use super::{Settings, source, text};
use crate::{
    Code, ColumnName, Diagnostics, Join, Located, Origin, Property, Scope,
    raw::{self, Text},
    yaml::Entries,
};

pub(super) fn check_all(
    joins: &Entries<Located<raw::Join>>,
    scope: Scope,
    settings: &Settings<'_>,
    found: &mut Diagnostics,
) -> Vec<Join> {
    let scope = match scope {
        Scope::Namespaced => raw::Scope::Namespaced,
        Scope::Global => raw::Scope::Global,
    };
    joins.iter().filter_map(|(name, it)| check(name, it, scope, settings, found)).collect()
}

fn check(
    name: &Text,
    written: &Located<raw::Join>,
    scope: raw::Scope,
    settings: &Settings<'_>,
    found: &mut Diagnostics,
) -> Option<Join> {
    let name = text::name(name, ColumnName::new, found);
    if name.as_str().contains('.') {
        let message = "a join's name cannot hold a `.`, which parts it from a column's name";
        found.error(Code::InvalidValue, &name.location, message, "use `_` in its place");
    }
    if written.on.is_empty() {
        let message = format!("nothing says which rows of `{}` belong to a node", name.value);
        let help = "add `on: { <their column>: <our column> }`";
        found.error(Code::MissingKey, &name.location, message, help);
    }
    let pairs = written.on.iter();
    let on = pairs.map(|(theirs, ours)| (text::column(theirs, found), text::column(ours, found)));
    let on = on.collect();
    let source = source::check(&written.source(scope), None, &name.location, settings, found)?;
    Some(Join { name, source, on, many: written.many })
}

/// A column of a join to many rows is a list, and only fits a property that is one.
pub(super) fn check_readers(joins: &[Join], properties: &[Property], found: &mut Diagnostics) {
    for property in properties.iter().filter(|property| !property.list) {
        let Origin::Column(column) = &property.origin else { continue };
        let Some((name, _)) = column.as_str().split_once('.') else { continue };
        if joins.iter().any(|join| join.many && join.name.as_str() == name) {
            let message = format!("`{name}` joins many rows, so `{}` is a list", column.value);
            let help = "add `[]` to the property's type, or reduce the list in an `expr`";
            found.error(Code::InvalidValue, &column.location, message, help);
        }
    }
}
