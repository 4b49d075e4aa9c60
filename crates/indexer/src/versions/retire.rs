//! Drops what no build needs any more: replaced tables, and whole versions.

use std::collections::BTreeSet;

use ontograph_ontology::TableName;
use ontograph_planner::names::is_history;
use ontograph_planner::names::layout::{Own, OwnName, own_generation, scratch_epoch};

use super::foreign::leaving::{await_writers, require_room_for_rows};
use super::foreign::{copy_between_versions, forget_old_links, link_versions, route_to, tables_of};
use crate::context::{Context, Mode};
use crate::error::Error;
use crate::report::Problems;
use crate::store::{GraphCatalog, SHARED, State, TrackedState, Version, ontology_removal};

fn is_live(state: &State, generation: u32) -> bool {
    generation == SHARED || state.builds().any(|build| build.number == generation)
}

fn is_unused_history(state: &State, table: &str) -> bool {
    is_history(table) && state.builds().all(|build| !build.history.contains(table))
}

pub(super) fn forget_retired_consumers(state: &mut State) {
    let mut consumers = std::mem::take(&mut state.consumers);
    consumers.retain(|(generation, name), _| {
        let history = name.rsplit('/').next().filter(|_| *generation == SHARED);
        is_live(state, *generation) && !history.is_some_and(|it| is_unused_history(state, it))
    });
    state.consumers = consumers;
    let mut loans = std::mem::take(&mut state.loans);
    loans.retain(|generation, _| is_live(state, *generation));
    state.loans = loans;
}

/// Drops what only replaced or abandoned builds used. The state must be saved first.
pub(crate) async fn drop_retired_tables(
    cx: &Context<'_>,
    state: &State,
    graph: &mut GraphCatalog,
) -> Result<(), Error> {
    // Until the switch has ended, views may read the old build's detours, history or parts.
    if state.head.switching_to.is_some() {
        return Ok(());
    }
    let settled = state.versions.values().filter(|it| it.leaving.is_empty());
    let settled: Vec<_> = settled.flat_map(|it| &it.current).map(|it| it.number).collect();
    let is_retired = |name: &&String| {
        let is_in_use = scratch_epoch(name).is_some_and(|it| state.is_builders(it.into()));
        own_generation(name).is_some_and(|number| !is_live(state, number) && !is_in_use)
            || OwnName::parse_unpublished(name).is_some_and(|it| settled.contains(&it.generation))
            || is_unused_history(state, name)
    };
    let retired: Vec<_> = graph.tables.keys().filter(is_retired).cloned().collect();
    if !retired.is_empty() {
        forget_old_links(cx, state, graph).await?;
    }
    cx.writer.drop_from(graph, &retired).await
}

/// Drops the versions before the published one, except the one that a rollback returns to. To
/// finish a migration, it drops every version but the published one.
pub(crate) async fn prune(
    cx: &Context<'_>,
    state: &mut TrackedState,
    graph: &mut GraphCatalog,
) -> Result<(Vec<u32>, Problems), Error> {
    let (mut pruned, mut problems) = (Vec::new(), Problems::default());
    let Some(shown) = state.head.published else { return Ok((pruned, problems)) };
    link_versions(cx, state).await?;
    for (version, heir) in route_to(state, shown) {
        if cx.mode != Mode::Finish && (version > shown || Some(version) == state.head.previous) {
            continue;
        }
        match copy_rows_before_drop(cx, state, graph, version, heir).await {
            Err(error) if error.ends_the_run() => return Err(error),
            Err(error) => {
                // The nearer versions must stay, since this one's rows are copied through them.
                problems.fail(&format!("schema version {version}"), error);
                break;
            }
            Ok(()) => {
                // No rollback may return to a version that is half dropped.
                state.head.previous.take_if(|it| *it == version);
                cx.writer.save_state(state).await?;
                drop_version(cx, state, graph, version).await?;
            }
        }
        pruned.push(version);
    }
    Ok((pruned, problems))
}

/// Renames a version's tables so that no one can write to them, and copies their last foreign rows to
/// `heir`.
async fn copy_rows_before_drop(
    cx: &Context<'_>,
    state: &mut TrackedState,
    graph: &mut GraphCatalog,
    version: u32,
    heir: u32,
) -> Result<(), Error> {
    let build = cx.build_of(state, version).await?.filter(|(build, _)| build.has_foreign_rows);
    let Some((build, ontology)) = build else { return Ok(()) };
    let layout = cx.layout_of(version, build.number);
    let tables = tables_of(state, graph, &ontology, &layout);
    let heirs = cx.build_of(state, heir).await?.map(|(_, ontology)| ontology);
    require_room_for_rows(cx, &tables, heirs.as_deref().as_slice()).await?;

    let aside = |view: &TableName| layout.own(Own::Aside(cx.writer.lease.epoch), view.as_str());
    let leaving: Vec<_> = tables.names.keys().map(aside).collect();
    state.version_mut(version).leaving.extend(leaving.clone());
    cx.writer.save_state(state).await?;
    for (name, aside) in tables.names.values().zip(&leaving) {
        cx.writer.rename(name, aside).await?;
    }
    await_writers(cx, state, version, leaving).await?;
    *graph = cx.writer.read_catalog().await?;
    copy_between_versions(cx, state, graph, version, heir).await
}

pub(super) async fn drop_version(
    cx: &Context<'_>,
    state: &mut TrackedState,
    graph: &mut GraphCatalog,
    number: u32,
) -> Result<(), Error> {
    let Some(Version { current, next, .. }) = state.versions.remove(&number) else {
        return Ok(());
    };
    for version in state.versions.values_mut() {
        version.link.take_if(|link| link.version == number);
    }
    let layout = cx.layout_of(number, 0);
    let views = current.iter().chain(&next).flat_map(|generation| &generation.tables);
    let tables: BTreeSet<_> = views.map(|view| layout.published(&TableName::new(view))).collect();
    cx.writer.drop_from(graph, &Vec::from_iter(tables)).await?;
    forget_retired_consumers(state);
    cx.writer.save_state(state).await?;

    let live: BTreeSet<_> = state.builds().map(|build| &build.fingerprint).collect();
    let unused =
        current.iter().chain(&next).map(|it| &it.fingerprint).filter(|it| !live.contains(it));
    cx.writer.save(unused.map(|it| ontology_removal(it))).await?;
    drop_retired_tables(cx, state, graph).await
}
