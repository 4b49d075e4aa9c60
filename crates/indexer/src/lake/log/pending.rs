//! One consumer's log: the changes in its sources that it has not applied yet.

use std::collections::BTreeMap;

use ontograph_planner::Blocks;
use serde::{Deserialize, Serialize};

use super::{BlockChanges, BlockSet, Part, Range, Ranges};

/// These keep a log, and the SQL made from it, small however much is logged.
const MAX_RANGES: usize = 256;
const MAX_PARTITIONS: usize = 256;
const MAX_SPANS: usize = 64;

/// All ranges are of the source's watermark, or of a rollup's time.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Pending {
    /// Where rows arrived. They are in the parts that `floors` and `ceiling` select.
    pub arrived: Ranges,
    floors: BTreeMap<String, u64>,
    ceiling: u64,
    /// Where any row may differ from the ledger, so that the two must be compared.
    #[serde(rename = "doubted")]
    pub to_recheck: Ranges,
    /// Rows may also have vanished, which no range can show.
    pub may_have_vanished: bool,
    /// Where rows are written again, whatever the ledger says.
    pub marked: Ranges,
    /// Where rows that were read may be gone, and where rows may have other values.
    #[serde(default, skip_serializing_if = "BlockSet::is_empty")]
    pub lost: BlockSet,
    #[serde(default, skip_serializing_if = "BlockSet::is_empty")]
    pub rewritten: BlockSet,
    /// A quicker way through `lost`. It serves only the run that saw the parts, so it is not stored.
    #[serde(skip)]
    pub masks: Option<Masks>,
    /// Unchanged rows may yield other values, since something that the expressions read has changed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub recomputes: bool,
}

/// Parts that show which rows they have lost.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Masks {
    pub parts: Vec<String>,
    /// Where rows may be gone without such a trace.
    pub otherwise_lost: BlockSet,
}

impl Pending {
    pub fn is_empty(&self) -> bool {
        self.ranges().is_empty()
            && !self.may_have_vanished
            && self.lost.is_empty()
            && self.rewritten.is_empty()
    }

    pub fn ranges(&self) -> Ranges {
        let sets = [&self.arrived, &self.to_recheck, &self.marked];
        sets.into_iter().flat_map(|set| set.as_slice()).copied().collect()
    }

    pub fn blocks(&self) -> Blocks {
        Blocks { floors: self.floors.clone(), ceiling: self.ceiling }
    }

    pub fn add_arrivals(&mut self, blocks: &Blocks, watermarks: Range) {
        for (partition, floor) in &blocks.floors {
            let lowest = self.floors.entry(partition.clone()).or_insert(*floor);
            *lowest = *floor.min(lowest);
        }
        if self.floors.len() > MAX_PARTITIONS || self.floors.contains_key("") {
            self.floors =
                self.floors.values().min().map(|it| (String::new(), *it)).into_iter().collect();
        }
        self.ceiling = self.ceiling.max(blocks.ceiling);
        add(&mut self.arrived, [watermarks]);
    }

    pub fn recheck(&mut self, watermarks: Range) {
        self.recheck_each([watermarks]);
    }

    pub fn recheck_each(&mut self, watermarks: impl IntoIterator<Item = Range>) {
        add(&mut self.to_recheck, watermarks);
    }

    pub fn recheck_everything(&mut self) {
        self.recheck(Ranges::EVERYTHING);
        self.may_have_vanished = true;
    }

    pub fn recompute(&mut self) {
        self.recheck_everything();
        self.recomputes = true;
    }

    pub fn recheck_blocks(&mut self, changes: &BlockChanges, trusts_merges: bool) {
        let mut otherwise_lost = changes.lost_without_trace(trusts_merges);
        otherwise_lost.join(&self.lost);
        let parts: Vec<_> = changes.masked.iter().map(Part::name).collect();
        let is_quicker =
            (1..=MAX_SPANS).contains(&parts.len()) && otherwise_lost.coarsen(MAX_SPANS);
        self.masks = is_quicker.then_some(Masks { parts, otherwise_lost });
        self.lost.join(&changes.lost(trusts_merges));
        self.rewritten.join(&changes.rewritten);
        if !(self.lost.coarsen(MAX_SPANS) && self.rewritten.coarsen(MAX_SPANS)) {
            (self.lost, self.rewritten) = Default::default();
            self.recheck_everything();
        }
    }

    pub fn mark(&mut self, watermarks: impl IntoIterator<Item = Range>) {
        add(&mut self.marked, watermarks);
    }

    /// Removes what a refresh of `window` has done. Entries without a watermark stay until no range is
    /// left.
    pub fn remove(&mut self, window: Range) {
        for set in [&mut self.arrived, &mut self.to_recheck, &mut self.marked] {
            set.remove(window);
            set.coarsen(MAX_RANGES);
        }
        if self.arrived.is_empty() {
            (self.floors, self.ceiling) = Default::default();
        }
        if self.ranges().is_empty() {
            *self = Self::default();
        }
    }
}

fn add(set: &mut Ranges, ranges: impl IntoIterator<Item = Range>) {
    set.add(ranges);
    set.coarsen(MAX_RANGES);
}
