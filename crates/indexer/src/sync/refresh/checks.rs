//! Checks and counts of a staged batch before it is applied.

use ontograph_planner::Selection;
use ontograph_planner::emit::batch::{checks, erased};
use ontograph_planner::emit::source::read;
use ontograph_planner::emit::unfit;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use sql::{LakeUse, Select};

use super::Refresh;
use crate::error::Error;
use crate::lake::BlockSet;
use crate::store::{Consumer, ErasedRows};

#[derive(Deserialize)]
struct Block {
    partition: String,
    block: u64,
}

#[derive(Deserialize)]
struct Id {
    id: i64,
}

/// Two keys that hash to one id.
#[derive(Deserialize)]
pub(crate) struct Collision {
    pub id: i64,
    pub first: String,
    pub last: String,
}

/// What a staged batch holds, which decides how much work it needs.
#[derive(Deserialize)]
pub(super) struct Survey {
    pub are_lone: bool,
    pub has_lookups: bool,
    pub has_unfit: bool,
    blocks: Vec<(String, u64)>,
    /// The lowest and the highest that was read, while anything is erased.
    versions: Option<[String; 2]>,
}

impl Survey {
    pub async fn of(refresh: &Refresh<'_>, batch: u64) -> Result<Self, Error> {
        let query = Some(checks::survey(refresh.definition));
        let worst = Self {
            are_lone: false,
            has_lookups: true,
            has_unfit: true,
            blocks: Vec::new(),
            versions: None,
        };
        Ok(fetch_for_batch(refresh, query, batch, LakeUse::None).await?.pop().unwrap_or(worst))
    }

    fn versions(&self) -> Option<(i128, i128)> {
        let [lowest, highest] = self.versions.as_ref()?;
        lowest.parse().ok().zip(highest.parse().ok())
    }

    /// For a batch of arrivals: whether no erased row can outrank one of them, or take its place.
    pub fn outranks(&self, erased: &ErasedRows) -> bool {
        let is_newer =
            self.versions().zip(erased.newest_version).is_some_and(|((lowest, _), it)| lowest > it);
        is_newer && (self.are_lone || !erased.have_split_keys)
    }

    pub fn unlisted(&self, refresh: &Refresh<'_>) -> BlockSet {
        unlisted_among(refresh, &self.blocks)
    }
}

/// Notes what later batches must know of a resolved one's erased rows.
pub(super) async fn note_erased(
    refresh: &Refresh<'_>,
    batch: u64,
    survey: &Survey,
) -> Result<(), Error> {
    #[derive(Deserialize)]
    struct Erased {
        has_any: bool,
        has_split_keys: bool,
    }
    let definition = refresh.definition;
    let query = definition.has_erasures().then(|| erased::survey(definition));
    let found = fetch_for_batch::<Erased>(refresh, query, batch, LakeUse::None).await?.pop();
    let Some(Erased { has_any: true, has_split_keys }) = found else { return Ok(()) };
    for note in erased::note_owners(definition) {
        refresh.cx.writer.insert(&note, &[("batch", batch)]).await?;
    }
    let erased = &mut refresh.record.lock().await.erased;
    erased.have_split_keys |= has_split_keys;
    // A move reads no row, so what it has erased can have any version.
    let highest =
        survey.versions().filter(|_| !survey.blocks.is_empty()).map(|(_, highest)| highest);
    erased.newest_version = erased.newest_version.zip(highest).map(|(known, it)| known.max(it));
    Ok(())
}

/// Call it after a comparison, which passes over erased rows without reading them.
pub(super) async fn note_versions(
    refresh: &Refresh<'_>,
    selection: &Selection,
) -> Result<(), Error> {
    let known = refresh.record.lock().await.erased.newest_version;
    let selection = if known.is_some() { selection } else { &Selection::default() };
    let query = read::newest_version(refresh.definition, selection);
    let writer = refresh.cx.writer;
    let newest = writer.fetch_column::<String>(writer.client.over_lake(query)).await?.pop();
    refresh
        .update(|record| {
            record.erased.newest_version = known.max(newest.and_then(|it| it.parse().ok()))
        })
        .await;
    Ok(())
}

