//! Copies each node type and relationship from the server into a file.
//!
//! Edges are read before nodes. A concurrent run mostly adds rows, so in the other order a new edge
//! could refer to a node that the export has missed.

use ontograph_ontology::{NodeType, Relationship};
use ontograph_planner::ExportScope;
use serde_json::Value;

use super::error::unexpected_rows;
use super::source::Source;
use super::staging::{StagedFile, Staging};
use super::text::{NodeId, TextFormat};
use super::{Error, Exported, Kind, Progress, names};

pub(super) struct Copier<'a> {
    scope: ExportScope<'a>,
    source: Source<'a>,
    staging: &'a Staging,
    listener: &'a (dyn Fn(Progress<'_>) + Sync),
    progress: Progress<'a>,
}

#[derive(Clone, Copy)]
enum GraphType<'a> {
    Nodes(&'a NodeType),
    Edges(&'a Relationship),
}

impl<'a> Copier<'a> {
    pub fn new(
        scope: ExportScope<'a>,
        source: Source<'a>,
        staging: &'a Staging,
        listener: &'a (dyn Fn(Progress<'_>) + Sync),
    ) -> Self {
        let total = (scope.ontology.nodes.len() + scope.ontology.relationships.len()) as u64;
        let progress = Progress { name: "", done: 0, total, bytes: 0 };
        Self { scope, source, staging, listener, progress }
    }

    /// ClickHouse writes the files, and we only count their rows.
    pub async fn parquet(mut self) -> Result<Vec<Exported>, Error> {
        let mut types = Vec::new();
        for (graph_type, name) in self.graph_types("parquet") {
            let mut file = self.begin(graph_type, &name).await?;
            let (count, query) = match graph_type {
                GraphType::Nodes(it) => (self.scope.count_nodes(it), self.scope.typed_nodes(it)),
                GraphType::Edges(it) => (self.scope.count_edges(it), self.scope.typed_edges(it)),
            };
            let counts: Vec<Vec<String>> = self.source.all(&count).await?;
            let counts = counts.iter().filter_map(|row| row.last());
            let rows = counts.map(|count| number(count)).sum::<Result<_, _>>()?;
            let mut chunks = self.source.chunks(&query, "Parquet").await?;
            while let Some(chunk) = chunks.next().await? {
                self.write(&mut file, &chunk).await?;
            }
            types.push(self.finish(graph_type, file, name, rows, None).await?);
        }
        Ok(nodes_first(types))
    }

    pub async fn text<F: TextFormat>(mut self, format: &mut F) -> Result<Vec<Exported>, Error> {
        let mut types = Vec::new();
        for (graph_type, name) in self.graph_types(F::EXTENSION) {
            let mut file = self.begin(graph_type, &name).await?;
            let (rows, dangling) = match graph_type {
                GraphType::Nodes(node) => (self.nodes(node, format, &mut file).await?, None),
                GraphType::Edges(relationship) => {
                    let (rows, dangling) = self.edges(relationship, format, &mut file).await?;
                    (rows, Some(dangling))
                }
            };
            types.push(self.finish(graph_type, file, name, rows, dangling).await?);
        }
        Ok(nodes_first(types))
    }

    /// Returns how many it wrote.
    async fn nodes(
        &mut self,
        node: &NodeType,
        format: &mut impl TextFormat,
        file: &mut StagedFile<'_>,
    ) -> Result<u64, Error> {
        let (kind, mut out, mut written) = (node.name.as_str(), String::new(), 0);
        format.begin_nodes(kind, &self.scope.node_fields(node), &mut out);
        self.drain(file, &mut out).await?;
        let mut rows = self.source.rows(&self.scope.text_nodes(node)).await?;
        while let Some(rows) = rows.next::<Vec<Value>>().await? {
            for row in &rows {
                let id = row.first().and_then(Value::as_str);
                let id = id.ok_or_else(|| unexpected_rows("a node has no id"))?;
                format.node(NodeId { kind, id }, row, &mut out);
                written += 1;
            }
            self.drain(file, &mut out).await?;
        }
        Ok(written)
    }

    /// Returns how many it wrote, and how many it left out.
    async fn edges(
        &mut self,
        relationship: &Relationship,
        format: &mut impl TextFormat,
        file: &mut StagedFile<'_>,
    ) -> Result<(u64, u64), Error> {
        let (scope, mut out, mut written, mut dangling) = (self.scope, String::new(), 0, 0);
        format.begin_edges(relationship.name.as_str(), &scope.edge_fields(relationship), &mut out);
        self.drain(file, &mut out).await?;
        // The pairs come from the data, since a mapping can yield edges outside the variants.
        let pairs: Vec<[String; 3]> = self.source.all(&scope.count_edges(relationship)).await?;
        for [from, to, count] in &pairs {
            let [Some(source), Some(target)] = [from, to].map(|it| scope.ontology.node(it)) else {
                dangling += number(count)?;
                continue;
            };
            let query = scope.text_edges(relationship, [source, target]);
            let mut rows = self.source.rows(&query).await?;
            while let Some(rows) = rows.next::<Vec<Value>>().await? {
                for row in &rows {
                    if let [Value::String(source), Value::String(target), values @ ..] = &row[..] {
                        let ends = [(from, source), (to, target)];
                        format.edge(ends.map(|(kind, id)| NodeId { kind, id }), values, &mut out);
                        written += 1;
                    } else {
                        dangling += 1;
                    }
                }
                self.drain(file, &mut out).await?;
            }
        }
        Ok((written, dangling))
    }

    /// Each with the name of its file.
    fn graph_types(&self, extension: &str) -> Vec<(GraphType<'a>, String)> {
        let ontology = self.scope.ontology;
        let in_folder = |folder: &str, graph_types: Vec<GraphType<'a>>| {
            let stems = names::stems(graph_types.iter().map(|it| it.name()));
            let files = stems.iter().map(|stem| format!("{folder}/{stem}.{extension}"));
            graph_types.into_iter().zip(files).collect::<Vec<_>>()
        };
        let edges =
            in_folder("edges", ontology.relationships.iter().map(GraphType::Edges).collect());
        [edges, in_folder("nodes", ontology.nodes.iter().map(GraphType::Nodes).collect())].concat()
    }

    async fn begin(
        &mut self,
        graph_type: GraphType<'a>,
        name: &str,
    ) -> Result<StagedFile<'a>, Error> {
        self.progress.name = graph_type.name();
        (self.listener)(self.progress);
        self.staging.create(name).await
    }

    async fn write(&mut self, file: &mut StagedFile<'_>, bytes: &[u8]) -> Result<(), Error> {
        file.write(bytes).await?;
        self.progress.bytes += bytes.len() as u64;
        (self.listener)(self.progress);
        Ok(())
    }

    async fn drain(&mut self, file: &mut StagedFile<'_>, out: &mut String) -> Result<(), Error> {
        self.write(file, out.as_bytes()).await?;
        out.clear();
        Ok(())
    }

    async fn finish(
        &mut self,
        graph_type: GraphType<'_>,
        file: StagedFile<'_>,
        file_name: String,
        rows: u64,
        dangling: Option<u64>,
    ) -> Result<Exported, Error> {
        file.finish().await?;
        self.progress.done += 1;
        let kind = match graph_type {
            GraphType::Nodes(_) => Kind::Node,
            GraphType::Edges(_) => Kind::Edge,
        };
        Ok(Exported { kind, name: graph_type.name().into(), rows, dangling, file: Some(file_name) })
    }
}

impl<'a> GraphType<'a> {
    fn name(self) -> &'a str {
        match self {
            Self::Nodes(node) => node.name.as_str(),
            Self::Edges(relationship) => relationship.name.as_str(),
        }
    }
}

fn nodes_first(mut types: Vec<Exported>) -> Vec<Exported> {
    types.sort_by_key(|it| it.kind != Kind::Node);
    types
}

fn number(text: &str) -> Result<u64, Error> {
    text.parse().map_err(unexpected_rows)
}
