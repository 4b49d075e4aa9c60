//! Finds the rows of the version that readers see which are not at their owner's current path, once
//! the run has moved all that it can.

use ontograph_ontology::Ontology;
use ontograph_planner::{Detours, LaggingConsumer};
use serde::Deserialize;

use super::Run;
use crate::Error;
use crate::state::{Consumer, Generation};

#[derive(Deserialize)]
struct Row {
    view: String,
    withholds: bool,
}

impl Run<'_> {
    /// The same for the version that a migration or a rollback has yet to replace. Its hierarchy can be
    /// another, and may be gone: that must not hold up the switch.
    pub(super) async fn list_detours_of_other(&mut self, version: u32) -> Result<(), Error> {
        let Some((build, ontology)) = self.build_of(version).await? else { return Ok(()) };
        let (layout, failures) =
            (self.layout_of(version, build.number), self.report.failures.len());
        if build.history != Generation::history(&self.indexer.ontology) {
            let (client, answers) = (&self.writer.client, &mut self.state.answers.clone());
            let plan = self.lake.plan(client, &ontology, &layout, answers).await?;
            self.record_paths(&plan).await?;
            self.report.failures.truncate(failures);
        }
        self.list_detours(version).await
    }

    /// The views take them when they are next [shown](Self::show).
    pub(super) async fn list_detours(&mut self, version: u32) -> Result<(), Error> {
        let Some((build, ontology)) = self.build_of(version).await? else { return Ok(()) };
        let layout = self.layout_of(version, build.number);
        let detours = Detours::new(&ontology, &layout);
        let has_history = build.history.iter().all(|table| self.graph.has(table));
        let update =
            detours.update(&self.laggards(&build, &ontology), |table| self.graph.has(table));
        let listing = async {
            let Some(update) = update.filter(|_| has_history) else { return Ok(Vec::new()) };
            let (writer, table) = (self.writer, &detours.table);
            if !self.graph.has(&table.name) || writer.lease.follows_untidy {
                writer.create([table]).await?;
                writer
                    .define(writer.client.topology.mirror(table, &table.name).map(|it| vec![it]))
                    .await?;
            }
            writer.insert(&update, &[("stamp", writer.stamp())]).await?;
            writer.fetch::<Row>(detours.views()).await
        };
        match listing.await {
            Ok(rows) => {
                self.report.warnings.extend(rows.iter().filter(|it| it.withholds).map(|it| {
                    format!("`{}` withholds rows until a run can write what has moved", it.view)
                }));
                let builds = self.state.versions.get_mut(&version).into_iter();
                for build in builds.flat_map(|it| &mut it.current) {
                    build.detoured = rows.iter().map(|row| row.view.clone()).collect();
                    build.withholds = rows.iter().any(|row| row.withholds);
                }
            }
            Err(error) if error.ends_the_run() => return Err(error),
            Err(error) => self.fail("the rows that could not be moved", error),
        }
        Ok(())
    }

    fn laggards(&self, build: &Generation, ontology: &Ontology) -> Vec<LaggingConsumer> {
        let changed = self.history_changed(&build.history);
        let record = |name: &str| self.state.consumers.get(&(build.number, name.to_owned()));
        let lags =
            |name: &str, it: &Consumer| match ontology.rollups.iter().find(|it| it.name == name) {
                Some(rollup) => {
                    let node = record(rollup.node.as_str());
                    let is_behind =
                        !it.log.is_empty() || node.is_some_and(|node| node.changed > it.nodes_done);
                    // A cell whose nodes are gone is not moved with them.
                    it.last_error.is_some() || (is_behind && it.paths_done < changed)
                }
                None => it.has_written && (it.paths_done < changed || !it.batches.is_empty()),
            };
        let own =
            self.state.consumers.iter().filter(|((generation, _), _)| *generation == build.number);
        own.filter(|((_, name), it)| lags(name, it))
            .map(|((_, name), it)| LaggingConsumer {
                name: name.clone(),
                paths_done: it.paths_done,
                has_batches: !it.batches.is_empty(),
            })
            .collect()
    }
}
