//! The path that a tenant column gives to the edges of its row, and which edges have such a path.

use std::collections::BTreeSet;

use super::claiming_consumer;
use super::edge_kinds::{Placement, Yielded};
use crate::lake::{Class, DataType};

/// Like 0, it is no tenant: a value that does not fit can be stored as this.
pub(crate) const NIL_UUID: &str = "00000000-0000-0000-0000-000000000000";

/// `<tenant>/`, or `0/` for a value that names none.
pub(crate) fn path(value: &str, data_type: &DataType) -> String {
    format!("concat(ifNull(nullIf({}, ''), '0'), '/')", segment(value, data_type))
}

/// A signed integer holds a large id by its bits. Text is escaped as in a URL, so that it stays one
/// segment and is never taken for the mark of a left-out row.
pub(crate) fn segment(value: &str, data_type: &DataType) -> String {
    match data_type.class {
        Class::Integer => format!("toString(toUInt64({value}))"),
        Class::Uuid => format!("nullIf(toString({value}), '{NIL_UUID}')"),
        _ => {
            let text = format!("replaceAll(replaceAll(toString({value}), '%', '%25'), '/', '%2F')");
            format!("replaceRegexpOne(replaceRegexpOne({text}, '^-$', '%2D'), '^[?]$', '%3F')")
        }
    }
}

/// Whether a `path` has one segment, as a tenant's has.
pub(crate) fn can_be_path(path: &str) -> String {
    format!("countSubstrings({path}, '/') = 1")
}

/// The edges that tenant columns place. Their path is no namespace's, so it follows no move, though
/// `5/` can also be the path that namespace 5 has left.
pub(crate) struct TenantEdges {
    /// Picks the kinds of edge that have no other path than a tenant's, if there are any.
    pub alone: Option<String>,
    /// The same for the kinds that namespaced rows yield too.
    pub mixed: Option<String>,
    /// Picks the claims of rows with a tenant column.
    pub claims: String,
}

impl TenantEdges {
    /// Among these `edges`, which must all go to one table.
    pub fn among<'a>(edges: impl Iterator<Item = &'a Yielded<'a>> + Clone) -> Self {
        let placed_by = |placement| edges.clone().filter(move |it| it.placement == placement);
        let kind = |it: &Yielded<'_>| {
            let names = [it.relationship.name.as_str(), it.pair.0.as_str(), it.pair.1.as_str()];
            sql::tuple(names.map(sql::text))
        };
        let [tenants, namespaces] = [Placement::Tenant, Placement::Namespace]
            .map(|placement| placed_by(placement).map(kind).collect::<BTreeSet<_>>());
        let picking = |kinds: Vec<&String>| {
            let kinds = (!kinds.is_empty()).then(|| sql::list(kinds))?;
            Some(format!("(relationship_kind, source_kind, target_kind) IN [{kinds}]"))
        };
        let consumers: BTreeSet<_> =
            placed_by(Placement::Tenant).map(|it| sql::text(&it.consumer)).collect();
        Self {
            alone: picking(tenants.difference(&namespaces).collect()),
            mixed: picking(tenants.intersection(&namespaces).collect()),
            claims: format!("has([{}], {})", sql::list(consumers), claiming_consumer()),
        }
    }
}
