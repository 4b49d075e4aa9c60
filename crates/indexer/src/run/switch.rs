//! Puts a finished build in the old one's place, and points the views at it.

use std::collections::BTreeSet;

use ontograph_ontology::TableName;
use ontograph_planner::{Layout, Plan};

use super::{Run, Task};
use crate::Error;

impl Run<'_> {
    /// Comes just before the switch, since what is written to them afterwards is lost.
    pub(super) async fn take_in_foreign_rows(&mut self, next: &Plan) -> Result<(), Error> {
        self.reread_graph().await?;
        self.carry_over_foreign_rows(next).await?;
        let blind = next.rollups.iter().filter(|it| it.is_blind).map(|it| it.name().to_owned());
        self.enroll_rollups(next, &[]);
        self.refresh_rollups(next, &blind.collect::<Vec<_>>()).await
    }

    pub(super) async fn switch(&mut self, next: &Plan) -> Result<(), Error> {
        let tables = next.schema.tables.iter();
        let uuids = tables.filter_map(|(view, table)| {
            Some((view.to_string(), self.graph.tables.get(&table.name)?.uuid.clone()))
        });
        self.version().switching = uuids.collect();
        // Whatever fails from here on, a retry finds this build and finishes it.
        self.effort.has_switched = true;
        self.save().await?;
        self.finish_switch().await
    }

    /// What the ontology declares without a source is filled by someone else, and cannot be rebuilt.
    async fn carry_over_foreign_rows(&mut self, next: &Plan) -> Result<(), Error> {
        let version = self.version().clone();
        let is_foreign = |name: &str| {
            version.current.iter().chain(&version.next).all(|it| !it.filled.contains(name))
        };
        let ontology = &self.indexer.ontology;
        for (view, table) in &next.schema.tables {
            let old = next.layout.published(view);
            let is_foreign_node =
                ontology.nodes.iter().any(|it| it.table == *view && is_foreign(it.name.as_str()));
            let held = ontology.relationships.iter().filter(|it| it.table == *view);
            let foreign: Vec<_> =
                held.map(|it| it.name.as_str()).filter(|name| is_foreign(name)).collect();
            if self.graph.has(&old) && (is_foreign_node || !foreign.is_empty()) {
                #[derive(serde::Deserialize)]
                struct Described {
                    name: String,
                }
                let old = next.layout.qualify(old);
                let columns: Vec<Described> = self.writer.fetch(format!("DESCRIBE {old}")).await?;
                let columns: Vec<_> = columns.into_iter().map(|column| column.name).collect();
                self.writer.insert(&table.copy_from(&old, &columns, &foreign), &[]).await?;
            }
        }
        Ok(())
    }

    /// Can be stopped and run again at any point: the UUIDs say which tables have changed places.
    pub(super) async fn finish_switch(&mut self) -> Result<(), Error> {
        let version = self.version().clone();
        let Some(next) = version.next.filter(|_| !version.switching.is_empty()) else {
            return Ok(());
        };
        let layout = Layout { is_beside: true, ..self.indexer.layout(next.number) };
        for (view, uuid) in &version.switching {
            let view = TableName::new(view);
            let published = layout.published(&view);
            let (new, old) = (layout.qualify(layout.physical(&view)), layout.qualify(&published));
            match self.graph.tables.get(&published) {
                Some(table) if table.uuid == *uuid => {}
                Some(_) => {
                    self.writer.execute_unfenced(format!("EXCHANGE TABLES {new} AND {old}")).await?
                }
                None => {
                    self.writer.execute_unfenced(format!("RENAME TABLE {new} TO {old}")).await?
                }
            }
        }
        let gone = version.current.iter().flat_map(|old| old.tables.difference(&next.tables));
        self.drop_tables(gone.map(|view| layout.published(&TableName::new(view))).collect())
            .await?;
        *self.version() = crate::state::Version { current: Some(next), ..Default::default() };
        // The views may lack columns that the new tables have.
        if self.state.head.published == Some(layout.version.0) {
            self.state.head.switching_to = Some(layout.version.0);
        }
        self.forget_retired_consumers();
        self.save().await?;
        self.reread_graph().await?;
        self.drop_retired_tables().await
    }

    /// Another version's views stay until a migration or a rollback switches them.
    pub(super) async fn publish(&mut self, plan: &Plan) -> Result<(), Error> {
        let (version, views) = (plan.layout.version.0, &plan.schema.views);
        let names: BTreeSet<_> = views.iter().map(|view| view.name.to_string()).collect();
        let replaced = self.state.head.published.filter(|published| *published != version);
        if replaced.is_some() {
            let is_ready =
                matches!(self.task, Task::Publish { .. }) && self.report.failures.is_empty();
            if !is_ready && self.task != Task::Rollback {
                return Ok(());
            }
            // If this is cut short, the next run of either version writes every view again.
            self.state.head.switching_to = Some(version);
            self.state.head.views.extend(names.clone());
            self.save().await?;
            self.cover_tables().await?;
        }
        let head = &mut self.state.head;
        let is_shown = head.published == Some(version) && head.switching_to.is_none();
        let stale = views.iter().filter(|view| !is_shown || !self.graph.has(view.name.as_str()));
        let (topology, layout) = (&self.writer.client.topology, &plan.layout);
        let tables = plan.schema.tables.iter().filter(|_| !is_shown);
        let mirrors = tables.filter_map(|(view, it)| topology.mirror(it, &layout.published(view)));
        let gone = head.views.difference(&names).map(|it| topology.drop_view(&layout.database, it));
        let steps: [Vec<_>; 3] =
            [mirrors.collect(), stale.map(|it| topology.create_view(it)).collect(), gone.collect()];
        for step in steps {
            self.writer.define(step.into_iter().map(|ddl| vec![ddl])).await?;
        }
        // Undoing a migration that stopped among the views is a rollback too.
        head.was_rolled_back |= self.task == Task::Rollback;
        if replaced.is_some() {
            head.was_rolled_back = self.task == Task::Rollback;
            head.previous = replaced.filter(|_| !head.was_rolled_back);
        }
        (head.published, head.switching_to, head.views) = (Some(version), None, names);
        Ok(())
    }
}
