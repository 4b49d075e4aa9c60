//! Stand-ins for tables that the lake lacks, so that an author can read the SQL before any data exists.

use ontograph_ontology::{
    Cardinality, Endpoint, EndpointType, Expression, Hierarchy, Ontology, Origin, Property,
    PropertyKind, Scope, Source,
};

use crate::lake::{DataType, Lake, LakeTable};
use crate::schema::{PATH, property_type};

const TIME: &str = "DateTime64(6, 'UTC')";

impl Lake {
    /// Adds each missing table, with the columns that the ontology names, and returns their names.
    pub fn assume(&mut self, ontology: &Ontology) -> Vec<String> {
        let mut guess = Self::default();
        ontology.hierarchy.iter().for_each(|hierarchy| guess.assume_paths(hierarchy));
        for (node, etl) in ontology.nodes.iter().filter_map(|node| Some((node, node.etl.as_ref()?)))
        {
            for join in &etl.joins {
                let table = guess.assume_source(&join.source, self);
                join.on.iter().for_each(|(theirs, _)| table.add(theirs.as_str(), "Int64"));
            }
            let table = guess.assume_source(&etl.source, self);
            node.properties.iter().for_each(|property| table.add_property(property));
            etl.mappings.iter().for_each(|mapping| table.add_endpoint(&mapping.far));
            for join in &etl.joins {
                join.on.iter().for_each(|(_, ours)| table.add(ours.as_str(), "Int64"));
            }
            for join in &etl.joins {
                guess.hand_over(
                    self.table_of(&etl.source).as_str(),
                    join.name.as_str(),
                    self.table_of(&join.source).as_str(),
                    join.many,
                );
            }
        }
        for relationship in &ontology.relationships {
            for link in &relationship.join_tables {
                let table = guess.assume_source(&link.source, self);
                relationship.properties.iter().for_each(|property| table.add_property(property));
                [&link.from, &link.to].into_iter().for_each(|end| table.add_endpoint(end));
            }
        }
        guess.tables.retain(|name, _| !self.tables.contains_key(name));
        self.assumed.extend(guess.tables.keys().cloned());
        self.tables.extend(guess.tables);
        self.assumed.iter().cloned().collect()
    }

    fn assume_table(&mut self, name: &str) -> &mut LakeTable {
        let new = || LakeTable { engine_full: "MergeTree".into(), ..LakeTable::default() };
        self.tables.entry(name.to_owned()).or_insert_with(new)
    }

    fn assume_paths(&mut self, hierarchy: &Hierarchy) {
        let table = self.assume_table(hierarchy.table.as_str());
        let columns =
            [(&hierarchy.id, "Int64"), (&hierarchy.path, "String"), (&hierarchy.version, TIME)];
        columns.iter().for_each(|(name, data_type)| table.add(name.as_str(), data_type));
    }

    fn assume_source(&mut self, source: &Source, real: &Self) -> &mut LakeTable {
        source.path_from.iter().for_each(|path_from| self.assume_paths(&path_from.table));
        let table = self.assume_table(real.table_of(source).as_str());
        if source.scope == Scope::Namespaced {
            table.add(PATH, "String");
        }
        if let Some(replication) = &source.replication {
            table.add_read_by(&replication.version, TIME);
            table.add_read_by(&replication.watermark, TIME);
        }
        source.deleted.iter().for_each(|deleted| table.add_read_by(deleted, "Bool"));
        source.filter.iter().for_each(|filter| table.add_read_by(filter, ""));
        source.optional_columns.iter().for_each(|column| table.add(column.as_str(), ""));
        let keys = source.key.iter().chain(&source.order_by).flatten();
        keys.for_each(|it| table.add(it.as_str(), "Int64"));
        match source.path_from.as_ref().map(|path_from| &path_from.id) {
            Some(Origin::Column(column)) => table.add(column.as_str(), "Int64"),
            Some(Origin::Expression(id)) => table.add_read_by(id, "Nullable(Int64)"),
            _ => {}
        }
        table.sorting_key =
            sql::list(source.order_by.iter().flatten().map(|it| sql::name(&it.value)));
        table
    }

    /// Moves the columns named `join.column` to the joined table.
    fn hand_over(&mut self, from: &str, join: &str, to: &str, many: bool) {
        let prefix = format!("{join}.");
        let columns = &mut self.assume_table(from).columns;
        let joined: Vec<_> = columns.extract_if(.., |name, _| name.starts_with(&prefix)).collect();
        for (name, data_type) in joined {
            let data_type = match data_type.class {
                crate::lake::Class::Array(element) if many => *element,
                _ => data_type,
            };
            self.assume_table(to).add(&name[prefix.len()..], &data_type.to_string());
        }
    }
}

impl LakeTable {
    /// An empty type says that nothing is known: text, until a later guess knows better.
    fn add(&mut self, name: &str, data_type: &str) {
        let unknown = DataType::parse("LowCardinality(Nullable(String))");
        let column = self.columns.entry(name.to_owned()).or_insert_with(|| unknown.clone());
        if *column == unknown && !data_type.is_empty() {
            *column = DataType::parse(data_type);
        }
    }

    fn add_read_by(&mut self, expression: &Expression, data_type: &str) {
        for column in expression.columns().unwrap_or_default() {
            let qualifier =
                column.qualifier.as_ref().map(|it| format!("{it}.")).unwrap_or_default();
            self.add(&format!("{qualifier}{}", column.name), data_type);
        }
    }

    fn add_property(&mut self, property: &Property) {
        let data_type = match (property.kind, property.labels.is_empty()) {
            (PropertyKind::Enum, false) => property_type(property).replace("String", "Int16"),
            _ => property_type(property),
        };
        match &property.origin {
            Origin::Column(column) => self.add(column.as_str(), &data_type),
            Origin::CompositeKey(columns) => {
                columns.iter().for_each(|it| self.add(it.as_str(), "Int64"))
            }
            Origin::Expression(expression) => self.add_read_by(expression, ""),
            Origin::Virtual => {}
        }
    }

    fn add_endpoint(&mut self, endpoint: &Endpoint) {
        let data_type = match &endpoint.cardinality {
            Cardinality::One => "Nullable(Int64)".to_owned(),
            Cardinality::Array => "Array(Int64)".to_owned(),
            Cardinality::ArrayField(field) => format!("Array(Tuple({} Int64))", sql::name(field)),
            Cardinality::Delimited(_) => "String".to_owned(),
        };
        endpoint.columns.iter().for_each(|column| self.add(column.as_str(), &data_type));
        if let EndpointType::FromColumn { column, .. } = &endpoint.node {
            self.add(column.as_str(), "String");
        }
    }
}
