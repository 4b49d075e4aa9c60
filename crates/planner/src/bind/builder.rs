//! A definition while it is put together: what nodes, join tables and joins have in common.

use std::collections::BTreeSet;

use ontograph_ontology::{NodeType, Property, Scope, Source, TableName};
use sql::lexer;

use super::convert::Range;
use super::identity::{Clues, Identity, SortingKey};
use super::input::{Input, Value};
use super::plan::Context;
use super::reading::{self, Reading};
use super::unfit::Losses;
use super::{
    Definition, Joined, Lookup, Output, PathRule, Route, Target, Volatility, convert, query, tenant,
};
use crate::digest::digest;
use crate::problem::{Cause, Problem};
use crate::schema::{Column, PATH, property_type};

pub(super) struct DefinitionBuilder<'a> {
    pub context: &'a Context<'a>,
    pub source: &'a Source,
    pub input: Input<'a>,
    /// The lake tables that its rows depend on.
    sources: Vec<TableName>,
    pub sorting: SortingKey,
    pub outputs: Vec<Output>,
    pub routes: Vec<Route>,
    pub joins: Vec<Joined>,
    pub product: Option<Target>,
    /// A further condition on the rows that count.
    pub required: Option<String>,
    /// Where a row says its path.
    pub path: Option<Value>,
    /// The id shapes that its references were planned for.
    pub shapes: Vec<String>,
    /// What else decides how its rows are read.
    pub notes: Vec<String>,
    pub losses: Losses,
}

impl<'a> DefinitionBuilder<'a> {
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
            (input.order.relation, sources) =
                query::over_current_rows(source, query, context, &mut notes)?;
            let outside = query::outside(source, query, &context.catalog);
            input.has_unsettled_column.set(outside.is_unsettled);
            let others = outside.tables.into_iter().map(TableName::new);
            sources.extend(others.filter(|it| !sources.contains(it)).collect::<Vec<_>>());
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
            losses: Losses::default(),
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

    /// Its value for a column of the type `stored`, with what does not fit counted under `name`. `None`
    /// for a property that has no value of its own.
    pub fn property(
        &mut self,
        node: Option<&NodeType>,
        name: String,
        property: &Property,
        stored: &str,
    ) -> Result<Option<String>, Problem> {
        let Some(value) = self.input.origin(&property.origin, &property_type(property))? else {
            return Ok(None);
        };
        let mut converted = convert::property(&value, property, stored)?;
        if let Some(guarded) =
            node.and_then(|it| tenant::guarded(it, property, &value, &converted, stored))
        {
            // The rule can change without a migration, and the rows must then be written again.
            self.notes.push(format!("tenant {guarded}"));
            converted.value.sql = guarded;
        }
        self.input.can_fail.update(|it| it || converted.ambiguous.is_some());
        let sql = converted.unless_ambiguous("_og_passes");
        self.losses.add(name, converted.lost);
        Ok(Some(sql))
    }

