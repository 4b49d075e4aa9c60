//! Erases the namespaces that have left the enrolment, once their grace is over, and lifts that when
//! they are back.

use std::time::Duration;

use ontograph_planner::emit::enrolment;
use ontograph_planner::emit::erase::list;
use ontograph_planner::names::ERASURES;
use ontograph_planner::{Mark, Plan, PlannedEnrolment};

use super::{add, lift};
use crate::context::{Context, Mode, RetryState};
use crate::error::Error;
use crate::store::{GraphCatalog, SHARED, TrackedState};
use crate::sync::history_changed;
use crate::util::millis;

/// An erasure merges whole tables, so namespaces that leave one after another are erased together.
const LONGEST_PAUSE: Duration = Duration::from_hours(24);
/// The statements list each.
const MOST_AT_ONCE: usize = 5000;

/// Call it once the paths are recorded. Returns whether it has changed what is erased.
pub(crate) async fn review_leavers(
    cx: &Context<'_>,
    state: &mut TrackedState,
    graph: &mut GraphCatalog,
    retry: &mut RetryState,
    plan: &Plan,
) -> Result<bool, Error> {
    let is_shown = state.head.published == Some(cx.version());
    let is_in_charge = match cx.mode {
        Mode::Index => is_shown && !cx.is_partial(),
        // The version that readers are about to see may want some of them.
        Mode::Publish { .. } | Mode::Rollback { .. } => !is_shown,
        Mode::Repair | Mode::Prepare { .. } | Mode::Finish | Mode::Erase => false,
    };
    let mut lists = state.consumers_of(SHARED).filter(|(name, _)| {
        name.ends_with(&plan.history.lookups) || name.ends_with(&plan.history.paths)
    });
    let is_known = lists.all(|(_, it)| it.last_error.is_none());
    drop(lists);
    if !is_in_charge || !is_known || state.lent().is_some() || retry.has_reviewed_leavers {
        return Ok(false);
    }
    let returned = find_returned(cx, state, graph, plan).await?;
    if !returned.is_empty() {
        lift(cx, state, graph, &as_marks(&returned)).await?;
    }
    let mut has_changed = !returned.is_empty();
    if let Some(list) = plan.enrolment.as_ref().filter(|_| is_shown) {
        has_changed |= erase_overdue(cx, state, graph, plan, list).await?;
    }
    if has_changed {
        retry.has_reviewed_leavers = true;
        cx.writer.save_state(state).await?;
    }
    Ok(has_changed)
}

/// The erased namespaces whose rows are wanted again. Without an enrolment, all are.
async fn find_returned(
    cx: &Context<'_>,
    state: &mut TrackedState,
    graph: &GraphCatalog,
    plan: &Plan,
) -> Result<Vec<i64>, Error> {
    let (writer, erased) = (cx.writer, list::namespaces(cx.writer.graph()));
    let changed = history_changed(state, &plan.history.tables().map(|it| it.name).into());
    let returned = match (&plan.enrolment, &cx.spec.ontology.enrolment) {
        _ if !graph.has(ERASURES) => return Ok(Vec::new()),
        (Some(list), _) if state.head.leavers_checked < changed || cx.mode != Mode::Index => writer
            .client
            .over_lake(enrolment::wanted(plan, list, erased, false).limit(MOST_AT_ONCE)),
        (_, None) => erased.limit(MOST_AT_ONCE).into(),
        _ => return Ok(Vec::new()),
    };
    let returned = writer.fetch_column(returned).await?;
    if returned.is_empty() && plan.enrolment.is_some() {
        state.head.leavers_checked = changed;
    }
    Ok(returned)
}

async fn erase_overdue(
    cx: &Context<'_>,
    state: &mut TrackedState,
    graph: &mut GraphCatalog,
    plan: &Plan,
    list: &PlannedEnrolment,
) -> Result<bool, Error> {
    let (writer, now) = (cx.writer, cx.writer.lease.now());
    // An erasure would discard the batches that this run is about to finish.
    if writer.lease.follows_unclean_exit
        || now - state.head.leavers_erased_at < millis(list.grace.min(LONGEST_PAUSE))
    {
        return Ok(false);
    }
    let mut ids: Vec<i64> = writer.fetch_column(enrolment::overdue(list, MOST_AT_ONCE)).await?;
    if !ids.is_empty() {
        let wanted = enrolment::wanted(plan, list, enrolment::among(&ids), true);
        let wanted: Vec<i64> = writer.fetch_column(writer.client.over_lake(wanted)).await?;
        ids.retain(|id| !wanted.contains(id));
    }
    if ids.is_empty() {
        return Ok(false);
    }
    add(cx, state, graph, &as_marks(&ids)).await?;
    writer
        .alter(&enrolment::history_table(list).into(), vec![enrolment::forget(list, &ids)])
        .await?;
    state.head.leavers_erased_at = now;
    Ok(true)
}

fn as_marks(namespaces: &[i64]) -> Vec<Mark> {
    namespaces.iter().copied().map(Mark::Namespace).collect()
}
