//! Gives an ontology the names of its next version. What then differs between the two is no rename.

use std::collections::BTreeMap;

use super::renamed_from;
use crate::{
    ColumnName, EdgeTable, Endpoint, EndpointType, Expression, NodeName, NodeType, Ontology,
    Origin, Projection, Property, Relationship, RelationshipName, Renamable, Rollup, Storage,
    TableName,
};

/// `old` with the names that `new` has for its parts, which keep their order. `None` if `new` renames
/// nothing.
pub fn with_new_names(old: &Ontology, new: &Ontology) -> Option<Ontology> {
    let nodes = Names::between(&old.nodes, &new.nodes);
    let relationships = Names::between(&old.relationships, &new.relationships);
    let mut is_renamed = !nodes.0.is_empty() || !relationships.0.is_empty();
    let mut renamed = old.clone();
    let rename_in_endpoint = |endpoint: &mut Endpoint| {
        if let (EndpointType::Fixed(far), Some(by)) = (&endpoint.node, &mut endpoint.by)
            && let Some((far, later)) = old.node(far.as_str()).zip(new.node(nodes.of(far.as_str())))
        {
            Names::between(&far.properties, &later.properties).rename_columns([&mut by.value]);
        }
        nodes.rename_in_endpoint(endpoint);
    };
    for node in &mut renamed.nodes {
        let name = nodes.node(&node.name);
        if let Some(later) = new.node(name.as_str()) {
            let properties = Names::between(&node.properties, &later.properties);
            is_renamed |= !properties.0.is_empty();
            let rollups = renamed.rollups.iter_mut().filter(|it| it.node == node.name.value);
            rollups.for_each(|rollup| properties.rename_in_rollup(rollup));
            properties.rename_in_node(node);
            if node.etl.is_empty() {
                properties.rename_origins(&mut node.properties);
            }
            if name != node.name.value {
                (node.name.value, node.table) = (name, later.table.clone());
            }
        }
        for mapping in node.etl.iter_mut().flat_map(|etl| &mut etl.mappings) {
            mapping.relationship.value = relationships.relationship(&mapping.relationship);
            rename_in_endpoint(&mut mapping.far);
        }
    }
    renamed.rollups.iter_mut().for_each(|it| it.node = nodes.node(&it.node));

    let mut columns = Vec::new();
    for relationship in &mut renamed.relationships {
        let name = relationships.relationship(&relationship.name);
        if let Some(later) = new.relationship(name.as_str()) {
            let properties = Names::between(&relationship.properties, &later.properties);
            is_renamed |= !properties.0.is_empty();
            properties.rename_properties(&mut relationship.properties);
            let mut mappings = old.nodes.iter().flat_map(NodeType::mappings);
            if relationship.join_tables.is_empty()
                && mappings.all(|it| it.relationship.value != relationship.name.value)
            {
                properties.rename_origins(&mut relationship.properties);
            }
            columns.push((relationship.table.clone(), properties));
        }
        relationship.view = Relationship::view_name(&relationship.table, &name);
        relationship.name.value = name;
        for variant in &mut relationship.variants {
            (variant.from, variant.to) = (nodes.node(&variant.from), nodes.node(&variant.to));
        }
        for table in &mut relationship.join_tables {
            [&mut table.from, &mut table.to].into_iter().for_each(rename_in_endpoint);
        }
    }
    for table in &mut renamed.edge_tables {
        vacated_columns(&table.name, &columns, &renamed.relationships).rename_in_edge_table(table);
    }
    is_renamed.then_some(renamed)
}

/// Relationships share an edge table's columns, so one is renamed only once none has the old name.
fn vacated_columns(
    table: &TableName,
    columns: &[(TableName, Names)],
    relationships: &[Relationship],
) -> Names {
    let held = || relationships.iter().filter(|it| it.table == *table);
    let is_used =
        |name: &str| held().flat_map(|it| &it.properties).any(|it| it.name.as_str() == name);
    let renames = columns.iter().filter(|it| it.0 == *table).flat_map(|it| it.1.0.clone());
    Names(renames.filter(|(old, _)| !is_used(old)).collect())
}

