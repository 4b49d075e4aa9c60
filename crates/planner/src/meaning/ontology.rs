//! The canonical form of an ontology: its items, each with named facts, in a fixed order.

use std::collections::{BTreeMap, BTreeSet};

use ontograph_ontology::{
    ColumnName, Direction, EdgeTable, Hierarchy, Join, Located, NodeName, NodeType, Ontology,
    Projection, Property, PropertyKind, Recognition, Relationship, Rollup, Scale, Scope, Source,
    Storage,
};

use crate::schema::edge_kinds::{
    endpoint_text, join_table_name, join_table_pairs, mapping_pairs, mapping_text, origin_text,
};
use crate::schema::{PATH, stored_properties};
use sql::{Select, compact};

/// Ends the fact of a parameter that has no default.
pub(super) const REQUIRED: &str = ", required";

/// A part of an ontology that can be added, changed or removed.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Item {
    Hierarchy,
    Enrolment,
    Node(String),
    Property(String, String),
    EdgeTable(String),
    Relationship(String),
    EdgeProperty(String, String),
    Edge { relationship: String, from: String, to: String },
    Rollup(String),
    Measure(String, String),
    Query(String),
}

impl Item {
    pub fn parent(&self) -> Option<Self> {
        match self {
            Self::Property(node, _) => Some(Self::Node(node.clone())),
            Self::EdgeProperty(relationship, _) | Self::Edge { relationship, .. } => {
                Some(Self::Relationship(relationship.clone()))
            }
            Self::Measure(rollup, _) => Some(Self::Rollup(rollup.clone())),
            _ => None,
        }
    }

    pub fn is_id(&self) -> bool {
        matches!(self, Self::Property(_, name) if name == "id")
    }
}

/// The name of a fact.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Aspect {
    View,
    Type,
    Nullable,
    PathColumn,
    Parallel,
    Label(i64),
    Group(String),
    Parameter(String),
    /// Decides which rows there are and where, and so their edges too.
    Rows(String),
    Other(String),
}

#[derive(Debug, Clone, Default)]
pub(super) struct ItemFacts {
    pub aspects: BTreeMap<Aspect, String>,
    pub tables: BTreeSet<String>,
    pub views: BTreeSet<String>,
    /// The table and the view of each relationship that a node takes part in.
    pub edges: BTreeSet<(String, String)>,
}

impl ItemFacts {
    fn stored_in(table: impl ToString, view: impl ToString) -> Self {
        Self {
            tables: [table.to_string()].into(),
            views: [view.to_string()].into(),
            ..Self::default()
        }
    }

    fn with(mut self, aspects: impl IntoIterator<Item = (Aspect, String)>) -> Self {
        self.aspects.extend(aspects);
        self
    }
}

#[derive(Debug, Default)]
pub(super) struct OntologyFacts(pub BTreeMap<Item, ItemFacts>);

impl OntologyFacts {
    pub fn of(ontology: &Ontology) -> Self {
        let mut facts = Self::default();
        let nodes = ontology.nodes.iter().filter(|node| node.has_path).map(|node| &node.table);
        let tables = nodes.chain(ontology.edge_tables.iter().map(|it| &it.name));
        let placed =
            ItemFacts { tables: tables.map(ToString::to_string).collect(), ..ItemFacts::default() };
        // Its grace changes no row that readers see.
        if let Some(enrolment) = &ontology.enrolment {
            let rules = source(&enrolment.source).into_iter().map(|(key, it)| other(&key, it));
            let id = other("`id`", enrolment.id.to_string());
            facts.0.insert(Item::Enrolment, placed.clone().with(rules.chain([id])));
        }
        if let Some(hierarchy) = &ontology.hierarchy {
            let changes =
                hierarchy.change_table.iter().map(|it| other("change table", it.to_string()));
            let organization = (hierarchy.starts_with_organization)
                .then(|| other("`starts_with_organization`", "true".into()));
            let item = placed.with(organization);
            facts.0.insert(
                Item::Hierarchy,
                item.with(changes.chain([other("table", paths(hierarchy))])),
            );
        }
        ontology.edge_tables.iter().for_each(|table| facts.add_edge_table(table));
        ontology.relationships.iter().for_each(|it| facts.add_relationship(ontology, it));
        ontology.nodes.iter().for_each(|node| facts.add_node(ontology, node));
        ontology.rollups.iter().for_each(|rollup| facts.add_rollup(rollup));
        for query in &ontology.queries {
            let parameters = query.parameters.iter().map(|it| {
                let required = if it.default.is_some() { "" } else { REQUIRED };
                (Aspect::Parameter(it.name.clone()), format!("{}{required}", it.kind.as_str()))
            });
            let item =
                ItemFacts::default().with(parameters).with([other("SQL", compact(&query.sql))]);
            facts.0.insert(Item::Query(query.name.clone()), item);
        }
        facts
    }

