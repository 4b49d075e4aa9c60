//! Decides which builds of the graph a run works on: the current one, and one beside it if the
//! current one must be replaced.

use std::borrow::Cow;
use std::sync::Arc;

use ontograph_ontology::{Ontology, SchemaVersion};
use ontograph_planner::{Definition, Foreign, Layout, Plan};

use super::Run;
use crate::catalog::{GraphCatalog, Shard, identities};
use crate::state::{Consumer, Entry, Generation, State, Version, fingerprint};
use crate::{Error, Event};

impl Run<'_> {
    pub(super) fn version(&mut self) -> &mut Version {
        self.state.versions.entry(self.indexer.ontology.version.0).or_default()
    }

    /// The current build's plan, unless another ontology made it, and the next one's.
    pub(super) async fn plan_generations(&mut self) -> Result<(Option<Plan>, Option<Plan>), Error> {
        let fingerprint = fingerprint(&self.indexer.ontology);
        let placement = &self.writer.client.survey().await?.placement;
        let layout = self.indexer.layout(0);
        let is_taken =
            views(&self.indexer.ontology).any(|view| self.graph.has(&layout.published(view)));
        if self.version().current.is_none() && self.version().next.is_none() && !is_taken {
            self.version().current = Some(self.new_generation().await?);
        }
        let has_parallel_edges = has_parallel_edges(&self.indexer.ontology);
        let Version { current, next, .. } = self.version();
        for build in current.iter_mut().chain(next).filter(|it| it.fingerprint == fingerprint) {
            build.has_parallel_edges = has_parallel_edges;
        }
        let shards = identities(&self.shards);
        let is_here = |build: &Generation| build.placement == *placement && build.shards == shards;
        let own = |it: &Option<Generation>| {
            it.clone().filter(|it| it.fingerprint == fingerprint && is_here(it))
        };
        // A version that is only kept up to date by its stored files keeps its tables too.
        let is_exact = !self.indexer.ontology.is_in_first_format;

        let mut current = None;
        if let Some(build) = own(&self.version().current) {
            current = Some(self.plan(&build, false).await?);
        }
        let is_upgraded = self.version().current.iter().all(|it| it.has_exact_values == is_exact);
        // A version that is about to be replaced is not worth a rebuild.
        let is_asked = self.options.full
            && self.options.only.is_empty()
            && !self.effort.has_switched
            && self.report.outdated.is_none();
        let reason = match &current {
            None => Some(String::from(match &self.version().current {
                Some(build) if !is_here(build) => "the cluster has changed",
                Some(_) => "the ontology has changed",
                None => "its tables have no bookkeeping",
            })),
            Some(_) if !is_upgraded => Some("its tables do not keep every NULL yet".to_owned()),
            Some(plan) => misfit(plan, &self.state, &self.graph)
                .or_else(|| is_asked.then(|| "as asked".to_owned())),
        };

        let mut next = None;
        if let Some(build) = own(&self.version().next).filter(|it| it.has_exact_values == is_exact)
        {
            next = Some(self.plan(&build, true).await?)
                .filter(|plan| misfit(plan, &self.state, &self.graph).is_none());
        }
        if next.is_none() {
            self.version().next = None;
            if reason.is_some() {
                let mut generation = self.new_generation().await?;
                // A migration must verify all of it.
                generation.rebuilt = match self.state.head.published == Some(layout.version.0) {
                    true => Default::default(),
                    false => consumers(&self.plan(&generation, true).await?).collect(),
                };
                next = Some(self.plan(&generation, true).await?);
                self.version().next = Some(generation);
                self.extend_to_new_shards().await?;
            }
        }
        if next.is_some() {
            let reason = reason.as_deref().unwrap_or("an earlier run began it");
            self.observer.observe(Event::Rebuilding { reason });
        }
        self.forget_retired_consumers();
        Ok((current, next))
    }

    pub(super) async fn plan(
        &mut self,
        build: &Generation,
        is_beside: bool,
    ) -> Result<Plan, Error> {
        let layout = Layout { is_beside, ..self.indexer.layout(build.number) };
        let ontology = build.as_built(Cow::Borrowed(&self.indexer.ontology));
        self.lake.plan(&self.writer.client, &ontology, &layout, &mut self.state.answers).await
    }

    pub(super) async fn new_generation(&mut self) -> Result<Generation, Error> {
        let ontology = &self.indexer.ontology;
        // Tables can outlive the state that counted them.
        let seen = self.graph.tables.keys().filter_map(|name| own_generation(name)).max();
        let taken: Vec<_> =
            self.graph.taken.iter().filter_map(|name| own_generation(name)).collect();
        let head = &mut self.state.head;
        head.generations = head.generations.max(seen.unwrap_or(0)) + 1;
        while taken.contains(&head.generations) {
            head.generations += 1;
        }
        self.writer.save([Entry::ontology(ontology)]).await?;
        let client = &self.writer.client;
        if client.topology.shards().is_some() {
            // A shard may have joined since the database was made.
            self.writer
                .define([vec![client.topology.create_database(&client.databases.graph)]])
                .await?;
            self.shards = Shard::all(client).await?;
        }
        Ok(Generation {
            number: self.state.head.generations,
            fingerprint: fingerprint(ontology),
            tables: views(ontology).map(ToString::to_string).collect(),
            history: Generation::history(ontology),
            has_foreign_rows: !Foreign::all(ontology).is_empty(),
            shards: identities(&self.shards),
            placement: client.survey().await?.placement.clone(),
            is_built_in: self.indexer.lineage.is_built_in,
            has_parallel_edges: has_parallel_edges(ontology),
            has_exact_values: !ontology.is_in_first_format,
            ..Generation::default()
        })
    }

    /// A version's current build, with the ontology that the graph keeps for it.
    pub(super) async fn build_of(
        &mut self,
        version: u32,
    ) -> Result<Option<(Generation, Arc<Ontology>)>, Error> {
        let Some(build) = self.state.current(version).cloned() else { return Ok(None) };
        let ontology = self.ontology_of(version, &build).await?;
        Ok(Some((build, ontology)))
    }

    pub(super) async fn ontology_of(
        &mut self,
        version: u32,
        build: &Generation,
    ) -> Result<Arc<Ontology>, Error> {
        let (own, is_exact) = (&self.indexer.ontology, build.has_exact_values);
        let key = (build.fingerprint.clone(), version, is_exact);
        if let Some(known) = self.ontologies.get(&key) {
            return Ok(known.clone());
        }
        let is_own = build.fingerprint == fingerprint(own)
            && version == own.version.0
            && !(is_exact && own.is_in_first_format);
        let ontology = Arc::new(match is_own {
            true => build.as_built(Cow::Borrowed(own)).into_owned(),
            false => build.ontology(&self.writer.client, version).await?,
        });
        self.ontologies.insert(key, ontology.clone());
        Ok(ontology)
    }

    pub(super) fn layout_of(&self, version: u32, generation: u32) -> Layout {
        Layout { version: SchemaVersion(version), ..self.indexer.layout(generation) }
    }

    pub(super) async fn create_tables(&mut self, plan: &Plan) -> Result<(), Error> {
        // An empty table in a missing one's place would hide the need for the rebuild.
        if misfit(plan, &self.state, &self.graph).is_some() {
            return Ok(());
        }
        let missing = plan.common_tables().filter(|table| !self.graph.has(&table.name));
        self.writer.create(missing.collect::<Vec<_>>()).await
    }
}

