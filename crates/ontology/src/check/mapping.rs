//! The entries of a node's `edges`.

use super::{Settings, endpoint::Written, text};
use crate::{
    Code, Diagnostics, Direction, EdgeMapping, Located, RelationshipName, Selector,
    raw::{self, Text},
};

pub(super) fn check_all(
    etl: &raw::NodeEtl,
    settings: &Settings<'_>,
    found: &mut Diagnostics,
) -> Vec<EdgeMapping> {
    let mut mappings = Vec::new();
    for (name, written) in etl.edges.iter() {
        if written.is_empty() {
            let message = format!("`{}` maps to nothing", name.value);
            let help = "add `{ to: <node type>, as: <RELATIONSHIP> }`";
            found.error(Code::MissingKey, &name.location, message, help);
        }
        mappings.extend(written.iter().flat_map(|it| check(name, it, settings, found)));
    }
    mappings
}

fn check(
    name: &Text,
    written: &Located<raw::Mapping>,
    settings: &Settings<'_>,
    found: &mut Diagnostics,
) -> Vec<EdgeMapping> {
    let relationships = relationships(written, found);
    let own_column = written.expr.is_none().then(|| name.location.with(vec![name.clone()]));
    let end = Written {
        location: &written.location,
        keys: ["`columns`", "`to` or `to_column`"],
        columns: written.columns.as_ref().or(own_column.as_ref()),
        expr: written.expr.as_ref(),
        by: written.by.as_ref(),
        array: written.array,
        array_field: written.array_field.as_ref(),
        delimiter: written.delimiter.as_ref(),
        fixed: written.to.as_ref(),
        type_column: written.to_column.as_ref(),
        renamed: &written.type_mapping,
        zero_is_null: written.zero_is_null,
    };
    let filter = written.filter.as_ref().and_then(|it| text::expression(it, found));
    let Some(far) = end.check(settings, found) else { return Vec::new() };
    let direction = match written.direction {
        None | Some(raw::Direction::Outgoing) => Direction::Outgoing,
        Some(raw::Direction::Incoming) => Direction::Incoming,
    };
    let mapping = |(relationship, selector)| {
        let (far, filter) = (far.clone(), filter.clone());
        EdgeMapping { relationship, direction, far, filter, selector }
    };
    relationships.into_iter().map(mapping).collect()
}

/// Each relationship that the mapping yields, and which rows yield it.
fn relationships(
    written: &Located<raw::Mapping>,
    found: &mut Diagnostics,
) -> Vec<(Located<RelationshipName>, Option<Selector>)> {
    let first = written.as_mapping.first().map(|(value, _)| &value.location);
    let (code, at, message, help) = match (&written.relationship, &written.as_column, first) {
        (Some(name), None, None) => {
            return vec![(text::name(name, RelationshipName::new, found), None)];
        }
        (None, Some(column), Some(_)) => return selected(column, written, found),
        (Some(name), _, _) => (
            Code::ConflictingKeys,
            &name.location,
            "the relationship is both fixed and read from a column",
            "keep either `as`, or `as_column` and `as_mapping`",
        ),
        (None, Some(column), None) => (
            Code::MissingKey,
            &column.location,
            "nothing says which relationship each value of this column stands for",
            "add `as_mapping: { <value>: <RELATIONSHIP> }`",
        ),
        (None, None, Some(value)) => (
            Code::MissingKey,
            value,
            "nothing says which column holds these values",
            "add `as_column: <column>`",
        ),
        (None, None, None) => {
            (Code::MissingKey, &written.location, "`as` is missing", "add `as: <RELATIONSHIP>`")
        }
    };
    found.error(code, at, message, help);
    Vec::new()
}

fn selected(
    column: &Text,
    written: &raw::Mapping,
    found: &mut Diagnostics,
) -> Vec<(Located<RelationshipName>, Option<Selector>)> {
    let (column, entries) = (text::column(column, found), &written.as_mapping);
    let mut all: Vec<(Located<RelationshipName>, _)> = Vec::new();
    for (_, name) in entries.iter() {
        if all.iter().all(|(known, _)| known.as_str() != name.as_str()) {
            let own = entries.iter().filter(|(_, other)| other.value == name.value);
            let mut values: Vec<_> = own.map(|(value, _)| value.value.clone()).collect();
            values.sort();
            let selector = Selector { column: column.clone(), values };
            all.push((text::name(name, RelationshipName::new, found), Some(selector)));
        }
    }
    all
}