    fn add_rollup(&mut self, rollup: &Rollup) {
        let mut stored = ItemFacts::stored_in(&rollup.table, &rollup.table);
        stored.views.insert(rollup.states.to_string());
        for it in &rollup.measures {
            let aspects = [
                (Aspect::Type, scaled(it.kind, it.scale)),
                other("definition", compact(&it.to_string())),
            ];
            let item = Item::Measure(rollup.name.clone(), it.name.to_string());
            self.0.insert(item, stored.clone().with(aspects));
        }
        let groups =
            rollup.group_by.iter().map(|it| (Aspect::Group(it.to_string()), String::new()));
        let item = stored
            .with([
                (Aspect::View, rollup.table.to_string()),
                other("node type", rollup.node.to_string()),
                other("time", rollup.time.to_string()),
                other("bucket", rollup.bucket.as_str().into()),
                other("`group_by`", sql::list(&rollup.group_by)),
            ])
            .with(groups)
            .with(rollup.filter.iter().map(|it| other("`where`", compact(it.text()))));
        self.0.insert(Item::Rollup(rollup.name.clone()), item);
    }

    fn add_edge_table(&mut self, table: &EdgeTable) {
        let sort_key = table.sort_key.iter().map(|key| other("sort key", sql::list(key)));
        let item = ItemFacts::stored_in(&table.name, &table.name)
            .with(sort_key)
            .with(storage(&table.storage));
        self.0.insert(Item::EdgeTable(table.name.to_string()), item);
    }

    fn add_relationship(&mut self, ontology: &Ontology, relationship: &Relationship) {
        let name = relationship.name.to_string();
        let stored = ItemFacts::stored_in(&relationship.table, &relationship.view);
        for it in stored_properties(&relationship.properties) {
            let item = Item::EdgeProperty(name.clone(), it.name.to_string());
            self.0.insert(item, stored.clone().with(property(it)));
        }
        for (index, link) in relationship.join_tables.iter().enumerate() {
            let ends = [("from", &link.from), ("to", &link.to)]
                .map(|(end, it)| (end.to_owned(), endpoint_text(it)));
            let tenant =
                link.tenant_column.iter().map(|it| ("`tenant_column`".into(), it.to_string()));
            let ends = ends.into_iter().chain(tenant).chain(joins(&link.joins));
            let name_of_table = join_table_name(ontology, relationship, index);
            // One join table is known by the relationship's name, which must not count as a change.
            let table = name_of_table.strip_prefix(&format!("{name}."));
            let by = format!("join table `{}`", table.unwrap_or(link.source.table.as_str()));
            let pairs = join_table_pairs(relationship, link);
            self.add_edges(relationship, pairs, &by, &source_text(&link.source, ends));
        }
        self.0.insert(
            Item::Relationship(name),
            (stored.with([(Aspect::View, relationship.view.to_string())]))
                .with(relationship.is_parallel.then(|| (Aspect::Parallel, String::new()))),
        );
    }

    fn add_edges(
        &mut self,
        relationship: &Relationship,
        pairs: Vec<(NodeName, NodeName)>,
        by: &str,
        how: &str,
    ) {
        for (from, to) in pairs {
            let (name, from, to) =
                (relationship.name.to_string(), from.to_string(), to.to_string());
            let stored = || ItemFacts::stored_in(&relationship.table, &relationship.view);
            let item =
                self.0.entry(Item::Edge { relationship: name, from, to }).or_insert_with(stored);
            let known = item.aspects.entry(Aspect::Other(by.to_owned())).or_default();
            let ways: BTreeSet<_> =
                known.split(" and ").filter(|it| !it.is_empty()).chain([how]).collect();
            *known = ways.into_iter().collect::<Vec<_>>().join(" and ");
        }
    }

