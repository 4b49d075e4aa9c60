//! Every name and type of one source.

use ontograph_ontology::{
    Cardinality, Code, ColumnName, Diagnostics, Endpoint, EndpointType, Expression, Join,
    JoinTable, Located, Location, NodeEtl, NodeName, NodeType, Origin, Property, PropertyKind,
    Relationship, Scope, Source, TableName,
};

use sql::Relation;

use super::Auditor;
use super::probe::{Probe, ReferredNodes, SourceRows, Test};
use crate::bind::identity::SortingKey;
use crate::bind::ids::{self, IdShape, id_values};
use crate::bind::input::Input;
use crate::bind::markers::Marker;
use crate::bind::{join, reading, routes, search, tenant};
use crate::convert::{self, KeyPart, Value};
use crate::lake::{Class, DataType, Merging};
use crate::problem::{Cause, Problem};
use crate::schema::{PATH, property_column, property_type, stored_properties};

pub(super) struct SourceAudit<'a> {
    auditor: &'a Auditor<'a>,
    source: &'a Source,
    input: Input<'a>,
    /// The prefix of each join's columns, and its audit if the lake has its table.
    joins: Vec<(String, Option<Self>)>,
    tests: Vec<Test>,
}

impl<'a> SourceAudit<'a> {
    /// Checks the keys that every source has. `None` if it cannot be read at all.
    pub fn open(
        source: &'a Source,
        auditor: &'a Auditor<'a>,
        found: &mut Diagnostics,
    ) -> Option<Self> {
        let catalog = &auditor.catalog;
        if auditor.absent.skips(source) {
            return None;
        }
        for table in source.query.iter().flat_map(|query| &query.tables) {
            auditor.note(catalog.table(table));
        }
        let input = auditor.note(Input::open(source, catalog))?;
        let audit = Self { auditor, source, input, joins: Vec::new(), tests: Vec::new() };
        auditor.note(SortingKey::of(source, &audit.input));
        for column in source.key.iter().flatten() {
            audit.column(column);
        }
        if source.query.is_none() {
            audit.replication(found);
        }
        Some(audit)
    }

    pub fn node(
        mut self,
        node: &NodeType,
        etl: &'a NodeEtl,
        found: &mut Diagnostics,
    ) -> Vec<Probe> {
        for join in &etl.joins {
            self.join(join, found);
        }
        for property in stored_properties(&node.properties) {
            match (property.name.as_str(), &property.origin) {
                (PATH, _) if self.source.scope == Scope::Global => {}
                (PATH, Origin::Column(column)) if column.as_str() == PATH => {}
                (PATH, origin) => drop(self.values(origin, "String")),
                ("id", origin) => {
                    for value in self.values(origin, "Int64") {
                        self.test(value.data_type.nullable.then(|| Test::null_key(&value)));
                    }
                }
                _ => self.property(property, &node.table, property.name.as_str()),
            }
        }
        for mapping in &etl.mappings {
            let read = mapping.origins().into_iter().skip(mapping.far.origins().len());
            let is_readable = read.filter(|it| self.values(it, "Bool").is_empty()).count() == 0;
            let condition = is_readable
                .then(|| self.auditor.note(routes::condition(mapping, &self.input, "true")));
            self.endpoint(&mapping.far, condition.flatten().unwrap_or(Some("false".into())));
            // A join table's properties need not be in a node's source.
            let relationship = self.auditor.ontology.relationship(mapping.relationship.as_str());
            if let Some(relationship) = relationship.filter(|it| it.join_tables.is_empty()) {
                self.edge_properties(relationship);
            }
        }
        self.finish(&node.consumer(etl))
    }

    pub fn join_table(
        mut self,
        name: &str,
        relationship: &Relationship,
        table: &'a JoinTable,
        found: &mut Diagnostics,
    ) -> Vec<Probe> {
        for join in &table.joins {
            self.join(join, found);
        }
        self.endpoint(&table.from, None);
        self.endpoint(&table.to, None);
        self.edge_properties(relationship);
        if let Some(column) = table.tenant_column.as_ref().and_then(|it| self.column(it)) {
            self.auditor.note(tenant::path_of(&column));
        }
        self.finish(name)
    }

    fn edge_properties(&mut self, relationship: &Relationship) {
        let (ontology, table) = (self.auditor.ontology, &relationship.table);
        for property in stored_properties(&relationship.properties) {
            self.property(property, table, &property_column(ontology, relationship, property));
        }
    }

    /// Its own probe, and those of its joins.
    fn finish(mut self, definition: &str) -> Vec<Probe> {
        let joined = self.joins.iter_mut().filter_map(|(prefix, audit)| {
            audit.as_mut()?.probe(&format!("{definition}.{}", prefix.trim_end_matches('.')))
        });
        let joined: Vec<_> = joined.collect();
        self.conditions();
        self.probe(definition).into_iter().chain(joined).collect()
    }

