//! Writes a graph as Parquet, as CSV for Neo4j, or as GraphML.
//!
//! ```text
//! views --one query at a time--> a hidden folder --one rename--> the destination
//! ```

mod copy;
mod error;
mod graphml;
mod names;
mod neo4j;
mod source;
mod staging;
mod text;

use std::path::Path;

use ontograph_ontology::Ontology;
use ontograph_planner::Excerpt;
pub use ontograph_planner::{InvalidPrefix, PathPrefix};
use ontograph_warehouse::Warehouse;

use crate::Kind;
use copy::Copier;
pub use error::Error;
use graphml::GraphMl;
use neo4j::Neo4j;
use source::Source;
use staging::Staging;
use text::TextFormat;

/// Exports what its warehouse's user can see. It needs only `SELECT` on the views, and takes no
/// lease, so what it reads while a run writes is no snapshot.
#[derive(Debug, Clone)]
#[must_use]
pub struct Exporter<'a> {
    warehouse: &'a Warehouse,
    excerpt: Excerpt<'a>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// A folder, with a file for each node type and relationship.
    Parquet,
    /// The same in CSV, with a script that runs `neo4j-admin`.
    Neo4j,
    /// One file.
    GraphMl,
}

#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Progress<'a> {
    /// The node type or relationship that is being written.
    pub name: &'a str,
    /// How many of those are written, and how many there are.
    pub done: u64,
    pub total: u64,
    /// Written so far, in all files.
    pub bytes: u64,
}

#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Report {
    /// The node types, then the relationships.
    pub types: Vec<Exported>,
    /// Texts in which a character that the format cannot hold is spelled like `\u{1b}`.
    pub respelled: u64,
    /// For Neo4j: what imports the files, from a shell in their folder.
    pub import_command: Option<String>,
}

/// A node type or a relationship.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Exported {
    pub kind: Kind,
    pub name: String,
    pub rows: u64,
    /// Edges left out, since the export lacks one of their ends. `None` for nodes and for Parquet.
    pub dangling: Option<u64>,
    /// Its path within the destination, if that is a folder.
    pub file: Option<String>,
}

impl<'a> Exporter<'a> {
    /// For the whole graph in `database`.
    pub fn new(warehouse: &'a Warehouse, ontology: &'a Ontology, database: &'a str) -> Self {
        let excerpt = Excerpt { ontology, database, prefix: None, omits_admin_only: false };
        Self { warehouse, excerpt }
    }

    /// Only the nodes and edges under a path, and the global nodes that those edges touch.
    pub fn under(mut self, prefix: &'a PathPrefix) -> Self {
        self.excerpt.prefix = Some(prefix);
        self
    }

    /// For a tenant's reader, which the server would refuse those properties.
    pub fn without_admin_only(mut self) -> Self {
        self.excerpt.omits_admin_only = true;
        self
    }

    /// Creates `destination`, which must not exist. If this fails or is dropped, it leaves nothing.
    pub async fn write(
        &self,
        format: Format,
        destination: &Path,
        progress: &(dyn Fn(Progress<'_>) + Sync),
    ) -> Result<Report, Error> {
        let staging = Staging::beside(destination)?;
        let source = Source { warehouse: self.warehouse, database: self.excerpt.database };
        let copier = Copier::new(self.excerpt, source, &staging, progress);
        match format {
            Format::Parquet => {
                let types = copier.parquet().await?;
                staging.publish_folder()?;
                Ok(Report { types, ..Report::default() })
            }
            Format::Neo4j => {
                let mut neo4j = Neo4j::default();
                let types = copier.text(&mut neo4j).await?;
                let command = neo4j::command(&types);
                let mut script = staging.create(neo4j::SCRIPT).await?;
                script.write(neo4j::script(&command).as_bytes()).await?;
                script.finish().await?;
                staging.publish_folder()?;
                Ok(Report { types, respelled: neo4j.respelled(), import_command: Some(command) })
            }
            Format::GraphMl => {
                let properties = self.excerpt.ontology.nodes.iter().flat_map(|it| &it.properties);
                let mut graphml = GraphMl::new(properties.map(|it| it.name.as_str()));
                let mut types = copier.text(&mut graphml).await?;
                let parts: Vec<_> = types.iter_mut().filter_map(|it| it.file.take()).collect();
                staging.publish_joined(graphml.head(), &parts, graphml::TAIL).await?;
                Ok(Report { types, respelled: graphml.respelled(), import_command: None })
            }
        }
    }
}
