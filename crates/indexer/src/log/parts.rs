//! Tells what happened to a lake table from its parts, which takes only read access and finds a
//! late row however old its watermark is.

use std::collections::BTreeMap;

use ontograph_planner::{Blocks, Merging};
use serde::{Deserialize, Serialize};

use super::Ranges;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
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
}

impl Part {
    /// A name is `partition_first_last_level`, and `_mutation` after one.
    pub fn parse(name: &str, rows: u64, checksum: String) -> Option<Self> {
        let mut pieces = name.split('_');
        let partition = pieces.next()?.to_owned();
        let mut number = || pieces.next()?.parse().ok();
        let (first, last, level) = (number()?, number()?, number()?);
        Some(Self {
            partition,
            first,
            last,
            level,
            mutation: number().unwrap_or(0),
            rows,
            checksum,
        })
    }

    fn is_patch(&self) -> bool {
        self.partition.starts_with("patch-")
    }
}

/// A table as a run saw it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Snapshot {
    /// Its UUID and a hash of its definition.
    pub identity: String,
    /// When the server started, in seconds.
    pub server_start: i64,
    /// Sorted by partition and block.
    pub parts: Vec<Part>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Change {
    None,
    Arrivals(Blocks),
    /// Rows may have changed in place, or vanished.
    Whole,
}

impl Snapshot {
    /// `merges_delete` says that the table has a TTL, or cleans up its tombstones.
    pub fn since(&self, old: &Self, merging: Merging, merges_delete: bool) -> Change {
        if self.identity != old.identity {
            return Change::Whole;
        }
        let mut merged_rows = vec![0_u64; self.parts.len()];
        let mut survivors = 0;
        for part in &old.parts {
            let Some((index, heir)) = self.holder_of(part) else { return Change::Whole };
            let is_rewritten = heir.mutation > part.mutation.max(part.first);
            let is_same =
                (heir.first, heir.last, heir.level) == (part.first, part.last, part.level);
            let is_known = !heir.checksum.is_empty() && !part.checksum.is_empty();
            let is_replaced =
                is_same && (heir.rows != part.rows || (is_known && heir.checksum != part.checksum));
            if is_rewritten || is_replaced || heir.level < part.level || (merges_delete && !is_same)
            {
                return Change::Whole;
            }
            survivors += usize::from(is_same);
            if let Some(least) = merged_rows.get_mut(index) {
                *least = if merging == Merging::Keeps {
                    *least + part.rows
                } else {
                    part.rows.max(*least)
                };
            }
        }
        let has_lost_rows =
            self.parts.iter().zip(merged_rows).any(|(part, least)| part.rows < least);
        // A restart can hand out the block numbers of dropped parts again.
        if has_lost_rows || (self.is_restarted(old) && survivors == 0 && !old.parts.is_empty()) {
            return Change::Whole;
        }
        self.arrivals(old)
    }

    /// The start is the time less the uptime, each in whole seconds, so it wavers.
    fn is_restarted(&self, old: &Self) -> bool {
        self.server_start.abs_diff(old.server_start) > 2
    }

    /// Keeps that wavering from making the snapshot look new.
    pub fn steady_start(&mut self, old: &Self) {
        if !self.is_restarted(old) {
            self.server_start = old.server_start;
        }
    }

    fn holder_of(&self, part: &Part) -> Option<(usize, &Part)> {
        let is_before = |it: &Part| (&it.partition, it.last) < (&part.partition, part.last);
        let index = self.parts.partition_point(is_before);
        let holder = self.parts.get(index)?;
        (holder.partition == part.partition && holder.first <= part.first)
            .then_some((index, holder))
    }

