//! Properties, and the names of their types.

use std::collections::BTreeMap;

use super::{EDGE_COLUMNS, ENGINE_COLUMNS, ID, PATH, Settings, text};
use crate::{
    Code, ColumnName, DateFormat, Diagnostics, Located, Origin, Property, PropertyKind, Scale,
    diagnostic::choices,
    raw::{self, Names, Text},
    yaml::Entries,
};

pub(super) const INTERNAL_PREFIX: &str = "_og_";

const KINDS: [(&str, PropertyKind); 16] = [
    ("string", PropertyKind::String),
    ("int64", PropertyKind::Int64),
    ("int", PropertyKind::Int64),
    ("integer", PropertyKind::Int64),
    ("float64", PropertyKind::Float64),
    ("float", PropertyKind::Float64),
    ("double", PropertyKind::Float64),
    ("boolean", PropertyKind::Boolean),
    ("bool", PropertyKind::Boolean),
    ("date", PropertyKind::Date),
    ("timestamp", PropertyKind::Timestamp),
    ("datetime", PropertyKind::Timestamp),
    ("uuid", PropertyKind::Uuid),
    ("enum", PropertyKind::Enum),
    ("decimal", PropertyKind::Decimal),
    ("json", PropertyKind::Json),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Owner {
    Node,
    Edge,
}

pub(super) fn check_all(
    written: &Entries<raw::Property>,
    owner: Owner,
    settings: &Settings<'_>,
    found: &mut Diagnostics,
) -> Vec<Property> {
    let check = |(name, written): &(Text, raw::Property)| {
        let name = text::name(name, ColumnName::new, found);
        check_name(&name, owner, settings, found);
        let is_id = owner == Owner::Node && name.as_str() == ID;
        let known = kind(&written.kind, found);
        let (kind, list) = known.unwrap_or((PropertyKind::String, false));
        if is_id && (list || written.served_by.is_some()) {
            let message = "`id` must be one stored value";
            let help = "for a composite key, list its columns under `source`";
            found.error(Code::InvalidValue, &name.location, message, help);
        }
        if name.as_str() == PATH && owner == Owner::Node && (list || kind != PropertyKind::String) {
            let message = format!("`{PATH}` always holds the row's path, which is text");
            found.error(Code::ReservedName, &name.location, message, "give it `type: string`");
        }
        let is_never_null = is_id || list || (owner == Owner::Node && name.as_str() == PATH);
        let known = known.map(|(kind, _)| kind);
        Property {
            scale: scale(written.scale.as_ref(), known, found).unwrap_or(Scale::DEFAULT),
            format: written.format.as_ref().and_then(|it| format(it, known, found)),
            origin: origin(&name, written, is_id, found),
            labels: labels(written, known.is_none() || kind == PropertyKind::Enum, found),
            name,
            kind,
            list,
            nullable: !is_never_null && written.nullable != Some(false),
            says_nullable: written.nullable,
            description: written.description.clone(),
            admin_only: written.admin_only,
            renamed_from: written.renamed_from.clone(),
        }
    };
    written.iter().map(check).collect()
}

/// A type, and whether it is a list of that.
pub(super) fn kind(written: &Text, found: &mut Diagnostics) -> Option<(PropertyKind, bool)> {
    let kind = parse_kind(&written.to_lowercase());
    if kind.is_none() {
        let help = choices(written.trim_end_matches("[]"), KINDS.map(|(name, _)| name));
        let message = format!("there is no type `{}`", written.value);
        found.error(Code::UnknownType, &written.location, message, help);
    }
    kind
}

pub(super) fn parse_kind(written: &str) -> Option<(PropertyKind, bool)> {
    let element = written.strip_suffix("[]");
    let known = KINDS.iter().find(|(name, _)| *name == element.unwrap_or(written));
    known.map(|(_, kind)| (*kind, element.is_some()))
}

/// `kind` is `None` if the type is unknown, which has been reported already.
pub(super) fn scale(
    written: Option<&Located<u32>>,
    kind: Option<PropertyKind>,
    found: &mut Diagnostics,
) -> Option<Scale> {
    let Located { value, location } = written?;
    if kind.is_some_and(|it| it != PropertyKind::Decimal) {
        let help = "set `type: decimal`, or remove `scale`";
        found.error(Code::ConflictingKeys, location, "only a `decimal` has a `scale`", help);
        return None;
    }
    let scale = u8::try_from(*value).ok().filter(|it| *it <= Scale::GREATEST.0).map(Scale);
    if scale.is_none() {
        let message = format!("a scale is from 0 to {}", Scale::GREATEST.0);
        let help = "round the value with `expr`, or keep all of its digits with `type: string`";
        found.error(Code::InvalidValue, location, message, help);
    }
    scale
}

fn format(
    written: &Text,
    kind: Option<PropertyKind>,
    found: &mut Diagnostics,
) -> Option<DateFormat> {
    if kind.is_some_and(|it| !matches!(it, PropertyKind::Date | PropertyKind::Timestamp)) {
        let message = "only a `date` or a `timestamp` has a `format`";
        let help = "change the `type`, or remove `format`";
        found.error(Code::ConflictingKeys, &written.location, message, help);
        return None;
    }
    let help =
        "write it like \"%d/%m/%Y %H:%M:%S\", with %Y %y %m %b %B %d %a %A %H %I %p %M %S %f %z";
    DateFormat::parse(written)
        .map_err(|it| found.error(Code::InvalidValue, &written.location, it.to_string(), help))
        .ok()
}

fn check_name(
    name: &Located<ColumnName>,
    owner: Owner,
    settings: &Settings<'_>,
    found: &mut Diagnostics,
) {
    let text = name.as_str();
    let prefixes = [Some(INTERNAL_PREFIX), settings.written.internal_column_prefix.as_deref()];
    let prefix = prefixes.into_iter().flatten().find(|it| !it.is_empty() && text.starts_with(it));
    let message = if ENGINE_COLUMNS.contains(&text) {
        format!("every table of the graph has a column `{text}` already")
    } else if owner == Owner::Edge && EDGE_COLUMNS.contains(&text) {
        format!("every edge has a column `{text}` already")
    } else if let Some(prefix) = prefix {
        format!("names that start with `{prefix}` are kept for internal columns")
    } else {
        return;
    };
    let help = format!("rename the property; it can still read the column with `source: {text}`");
    found.error(Code::ReservedName, &name.location, message, help);
}

fn origin(
    name: &Located<ColumnName>,
    written: &raw::Property,
    is_id: bool,
    found: &mut Diagnostics,
) -> Origin {
    let origin = match (&written.source, &written.expr, &written.served_by) {
        (None, None, None) => None,
        (None, None, Some(_)) => Some(Origin::Virtual),
        (None, Some(expression), None) => {
            text::expression(expression, found).map(Origin::Expression)
        }
        (Some(source), None, None) => columns(source, is_id, found),
        _ => {
            let message = format!("`{}` takes its value from more than one place", name.value);
            let help = "keep one of `source`, `expr` and `virtual`";
            found.error(Code::ConflictingKeys, &name.location, message, help);
            None
        }
    };
    origin.unwrap_or_else(|| Origin::Column(name.clone()))
}

pub(super) fn columns(source: &Names, is_id: bool, found: &mut Diagnostics) -> Option<Origin> {
    let columns = text::columns(source, found);
    if columns.len() > 1 && !is_id {
        let message = "only a node's `id` can have several columns";
        let help = "name one column, or combine them in an `expr`";
        found.error(Code::InvalidValue, &source.location, message, help);
    }
    Origin::of_columns(columns)
}

fn labels(
    written: &raw::Property,
    is_enum: bool,
    found: &mut Diagnostics,
) -> BTreeMap<i64, String> {
    let mut labels = BTreeMap::new();
    if !is_enum && !written.values.is_empty() {
        let message = "`values` has no effect on this type";
        let help = "set `type: enum`, or remove `values`";
        found.warning(Code::UnusedKey, &written.kind.location, message, help);
        return labels;
    }
    for (number, label) in written.values.iter() {
        if labels.insert(number.value, label.clone()).is_some() {
            let message = format!("{} has a label already", number.value);
            found.error(Code::RepeatedKey, &number.location, message, "keep one of the two");
        }
    }
    labels
}
