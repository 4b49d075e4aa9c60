//! The tables of each stored version that can hold erased rows.

use ontograph_ontology::{NodeType, Ontology, SchemaVersion, TableName};
use ontograph_planner::emit::store;
use ontograph_planner::names::layout::{Own, OwnName};
use ontograph_planner::{Eraser, Holding, Layout, Mark, join_table_name};
use serde::Deserialize;

use crate::client::Client;
use crate::error::Error;
use crate::lake::Described;
use crate::store::{GraphCatalog, State};

/// What [`Holding::count`] selects.
#[derive(Debug, Clone, Copy, Default, Deserialize)]
pub(crate) struct Counts {
    pub stored: u64,
    pub rows: u64,
    pub tombstones: u64,
    pub former: u64,
}

/// A version's current build.
pub(crate) struct StoredBuild {
    pub ontology: Ontology,
    pub layout: Layout,
}

impl StoredBuild {
    pub async fn all(client: &Client, state: &State) -> Result<Vec<Self>, Error> {
        let mut all = Vec::new();
        for (&number, version) in &state.versions {
            let Some(build) = &version.current else { continue };
            let (database, version) = (client.databases.graph.clone(), SchemaVersion(number));
            let layout = Layout { database, version, generation: build.number, is_beside: false };
            all.push(Self { ontology: build.ontology(client, number).await?, layout });
        }
        Ok(all)
    }

    /// The consumers with a tenant column. Only the lake says which of their ledger's rows are a tenant's.
    /// A node type's first one has the type's name.
    pub fn tenant_consumers(&self) -> Vec<String> {
        let ontology = &self.ontology;
        let nodes = ontology.nodes.iter().filter(|it| it.tenant_property().is_some());
        let tables = ontology.relationships.iter().flat_map(|relationship| {
            let tables = relationship.join_tables.iter().enumerate();
            let tables = tables.filter(|(_, it)| it.tenant_column.is_some());
            tables.map(move |(index, _)| join_table_name(ontology, relationship, index))
        });
        nodes.flat_map(NodeType::consumers).chain(tables).collect()
    }

    /// Those of them that have not been compared with the lake since an erasure began.
    pub fn unmended(&self, state: &State) -> Vec<String> {
        let mut names = self.tenant_consumers();
        names.retain(|name| {
            let record = state.consumers.get(&(self.layout.generation, name.clone()));
            record.is_some_and(|it| it.has_written && (it.erased.need_mending || it.log.recomputes))
        });
        names
    }

    /// For one `mark`, or else for all that are listed.
    pub fn eraser(&self, graph: &GraphCatalog, mark: Option<&Mark>) -> Eraser<'_> {
        Eraser::new(&self.ontology, &self.layout, mark, |table| graph.has(table))
    }

    /// Its tables, in the order in which rows must leave them. Those of a consumer's own come with its name.
    pub async fn holdings(
        &self,
        client: &Client,
        state: &State,
        graph: &GraphCatalog,
        mark: Option<&Mark>,
    ) -> Result<Vec<(Option<String>, Holding)>, Error> {
        let (layout, eraser) = (&self.layout, self.eraser(graph, mark));
        let leaving = state.versions.get(&layout.version.0).map(|it| &it.leaving);
        // A version that was about to be dropped has some tables under other names.
        let name_of = |view: &TableName| {
            let is_it = |name: &&String| {
                graph.has(name) && OwnName::parse(name).is_some_and(|it| it.name == view.as_str())
            };
            let aside = leaving
                .into_iter()
                .flatten()
                .find(is_it)
                .filter(|_| !graph.has(&layout.published(view)));
            aside.cloned().unwrap_or_else(|| layout.published(view))
        };
        let mut holdings: Vec<_> =
            eraser.common_tables(name_of).into_iter().map(|it| (None, it)).collect();
        let consumers = state.consumers_of(layout.generation);
        let consumers: Vec<_> =
            consumers.filter(|it| graph.has(&layout.own(Own::Ledger, it.0))).collect();
        let names: Vec<_> = consumers.iter().map(|(name, _)| name.as_str()).collect();
        holdings.extend(eraser.directories(&names).into_iter().map(|(name, it)| (Some(name), it)));
        for (name, record) in consumers {
            let cache = layout.own(Own::JoinCache, name);
            if graph.has(&cache) {
                let columns: Vec<Described> =
                    client.fetch(store::describe(&layout.database, &cache)).await?;
                let key = columns.iter().filter(|it| it.name == "_og_key");
                let caches = key.map(|it| eraser.join_cache(name, &it.r#type, record.has_siblings));
                holdings.extend(caches.map(|it| (Some(name.clone()), it)));
            }
            holdings.push((Some(name.clone()), eraser.ledger(name)));
        }
        holdings.retain(|(_, it)| graph.has(&it.name));
        Ok(holdings)
    }
}
