//! The graph that a scenario has built.

use ontograph_indexer::Tenant;
use ontograph_ontology::{NodeType, Ontology};
use ontograph_warehouse::Warehouse;

use crate::{Cause, failure::unknown};

#[derive(Clone, Copy)]
pub(crate) struct Graph<'a> {
    /// Sees every row.
    pub owner: &'a Warehouse,
    /// The tenant if there is one, or else the owner.
    pub reader: &'a Warehouse,
    pub tenant: Option<&'a Tenant>,
    pub database: &'a str,
    pub ontology: &'a Ontology,
}

impl Graph<'_> {
    pub fn as_owner(&self) -> Self {
        Self { reader: self.owner, tenant: None, ..*self }
    }

    pub fn node(&self, name: &str) -> Result<&NodeType, Cause> {
        let known = self.ontology.nodes.iter().map(|node| node.name.as_str());
        self.ontology.node(name).ok_or_else(|| unknown("node type", name, known))
    }
}
