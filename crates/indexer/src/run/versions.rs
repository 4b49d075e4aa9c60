//! Which schema version a run may work on, and the start of a version's tables.

use ontograph_planner::TableCopy;
use serde::Deserialize;

use super::generations::consumers;
use super::{Run, Task};
use crate::Error;
use crate::catalog::identities;
use crate::migrate::inheritance;
use crate::state::{Consumer, Entry, fingerprint};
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
            Task::Rollback { .. } => self.state.head.previous == Some(own),
        };
        if own != graph && !may_differ {
            return Err(Error::OtherVersion { graph, ontology: own });
        }
        let Some(mut current) = self.state.versions.get(&own).and_then(|it| it.current.clone())
        else {
            return if own == graph { Ok(()) } else { self.inherit(graph).await };
        };
        let placement = &client.survey().await?.placement;
        let is_here = own == graph
            || (current.placement == *placement && current.shards == identities(&self.shards));
        if is_here && current.serves(client, ontology).await? {
            // So that the next run need not compare again, and a rollback gets today's queries.
            if current.fingerprint != fingerprint(ontology)
                && (current.has_exact_values || current.is_filled_by(client, ontology).await?)
            {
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
            // No reader sees it: it was rolled back, or its migration never finished. A rebuild keeps
            // what others wrote to it.
            Task::Prepare { .. } if own != graph && current.has_foreign_rows => Ok(()),
            Task::Prepare { .. } if own != graph => {
                self.drop_version(own).await?;
                self.inherit(graph).await
            }
            Task::Prepare { is_dev: true } => Ok(()),
            _ => Err(Error::OtherOntology { version: own }),
        }
    }

    /// Starts this version with clones of all that has not changed. It is not saved until they
    /// are all there, so a run that is stopped starts over.
    async fn inherit(&mut self, from: u32) -> Result<(), Error> {
        let mut generation = self.new_generation().await?;
        // They are made under names of this try alone, which no statement of an earlier one holds.
        self.save().await?;
        let plan = self.plan(&generation, true).await?;
        let client = &self.writer.client;
        let (old, inheritance) =
            inheritance(client, &plan, from, &self.graph, &mut self.lake, &self.state).await?;
        let topology = &client.topology;
        let clone = |it: &TableCopy| topology.create_clone(&it.table, it.original.as_ref()?);
        let create = |it: &TableCopy| clone(it).unwrap_or_else(|| topology.create(&it.table));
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
        generation.rebuilt =
            consumers(&plan).filter(|name| !inheritance.kept.contains(name)).collect();
        self.version().next = Some(generation);
        self.reread_graph().await?;
        self.switch(&plan).await
    }

    async fn trim(&self, bequest: &TableCopy) -> Result<(), Error> {
        #[derive(Deserialize)]
        struct Partition {
            id: String,
        }
        let Some(query) = &bequest.stale_partitions else { return Ok(()) };
        let stale: Vec<Partition> = self.writer.fetch(query).await?;
        let drops =
            sql::list(stale.iter().map(|it| format!("DROP PARTITION ID {}", sql::text(&it.id))));
        if !drops.is_empty() {
            let topology = &self.writer.client.topology;
            self.writer.define([vec![topology.alter(&bequest.table.address(), &drops)]]).await?;
        }
        Ok(())
    }
}