/// Why this build cannot go on as it is.
pub(crate) fn misfit(plan: &Plan, state: &State, graph: &GraphCatalog) -> Option<String> {
    let number = plan.layout.generation;
    let own = state.consumers.iter().filter(|((generation, _), _)| *generation == number);
    let written: Vec<_> = own.filter(|(_, consumer)| consumer.has_written).collect();
    if state.builds().any(|build| build.number == number && build.is_doubted) {
        return Some(
            "the server has restarted, and a power cut may have lost the last writes".into(),
        );
    }
    for ((_, name), consumer) in &written {
        let is_unplanned = || {
            plan.unplanned
                .iter()
                .any(|it| *name == it.name || name.starts_with(&format!("{}.", it.name)))
        };
        match plan.definition(name) {
            Some(definition) if is_misfit(definition, consumer, graph) => {
                return Some(format!("the key or the tables of `{name}` have changed"));
            }
            None if !is_unplanned() => return Some(format!("the source of `{name}` is gone")),
            _ => {}
        }
    }
    let missing = plan.common_tables().find(|table| !written.is_empty() && !graph.has(&table.name));
    missing.map(|table| format!("the table `{}` is missing", table.name))
}

pub(super) fn is_misfit(
    definition: &Definition,
    consumer: &Consumer,
    graph: &GraphCatalog,
) -> bool {
    consumer.has_written
        && (consumer.structure != definition.structure
            || (consumer.has_siblings && !definition.has_siblings())
            || definition.own_tables().iter().any(|table| !graph.has(&table.name)))
}

pub(crate) fn consumers(plan: &Plan) -> impl Iterator<Item = String> {
    let definitions = plan.definitions.iter().map(|it| it.name.clone());
    // One that does not fit the lake yet is built later, and must be verified like the others.
    let definitions = definitions.chain(plan.unplanned.iter().map(|it| it.name.clone()));
    definitions.chain(plan.rollups.iter().map(|it| it.name().to_owned()))
}

/// The generation in a name such as `ontograph_3_ledger_Job`.
pub(super) fn own_generation(table: &str) -> Option<u32> {
    table.strip_prefix("ontograph_")?.split_once('_')?.0.parse().ok()
}

fn views(ontology: &Ontology) -> impl Iterator<Item = &ontograph_ontology::TableName> {
    let nodes = ontology.nodes.iter().map(|node| &node.table);
    let edges = ontology.edge_tables.iter().map(|table| &table.name);
    nodes.chain(edges).chain(ontology.rollups.iter().map(|rollup| &rollup.table))
}

fn has_parallel_edges(ontology: &Ontology) -> bool {
    ontology.relationships.iter().any(|relationship| relationship.is_parallel)
}
