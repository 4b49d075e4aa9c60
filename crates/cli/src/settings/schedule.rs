//! The key `schedule` of `ontograph.yaml`.

use std::collections::BTreeMap;
use std::time::Duration;

use ontograph_indexer::schedule::{Cadence, InvalidSchedule, RollupSchedule, Schedule};
use serde::Deserialize;

use crate::duration;

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ScheduleKeys {
    refresh: Option<When>,
    repair: Option<When>,
    rollups: Option<BTreeMap<String, RollupKeys>>,
    verify: Option<When>,
    cleanup: Option<When>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RollupKeys {
    when: When,
    start_offset: Option<Offset>,
    end_offset: Option<Offset>,
}

/// An interval or a cron expression.
#[derive(Deserialize)]
#[serde(try_from = "String")]
struct When(Cadence);

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Offset(Duration);

impl TryFrom<String> for When {
    type Error = InvalidSchedule;

    fn try_from(text: String) -> Result<Self, InvalidSchedule> {
        duration::parse(&text).map_or_else(|_| Cadence::cron(&text), Cadence::every).map(Self)
    }
}

impl TryFrom<String> for Offset {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        duration::parse(&text).map(Self)
    }
}

impl From<ScheduleKeys> for Schedule {
    fn from(keys: ScheduleKeys) -> Self {
        let mut schedule = Self::default();
        [schedule.refresh, schedule.repair, schedule.verify, schedule.cleanup] =
            [keys.refresh, keys.repair, keys.verify, keys.cleanup].map(|when| Some(when?.0));
        for (name, rollup) in keys.rollups.unwrap_or_default() {
            let [start_offset, end_offset] =
                [rollup.start_offset, rollup.end_offset].map(|offset| Some(offset?.0));
            let cadence = rollup.when.0;
            schedule.rollups.insert(name, RollupSchedule { cadence, start_offset, end_offset });
        }
        schedule
    }
}
