//! Edge tables: those of the settings, the default one, and those that a relationship names.

use super::{
    EDGE_COLUMNS, Settings, Views, Written, property,
    storage::{self, Table},
    text,
};
use crate::{
    Code, ColumnName, Diagnostics, EdgeTable, Located, Scale, StorageColumn, TableName, raw,
};

pub(super) fn check_all(
    written: &Written,
    settings: &Settings<'_>,
    views: &mut Views,
    found: &mut Diagnostics,
) -> Vec<EdgeTable> {
    let declared = &settings.written.edge_tables;
    let named = written.edges.iter().filter_map(|(_, file)| file.table.as_ref());
    let mut names = vec![settings.default_edge_table.clone()];
    for name in declared.iter().map(|(name, _)| name).chain(named) {
        if names.iter().all(|other| other.as_str() != name.as_str()) {
            names.push(text::name(name, TableName::new, found));
        }
    }
    let untuned = raw::EdgeTable::default();
    let check_one = |name: Located<TableName>| {
        let owner = format!("edge table `{}`", name.value);
        views.claim(&name, owner, &name.location, "rename the edge table", found);
        let tuned = declared.iter().find(|(other, _)| other.as_str() == name.as_str());
        let held = written.edges.iter().filter(|(_, file)| {
            let default = settings.default_edge_table.as_str();
            file.table.as_ref().map_or(default, |table| table.as_str()) == name.as_str()
        });
        let properties = held.flat_map(|(_, file)| file.properties.iter());
        let properties: Vec<_> = properties.map(|(name, _)| name.as_str()).collect();
        check(name.value, tuned.map_or(&untuned, |(_, table)| table), &properties, found)
    };
    names.into_iter().map(check_one).collect()
}

fn check(
    name: TableName,
    written: &raw::EdgeTable,
    properties: &[&str],
    found: &mut Diagnostics,
) -> EdgeTable {
    let own = written.columns.iter().map(|column| text::unquoted(&column.name));
    let own = own.chain(properties.iter().copied()).filter(|it| !EDGE_COLUMNS.contains(it));
    let table = Table { columns: EDGE_COLUMNS.into_iter().chain(own).collect() };
    let sort_key = written.sort_key.as_ref().map(|names| {
        let mut key = table.key(names, found);
        if let Some(property) = names.iter().find(|it| {
            properties.contains(&text::unquoted(it)) && !EDGE_COLUMNS.contains(&text::unquoted(it))
        }) {
            let message = "an edge whose property changed would be stored twice";
            let help = format!("sort only by {}", EDGE_COLUMNS.join(", "));
            found.error(Code::KeyMismatch, &property.location, message, help);
        }
        // With one of these left out, a merge would collapse different edges into one.
        for column in EDGE_COLUMNS.map(ColumnName::new) {
            key.extend((!key.contains(&column)).then_some(column));
        }
        key
    });
    let mut storage = storage::check(&written.storage, &table, sort_key.as_deref(), found);
    for column in &written.columns {
        let name = text::column(&column.name, found);
        let data_type = match property::parse_kind(&column.kind) {
            // The planner knows better than `string` how to store these.
            Some(_) if EDGE_COLUMNS.contains(&name.as_str()) => None,
            Some(_) if properties.contains(&name.as_str()) => None,
            Some((kind, false)) => Some(kind.data_type(Scale::DEFAULT)),
            Some((kind, true)) => Some(format!("Array({})", kind.data_type(Scale::DEFAULT))),
            None => text::fragment(&column.kind, "a type", found),
        };
        match storage.columns.iter_mut().find(|tuned| tuned.name.value == name.value) {
            Some(tuned) => tuned.data_type = tuned.data_type.take().or(data_type),
            None => {
                let column = StorageColumn { name, data_type, default: None, codecs: Vec::new() };
                storage.columns.push(column);
            }
        }
    }
    EdgeTable { name, sort_key, storage }
}
