//! Decides which builds of the graph a run works on: the current one, and one beside it if the
//! current one must be replaced.

use ontograph_ontology::Ontology;
use ontograph_planner::{Definition, Layout, Plan};

use super::Run;
use crate::state::{Consumer, Entry, Generation, SHARED, Version, fingerprint};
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
        if *self.version() == Version::default() && !is_taken {
            self.version().current = Some(self.new_generation().await?);
        }
        let number = |it: &Option<Generation>| {
            it.as_ref()
                .filter(|it| it.fingerprint == fingerprint && it.placement == *placement)
                .map(|it| it.number)
        };

        let mut current = None;
        if let Some(number) = number(&self.version().current) {
            current = Some(self.plan(number, false).await?);
        }
        // A version that is about to be replaced is not worth a rebuild.
        let is_asked = self.options.full
            && self.options.only.is_empty()
            && !self.effort.has_switched
            && self.report.outdated.is_none();
        let reason = match &current {
            None => Some(String::from(match &self.version().current {
                Some(build) if build.placement != *placement => "the cluster has changed",
                Some(_) => "the ontology has changed",
                None => "its tables have no bookkeeping",
            })),
            Some(plan) => self.misfit(plan).or_else(|| is_asked.then(|| "as asked".to_owned())),
        };

        let mut next = None;
        if let Some(number) = number(&self.version().next) {
            next = Some(self.plan(number, true).await?).filter(|plan| self.misfit(plan).is_none());
        }
        if next.is_none() {
            self.version().next = None;
            if reason.is_some() {
                let generation = self.new_generation().await?;
                next = Some(self.plan(generation.number, true).await?);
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

    pub(super) async fn plan(&mut self, generation: u32, is_beside: bool) -> Result<Plan, Error> {
        let layout = Layout { is_beside, ..self.indexer.layout(generation) };
        self.lake
            .plan(&self.writer.client, &self.indexer.ontology, &layout, &mut self.state.answers)
            .await
    }

    pub(super) async fn new_generation(&mut self) -> Result<Generation, Error> {
        let ontology = &self.indexer.ontology;
        // Tables can outlive the state that counted them.
        let seen = self.graph.tables.keys().filter_map(|name| own_generation(name)).max();
        self.state.head.generations = self.state.head.generations.max(seen.unwrap_or(0)) + 1;
        self.writer.save([Entry::ontology(ontology)]).await?;
        let client = &self.writer.client;
        if client.topology.shards().is_some() {
            // A shard may have joined since the database was made.
            self.writer
                .define([vec![client.topology.create_database(&client.databases.graph)]])
                .await?;
        }
        Ok(Generation {
            number: self.state.head.generations,
            fingerprint: fingerprint(ontology),
            tables: views(ontology).map(ToString::to_string).collect(),
            filled: Generation::filled(ontology),
            rebuilt: Default::default(),
            placement: client.survey().await?.placement.clone(),
            is_built_in: self.indexer.lineage.is_built_in,
        })
    }

    /// Why this build cannot go on as it is.
    fn misfit(&self, plan: &Plan) -> Option<String> {
        let own = self
            .state
            .consumers
            .iter()
            .filter(|((generation, _), _)| *generation == plan.layout.generation);
        let written: Vec<_> = own.filter(|(_, consumer)| consumer.has_written).collect();
        for ((_, name), consumer) in &written {
            let is_unplanned = || {
                plan.unplanned
                    .iter()
                    .any(|it| *name == it.name || name.starts_with(&format!("{}.", it.name)))
            };
            match plan.definition(name) {
                Some(definition) if self.is_misfit(definition, consumer) => {
                    return Some(format!("the key or the tables of `{name}` have changed"));
                }
                None if !is_unplanned() => return Some(format!("the source of `{name}` is gone")),
                _ => {}
            }
        }
        let missing =
            plan.common_tables().find(|table| !written.is_empty() && !self.graph.has(&table.name));
        missing.map(|table| format!("the table `{}` is missing", table.name))
    }

    pub(super) fn is_misfit(&self, definition: &Definition, consumer: &Consumer) -> bool {
        // The key ranges of an unfinished first build mean nothing in another table.
        let has_other_source =
            || !consumer.sources.iter().eq(definition.sources.iter().map(|it| it.as_str()));
        consumer.has_written
            && (consumer.structure != definition.structure
                || (consumer.build.is_some() && has_other_source())
                || definition.own_tables().iter().any(|table| !self.graph.has(&table.name)))
    }

    pub(super) async fn create_tables(&mut self, plan: &Plan) -> Result<(), Error> {
        // An empty table in a missing one's place would hide the need for the rebuild.
        if self.misfit(plan).is_some() {
            return Ok(());
        }
        let missing = plan.common_tables().filter(|table| !self.graph.has(&table.name));
        self.writer.create(missing.collect::<Vec<_>>()).await
    }

    fn is_live(&self, number: u32) -> bool {
        let mut generations =
            self.state.versions.values().flat_map(|it| it.current.iter().chain(&it.next));
        number == SHARED || generations.any(|generation| generation.number == number)
    }

    pub(super) fn forget_retired_consumers(&mut self) {
        let mut consumers = std::mem::take(&mut self.state.consumers);
        consumers.retain(|(generation, _), _| self.is_live(*generation));
        self.state.consumers = consumers;
    }

    /// Drops what only replaced or abandoned builds used. The state must be saved first.
    pub(super) async fn drop_retired_tables(&mut self) -> Result<(), Error> {
        // The other shards' views read the old parts until the switch has ended.
        if self.writer.client.topology.shards().is_some() && self.state.head.switching_to.is_some()
        {
            return Ok(());
        }
        let current = self.state.versions.values().flat_map(|version| &version.current);
        let replaced: Vec<_> = current.map(|it| format!("ontograph_{}_next_", it.number)).collect();
        let is_retired = |name: &&String| {
            own_generation(name).is_some_and(|number| !self.is_live(number))
                || replaced.iter().any(|prefix| name.starts_with(prefix))
        };
        let retired: Vec<_> = self.graph.tables.keys().filter(is_retired).cloned().collect();
        self.writer.drop(&retired).await?;
        self.graph.tables.retain(|name, _| !retired.contains(name));
        Ok(())
    }
}

/// The generation in a name such as `ontograph_3_ledger_Job`.
fn own_generation(table: &str) -> Option<u32> {
    table.strip_prefix("ontograph_")?.split_once('_')?.0.parse().ok()
}

fn views(ontology: &Ontology) -> impl Iterator<Item = &ontograph_ontology::TableName> {
    let nodes = ontology.nodes.iter().map(|node| &node.table);
    let edges = ontology.edge_tables.iter().map(|table| &table.name);
    nodes.chain(edges).chain(ontology.rollups.iter().map(|rollup| &rollup.table))
}