    fn add_node(&mut self, ontology: &Ontology, node: &NodeType) {
        let name = node.name.to_string();
        let mut stored = ItemFacts::stored_in(&node.table, &node.table);
        for (etl, mapping) in
            node.etl.iter().flat_map(|etl| etl.mappings.iter().map(move |it| (etl, it)))
        {
            let Some(relationship) = ontology.relationship(mapping.relationship.as_str()) else {
                continue;
            };
            stored.edges.insert((relationship.table.to_string(), relationship.view.to_string()));
            let direction = match mapping.direction {
                Direction::Outgoing => "Outgoing",
                Direction::Incoming => "Incoming",
            };
            let tenant = node.tenant_property().filter(|_| !ontology.is_in_first_format);
            let tenant = tenant.map(|it| format!(", of the tenant in {it}")).unwrap_or_default();
            let how = format!("{}, {direction}{tenant}", mapping_text(mapping));
            let by = format!("mapping in {}", node.consumer(etl));
            self.add_edges(relationship, mapping_pairs(node, mapping), &by, &how);
        }
        let views: Vec<_> = node.etl.iter().map(|etl| (node.as_read_from(etl), etl)).collect();
        let first = views.first().map_or(node, |(first, _)| first);
        for it in stored_properties(&first.properties).filter(|it| it.name.as_str() != PATH) {
            let elsewhere = views.iter().skip(1).filter_map(|(read, etl)| {
                let origin = origin_text(&read.property(it.name.as_str())?.origin);
                Some(other(&format!("source in `{}`", etl.suffix), origin))
            });
            let item = Item::Property(name.clone(), it.name.to_string());
            self.0.insert(item, stored.clone().with(property(it)).with(elsewhere));
        }
        let mut rows = Vec::new();
        for (read, etl) in &views {
            let path = read.property(PATH).map(|it| origin_text(&it.origin));
            let path = path.filter(|path| path != PATH).map(|path| ("path".into(), path));
            let facts = source(&etl.source).into_iter().chain(path).chain(joins(&etl.joins));
            rows.extend(facts.map(|(key, value)| match etl.suffix.as_str() {
                "" => (key, value),
                suffix => (format!("{key} of `{suffix}`"), value),
            }));
        }
        if views.len() > 2 {
            rows.push(("order of sources".into(), sql::list(node.consumers())));
        }
        let item = stored
            .with([
                (Aspect::View, node.table.to_string()),
                other("sort key", sql::list(&node.sort_key)),
            ])
            .with(node.has_path.then(|| (Aspect::PathColumn, String::new())))
            .with(rows.into_iter().map(|(key, value)| (Aspect::Rows(key), value)))
            .with(storage(&node.storage));
        self.0.insert(Item::Node(name), item);
    }
}

fn other(name: &str, value: String) -> (Aspect, String) {
    (Aspect::Other(name.to_owned()), value)
}

fn scaled(of: PropertyKind, scale: Scale) -> String {
    match of == PropertyKind::Decimal && scale != Scale::DEFAULT {
        true => format!("{} of scale {}", of.as_str(), scale.0),
        false => of.as_str().into(),
    }
}

fn columns(columns: &[Located<ColumnName>]) -> String {
    sql::list(columns.iter().map(|column| &column.value))
}

fn property(property: &Property) -> Vec<(Aspect, String)> {
    let data_type = format!(
        "{}{}",
        scaled(property.kind, property.scale),
        if property.list { "[]" } else { "" }
    );
    let labels =
        property.labels.iter().map(|(number, label)| (Aspect::Label(*number), label.clone()));
    let nullable = property.nullable.then(|| (Aspect::Nullable, String::new()));
    [(Aspect::Type, data_type), other("source", origin_text(&property.origin))]
        .into_iter()
        .chain(labels)
        .chain(nullable)
        .chain(property.format.iter().map(|it| other("`format`", it.to_string())))
        .collect()
}

fn paths(table: &Hierarchy) -> String {
    let columns = sql::tuple([&table.id, &table.path, &table.version, &table.deleted]);
    format!("{}{columns}", table.table.value)
}

