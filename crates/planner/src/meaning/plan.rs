//! The canonical form of a plan: for each definition and rollup, a list of named facts.
//!
//! Graphs store three digests of a definition's facts. The names of facts are in no digest. But the
//! values and the order of those under `Structure` and `Interpretation` must never change: another
//! digest would rebuild or rewrite every user's graph.

use sql::{compact, lexer};

use crate::bind::identity::Identity;
use crate::bind::ids::IdShape;
use crate::bind::rollup::PlannedRollup;
use crate::bind::{
    Assumptions, Definition, End, EndKind, Joined, Key, Note, PathRule, Plan, Reading, Route,
    RowOrder, Rows, Search, Target, TargetKind, VisibleRows, without_bookkeeping,
};
use crate::convert::KeyPart;
use crate::digest::digest;
use crate::schema::Table;

/// What it takes when a fact changes under a stored graph.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Group {
    /// A rebuild, since the definition's own tables no longer fit.
    Structure,
    /// Reading the lake again, since the same rows may yield something else.
    Interpretation,
    /// The same. These are the expressions that compute its rows.
    Formula,
    /// Nothing by itself: a change to the ontology takes a migration, which compares these too.
    Other,
}

#[derive(Debug, Clone, PartialEq, Eq)]
struct Fact {
    group: Group,
    name: &'static str,
    value: String,
}

/// They hold no name of a build's tables, and no spacing or order that is only the author's.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(super) struct Facts(Vec<Fact>);

pub(crate) fn set_digests(plan: &mut Plan) {
    for definition in
        plan.definitions.iter_mut().chain(plan.enrolment.iter_mut().map(|it| &mut it.rows))
    {
        let facts = Facts::of_definition(definition);
        definition.structure = digest(facts.values(Group::Structure));
        definition.interpretation = digest(facts.values(Group::Interpretation));
        definition.formulas = digest(facts.values(Group::Formula));
        // 0.1.0 indented the lines of such a string. Another digest has its rows written again.
        let was_misread =
            |it: lexer::Token<'_>| it.text.starts_with(['$', '‘']) && it.text.contains('\n');
        if facts.values(Group::Formula).any(|it| lexer::code(&it).any(was_misread)) {
            definition.interpretation = digest([definition.interpretation.clone()]);
        }
    }
}

impl Facts {
    pub fn of_definition(definition: &Definition) -> Self {
        let mut facts = Self::default();
        facts.add_structure(definition);
        facts.add_interpretation(&definition.assumptions, &definition.joins);
        facts.add_reading(&definition.reading);
        facts.add_query(definition);
        facts.formula("filter", &definition.filter);
        facts.add_path_rule(definition);
        let outputs = &definition.outputs;
        let formulas =
            outputs.iter().map(|it| format!("{} = {}", it.column.name, compact(&it.sql)));
        facts.add(Group::Formula, "output", sorted(formulas));
        let remembered = definition.remembered_columns().map(|it| it.name);
        facts.other("output in the ledger", sorted(remembered));
        definition.joins.iter().for_each(|join| facts.add_join(join));
        definition.searches.iter().for_each(|search| facts.add_search(search));
        definition.target.iter().for_each(|target| facts.add_target(target));
        definition.routes.iter().for_each(|route| facts.add_route(route));
        facts
    }

    /// Those that decide which rows it reads and where they belong. No name of the graph's is in them.
    pub fn of_rows(definition: &Definition) -> Self {
        let mut facts = Self::default();
        facts.add_reading(&definition.reading);
        facts.add_query(definition);
        facts.formula("filter", &definition.filter);
        facts.add_path_rule(definition);
        facts
    }

    pub fn of_rollup(rollup: &PlannedRollup) -> Self {
        let (declared, mut facts) = (&rollup.declared, Self::default());
        facts.other("node type", [&declared.node]);
        facts.other("time", [&declared.time]);
        facts.other("bucket", [declared.bucket.as_str()]);
        facts.formula("filter", declared.filter.iter().map(|it| it.text()));
        let measures = declared.measures.iter().zip(&rollup.arguments);
        let measures = measures.map(|(it, value)| format!("{} = {}", it.name, compact(&value.sql)));
        facts.add(Group::Formula, "measure", sorted(measures));
        facts.add_table(&rollup.table);
        facts
    }

    /// Whether a copy of one's tables will do for the other. The interpretation may differ: its digest
    /// is copied too, so the next run sees the change and reads the lake again.
    pub fn store_the_same(&self, other: &Self) -> bool {
        let counts = |fact: &&Fact| fact.group != Group::Interpretation;
        self.0.iter().filter(counts).eq(other.0.iter().filter(counts))
    }

