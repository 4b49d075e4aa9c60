//! Computes from the lake what each definition should have written.

use std::collections::BTreeMap;

use ontograph_planner::emit::source::read;
use ontograph_planner::emit::verify::expected;
use ontograph_planner::{Definition, Selection};

use super::{Unchecked, Verifier};
use crate::client::RowCount;
use crate::error::Error;
use crate::lake::Snapshot;

/// How many batches' worth of rows are judged by one statement.
const BATCHES_PER_SLICE: u64 = 8;
/// Each slice is a statement, so very small batches must not multiply them.
const MOST_SLICES: u64 = 4096;

pub(super) async fn compute_expected(
    verifier: &Verifier<'_>,
    unchecked: &mut Unchecked,
) -> Result<(), Error> {
    let plan = verifier.plan;
    verifier.writer.create(verifier.scratch.tables()).await?;
    for unplanned in &plan.unplanned {
        unchecked.unread.insert(unplanned.declared_by.clone());
        unchecked.fail(&unplanned.name, unplanned.problem.clone().into())?;
    }
    expect_paths(verifier, unchecked).await?;

    let tables = plan.definitions.iter().flat_map(|definition| &definition.sources);
    let tables = tables.map(ToString::to_string).collect();
    let snapshots = verifier.lake.snapshots(&verifier.writer.client, &tables).await?;
    let groups =
        plan.groups().filter(|it| it.iter().all(|it| !unchecked.unread.contains(&it.declared_by)));
    let work = groups.map(|group| expect_group(verifier, group, &snapshots)).collect();
    for outcome in verifier.run_step("Reading the lake", work).await {
        if let Err((definition, error)) = outcome {
            unchecked.unread.insert(definition.declared_by.clone());
            unchecked.fail(&definition.name, error)?;
        }
    }
    Ok(())
}

/// The history as the next run will have it.
async fn expect_paths(verifier: &Verifier<'_>, unchecked: &mut Unchecked) -> Result<(), Error> {
    let plan = verifier.plan;
    for history in plan.history.tables() {
        if (!plan.paths.is_empty() || plan.enrolment.is_some()) && verifier.graph.has(&history.name)
        {
            verifier.insert(&verifier.scratch.copy_history(&history)).await?;
        }
    }
    for source in &plan.paths {
        if let Err(error) = verifier.insert(&verifier.scratch.record(source)).await {
            let followers = plan.definitions.iter().filter(|it| it.follows(source));
            unchecked.unread.extend(followers.map(|it| it.declared_by.clone()));
            unchecked.fail(source.table.as_str(), error)?;
        }
    }
    if let Some(list) = &plan.enrolment
        && let Err(error) = verifier.insert(&verifier.scratch.record_enrolment(list)).await
    {
        let followers = plan.definitions.iter().filter(|it| it.follows_enrolment());
        unchecked.unread.extend(followers.map(|it| it.declared_by.clone()));
        unchecked.fail(&list.rows.name, error)?;
    }
    Ok(())
}

async fn expect_group<'a>(
    verifier: &Verifier<'_>,
    group: &'a [Definition],
    snapshots: &BTreeMap<String, Snapshot>,
) -> Result<(), (&'a Definition, Error)> {
    for definition in group {
        expect_rows(verifier, definition, snapshots).await.map_err(|error| (definition, error))?;
    }
    Ok(())
}

async fn expect_rows(
    verifier: &Verifier<'_>,
    definition: &Definition,
    snapshots: &BTreeMap<String, Snapshot>,
) -> Result<(), Error> {
    let record = verifier.record(&definition.name);
    if record.is_some_and(|it| it.has_written && it.structure != definition.structure) {
        return Err(Error::Unverifiable("its key or its columns have changed"));
    }
    let table = definition.sources.first().filter(|_| definition.has_parts());
    let rows = match table.and_then(|table| snapshots.get(table.as_str())) {
        Some(snapshot) => snapshot.rows_in(&Selection::default()),
        None => {
            let extent =
                verifier.writer.client.over_lake(read::extent(definition, &Selection::default()));
            let sizes = verifier.writer.fetch::<RowCount>(extent).await?;
            sizes.first().map_or(0, |size| size.rows)
        }
    };
    let slices = rows.div_ceil(verifier.options.batch_rows.saturating_mul(BATCHES_PER_SLICE));
    let (tables, inserts) =
        expected::expect(&verifier.scratch, definition, slices.min(MOST_SLICES));
    verifier.writer.create(tables).await?;
    for insert in &inserts {
        verifier.insert(insert).await?;
    }
    Ok(())
}