/// Each old name with its new one: of node types, of relationships, or of one owner's properties.
struct Names(BTreeMap<String, String>);

impl Names {
    fn between<T: Renamable>(older: &[T], newer: &[T]) -> Self {
        let pairs = newer.iter().filter_map(|new| Some((renamed_from(new, older)?, new)));
        Self(
            pairs
                .map(|(old, new)| (old.current_name().into(), new.current_name().into()))
                .collect(),
        )
    }

    fn of<'a>(&'a self, name: &'a str) -> &'a str {
        self.0.get(name).map_or(name, String::as_str)
    }

    fn node(&self, name: &NodeName) -> NodeName {
        NodeName::new(self.of(name.as_str()))
    }

    fn relationship(&self, name: &RelationshipName) -> RelationshipName {
        RelationshipName::new(self.of(name.as_str()))
    }

    fn rename_columns<'a>(&self, columns: impl IntoIterator<Item = &'a mut ColumnName>) {
        columns.into_iter().for_each(|it| *it = ColumnName::new(self.of(it.as_str())));
    }

    fn rename_in_expressions<'a>(&self, expressions: impl IntoIterator<Item = &'a mut Expression>) {
        for expression in expressions {
            *expression = expression.with_columns(|name| self.0.get(name).map(String::as_str));
        }
    }

    /// Each still reads the column that it read.
    fn rename_properties(&self, properties: &mut [Property]) {
        self.rename_columns(properties.iter_mut().map(|it| &mut it.name.value));
    }

    /// For properties that others write: their `source` is only the default, and nothing reads it.
    fn rename_origins(&self, properties: &mut [Property]) {
        for property in properties {
            if let Origin::Column(column) = &mut property.origin {
                self.rename_columns([&mut column.value]);
            }
        }
    }

    fn rename_in_node(&self, node: &mut NodeType) {
        self.rename_properties(&mut node.properties);
        self.rename_columns(&mut node.sort_key);
        let overrides = node.etl.iter_mut().flat_map(|etl| &mut etl.overrides);
        self.rename_columns(overrides.map(|(name, _)| &mut name.value));
        self.rename_in_storage(&mut node.storage);
        node.metadata.tenant_column.iter_mut().for_each(|it| *it = self.of(it).to_owned());
    }

    fn rename_in_rollup(&self, rollup: &mut Rollup) {
        self.rename_columns(rollup.group_by.iter_mut().chain([&mut rollup.time]));
        let values = rollup.measures.iter_mut().map(|it| &mut it.value);
        self.rename_in_expressions(values.chain(&mut rollup.filter));
    }

    fn rename_in_edge_table(&self, table: &mut EdgeTable) {
        self.rename_columns(table.sort_key.iter_mut().flatten());
        self.rename_in_storage(&mut table.storage);
    }

    fn rename_in_storage(&self, storage: &mut Storage) {
        self.rename_columns(storage.primary_key.iter_mut().flatten());
        self.rename_columns(storage.indexes.iter_mut().map(|it| &mut it.column));
        self.rename_columns(storage.columns.iter_mut().map(|it| &mut it.name.value));
        self.rename_in_expressions(storage.columns.iter_mut().flat_map(|it| &mut it.default));
        self.rename_in_expressions(storage.partition_by.iter_mut().map(|it| &mut it.value));
        for projection in &mut storage.projections {
            match projection {
                Projection::Reorder { order_by, .. } => self.rename_columns(order_by),
                Projection::Aggregate { select, group_by, .. } => {
                    self.rename_in_expressions(select.iter_mut().chain(group_by));
                }
            }
        }
    }

    /// A type column's values are the lake's, so they stay.
    fn rename_in_endpoint(&self, endpoint: &mut Endpoint) {
        match &mut endpoint.node {
            EndpointType::Fixed(node) => node.value = self.node(node),
            EndpointType::FromColumn { types, .. } => {
                types.iter_mut().for_each(|(_, node)| *node = self.node(node));
            }
        }
    }
}