    fn values(&self, group: Group) -> impl Iterator<Item = String> {
        self.0.iter().filter(move |fact| fact.group == group).map(|fact| fact.value.clone())
    }

    fn add(&mut self, group: Group, name: &'static str, values: impl IntoIterator<Item: ToString>) {
        self.0.extend(values.into_iter().map(|it| Fact { group, name, value: it.to_string() }));
    }

    fn formula(&mut self, name: &'static str, sql: impl IntoIterator<Item: AsRef<str>>) {
        self.add(Group::Formula, name, sql.into_iter().map(|it| compact(it.as_ref())));
    }

    fn other(&mut self, name: &'static str, values: impl IntoIterator<Item: ToString>) {
        self.add(Group::Other, name, values);
    }

    fn other_sql(&mut self, name: &'static str, sql: impl IntoIterator<Item: ToString>) {
        self.other(name, sql.into_iter().map(|it| compact(&it.to_string())));
    }

    fn add_structure(&mut self, definition: &Definition) {
        let mut columns: Vec<_> = without_bookkeeping(definition.wide_columns()).collect();
        columns.sort_by(|a, b| a.name.cmp(&b.name));
        let columns = columns.iter().map(|it| format!("{} {}", it.name, it.data_type));
        self.add(Group::Structure, "staged column", columns);
        let is_shared = definition.routes.iter().map(|route| route.is_shared);
        self.add(Group::Structure, "route has claims", is_shared);
        self.add(Group::Structure, "part of the key", &definition.key().parts);
    }

    fn add_interpretation(&mut self, assumptions: &Assumptions, joins: &[Joined]) {
        let Assumptions { columns, id_shapes, sorting_key, notes } = assumptions;
        let columns = columns.iter().map(|(name, data_type)| format!("{name} {data_type}"));
        self.add(Group::Interpretation, "lake column", columns);
        let shapes = id_shapes.iter().map(|(node, shape)| format!("{node} {}", shape_text(shape)));
        self.add(Group::Interpretation, "referred key", shapes);
        let is_missing = joins.iter().map(|join| join.definition.is_none());
        self.add(Group::Interpretation, "join is missing", is_missing);
        self.add(Group::Interpretation, "sorting key", [sorting_key]);
        self.add(Group::Interpretation, "note", notes.iter().map(note_text));
    }

    // The patterns here and below name every field, so that a new one cannot be overlooked.
    fn add_reading(&mut self, reading: &Reading) {
        let Reading {
            order: RowOrder { relation, partition, block, arrival },
            identity: Identity { key, rows, trusts_merges },
            conditions,
            copy,
            stored,
            copy_has_one_path,
            version,
            watermark,
            tombstone,
            hashed,
            range_column,
            locator,
        } = reading;
        let Key { sql, data_type: _, present: _, column, parts: _ } = key;
        self.formula("key", [sql]);
        self.formula("version", [version]);
        self.formula("tombstone", [tombstone]);
        self.formula("path", stored);
        self.formula("row of a key", reading.row());
        self.other_sql("relation", [relation]);
        self.other("order of rows", [partition.as_str(), block, arrival]);
        self.other("key's column", column.iter().map(|(name, it)| format!("{name} {it}")));
        self.other("every row counts", [*rows == Rows::Each]);
        self.other("merges are trusted", [trusts_merges]);
        self.other_sql("condition", conditions);
        self.other_sql("copy", [copy]);
        self.other("copy has one path", [copy_has_one_path]);
        self.other_sql("watermark", watermark.iter().map(|(sql, _)| sql));
        self.other("hashed column", hashed);
        self.other("locator", locator.iter().map(|(name, it)| format!("{name} {it}")));
        self.other(
            "column of key ranges",
            range_column.iter().map(|(name, it)| format!("{name} {it}")),
        );
    }

    fn add_query(&mut self, definition: &Definition) {
        for (name, rows) in definition.query.iter().flat_map(|query| &query.filters) {
            self.other("filtered table", [name]);
            match rows {
                VisibleRows::Live(condition) => self.other_sql("its live rows", [condition]),
                VisibleRows::Current { table, by_hash } => {
                    let facts = Self::of_definition(table).0.into_iter();
                    let facts = facts.filter(|it| it.group != Group::Interpretation);
                    self.0.extend(facts.map(|it| Fact { group: Group::Other, ..it }));
                    self.other("its rows go by hash", [by_hash]);
                }
            }
        }
    }

