//! A part of a `MergeTree` table as its name describes it, and sets of the blocks that parts hold.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use ontograph_planner::Spans;
use serde::{Deserialize, Serialize};

use super::Ranges;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Part {
    pub partition: String,
    pub first: u64,
    pub last: u64,
    pub level: u64,
    /// The block number of its latest mutation, or 0.
    pub mutation: u64,
    pub rows: u64,
    /// Of its files. Empty where the server does not show it.
    pub checksum: String,
    #[serde(default)]
    pub made: Made,
}

/// Any file of a part that was written after the snapshot has a later second than this. 0 if unknown.
///
/// It depends on when the snapshot was taken, so it does not tell two parts apart.
#[derive(Debug, Clone, Copy, Default, Eq, Serialize, Deserialize)]
pub(crate) struct Made(pub i64);

impl Ord for Made {
    fn cmp(&self, _: &Self) -> Ordering {
        Ordering::Equal
    }
}

impl PartialOrd for Made {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Made {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Part {
    /// A name is `partition_first_last_level`, and `_mutation` after one.
    pub fn parse(name: &str, rows: u64, checksum: String) -> Option<Self> {
        let mut pieces = name.split('_');
        let partition = pieces.next()?.to_owned();
        let mut number = || pieces.next()?.parse().ok();
        let (first, last, level) = (number()?, number()?, number()?);
        let mutation = number().unwrap_or(0);
        Some(Self { partition, first, last, level, mutation, rows, checksum, made: Made(0) })
    }

    pub fn name(&self) -> String {
        let Self { partition, first, last, level, mutation, .. } = self;
        let mutation = if *mutation > 0 { format!("_{mutation}") } else { String::new() };
        format!("{partition}_{first}_{last}_{level}{mutation}")
    }

    /// No mutation up to this block number is left to change it.
    pub fn version(&self) -> u64 {
        self.mutation.max(self.first)
    }

    pub fn is_patch(&self) -> bool {
        self.partition.starts_with("patch-")
    }

    /// Whether nothing says that it differs from `old`.
    pub(super) fn is(&self, old: &Self) -> bool {
        let is_known = !self.checksum.is_empty() && !old.checksum.is_empty();
        self.is_shaped_like(old)
            && !self.is_mutated_since(old)
            && (!is_known || self.checksum == old.checksum)
    }

    pub(super) fn is_shaped_like(&self, old: &Self) -> bool {
        (self.first, self.last, self.level, self.rows) == (old.first, old.last, old.level, old.rows)
    }

    /// A mutation gives a new name also to the parts that it leaves alone.
    pub(super) fn has_files_of(&self, old: &Self) -> bool {
        self.is_shaped_like(old) && !self.checksum.is_empty() && self.checksum == old.checksum
    }

    pub(super) fn may_be_mutated_from(&self, old: &Self) -> bool {
        self.first <= old.first && self.last >= old.last && self.is_mutated_since(old)
    }

    pub(super) fn may_be_merged_from(&self, old: &Self) -> bool {
        self.first <= old.first
            && self.last >= old.last
            && self.level > old.level
            && !self.is_mutated_since(old)
    }

    fn is_mutated_since(&self, old: &Self) -> bool {
        self.mutation > old.version()
    }
}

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
