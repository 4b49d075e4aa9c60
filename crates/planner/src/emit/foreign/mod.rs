//! Rows that others write: the nodes of a type without a source, and the edges of a variant that no
//! mapping or join table yields. They cannot be built again, so they are [copied](ForeignCopy) from
//! one build's tables to the next.

mod copy;
mod values;

use ontograph_ontology::{
    NodeName, NodeType, Ontology, Property, Relationship, TableName, other_name,
};
use sql::{Query, Select, TableRef};

use crate::lake::Columns;
use crate::names::layout::Layout;
use crate::schema::edge_kinds::foreign_pairs;
use crate::schema::{EDGE_KEY, Table, edge_table, node_table, property_column, stored_properties};

pub use copy::{ForeignCopy, Side, seen_table};

/// The rows that others write of one node type or relationship.
#[derive(Debug, Clone)]
pub struct Foreign<'a> {
    pub name: &'a str,
    /// The view of the table that holds them.
    pub view: &'a TableName,
    ontology: &'a Ontology,
    kind: Kind<'a>,
}

#[derive(Debug, Clone)]
enum Kind<'a> {
    Nodes(&'a NodeType),
    /// The edges of these variants, or with none listed all edges of the relationship.
    Edges(&'a Relationship, Vec<(NodeName, NodeName)>),
}

/// For each kind of foreign rows whose view has a `table`, a `digest` that changes when such rows are
/// written to that table, or removed from it.
pub fn parts(ontology: &Ontology, table: impl Fn(&TableName) -> Option<TableRef>) -> Option<Query> {
    sql::try_union(Foreign::all(ontology).iter().filter_map(|rows| {
        let parts = Select::from(table(rows.view)?).item("_part").named("count()", "_og_rows");
        let parts = Select::from(parts.filter(rows.condition()).group_by(["_part"]));
        Some(parts.named("toString(sum(cityHash64(_part, _og_rows)))", "digest"))
    }))
}

impl<'a> Foreign<'a> {
    pub fn all(ontology: &'a Ontology) -> Vec<Self> {
        let nodes = ontology.nodes.iter().filter(|node| node.etl.is_empty());
        let rows = |name, view, kind| Self { name, view, ontology, kind };
        let nodes = nodes.map(|it| rows(it.name.as_str(), &it.table, Kind::Nodes(it)));
        let edges = ontology.relationships.iter().filter_map(|it| {
            Some(rows(it.name.as_str(), &it.table, Kind::Edges(it, foreign_pairs(ontology, it)?)))
        });
        nodes.chain(edges).collect()
    }

    /// The same rows in another ontology, unless a source fills them there. They are found by their
    /// name, by `renamed_from`, or by a node type's view.
    pub fn counterpart<'b>(&self, other: &'b Ontology) -> Option<Foreign<'b>> {
        let name = match &self.kind {
            Kind::Nodes(node) => renamed(node.name.as_str(), self.ontology, other)?,
            Kind::Edges(..) => self.relationship_in(other),
        };
        Foreign::all(other).into_iter().find(|it| it.name == name && it.is_node() == self.is_node())
    }

    /// Selects as `rows` how many of those in `table` none of the `successors` would keep.
    pub fn count_without_place(&self, table: &TableRef, successors: &[&Ontology]) -> Select {
        let counterparts = successors.iter().filter_map(|later| self.counterpart(later));
        let kept = counterparts.map(|other| other.condition_in(self.ontology));
        self.count(table).filters(kept.map(|kept| format!("NOT ({kept})")))
    }

    /// The `stored` columns of `table` that none of the `successors` has, each with a query that
    /// selects as `rows` how many have a value in it.
    pub fn count_stranded<'b>(
        &self,
        table: &TableRef,
        stored: &'b Columns,
        layout: &Layout,
        successors: &[&Ontology],
    ) -> Vec<(&'b str, Select)> {
        let names = |rows: &Foreign<'_>| rows.columns(&rows.table(layout), self);
        let successors = successors.iter().filter_map(|later| self.counterpart(later));
        let places: Vec<_> = successors.flat_map(|it| names(&it)).map(|(name, _)| name).collect();
        let (own, planned) = (names(self), self.table(layout).columns);
        let is_stranded = |column: &&String| match own.iter().find(|it| it.1 == **column) {
            Some((name, _)) => !places.contains(name),
            // Someone has added it to the table.
            None => planned.iter().all(|it| it.name != **column),
        };
        let count = |column: &String| {
            // A copy fills the tenant column with its type's default.
            let value = match self.tenant_column() == Some(column) {
                true => format!("assumeNotNull({})", sql::name(column)),
                false => sql::name(column),
            };
            let empty = format!("defaultValueOfArgumentType({value})");
            self.count(table)
                .filter(format!("toString(tuple({value})) != toString(tuple({empty}))"))
        };
        let stranded = stored.keys().filter(|_| !places.is_empty()).filter(is_stranded);
        stranded.map(|column| (column.as_str(), count(column))).collect()
    }

    fn count(&self, table: &TableRef) -> Select {
        let rows = Select::from_final(table.clone()).named("count()", "rows");
        rows.filter("NOT _deleted").filter(self.condition())
    }

    fn tenant_column(&self) -> Option<&String> {
        let Kind::Nodes(node) = &self.kind else { return None };
        node.metadata.tenant_column.as_ref()
    }

    /// Whether its rows have come from `before` with a NULL tenant that did not mean everyone
    /// there.
    pub fn inherits_null_tenants(&self, before: &Ontology) -> bool {
        let Some((name, rows)) = self.tenant_column().zip(self.counterpart(before)) else {
            return false;
        };
        let (name, Kind::Nodes(old)) = (self.property_in(name, &rows), &rows.kind) else {
            return false;
        };
        let was_shared = match &old.metadata.tenant_column {
            Some(column) => column == name && old.shares_null_tenant(),
            None => old.metadata.shared,
        };
        !was_shared && old.properties.iter().any(|it| it.name.as_str() == name && it.nullable)
    }

    pub fn is_node(&self) -> bool {
        matches!(self.kind, Kind::Nodes(_))
    }

    /// The condition that picks these rows in their table.
    pub(crate) fn condition(&self) -> String {
        self.condition_in(self.ontology)
    }

    /// Picks the rows of any of `all` in the table of `view`, if it holds some.
    pub(crate) fn any_in(all: &[Self], view: &TableName) -> Option<String> {
        let own = all.iter().filter(|it| it.view == view).map(|it| format!("({})", it.condition()));
        own.reduce(|first, second| format!("{first} OR {second}"))
    }

    /// As [`Self::condition`], with the names that `ontology` has.
    fn condition_in(&self, ontology: &Ontology) -> String {
        let Kind::Edges(_, pairs) = &self.kind else { return "true".into() };
        let name = |it: &NodeName| {
            sql::text(renamed(it.as_str(), self.ontology, ontology).unwrap_or(it.as_str()))
        };
        let of_kind = format!("relationship_kind = {}", sql::text(self.relationship_in(ontology)));
        match sql::list(pairs.iter().map(|(from, to)| format!("({}, {})", name(from), name(to)))) {
            pairs if pairs.is_empty() => of_kind,
            pairs => format!("{of_kind} AND (source_kind, target_kind) IN [{pairs}]"),
        }
    }

    fn table(&self, layout: &Layout) -> Table {
        match &self.kind {
            Kind::Nodes(node) => node_table(node, layout),
            Kind::Edges(..) => {
                let edges = self.ontology.edge_tables.iter().find(|it| it.name == *self.view);
                edges.map(|it| edge_table(self.ontology, it, layout)).unwrap_or_default()
            }
        }
    }

    /// What their relationship is called in `other`.
    fn relationship_in<'b>(&'b self, other: &'b Ontology) -> &'b str {
        let ours = (self.ontology, self.ontology.relationships.as_slice());
        other_name(self.name, ours, (other, &other.relationships)).unwrap_or(self.name)
    }

    /// What one of their properties is called in their counterpart.
    fn property_in<'b>(&self, name: &'b str, other: &Foreign<'b>) -> &'b str {
        let ours = (self.ontology, self.properties());
        other_name(name, ours, (other.ontology, other.properties())).unwrap_or(name)
    }

    fn properties(&self) -> &'a [Property] {
        match self.kind {
            Kind::Nodes(node) => &node.properties,
            Kind::Edges(relationship, _) => &relationship.properties,
        }
    }

    /// Each of their columns, after the name under which `reader`, their counterpart, knows it.
    fn columns(&self, table: &Table, reader: &Foreign<'_>) -> Vec<(String, String)> {
        let same = |name: &str| (name.to_owned(), name.to_owned());
        let known_as = |name: &str| self.property_in(name, reader).to_owned();
        let Kind::Edges(relationship, _) = &self.kind else {
            return table.columns.iter().map(|it| (known_as(&it.name), it.name.clone())).collect();
        };
        let properties = stored_properties(&relationship.properties).map(|it| {
            (known_as(it.name.as_str()), property_column(self.ontology, relationship, it))
        });
        let mut columns: Vec<_> = EDGE_KEY.into_iter().map(same).chain(properties).collect();
        let tuned = self.ontology.edge_tables.iter().filter(|it| it.name == *self.view);
        let tuned = tuned.flat_map(|it| &it.storage.columns).map(|it| it.name.as_str());
        for name in tuned.chain(crate::schema::STAMP) {
            if columns.iter().all(|(other, column)| other != name && column != name) {
                columns.push(same(name));
            }
        }
        columns
    }
}

/// What a node type of `old` is called in `new`: the same, what `renamed_from` says, or else as the new
/// type with its view.
fn renamed<'a>(name: &str, old: &Ontology, new: &'a Ontology) -> Option<&'a str> {
    let view = &old.node(name)?.table;
    let (ours, theirs) = ((old, old.nodes.as_slice()), (new, new.nodes.as_slice()));
    let is_successor = |it: &&NodeType| {
        let name = it.name.as_str();
        it.table == *view && old.node(name).is_none() && other_name(name, theirs, ours).is_none()
    };
    let said = new.node(name).map(|it| it.name.as_str()).or_else(|| other_name(name, ours, theirs));
    said.or_else(|| new.nodes.iter().find(is_successor).map(|it| it.name.as_str()))
}
