//! Binds a whole ontology. One source that does not fit the lake holds up no other.

use std::cell::RefCell;
use std::collections::BTreeSet;

use ontograph_ontology::{EdgeTable, Endpoint, NodeName, Ontology, Source, TableName};

use super::absent::{Absent, Skipped};
use super::catalog::Catalog;
use super::ids::{self, IdShape};
use super::rollup::PlannedRollup;
use super::{Definition, PathRole, PathSource, PlannedEnrolment, enrolment, join_table, node};
use crate::lake::{Lake, Question};
use crate::names::layout::{Layout, Own};
use crate::problem::{Cause, Problem};
use crate::schema::edge_kinds::join_table_name;
use crate::schema::exclusion::{Exclusion, stored_marks};
use crate::schema::history::{History, path_lookups};
use crate::schema::{EDGE_KEY, Schema, Table, claims_table, directory};

#[derive(Debug, Clone)]
pub struct Plan {
    pub layout: Layout,
    pub schema: Schema,
    pub history: History,
    /// One for each edge table.
    pub claims: Vec<Table>,
    pub directories: Vec<Table>,
    /// Each comes after its [auxiliaries](Definition::auxiliaries).
    pub definitions: Vec<Definition>,
    pub rollups: Vec<PlannedRollup>,
    /// In the order in which to record them: the lake's history, the hierarchy, the others.
    pub paths: Vec<PathSource>,
    /// `None` also if its table does not fit the lake.
    pub enrolment: Option<PlannedEnrolment>,
    pub unplanned: Vec<Unplanned>,
    pub skipped: Vec<Skipped>,
    pub warnings: Vec<Problem>,
    /// Statements that give a `name` and a `type`. Plan again with their answers in [`Lake::answers`].
    pub questions: BTreeSet<Question>,
    /// Plan again once these tables say what is [behind](crate::lake::Behind) them.
    pub fronts: BTreeSet<String>,
    /// It holds only some of the definitions. See [`Self::focused_on`].
    pub is_focused: bool,
}

/// A definition, or a table of paths, that does not fit the lake.
#[derive(Debug, Clone)]
pub struct Unplanned {
    pub name: String,
    pub declared_by: String,
    pub problem: Problem,
}

/// What all definitions of a plan are bound with.
pub(super) struct Context<'a> {
    pub ontology: &'a Ontology,
    pub layout: &'a Layout,
    pub history: History,
    pub catalog: Catalog<'a>,
    absent: Absent<'a>,
    skipped: RefCell<Vec<Skipped>>,
    warnings: RefCell<Vec<Problem>>,
}

/// The digests of its definitions are still empty.
pub(crate) fn bind(ontology: &Ontology, lake: &Lake, layout: &Layout) -> Plan {
    let catalog = Catalog::new(lake);
    let history = History::of(ontology, &layout.database);
    let (absent, (skipped, warnings)) = (Absent::of(ontology, lake), Default::default());
    let context = Context { ontology, layout, history, catalog, absent, skipped, warnings };
    for domain in &context.absent.domains {
        let (database, name) = (lake.database.clone(), domain.name.clone());
        context.warn(Cause::SkippedDomain { database, domain: name }.at(&domain.location));
    }
    let claims = ontology.edge_tables.iter().map(|it| claims_table(ontology, it, layout));
    let mut plan = Plan {
        layout: layout.clone(),
        schema: Schema::new(ontology, layout),
        history: context.history.clone(),
        claims: claims.collect(),
        directories: directory::names(ontology)
            .iter()
            .map(|it| directory::table(layout, it))
            .collect(),
        definitions: Vec::new(),
        rollups: PlannedRollup::all(ontology, layout),
        paths: Vec::new(),
        enrolment: None,
        unplanned: Vec::new(),
        skipped: Vec::new(),
        warnings: Vec::new(),
        questions: BTreeSet::new(),
        fronts: BTreeSet::new(),
        is_focused: false,
    };
    plan.add_paths(&context);
    if let Some(declared) = &ontology.enrolment {
        let name = declared.source.table.as_str();
        match enrolment::bind(declared, &context) {
            Ok(planned) => plan.enrolment = Some(planned),
            Err(problem) => plan.add(name, name, Err(problem), &context),
        }
    }
    for table in &ontology.edge_tables {
        if let Err(problem) = check_partition(table) {
            plan.add(table.name.as_str(), table.name.as_str(), Err(problem), &context);
        }
    }
    for node in &ontology.nodes {
        let name = node.name.as_str();
        plan.add(name, name, node::bind(node, &context), &context);
    }
    for relationship in &ontology.relationships {
        for (index, table) in relationship.join_tables.iter().enumerate() {
            let name = join_table_name(ontology, relationship, index);
            if !context.skips(&name, &table.source) {
                let bound = join_table::bind(name.clone(), relationship, table, &context);
                plan.add(&name, relationship.name.as_str(), bound, &context);
            }
        }
    }
    plan.rollups.iter_mut().for_each(|rollup| rollup.bind(ontology, &context.catalog));
    plan.skipped = context.skipped.take();
    plan.warnings = context.warnings.take();
    plan.questions = context.catalog.take_questions();
    plan.fronts = context.catalog.fronts.take();
    plan
}

