//! A definition while it is put together: what nodes, join tables and joins have in common.

use ontograph_ontology::{Property, Scope, Source, TableName};

use super::input::{Input, Value};
use super::plan::Context;
use super::reading::{self, Key, Reading, SortingKey};
use super::{Definition, Joined, Lookup, Output, Placement, Product, Route, convert, query};
use crate::digest;
use crate::problem::{Cause, Problem};
use crate::schema::{Column, PATH, property_type};

pub(super) struct Draft<'a> {
    pub context: &'a Context<'a>,
    pub source: &'a Source,
    pub input: Input<'a>,
    /// The lake tables that its rows depend on.
    sources: Vec<TableName>,
    pub sorting: SortingKey,
    pub outputs: Vec<Output>,
    pub routes: Vec<Route>,
    pub joins: Vec<Joined>,
    pub product: Option<Product>,
    /// A further condition on the rows that count.
    pub required: Option<String>,
    /// Where a row says its path.
    pub path: Option<Value>,
    /// The id shapes that its references were planned for.
    pub shapes: Vec<String>,
    /// What else decides how its rows are read.
    pub notes: Vec<String>,
}

impl<'a> Draft<'a> {
    pub fn open(source: &'a Source, context: &'a Context<'a>) -> Result<Self, Problem> {
        let mut input = Input::open(source, &context.catalog)?;
        let table = context.catalog.lake.table_of(source);
        let mut sources = vec![table.value.clone()];
        // Two tables of one shape hold other rows.
        let mut notes =
            Vec::from_iter(source.fallbacks.first().map(|_| format!("from {}", table.value)));
        for column in source.optional_columns.iter().filter(|it| !input.has(it.as_str())) {
            let (table, name) = (table.to_string(), column.to_string());
            context.warn(Cause::SkippedColumn { table, column: name }.at(&column.location));
        }
        if let Some(query) = &source.query {
            (input.relation, sources) =
                query::over_current_rows(source, query, context, &mut notes)?;
        }
        let has_path = source.scope == Scope::Namespaced && input.has(PATH);
        Ok(Self {
            context,
            source,
            sorting: SortingKey::of(source, &input)?,
            path: has_path.then(|| input.column_at(PATH, &source.table.location)).transpose()?,
            input,
            sources,
            outputs: Vec::new(),
            routes: Vec::new(),
            joins: Vec::new(),
            product: None,
            required: None,
            shapes: Vec::new(),
            notes,
        })
    }

    /// Adds an output that the ledger keeps, unless it has the same one, and returns its name.
    pub fn remember(&mut self, stem: &str, data_type: &str, sql: String) -> String {
        let is_same =
            |it: &&Output| it.is_remembered && it.sql == sql && it.column.data_type == data_type;
        if let Some(same) = self.outputs.iter().find(is_same) {
            return same.column.name.clone();
        }
        self.output(stem, data_type, sql, true)
    }

    pub fn output(
        &mut self,
        stem: &str,
        data_type: &str,
        sql: String,
        is_remembered: bool,
    ) -> String {
        let mut name = format!("_og_{stem}");
        while self.outputs.iter().any(|output| output.column.name == name) {
            name.push('_');
        }
        self.outputs.push(Output { column: Column::new(&name, data_type), sql, is_remembered });
        name
    }

    /// `None` for a property that has no value of its own.
    pub fn property(&self, property: &Property) -> Result<Option<String>, Problem> {
        let value = self.input.origin(&property.origin, &property_type(property))?;
        value.map(|value| convert::property(&value, property)).transpose()
    }

    /// The author's `key`.
    pub fn given_key(&self) -> Result<Option<Vec<Value>>, Problem> {
        let columns = self.source.key.as_ref();
        columns.map(|key| key.iter().map(|column| self.input.column(column)).collect()).transpose()
    }