fn joins(joins: &[Join]) -> BTreeMap<String, String> {
    let facts = joins.iter().map(|join| {
        let pairs = join.on.iter().map(|(theirs, ours)| (&theirs.value, &ours.value));
        let on: BTreeSet<_> = pairs.map(|(a, b)| format!("{a} = {b}")).collect();
        let own =
            [("`on`".to_owned(), sql::list(on)), ("`many`".to_owned(), join.many.to_string())];
        (format!("join `{}`", join.name.value), source_text(&join.source, own))
    });
    facts.collect()
}

/// A source's facts and some more, as one.
fn source_text(of: &Source, more: impl IntoIterator<Item = (String, String)>) -> String {
    let facts = source(of).into_iter().chain(more).map(|(key, value)| format!("{key}: {value}"));
    facts.collect::<Vec<_>>().join("; ")
}

/// `optional` is left out: it changes no row that can be read.
fn source(source: &Source) -> Vec<(String, String)> {
    let replication = source.replication.as_ref();
    let watermark = replication.map(|it| {
        let preferred = it.preferred_watermark.iter().map(|column| format!("{column} or else "));
        preferred.chain([compact(it.watermark.text())]).collect()
    });
    let query = source.query.as_ref().map(|query| {
        let filter = query.traversal_path_filter.as_ref().map_or("true", |filter| filter.text());
        let rows = Select::from(sql::authored(&query.from.value)).item(&query.select.value);
        compact(&rows.filter(filter).to_string())
    });
    let tables: Vec<_> = source.tables().map(|table| table.as_str()).collect();
    let optional: BTreeSet<_> = source.optional_columns.iter().map(|it| it.as_str()).collect();
    let facts = [
        ("source", Some(tables.join(" or else "))),
        ("`optional_columns`", (!optional.is_empty()).then(|| sql::list(&optional))),
        ("query", query),
        ("scope", Some(if source.scope == Scope::Global { "global" } else { "namespaced" }.into())),
        ("`order_by`", source.order_by.as_deref().map(columns)),
        ("key", source.key.as_deref().map(columns)),
        ("version", replication.map(|it| compact(it.version.text()))),
        ("watermark", watermark),
        ("`deleted`", source.deleted.as_ref().map(|it| compact(it.text()))),
        ("replicator", (source.recognition == Recognition::Any).then(|| "recognized".into())),
        ("`where`", source.filter.as_ref().map(|it| compact(it.text()))),
        (
            "`path_from`",
            source
                .path_from
                .as_ref()
                .map(|it| format!("{} in {}", origin_text(&it.id), paths(&it.table))),
        ),
    ];
    facts.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect()
}

fn storage(storage: &Storage) -> Vec<(Aspect, String)> {
    let columns = storage.columns.iter().map(|it| {
        let default = it.default.iter().map(|default| format!("DEFAULT {}", default.text()));
        let words: Vec<_> =
            it.data_type.iter().cloned().chain(default).chain(it.codecs.clone()).collect();
        other(&format!("stored column `{}`", it.name.value), compact(&words.join(" ")))
    });
    let indexes = storage.indexes.iter().map(|it| {
        other(
            &format!("index `{}`", it.name),
            compact(&format!("{} {} {}", it.column, it.index_type, it.granularity)),
        )
    });
    let projections = storage.projections.iter().map(|projection| {
        let (name, text) = match projection {
            Projection::Reorder { name, order_by } => (name, sql::list(order_by)),
            Projection::Aggregate { name, select, group_by } => (
                name,
                [select, group_by]
                    .map(|items| sql::list(items.iter().map(|it| it.text())))
                    .join(" by "),
            ),
        };
        other(&format!("projection `{name}`"), compact(&text))
    });
    let settings = [
        ("primary key", storage.primary_key.as_ref().map(sql::list)),
        ("index granularity", storage.index_granularity.map(|it| it.to_string())),
        ("`version_only_engine`", storage.version_only_engine.then(|| "true".into())),
        ("partitioning", storage.partition_by.as_ref().map(|it| compact(it.text()))),
    ];
    let settings = settings.into_iter().filter_map(|(name, value)| Some(other(name, value?)));
    columns
        .filter(|(_, words)| !words.is_empty())
        .chain(indexes)
        .chain(projections)
        .chain(settings)
        .collect()
}
