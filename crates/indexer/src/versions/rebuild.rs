//! Puts a finished build in the old one's place.
//!
//! ```text
//! rename the new tables aside -> exchange them -> take what others wrote to the old ones -> drop those
//! ```

use ontograph_ontology::{Ontology, TableName};
use ontograph_planner::names::layout::{Own, OwnName};
use ontograph_planner::{Foreign, Plan, Rules, Topology};

use super::foreign::leaving::{await_writers, require_room_for_rows};
use super::foreign::{Tables, copy_foreign_rows, rebuild_link, tables_of};
use super::retire::{drop_retired_tables, forget_retired_consumers};
use super::shrunken::hold_shrunken;
use crate::context::{Context, RetryState};
use crate::error::Error;
use crate::report::Problems;
use crate::store::{Generation, GraphCatalog, State, TrackedState};
use crate::sync::{refresh_rollups, register_rollups};

/// Returns whether `next`, which has just been refreshed, has taken the place of the `current` build.
/// It does not if this or an earlier phase `has_failures`.
pub(crate) async fn replace_by(
    cx: &Context<'_>,
    state: &mut TrackedState,
    graph: &mut GraphCatalog,
    retry: &mut RetryState,
    current: Option<&Plan>,
    next: &Plan,
    has_failures: bool,
) -> Result<(bool, Problems), Error> {
    let mut problems = Problems::default();
    let may_switch =
        |problems: &Problems| !cx.is_partial() && !has_failures && problems.failures.is_empty();
    if let Some(current) = current.filter(|_| may_switch(&problems)) {
        problems.add(hold_shrunken(cx, &current.layout, next).await?);
    }
    if may_switch(&problems) {
        problems.add(take_in_foreign_rows(cx, state, graph, retry, next).await?);
    }
    if !may_switch(&problems) {
        let waiting = "readers keep the old graph until a whole `index` finishes the rebuild";
        problems.warnings.push(waiting.into());
        return Ok((false, problems));
    }
    switch_to(cx, state, graph, next).await?;
    Ok((true, problems))
}

/// Copies the foreign rows to the new build just before the switch, so that readers miss as few as
/// possible.
async fn take_in_foreign_rows(
    cx: &Context<'_>,
    state: &mut State,
    graph: &mut GraphCatalog,
    retry: &mut RetryState,
    next: &Plan,
) -> Result<Problems, Error> {
    let mut problems = Problems::default();
    *graph = cx.writer.read_catalog().await?;
    let copied = copy_foreign_rows_to_next(cx, state, graph, next).await;
    problems.isolate("the rows that others wrote", copied)?;
    let blind = next.rollups.iter().filter(|it| it.is_blind).map(|it| it.name().to_owned());
    register_rollups(cx, state, next, &[]);
    problems.add(refresh_rollups(cx, state, retry, next, &blind.collect::<Vec<_>>()).await?);
    Ok(problems)
}

async fn copy_foreign_rows_to_next(
    cx: &Context<'_>,
    state: &State,
    graph: &mut GraphCatalog,
    next: &Plan,
) -> Result<(), Error> {
    let (own, layout) = (&cx.spec.ontology, &next.layout);
    let before = cx.build_of(state, own.version.0).await?.map(|(_, ontology)| ontology);
    let old = tables_of(state, graph, before.as_deref().unwrap_or(own), &cx.spec.layout(0));
    // A version that readers do not see has passed its rows on to the one that they do.
    let shown = match state.head.published.filter(|it| *it != own.version.0) {
        Some(version) => cx.build_of(state, version).await?.map(|(_, ontology)| ontology),
        None => None,
    };
    require_room_for_rows(cx, &old, &[own].into_iter().chain(shown.as_deref()).collect::<Vec<_>>())
        .await?;
    let (old, new) =
        (Tables { number: 0, ..old }, Tables { number: 1, ..tables_of(state, graph, own, layout) });
    copy_foreign_rows(cx, graph, &rebuild_link(layout.generation), &old, &new, true).await.map(drop)
}

pub(super) async fn switch_to(
    cx: &Context<'_>,
    state: &mut TrackedState,
    graph: &mut GraphCatalog,
    next: &Plan,
) -> Result<(), Error> {
    let tables = next.schema.tables.iter();
    let uuids = tables.filter_map(|(view, table)| {
        Some((view.to_string(), graph.tables.get(&table.name)?.uuid.clone()))
    });
    state.version_mut(cx.version()).switching = uuids.collect();
    // Whatever fails from here on, a retry finds this build and finishes it.
    cx.writer.save_state(state).await?;
    finish_switch(cx, state, graph, next.layout.version.0).await
}

