//! Writes a graph as Parquet, as CSV for Neo4j, or as GraphML.
//!
//! ```text
//! views --one query at a time--> a hidden folder --one rename, if no view changed--> the destination
//! ```

mod copy;
mod error;
mod graphml;
mod names;
mod neo4j;
mod source;
mod staging;
mod state;
mod text;

use std::path::Path;

use ontograph_ontology::Ontology;
use ontograph_planner::ExportScope;
use ontograph_warehouse::Warehouse;

use crate::{Kind, Pause};
use copy::Copier;
use graphml::GraphMl;
use neo4j::Neo4j;
use source::Source;
use staging::Staging;
use text::TextFormat;

pub use ontograph_planner::{InvalidPrefix, PathPrefix};

pub use error::Error;

const TRIES: u32 = 3;

/// Exports what its warehouse's user can see. It needs only `SELECT` on the views, and takes no
/// lease. A checksum before and after shows whether a run has changed what it read.
#[derive(Debug, Clone)]
#[must_use]
pub struct Exporter<'a> {
    warehouse: &'a Warehouse,
    scope: ExportScope<'a>,
    allows_mixed: bool,
    pause: Option<Pause>,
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
    /// The graph changed while it was read. Only [`Exporter::allowing_mixed`] lets that pass.
    pub is_mixed: bool,
    /// A run was unfinished or had failed throughout, as far as the user can see.
    pub is_half_updated: bool,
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
        let scope = ExportScope { ontology, database, prefix: None, omits_admin_only: false };
        Self { warehouse, scope, allows_mixed: false, pause: None }
    }

    /// Only the nodes and edges under a path, and the global nodes that those edges touch.
    pub fn under(mut self, prefix: &'a PathPrefix) -> Self {
        self.scope.prefix = Some(prefix);
        self
    }

    /// For a tenant's reader, which the server would refuse those properties.
    pub fn without_admin_only(mut self) -> Self {
        self.scope.omits_admin_only = true;
        self
    }

    /// Keeps what it has written even if the graph changed meanwhile. See [`Report::is_mixed`].
    pub fn allowing_mixed(mut self) -> Self {
        self.allows_mixed = true;
        self
    }

    /// For an export within [`Indexer::pausing_runs`](crate::Indexer::pausing_runs), whose own
    /// lease would look like an unfinished run.
    pub fn during(mut self, pause: Pause) -> Self {
        self.pause = Some(pause);
        self
    }

    /// Creates `destination`, which must not exist. If this fails or is dropped, it leaves nothing.
    /// It starts again if the graph changes meanwhile, and fails after three tries.
    pub async fn write(
        &self,
        format: Format,
        destination: &Path,
        progress: &(dyn Fn(Progress<'_>) + Sync),
    ) -> Result<Report, Error> {
        let source = Source { warehouse: self.warehouse, database: self.scope.database };
        for _ in 0..TRIES {
            let staging = Staging::beside(destination)?;
            let before = state::checksums(source, self.scope).await?;
            // If no run is unfinished at some moment between two equal checksums, the export is
            // whole.
            let run = state::unfinished_run(source).await?;
            let copier = Copier::new(self.scope, source, &staging, progress);
            let (mut report, head) = self.copy(format, copier, &staging).await?;
            report.is_half_updated = match (self.pause, run) {
                (Some(pause), _) => pause.follows_unfinished_run,
                (None, Some(run)) => run.lasts_until(state::unfinished_run(source).await?),
                (None, None) => false,
            };
            report.is_mixed = state::checksums(source, self.scope).await? != before;
            if report.is_mixed && !self.allows_mixed {
                continue;
            }
            match head {
                Some(head) => {
                    let parts: Vec<_> =
                        report.types.iter_mut().filter_map(|it| it.file.take()).collect();
                    staging.publish_joined(head, &parts, graphml::TAIL).await?;
                }
                None => staging.publish_folder()?,
            }
            return Ok(report);
        }
        Err(Error::KeptChanging { tries: TRIES })
    }

    /// For GraphML it also returns the head of the one file that the parts are joined into.
    async fn copy(
        &self,
        format: Format,
        copier: Copier<'_>,
        staging: &Staging,
    ) -> Result<(Report, Option<String>), Error> {
        let (mut report, mut head) = (Report::default(), None);
        match format {
            Format::Parquet => report.types = copier.parquet().await?,
            Format::Neo4j => {
                let mut neo4j = Neo4j::default();
                report.types = copier.text(&mut neo4j).await?;
                let command = neo4j::command(&report.types);
                let mut script = staging.create(neo4j::SCRIPT).await?;
                script.write(neo4j::script(&command).as_bytes()).await?;
                script.finish().await?;
                (report.respelled, report.import_command) = (neo4j.respelled(), Some(command));
            }
            Format::GraphMl => {
                let properties = self.scope.ontology.nodes.iter().flat_map(|it| &it.properties);
                let mut graphml = GraphMl::new(properties.map(|it| it.name.as_str()));
                report.types = copier.text(&mut graphml).await?;
                (report.respelled, head) = (graphml.respelled(), Some(graphml.head()));
            }
        }
        Ok((report, head))
    }
}
