//! The graph that a scenario has built.

use ontograph_ontology::{NodeType, Ontology};
use ontograph_warehouse::Warehouse;

use crate::{Cause, failure::unknown};

pub(crate) struct Graph<'a> {
    pub warehouse: &'a Warehouse,
    pub database: &'a str,
    pub ontology: &'a Ontology,
}

impl Graph<'_> {
    pub fn node(&self, name: &str) -> Result<&NodeType, Cause> {
        let known = self.ontology.nodes.iter().map(|node| node.name.as_str());
        self.ontology.node(name).ok_or_else(|| unknown("node type", name, known))
    }
}