    /// Blocks can commit out of order, so what counts is which are covered, not the highest.
    fn arrivals(&self, old: &Self) -> Change {
        let mut covered: BTreeMap<&str, Ranges> = BTreeMap::new();
        for parts in old.parts.chunk_by(|a, b| a.partition == b.partition) {
            let blocks = parts.iter().map(|part| (part.first.into(), part.last.into())).collect();
            covered.extend(parts.first().map(|part| (part.partition.as_str(), blocks)));
        }
        let mut blocks = Blocks::default();
        for part in &self.parts {
            let is_new = covered.get(part.partition.as_str()).is_none_or(|covered| {
                covered.first_missing((part.first.into(), part.last.into())).is_some()
            });
            if is_new && part.is_patch() {
                return Change::Whole;
            }
            if is_new {
                blocks.floors.entry(part.partition.clone()).or_insert(part.first);
            }
            blocks.ceiling = blocks.ceiling.max(part.last);
        }
        if blocks.floors.is_empty() { Change::None } else { Change::Arrivals(blocks) }
    }

    /// The rows in the parts that hold these blocks, or in all.
    pub fn rows(&self, blocks: Option<&Blocks>) -> u64 {
        let is_wanted = |part: &&Part| {
            blocks.is_none_or(|blocks| {
                let floor = blocks.floors.get("").or(blocks.floors.get(&part.partition));
                floor.is_some_and(|floor| part.last >= *floor)
            })
        };
        self.parts.iter().filter(is_wanted).map(|part| part.rows).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each part is written `name:rows`.
    fn snapshot(parts: &str) -> Snapshot {
        let parts = parts.split_whitespace().map(|part| {
            let (name, rows) = part.split_once(':').unwrap();
            Part::parse(name, rows.parse().unwrap(), String::new()).unwrap()
        });
        Snapshot { parts: parts.collect(), ..Snapshot::default() }
    }

    fn change(old: &str, new: &str) -> Change {
        snapshot(new).since(&snapshot(old), Merging::Replaces, false)
    }

    fn from(partition: &str, floor: u64, ceiling: u64) -> Change {
        Change::Arrivals(Blocks { floors: [(partition.to_owned(), floor)].into(), ceiling })
    }

    #[test]
    fn a_merge_alone_is_no_change() {
        assert_eq!(change("all_1_1_0:5 all_2_2_0:3", "all_1_2_1:6"), Change::None);
        assert_eq!(change("all_1_1_0_2:5 all_3_3_0:3", "all_1_3_1_2:6"), from("all", 1, 3));
    }

    #[test]
    fn new_blocks_are_found_in_any_order_and_inside_merged_parts() {
        assert_eq!(change("all_1_1_0:5", "all_1_1_0:5 all_2_2_0:1"), from("all", 2, 2));
        let late = "all_1_1_0:5 all_2_2_0:1 all_3_3_0:1";
        assert_eq!(change("all_1_1_0:5 all_3_3_0:1", late), from("all", 2, 3));
        assert_eq!(change("all_1_1_0:5", "all_1_2_1:5"), from("all", 1, 2));
        assert_eq!(change("1_0_0_0:5", "1_0_0_0:5 2_0_0_0:1"), from("2", 0, 0));
    }

    #[test]
    fn rows_that_may_have_gone_invalidate_everything() {
        assert_eq!(change("all_1_1_0:5", ""), Change::Whole);
        assert_eq!(change("all_1_1_0:5", "all_2_2_0:5"), Change::Whole);
        assert_eq!(change("all_1_1_0:5", "all_1_1_0_2:5"), Change::Whole);
        assert_eq!(change("all_1_1_0:5", "all_1_2_1:4"), Change::Whole);
        assert_eq!(change("all_1_1_0:5", "all_1_1_0:5 patch-a-all_2_2_0_1:1"), Change::Whole);
        let (old, new) = (snapshot("all_1_1_0:5"), snapshot("all_1_2_1:9"));
        assert_eq!(new.since(&old, Merging::Replaces, true), Change::Whole);
        let restarted = Snapshot { server_start: 60, ..new };
        assert_eq!(restarted.since(&old, Merging::Replaces, false), Change::Whole);
    }
}
