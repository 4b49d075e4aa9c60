//! A node type's table and view.

use ontograph_ontology::{NodeType, Origin, Property};

use super::{Column, LiveRows, PATH, PATH_TYPE, Table, View, property_type};
use crate::lake::{Class, DataType};
use crate::names::layout::Layout;

/// All but the virtual ones.
pub(crate) fn stored_properties(properties: &[Property]) -> impl Iterator<Item = &Property> {
    properties.iter().filter(|property| !matches!(property.origin, Origin::Virtual))
}

fn columns(node: &NodeType) -> Vec<Column> {
    let mut columns = vec![Column::new("id", "Int64").codec("Delta, LZ4")];
    let properties = stored_properties(&node.properties);
    columns.extend(
        properties
            .filter(|property| !["id", PATH].contains(&property.name.as_str()))
            .map(|property| Column::new(property.name.as_str(), property_type(property))),
    );
    columns.extend(node.has_path.then(|| Column::new(PATH, PATH_TYPE)));
    columns
}

pub(crate) fn node_table(node: &NodeType, layout: &Layout) -> Table {
    let mut table = Table::stamped(&layout.database, layout.physical(&node.table), columns(node))
        .sorted_by(&node.sort_key)
        .behind_view(layout, &node.table);
    let is_indexed = node.storage.indexes.iter().any(|index| index.column.as_str() == "id");
    if !is_indexed && node.sort_key.first().is_some_and(|first| first.as_str() != "id") {
        table = table.indexed("_og_by_id", "id", "bloom_filter(0.01)", 1);
    }
    if let Some(partition) = &node.storage.partition_by {
        table = table.partitioned_by(partition.text()).setting("allow_nullable_key", 1);
    }
    let mut table = table.indexed_by_stamp().tuned(&node.storage);
    // Any time may come to have a rollup, and adding one must not rebuild the nodes.
    let mut times: Vec<_> = table.columns.iter().filter_map(indexed_time).collect();
    times.sort();
    if !times.is_empty() {
        table
            .extras
            .push(format!("INDEX _og_by_time {} TYPE minmax GRANULARITY 1", sql::tuple(times)));
    }
    table
}

/// What the index of times holds of a column, if that is a date or a time. A NULL would count as later
/// than every time, and so keep recent times from being found.
pub(crate) fn indexed_time(column: &Column) -> Option<String> {
    let is_time =
        matches!(DataType::parse(&column.data_type).class, Class::Date | Class::Time { .. });
    is_time.then(|| format!("assumeNotNull({})", sql::name(&column.name)))
}

pub(super) fn view(node: &NodeType, rows: &LiveRows<'_>) -> View {
    let names = columns(node).into_iter().map(|column| sql::name(column.name));
    rows.view(&node.table, rows.of(&node.table).items(names))
}
