//! Decides which builds a run works on, and on which shards: the current one, and one beside it if the
//! current one must be replaced.

use std::borrow::Cow;

use ontograph_ontology::Ontology;
use ontograph_planner::names::QUEUE;
use ontograph_planner::names::layout::{Own, OwnName, own_generation};
use ontograph_planner::{Detours, Foreign, Layout, Plan, Schema};

use super::retire::forget_retired_consumers;
use crate::context::{Context, Mode};
use crate::error::{ClusterError, Error};
use crate::lake::LakeCatalog;
use crate::store::{
    Generation, GraphCatalog, Shard, State, fingerprint, identities, ontology_entry,
};
use crate::sync::reason_to_rebuild;

/// The plans of a version's builds.
pub(crate) struct Builds {
    /// `None` if another ontology or cluster made it.
    pub current: Option<Plan>,
    /// If a rebuild is due or under way, and no builder is at work.
    pub next: Option<Plan>,
    /// Why there is a next one.
    pub reason: String,
}

pub(crate) async fn plan_generations(
    cx: &Context<'_>,
    state: &mut State,
    graph: &GraphCatalog,
    lake: &mut LakeCatalog,
    shards: &mut Vec<Shard>,
    may_rebuild_on_request: bool,
) -> Result<Builds, Error> {
    let fingerprint = fingerprint(&cx.spec.ontology);
    let shard_layout = &cx.writer.client.cluster_info().await?.shard_layout;
    let layout = cx.spec.layout(0);
    let is_taken = view_names(&cx.spec.ontology).any(|view| graph.has(&layout.published(view)));
    let version = state.version_mut(cx.version());
    if version.current.is_none() && version.next.is_none() && !is_taken {
        let first = new_generation(cx, state, graph, shards).await?;
        state.version_mut(cx.version()).current = Some(first);
    }
    let has_parallel_edges = has_parallel_edges(&cx.spec.ontology);
    let builds = state.version_mut(cx.version()).builds_mut();
    for build in builds.filter(|it| it.fingerprint == fingerprint) {
        build.has_parallel_edges = has_parallel_edges;
    }
    let shard_ids = identities(shards);
    let is_here =
        |build: &Generation| build.shard_layout == *shard_layout && build.shards == shard_ids;
    let own = |it: &Option<Generation>| {
        it.clone().filter(|it| it.fingerprint == fingerprint && is_here(it))
    };
    // A version that is refreshed from its stored files keeps its format 1 tables.
    let is_exact = !cx.spec.ontology.is_in_first_format;

    let (stored, mut current) = (state.version_mut(cx.version()).clone(), None);
    if let Some(build) = own(&stored.current) {
        current = Some(plan_build(cx, state, lake, &build, false).await?);
    }
    if state.lent().is_some() {
        return Ok(Builds { current, next: None, reason: String::new() });
    }
    let is_upgraded = stored.current.iter().all(|it| it.has_exact_values == is_exact);

    let is_asked = cx.options.full && cx.options.only.is_empty() && may_rebuild_on_request;
    let reason = match &current {
        None => Some(String::from(match &stored.current {
            Some(build) if !is_here(build) => "the cluster has changed",
            Some(_) => "the ontology has changed",
            None => "its tables have no bookkeeping",
        })),
        Some(_) if !is_upgraded => Some("its tables do not keep every NULL yet".to_owned()),
        Some(plan) => reason_to_rebuild(plan, state, graph)
            .or_else(|| is_asked.then(|| "as asked".to_owned())),
    };

    let mut next = None;
    if let Some(build) = own(&stored.next).filter(|it| it.has_exact_values == is_exact) {
        next = Some(plan_build(cx, state, lake, &build, true).await?)
            .filter(|plan| reason_to_rebuild(plan, state, graph).is_none());
    }
    if next.is_none() {
        state.version_mut(cx.version()).next = None;
        if reason.is_some() {
            let mut generation = new_generation(cx, state, graph, shards).await?;
            // A migration must verify all of it.
            generation.rebuilt = match state.head.published == Some(layout.version.0) {
                true => Default::default(),
                false => {
                    consumer_names(&plan_build(cx, state, lake, &generation, true).await?).collect()
                }
            };
            next = Some(plan_build(cx, state, lake, &generation, true).await?);
            state.version_mut(cx.version()).next = Some(generation);
            extend_to_new_shards(cx, state, graph, shards).await?;
        }
    }
    forget_retired_consumers(state);
    Ok(Builds { current, next, reason: reason.unwrap_or_else(|| "an earlier run began it".into()) })
}

