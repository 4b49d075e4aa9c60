//! The opt-in repair of the lake's own denormalized tables. Each is a consumer of its table and of
//! the history of paths.

pub(crate) mod preflight;
mod table;

use std::collections::{BTreeMap, BTreeSet};

use ontograph_planner::names::repair_of;
use ontograph_planner::{Blocks, ChangeEntry, ChangeTable, MarkStatement, Plan};
use sql::LakeUse;

use super::paths::path_consumer;
use crate::context::{Context, Mode};
use crate::error::Error;
use crate::options::LakeRepair;
use crate::report::{Problems, Written};
use crate::store::{ConsumerId, GraphCatalog, SHARED, State, Writer};
use preflight::{Preflight, Refusal};
use table::{repair_table, write_to_lake};

fn consumer_of(table: &str) -> ConsumerId {
    (SHARED, format!("repair/{table}"))
}

fn listed(repair: &LakeRepair) -> impl Iterator<Item = &String> {
    repair.materialized_views_to_refresh.iter().map(|table| &table.name)
}

fn lake_repairs<'a>(cx: &Context<'a>) -> &'a [LakeRepair] {
    // The hierarchy of a version that readers do not see may yet prove wrong.
    let is_shown = matches!(cx.mode, Mode::Index | Mode::Repair);
    if cx.options.is_narrowed() || !is_shown { &[] } else { &cx.options.lake_repairs }
}

/// Registers the repaired tables as consumers. Call it before the lake is observed.
pub(crate) fn register_lake_repairs(cx: &Context<'_>, state: &mut State) {
    for repair in lake_repairs(cx) {
        for table in listed(repair).chain([&repair.table]) {
            let consumer = state.consumers.entry(consumer_of(table)).or_default();
            let interpretation = repair.digest();
            if consumer.interpretation != interpretation {
                consumer.log.recheck_everything();
            }
            (consumer.sources, consumer.interpretation) = (vec![table.clone()], interpretation);
        }
    }
}

/// Returns what it wrote to the lake.
pub(crate) async fn repair_lake(
    cx: &Context<'_>,
    state: &mut State,
    graph: &GraphCatalog,
    plan: &Plan,
) -> Result<(Vec<Written>, Problems), Error> {
    let mut problems = Problems::default();
    let (repairs, writer, due) = (lake_repairs(cx), cx.writer, due_for_repair(cx, state, plan));
    if due.is_empty() {
        return Ok((Vec::new(), problems));
    }
    let leftovers = graph.tables.keys().filter(|it| repair_of(it).is_some());
    writer.drop(&leftovers.cloned().collect::<Vec<_>>()).await?;
    let work = |table: &str| due.get(table).cloned();
    let Preflight { mut tables, change_tables, mut refusals } =
        Preflight::run(&writer.client, plan, true, repairs, work).await?;
    let mut read = BTreeMap::new();
    for (name, changes) in &change_tables {
        match outdated_entries(writer, changes).await {
            Ok(entries) => drop(read.insert(name, (changes, entries))),
            Err(error) => refusals.push(Refusal { table: name.clone(), error }),
        }
    }
    if !refusals.is_empty() {
        for Refusal { table, error } in refusals {
            record_repair(cx, state, &mut problems, &table, Err(error))?;
        }
        return Ok((Vec::new(), problems));
    }

    let (mut written, mut unfinished) = (Vec::new(), BTreeSet::new());
    for name in repairs.iter().flat_map(listed) {
        let Some((table_repair, blocks)) = tables.remove(name).zip(due.get(name)) else {
            continue;
        };
        let outcome = repair_table(cx, name, &table_repair, blocks.as_ref()).await;
        if let Ok(outcome) = &outcome {
            written.extend(outcome.written(name));
            problems.warnings.extend(outcome.warnings(name));
        }
        if !record_repair(cx, state, &mut problems, name, outcome.map(|it| it.is_finished()))? {
            unfinished.insert(name);
        }
    }
    for name in repairs.iter().map(|it| &it.table).collect::<BTreeSet<_>>() {
        let mut served = repairs.iter().filter(|it| it.table == *name).flat_map(listed);
        let is_repaired = !served.any(|it| unfinished.contains(it));
        let marked = match read.get(name).filter(|_| is_repaired) {
            Some((changes, entries)) => mark_entries(writer, changes, entries).await,
            None => Ok(is_repaired),
        };
        record_repair(cx, state, &mut problems, name, marked)?;
    }
    Ok((written, problems))
}

/// The tables that need a repair. Each comes with its new blocks if only those must be read.
fn due_for_repair(
    cx: &Context<'_>,
    state: &State,
    plan: &Plan,
) -> BTreeMap<String, Option<Blocks>> {
    let paths = plan.paths.iter().filter_map(|source| state.consumers.get(&path_consumer(source)));
    if paths.clone().any(|it| it.last_error.is_some()) {
        return BTreeMap::new();
    }
    let changed = paths.map(|it| it.changed).max();
    let names = lake_repairs(cx).iter().flat_map(|it| listed(it).chain([&it.table]));
    let due = names.filter_map(|name| {
        let consumer = state.consumers.get(&consumer_of(name))?;
        let (log, has_moves) = (&consumer.log, Some(consumer.paths_done) < changed);
        let blocks = (log.to_recheck.is_empty() && !has_moves).then(|| log.blocks());
        (has_moves || !log.is_empty()).then(|| (name.clone(), blocks))
    });
    due.collect()
}

/// Updates a table's record, and returns whether its repair has finished. Only then is its log cleared.
fn record_repair(
    cx: &Context<'_>,
    state: &mut State,
    problems: &mut Problems,
    table: &str,
    is_finished: Result<bool, Error>,
) -> Result<bool, Error> {
    let consumer = state.consumers.entry(consumer_of(table)).or_default();
    consumer.last_run = Some(cx.writer.lease.now());
    consumer.last_error = is_finished.as_ref().err().map(ToString::to_string);
    if let Ok(true) = is_finished {
        consumer.clear_log();
        consumer.paths_done = cx.writer.stamp();
        return Ok(true);
    }
    consumer.log.recheck_everything();
    problems.isolate(table, is_finished)?;
    Ok(false)
}

/// So many entries of a change table fit into one statement.
const PAGE: usize = 1500;

/// The entries of a change table that a repair has yet to deal with.
async fn outdated_entries(
    writer: &Writer,
    changes: &ChangeTable,
) -> Result<Vec<ChangeEntry>, Error> {
    writer.fetch(writer.client.over_lake(changes.outdated())).await
}

/// Returns whether all are marked. One that is known by its part is missed after a merge.
async fn mark_entries(
    writer: &Writer,
    changes: &ChangeTable,
    entries: &[ChangeEntry],
) -> Result<bool, Error> {
    for page in entries.chunks(PAGE) {
        match changes.mark(page) {
            MarkStatement::Insert(insert) => write_to_lake(writer, &insert, &[]).await?,
            MarkStatement::Update(update) => {
                writer.execute_unfenced(writer.client.statement(update, LakeUse::Writes)).await?;
            }
        }
    }
    if entries.iter().all(|it| it.part.is_empty()) {
        return Ok(true);
    }
    let read: BTreeSet<_> = entries.iter().map(|it| it.identity).collect();
    let left = outdated_entries(writer, changes).await?;
    Ok(left.iter().all(|it| !read.contains(&it.identity)))
}
