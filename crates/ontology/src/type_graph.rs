//! The graph of types: node types, linked by the variants of relationships.

use std::collections::HashMap;

use petgraph::{
    Direction,
    graph::{DiGraph, NodeIndex},
    visit::{Bfs, EdgeRef},
};

use crate::{NodeType, Ontology, Relationship};

#[derive(Debug)]
pub struct TypeGraph<'a> {
    graph: DiGraph<&'a NodeType, &'a Relationship>,
    indexes: HashMap<&'a str, NodeIndex>,
}

/// One variant of a relationship.
#[derive(Debug, Clone, Copy)]
pub struct Link<'a> {
    pub from: &'a NodeType,
    pub relationship: &'a Relationship,
    pub to: &'a NodeType,
}

impl<'a> TypeGraph<'a> {
    pub fn of(ontology: &'a Ontology) -> Self {
        let mut graph = DiGraph::new();
        let indexes: HashMap<_, _> =
            ontology.nodes.iter().map(|node| (node.name.as_str(), graph.add_node(node))).collect();
        for relationship in &ontology.relationships {
            for variant in &relationship.variants {
                let ends = indexes.get(variant.from.as_str()).zip(indexes.get(variant.to.as_str()));
                if let Some((from, to)) = ends {
                    graph.add_edge(*from, *to, relationship);
                }
            }
        }
        Self { graph, indexes }
    }

    pub fn links(&self) -> Vec<Link<'a>> {
        self.graph.edge_references().map(|edge| self.link(edge)).collect()
    }

    pub fn outgoing(&self, node: &str) -> Vec<Link<'a>> {
        self.adjacent(node, Direction::Outgoing)
    }

    pub fn incoming(&self, node: &str) -> Vec<Link<'a>> {
        self.adjacent(node, Direction::Incoming)
    }

    /// `node` and the types that outgoing edges lead to from it, the nearest first.
    pub fn reachable(&self, node: &str) -> Vec<&'a NodeType> {
        let Some(start) = self.indexes.get(node) else { return Vec::new() };
        let mut search = Bfs::new(&self.graph, *start);
        std::iter::from_fn(|| search.next(&self.graph)).map(|index| self.graph[index]).collect()
    }

    fn adjacent(&self, node: &str, direction: Direction) -> Vec<Link<'a>> {
        let Some(index) = self.indexes.get(node) else { return Vec::new() };
        let mut edges: Vec<_> = self.graph.edges_directed(*index, direction).collect();
        edges.sort_by_key(EdgeRef::id);
        edges.into_iter().map(|edge| self.link(edge)).collect()
    }

    fn link(&self, edge: impl EdgeRef<NodeId = NodeIndex, Weight = &'a Relationship>) -> Link<'a> {
        let (from, to) = (self.graph[edge.source()], self.graph[edge.target()]);
        Link { from, relationship: edge.weight(), to }
    }
}
