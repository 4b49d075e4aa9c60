//! Decides which schema version a run works on, and starts a new version from clones of the old.

use ontograph_ontology::{Ontology, SchemaVersion, with_new_names};
use ontograph_planner::emit::store;
use ontograph_planner::meaning::inheritance;
use ontograph_planner::names::LeaseKind;
use ontograph_planner::{Definition, Inheritance, Layout, Plan, Renaming, TableCopy};

use super::generations::{consumer_names, new_generation, plan_build};
use super::rebuild::switch_to;
use super::retire::drop_version;
use crate::client::Client;
use crate::context::{Context, Mode};
use crate::error::Error;
use crate::lake::LakeCatalog;
use crate::options::{AutoMigration, IndexOptions};
use crate::spec::GraphSpec;
use crate::store::{
    Consumer, GraphCatalog, Shard, State, Terms, TrackedState, fingerprint, identities,
    ontology_entry,
};

/// Refuses an ontology other than the one that built the graph, unless this is a migration. For a
/// migration to a new version, it creates that version's tables.
pub(crate) async fn check_or_start_version(
    cx: &Context<'_>,
    state: &mut TrackedState,
    graph: &mut GraphCatalog,
    lake: &mut LakeCatalog,
    shards: &mut Vec<Shard>,
) -> Result<(), Error> {
    let (client, ontology) = (&cx.writer.client, &cx.spec.ontology);
    let own = ontology.version.0;
    let Some(shown) = state.head.published else { return Ok(()) };
    let may_differ = match cx.mode {
        Mode::Index | Mode::Repair | Mode::Finish | Mode::Erase => false,
        Mode::Prepare { .. } | Mode::Publish { .. } => {
            let is_unasked = cx.options.auto_migration == AutoMigration::UnderWay;
            own > shown && !(is_unasked && state.head.was_rolled_back)
        }
        Mode::Rollback { .. } => state.head.previous == Some(own),
    };
    if own != shown && !may_differ {
        return Err(Error::OtherVersion { graph: shown, ontology: own });
    }
    state.head.rolled_back_from.take_if(|it| *it == own);
    let Some(mut current) = state.versions.get(&own).and_then(|it| it.current.clone()) else {
        return match own == shown {
            true => Ok(()),
            false => start_from_clones(cx, state, graph, lake, shards, shown).await,
        };
    };
    let shard_layout = &client.cluster_info().await?.shard_layout;
    let is_here = own == shown
        || (current.shard_layout == *shard_layout && current.shards == identities(shards));
    if is_here && current.serves(client, ontology).await? {
        // So that the next run need not compare again, and a rollback gets today's queries.
        if current.fingerprint != fingerprint(ontology)
            && (current.has_exact_values || current.is_filled_by(client, ontology).await?)
        {
            cx.writer.save([ontology_entry(ontology)]).await?;
            let before = std::mem::replace(&mut current.fingerprint, fingerprint(ontology));
            let builds = state.version_mut(own).builds_mut();
            for build in builds.filter(|it| it.fingerprint == before) {
                build.fingerprint.clone_from(&current.fingerprint);
            }
        }
        // The same files can be run from a folder, or as the built-in ones. The last run decides.
        for build in state.version_mut(own).builds_mut() {
            build.is_built_in = cx.spec.origin.is_built_in;
        }
        return Ok(());
    }
    match cx.mode {
        // No reader sees it: it was rolled back, or its migration never finished. A rebuild keeps
        // what others wrote to it.
        Mode::Prepare { .. } if own != shown && current.has_foreign_rows => Ok(()),
        Mode::Prepare { .. } if own != shown => {
            drop_version(cx, state, graph, own).await?;
            start_from_clones(cx, state, graph, lake, shards, shown).await
        }
        Mode::Prepare { is_dev: true } => {
            let next = state.versions.get(&own).and_then(|it| it.next.as_ref());
            match next.is_some_and(|it| it.fingerprint == fingerprint(ontology)) {
                true => Ok(()),
                false => {
                    Box::pin(clone_unchanged(cx, state, graph, lake, shards, own)).await.map(drop)
                }
            }
        }
        _ => Err(current.refusal(client, ontology).await),
    }
}

