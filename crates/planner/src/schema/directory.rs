//! A *directory* lists the current nodes of a type under a hash of one property. A consumer whose
//! references go `by` that property has one of its own, and so waits for no other consumer.

use std::collections::BTreeSet;

use ontograph_ontology::{Endpoint, NodeName, Ontology};

use super::edge_kinds::join_table_name;
use super::{Column, Table};
use crate::lake::DataType;
use crate::names::layout::{Layout, Own};

/// The hash has 128 bits, and this is the type of that size which every kind of index takes.
pub(crate) const ENTRY_TYPE: &str = "UUID";
/// Stands for a node without a value, and is in no directory.
pub(crate) const NO_ENTRY: &str = "toUUID('00000000-0000-0000-0000-000000000000')";

/// The hash of a value of a column of the type `stored`, or NULL.
pub(crate) fn entry(value: &str, stored: &DataType) -> String {
    let mut value = sql::cast(value, stored.bare().or_null());
    if stored.base_name().starts_with("Float") {
        // -0 equals 0, and is printed differently.
        value += " + 0";
    }
    format!("reinterpretAsUUID(sipHash128(toString({value})))")
}

/// Such as `Message.User@email`. As in a join's name, the reader is all that precedes the last dot.
pub(crate) fn name(reader: &str, node: &NodeName, property: &str) -> String {
    format!("{reader}.{}", format!("{node}@{property}").replace('.', "%2E"))
}

/// Whether a consumer is one of the definitions that fill the directory of this name.
pub(crate) fn is_filled_by(name: &str, consumer: &str) -> bool {
    let suffix = consumer.strip_prefix(name).filter(|it| !it.contains('.'));
    suffix.is_some_and(|it| it.is_empty() || it.starts_with('+'))
}

pub(crate) fn table(layout: &Layout, name: &str) -> Table {
    let columns =
        vec![Column::new("_og_on", ENTRY_TYPE).codec("NONE"), Column::new("_og_id", "Int64")];
    Table::stamped(&layout.database, layout.own(Own::Directory, name), columns)
        .sharded(layout, Own::Directory, name)
        .sorted_by(["_og_on", "_og_id"])
        .indexed_by_stamp()
        .setting("index_granularity", 1024)
}

/// The name of each directory that the ontology needs.
pub(crate) fn names(ontology: &Ontology) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    let mut add = |reader: &str, end: &Endpoint| {
        names.extend(end.searched().map(|(node, by)| name(reader, node, by.as_str())));
    };
    for node in &ontology.nodes {
        for etl in &node.etl {
            etl.mappings.iter().for_each(|mapping| add(&node.consumer(etl), &mapping.far));
        }
    }
    for relationship in &ontology.relationships {
        for (index, table) in relationship.join_tables.iter().enumerate() {
            let reader = join_table_name(ontology, relationship, index);
            [&table.from, &table.to].into_iter().for_each(|end| add(&reader, end));
        }
    }
    names
}