    fn add_path_rule(&mut self, definition: &Definition) {
        let PathRule { follows_hierarchy, lookup, starts_with_organization, joined } =
            &definition.path_rule;
        let history = &definition.history;
        self.formula("id to look up", lookup.iter().map(|it| &it.id));
        self.formula("joined path", joined);
        self.other("lookup table", definition.lookup_table());
        self.other("history of lookups", definition.lookup_table().map(|_| &history.lookups));
        self.other("history of paths", follows_hierarchy.then_some(&history.paths));
        self.other("enrolment", &definition.exclusion.enrolment);
        self.other(
            "history of the enrolment",
            definition.follows_enrolment().then_some(&history.lookups),
        );
        self.other("paths start with an organization", [starts_with_organization]);
    }

    fn add_join(&mut self, join: &Joined) {
        let Joined {
            name,
            decides_rows: _,
            places_rows: _,
            only_finds_paths: _,
            definition,
            on,
            on_column,
            columns,
            many,
            has_unfit_rows,
        } = join;
        self.other("join", [name]);
        self.other("its definition", definition);
        self.formula("its `on`", [on]);
        self.other("its `on` column", [on_column]);
        let columns =
            columns.iter().map(|(ours, it)| filled(ours, it.as_deref().unwrap_or("NULL")));
        self.other("its column", sorted(columns));
        self.other("it has many rows", [many]);
        self.other("it has rows that do not fit", [has_unfit_rows]);
    }

    fn add_search(&mut self, search: &Search) {
        let Search { node: _, property: _, directory, fillers, sought, many, found } = search;
        self.other("directory", [directory]);
        self.other("its filler", fillers);
        self.other("its search", [filled(found, sought)]);
        self.other("it seeks a list", [many]);
    }

    fn add_target(&mut self, target: &Target) {
        let Target { table, columns, place, kind, hashed_id: _, holders } = target;
        let kind = match kind {
            TargetKind::Nodes => "nodes",
            TargetKind::SharedNodes => "shared nodes",
            TargetKind::JoinCache => "join cache",
            TargetKind::Directory => "directory",
        };
        self.other("target", [kind]);
        self.other(
            "its holder",
            holders.iter().map(|it| format!("{} {}", it.name, it.is_keyed_by_id)),
        );
        self.other("its column", sorted(columns.iter().map(|(name, it)| filled(name, it))));
        self.other("its place", sorted(place.iter().cloned()));
        self.add_table(table);
    }

    fn add_table(&mut self, table: &Table) {
        let table = table.definition();
        self.other("column or index", sorted(table.elements.iter().map(|it| compact(it))));
        self.other("engine", table.engine);
        self.other_sql("partition", table.partition_by);
        self.other("primary key", table.primary_key);
        self.other("sort key", table.order_by);
        self.other("setting", sorted(table.settings.iter().map(|(name, it)| filled(name, it))));
    }

    fn add_route(&mut self, route: &Route) {
        let Route {
            relationship,
            table,
            table_properties: _,
            path,
            source,
            target,
            pairs,
            is_shared: _,
            properties,
        } = route;
        self.other("relationship", [relationship]);
        self.other("its table", [table]);
        self.other("its path", [path]);
        for End { id, many, kind, joins: _ } in [source, target] {
            self.other("its end", [id]);
            self.other("its end is a list", [many]);
            match kind {
                EndKind::Fixed(node) => self.other("its end's type", [node]),
                EndKind::Column(column) => self.other("its end's type column", [column]),
            }
        }
        self.other("its kind of edge", pairs.iter().map(|(from, to)| format!("{from} to {to}")));
        self.other("its property", sorted(properties.iter().map(|(name, it)| filled(name, it))));
    }
}

fn sorted(values: impl Iterator<Item = String>) -> Vec<String> {
    let mut values: Vec<_> = values.collect();
    values.sort();
    values
}

fn filled(name: &str, value: &str) -> String {
    format!("{} = {value}", sql::name(name))
}

fn shape_text(shape: &IdShape) -> String {
    let parts = shape.0.iter().map(|part| match part {
        KeyPart::Integer(_) => "Integer",
        KeyPart::Uuid => "Uuid",
        KeyPart::Text | KeyPart::Typed(_) => "Text",
    });
    format!("IdShape([{}])", sql::list(parts))
}

fn note_text(note: &Note) -> String {
    match note {
        Note::ChosenTable(table) => format!("from {table}"),
        Note::LiveRowsOf(table) => format!("live rows of {table}"),
        Note::TenantGuard(sql) => format!("tenant {sql}"),
        Note::JoinOrder(columns) => columns.clone(),
        Note::JoinHidesColumn(join) => format!("{join} is the join"),
        Note::AbsentJoinColumn(column) => format!("without {column}"),
        Note::ZeroIsNull => "zero is NULL".into(),
        Note::DeletedBySign => "deleted by a sign".into(),
        Note::DeletedByText => "deleted by text".into(),
    }
}