async fn start_from_clones(
    cx: &Context<'_>,
    state: &mut TrackedState,
    graph: &mut GraphCatalog,
    lake: &mut LakeCatalog,
    shards: &mut Vec<Shard>,
    from: u32,
) -> Result<(), Error> {
    // It holds three plans, which would otherwise enlarge the future of every caller.
    let plan = Box::pin(clone_unchanged(cx, state, graph, lake, shards, from)).await?;
    switch_to(cx, state, graph, &plan).await
}

/// Starts this version's next build with clones of all that has not changed since version `from`. It is
/// not saved until they are all there, so a run that is stopped starts over.
async fn clone_unchanged(
    cx: &Context<'_>,
    state: &mut TrackedState,
    graph: &mut GraphCatalog,
    lake: &mut LakeCatalog,
    shards: &mut Vec<Shard>,
    from: u32,
) -> Result<Plan, Error> {
    let mut generation = new_generation(cx, state, graph, shards).await?;
    // Saving the generation's number gives this try table names that no earlier try can still write
    // to.
    cx.writer.save_state(state).await?;
    let plan = plan_build(cx, state, lake, &generation, true).await?;
    let client = &cx.writer.client;
    let (old, inheritance) =
        plan_inheritance(client, (&cx.spec.ontology, &plan), from, graph, lake, state).await?;
    let topology = &client.topology;
    let clone = |it: &TableCopy| topology.create_clone(&it.table, it.original.as_ref()?);
    let create = |it: &TableCopy| clone(it).unwrap_or_else(|| topology.create(&it.table));
    cx.writer.define(inheritance.copies.iter().map(create).collect::<Vec<_>>()).await?;
    for table_copy in &inheritance.copies {
        if clone(table_copy).is_some() {
            drop_stale_partitions(cx, table_copy).await?;
        } else if let Some(copy) = &table_copy.copy {
            cx.writer.insert(copy, &[]).await?;
        }
        for copy in &table_copy.renamed {
            cx.writer.insert(copy, &[]).await?;
        }
    }
    for name in &inheritance.kept {
        let former = inheritance.former_names.get(name).unwrap_or(name);
        let Some(record) = state.consumer(old.layout.generation, former) else {
            continue;
        };
        let mut record = Consumer { last_error: None, ..record.clone() };
        inheritance.translations.get(name).inspect(|it| record.translate(it));
        state.consumers.insert((generation.number, name.clone()), record);
    }
    generation.rebuilt =
        consumer_names(&plan).filter(|name| !inheritance.kept.contains(name)).collect();
    generation.former_names = inheritance.former_names;
    state.version_mut(cx.version()).next = Some(generation);
    *graph = cx.writer.read_catalog().await?;
    Ok(plan)
}

async fn drop_stale_partitions(cx: &Context<'_>, table_copy: &TableCopy) -> Result<(), Error> {
    let Some(query) = &table_copy.stale_partitions else { return Ok(()) };
    let drops = store::drop_partitions(cx.writer.fetch_column(query).await?);
    if !drops.is_empty() {
        cx.writer.alter(&table_copy.table.address(), drops).await?;
    }
    Ok(())
}

