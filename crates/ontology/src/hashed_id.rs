//! A node whose id is a hash cannot be traced back to its lake row, unless properties hold its key.

use crate::{Code, Diagnostics, NodeType, Origin, Property, PropertyKind};

/// Whether the ontology alone shows that the id is a hash. The lake may show it of others.
pub fn declares_hashed_id(node: &NodeType) -> bool {
    id(node).is_some_and(|id| {
        matches!(id.origin, Origin::CompositeKey(_)) || id.kind != PropertyKind::Int64
    })
}

/// For a node whose id is a hash: warns unless each part of the key is in a property.
pub fn warn_of_hidden_key(node: &NodeType, found: &mut Diagnostics) {
    let Some(id) = id(node) else { return };
    let is_held = |part: &str| {
        let mut others = node.properties.iter().filter(|it| it.name.value != id.name.value);
        (node.has_path && part == "traversal_path") || others.any(|it| holds(it, part))
    };
    let (how, missing): (_, Vec<_>) = match &id.origin {
        Origin::Column(column) => ("source", vec![column.as_str()]),
        Origin::CompositeKey(columns) => ("source", columns.iter().map(|it| it.as_str()).collect()),
        Origin::Expression(expression) => {
            // Where it only combines columns, those say as much as its value.
            let mut columns = expression.columns().unwrap_or_default().iter().peekable();
            if columns.peek().is_some() && columns.all(|it| is_held(it.name.as_str())) {
                return;
            }
            ("expr", vec![expression.text()])
        }
        Origin::Virtual => return,
    };
    let missing: Vec<_> = missing.into_iter().filter(|part| !is_held(part)).collect();
    let Some(first) = missing.first() else { return };
    let message = format!(
        "the id of `{}` is a hash, and no property holds `{}`, so readers cannot see its key",
        node.name.value,
        missing.join("` or `")
    );
    let help = format!("add a property such as `key: {{ type: string, {how}: {first:?} }}`");
    found.warning(Code::HashedId, &id.name.location, message, help);
}

fn id(node: &NodeType) -> Option<&Property> {
    node.properties.iter().find(|it| it.name.as_str() == "id")
}

/// Whether the property is this column or expression, as it is or as text.
fn holds(property: &Property, part: &str) -> bool {
    match &property.origin {
        Origin::Column(column) => column.as_str() == part,
        Origin::Expression(expression) => {
            let spellings = [part.to_owned(), sql::name(part)].into_iter();
            let mut spellings = spellings.flat_map(|it| [format!("toString({it})"), it]);
            spellings.any(|it| sql::compact(&it) == sql::compact(expression.text()))
        }
        Origin::CompositeKey(_) | Origin::Virtual => false,
    }
}
