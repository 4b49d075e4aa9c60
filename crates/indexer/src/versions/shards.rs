//! Compares the cluster that a run is given with the one that the graph was built on.

use ontograph_planner::{Detours, QUEUE, Schema};

use crate::context::{Context, Mode};
use crate::error::{ClusterError, Error};
use crate::store::{GraphCatalog, Shard, State, identities};

/// Fails if the graph was built on other shards than this run is given.
pub(crate) async fn check_shard_layout(
    cx: &Context<'_>,
    state: &State,
    graph: &GraphCatalog,
    shards: &[Shard],
) -> Result<(), Error> {
    // This server is a mere shard. A run here would find no state, and drop every shard's tables as
    // retired.
    let is_part = |name: &String| name.starts_with("ontograph_") && name.contains("_shard_rows_");
    if !graph.has(QUEUE) && graph.tables.keys().any(is_part) {
        return Err(ClusterError::NotCoordinator.into());
    }
    let asked = &cx.writer.client.cluster_info().await?.shard_layout;
    let own = state.current(cx.version());
    let Some(shown) = state.shown().map(|(_, build)| build).or(own) else { return Ok(()) };
    let is_rebuild = cx.mode == Mode::Index && cx.options.full && !cx.is_partial();
    shown.shard_layout.require_same(asked, is_rebuild)?;
    let shards = identities(shards);
    if shown.shards != shards && !is_rebuild {
        return Err(ClusterError::OtherShards.into());
    }
    let is_here = own.is_some_and(|it| it.shard_layout == *asked && it.shards == shards);
    match matches!(cx.mode, Mode::Rollback { .. }) && !is_here {
        true => Err(ClusterError::NoWayBack.into()),
        false => Ok(()),
    }
}

/// Creates the old builds' tables on shards that have joined, since no one could read those builds
/// otherwise.
pub(super) async fn extend_to_new_shards(
    cx: &Context<'_>,
    state: &State,
    graph: &GraphCatalog,
    shards: &[Shard],
) -> Result<(), Error> {
    let client = &cx.writer.client;
    let (shard_layout, shards) = (&client.cluster_info().await?.shard_layout, identities(shards));
    for version in state.versions.keys().copied().collect::<Vec<_>>() {
        let Some((old, ontology)) = cx.build_of(state, version).await? else { continue };
        let is_sharded = old.shard_layout.shards.is_some() && shard_layout.shards.is_some();
        if is_sharded && (old.shard_layout != *shard_layout || old.shards != shards) {
            let layout = cx.layout_of(version, old.number);
            let Schema { tables, claims, .. } = Schema::new(&ontology, &layout);
            let tables = tables.into_iter().map(|(_, table)| table).chain(claims);
            let detours =
                Some(Detours::new(&ontology, &layout).table).filter(|it| graph.has(&it.name));
            cx.writer.create(tables.chain(detours).collect::<Vec<_>>()).await?;
        }
    }
    Ok(())
}
