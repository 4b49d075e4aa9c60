//! Works out what the next run will do, and sets aside the differences that it will mend.

use std::collections::{BTreeMap, BTreeSet};

use ontograph_planner::emit::verify::pending;
use ontograph_planner::{ComparedType, Definition, PendingWork};

use super::Verifier;
use crate::error::Error;
use crate::lake::{Change, LakeCatalog, Ranges};
use crate::store::Consumer;
use crate::sync::SourceChanges;

/// Whether the next run will write all that a definition yields, whatever its ledger says.
pub(super) fn will_be_rewritten(verifier: &Verifier<'_>, definition: &Definition) -> bool {
    with_auxiliaries(verifier, definition).any(|definition| {
        verifier.record(&definition.name).is_some_and(|record| {
            record.build.is_some() || (record.has_written && record.is_outdated_by(definition))
        })
    })
}

pub(super) async fn set_aside_pending(
    verifier: &Verifier<'_>,
    subjects: &[&ComparedType<'_>],
) -> Result<(), Error> {
    if subjects.is_empty() {
        return Ok(());
    }
    let changes = lake_changes(verifier).await?;
    let work_of = |definition: &Definition| pending_work(verifier, definition, &changes);
    let writers = subjects.iter().flat_map(|subject| subject.definitions());
    let writers: BTreeMap<_, _> = writers.map(|it| (&it.name, it)).collect();
    let work = writers.into_values().map(|writer| async move {
        for definition in with_auxiliaries(verifier, writer) {
            verifier.insert(&pending::find_pending(&verifier.scratch, definition, work_of)).await?;
        }
        Ok(())
    });
    let found = verifier.run_step("Finding what is not indexed", work.collect()).await;
    found.into_iter().collect::<Result<(), Error>>()?;

    let written = subjects.iter().filter(|subject| !subject.definitions().is_empty());
    let excuses: Vec<_> =
        written.map(|it| pending::mark_pending(&verifier.scratch, it, work_of)).collect();
    let work = excuses.iter().map(|insert| verifier.insert(insert)).collect();
    let excused = verifier.run_step("Setting it aside", work).await;
    excused.into_iter().try_for_each(|outcome| outcome.map(drop))
}

/// A definition's auxiliaries, and then itself.
fn with_auxiliaries<'b>(
    verifier: &'b Verifier<'_>,
    definition: &'b Definition,
) -> impl Iterator<Item = &'b Definition> {
    verifier.plan.auxiliaries_of(definition).into_iter().chain([definition])
}

/// The changes since the last run. The lake has been read by now, so they include all that was read.
async fn lake_changes(verifier: &Verifier<'_>) -> Result<BTreeMap<String, Change>, Error> {
    let client = &verifier.writer.client;
    let tables = verifier.plan.definitions.iter().flat_map(|definition| &definition.sources);
    let tables: BTreeSet<_> = tables.map(ToString::to_string).collect();
    let lake = LakeCatalog::read(client).await?;
    let snapshots = lake.snapshots(client, &tables).await?;
    let mut changes = lake
        .changes(client, &snapshots, verifier.state.sources_of(verifier.plan.layout.generation))
        .await?;
    changes.extend(
        tables.into_iter().filter(|it| !snapshots.contains_key(it)).map(|it| (it, Change::Whole)),
    );
    Ok(changes)
}

fn pending_work(
    verifier: &Verifier<'_>,
    definition: &Definition,
    changes: &BTreeMap<String, Change>,
) -> PendingWork {
    let record = verifier.record(&definition.name).cloned().unwrap_or_default();
    let owes_comparison = record.owes_comparison || record.lacks_blocks();
    let source_changes = SourceChanges::of(&record, Some(definition), changes, |_| false);
    let Consumer { mut log, has_written, paths_done, joins_done, batches, .. } = record;
    source_changes.log(&mut log, Ranges::EVERYTHING);
    let mut suspected = log.lost.clone();
    suspected.join(&log.rewritten);
    let invalidations = verifier.state.invalidations.values();
    log.mark(invalidations.filter(|it| it.consumers.contains(&definition.name)).map(|it| it.range));
    let is_everything = |ranges: &Ranges| ranges.as_slice() == [Ranges::EVERYTHING];
    PendingWork {
        has_written,
        rechecks_all: log.may_have_vanished
            || owes_comparison
            || is_everything(&log.to_recheck)
            || is_everything(&log.marked),
        arrivals: log.blocks(),
        suspected: suspected.spans(),
        to_recheck: log.to_recheck.as_slice().to_vec(),
        marked: log.marked.as_slice().to_vec(),
        paths_done,
        joins_done,
        batches: batches.iter().map(|batch| batch.id).collect(),
    }
}

/// Whether the bookkeeping of these definitions is there to be consulted.
pub(super) fn has_ledgers(verifier: &Verifier<'_>, subject: &ComparedType<'_>) -> bool {
    let definitions = subject.definitions();
    let mut definitions =
        definitions.iter().flat_map(|definition| with_auxiliaries(verifier, definition));
    definitions.all(|definition| {
        verifier.record(&definition.name).is_none_or(|record| !record.has_written)
            || [definition.own_tables(), definition.directories()]
                .concat()
                .iter()
                .all(|table| verifier.graph.has(&table.name))
    })
}