    fn probe(&mut self, definition: &str) -> Option<Probe> {
        let reading = self.auditor.plan.definition(definition).map(|it| &it.reading);
        let identity = reading.map(|it| (it.identity.key.sql.clone(), it.version.clone()));
        let filter = self.source.filter.as_ref().filter(|_| self.source.query.is_none());
        let is_own = filter.is_none_or(|filter| self.is_own(filter.text()));
        let mut rows = rows(self.source, &self.input).filter(|_| is_own)?;
        if self.input.table.merging() == Merging::Replaces {
            let lake = &self.auditor.catalog.lake.database;
            rows.relation = Relation::merged(sql::table(lake, &self.input.name));
        }
        let tests = std::mem::take(&mut self.tests);
        (!tests.is_empty()).then(|| Probe::new(rows, identity, tests))
    }

    fn conditions(&self) {
        if let Some(filter) = self.source.filter.as_ref().filter(|_| self.source.query.is_none()) {
            self.expression(filter).and_then(|it| self.auditor.note(convert::condition(&it)));
        }
        if let Some(path_from) = &self.source.path_from {
            self.values(&path_from.id, "Int64");
        }
    }

    fn replication(&self, found: &mut Diagnostics) {
        let markers = &self.input.markers;
        let value = |marker: &Marker| match marker {
            Marker::Column(column) => self.column(column),
            Marker::Expression(expression) => self.expression(expression),
        };
        for deletion in &markers.deletions {
            value(&deletion.marker).and_then(|it| self.auditor.note(deletion.test(&it)));
        }
        for clock in markers.watermark.iter().chain(&markers.version) {
            value(clock).and_then(|it| self.auditor.note(convert::ticks(&it)));
        }
        let version = markers.version_column();
        let version = version.or(self.input.table.replacing_columns().into_iter().next());
        let (table, name) = (&self.input.table, &self.input.name);
        let mut sorted_by = sql::split_list(&table.sorting_key).into_iter().map(sql::unquote);
        if let Some(version) = version.filter(|it| sorted_by.any(|item| item == *it))
            && table.merging() == Merging::Replaces
        {
            let message = format!(
                "`{name}` is sorted by its version `{version}`, so merges never remove an old copy"
            );
            let help = "take it out of the table's ORDER BY; until then the table only grows";
            found.warning(Code::VersionInSortingKey, &self.source.table.location, message, help);
        }
    }

    fn join(&mut self, join: &'a Join, found: &mut Diagnostics) {
        let prefix = format!("{}.", join.name.value);
        let mut joined = Self::open(&join.source, self.auditor, found);
        for (theirs, ours) in &join.on {
            let ours = self.column(ours);
            let theirs = joined.as_ref().and_then(|it| it.column(theirs));
            let (Some(ours), Some(theirs), Some(joined)) = (ours, theirs, &mut joined) else {
                continue;
            };
            let part = KeyPart::common(&theirs.data_type, &ours.data_type);
            for (audit, value, other) in [(&mut *self, &ours, &theirs), (joined, &theirs, &ours)] {
                let lost = part.canonical(value).and_then(|it| it.lost);
                audit.test(lost.map(|lost| Test::joined(value, &lost, other)));
            }
        }
        if let Some(joined) = &joined {
            joined.conditions();
            for (name, data_type) in &joined.input.table.columns {
                let data_type = match join.many {
                    true => DataType::parse(&format!("Array({})", data_type.bare())),
                    false => data_type.or_null(),
                };
                self.input.joined.insert(format!("{prefix}{name}"), data_type);
            }
            for name in joined.input.absent() {
                self.input.joined.insert(format!("{prefix}{name}"), join::nothing(join));
            }
        }
        self.joins.push((prefix, joined));
    }

    fn property(&mut self, property: &Property, table: &TableName, column: &str) {
        let Some(value) = self.values(&property.origin, &property_type(property)).pop() else {
            return;
        };
        let table = self.auditor.plan.schema.tables.iter().find(|(view, _)| view == table);
        let column = table.and_then(|(_, it)| it.column(column));
        let stored = column.map_or_else(|| property_type(property), |it| it.data_type.clone());
        if self.auditor.note(convert::property(&value, property, &stored)).is_none() {
            return;
        }
        // What a join adds exists only in the graph, so its own rows stand in.
        let joined = self.joins.iter_mut().find_map(|(prefix, audit)| {
            Some((value.written.value.strip_prefix(prefix.as_str())?, audit.as_mut()?))
        });
        match (joined, &property.origin) {
            (Some((column, audit)), Origin::Column(name)) => {
                let Ok(value) = audit.input.column_at(column, &name.location) else { return };
                let mut each = property.clone();
                let mut stored = DataType::parse(&stored);
                if let (Class::Array(element), false) =
                    (&stored.class, matches!(value.data_type.class, Class::Array(_)))
                {
                    (each.list, each.says_nullable, stored) =
                        (false, Some(false), (**element).clone());
                }
                audit.test_property(&value, &each, &stored.to_string());
            }
            _ => self.test_property(&value, property, &stored),
        }
    }

