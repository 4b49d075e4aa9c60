//! Works out what the next run will do, and excuses the differences that this will mend.

use std::collections::{BTreeMap, BTreeSet};

use ontograph_planner::emit::verify::pending;
use ontograph_planner::{Definition, PendingWork, Subject};

use super::Check;
use crate::Error;
use crate::catalog::LakeCatalog;
use crate::log::{Change, Ranges};
use crate::run::News;
use crate::state::Consumer;

impl Check<'_> {
    /// Whether the next run will write all that a definition yields, whatever its ledger says.
    pub(super) fn awaits_whole(&self, definition: &Definition) -> bool {
        self.family(definition).any(|definition| {
            self.record(&definition.name).is_some_and(|record| {
                record.build.is_some() || (record.has_written && record.is_outdated_by(definition))
            })
        })
    }

    pub(super) async fn excuse(&self, subjects: &[&Subject<'_>]) -> Result<(), Error> {
        if subjects.is_empty() {
            return Ok(());
        }
        let changes = self.changes().await?;
        let backlogs = |definition: &Definition| self.backlog(definition, &changes);
        let writers = subjects.iter().flat_map(|subject| subject.definitions());
        let writers: BTreeMap<_, _> = writers.map(|it| (&it.name, it)).collect();
        let work = writers.into_values().map(|writer| async move {
            for definition in self.family(writer) {
                self.insert(&pending::find_pending(&self.scratch, definition, backlogs)).await?;
            }
            Ok(())
        });
        let found = self.side_by_side("Finding what is not indexed", work.collect()).await;
        found.into_iter().collect::<Result<(), Error>>()?;

        let written = subjects.iter().filter(|subject| !subject.definitions().is_empty());
        let excuses: Vec<_> =
            written.map(|it| pending::excuse(&self.scratch, it, backlogs)).collect();
        let work = excuses.iter().map(|insert| self.insert(insert)).collect();
        let excused = self.side_by_side("Setting it aside", work).await;
        excused.into_iter().try_for_each(|outcome| outcome.map(drop))
    }

    /// A definition's joins, and then itself.
    fn family<'b>(&'b self, definition: &'b Definition) -> impl Iterator<Item = &'b Definition> {
        definition.joined().filter_map(|join| self.plan.definition(join)).chain([definition])
    }

    /// Since the last run. The lake has been read by now, so this covers all that was read.
    async fn changes(&self) -> Result<BTreeMap<String, Change>, Error> {
        let client = &self.writer.client;
        let tables = self.plan.definitions.iter().flat_map(|definition| &definition.sources);
        let tables: BTreeSet<_> = tables.map(ToString::to_string).collect();
        let lake = LakeCatalog::read(client).await?;
        let snapshots = lake.snapshots(client, &tables).await?;
        let mut changes = lake.changes(client, &snapshots, &self.state.sources).await?;
        changes.extend(
            tables
                .into_iter()
                .filter(|it| !snapshots.contains_key(it))
                .map(|it| (it, Change::Whole)),
        );
        Ok(changes)
    }

    fn backlog(&self, definition: &Definition, changes: &BTreeMap<String, Change>) -> PendingWork {
        let record = self.record(&definition.name).cloned().unwrap_or_default();
        let owes_comparison = record.owes_comparison || record.lacks_blocks();
        let news = News::of(&record, Some(definition), changes, |_| false);
        let Consumer { mut log, has_written, paths_done, joins_done, batches, .. } = record;
        news.log(&mut log, Ranges::EVERYTHING);
        let mut suspected = log.lost.clone();
        suspected.join(&log.rewritten);
        let invalidations = self.state.invalidations.values();
        log.mark(
            invalidations.filter(|it| it.consumers.contains(&definition.name)).map(|it| it.range),
        );
        let is_everything = |ranges: &Ranges| ranges.as_slice() == [Ranges::EVERYTHING];
        PendingWork {
            has_written,
            doubts_all: log.may_have_vanished
                || owes_comparison
                || is_everything(&log.doubted)
                || is_everything(&log.marked),
            arrivals: log.blocks(),
            suspected: suspected.spans(),
            doubted: log.doubted.as_slice().to_vec(),
            marked: log.marked.as_slice().to_vec(),
            paths_done,
            joins_done,
            batches: batches.iter().map(|batch| batch.id).collect(),
        }
    }

    /// Whether the bookkeeping of these definitions is there to be consulted.
    pub(super) fn has_ledgers(&self, subject: &Subject<'_>) -> bool {
        let definitions = subject.definitions();
        let mut definitions = definitions.iter().flat_map(|definition| self.family(definition));
        definitions.all(|definition| {
            self.record(&definition.name).is_none_or(|record| !record.has_written)
                || definition.own_tables().iter().all(|table| self.graph.has(&table.name))
        })
    }
}
