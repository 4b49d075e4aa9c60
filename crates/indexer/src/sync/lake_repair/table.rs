//! Repairs one table of the lake, chunk by chunk.

use std::collections::BTreeMap;

use futures_util::future::join_all;
use ontograph_planner::emit::lake_repair::{copies, verdicts, writes};
use ontograph_planner::{Blocks, TableRepair};
use serde::Deserialize;
use sql::Insert;

use crate::context::Context;
use crate::error::Error;
use crate::report::{Event, Kind, Written};
use crate::store::Writer;

/// How often a run judges a copy whose base row keeps changing.
const TRIES: usize = 3;

/// What became of an outdated copy.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
enum CopyFate {
    Moved,
    Removed,
    Unowned,
    Stuck,
    Unclear,
    Outranked,
    Changed,
}

impl CopyFate {
    fn reason_to_stay(self) -> Option<&'static str> {
        match self {
            Self::Moved | Self::Removed | Self::Unowned => None,
            Self::Stuck => Some("its view still writes such a path"),
            Self::Unclear => Some(
                "the base tables do not show whether they were deleted or only moved; \
                 replicate them again",
            ),
            Self::Outranked => {
                Some("their current path holds a newer tombstone; replicate them again")
            }
            Self::Changed => Some("they kept changing during the repair; the next run tries again"),
        }
    }
}

/// How many copies had each fate.
#[derive(Default)]
pub(super) struct TableOutcome(BTreeMap<CopyFate, u64>);

impl TableOutcome {
    pub fn is_finished(&self) -> bool {
        self.0.keys().all(|fate| fate.reason_to_stay().is_none())
    }

    pub fn written(&self, table: &str) -> Option<Written> {
        let [live, gone] =
            [CopyFate::Moved, CopyFate::Removed].map(|it| *self.0.get(&it).unwrap_or(&0));
        let (name, removed) = (table.to_owned(), live + gone);
        (removed > 0).then_some(Written { name, kind: Kind::Lake, live, removed })
    }

    pub fn warnings(&self, table: &str) -> impl Iterator<Item = String> {
        self.0.iter().filter_map(move |(fate, count)| {
            let reason = fate.reason_to_stay()?;
            Some(format!("{count} row(s) of `{table}` stay at an outdated path, since {reason}"))
        })
    }
}

pub(super) async fn repair_table(
    cx: &Context<'_>,
    name: &str,
    repair: &TableRepair,
    blocks: Option<&Blocks>,
) -> Result<TableOutcome, Error> {
    let mut stages = vec![repair.copies.name.clone()];
    let outcome = async {
        cx.writer.create([&repair.copies]).await?;
        let outdated = copies::stage_outdated(repair, blocks, cx.options.workers);
        let parameters = [("chunk_rows", cx.options.batch_rows)];
        let total = cx.writer.insert(&outdated, &parameters).await?;
        if total == 0 {
            return Ok(TableOutcome::default());
        }
        stages.extend(repair.further_stages().iter().map(|it| it.name.clone()));
        cx.writer.create(repair.further_stages()).await?;
        cx.observer.observe(Event::Working { consumer: name, done: 0, total });
        let outcome = repair_lanes(cx.writer, repair, cx.options.workers).await;
        cx.observer.observe(Event::Finished { consumer: name });
        outcome
    }
    .await;
    // They hold rows of the lake, so they go after a failure too.
    if !outcome.as_ref().is_err_and(Error::ends_the_run) {
        cx.writer.drop(&stages).await?;
    }
    outcome
}

async fn repair_lanes(
    writer: &Writer,
    repair: &TableRepair,
    lanes: u64,
) -> Result<TableOutcome, Error> {
    let chunks: Vec<u64> = writer.fetch_column(copies::chunks(repair)).await?;
    let lane = |lane| {
        let own = chunks.iter().copied().filter(|it| it % lanes == lane);
        repair_chunks(writer, repair, own.collect())
    };
    let mut outcome = TableOutcome::default();
    for fates in join_all((0..lanes).map(lane)).await {
        for Counted { fate, copies } in fates? {
            *outcome.0.entry(fate).or_default() += copies;
        }
    }
    Ok(outcome)
}

#[derive(Deserialize)]
struct Counted {
    fate: CopyFate,
    copies: u64,
}

async fn repair_chunks(
    writer: &Writer,
    repair: &TableRepair,
    chunks: Vec<u64>,
) -> Result<Vec<Counted>, Error> {
    let mut all = Vec::new();
    for chunk in chunks {
        for tries in 1..=TRIES {
            let mut fates = try_chunk(writer, repair, chunk).await?;
            if tries == TRIES || fates.iter().all(|it| it.fate != CopyFate::Changed) {
                all.extend(fates);
                break;
            }
            // The next try counts those that are still live.
            fates.retain(|it| matches!(it.fate, CopyFate::Moved | CopyFate::Removed));
            all.extend(fates);
        }
    }
    Ok(all)
}

async fn try_chunk(
    writer: &Writer,
    repair: &TableRepair,
    chunk: u64,
) -> Result<Vec<Counted>, Error> {
    let batch = writer.stamp();
    let parameters = [("chunk", chunk), ("batch", batch)];
    for insert in verdicts::judge(repair) {
        writer.insert(&insert, &parameters).await?;
    }
    write_to_lake(writer, &writes::write_successors(repair), &parameters).await?;
    write_to_lake(writer, &writes::write_tombstones(repair), &parameters).await?;
    let fates = writer.client.over_lake(writes::count_outcomes(repair));
    writer.fetch(fates.param("chunk", chunk).param("batch", batch)).await
}

/// The insert gives every stored column, so that the server computes none again.
pub(super) async fn write_to_lake(
    writer: &Writer,
    insert: &Insert,
    parameters: &[(&str, u64)],
) -> Result<(), Error> {
    let statement = writer.statement(insert, parameters);
    writer.execute(statement.setting("insert_allow_materialized_columns", 1)).await.map(drop)
}
