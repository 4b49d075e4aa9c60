//! The queries of an export. They read only the views, so any reader can run them.
//!
//! Ids are matched by joins and never by `IN`, whose set cannot spill to disk.

mod field;
mod prefix;

use ontograph_ontology::{NodeType, Ontology, Property, PropertyKind, Relationship, TableName};
use sql::{Join, JoinKind, Query, Select, union};

use crate::schema::{EDGE_KEY, PATH, stored_properties};

pub use field::Field;
pub use prefix::{InvalidPrefix, PathPrefix};

const ID: &str = "id";
const ENDS: [&str; 2] = ["source", "target"];

/// The part of a graph that is exported. Its `typed` queries return each property in its own type.
/// Its `text` queries and its counts return only text.
#[derive(Debug, Clone, Copy)]
pub struct ExportScope<'a> {
    pub ontology: &'a Ontology,
    pub database: &'a str,
    pub prefix: Option<&'a PathPrefix>,
    pub omits_admin_only: bool,
}

impl ExportScope<'_> {
    /// `id` comes first.
    pub fn node_fields(&self, node: &NodeType) -> Vec<Field> {
        let properties = self.shown(&node.properties).filter(|it| ![ID, PATH].contains(&&*it.name));
        let path = node.has_path.then(|| Field::new(PATH, PropertyKind::String));
        [Field::new(ID, PropertyKind::Int64)].into_iter().chain(properties).chain(path).collect()
    }

    /// What an edge holds besides its kind and its ends.
    pub fn edge_fields(&self, relationship: &Relationship) -> Vec<Field> {
        let path = Field::new(PATH, PropertyKind::String);
        self.shown(&relationship.properties).chain(edge_id(relationship)).chain([path]).collect()
    }

    pub fn count_nodes(&self, node: &NodeType) -> Select {
        self.nodes(node, &[Field::new(ID, PropertyKind::Int64)]).item("toString(count())")
    }

    /// A row for each pair of types that it links: the source's, the target's, and how many edges.
    pub fn count_edges(&self, relationship: &Relationship) -> Select {
        self.under_prefix(&relationship.view)
            .items(["source_kind", "target_kind", "toString(count())"])
            .group_by(["source_kind", "target_kind"])
            .order_by(["source_kind", "target_kind"])
    }

    pub fn typed_nodes(&self, node: &NodeType) -> Select {
        let fields = self.node_fields(node);
        self.nodes(node, &fields).items(fields.iter().map(Field::typed))
    }

    pub fn text_nodes(&self, node: &NodeType) -> Select {
        let fields = self.node_fields(node);
        self.nodes(node, &fields).items(fields.iter().map(Field::text))
    }

    /// The columns of its view, dangling edges included.
    pub fn typed_edges(&self, relationship: &Relationship) -> Select {
        let fields = self.edge_columns(relationship);
        let rows = self.under_prefix(&relationship.view).items(names(&fields));
        over(rows).items(fields.iter().map(Field::typed))
    }

    /// The edges from one node type to another: the ids of both ends, then [`Self::edge_fields`].
    /// An id is NULL if the export has no such node.
    pub fn text_edges(&self, relationship: &Relationship, ends: [&NodeType; 2]) -> Select {
        let fields = self.edge_fields(relationship);
        let kinds = ENDS.iter().zip(ends);
        let rows = self
            .under_prefix(&relationship.view)
            .items(ENDS.map(|end| format!("toInt64({end}_id) AS _og_{end}_id")))
            .items(names(&fields))
            .filters(kinds.map(|(end, it)| format!("{end}_kind = {}", sql::text(&it.name.value))));
        let mut edges = over(rows);
        for (end, node) in ENDS.iter().zip(ends) {
            // A global node is exported because this edge touches it, whatever the node's path.
            let nodes = if !node.is_placed_by_path() {
                self.view(&node.table)
            } else {
                self.under_prefix(&node.table)
            };
            let nodes = nodes
                .named(format!("toInt64({ID})"), format!("_og_{end}"))
                .named(true, format!("_og_has_{end}"));
            let join = Join::new(JoinKind::LeftAny, nodes, format!("_og_{end}s"));
            edges = edges
                .item(format!("if(_og_has_{end}, toString(_og_{end}_id), NULL)"))
                .join(join.on(format!("_og_{end}_id = _og_{end}")));
        }
        edges.items(fields.iter().map(Field::text))
    }

    /// A row for each type, which changes with any value that is exported and with no other.
    /// `None` if there are no types.
    pub fn checksums(&self) -> Option<Query> {
        let nodes = self.ontology.nodes.iter().map(|node| {
            let fields = self.node_fields(node);
            (self.nodes(node, &fields), fields)
        });
        let edges = self.ontology.relationships.iter().map(|relationship| {
            let fields = self.edge_columns(relationship);
            (over(self.under_prefix(&relationship.view).items(names(&fields))), fields)
        });
        let sums = nodes.chain(edges).enumerate().map(|(at, (rows, fields))| {
            // As text, NULL differs from every value, and no value runs into the next.
            let hash = format!("sipHash64(toString(tuple({})))", sql::list(names(&fields)));
            rows.named(format!("toString(({at}, count(), sum({hash})))"), "_og_checksum")
        });
        sql::try_union(sums)
    }

    fn edge_columns(&self, relationship: &Relationship) -> Vec<Field> {
        let key = EDGE_KEY.map(|name| match name.ends_with("_id") {
            true => Field::new(name, PropertyKind::Int64),
            false => Field::new(name, PropertyKind::String),
        });
        key.into_iter()
            .chain(self.shown(&relationship.properties))
            .chain(edge_id(relationship))
            .collect()
    }

    fn shown(&self, properties: &[Property]) -> impl Iterator<Item = Field> {
        let is_shown = |property: &&Property| !(self.omits_admin_only && property.admin_only);
        stored_properties(properties).filter(is_shown).map(Field::of)
    }

    /// Under a prefix, a global node is exported if an edge under that prefix touches it.
    fn nodes(&self, node: &NodeType, fields: &[Field]) -> Select {
        if self.prefix.is_none() || node.is_placed_by_path() {
            return over(self.under_prefix(&node.table).items(names(fields)));
        }
        let kind = sql::text(&node.name.value);
        let ends = self.ontology.edge_tables.iter().flat_map(|table| {
            ENDS.map(|end| {
                self.under_prefix(&table.name)
                    .named(format!("toInt64({end}_id)"), "_og_end")
                    .filter(format!("{end}_kind = {kind}"))
            })
        });
        let ends = Select::from(union(ends)).item("_og_end").group_by(["_og_end"]);
        let rows = self.view(&node.table).items(names(fields));
        over(rows.named(format!("toInt64({ID})"), "_og_id"))
            .join(Join::new(JoinKind::LeftSemi, ends, "_og_ends").on("_og_id = _og_end"))
    }

    fn view(&self, view: &TableName) -> Select {
        Select::from(sql::table(self.database, view))
    }

    fn under_prefix(&self, view: &TableName) -> Select {
        self.view(view).filters(self.prefix.map(|it| it.holds(PATH)))
    }
}

fn edge_id(relationship: &Relationship) -> Option<Field> {
    relationship.has_edge_id().then(|| Field::new(Relationship::EDGE_ID, PropertyKind::Int64))
}

fn names(fields: &[Field]) -> impl Iterator<Item = String> {
    fields.iter().map(|field| sql::name(&field.name))
}

/// Filters stay in the inner query, where no converted column's alias hides the stored one.
fn over(rows: Select) -> Select {
    Select::from(rows.aliased("_og_rows"))
}