/// Can be stopped and run again at any point: the UUIDs say which tables have changed places.
pub(crate) async fn finish_switch(
    cx: &Context<'_>,
    state: &mut TrackedState,
    graph: &mut GraphCatalog,
    number: u32,
) -> Result<(), Error> {
    let version = state.versions.get(&number).cloned().unwrap_or_default();
    let Some(next) = version.next.filter(|_| !version.switching.is_empty()) else {
        return Ok(());
    };
    let layout = cx.layout_of(number, next.number);
    let published = |view: &str| layout.published(&TableName::new(view));
    let aside = |view: &str| layout.own(Own::Aside(cx.writer.lease.epoch), view);
    // An earlier holder's exchange may still arrive. Under these names it finds no table.
    let mut renames = staged_tables(graph, next.number);
    let gone = version.current.iter().flat_map(|old| old.tables.difference(&next.tables));
    renames.extend(gone.map(|view| (published(view), view.clone())).filter(|it| graph.has(&it.0)));
    cx.writer.lease.renew().await?;
    for (name, view) in &renames {
        cx.writer.rename(name, &aside(view)).await?;
    }
    *graph = cx.writer.read_catalog().await?;
    cx.writer.require_free(version.switching.keys().map(|view| published(view)))?;
    for (view, uuid) in &version.switching {
        let (new, old) = (aside(view), published(view));
        match graph.tables.get(&old) {
            Some(table) if table.uuid == *uuid => {}
            Some(_) => {
                let exchange = Topology::Single.exchange(&layout.database, [&new, &old]);
                cx.writer.execute(exchange.command).await?;
            }
            None => cx.writer.rename(&new, &old).await?,
        }
    }
    *graph = cx.writer.read_catalog().await?;
    let ontology = cx.ontology_of(number, &next).await?;
    let before = cx.build_of(state, number).await?.map_or(ontology.clone(), |(_, it)| it);
    copy_last_foreign_rows(cx, state, graph, &next, &before, &ontology).await?;

    let head = &mut state.head;
    if head.published == Some(number) {
        // The views may lack columns that the new tables have, and the rules may not know them.
        head.switching_to = Some(number);
        if version.current.is_none_or(|old| old.fingerprint != next.fingerprint) {
            head.tenants.rules = Rules::of(&ontology).within(&head.tenants.rules);
        }
    }
    let version = state.version_mut(number);
    (version.current, version.next) = (Some(next), None);
    (version.switching, version.leaving) = Default::default();
    forget_retired_consumers(state);
    cx.writer.save_state(state).await?;
    drop_retired_tables(cx, state, graph).await
}

/// The name and the view of each table that waits beside its version's, under this generation.
fn staged_tables(graph: &GraphCatalog, generation: u32) -> Vec<(String, String)> {
    let staged =
        graph.tables.keys().filter_map(|name| Some((name, OwnName::parse_unpublished(name)?)));
    let own = staged.filter(|(_, it)| it.generation == generation);
    own.map(|(name, it)| (name.clone(), it.name.to_owned())).collect()
}

/// Copies the foreign rows that reached the old tables since the last copy, up to their last insert.
async fn copy_last_foreign_rows(
    cx: &Context<'_>,
    state: &mut TrackedState,
    graph: &mut GraphCatalog,
    next: &Generation,
    before: &Ontology,
    ontology: &Ontology,
) -> Result<(), Error> {
    let layout = cx.layout_of(ontology.version.0, next.number);
    let aside = |rows: Foreign<'_>| {
        (rows.view.clone(), layout.own(Own::Aside(cx.writer.lease.epoch), rows.view.as_str()))
    };
    let names = Foreign::all(before).into_iter().map(aside).filter(|it| graph.has(&it.1));
    let old =
        Tables { number: 0, names: names.collect(), ..tables_of(state, graph, before, &layout) };
    if old.names.is_empty() {
        return Ok(());
    }
    await_writers(cx, state, ontology.version.0, old.names.values().cloned().collect()).await?;
    let new = Tables { number: 1, ..tables_of(state, graph, ontology, &layout) };
    copy_foreign_rows(cx, graph, &rebuild_link(next.number), &old, &new, true).await.map(drop)
}
