//! Named queries.

use super::{property, text};
use crate::{
    Code, Diagnostics, NamedQuery, PropertyKind, QueryParameter,
    expression::fragment::Fragment,
    nearest,
    raw::{self, Text},
};

pub(super) fn check_all(
    written: &[(Text, raw::QueryFile)],
    found: &mut Diagnostics,
) -> Vec<NamedQuery> {
    let mut queries = Vec::new();
    for (position, (name, file)) in written.iter().enumerate() {
        if let Some((first, _)) = written[..position].iter().find(|(it, _)| it.value == name.value)
        {
            let message = format!("{} is a query named `{}` too", first.location.file, name.value);
            found.error(Code::NameClash, &name.location, message, "rename one of the files");
        }
        queries.extend(check(name, file, found));
    }
    queries
}

fn check(name: &Text, file: &raw::QueryFile, found: &mut Diagnostics) -> Option<NamedQuery> {
    let mut parameters: Vec<_> =
        file.params.iter().filter_map(|(name, it)| parameter(name, it, found)).collect();
    let sql = text::report(Fragment::scan(&file.sql), &file.sql, "one SQL query", found)?;
    parameters.iter_mut().for_each(|it| it.is_unsigned = sql.takes_unsigned(&it.name));
    let declared: Vec<_> = file.params.iter().map(|(name, _)| name.as_str()).collect();
    let placeholders = sql.parameters();
    for used in placeholders.iter().filter(|used| !declared.contains(used)) {
        let help = match nearest(used, declared.iter().copied()) {
            Some(similar) => format!("did you mean `{similar}`?"),
            None => format!("add `{used}: {{ type: ... }}` under `params`"),
        };
        let message = format!("the query uses the parameter `{used}`, which is not declared");
        found.error(Code::UnknownParameter, &file.sql.location, message, help);
    }
    for (unused, _) in file.params.iter().filter(|(name, _)| !placeholders.contains(&name.as_str()))
    {
        let message = format!("the query does not use `{}`", unused.value);
        let help = format!("write `{{{}:<ClickHouse type>}}` in `sql`, or remove it", unused.value);
        found.warning(Code::UnusedKey, &unused.location, message, help);
    }
    let description = file.description.clone();
    let written = file.sql.clone();
    Some(NamedQuery { name: name.value.clone(), description, parameters, sql: sql.text, written })
}

fn parameter(
    name: &Text,
    written: &raw::Parameter,
    found: &mut Diagnostics,
) -> Option<QueryParameter> {
    let (kind, list) = property::kind(&written.kind, found)?;
    if list {
        let help = "take a `string`, and split it in the query";
        found.error(
            Code::Unsupported,
            &written.kind.location,
            "a parameter cannot be a list",
            help,
        );
    }
    if let Some(default) = written.default.as_ref().filter(|default| !fits(default, kind)) {
        let message = format!("the default is no `{}`", written.kind.value);
        found.error(Code::InvalidValue, &default.location, message, "change it, or the `type`");
    }
    Some(QueryParameter {
        name: name.value.clone(),
        kind,
        is_unsigned: false,
        description: written.description.clone(),
        default: written.default.as_ref().map(|default| default.value.clone()),
    })
}

/// Only numbers and documents are checked here. The server accepts many spellings of the other types.
fn fits(value: &str, kind: PropertyKind) -> bool {
    match kind {
        PropertyKind::Int64 => value.parse::<i64>().is_ok(),
        PropertyKind::Float64 | PropertyKind::Decimal => value.parse::<f64>().is_ok(),
        PropertyKind::Json => serde_json::from_str::<serde::de::IgnoredAny>(value).is_ok(),
        _ => true,
    }
}
