//! Which schema version a run may work on, and the start and the end of a version's tables.

use std::collections::BTreeSet;

use ontograph_ontology::{SchemaVersion, TableName};
use ontograph_planner::{Bequest, Layout, sql};
use serde::Deserialize;

use super::{Run, Task};
use crate::Error;
use crate::migrate::inheritance;
use crate::state::{Consumer, Entry, Version, fingerprint};
use crate::upgrade::Upgrade;

impl Run<'_> {
    /// Refuses an ontology other than the one that built the graph, unless this is a migration.
    pub(super) async fn admit(&mut self) -> Result<(), Error> {
        let (client, ontology) = (&self.writer.client, &self.indexer.ontology);
        let own = ontology.version.0;
        let Some(graph) = self.state.head.published else { return Ok(()) };
        let may_differ = match self.task {
            Task::Index | Task::Repair => false,
            Task::Prepare { .. } | Task::Publish { .. } => {
                let is_unasked = self.options.upgrade == Upgrade::UnderWay;
                own > graph && !(is_unasked && self.state.head.was_rolled_back)
            }
            Task::Rollback => self.state.head.previous == Some(own),
        };
        if own != graph && !may_differ {
            return Err(Error::OtherVersion { graph, ontology: own });
        }
        let Some(mut current) = self.state.versions.get(&own).and_then(|it| it.current.clone())
        else {
            return if own == graph { Ok(()) } else { self.inherit(graph).await };
        };
        let is_here = own == graph || current.placement == client.survey().await?.placement;
        if is_here && current.serves(client, ontology).await? {
            // So that the next run need not compare again, and a rollback gets today's queries.
            if current.fingerprint != fingerprint(ontology) {
                self.writer.save([Entry::ontology(ontology)]).await?;
                let before = std::mem::replace(&mut current.fingerprint, fingerprint(ontology));
                let version = self.version();
                for generation in version.current.iter_mut().chain(&mut version.next) {
                    if generation.fingerprint == before {
                        generation.fingerprint.clone_from(&current.fingerprint);
                    }
                }
            }
            // The same files can be run from a folder, or as the built-in ones. The last run decides.
            let (is_built_in, version) = (self.indexer.lineage.is_built_in, self.version());
            for generation in version.current.iter_mut().chain(&mut version.next) {
                generation.is_built_in = is_built_in;
            }
            return Ok(());
        }
        match self.task {
            // No reader sees it: it was rolled back, or its migration never finished.
            Task::Prepare { .. } if own != graph => {
                self.drop_version(own).await?;
                self.inherit(graph).await
            }
            Task::Prepare { is_dev: true } => Ok(()),
            _ => Err(Error::OtherOntology { version: own }),
        }
    }

    /// Starts this version with clones of all that has not changed. Nothing is saved until they
    /// are all there, so a run that is stopped starts over.
    async fn inherit(&mut self, from: u32) -> Result<(), Error> {
        self.cover_tables().await?;
        let mut generation = self.new_generation().await?;
        let plan = self.plan(generation.number, false).await?;
        let client = &self.writer.client;
        let (old, inheritance) = inheritance(
            client,
            &self.indexer.ontology,
            &plan,
            from,
            &self.graph,
            &mut self.lake,
            &self.state,
        )
        .await?;
        let leftovers =
            plan.schema.tables.iter().map(|(_, table)| table).filter(|it| self.graph.has(&it.name));
        self.drop_tables(leftovers.map(|table| table.name.clone()).collect()).await?;

        let topology = &client.topology;
        let clone = |it: &Bequest| topology.create_clone(&it.table, it.original.as_ref()?);
        let create = |it: &Bequest| clone(it).unwrap_or_else(|| topology.create(&it.table));
        self.writer.define(inheritance.bequests.iter().map(create).collect::<Vec<_>>()).await?;
        for bequest in &inheritance.bequests {
            if clone(bequest).is_some() {
                self.trim(bequest).await?;
            } else if let Some(copy) = &bequest.copy {
                self.writer.insert(copy, &[]).await?;
            }
        }
        for name in &inheritance.kept {
            let Some(record) = self.state.consumers.get(&(old.layout.generation, name.clone()))
            else {
                continue;
            };
            let record = Consumer { last_error: None, ..record.clone() };
            self.state.consumers.insert((generation.number, name.clone()), record);
        }
        let names = plan.definitions.iter().map(|it| &it.name);
        let names = names.chain(plan.rollups.iter().map(|it| &it.declared.name));
        let rebuilt = names.filter(|name| !inheritance.kept.contains(*name));
        generation.rebuilt = rebuilt.cloned().collect();
        self.version().current = Some(generation);
        self.reread_graph().await
    }

    async fn trim(&self, bequest: &Bequest) -> Result<(), Error> {
        #[derive(Deserialize)]
        struct Partition {
            id: String,
        }
        let Some(query) = &bequest.stale_partitions else { return Ok(()) };
        let stale: Vec<Partition> = self.writer.fetch(query).await?;
        let drops =
            sql::list(stale.iter().map(|it| format!("DROP PARTITION ID {}", sql::text(&it.id))));
        if !drops.is_empty() {
            self.writer.lease.renew().await?;
            let topology = &self.writer.client.topology;
            self.writer.define([vec![topology.alter(&bequest.table.address(), &drops)]]).await?;
        }
        Ok(())
    }

    /// Drops the versions before the published one, except the one that a rollback returns to.
    pub(super) async fn prune(&mut self) -> Result<(), Error> {
        let head = &self.state.head;
        let is_old =
            |version: &u32| Some(*version) < head.published && Some(*version) != head.previous;
        for version in self.state.versions.keys().copied().filter(is_old).collect::<Vec<_>>() {
            self.drop_version(version).await?;
            self.report.pruned.push(version);
        }
        Ok(())
    }

    async fn drop_version(&mut self, number: u32) -> Result<(), Error> {
        let Some(Version { current, next, .. }) = self.state.versions.remove(&number) else {
            return Ok(());
        };
        let layout = Layout { version: SchemaVersion(number), ..self.indexer.layout(0) };
        let views = current.iter().chain(&next).flat_map(|generation| &generation.tables);
        self.drop_tables(views.map(|view| layout.published(&TableName::new(view))).collect())
            .await?;
        self.forget_retired_consumers();
        self.save().await?;

        let live = self.state.versions.values().flat_map(|it| it.current.iter().chain(&it.next));
        let live: BTreeSet<_> = live.map(|generation| &generation.fingerprint).collect();
        let unused =
            current.iter().chain(&next).map(|it| &it.fingerprint).filter(|it| !live.contains(it));
        self.writer.save(unused.map(|it| Entry::without_ontology(it))).await?;
        self.drop_retired_tables().await
    }

    /// For names that a successor may use again.
    pub(super) async fn drop_tables(&mut self, names: Vec<String>) -> Result<(), Error> {
        if !names.is_empty() {
            self.writer.lease.renew().await?;
            self.writer.drop(&names).await?;
        }
        self.graph.tables.retain(|name, _| !names.contains(name));
        Ok(())
    }
}