    /// The key of a row that links others, such as `ends`.
    pub fn link_key(&self, ends: Vec<Value>) -> Result<Key, Problem> {
        if let Some(given) = self.given_key()? {
            return Ok(Key::from_values(&given));
        }
        let (marks, at) = (&self.input.marks, &self.source.table.location);
        let by_id = || Ok(Key::from_values(&[self.input.column_at("id", at)?]));
        if self.sorting.has("id") {
            return by_id();
        }
        let mut values = self.sorting.identity(self.source, self.path.as_ref(), &self.input)?;
        // A replicator's later copy of a row may have other ends, so those cannot be its key.
        let is_recognized = !marks.recognized.is_empty();
        let lacks_key = values.is_empty() || (is_recognized && !self.sorting.is_unique);
        if marks.is_replicated && lacks_key && self.input.has("id") {
            return by_id();
        }
        if is_recognized && values.is_empty() {
            return Err(Cause::NoKey { table: self.input.name.clone() }.at(at));
        }
        // Nothing keeps the sorting key of a plain `MergeTree` unique.
        if values.is_empty() || (!self.sorting.is_unique && !marks.is_replicated) {
            values.extend(ends);
        }
        Ok(Key::from_values(&values))
    }

    pub fn finish(self, name: String, declared_by: &str, key: Key) -> Result<Definition, Problem> {
        let Self { context, source, input, .. } = &self;
        let placement = self.placement()?;
        let is_join = self.product.as_ref().is_some_and(|it| it.kind == super::ProductKind::Fold);
        if source.scope == Scope::Namespaced
            && self.path.is_none()
            && placement.lookup.is_none()
            && !is_join
        {
            context.warn(Cause::NoPath { table: input.name.clone() }.at(&source.table.location));
        }
        let conditions: Vec<_> =
            reading::filter(source, input)?.into_iter().chain(self.required.clone()).collect();
        let reading = Reading::new(input, &self.sorting, key, self.path.as_ref())?;
        let read = input.read_columns().into_iter().map(|(name, it)| format!("{name} {it}"));
        let absent = self.joins.iter().map(|join| join.definition.is_none().to_string());
        let facts = read.chain(self.shapes.clone()).chain(absent);
        let notes = self.notes.iter().cloned().chain(input.marks.notes(input)?);
        let interpretation = digest(facts.chain([input.table.sorting_key.clone()]).chain(notes));
        let mut definition = Definition {
            name,
            declared_by: declared_by.to_owned(),
            location: source.table.location.clone(),
            sources: self.sources.clone(),
            merging: input.table.merging(),
            structure: String::new(),
            interpretation,
            layout: context.layout.clone(),
            history: context.history.clone(),
            reading,
            filter: (!conditions.is_empty()).then(|| conditions.join(" AND ")),
            placement,
            outputs: self.outputs,
            product: self.product,
            routes: self.routes,
            joins: self.joins,
        };
        let mut columns = definition.wide_columns();
        columns.sort_by(|a, b| a.name.cmp(&b.name));
        let columns = columns.into_iter();
        let columns = columns.map(|column| format!("{} {}", column.name, column.data_type));
        let sharing = definition.routes.iter().map(|route| route.is_shared.to_string());
        definition.structure =
            digest(columns.chain(sharing).chain(definition.reading.key.parts.clone()));
        Ok(definition)
    }

    fn placement(&self) -> Result<Placement, Problem> {
        let hierarchy = self.context.ontology.hierarchy.as_ref();
        let mut lookup = None;
        if let Some(path_from) = &self.source.path_from
            && let Some(column) = self.input.origin(&path_from.id, "Nullable(Int64)")?
        {
            let id = convert::integer(&column)
                .ok_or_else(|| column.wrong_type("an integer id", "check `path_from`"))?;
            let table = &path_from.table.table.value;
            let is_hierarchy = hierarchy.is_some_and(|it| it.table.value == *table);
            lookup = Some(Lookup { id: id.sql, table: (!is_hierarchy).then(|| table.clone()) });
        }
        let can_have_owner = self.path.is_some() || lookup.is_some();
        let hierarchy = hierarchy.filter(|_| can_have_owner);
        Ok(Placement {
            follows_hierarchy: hierarchy.is_some(),
            lookup,
            starts_with_organization: hierarchy.is_some_and(|it| it.starts_with_organization),
        })
    }
}