    fn test_property(&mut self, value: &Value, property: &Property, stored: &str) {
        let Ok(converted) = convert::property(value, property, stored) else { return };
        let drops_nulls = !property.nullable && !property.list && property.says_nullable.is_none();
        self.test((drops_nulls && value.data_type.nullable).then(|| Test::nulls(value, property)));
        let class = match &value.data_type.class {
            Class::Array(element) if property.list => &element.class,
            class => class,
        };
        if property.kind == PropertyKind::Enum && *class == Class::Integer {
            return self.test(Some(Test::labels(value, property)));
        }
        let needed = match property.kind {
            PropertyKind::Json => "JSON".to_owned(),
            _ => DataType::parse(stored).bare().to_string(),
        };
        let lost = converted.lost.map(|lost| match &converted.ambiguous {
            Some(ambiguous) => format!("{lost} AND NOT {ambiguous}"),
            None => lost,
        });
        self.test(lost.map(|lost| Test::conversion(value, &lost, needed)));
        self.test(converted.ambiguous.map(|it| Test::ambiguous(value, &it)));
    }

    /// Only the rows that meet `applies` have the reference.
    fn endpoint(&mut self, endpoint: &Endpoint, applies: Option<String>) {
        let wanted = routes::guessed_type(endpoint, "Int64");
        let mut values = self.values(&endpoint.reference, &wanted);
        if values.len() == endpoint.reference.width() && applies.is_some() {
            values = self
                .input
                .values(&endpoint.reference, &wanted, applies.as_deref())
                .unwrap_or(values);
        }
        let applies = applies.unwrap_or("true".into());
        if endpoint.by.is_some() {
            return values.iter().for_each(|value| self.search(endpoint, value, &applies));
        }
        // Each type, and the condition under which a row points at it.
        let mut targets: Vec<(&NodeName, String)> = Vec::new();
        match &endpoint.node {
            EndpointType::Fixed(node) => targets.push((&node.value, applies.clone())),
            EndpointType::FromColumn { column, types } => {
                let Some(kind) = self.column(column) else { return };
                for (_, node) in types {
                    let spellings = types.iter().filter(|(_, it)| it == node);
                    let spellings = sql::list(spellings.map(|(written, _)| sql::text(written)));
                    if targets.iter().all(|(other, _)| *other != node) {
                        let kind = convert::text(&kind);
                        targets.push((
                            node,
                            format!("({applies} AND ifNull({kind}, '') IN ({spellings}))"),
                        ));
                    }
                }
            }
        }
        let Some(first) = values.first().filter(|_| values.len() == endpoint.reference.width())
        else {
            return;
        };
        let has_own_type = match &endpoint.node {
            EndpointType::FromColumn { column, .. } => self.is_own(column.as_str()),
            EndpointType::Fixed(_) => true,
        };
        let is_own = has_own_type
            && self.is_own(&applies)
            && values.iter().all(|it| self.is_own(&it.written.value));
        let mut reached = Vec::new();
        for (node, condition) in targets {
            let Some((shape, target)) = self.target(node) else {
                reached.push(condition);
                continue;
            };
            let id = match ids::reference(endpoint, &values, (node, &shape), &self.input) {
                Ok(id) => id,
                // A type column may admit types that its ids cannot point at.
                Err(_) if !matches!(endpoint.node, EndpointType::Fixed(_)) => continue,
                Err(problem) => return self.auditor.problems.borrow_mut().push(problem),
            };
            let (lost, target) = (id.lost.filter(|_| is_own), target.filter(|_| is_own));
            let lost = lost.map(|lost| format!("{condition} AND {lost}"));
            self.test(lost.and_then(|lost| Test::reference(&values, &lost, node)));
            let ids = if endpoint.cardinality == Cardinality::One {
                format!("[{}]", id.sql)
            } else {
                id.sql
            };
            self.test(target.map(|target| Test::references(first, &ids, &condition, target)));
            reached.push(condition);
        }
        if let EndpointType::FromColumn { column, .. } = &endpoint.node
            && let Some(kind) = self.column(column)
            && self.is_own(&first.written.value)
            && self.is_own(&applies)
        {
            let is_reached = convert::any(reached).unwrap_or("false".into());
            let leads_nowhere = ids::names_unknown_type(&is_reached, &kind, first);
            self.test(Some(Test::type_names(&kind, &format!("{applies} AND {leads_nowhere}"))));
        }
    }

