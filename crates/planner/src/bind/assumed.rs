//! Stand-ins for tables that the lake lacks, so that an author can read the SQL before any data exists.

use ontograph_ontology::{
    EdgeMapping, Endpoint, EndpointType, Expression, Hierarchy, Join, Ontology, Origin, Property,
    PropertyKind, Scope, Source,
};

use super::routes::guessed_type;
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
    for node in &ontology.nodes {
        for etl in &node.etl {
            assume_with_joins(&mut guess, &etl.source, &etl.joins, lake, |table| {
                node.as_read_from(etl).properties.iter().for_each(|it| add_property(table, it));
                etl.mappings.iter().for_each(|mapping| add_mapping(table, mapping, ontology));
            });
        }
    }
    for relationship in &ontology.relationships {
        for link in &relationship.join_tables {
            assume_with_joins(&mut guess, &link.source, &link.joins, lake, |table| {
                relationship.properties.iter().for_each(|property| add_property(table, property));
                [&link.from, &link.to]
                    .into_iter()
                    .for_each(|end| add_endpoint(table, end, ontology));
                link.tenant_column.iter().for_each(|column| add(table, column.as_str(), "Int64"));
            });
        }
    }
    guess.tables.retain(|name, _| !lake.tables.contains_key(name));
    lake.assumed.extend(guess.tables.keys().cloned());
    lake.tables.extend(guess.tables);
    lake.assumed.iter().cloned().collect()
}

/// `add_columns` adds those that are read of the source, the joined ones among them.
fn assume_with_joins(
    guess: &mut Lake,
    source: &Source,
    joins: &[Join],
    real: &Lake,
    add_columns: impl FnOnce(&mut LakeTable),
) {
    for join in joins {
        let table = assume_source(guess, &join.source, real);
        join.on.iter().for_each(|(theirs, _)| add(table, theirs.as_str(), "Int64"));
    }
    let table = assume_source(guess, source, real);
    add_columns(table);
    joins.iter().flat_map(|join| &join.on).for_each(|(_, ours)| add(table, ours.as_str(), "Int64"));
    for join in joins {
        let [own, joined] = [source, &join.source].map(|it| real.table_of(it).as_str());
        move_joined_columns(guess, own, join.name.as_str(), joined, join.many);
    }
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
    // In an expression that only the server can read, the `a.b` of `a.b.c` may be a join's column.
    let names = expression.reads().names.iter().filter(|_| expression.columns().is_none());
    let pairs: Vec<_> = names.filter_map(|it| it.split_once('.')).collect();
    for (qualifier, name) in pairs.iter().filter(|it| pairs.iter().all(|before| before.1 != it.0)) {
        add(table, &format!("{qualifier}.{name}"), "");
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

fn add_mapping(table: &mut LakeTable, mapping: &EdgeMapping, ontology: &Ontology) {
    add_endpoint(table, &mapping.far, ontology);
    mapping.selector.iter().for_each(|selector| add(table, selector.column.as_str(), "String"));
    mapping.filter.iter().for_each(|filter| add_read_by(table, filter, ""));
}

fn add_endpoint(table: &mut LakeTable, endpoint: &Endpoint, ontology: &Ontology) {
    let searched = endpoint.searched();
    let searched =
        searched.and_then(|(node, by)| ontology.node(node.as_str())?.property(by.as_str()));
    let item = searched.map_or("Int64".into(), Property::data_type);
    let data_type = guessed_type(endpoint, &item);
    endpoint.reference.columns().iter().for_each(|column| add(table, column.as_str(), &data_type));
    if let Origin::Expression(expression) = &endpoint.reference {
        add_read_by(table, expression, "");
    }
    if let EndpointType::FromColumn { column, .. } = &endpoint.node {
        add(table, column.as_str(), "String");
    }
}
