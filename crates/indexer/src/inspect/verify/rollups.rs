//! Compares each rollup with its node type's table, which was itself compared with the lake.

use ontograph_planner::PlannedRollup;
use ontograph_planner::emit::rollup::cells;
use ontograph_planner::emit::verify::rollups;
use serde::Deserialize;
use sql::LakeUse;

use super::report::RowState;
use super::{Unchecked, Verified, Verifier};
use crate::client::RowCount;
use crate::error::Error;
use crate::lake::Ranges;
use crate::report::Kind;

#[derive(Deserialize)]
struct Finding {
    state: RowState,
    total: u64,
    examples: Vec<String>,
}

pub(super) async fn compare_rollups(
    verifier: &Verifier<'_>,
    unchecked: &mut Unchecked,
) -> Result<Vec<Verified>, Error> {
    let rollups = &verifier.plan.rollups;
    let work = rollups.iter().map(|rollup| compare_rollup(verifier, rollup)).collect();
    let mut verified = Vec::new();
    for (rollup, outcome) in rollups.iter().zip(verifier.run_step("Aggregating", work).await) {
        match outcome {
            Ok(one) => verified.push(one),
            Err(error) => unchecked.fail(rollup.name(), error)?,
        }
    }
    Ok(verified)
}

async fn compare_rollup(
    verifier: &Verifier<'_>,
    rollup: &PlannedRollup,
) -> Result<Verified, Error> {
    if !verifier.graph.has(&rollup.table.name) || !verifier.graph.has(&rollup.invalid.name) {
        return Err(Error::Unverifiable("it is not in the graph database"));
    }
    let name = rollup.name().to_owned();
    let mut record = verifier.record(&name).cloned().unwrap_or_default();
    let asked = verifier.state.invalidations.values().filter(|it| it.consumers.contains(&name));
    record.log.mark(asked.map(|it| it.range).chain(rollup.is_blind.then_some(Ranges::EVERYTHING)));
    let query = rollups::compare(rollup, record.log.marked.as_slice());
    let query = verifier.writer.client.statement(query, LakeUse::None);
    let mut findings: Vec<Finding> =
        verifier.writer.fetch(query.param("since", record.nodes_done)).await?;
    findings.sort_by_key(|finding| finding.state);

    let mut verified = Verified::new(name, Kind::Rollup);
    verified.rows =
        verifier.fetch::<RowCount>(cells::count(rollup)).await?.first().map_or(0, |it| it.rows);
    for Finding { state, total, examples } in findings {
        verified.note(state, total, examples);
    }
    Ok(verified)
}
