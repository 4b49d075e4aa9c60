//! Node types.

use heck::ToSnakeCase;

use super::{
    ID, PATH, Settings, Views, Written, WrittenNode, node_source,
    property::{self, Owner},
    storage::{self, Table},
    text,
};
use crate::{
    Code, ColumnName, Diagnostics, NodeMetadata, NodeName, NodeType, Origin, Scope, TableName,
    raw::{self, Names},
};

pub(super) fn check_all(
    written: &Written,
    settings: &Settings<'_>,
    views: &mut Views,
    found: &mut Diagnostics,
) -> Vec<NodeType> {
    let mut nodes: Vec<NodeType> = Vec::new();
    for WrittenNode { file, listed_as } in &written.nodes {
        let mut node = check(file, settings, found);
        let name = &node.name;
        if let Some(listed) = listed_as.as_ref().filter(|listed| listed.as_str() != name.as_str()) {
            let message = format!("{} declares `{}`", name.location.file, name.value);
            let help = "use one name here and as the file's `node_type`";
            found.error(Code::NameClash, &listed.location, message, help);
        }
        if let Some(first) = nodes.iter().find(|other| other.name.value == name.value) {
            let message =
                format!("`{}` is already declared at {}", name.value, first.name.location);
            found.error(Code::NameClash, &name.location, message, "rename or remove one of them");
            continue;
        }
        let location = &file.destination_table.as_ref().unwrap_or(&file.node_type).location;
        let owner = format!("node type `{}`", name.value);
        views.claim(&node.table, owner, location, "set another `destination_table`", found);
        let listing = written.schema.domains.iter().find(|(_, domain)| {
            domain.nodes.iter().any(|(listed, _)| listed.as_str() == name.as_str())
        });
        node.domain = node.domain.or(listing.map(|(domain, _)| domain.value.clone()));
        nodes.push(node);
    }
    nodes
}

fn check(file: &raw::NodeFile, settings: &Settings<'_>, found: &mut Diagnostics) -> NodeType {
    let name = text::name(&file.node_type, NodeName::new, found);
    let table = match &file.destination_table {
        Some(table) => text::name(table, TableName::new, found).value,
        None => {
            TableName::new(format!("{}{}", settings.table_prefix, name.as_str().to_snake_case()))
        }
    };
    let properties = property::check_all(&file.properties, Owner::Node, settings, found);
    if !properties.iter().any(|property| property.name.as_str() == ID) {
        let message = format!("`{}` has no `id` property, so no edge can point at it", name.value);
        let help = "add `id: { type: int64, source: <key column> }` under `properties`";
        found.error(Code::MissingKey, &name.location, message, help);
    }

    let has_path = has_path(file, settings);
    let stored = properties.iter().filter(|property| !matches!(property.origin, Origin::Virtual));
    let mut columns: Vec<_> = stored.map(|property| property.name.as_str()).collect();
    columns.extend((has_path && !columns.contains(&PATH)).then_some(PATH));
    let layout = Table { columns };
    let sort_key = sort_key(file.sort_key.as_ref(), &layout, settings, found);
    let storage = storage::check(&file.storage, &layout, Some(&sort_key), found);
    let tenant_column = file.tenant_column.as_ref().and_then(|it| layout.column(it, found));
    let etl = node_source::check_all(file, &properties, settings, found);
    let node = NodeType {
        table,
        renamed_from: file.renamed_from.clone(),
        domain: file.domain.clone(),
        description: file.description.clone(),
        properties,
        has_path,
        sort_key,
        storage,
        etl,
        metadata: NodeMetadata {
            shared: settings.shares(file),
            tenant_column: tenant_column.map(|column| column.value.to_string()),
        },
        name,
    };
    node_source::check_readers(&node, found);
    node
}

fn has_path(file: &raw::NodeFile, settings: &Settings<'_>) -> bool {
    let is_path = |name: &raw::Text| text::unquoted(name) == PATH;
    let is_declared = file.properties.iter().any(|(name, _)| is_path(name))
        || file.storage.columns.iter().any(|column| is_path(&column.name));
    is_declared
        || match file.etl.first() {
            Some(etl) => node_source::scope(file, etl, settings) == Scope::Namespaced,
            None => {
                settings.hierarchy.is_some()
                    || file.sort_key.as_ref().is_some_and(|key| key.iter().any(is_path))
            }
        }
}

fn sort_key(
    written: Option<&Names>,
    table: &Table<'_>,
    settings: &Settings<'_>,
    found: &mut Diagnostics,
) -> Vec<ColumnName> {
    let mut key = match (written, &settings.written.default_entity_sort_key) {
        (Some(names), _) => table.key(names, found),
        // The default is for all types, so each takes the columns that it has.
        (None, Some(names)) => text::columns(names, found).into_iter().map(|it| it.value).collect(),
        (None, None) => vec![ColumnName::new(PATH)],
    };
    key.retain(|column| table.columns.contains(&column.as_str()));
    // Without `id` in the key, a merge would collapse different nodes into one.
    let id = ColumnName::new(ID);
    key.extend((!key.contains(&id)).then_some(id));
    key
}
