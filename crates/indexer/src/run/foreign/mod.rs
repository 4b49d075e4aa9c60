//! Keeps the rows that others write, whichever version's or build's table they write them to.
//!
//! Each stored version is linked to the one that readers saw when it was made. Every run passes new
//! rows along those links to the version that they see now.

mod carry;
mod leaving;
mod links;
mod moved;

use std::collections::BTreeMap;

use ontograph_ontology::{Ontology, TableName};
use ontograph_planner::{FOREIGN_ROWS, Foreign, Layout, Passage, Side, Staged, seen_table};
use serde::Deserialize;

pub(super) use links::rebuild_link;

use super::Run;
use crate::Error;

/// One build's tables.
pub(super) struct Tables<'a> {
    pub ontology: &'a Ontology,
    pub layout: Layout,
    /// Tells it from the build at the other end.
    pub number: u32,
    /// The name of each view's table, where it has one.
    pub names: BTreeMap<TableName, String>,
}

impl Run<'_> {
    /// Those of a version's current build, also while they are on their way out.
    pub(super) fn tables_of<'a>(&self, ontology: &'a Ontology, layout: &Layout) -> Tables<'a> {
        let leaving =
            self.state.versions.get(&layout.version.0).into_iter().flat_map(|it| &it.leaving);
        let leaving: Vec<_> = leaving.filter(|name| self.graph.has(name)).collect();
        let names = Foreign::all(ontology).into_iter().filter_map(|rows| {
            let is_it = |name: &&&String| {
                Staged::parse(name).is_some_and(|it| it.view == rows.view.as_str())
            };
            let name = Some(layout.physical(rows.view)).filter(|name| self.graph.has(name));
            Some((
                rows.view.clone(),
                name.or_else(|| leaving.iter().find(is_it).map(ToString::to_string))?,
            ))
        });
        Tables {
            ontology,
            layout: layout.clone(),
            number: layout.version.0,
            names: names.collect(),
        }
    }

    /// Brings to `version` what has been written to any other.
    pub(super) async fn gather_foreign_rows(&mut self, version: u32) -> Result<(), Error> {
        if self.state.builds().filter(|it| it.has_foreign_rows).count() < 2 {
            return Ok(());
        }
        self.link_versions().await?;
        for (from, to) in self.route_to(version) {
            match self.pass_between(from, to).await {
                Err(error) if error.ends_the_run() => return Err(error),
                Err(error) => {
                    self.fail(&format!("the rows that others wrote to version {from}"), error)
                }
                Ok(()) => {}
            }
        }
        Ok(())
    }

    pub(super) async fn pass_between(&mut self, from: u32, to: u32) -> Result<(), Error> {
        let holds = |a: u32, b: u32| {
            self.state.versions.get(&a)?.link.clone().filter(|it| it.version == b).map(|it| (a, it))
        };
        let Some((holder, mut link)) = holds(from, to).or_else(|| holds(to, from)) else {
            return Ok(());
        };
        let (Some((old, old_ontology)), Some((new, new_ontology))) =
            (self.build_of(from).await?, self.build_of(to).await?)
        else {
            return Ok(());
        };
        let source = self.tables_of(&old_ontology, &self.layout_of(from, old.number));
        let target = self.tables_of(&new_ontology, &self.layout_of(to, new.number));
        let digest = crate::digest([
            self.digest_parts(&source).await?,
            format!("{} {}", old.number, new.number),
        ]);
        if link.digests.get(&from) == Some(&digest) && !self.writer.lease.follows_untidy {
            return Ok(());
        }
        let leads = self.state.head.published == Some(from);
        if self.pass(&link.name, &source, &target, leads).await? {
            // What it did not take may have to come back.
            link.digests.clear();
        }
        link.digests.insert(from, digest);
        self.state.versions.entry(holder).or_default().link = Some(link);
        Ok(())
    }

    /// Returns whether anything had changed in `source`. If that `leads`, a row that it lacks is deleted.
    pub(super) async fn pass(
        &mut self,
        link: &str,
        source: &Tables<'_>,
        target: &Tables<'_>,
        leads: bool,
    ) -> Result<bool, Error> {
        let (writer, layout, mut has_changed) = (self.writer, &target.layout, false);
        for rows in Foreign::all(source.ontology) {
            let Some(heirs) = rows.counterpart(target.ontology) else { continue };
            let Some((from, to)) = source.names.get(rows.view).zip(target.names.get(heirs.view))
            else {
                continue;
            };
            if !self.graph.has(FOREIGN_ROWS) {
                writer.create([seen_table(&layout.database)]).await?;
                self.reread_graph().await?;
            }
            let (old, new) = (self.columns_of(from).await?, self.columns_of(to).await?);
            let from = Side { rows: &rows, table: from, columns: &old, number: source.number };
            let to = Side { rows: &heirs, table: to, columns: &new, number: target.number };
            has_changed |=
                self.carry(&Passage::new(layout, link, from, to, leads), from.table).await?;
        }
        Ok(has_changed)
    }

    async fn digest_parts(&self, tables: &Tables<'_>) -> Result<String, Error> {
        #[derive(Deserialize)]
        struct Row {
            digest: String,
        }
        let queries = Foreign::all(tables.ontology).into_iter().filter_map(|rows| {
            Some(rows.parts(&self.writer.graph_table(tables.names.get(rows.view)?)))
        });
        let query = queries.collect::<Vec<_>>().join(" UNION ALL ");
        if query.is_empty() {
            return Ok(query);
        }
        let mut digests: Vec<_> =
            self.writer.fetch::<Row>(query).await?.into_iter().map(|it| it.digest).collect();
        digests.sort();
        Ok(digests.join(" "))
    }
}