    /// A value that no node has is no mistake, but one that no node can have is.
    fn search(&mut self, endpoint: &Endpoint, value: &Value, applies: &str) {
        let Some((name, by)) = endpoint.searched() else { return };
        let Some(node) = self.auditor.ontology.node(name.as_str()) else { return };
        let Some(property) = node.property(by.as_str()) else { return };
        let context = (&self.input, &self.auditor.plan.layout);
        let sought =
            self.auditor.note(search::sought(endpoint, value, (node, property), context, "false"));
        let lost = sought.and_then(|it| it.lost).filter(|_| self.is_own(applies));
        let lost = lost.map(|lost| format!("{applies} AND {lost}"));
        self.test(lost.map(|lost| Test::conversion(value, &lost, property.data_type())));
    }

    /// The shape of a type's ids, and where to look them up if one source has them all. Its own audit
    /// reports its problems.
    fn target(&self, name: &NodeName) -> Option<(IdShape, Option<ReferredNodes>)> {
        let (node, catalog) = (self.auditor.ontology.node(name.as_str())?, &self.auditor.catalog);
        let etl = match node.etl.as_slice() {
            [] => return Some((IdShape::declared(node), None)),
            [only] => only,
            _ => return Some((ids::shared_shape(node, catalog).ok()??, None)),
        };
        let input = Input::open(&etl.source, catalog).ok()?;
        let values = id_values(&node.as_read_from(etl), &input).ok()?;
        let shape = IdShape::of(&values);
        let id = shape.id(&values, false).ok()?.sql;
        let target =
            rows(&etl.source, &input).map(|rows| ReferredNodes { node: name.clone(), id, rows });
        Some((shape, target))
    }

    fn test(&mut self, test: Option<Test>) {
        let test = test.filter(|test| self.is_own(&test.written.value));
        self.tests.extend(test);
    }

    /// Whether the source alone can compute what the author wrote. What a join adds exists only in
    /// the graph.
    fn is_own(&self, written: &str) -> bool {
        self.joins.iter().all(|(prefix, _)| !written.contains(prefix))
    }

    fn values(&self, origin: &Origin, wanted: &str) -> Vec<Value> {
        match origin {
            Origin::Column(column) => self.column(column).into_iter().collect(),
            Origin::CompositeKey(columns) => {
                columns.iter().filter_map(|it| self.column(it)).collect()
            }
            Origin::Expression(expression) if self.has_columns(expression) => {
                self.auditor.note(self.input.expecting(expression, wanted)).into_iter().collect()
            }
            Origin::Expression(_) | Origin::Virtual => Vec::new(),
        }
    }

    fn expression(&self, expression: &Located<Expression>) -> Option<Value> {
        self.has_columns(expression)
            .then(|| self.auditor.note(self.input.expression(expression)))?
    }

    fn has_columns(&self, expression: &Located<Expression>) -> bool {
        let names = self.input.columns_of(expression);
        let missing = names.iter().filter(|it| self.column_at(it, &expression.location).is_none());
        let mut absent = self.joins.iter().filter(|(_, input)| input.is_none());
        missing.count() == 0 && absent.all(|(prefix, _)| !expression.text().contains(prefix))
    }

    fn column(&self, name: &Located<ColumnName>) -> Option<Value> {
        self.column_at(name.as_str(), &name.location)
    }

    fn column_at(&self, name: &str, location: &Location) -> Option<Value> {
        let mut outcome = self.input.column_at(name, location);
        if let Err(Problem { cause: Cause::MissingColumn { .. }, .. }) = outcome
            && let Some((column, joined)) =
                self.joins.iter().find_map(|(prefix, it)| Some((name.strip_prefix(prefix)?, it)))
        {
            outcome = joined.as_ref()?.input.column_at(column, location);
        }
        self.auditor.note(outcome)
    }
}

/// A source's rows, and which of them are neither deleted nor filtered out.
fn rows(source: &Source, input: &Input<'_>) -> Option<SourceRows> {
    let deleted = input.markers.clear_tombstone(input).ok()?;
    let filter = reading::filter(source, input).ok()?.unwrap_or("true".into());
    Some(SourceRows {
        table: source.tables().find(|it| it.as_str() == input.name)?.clone(),
        relation: input.order.relation.clone(),
        counts: format!("if({deleted}, false, toBool({filter}))"),
    })
}
