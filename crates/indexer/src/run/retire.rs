//! Drops what no build needs any more: replaced tables, and whole versions.

use std::collections::BTreeSet;

use ontograph_ontology::TableName;
use ontograph_planner::{History, Staged};

use super::Run;
use super::generations::own_generation;
use crate::Error;
use crate::state::{Entry, SHARED, Version};

impl Run<'_> {
    fn is_live(&self, generation: u32) -> bool {
        generation == SHARED || self.state.builds().any(|build| build.number == generation)
    }

    fn is_unused_history(&self, table: &str) -> bool {
        History::is_table(table) && self.state.builds().all(|build| !build.history.contains(table))
    }

    pub(super) fn forget_retired_consumers(&mut self) {
        let mut consumers = std::mem::take(&mut self.state.consumers);
        consumers.retain(|(generation, name), _| {
            let history = name.rsplit('/').next().filter(|_| *generation == SHARED);
            self.is_live(*generation) && !history.is_some_and(|it| self.is_unused_history(it))
        });
        self.state.consumers = consumers;
    }

    /// Drops what only replaced or abandoned builds used. The state must be saved first.
    pub(super) async fn drop_retired_tables(&mut self) -> Result<(), Error> {
        // Until the switch has ended, views may read the old build's detours, history or parts.
        if self.state.head.switching_to.is_some() {
            return Ok(());
        }
        let settled = self.state.versions.values().filter(|it| it.leaving.is_empty());
        let settled: Vec<_> = settled.flat_map(|it| &it.current).map(|it| it.number).collect();
        let is_retired = |name: &&String| {
            own_generation(name).is_some_and(|number| !self.is_live(number))
                || Staged::parse(name).is_some_and(|it| settled.contains(&it.generation))
                || self.is_unused_history(name)
        };
        let retired: Vec<_> = self.graph.tables.keys().filter(is_retired).cloned().collect();
        if !retired.is_empty() {
            self.forget_old_links().await?;
        }
        self.drop_tables(retired).await
    }

    /// Drops the versions before the published one, except the one that a rollback returns to.
    pub(super) async fn prune(&mut self) -> Result<(), Error> {
        let Some(shown) = self.state.head.published else { return Ok(()) };
        self.link_versions().await?;
        for (version, heir) in self.route_to(shown) {
            if version > shown || Some(version) == self.state.head.previous {
                continue;
            }
            match self.hand_over(version, heir).await {
                Err(error) if error.ends_the_run() => return Err(error),
                Err(error) => {
                    // A nearer version is the way by which this one's rows are still to come.
                    self.fail(&format!("schema version {version}"), error);
                    break;
                }
                Ok(()) => self.drop_version(version).await?,
            }
            self.report.pruned.push(version);
        }
        Ok(())
    }

    /// Takes a version's tables out of their writers' reach, and passes on their last rows.
    async fn hand_over(&mut self, version: u32, heir: u32) -> Result<(), Error> {
        let build = self.build_of(version).await?.filter(|(build, _)| build.has_foreign_rows);
        let Some((build, ontology)) = build else { return Ok(()) };
        let layout = self.layout_of(version, build.number);
        let tables = self.tables_of(&ontology, &layout);
        let heirs = self.build_of(heir).await?.map(|(_, ontology)| ontology);
        self.require_places(&tables, heirs.as_deref().as_slice()).await?;

        let aside = |view: &TableName| layout.aside(view.as_str(), self.writer.lease.epoch);
        let leaving: Vec<_> = tables.names.keys().map(aside).collect();
        self.state.versions.entry(version).or_default().leaving.extend(leaving.clone());
        self.save().await?;
        for (name, aside) in tables.names.values().zip(&leaving) {
            self.writer.rename(name, aside).await?;
        }
        self.await_writers(version, leaving).await?;
        self.reread_graph().await?;
        self.pass_between(version, heir).await
    }

    pub(super) async fn drop_version(&mut self, number: u32) -> Result<(), Error> {
        let Some(Version { current, next, .. }) = self.state.versions.remove(&number) else {
            return Ok(());
        };
        for version in self.state.versions.values_mut() {
            version.link.take_if(|link| link.version == number);
        }
        let layout = self.layout_of(number, 0);
        let views = current.iter().chain(&next).flat_map(|generation| &generation.tables);
        let tables: BTreeSet<_> =
            views.map(|view| layout.published(&TableName::new(view))).collect();
        self.drop_tables(tables.into_iter().collect()).await?;
        self.forget_retired_consumers();
        self.save().await?;

        let live: BTreeSet<_> = self.state.builds().map(|build| &build.fingerprint).collect();
        let unused =
            current.iter().chain(&next).map(|it| &it.fingerprint).filter(|it| !live.contains(it));
        self.writer.save(unused.map(|it| Entry::without_ontology(it))).await?;
        self.drop_retired_tables().await
    }

    pub(super) async fn drop_tables(&mut self, names: Vec<String>) -> Result<(), Error> {
        self.writer.drop(&names).await?;
        self.graph.tables.retain(|name, _| !names.contains(name));
        Ok(())
    }
}