    pub fn clues(&self) -> Clues<'_> {
        let (source, input, sorting) = (self.source, &self.input, &self.sorting);
        Clues { source, input, sorting, path: self.path.as_ref() }
    }

    pub fn finish(
        mut self,
        name: String,
        declared_by: &str,
        identity: Identity,
    ) -> Result<Definition, Problem> {
        if self.context.ontology.is_in_first_format {
            self.losses = Losses::default();
        }
        self.outputs.extend(self.losses.outputs());
        let Self { context, source, input, .. } = &self;
        let placement = self.placement()?;
        let is_join =
            self.product.as_ref().is_some_and(|it| it.kind == super::TargetKind::JoinCache);
        if source.scope == Scope::Namespaced
            && self.path.is_none()
            && placement.lookup.is_none()
            && !is_join
        {
            context.warn(Cause::NoPath { table: input.name.clone() }.at(&source.table.location));
        }
        let is_clearly_live = input.marks.is_clearly_live(input)?;
        let conditions = is_clearly_live.iter().cloned().chain(reading::filter(source, input)?);
        let conditions: Vec<_> = conditions.chain(self.required.clone()).collect();
        let reading = Reading::new(&self.clues(), identity)?;
        let read = input.read_columns().into_iter().map(|(name, it)| format!("{name} {it}"));
        let absent = self.joins.iter().map(|join| join.definition.is_none().to_string());
        let facts = read.chain(self.shapes.clone()).chain(absent);
        let notes = self.notes.iter().cloned().chain(input.marks.notes(input)?);
        let sorting_key = input.table.keeper().sorting_key.clone();
        let interpretation = digest(facts.chain([sorting_key]).chain(notes));
        let outside = input.outside.take();
        let consulted: Vec<_> = outside.tables.into_iter().map(TableName::new).collect();
        let further = consulted.iter().filter(|it| !self.sources.contains(it));
        let mut definition = Definition {
            name,
            declared_by: declared_by.to_owned(),
            location: source.table.location.clone(),
            sources: self.sources.iter().chain(further).cloned().collect(),
            consulted,
            volatility: match (outside.is_unsettled, input.has_unsettled_column.get()) {
                (true, _) => Volatility::UnsettledValues,
                (false, true) => Volatility::UnsettledRows,
                (false, false) => Volatility::Settled,
            },
            formulas: String::new(),
            has_parts: input.table.has_parts(),
            is_query: source.query.is_some(),
            can_fail: input.can_fail.get() || is_clearly_live.is_some(),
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
            losses: self.losses,
        };
        let mut columns =
            Vec::from_iter(super::tables::without_bookkeeping(definition.wide_columns()));
        columns.sort_by(|a, b| a.name.cmp(&b.name));
        let columns = columns.into_iter();
        let columns = columns.map(|column| format!("{} {}", column.name, column.data_type));
        let sharing = definition.routes.iter().map(|route| route.is_shared.to_string());
        definition.structure = digest(columns.chain(sharing).chain(definition.key().parts.clone()));
        let formulas = formulas(&definition);
        // 0.1.0 indented the lines of such a string. This has its rows written again.
        let is_misread =
            |it: lexer::Token<'_>| it.text.starts_with(['$', '‘']) && it.text.contains('\n');
        if formulas.iter().any(|it| lexer::code(it).any(is_misread)) {
            definition.interpretation = digest([definition.interpretation]);
        }
        definition.formulas = digest(formulas);
        Ok(definition)
    }

    fn placement(&self) -> Result<PathRule, Problem> {
        let hierarchy = self.context.ontology.hierarchy.as_ref();
        let mut lookup = None;
        if let Some(path_from) = &self.source.path_from
            && let Some(column) = self.input.origin(&path_from.id, "Nullable(Int64)")?
        {
            let id = convert::integer(&column, Range::Either)
                .map(|it| it.value)
                .ok_or_else(|| column.wrong_type("an integer id", "check `path_from`"))?;
            let table = &path_from.table.table.value;
            let is_hierarchy = hierarchy.is_some_and(|it| it.table.value == *table);
            lookup = Some(Lookup { id: id.sql, table: (!is_hierarchy).then(|| table.clone()) });
        }
        let can_have_owner = self.path.is_some() || lookup.is_some();
        let hierarchy = hierarchy.filter(|_| can_have_owner);
        Ok(PathRule {
            follows_hierarchy: hierarchy.is_some(),
            lookup,
            starts_with_organization: hierarchy.is_some_and(|it| it.starts_with_organization),
        })
    }
}

/// The SQL that computes its rows.
fn formulas(definition: &Definition) -> Vec<String> {
    let Definition { reading, filter, placement, outputs, joins, .. } = definition;
    let read = [&reading.identity.key.sql, &reading.version, &reading.tombstone];
    let lookup = placement.lookup.iter().map(|it| &it.id);
    let given = read.into_iter().chain(&reading.stored).chain(filter).chain(lookup);
    // The order of an author's properties does not matter.
    let outputs = outputs.iter().map(|it| format!("{} AS {}", it.sql, it.column.name));
    let outputs: BTreeSet<_> = outputs.collect();
    given
        .chain(&reading.row())
        .chain(&outputs)
        .chain(joins.iter().map(|it| &it.on))
        .map(|it| sql::compact(it))
        .collect()
}
