//! How far behind each consumer is, told from a run's own records and without a statement.

use std::collections::BTreeMap;
use std::time::SystemTime;

use ontograph_planner::Plan;

use super::{Moment, Schedule, Task};
use crate::state::{Consumer, State};

#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    pub consumer: String,
    /// It has all that the lake held at this time.
    pub current_as_of: SystemTime,
    pub pending_ranges: usize,
}

/// What a run left of one consumer's work.
#[derive(Debug, Clone)]
pub(crate) struct Backlog {
    consumer: String,
    ranges: usize,
    is_behind: bool,
    has_failed: bool,
    pending_since: Option<i64>,
    last_run: Option<i64>,
}

impl Backlog {
    pub fn of(plan: &Plan, state: &State) -> Vec<Self> {
        let record = |name: &str| state.consumers.get(&(plan.layout.generation, name.to_owned()));
        let has_work =
            |it: &Consumer| !it.log.is_empty() || it.build.is_some() || it.last_error.is_some();
        let definitions = plan.definitions.iter().map(|it| &it.name);
        let sourced = definitions.chain(plan.unplanned.iter().map(|it| &it.name));
        let rollups = plan.rollups.iter().map(|it| (&it.declared.name, record(it.node())));
        let backlogs =
            sourced.map(|name| (name, None)).chain(rollups).filter_map(|(name, node)| {
                let own = record(name)?;
                Some(Self {
                    consumer: name.clone(),
                    ranges: own.log.ranges().as_slice().len(),
                    is_behind: has_work(own)
                        || node.is_some_and(|node| has_work(node) || node.changed > own.nodes_done),
                    has_failed: own.last_error.is_some(),
                    pending_since: own.pending_since,
                    last_run: own.last_run,
                })
            });
        backlogs.collect()
    }
}

/// When each consumer was last known to be up to date.
#[derive(Default)]
pub(super) struct Currency(BTreeMap<String, Moment>);

impl Currency {
    pub fn after_run(
        &mut self,
        schedule: &Schedule,
        task: &Task,
        start: Moment,
        backlogs: &[Backlog],
    ) -> Vec<Progress> {
        let progress = backlogs.iter().map(|backlog| {
            let name = &backlog.consumer;
            // What a rollup's offsets leave out is no lag, or it would never catch up.
            let is_current = match task {
                Task::Rollup(own) => own == name && !backlog.has_failed,
                _ => !backlog.is_behind,
            };
            let logged = backlog.pending_since.filter(|_| !schedule.rollups.contains_key(name));
            // A new leader knows only what the records say.
            let recorded = logged.or(backlog.last_run).map_or(start, Moment).min(start);
            let as_of = self.0.entry(name.clone()).or_insert(recorded);
            if is_current {
                *as_of = start;
            }
            Progress {
                consumer: name.clone(),
                current_as_of: as_of.time(),
                pending_ranges: backlog.ranges,
            }
        });
        progress.collect()
    }
}
