//! Stand-ins for tables that the lake lacks, so that an author can read the SQL before any data exists.

use ontograph_ontology::{
    Cardinality, Endpoint, EndpointType, Expression, Hierarchy, Ontology, Origin, Property,
    PropertyKind, Scope, Source,
};

use crate::lake::{Class, DataType, Lake, LakeTable};
use crate::schema::{PATH, property_type};

const TIME: &str = "DateTime64(6, 'UTC')";

/// Adds each missing table, with the columns that the ontology names, and returns their names.
pub fn assume_missing_tables(lake: &mut Lake, ontology: &Ontology) -> Vec<String> {
    let mut guess = Lake::default();
    ontology.hierarchy.iter().for_each(|hierarchy| assume_paths(&mut guess, hierarchy));
    if let Some(enrolment) = &ontology.enrolment {
        add(assume_source(&mut guess, &enrolment.source, lake), enrolment.id.as_str(), "Int64");
    }
    for (node, etl) in ontology.nodes.iter().filter_map(|node| Some((node, node.etl.as_ref()?))) {
        for join in &etl.joins {
            let table = assume_source(&mut guess, &join.source, lake);
            join.on.iter().for_each(|(theirs, _)| add(table, theirs.as_str(), "Int64"));
        }
        let table = assume_source(&mut guess, &etl.source, lake);
        node.properties.iter().for_each(|property| add_property(table, property));
        etl.mappings.iter().for_each(|mapping| add_endpoint(table, &mapping.far));
        for join in &etl.joins {
            join.on.iter().for_each(|(_, ours)| add(table, ours.as_str(), "Int64"));
        }
        for join in &etl.joins {
            let [own, joined] = [&etl.source, &join.source].map(|it| lake.table_of(it).as_str());
            move_joined_columns(&mut guess, own, join.name.as_str(), joined, join.many);
        }
    }
    for relationship in &ontology.relationships {
        for link in &relationship.join_tables {
            let table = assume_source(&mut guess, &link.source, lake);
            relationship.properties.iter().for_each(|property| add_property(table, property));
            [&link.from, &link.to].into_iter().for_each(|end| add_endpoint(table, end));
        }
    }
    guess.tables.retain(|name, _| !lake.tables.contains_key(name));
    lake.assumed.extend(guess.tables.keys().cloned());
    lake.tables.extend(guess.tables);
    lake.assumed.iter().cloned().collect()
}

fn assume_table<'a>(guess: &'a mut Lake, name: &str) -> &'a mut LakeTable {
    let new = || LakeTable { engine_full: "MergeTree".into(), ..LakeTable::default() };
    guess.tables.entry(name.to_owned()).or_insert_with(new)
}

fn assume_paths(guess: &mut Lake, hierarchy: &Hierarchy) {
    let table = assume_table(guess, hierarchy.table.as_str());
    let columns =
        [(&hierarchy.id, "Int64"), (&hierarchy.path, "String"), (&hierarchy.version, TIME)];
    columns.iter().for_each(|(name, data_type)| add(table, name.as_str(), data_type));
}

fn assume_source<'a>(guess: &'a mut Lake, source: &Source, real: &Lake) -> &'a mut LakeTable {
    source.path_from.iter().for_each(|path_from| assume_paths(guess, &path_from.table));
    let table = assume_table(guess, real.table_of(source).as_str());
    if source.scope == Scope::Namespaced {
        add(table, PATH, "String");
    }
    if let Some(replication) = &source.replication {
        add_read_by(table, &replication.version, TIME);
        add_read_by(table, &replication.watermark, TIME);
    }
    source.deleted.iter().for_each(|deleted| add_read_by(table, deleted, "Bool"));
    source.filter.iter().for_each(|filter| add_read_by(table, filter, ""));
    source.optional_columns.iter().for_each(|column| add(table, column.as_str(), ""));
    let keys = source.key.iter().chain(&source.order_by).flatten();
    keys.for_each(|it| add(table, it.as_str(), "Int64"));
    match source.path_from.as_ref().map(|path_from| &path_from.id) {
        Some(Origin::Column(column)) => add(table, column.as_str(), "Int64"),
        Some(Origin::Expression(id)) => add_read_by(table, id, "Nullable(Int64)"),
        _ => {}
    }
    table.sorting_key = sql::list(source.order_by.iter().flatten().map(|it| sql::name(&it.value)));
    table
}

/// Moves the columns named `join.column` to the joined table.
fn move_joined_columns(guess: &mut Lake, from: &str, join: &str, to: &str, many: bool) {
    let prefix = format!("{join}.");
    let columns = &mut assume_table(guess, from).columns;
    let joined: Vec<_> = columns.extract_if(.., |name, _| name.starts_with(&prefix)).collect();
    for (name, data_type) in joined {
        let data_type = match data_type.class {
            Class::Array(element) if many => *element,
            _ => data_type,
        };
        add(assume_table(guess, to), &name[prefix.len()..], &data_type.to_string());
    }
}

/// An empty type says that nothing is known: text, until a later guess knows better.
fn add(table: &mut LakeTable, name: &str, data_type: &str) {
    let unknown = DataType::parse("LowCardinality(Nullable(String))");
    let column = table.columns.entry(name.to_owned()).or_insert_with(|| unknown.clone());
    if *column == unknown && !data_type.is_empty() {
        *column = DataType::parse(data_type);
    }
}

fn add_read_by(table: &mut LakeTable, expression: &Expression, data_type: &str) {
    for column in expression.columns().unwrap_or_default() {
        let qualifier = column.qualifier.as_ref().map(|it| format!("{it}.")).unwrap_or_default();
        add(table, &format!("{qualifier}{}", column.name), data_type);
    }
}

fn add_property(table: &mut LakeTable, property: &Property) {
    let data_type = match (property.kind, property.labels.is_empty()) {
        (PropertyKind::Enum, false) => property_type(property).replace("String", "Int16"),
        _ => property_type(property),
    };
    match &property.origin {
        Origin::Column(column) => add(table, column.as_str(), &data_type),
        Origin::CompositeKey(columns) => {
            columns.iter().for_each(|it| add(table, it.as_str(), "Int64"))
        }
        Origin::Expression(expression) => add_read_by(table, expression, ""),
        Origin::Virtual => {}
    }
}

fn add_endpoint(table: &mut LakeTable, endpoint: &Endpoint) {
    let data_type = match &endpoint.cardinality {
        Cardinality::One => "Nullable(Int64)".to_owned(),
        Cardinality::Array => "Array(Int64)".to_owned(),
        Cardinality::ArrayField(field) => format!("Array(Tuple({} Int64))", sql::name(field)),
        Cardinality::Delimited(_) => "String".to_owned(),
    };
    endpoint.columns.iter().for_each(|column| add(table, column.as_str(), &data_type));
    if let EndpointType::FromColumn { column, .. } = &endpoint.node {
        add(table, column.as_str(), "String");
    }
}