impl Plan {
    pub fn definition(&self, name: &str) -> Option<&Definition> {
        self.definitions.iter().find(|definition| definition.name == name)
    }

    pub fn rollup(&self, name: &str) -> Option<&PlannedRollup> {
        self.rollups.iter().find(|rollup| rollup.name() == name)
    }

    /// Each slice is the sources of a node type, or one join table, with their auxiliaries. It reads
    /// nothing that another slice writes.
    pub fn groups(&self) -> impl Iterator<Item = &[Definition]> {
        self.definitions.split_inclusive(|it| !it.is_auxiliary() && !it.has_later_peer())
    }

    /// The definitions that write a node type's table.
    pub fn writers_of<'a>(&'a self, node: &str) -> impl Iterator<Item = &'a Definition> {
        self.definitions.iter().filter(move |it| it.writes_nodes() && it.declared_by == node)
    }

    /// A definition's auxiliaries, and theirs, each before what reads it.
    pub fn auxiliaries_of(&self, definition: &Definition) -> Vec<&Definition> {
        let mut all: Vec<&Definition> = Vec::new();
        for own in definition.auxiliaries().filter_map(|name| self.definition(name)) {
            if all.iter().all(|other| other.name != own.name) {
                all.extend(self.auxiliaries_of(own).into_iter().chain([own]));
            }
        }
        all
    }

    /// The tables that are there from the start. A definition creates its own when it has work.
    pub fn common_tables(&self) -> impl Iterator<Item = &Table> {
        let public = self.schema.tables.iter().map(|(_, table)| table);
        public
            .chain(&self.claims)
            .chain(&self.directories)
            .chain(self.rollups.iter().map(|rollup| &rollup.invalid))
    }

    /// Every table of this build.
    pub fn tables(&self) -> Vec<Table> {
        let own = self.definitions.iter().flat_map(Definition::own_tables);
        self.common_tables().cloned().chain(own).collect()
    }

    /// Only these rollups and definitions, those that write the same kinds of edge, and what both depend on.
    pub fn focused_on(&self, names: &BTreeSet<String>) -> Self {
        let mut names = names.clone();
        loop {
            let (inside, outside): (Vec<_>, Vec<_>) =
                self.definitions.iter().partition(|it| names.contains(&it.name));
            let kinds: BTreeSet<_> = inside.iter().flat_map(|it| it.edge_kinds()).collect();
            let joins: BTreeSet<_> =
                inside.iter().flat_map(|it| it.auxiliaries().chain(it.peers())).collect();
            let needed = outside.into_iter().find(|it| {
                joins.contains(it.name.as_str())
                    || it.edge_kinds().any(|kind| kinds.contains(&kind))
            });
            let Some(needed) = needed else {
                let rollups = self.rollups.iter().filter(|it| names.contains(it.name()));
                return Self {
                    definitions: inside.into_iter().cloned().collect(),
                    rollups: rollups.cloned().collect(),
                    is_focused: true,
                    ..self.clone()
                };
            };
            names.insert(needed.name.clone());
        }
    }

    /// The claims on the edges in the table of `view`.
    pub(crate) fn claims_of(&self, view: &TableName) -> Option<&Table> {
        self.claims.iter().find(|table| table.name == self.layout.own(Own::Claims, view.as_str()))
    }

    pub(crate) fn starts_with_organization(&self) -> bool {
        self.paths.iter().any(|it| it.starts_with_organization)
    }

    fn add_paths(&mut self, context: &Context<'_>) {
        let ontology = context.ontology;
        let mut sources = Vec::new();
        if let Some(hierarchy) = &ontology.hierarchy {
            let current = PathSource::current(hierarchy, PathRole::Hierarchy, context);
            let clock = current.as_ref().ok().map(|source| source.clock);
            let changes = hierarchy.change_table.iter();
            sources.extend(changes.map(|it| (it, PathSource::changes(it, clock, context))));
            sources.push((&hierarchy.table, current));
        }
        for lookup in path_lookups(ontology) {
            if sources.iter().all(|(table, _)| table.value != lookup.table.value) {
                sources
                    .push((&lookup.table, PathSource::current(lookup, PathRole::Lookup, context)));
            }
        }
        for (table, source) in sources {
            match source {
                Ok(source) => self.paths.push(source),
                Err(problem) => self.add(table.as_str(), table.as_str(), Err(problem), context),
            }
        }
    }

    fn add(
        &mut self,
        name: &str,
        declared_by: &str,
        planned: Result<Vec<Definition>, Problem>,
        context: &Context<'_>,
    ) {
        let checked = planned.and_then(|mut definitions| {
            definitions.iter_mut().for_each(|it| context.exclude_from(it));
            definitions.iter().try_for_each(|it| self.check_paths(it, context.ontology))?;
            Ok(definitions)
        });
        match checked {
            Ok(definitions) => self.definitions.extend(definitions),
            Err(problem) => {
                let (name, declared_by) = (name.to_owned(), declared_by.to_owned());
                self.unplanned.push(Unplanned { name, declared_by, problem });
            }
        }
    }

    /// Without its tables of paths, rows would be written where the wrong people can read them.
    fn check_paths(&self, definition: &Definition, ontology: &Ontology) -> Result<(), Problem> {
        let hierarchy =
            ontology.hierarchy.iter().filter(|_| definition.path_rule.follows_hierarchy);
        let mut needed = hierarchy.map(|it| &it.table.value).chain(definition.lookup_table());
        let missing = needed.find(|table| self.paths.iter().all(|source| source.table != **table));
        let lacks_list = definition.follows_enrolment() && self.enrolment.is_none();
        let list = ontology.enrolment.as_ref().filter(|_| lacks_list);
        match missing.or(list.map(|it| &it.source.table.value)) {
            Some(table) => Err(Cause::Needs(table.to_string()).at(&definition.location)),
            None => Ok(()),
        }
    }
}

