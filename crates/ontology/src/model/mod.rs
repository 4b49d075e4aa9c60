//! The checked model. Every default is filled in, and every name in it resolves.

mod date_format;
mod metadata;
mod names;
mod node;
mod property;
mod query;
mod relationship;
mod rollup;
mod source;
mod storage;

use std::{collections::BTreeMap, sync::Arc};

pub use date_format::{DateFormat, DatePiece};
pub use metadata::*;
pub use names::*;
pub use node::*;
pub use property::*;
pub use query::*;
pub use relationship::*;
pub use rollup::*;
pub use source::*;
pub use storage::*;

use crate::Diagnostics;

#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Ontology {
    pub version: SchemaVersion,
    pub description: Option<String>,
    pub hierarchy: Option<Hierarchy>,
    pub nodes: Vec<NodeType>,
    /// Those that only node mappings name are here too.
    pub relationships: Vec<Relationship>,
    /// The default edge table is always here.
    pub edge_tables: Vec<EdgeTable>,
    pub queries: Vec<NamedQuery>,
    pub rollups: Vec<Rollup>,
    pub metadata: OntologyMetadata,
    /// See [`Self::in_first_format`].
    pub is_in_first_format: bool,
    pub(crate) files: BTreeMap<String, Vec<u8>>,
    /// The same files, decoded, by the names that locations give them.
    pub(crate) texts: BTreeMap<Arc<str>, String>,
}

impl Ontology {
    /// The files that it was read from, by relative path. [`Ontology::from_files`] takes them back.
    pub fn files(&self) -> &BTreeMap<String, Vec<u8>> {
        &self.files
    }

    /// The same with the tables that stored format 1 gave it, which readers keep until a rebuild is
    /// whole. There a column holds NULL only if its property says so, a sum is no wider than its
    /// values, and what does not fit is not counted.
    #[must_use]
    pub fn in_first_format(mut self) -> Self {
        let nodes = self.nodes.iter_mut().flat_map(|it| &mut it.properties);
        let edges = self.relationships.iter_mut().flat_map(|it| &mut it.properties);
        nodes.chain(edges).for_each(|it| it.nullable &= it.says_nullable == Some(true));
        Self { is_in_first_format: true, ..self }
    }

    /// Puts findings about it in the order of its files, and gives them the lines that they point at.
    pub fn quote(&self, found: &mut Diagnostics) {
        found.sort();
        for (file, text) in &self.texts {
            found.quote(file, text);
        }
    }

    pub fn node(&self, name: &str) -> Option<&NodeType> {
        self.nodes.iter().find(|node| node.name.as_str() == name)
    }

    pub fn relationship(&self, name: &str) -> Option<&Relationship> {
        self.relationships.iter().find(|relationship| relationship.name.as_str() == name)
    }

    pub fn rollup(&self, name: &str) -> Option<&Rollup> {
        self.rollups.iter().find(|rollup| rollup.name == name)
    }

    pub fn query(&self, name: &str) -> Option<&NamedQuery> {
        self.queries.iter().find(|query| query.name == name)
    }
}
