//! Puts a finished build in the old one's place.
//!
//! ```text
//! rename the new tables aside -> exchange them -> take what others wrote to the old ones -> drop those
//! ```

use ontograph_ontology::{Ontology, TableName};
use ontograph_planner::{Foreign, Plan, Rules, Staged};

use super::Run;
use super::foreign::{Tables, rebuild_link};
use crate::Error;
use crate::state::Generation;

impl Run<'_> {
    /// Comes before the switch, so that readers miss as little as can be.
    pub(super) async fn take_in_foreign_rows(&mut self, next: &Plan) -> Result<(), Error> {
        self.reread_graph().await?;
        match self.pass_to_next(next).await {
            Err(error) if error.ends_the_run() => return Err(error),
            Err(error) => self.fail("the rows that others wrote", error),
            Ok(()) => {}
        }
        let blind = next.rollups.iter().filter(|it| it.is_blind).map(|it| it.name().to_owned());
        self.enroll_rollups(next, &[]);
        self.refresh_rollups(next, &blind.collect::<Vec<_>>()).await
    }

    async fn pass_to_next(&mut self, next: &Plan) -> Result<(), Error> {
        let (own, layout) = (&self.indexer.ontology, &next.layout);
        let before = self.build_of(own.version.0).await?.map(|(_, ontology)| ontology);
        let old = self.tables_of(before.as_deref().unwrap_or(own), &self.indexer.layout(0));
        // A version that readers do not see has passed its rows on to the one that they do.
        let shown = match self.state.head.published.filter(|it| *it != own.version.0) {
            Some(version) => self.build_of(version).await?.map(|(_, ontology)| ontology),
            None => None,
        };
        self.require_places(&old, &[own].into_iter().chain(shown.as_deref()).collect::<Vec<_>>())
            .await?;
        let (old, new) =
            (Tables { number: 0, ..old }, Tables { number: 1, ..self.tables_of(own, layout) });
        self.pass(&rebuild_link(layout.generation), &old, &new, true).await.map(drop)
    }

    pub(super) async fn switch(&mut self, next: &Plan) -> Result<(), Error> {
        let tables = next.schema.tables.iter();
        let uuids = tables.filter_map(|(view, table)| {
            Some((view.to_string(), self.graph.tables.get(&table.name)?.uuid.clone()))
        });
        self.version().switching = uuids.collect();
        // Whatever fails from here on, a retry finds this build and finishes it.
        self.save().await?;
        self.finish_switch(next.layout.version.0).await
    }

    /// Can be stopped and run again at any point: the UUIDs say which tables have changed places.
    pub(super) async fn finish_switch(&mut self, number: u32) -> Result<(), Error> {
        let version = self.state.versions.get(&number).cloned().unwrap_or_default();
        let Some(next) = version.next.filter(|_| !version.switching.is_empty()) else {
            return Ok(());
        };
        let layout = self.layout_of(number, next.number);
        let published = |view: &str| layout.published(&TableName::new(view));
        let aside = |view: &str| layout.aside(view, self.writer.lease.epoch);
        // An earlier holder's exchange may still arrive. Under these names it finds no table.
        let mut renames = self.staged_tables(next.number);
        let gone = version.current.iter().flat_map(|old| old.tables.difference(&next.tables));
        renames.extend(
            gone.map(|view| (published(view), view.clone())).filter(|it| self.graph.has(&it.0)),
        );
        self.writer.lease.renew().await?;
        for (name, view) in &renames {
            self.writer.rename(name, &aside(view)).await?;
        }
        self.reread_graph().await?;
        self.writer.require_free(version.switching.keys().map(|view| published(view)))?;
        for (view, uuid) in &version.switching {
            let (new, old) = (aside(view), published(view));
            match self.graph.tables.get(&old) {
                Some(table) if table.uuid == *uuid => {}
                Some(_) => {
                    let (new, old) = (layout.qualify(new), layout.qualify(old));
                    self.writer.execute(format!("EXCHANGE TABLES {new} AND {old}")).await?;
                }
                None => self.writer.rename(&new, &old).await?,
            }
        }
        self.reread_graph().await?;
        let ontology = self.ontology_of(number, &next).await?;
        let before = self.build_of(number).await?.map_or(ontology.clone(), |(_, it)| it);
        self.drain(&next, &before, &ontology).await?;

        let head = &mut self.state.head;
        if head.published == Some(number) {
            // The views may lack columns that the new tables have, and the rules may not know them.
            head.switching_to = Some(number);
            if version.current.is_none_or(|old| old.fingerprint != next.fingerprint) {
                head.tenants.rules = Rules::of(&ontology).within(&head.tenants.rules);
            }
        }
        let version = self.state.versions.entry(number).or_default();
        (version.current, version.next) = (Some(next), None);
        (version.switching, version.leaving) = Default::default();
        self.forget_retired_consumers();
        self.save().await?;
        self.drop_retired_tables().await
    }

    /// The name and the view of each table that waits beside its version's, under this generation.
    pub(super) fn staged_tables(&self, generation: u32) -> Vec<(String, String)> {
        let staged = self.graph.tables.keys().filter_map(|name| Some((name, Staged::parse(name)?)));
        let own = staged.filter(|(_, it)| it.generation == generation);
        own.map(|(name, it)| (name.clone(), it.view.to_owned())).collect()
    }

    /// Takes what others wrote to the old tables since the last look, up to their last insert.
    async fn drain(
        &mut self,
        next: &Generation,
        before: &Ontology,
        ontology: &Ontology,
    ) -> Result<(), Error> {
        let layout = self.layout_of(ontology.version.0, next.number);
        let aside = |rows: Foreign<'_>| {
            (rows.view.clone(), layout.aside(rows.view.as_str(), self.writer.lease.epoch))
        };
        let names = Foreign::all(before).into_iter().map(aside).filter(|it| self.graph.has(&it.1));
        let old = Tables { number: 0, names: names.collect(), ..self.tables_of(before, &layout) };
        if old.names.is_empty() {
            return Ok(());
        }
        self.await_writers(ontology.version.0, old.names.values().cloned().collect()).await?;
        let new = Tables { number: 1, ..self.tables_of(ontology, &layout) };
        self.pass(&rebuild_link(next.number), &old, &new, true).await.map(drop)
    }
}