impl Context<'_> {
    pub fn warn(&self, problem: Problem) {
        let is_allowed = |code| self.ontology.allows(code, Some(&problem.location));
        if !problem.cause.warning_code().is_some_and(is_allowed) {
            self.warnings.borrow_mut().push(problem);
        }
    }

    pub fn without_warnings<T>(&self, bind: impl FnOnce() -> T) -> T {
        let before = self.warnings.borrow().len();
        let bound = bind();
        self.warnings.borrow_mut().truncate(before);
        bound
    }

    /// What keeps rows with a path out of the graph.
    pub fn exclusion(&self) -> Exclusion {
        let marks = self.catalog.lake.has_erasures.then(|| stored_marks(&self.layout.database));
        Exclusion::of(self.ontology, marks)
    }

    /// Not for the tables that an author's query reads: only its result is left out.
    fn exclude_from(&self, definition: &mut Definition) {
        let exclusion = self.exclusion();
        definition.tenant.take_if(|_| exclusion.marks.is_none());
        if definition.has_paths() {
            // A joined row need not know its path, where its node does.
            definition.exclusion = Exclusion { keeps_unplaced: definition.is_join(), ..exclusion };
        } else if definition.tenant.is_some() {
            definition.exclusion = Exclusion { enrolment: None, ..exclusion };
        }
    }

    /// Whether the consumer's source is optional and missing. If so, that or its domain has a warning.
    pub fn skips(&self, consumer: &str, source: &Source) -> bool {
        if !self.absent.skips(source) {
            return false;
        }
        let lake = self.catalog.lake;
        let name = lake.table_of(source);
        if !self.absent.is_of_a_domain(source) {
            let (database, table) = (lake.database.clone(), name.to_string());
            let is_postgres = lake.is_postgres;
            self.warn(Cause::SkippedTable { database, table, is_postgres }.at(&name.location));
        }
        self.skipped.borrow_mut().push(self.absent.skipped(consumer, source));
        true
    }

    /// The real type of a node's key decides. Where that cannot be seen, the declared one does.
    pub fn id_shape(&self, name: &NodeName, endpoint: &Endpoint) -> Result<IdShape, Problem> {
        let Some(node) = self.ontology.node(name.as_str()) else {
            return Ok(IdShape::texts(endpoint.reference.width()));
        };
        match ids::shared_shape(node, &self.catalog) {
            Err(problem) if problem.cause == Cause::Unanswered => Err(problem),
            shape => Ok(shape.ok().flatten().unwrap_or_else(|| IdShape::declared(node))),
        }
    }
}

/// An edge whose property changed would be left behind in its old partition.
fn check_partition(edges: &EdgeTable) -> Result<(), Problem> {
    let Some(partition) = &edges.storage.partition_by else { return Ok(()) };
    match partition.columns() {
        Some(read) if read.iter().all(|it| EDGE_KEY.contains(&it.name.as_str())) => Ok(()),
        _ => Err(Cause::EdgePartition.at(&partition.location)),
    }
}