pub(super) async fn has_contested_key(refresh: &Refresh<'_>, batch: u64) -> Result<bool, Error> {
    let query = Some(checks::contested_key(refresh.definition));
    Ok(!fetch_for_batch::<IgnoredAny>(refresh, query, batch, LakeUse::None).await?.is_empty())
}

/// Those of the ledger's blocks that are [unlisted](unlisted_among).
pub(super) async fn unlisted_in_ledger(refresh: &Refresh<'_>) -> Result<BlockSet, Error> {
    let query = checks::blocks_of_ledger(refresh.definition);
    let blocks: Vec<Block> = fetch_for_batch(refresh, query, 0, LakeUse::None).await?;
    Ok(unlisted_among(
        refresh,
        &Vec::from_iter(blocks.into_iter().map(|it| (it.partition, it.block))),
    ))
}

/// The blocks that are newer than this run's snapshot. If they were dropped before the next snapshot,
/// nothing else would show it.
fn unlisted_among(refresh: &Refresh<'_>, blocks: &[(String, u64)]) -> BlockSet {
    let mut unlisted = BlockSet::default();
    let Some(listed) = refresh.snapshot().map(|it| it.blocks()) else { return unlisted };
    for (partition, block) in blocks {
        if !listed.holds(partition, (*block, *block)) {
            unlisted.add_ranges(partition, [(*block, *block)]);
        }
    }
    unlisted
}

pub(super) async fn require_distinct_ids(refresh: &Refresh<'_>, batch: u64) -> Result<(), Error> {
    let shared: Vec<Id> =
        fetch_for_batch(refresh, checks::shared_ids(refresh.definition), batch, LakeUse::None)
            .await?;
    let ids: Vec<_> = shared.iter().map(|it| it.id).collect();
    // The ledger may still hold a key that has left the lake.
    match if ids.is_empty() { None } else { find_collision(refresh, &ids).await? } {
        Some(Collision { id, first, last }) => Err(Error::SharedId { id, keys: [first, last] }),
        None => Ok(()),
    }
}

/// Two keys that hash to one of these ids. With no ids given, to any id.
pub(super) async fn find_collision(
    refresh: &Refresh<'_>,
    ids: &[i64],
) -> Result<Option<Collision>, Error> {
    Ok(fetch_for_batch(refresh, checks::keys_sharing(refresh.definition, ids), 0, LakeUse::Reads)
        .await?
        .pop())
}

async fn fetch_for_batch<T: DeserializeOwned>(
    refresh: &Refresh<'_>,
    query: Option<Select>,
    batch: u64,
    lake_use: LakeUse,
) -> Result<Vec<T>, Error> {
    let writer = refresh.cx.writer;
    let Some(query) = query else { return Ok(Vec::new()) };
    writer.fetch(writer.client.statement(query, lake_use).param("batch", batch)).await
}

/// Values that do not fit. A batch's share is saved with the batch, so it counts once however often
/// the batch is applied, and no run has to read the whole ledger.
#[derive(Deserialize)]
pub(super) struct UnfitCount {
    name: String,
    rows: i64,
}

/// Counts from the whole ledger, for when it was written without batches or is not trusted.
pub(super) async fn recount_unfit(refresh: &Refresh<'_>) -> Result<(), Error> {
    let counts = count_unfit(refresh, unfit::in_ledger(refresh.definition), 0).await?;
    refresh
        .update(|record| {
            record.unfit.clear();
            add_unfit(record, counts);
        })
        .await;
    Ok(())
}

pub(super) async fn count_unfit(
    refresh: &Refresh<'_>,
    query: Option<Select>,
    batch: u64,
) -> Result<Vec<UnfitCount>, Error> {
    let may_have_any =
        refresh.definition.can_lose_values() || !refresh.record.lock().await.unfit.is_empty();
    fetch_for_batch(refresh, query.filter(|_| may_have_any), batch, LakeUse::None).await
}

pub(super) fn add_unfit(record: &mut Consumer, counts: Vec<UnfitCount>) {
    for UnfitCount { name, rows } in counts {
        let total = record.unfit.entry(name).or_default();
        *total = total.saturating_add_signed(rows);
    }
    record.unfit.retain(|_, rows| *rows > 0);
}
