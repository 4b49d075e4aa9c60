//! A definition while it is put together: what nodes, join tables and joins have in common.

use ontograph_ontology::{NodeType, Property, Scope, Source, TableName};

use super::identity::{Evidence, Identity, SortingKey};
use super::input::Input;
use super::plan::Context;
use super::reading::{self, Reading};
use super::unfit::UnfitValues;
use super::{
    Assumptions, BoundQuery, Definition, Joined, Note, Output, PathLookup, PathRule, Route, Search,
    Target, TargetKind, Volatility, query, tenant,
};
use crate::convert::{self, Range, Value};
use crate::problem::{Cause, Problem};
use crate::schema::{Column, PATH, property_type};

pub(super) struct DefinitionBuilder<'a> {
    /// The definition's.
    pub name: String,
    pub context: &'a Context<'a>,
    pub source: &'a Source,
    pub input: Input<'a>,
    /// The lake tables that its rows depend on.
    sources: Vec<TableName>,
    query: Option<BoundQuery>,
    pub sorting: SortingKey,
    pub outputs: Vec<Output>,
    pub routes: Vec<Route>,
    pub joins: Vec<Joined>,
    pub searches: Vec<Search>,
    pub target: Option<Target>,
    /// A further condition on the rows that count.
    pub required: Option<String>,
    /// The column or expression that holds a row's path.
    pub path: Option<Value>,
    /// The same where a join gives it.
    pub joined_path: Option<Value>,
    /// The path of the tenant that a tenant column names.
    pub tenant: Option<String>,
    /// For each join that gives a shared type its tenant: whether a row refers to one that it lacks.
    pub missed_tenants: Vec<String>,
    pub assumptions: Assumptions,
    pub unfit: UnfitValues,
}

impl<'a> DefinitionBuilder<'a> {
    pub fn open(
        name: String,
        source: &'a Source,
        context: &'a Context<'a>,
    ) -> Result<Self, Problem> {
        let input = Input::open(source, &context.catalog)?;
        let table = context.catalog.lake.table_of(source);
        let (mut sources, mut bound_query) = (vec![table.value.clone()], None);
        let mut notes = Vec::from_iter(
            source.fallbacks.first().map(|_| Note::ChosenTable(table.value.clone())),
        );
        let absent = source.optional_columns.iter().filter(|it| !input.has(it.as_str()));
        if let Some(first) = absent.clone().next() {
            let (table, columns) = (table.to_string(), absent.map(|it| it.to_string()).collect());
            context.warn(Cause::SkippedColumns { table, columns }.at(&first.location));
        }
        if let Some(query) = &source.query {
            let (bound, tables) = query::bind(source, query, context, &mut notes)?;
            (bound_query, sources) = (Some(bound), tables);
            let dependencies = query::dependencies(source, query, &context.catalog);
            input.has_unsettled_column.set(dependencies.is_unsettled);
            let others = dependencies.tables.into_iter().map(TableName::new);
            sources.extend(others.filter(|it| !sources.contains(it)).collect::<Vec<_>>());
        }
        let has_path = source.scope == Scope::Namespaced && input.has(PATH);
        Ok(Self {
            name,
            context,
            source,
            sorting: SortingKey::of(source, &input)?,
            path: has_path.then(|| input.column_at(PATH, &source.table.location)).transpose()?,
            input,
            sources,
            query: bound_query,
            outputs: Vec::new(),
            routes: Vec::new(),
            joins: Vec::new(),
            searches: Vec::new(),
            target: None,
            joined_path: None,
            tenant: None,
            missed_tenants: Vec::new(),
            required: None,
            assumptions: Assumptions { notes, ..Assumptions::default() },
            unfit: UnfitValues::default(),
        })
    }

