//! Compares each rollup with its node type's table, which was itself compared with the lake.

use ontograph_planner::PlannedRollup;
use ontograph_planner::emit::rollup::cells;
use ontograph_planner::emit::verify::rollups;
use serde::Deserialize;
use sql::LakeUse;

use super::compare::State;
use super::{Check, Verified};
use crate::log::Ranges;
use crate::{Error, Kind};

#[derive(Deserialize)]
struct Finding {
    state: State,
    total: u64,
    examples: Vec<String>,
}

#[derive(Deserialize)]
struct Count {
    rows: u64,
}

impl Check<'_> {
    pub(super) async fn compare_rollups(&mut self) -> Result<Vec<Verified>, Error> {
        let rollups = &self.plan.rollups;
        let work = rollups.iter().map(|rollup| self.compare_rollup(rollup)).collect();
        let mut verified = Vec::new();
        for (rollup, outcome) in rollups.iter().zip(self.side_by_side("Aggregating", work).await) {
            match outcome {
                Ok(one) => verified.push(one),
                Err(error) => self.fail(rollup.name(), error)?,
            }
        }
        Ok(verified)
    }

    async fn compare_rollup(&self, rollup: &PlannedRollup) -> Result<Verified, Error> {
        if !self.graph.has(&rollup.table.name) || !self.graph.has(&rollup.invalid.name) {
            return Err(Error::Unverifiable("it is not in the graph database"));
        }
        let name = rollup.name().to_owned();
        let mut record = self.record(&name).cloned().unwrap_or_default();
        let asked = self.state.invalidations.values().filter(|it| it.consumers.contains(&name));
        record
            .log
            .mark(asked.map(|it| it.range).chain(rollup.is_blind.then_some(Ranges::EVERYTHING)));
        let query = rollups::compare(rollup, record.log.marked.as_slice());
        let query = self.writer.client.statement(query, LakeUse::None);
        let mut findings: Vec<Finding> =
            self.writer.fetch(query.param("since", record.nodes_done)).await?;
        findings.sort_by_key(|finding| finding.state);

        let mut verified = Verified::new(name, Kind::Rollup);
        verified.rows =
            self.fetch::<Count>(cells::count(rollup)).await?.first().map_or(0, |it| it.rows);
        for Finding { state, total, examples } in findings {
            verified.note(state, total, examples);
        }
        Ok(verified)
    }
}
