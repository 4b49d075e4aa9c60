//! A type under `storage.columns`, checked against the property that the column stores.

use super::ID;
use crate::{
    Code, ColumnName, Diagnostics, EdgeTable, NodeType, Property, PropertyKind, Relationship,
    Storage, StorageColumn,
};

const TEXT: &[&str] = &["String", "FixedString", "Enum"];
const WHOLE: &[&str] = &["Int", "UInt"];
const FRACTIONAL: &[&str] = &["Float", "Decimal"];
/// A type that is in none of these lists is left to ClickHouse.
const OTHERS: &[&str] = &["Bool", "Date", "DateTime", "UUID"];
/// The skip indexes that every server builds on a column with NULLs.
const INDEXES_OF_NULLS: &[&str] = &["minmax", "set", "bloom_filter"];

pub(super) fn check_all(
    nodes: &mut [NodeType],
    relationships: &mut [Relationship],
    edge_tables: &[EdgeTable],
    found: &mut Diagnostics,
) {
    for node in nodes {
        check_table(&node.storage, node.properties.iter_mut().collect(), true, found);
    }
    for table in edge_tables {
        let held = relationships.iter_mut().filter(|it| it.table == table.name);
        check_table(&table.storage, held.flat_map(|it| &mut it.properties).collect(), false, found);
    }
}

fn check_table(
    storage: &Storage,
    mut properties: Vec<&mut Property>,
    is_node: bool,
    found: &mut Diagnostics,
) {
    for property in properties.iter_mut().filter(|it| it.says_nullable.is_none()) {
        property.nullable &= admits_null(storage, &property.name.value);
    }
    for column in &storage.columns {
        let mut named = properties.iter().filter(|it| it.name.value == column.name.value);
        // Properties that share a name need not share a column.
        if let (Some(property), None) = (named.next(), named.next()) {
            check(column, property, is_node && property.name.as_str() == ID, found);
        }
    }
}

/// A stored type or an index that cannot take NULL implies `nullable: false` for its property.
fn admits_null(storage: &Storage, name: &ColumnName) -> bool {
    let columns = storage.columns.iter().filter(|it| it.name.value == *name);
    let mut types = columns.filter_map(|it| it.data_type.as_ref());
    let mut indexes = storage.indexes.iter().filter(|it| it.column == *name);
    let family = |kind: &str| kind.split('(').next().unwrap_or_default().trim().to_lowercase();
    types.all(|it| it.contains("Nullable"))
        && indexes.all(|it| INDEXES_OF_NULLS.contains(&family(&it.index_type).as_str()))
}

fn check(column: &StorageColumn, property: &Property, is_id: bool, found: &mut Diagnostics) {
    let Some(written) = &column.data_type else { return };
    let (name, at) = (column.name.as_str(), &column.name.location);
    let words = || written.split(['(', ')']).map(str::trim);
    let wrappers = ["Nullable", "LowCardinality", "Array"];
    let inner = words().find(|word| !wrappers.contains(word)).unwrap_or_default();
    let family = inner.trim_end_matches(|it: char| it.is_ascii_digit());
    let is_document = property.kind == PropertyKind::Json;
    if !is_document && ![TEXT, WHOLE, FRACTIONAL, OTHERS].concat().contains(&family) {
        return;
    }
    let (holds, families) = match property.kind {
        _ if is_id => ("64-bit ids", WHOLE.to_vec()),
        PropertyKind::String | PropertyKind::Enum => ("text", TEXT.to_vec()),
        PropertyKind::Int64 => ("whole numbers", [WHOLE, FRACTIONAL].concat()),
        PropertyKind::Float64 | PropertyKind::Decimal => ("fractions", FRACTIONAL.to_vec()),
        PropertyKind::Boolean => ("booleans", [WHOLE, &["Bool"]].concat()),
        PropertyKind::Date => ("dates", vec!["Date", "DateTime"]),
        PropertyKind::Timestamp => ("times", vec!["DateTime"]),
        PropertyKind::Uuid => ("UUIDs", vec!["UUID", "String"]),
        PropertyKind::Json => ("documents as text", vec!["String"]),
    };
    if !families.contains(&family) || property.list != words().any(|word| word == "Array") {
        let lists = if property.list { "lists of " } else { "" };
        let message = format!("`{name}` holds {lists}{holds}, but is stored as {written}");
        let help = "leave this column's `type` out, and it follows from the property's";
        found.error(Code::StorageMismatch, at, message, help);
    } else if property.nullable && !words().any(|word| word == "Nullable") {
        let message = format!("`{name}` is nullable, but {written} stores a default for a NULL");
        let help = "wrap the type in `Nullable(…)`, or remove the property's `nullable`";
        found.warning(Code::StorageMismatch, at, message, help);
    }
}
