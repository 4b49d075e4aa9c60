//! References that hold a property of a node in place of its id.

use super::{ID, PATH};
use crate::{
    Code, ColumnName, Diagnostics, Located, NodeType, Origin, PropertyKind, Relationship,
    diagnostic::choices,
};

pub(super) fn check_all(
    nodes: &[NodeType],
    relationships: &[Relationship],
    found: &mut Diagnostics,
) {
    let mapped = nodes.iter().flat_map(NodeType::mappings).map(|mapping| &mapping.far);
    let tables = relationships.iter().flat_map(|it| &it.join_tables);
    let mut searches: Vec<_> = mapped
        .chain(tables.flat_map(|it| [&it.from, &it.to]))
        .filter_map(|end| end.searched())
        .collect();
    // A mapping with `as_column` is here once for each relationship.
    searches.dedup_by_key(|(_, by)| &by.location);
    for (name, by) in searches {
        if let Some(node) = nodes.iter().find(|it| it.name.value == *name) {
            check(node, by, found);
        }
    }
}

fn check(node: &NodeType, by: &Located<ColumnName>, found: &mut Diagnostics) {
    let (name, at) = (&node.name.value, &by.location);
    let Some(property) = node.property(by.as_str()) else {
        let help = choices(by.as_str(), node.properties.iter().map(|it| it.name.as_str()));
        let message = format!("`{name}` has no property `{}`", by.value);
        return found.error(Code::UnknownColumn, at, message, help);
    };
    let (message, help) = match by.as_str() {
        _ if node.etl.is_empty() => (
            format!("`{name}` has no `etl`, so no run learns when its properties change"),
            "give it an `etl`, or refer to its id",
        ),
        ID => ("a reference holds the id unless it says otherwise".into(), "remove `by`"),
        PATH => (
            format!("`{PATH}` is where a node is, and no value of its row"),
            "add a property with the column as its `source`, and name that",
        ),
        _ if matches!(property.origin, Origin::Virtual) => {
            (format!("`{}` is not stored", by.value), "name a stored property")
        }
        _ if property.list || property.kind == PropertyKind::Json => (
            format!("`{}` holds more than one value", by.value),
            "add a property whose `expr` picks one, or link the two through a join table",
        ),
        _ => return,
    };
    found.error(Code::InvalidValue, at, message, help);
}
