//! Sets of a table's blocks.

use std::collections::BTreeMap;

use ontograph_planner::Spans;
use serde::{Deserialize, Serialize};

use super::{Part, Ranges};

/// Block numbers, by the id of their partition.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct BlockSet(BTreeMap<String, Ranges>);

impl BlockSet {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add(&mut self, part: &Part) {
        self.add_ranges(&part.partition, [(part.first, part.last)]);
    }

    pub fn add_ranges(&mut self, partition: &str, ranges: impl IntoIterator<Item = (u64, u64)>) {
        let ranges = ranges.into_iter().map(|(first, last)| (first.into(), last.into()));
        self.0.entry(partition.to_owned()).or_default().add(ranges);
    }

    pub fn join(&mut self, other: &Self) {
        for (partition, ranges) in &other.0 {
            self.0.entry(partition.clone()).or_default().add(ranges.as_slice().iter().copied());
        }
    }

    pub fn holds(&self, partition: &str, (first, last): (u64, u64)) -> bool {
        let ranges = self.0.get(partition);
        ranges.is_some_and(|it| it.first_missing((first.into(), last.into())).is_none())
    }

    pub fn holds_all_of(&self, part: &Part) -> bool {
        self.holds(&part.partition, (part.first, part.last))
    }

    /// Closes gaps so that at most `limit` ranges are left. False if it has too many partitions for that.
    pub fn coarsen(&mut self, limit: usize) -> bool {
        let each = limit.checked_div(self.0.len()).unwrap_or(limit);
        self.0.values_mut().for_each(|ranges| ranges.coarsen(each));
        each > 0
    }

    pub fn spans(&self) -> Spans {
        let block = |number: i128| u64::try_from(number).unwrap_or(u64::MAX);
        let spans = self.0.iter().flat_map(|(partition, ranges)| {
            ranges.as_slice().iter().map(move |it| (partition.clone(), block(it.0), block(it.1)))
        });
        Spans(spans.collect())
    }
}
