//! Records which namespaces have joined or left the enrolment. The consumers then take that for a move.

use ontograph_planner::emit::enrolment;
use ontograph_planner::{Plan, PlannedEnrolment, Volatility};
use serde::Deserialize;

use crate::context::Context;
use crate::error::Error;
use crate::options::removal_limit;
use crate::report::Problems;
use crate::store::{ConsumerId, GraphCatalog, SHARED, State};

#[derive(Deserialize)]
struct Leaving {
    rows: u64,
    missing: u64,
}

pub(super) fn enrolment_consumer(plan: &Plan) -> Option<ConsumerId> {
    Some((SHARED, format!("{}/{}", plan.enrolment.as_ref()?.label, plan.history.lookups)))
}

/// Call it once the plan's history exists. If that `is_new`, no earlier entry is in it.
pub(super) async fn register_enrolment(
    cx: &Context<'_>,
    state: &mut State,
    graph: &GraphCatalog,
    plan: &Plan,
    is_new: bool,
) -> Result<(), Error> {
    let Some((list, id)) = plan.enrolment.as_ref().zip(enrolment_consumer(plan)) else {
        return Ok(());
    };
    if !state.consumers.contains_key(&id) {
        let earlier = state
            .consumers_of(SHARED)
            .filter_map(|(name, _)| name.strip_prefix(&format!("{}/", list.label)));
        for table in earlier.filter(|it| graph.has(it)).collect::<Vec<_>>() {
            cx.writer.insert(&enrolment::inherit(list, table), &[]).await?;
        }
    }
    let record = state.consumers.entry(id).or_default();
    let is_settled = list.rows.volatility == Volatility::Settled;
    if record.interpretation != list.rows.interpretation || is_new || cx.options.full || !is_settled
    {
        record.log.recheck_everything();
    }
    if record.sources.is_empty() || is_new {
        record.changed = cx.writer.stamp();
    }
    record.sources = list.rows.sources.iter().map(ToString::to_string).collect();
    record.interpretation.clone_from(&list.rows.interpretation);
    Ok(())
}

/// Its table is small, and a row may simply vanish from it, so it is read whole after any change.
pub(super) async fn record_enrolment(
    cx: &Context<'_>,
    state: &mut State,
    plan: &Plan,
) -> Result<Problems, Error> {
    let mut problems = Problems::default();
    let record = enrolment_consumer(plan).and_then(|id| state.consumers.get_mut(&id));
    let Some((list, record)) = plan.enrolment.as_ref().zip(record.filter(|it| !it.log.is_empty()))
    else {
        return Ok(problems);
    };
    let (stamp, may_have_written) =
        (cx.writer.stamp(), cx.writer.lease.follows_unclean_exit || record.last_error.is_some());
    let recording = async {
        require_few_leavers(cx, plan, list).await?;
        cx.writer.insert(&enrolment::record(list), &[("stamp", stamp)]).await
    };
    let outcome = recording.await;
    record.note_outcome(&outcome);
    if let Ok(entries) = outcome {
        record.changed = if entries > 0 || may_have_written { stamp } else { record.changed };
        record.clear_log();
    }
    problems.isolate(&list.rows.name, outcome)?;
    Ok(problems)
}

async fn require_few_leavers(
    cx: &Context<'_>,
    plan: &Plan,
    list: &PlannedEnrolment,
) -> Result<(), Error> {
    let consumer = &list.rows.name;
    let Some(share) = removal_limit(cx.options, plan, consumer) else { return Ok(()) };
    let leaving = cx.writer.client.over_lake(enrolment::count_leaving(list));
    match cx.writer.fetch::<Leaving>(leaving).await?.pop() {
        Some(Leaving { rows, missing }) if missing > share.of(rows) => {
            Err(Error::Held { consumer: consumer.clone(), removed: missing, rows })
        }
        _ => Ok(()),
    }
}