pub(super) async fn plan_build(
    cx: &Context<'_>,
    state: &mut State,
    lake: &mut LakeCatalog,
    build: &Generation,
    is_beside: bool,
) -> Result<Plan, Error> {
    let layout = Layout { is_beside, ..cx.spec.layout(build.number) };
    let ontology = build.as_built(Cow::Borrowed(&cx.spec.ontology));
    lake.plan(&cx.writer.client, &ontology, &layout, &mut state.answers).await
}

pub(super) async fn new_generation(
    cx: &Context<'_>,
    state: &mut State,
    graph: &GraphCatalog,
    shards: &mut Vec<Shard>,
) -> Result<Generation, Error> {
    let ontology = &cx.spec.ontology;
    // The state may have been dropped while tables of its generations remain.
    let seen = graph.tables.keys().filter_map(|name| own_generation(name)).max();
    let taken: Vec<_> = graph.taken.iter().filter_map(|name| own_generation(name)).collect();
    let head = &mut state.head;
    head.generations = head.generations.max(seen.unwrap_or(0)) + 1;
    while taken.contains(&head.generations) {
        head.generations += 1;
    }
    cx.writer.save([ontology_entry(ontology)]).await?;
    let client = &cx.writer.client;
    if client.topology.shards().is_some() {
        // A shard may have joined since the database was made.
        cx.writer.define([vec![client.topology.create_database(&client.databases.graph)]]).await?;
        *shards = Shard::all(client).await?;
    }
    Ok(Generation {
        number: state.head.generations,
        fingerprint: fingerprint(ontology),
        tables: view_names(ontology).map(ToString::to_string).collect(),
        history: Generation::history(ontology),
        has_foreign_rows: !Foreign::all(ontology).is_empty(),
        shards: identities(shards),
        shard_layout: client.cluster_info().await?.shard_layout.clone(),
        is_built_in: cx.spec.origin.is_built_in,
        has_parallel_edges: has_parallel_edges(ontology),
        has_exact_values: !ontology.is_in_first_format,
        ..Generation::default()
    })
}

pub(crate) fn consumer_names(plan: &Plan) -> impl Iterator<Item = String> {
    let definitions = plan.definitions.iter().map(|it| it.name.clone());
    // One that does not fit the lake yet is built later, and must be verified like the others.
    let definitions = definitions.chain(plan.unplanned.iter().map(|it| it.name.clone()));
    definitions.chain(plan.rollups.iter().map(|it| it.name().to_owned()))
}

fn view_names(ontology: &Ontology) -> impl Iterator<Item = &ontograph_ontology::TableName> {
    let nodes = ontology.nodes.iter().map(|node| &node.table);
    let edges = ontology.edge_tables.iter().map(|table| &table.name);
    nodes.chain(edges).chain(ontology.rollups.iter().map(|rollup| &rollup.table))
}

fn has_parallel_edges(ontology: &Ontology) -> bool {
    ontology.relationships.iter().any(|relationship| relationship.is_parallel)
}

/// Fails if the graph was built on other shards than this run is given.
pub(crate) async fn check_shard_layout(
    cx: &Context<'_>,
    state: &State,
    graph: &GraphCatalog,
    shards: &[Shard],
) -> Result<(), Error> {
    // This server is a mere shard. A run here would find no state, and drop every shard's tables as
    // retired.
    let is_part = |it: OwnName<'_>| it.is_shard && it.kind == Own::Rows;
    if !graph.has(QUEUE) && graph.tables.keys().filter_map(|name| OwnName::parse(name)).any(is_part)
    {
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
async fn extend_to_new_shards(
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
