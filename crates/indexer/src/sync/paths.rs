//! Records what the hierarchy and the lookup tables say, before any row is placed by it.

use std::collections::BTreeSet;

use ontograph_planner::emit::moves::retract;
use ontograph_planner::emit::paths;
use ontograph_planner::{Address, Definition, PathRole, PathSource, Plan, WrongEntry};
use serde::Deserialize;

use super::enrolment::{enrolment_consumer, record_enrolment, register_enrolment};
use crate::context::Context;
use crate::error::Error;
use crate::report::Problems;
use crate::store::{ConsumerId, GraphCatalog, SHARED, State, TrackedState};
use crate::util::digest;

pub(super) fn path_consumer(source: &PathSource) -> ConsumerId {
    let role = match source.role {
        PathRole::Hierarchy => "hierarchy",
        PathRole::Lookup => "lookup",
        PathRole::ChangeTable => "changes",
    };
    (SHARED, format!("{role}/{}/{}", source.table, paths::history(source)))
}

#[derive(Deserialize)]
struct Unusable {
    reason: String,
    total: u64,
    examples: Vec<(i64, String)>,
}

/// Registers the path tables as consumers, and creates the plan's history if it is new.
pub(super) async fn register_paths(
    cx: &Context<'_>,
    state: &mut TrackedState,
    graph: &mut GraphCatalog,
    plan: &Plan,
) -> Result<(), Error> {
    let missing: Vec<_> =
        plan.history.tables().into_iter().filter(|it| !graph.has(&it.name)).collect();
    for source in &plan.paths {
        let is_new = !state.consumers.contains_key(&path_consumer(source));
        let consumer = state.consumers.entry(path_consumer(source)).or_default();
        let interpretation = digest(paths::columns(source));
        let is_missing = missing.iter().any(|it| it.name == paths::history(source));
        if consumer.interpretation != interpretation || is_missing || cx.options.full {
            consumer.log.recheck_everything();
        }
        (consumer.sources, consumer.interpretation) =
            (vec![source.table.to_string()], interpretation);
        if is_new || is_missing {
            // Rows may have been placed by entries of another history.
            consumer.changed = cx.writer.stamp();
        }
    }
    if missing.is_empty() {
        return register_enrolment(cx, state, graph, plan, false).await;
    }
    if let Some(list) = enrolment_consumer(plan).and_then(|id| state.consumers.get_mut(&id)) {
        list.log.recheck_everything();
    }
    // The logs must say "read everything" before the empty tables exist, or a crash would hide that.
    cx.writer.save_state(state).await?;
    cx.writer.create(&missing).await?;
    let earlier = state.shown().into_iter().flat_map(|(_, build)| &build.history);
    let earlier = earlier.filter(|it| graph.has(it) && !graph.has(&plan.history.paths));
    for copy in earlier.filter_map(|it| plan.history.inherit(it)).collect::<Vec<_>>() {
        cx.writer.insert(&copy, &[]).await?;
    }
    *graph = cx.writer.read_catalog().await?;
    register_enrolment(cx, state, graph, plan, true).await
}

/// Appends what each path table says to the history of paths, and then what the enrolment does.
pub(crate) async fn record_paths(
    cx: &Context<'_>,
    state: &mut State,
    plan: &Plan,
) -> Result<Problems, Error> {
    let mut problems = Problems::default();
    let mut recorded = Vec::new();
    for source in &plan.paths {
        let id = path_consumer(source);
        let Some(mut consumer) = state.consumers.get(&id).cloned() else { continue };
        if consumer.log.is_empty() {
            continue;
        }
        if let Err(error) = cx.options.check_backoff(source.table.as_str())
            && consumer.last_error.is_some()
        {
            problems.fail(source.table.as_str(), error);
            continue;
        }
        let log = &consumer.log;
        let blocks = (source.has_parts && log.to_recheck.is_empty() && log.marked.is_empty())
            .then(|| log.blocks());
        let stamp = cx.writer.stamp();
        let recording = async {
            let is_whole = blocks.is_none() && source.role != PathRole::ChangeTable;
            let retracted =
                if is_whole { retract_wrong_entries(cx, plan, source, stamp).await? } else { 0 };
            let record = paths::record(source, blocks.as_ref());
            Ok::<_, Error>(retracted + cx.writer.insert(&record, &[("stamp", stamp)]).await?)
        };
        match recording.await {
            Ok(entries) => {
                // A run that died may have written the entries without saving `changed`.
                if entries > 0
                    || cx.writer.lease.follows_unclean_exit
                    || consumer.last_error.is_some()
                {
                    consumer.changed = stamp;
                }
                consumer.clear_log();
                consumer.last_error = None;
                recorded.push((source, blocks));
                if source.role == PathRole::ChangeTable {
                    recheck_hierarchy(state, plan);
                }
            }
            Err(error) if error.ends_the_run() => return Err(error),
            Err(error) => {
                consumer.last_error = Some(error.to_string());
                problems.fail(source.table.as_str(), error);
            }
        }
        state.consumers.insert(id, consumer);
    }
    for (source, blocks) in recorded {
        let query = cx.writer.client.over_lake(paths::unusable(source, blocks.as_ref()));
        for unusable in cx.writer.fetch::<Unusable>(query).await? {
            problems.warnings.push(unusable.warning(source));
        }
    }
    problems.add(record_enrolment(cx, state, plan).await?);
    Ok(problems)
}

