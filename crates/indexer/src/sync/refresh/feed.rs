//! Streams the key ranges of a first build, on this server or on each shard.

use ontograph_planner::emit::build::feed;
use ontograph_planner::names::fence;
use ontograph_planner::{KeyRange, ShardFeed};

use super::Refresh;
use crate::client::Request;
use crate::error::Error;
use crate::lake::BlockSet;
use crate::store::Build;

/// The server plans every view again for each block, so rows are gathered before the views.
const FEED_SETTINGS: [(&str, u64); 3] = [
    ("parallel_view_processing", 1),
    ("min_insert_block_size_rows_for_materialized_views", 1),
    ("min_insert_block_size_bytes_for_materialized_views", 1),
];
/// A block's size bounds a build's memory, and a smaller one leaves more parts to merge.
const LARGEST_BLOCK: [(&str, u64); 2] =
    [("min_insert_block_size_rows", 500_000), ("min_insert_block_size_bytes", 200_000_000)];
/// By then most of the memory is that of the reading threads, so the smallest blocks get only one.
const MOST_HALVINGS: u8 = 4;

/// Streams the key ranges that are left.
pub(super) async fn stream_key_ranges(
    refresh: &Refresh<'_>,
    build: &mut Build,
) -> Result<(), Error> {
    let (writer, definition) = (refresh.cx.writer, refresh.definition);
    let key_ranges = build.bounds.len() + 1;
    if build.fed >= key_ranges {
        return Ok(());
    }
    undo_key_range(refresh, build).await?;
    if refresh.graph.tables.keys().any(|it| feed::is_of_feed(definition, it)) {
        drop_feed(refresh).await?;
    }
    writer
        .require_free(refresh.graph.taken.iter().filter(|it| feed::is_of_feed(definition, it)))?;
    let on_shards = ShardFeed::new(refresh.plan, definition, &writer.client.topology);
    let on_shards = on_shards.filter(|_| key_ranges == 1);
    create_feed(refresh, on_shards.as_ref(), build.duplicate_keys_job).await?;
    // A shard holds its own block, and its share of the others'.
    build.halvings = build.halvings.max(on_shards.is_some().into());

    while build.fed < key_ranges {
        refresh.progress(build.rows / key_ranges as u64 * build.fed as u64, build.rows);
        let stamp = writer.stamp();
        build.feeding = Some(stamp);
        refresh
            .save(|record| {
                refresh.note_writing(record, &BlockSet::default());
                record.build = Some(build.clone());
            })
            .await?;
        let fed = match &on_shards {
            Some(shards) => feed_on_shards(refresh, shards, stamp, build).await,
            None => {
                let feed = feed::feed(definition, &KeyRange::among(&build.bounds, build.fed));
                let parameters = [("job", build.duplicate_keys_job), ("stamp", stamp)];
                stream(refresh, writer.statement(&feed, &parameters), build).await
            }
        };
        match fed {
            Err(Error::Warehouse(cause))
                if cause.is_out_of_memory() && build.halvings < MOST_HALVINGS =>
            {
                build.halvings += 1;
                refresh.save(|record| record.build = Some(build.clone())).await?;
                return Err(Error::BlocksTooLarge(cause));
            }
            fed => fed?,
        }
        (build.fed, build.feeding) = (build.fed + 1, None);
    }
    Ok(())
}

async fn create_feed(
    refresh: &Refresh<'_>,
    on_shards: Option<&ShardFeed<'_>>,
    duplicate_keys_job: u64,
) -> Result<(), Error> {
    let writer = refresh.cx.writer;
    let Some(shards) = on_shards else {
        for round in feed::create_feed(refresh.definition) {
            writer.define(Vec::from_iter(round.into_iter().map(|it| vec![it]))).await?;
        }
        return Ok(());
    };
    for round in shards.creation.clone() {
        writer.define(round).await?;
    }
    let copies =
        shards.copies.iter().map(|it| writer.statement(it, &[("job", duplicate_keys_job)]));
    writer.execute_all(Vec::from_iter(copies)).await
}

/// The shards read a fence, so this fails once the lease has passed on.
async fn feed_on_shards(
    refresh: &Refresh<'_>,
    shards: &ShardFeed<'_>,
    stamp: u64,
    build: &Build,
) -> Result<(), Error> {
    let (writer, fence) = (refresh.cx.writer, fence(stamp, None));
    writer.define([vec![shards.create_source(&fence, stamp)]]).await?;
    writer.lease.renew().await?;
    let feed = writer.client.over_lake(shards.feed(&fence));
    let fed = stream(refresh, feed.setting("parallel_distributed_insert_select", 2), build).await;
    let dropped =
        writer.define([vec![writer.client.topology.drop(writer.graph(), &[fence])]]).await;
    fed.and(dropped)
}

async fn stream(refresh: &Refresh<'_>, feed: Request, build: &Build) -> Result<(), Error> {
    let block = LARGEST_BLOCK.map(|(name, size)| (name, size >> build.halvings.min(MOST_HALVINGS)));
    let threads = (build.halvings >= MOST_HALVINGS).then_some(("max_threads", 1));
    let settings = FEED_SETTINGS.into_iter().chain(block).chain(threads);
    let feed = settings.fold(feed, |feed, (name, it)| feed.tuning(name, it));
    refresh.cx.writer.execute_alone(feed, build.rows).await
}

pub(super) async fn drop_feed(refresh: &Refresh<'_>) -> Result<(), Error> {
    refresh.cx.writer.drop_each(|name| feed::is_of_feed(refresh.definition, name)).await
}

/// Deletes what the interrupted key range has written.
pub(super) async fn undo_key_range(refresh: &Refresh<'_>, build: &Build) -> Result<(), Error> {
    let writer = refresh.cx.writer;
    let Some(stamp) = build.feeding else { return Ok(()) };

    let undo = vec![feed::undo_feed(stamp)];
    let fed =
        refresh.plan.tables().into_iter().filter(|table| feed::feeds(refresh.definition, table));
    let fed = fed.map(|it| vec![writer.client.topology.alter(&it.address(), undo.clone())]);
    writer.define(fed.collect::<Vec<_>>()).await
}