/// The plan of version `from`, and what `plan` can take over from it.
pub(crate) async fn plan_inheritance(
    client: &Client,
    (ontology, plan): (&Ontology, &Plan),
    from: u32,
    graph: &GraphCatalog,
    lake: &mut LakeCatalog,
    state: &State,
) -> Result<(Plan, Inheritance), Error> {
    let lost =
        || Error::DamagedState { name: format!("version/{from}"), reason: "it is missing".into() };
    let generation = state.current(from).ok_or_else(lost)?;
    let before = generation.ontology(client, from).await?;
    let (version, number) = (before.version, generation.number);
    let layout = Layout { version, generation: number, is_beside: false, ..plan.layout.clone() };
    let old = lake.plan(client, &before, &layout, &mut state.answers.clone()).await?;
    let mut renamed = None;
    if let Some(it) = with_new_names(&before, ontology) {
        renamed = Some((lake.plan(client, &it, &layout, &mut state.answers.clone()).await?, it));
    }
    let renaming =
        renamed.as_ref().map(|(plan, renamed)| Renaming { stored: &before, renamed, plan });

    let is_sound = !generation.may_have_lost_writes
        && !generation.was_cut_short
        && generation.has_exact_values
        && old.common_tables().all(|it| graph.has(&it.name))
        && state.versions.get(&from).is_some_and(|it| it.switching.is_empty());
    let record = |it: &Definition| state.consumers.get(&(generation.number, it.name.clone()));
    let is_whole = |it: &Definition| {
        let has_tables = it.own_tables().iter().all(|table| graph.has(&table.name));
        is_sound
            && record(it).is_some_and(|record| {
                let is_idle = record.batches.is_empty() && record.build.is_none();
                is_idle && record.structure == it.structure && (has_tables || !record.has_written)
            })
    };
    let has_written = |it: &Definition| record(it).is_some_and(|record| record.has_written);
    let inheritance = inheritance::inherit(plan, &old, renaming, is_whole, has_written);
    Ok((old, inheritance))
}

/// An earlier version of the built-in ontology. A run that finds the graph at that version works with
/// the stored ontology instead of its own.
pub(crate) struct Predecessor {
    pub version: SchemaVersion,
    pub spec: GraphSpec,
    /// Why no migration follows this run. `None` if one does.
    pub reason_to_stay: Option<String>,
}

/// Call it under the lease, so that no rollback comes in between.
pub(crate) async fn find_predecessor(
    spec: &GraphSpec,
    mode: Mode,
    options: &IndexOptions,
    client: &Client,
    state: &State,
    graph: &GraphCatalog,
) -> Result<Option<Predecessor>, Error> {
    if matches!(mode, Mode::Rollback { .. }) {
        return Ok(None);
    }
    // A migration too must be refused if the graph is of the user's own ontology.
    let found = spec.predecessor(state)?.filter(|_| matches!(mode, Mode::Index | Mode::Repair));
    let Some((version, build)) = found else { return Ok(None) };
    let is_partial = mode == Mode::Repair || options.is_narrowed();
    let reason_to_stay = reason_to_stay(spec, version, state, graph, options, is_partial);
    let spec = spec.of_build(client, version, build).await?;
    Ok(Some(Predecessor { version: SchemaVersion(version), spec, reason_to_stay }))
}

/// Why this run leaves its predecessor's graph at `version`, if it does.
fn reason_to_stay(
    spec: &GraphSpec,
    version: u32,
    state: &State,
    graph: &GraphCatalog,
    options: &IndexOptions,
    is_partial: bool,
) -> Option<String> {
    // It may be an older program, which could not go on after the migration.
    let is_led =
        !options.is_scheduled() && Terms::current_holder(LeaseKind::Scheduler, graph).is_some();
    let later = state.versions.iter().filter(|(number, _)| **number > version);
    let is_leaving = later.flat_map(|(_, it)| &it.current).any(|build| !build.is_built_in);
    let reason = match () {
        () if state.head.was_rolled_back => "it was rolled back",
        () if is_leaving => "a migration to another ontology has begun",
        () if is_led => "`ontograph run` looks after it",
        () if state.lent().is_some() && !options.defers_builds => {
            "another run is at work on a build"
        }
        () if is_partial => "only a whole `index` migrates it",
        () if options.auto_migration != AutoMigration::Allowed => "its migration failed",
        () => return None,
    };
    Some(format!(
        "the graph stays at schema version {version}, since {reason}; `ontograph migrate` takes it to {}",
        spec.ontology.version
    ))
}