    /// Adds an output that the ledger keeps, and returns its name. An equal one is used again.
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
        let is_missed = convert::any(self.missed_tenants.clone());
        let guard = |node| tenant::guarded((node, property), &value, &converted, stored, is_missed);
        if let Some(guarded) = node.and_then(guard) {
            self.assumptions.notes.push(Note::TenantGuard(guarded.clone()));
            converted.value.sql = guarded;
        }
        self.input.can_fail.update(|it| it || converted.ambiguous.is_some());
        let sql = converted.unless_ambiguous("_og_passes");
        self.unfit.add(name, converted.lost);
        Ok(Some(sql))
    }

    pub fn evidence(&self) -> Evidence<'_> {
        let (source, input, sorting) = (self.source, &self.input, &self.sorting);
        Evidence { source, input, sorting, path: self.path.as_ref() }
    }

    pub fn finish(mut self, declared_by: &str, identity: Identity) -> Result<Definition, Problem> {
        if self.context.ontology.is_in_first_format {
            self.unfit = UnfitValues::default();
        }
        self.outputs.extend(self.unfit.outputs());
        let Self { context, source, input, .. } = &self;
        let path_rule = self.path_rule()?;
        let is_join = self.target.as_ref().is_some_and(|it| it.kind == TargetKind::JoinCache);
        if source.scope == Scope::Namespaced
            && self.path.is_none()
            && self.joined_path.is_none()
            && path_rule.lookup.is_none()
            && !is_join
        {
            context.warn(Cause::NoPath { table: input.name.clone() }.at(&source.table.location));
        }
        let is_clearly_live = input.markers.is_clearly_live(input)?;
        let conditions = is_clearly_live.iter().cloned().chain(reading::filter(source, input)?);
        let conditions: Vec<_> = conditions.chain(self.required.clone()).collect();
        let mut reading = Reading::new(&self.evidence(), identity)?;
        // The rows that format 1 left in a ledger have none.
        reading.locator.take_if(|_| self.context.ontology.is_in_first_format);
        let mut assumptions = self.assumptions.clone();
        assumptions.columns = input.read_columns();
        assumptions.sorting_key.clone_from(&input.table.storing_table().sorting_key);
        assumptions.notes.extend(input.markers.notes(input)?);
        let dependencies = input.dependencies.take();
        let consulted: Vec<_> = dependencies.tables.into_iter().map(TableName::new).collect();
        let further = consulted.iter().filter(|it| !self.sources.contains(it));
        Ok(Definition {
            name: self.name.clone(),
            declared_by: declared_by.to_owned(),
            location: source.table.location.clone(),
            sources: self.sources.iter().chain(further).cloned().collect(),
            consulted,
            volatility: match (dependencies.is_unsettled, input.has_unsettled_column.get()) {
                (true, _) => Volatility::UnsettledValues,
                (false, true) => Volatility::UnsettledRows,
                (false, false) => Volatility::Settled,
            },
            has_parts: input.table.has_parts(),
            can_fail: input.can_fail.get() || is_clearly_live.is_some(),
            structure: String::new(),
            interpretation: String::new(),
            formulas: String::new(),
            layout: context.layout.clone(),
            history: context.history.clone(),
            reading,
            filter: (!conditions.is_empty()).then(|| conditions.join(" AND ")),
            path_rule,
            exclusion: Default::default(),
            tenant: self.tenant.clone(),
            spread: super::Spread::of(&input.name, &input.table),
            query: self.query,
            outputs: self.outputs,
            target: self.target,
            routes: self.routes,
            joins: self.joins,
            searches: self.searches,
            unfit: self.unfit,
            assumptions,
        })
    }

    fn path_rule(&self) -> Result<PathRule, Problem> {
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
            lookup = Some(PathLookup { id: id.sql, table: (!is_hierarchy).then(|| table.clone()) });
        }
        let can_have_owner = self.path.is_some() || self.joined_path.is_some() || lookup.is_some();
        let hierarchy = hierarchy.filter(|_| can_have_owner);
        Ok(PathRule {
            follows_hierarchy: hierarchy.is_some(),
            lookup,
            joined: self.joined_path.as_ref().map(reading::path_text),
            starts_with_organization: hierarchy.is_some_and(|it| it.starts_with_organization),
        })
    }
}