/// Returns how many entries it took out of the history. Only a rebuild forgets an id that has left
/// the lake, since its rows would go back to where they are stored.
async fn retract_wrong_entries(
    cx: &Context<'_>,
    plan: &Plan,
    source: &PathSource,
    stamp: u64,
) -> Result<u64, Error> {
    let (writer, forgets) = (cx.writer, cx.options.full && !cx.is_partial());
    let has_changes = source.role == PathRole::Hierarchy
        && plan.paths.iter().any(|it| it.role == PathRole::ChangeTable);
    let (table, mut retracted) = (Address::from(paths::history_table(source)), 0);
    if !forgets && !has_changes {
        return Ok(0);
    }
    loop {
        let wrong: Vec<WrongEntry> = writer
            .fetch(writer.client.over_lake(retract::wrong_entries(plan, source, forgets)))
            .await?;
        if wrong.is_empty() {
            return Ok(retracted);
        }
        retracted += writer.insert(&retract::touch(source, &wrong), &[("stamp", stamp)]).await?;
        writer.alter(&table, vec![retract::retract(source, &wrong)]).await?;
    }
}

/// The stamp of the newest entry in these tables of the history.
pub(crate) fn history_changed(state: &State, tables: &BTreeSet<String>) -> u64 {
    let is_of_them = |name: &str| name.rsplit('/').next().is_some_and(|it| tables.contains(it));
    let consumers =
        state.consumers.iter().filter(|((it, name), _)| *it == SHARED && is_of_them(name));
    consumers.map(|(_, consumer)| consumer.changed).max().unwrap_or_default()
}

/// A hierarchy row that only repeated its path was not recorded, but it outranks an older change.
/// And a change that has gone from its table must no longer outrank the hierarchy.
fn recheck_hierarchy(state: &mut State, plan: &Plan) {
    for hierarchy in plan.paths.iter().filter(|source| source.role == PathRole::Hierarchy) {
        state.consumers.entry(path_consumer(hierarchy)).or_default().log.recheck_everything();
    }
}

/// The stamp of the newest entry that can affect this definition.
pub(super) fn last_path_change(
    state: &State,
    plan: &Plan,
    definition: &Definition,
) -> Result<u64, Error> {
    let mut changed = 0;
    for source in plan.paths.iter().filter(|source| definition.follows(source)) {
        let Some(consumer) = state.consumers.get(&path_consumer(source)) else { continue };
        if consumer.last_error.is_some() {
            return Err(Error::Needs(source.table.to_string()));
        }
        changed = changed.max(consumer.changed);
    }
    let list = enrolment_consumer(plan).filter(|_| definition.follows_enrolment());
    if let Some((list, record)) =
        plan.enrolment.as_ref().zip(list.and_then(|id| state.consumers.get(&id)))
    {
        // While it is held, the namespaces that it last listed go on being refreshed.
        if record.last_error.is_some() && !record.is_held {
            return Err(Error::Needs(list.rows.name.clone()));
        }
        changed = changed.max(record.changed);
    }
    Ok(changed)
}

impl Unusable {
    fn warning(&self, source: &PathSource) -> String {
        let examples: Vec<_> =
            self.examples.iter().map(|(id, path)| format!("{id} at {path:?}")).collect();
        let cause = match (self.reason.as_str(), source.role) {
            ("unknown", _) => "the hierarchy has no current path for the namespace",
            (_, PathRole::Lookup) => "a path must be ids between slashes",
            _ => "a path must be ids between slashes, and end in the namespace's own",
        };
        let entries = if self.total == 1 { "entry" } else { "entries" };
        let (total, table, examples) = (self.total, &source.table, examples.join(", "));
        format!("skipped {total} {entries} of `{table}` ({examples}): {cause}")
    }
}
