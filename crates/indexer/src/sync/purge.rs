//! Removes tombstones, once they hide nothing.

use std::time::Duration;

use ontograph_planner::emit::store;
use ontograph_planner::{Address, Foreign, Plan, Table};
use serde::Deserialize;

use crate::context::{Context, RetryState};
use crate::error::Error;
use crate::report::Problems;
use crate::store::State;
use crate::util::millis;

const CHECK_EVERY: Duration = Duration::from_hours(24);
/// A table is purged when one row in this many is a tombstone, since that rewrites it.
const WORTH_ONE_IN: u64 = 20;
/// After this long any tombstone is worth it.
const LONGEST_WAIT: Duration = Duration::from_hours(30 * 24);

#[derive(Deserialize)]
struct Counts {
    rows: u64,
    tombstones: u64,
}

pub(crate) async fn purge_tombstones(
    cx: &Context<'_>,
    state: &mut State,
    retry: &mut RetryState,
    plan: &Plan,
) -> Result<Problems, Error> {
    let mut problems = Problems::default();
    let now = cx.writer.lease.now();
    let head = &mut state.head;
    if head.purged_at == 0 {
        (head.purged_at, head.purge_checked_at) = (now, now);
    }
    let takes_all = cx.options.purge || now - head.purged_at >= millis(LONGEST_WAIT);
    let is_due = now - head.purge_checked_at >= millis(CHECK_EVERY) && !cx.is_partial();
    if !cx.options.purge && !is_due {
        return Ok(problems);
    }
    retry.has_purged = true;
    let mut is_done = true;
    for (table, theirs) in purgeable_tables(cx, state, plan) {
        match purge_table(cx, &table, &theirs, takes_all).await {
            Err(error) if error.ends_the_run() => return Err(error),
            Err(error) => {
                problems
                    .warnings
                    .push(format!("the tombstones of {} stay for now: {error}", table.table));
                is_done = false;
            }
            Ok(()) => {}
        }
    }
    state.head.purge_checked_at = now;
    if takes_all && is_done {
        state.head.purged_at = now;
    }
    Ok(problems)
}

/// Each table, with the rows that others write to it.
fn purgeable_tables<'a>(
    cx: &Context<'a>,
    state: &State,
    plan: &Plan,
) -> Vec<(Address, Vec<Foreign<'a>>)> {
    let (layout, foreign) = (&plan.layout, Foreign::all(&cx.spec.ontology));
    let theirs = |view| foreign.iter().filter(move |it| it.view == view);
    // The plan may be that of a build which has only just taken these names.
    let published =
        plan.schema.tables.iter().filter(|(view, _)| !theirs(view).any(Foreign::is_node));
    let published = published.map(|(view, table)| {
        let address = Address { table: layout.qualify(layout.published(view)), ..table.address() };
        (address, theirs(view).cloned().collect())
    });
    let others = plan.claims.iter().chain(plan.rollups.iter().map(|it| &it.invalid));
    let mut tables: Vec<_> = others.map(Table::address).collect();
    let record = |name: &str| state.consumer(layout.generation, name);
    // A reader learns of deleted rows from an auxiliary's tombstones, so they stay until it has.
    let is_read = |auxiliary: &str| {
        let mut readers =
            plan.definitions.iter().filter(|it| it.auxiliaries().any(|it| it == auxiliary));
        let changed = record(auxiliary).map_or(0, |it| it.changed);
        readers.all(|reader| record(&reader.name).is_some_and(|it| it.joins_done > changed))
    };
    for definition in
        plan.definitions.iter().filter(|it| record(&it.name).is_some_and(|it| it.has_written))
    {
        let mut own = if is_read(&definition.name) { definition.own_tables() } else { Vec::new() };
        if definition.auxiliaries().all(is_read) {
            own.extend(definition.directories());
        }
        tables.extend(own.iter().filter(|it| it.is_stamped()).map(Table::address));
    }
    tables.push(store::state_table(cx.writer.graph()).into());
    published.chain(tables.into_iter().map(|it| (it, Vec::new()))).collect()
}

/// Merges the table, and then deletes the tombstones, which no longer hide anything. Foreign tombstones
/// stay, since one can arrive after the merge with any version.
async fn purge_table(
    cx: &Context<'_>,
    address: &Address,
    theirs: &[Foreign<'_>],
    takes_all: bool,
) -> Result<(), Error> {
    let (writer, query) = (cx.writer, store::count_tombstones(address, theirs));
    let is_worth =
        |it: &Counts| it.tombstones > 0 && (takes_all || it.tombstones >= it.rows / WORTH_ONE_IN);
    if !writer.fetch::<Counts>(query).await?.iter().any(is_worth) {
        return Ok(());
    }
    let (topology, merged_up_to) = (&writer.client.topology, writer.stamp());
    let delete = vec![store::delete_tombstones(theirs, merged_up_to)];
    writer.define([vec![topology.merge(address), topology.alter(address, delete)]]).await
}
