//! A lake table's parts as a run saw them, and what happened between two such snapshots. This needs
//! only read access, and finds a late row however old its watermark is.

use std::collections::{BTreeMap, BTreeSet};

use ontograph_planner::{Blocks, Selection};
use serde::{Deserialize, Serialize};

use super::{BlockSet, Part};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Snapshot {
    /// Its UUID and a hash of its definition.
    pub identity: String,
    /// When the server started, and when the definition was last written, in seconds.
    pub server_start: i64,
    #[serde(default)]
    pub altered_at: i64,
    /// Sorted by partition and block.
    pub parts: Vec<Part>,
    /// In place of parts, for a table that shows others' rows or is outside the lake.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub contents: Option<Contents>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Contents {
    /// Of the definitions and the parts of all tables that its rows come from.
    pub digest: String,
    pub outlasts_restart: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Change {
    None,
    Parts(BlockChanges),
    /// Something has changed in the tables behind it.
    Contents,
    /// Any row may have changed in place, or vanished.
    Whole,
}

/// What may have happened in which blocks.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct BlockChanges {
    pub arrivals: Option<Blocks>,
    /// Parts that are gone.
    pub dropped: BlockSet,
    /// Parts that may have been dropped before their neighbours merged over them, or that lost rows
    /// to a cleanup.
    pub unproven: BlockSet,
    /// Parts that have lost only rows which their engine replaces.
    pub replaced: BlockSet,
    /// Parts whose rows may have other values.
    pub rewritten: BlockSet,
    /// Parts that have only lost rows to a lightweight `DELETE`.
    pub masked: Vec<Part>,
    pub is_mutated: bool,
}

/// What a table's merges can do.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Merges {
    Replace,
    Delete,
    Rewrite,
}

impl Change {
    /// Whether more than a merge has surely happened.
    pub fn is_certain(&self) -> bool {
        match self {
            Self::None => false,
            Self::Parts(shift) => {
                shift.arrivals.is_some() || !shift.dropped.is_empty() || shift.is_mutated
            }
            Self::Contents | Self::Whole => true,
        }
    }
}

impl Snapshot {
    /// The start time is computed from two clocks in whole seconds, so it varies a little.
    fn is_restarted(&self, old: &Self) -> bool {
        self.server_start.abs_diff(old.server_start) > 2
    }

    /// Keeps the old start time unless the server has restarted, so that the snapshot does not look
    /// changed.
    pub fn keep_server_start(&mut self, old: &Self) {
        if !self.is_restarted(old) {
            self.server_start = old.server_start;
        }
    }

    pub fn blocks(&self) -> BlockSet {
        let mut blocks = BlockSet::default();
        for parts in self.parts.chunk_by(|a, b| a.partition == b.partition) {
            let partition = parts.first().map_or("", |it| it.partition.as_str());
            blocks.add_ranges(partition, parts.iter().map(|it| (it.first, it.last)));
        }
        blocks
    }

    /// `None` if it does not list the table's parts.
    pub fn rows(&self) -> Option<u64> {
        self.contents.is_none().then(|| self.rows_in(&Selection::default()))
    }

    /// The rows in the parts that a selection reads.
    pub fn rows_in(&self, selection: &Selection) -> u64 {
        let is_wanted = |part: &&Part| {
            let is_above_floor = selection.blocks.iter().all(|blocks| {
                let floor = blocks.floors.get("").or(blocks.floors.get(&part.partition));
                floor.is_some_and(|floor| part.last >= *floor)
            });
            let reaches = |(partition, first, last): &(String, u64, u64)| {
                *partition == part.partition && part.last >= *first && part.first <= *last
            };
            is_above_floor && selection.spans.iter().all(|spans| spans.0.iter().any(reaches))
        };
        self.parts.iter().filter(is_wanted).map(|part| part.rows).sum()
    }

    /// Whether the table is the same, and has been neither altered nor loaded again.
    fn is_steady_since(&self, old: &Self) -> bool {
        self.identity == old.identity
            && !self.is_restarted(old)
            && self.altered_at == old.altered_at
    }

    /// Each part of `old` that a lightweight `DELETE` may have changed, and what it is now.
    pub fn maybe_masked<'a>(&'a self, old: &'a Self) -> Vec<(&'a Part, &'a Part)> {
        let pairs = old.parts.iter().filter(|_| self.is_steady_since(old));
        let pairs = pairs.filter_map(|part| Some((part, self.overlapping(part)?.1)));
        let may_be_masked = |(old, new): &(&Part, &Part)| {
            new.may_be_mutated_from(old) && new.is_shaped_like(old) && !new.has_files_of(old)
        };
        pairs.filter(|(old, _)| old.made.0 > 0).filter(may_be_masked).collect()
    }

    /// `masked` are the parts that are known to have changed only by a lightweight `DELETE`.
    pub fn since(&self, old: &Self, merges: Merges, masked: &[&Part]) -> Change {
        // A restart can hand out the block numbers of dropped parts again.
        let is_restarted = self.is_restarted(old);
        if self.identity != old.identity {
            return Change::Whole;
        }
        if self.contents.is_some() || old.contents.is_some() {
            let is_firm = !is_restarted || self.contents.iter().all(|it| it.outlasts_restart);
            return if self.contents == old.contents && is_firm {
                Change::None
            } else {
                Change::Contents
            };
        }
        let patches =
            |it: &Self| it.parts.iter().filter(|it| it.is_patch()).cloned().collect::<Vec<_>>();
        let is_unverified = |it: &Part| it.checksum.is_empty() && (is_restarted || it.is_patch());
        if patches(self) != patches(old) || self.parts.iter().any(is_unverified) {
            return Change::Whole;
        }
        let mut shift = BlockChanges::default();
        let mut merged: BTreeMap<usize, Vec<&Part>> = BTreeMap::new();
        let (is_steady, mut mutated) = (self.is_steady_since(old), BTreeSet::new());
        for part in &old.parts {
            match self.overlapping(part) {
                None => shift.dropped.add(part),
                Some((_, successor)) if successor.is(part) => {}
                Some((index, successor)) if successor.may_be_merged_from(part) => {
                    merged.entry(index).or_default().push(part);
                }
                Some((_, successor)) if is_steady && successor.may_be_mutated_from(part) => {
                    if masked.contains(&successor) {
                        shift.masked.push(successor.clone());
                    } else if !successor.has_files_of(part) {
                        mutated.insert(successor);
                    }
                }
                Some(_) => return Change::Whole,
            }
        }
        // Comparing parts takes two passes, and comparing the table takes one.
        if 2 * mutated.iter().map(|it| it.rows).sum::<u64>() > self.rows_in(&Selection::default()) {
            return Change::Whole;
        }
        shift.is_mutated = !mutated.is_empty() || !shift.masked.is_empty();
        for part in mutated {
            shift.merge(part, &[], false, Merges::Rewrite);
        }
        // A setting may have been on only in between.
        let merges = if is_steady { merges } else { Merges::Rewrite };
        let covered = old.blocks();
        for (successor, parts) in
            merged.iter().filter_map(|(at, it)| Some((self.parts.get(*at)?, it)))
        {
            shift.merge(successor, parts, covered.holds_all_of(successor), merges);
        }
        shift.arrivals = self.arrivals(&covered);
        if shift == BlockChanges::default() { Change::None } else { Change::Parts(shift) }
    }

    /// Whether a part of `old` has been merged or changed since.
    pub fn has_merged(&self, old: &Self) -> bool {
        old.parts
            .iter()
            .any(|part| self.overlapping(part).is_some_and(|(_, successor)| !successor.is(part)))
    }

    fn overlapping(&self, part: &Part) -> Option<(usize, &Part)> {
        let is_before = |it: &Part| (&it.partition, it.last) < (&part.partition, part.first);
        let index = self.parts.partition_point(is_before);
        let found = self.parts.get(index)?;
        (found.partition == part.partition && found.first <= part.last).then_some((index, found))
    }

    /// Blocks can commit out of order, so what counts is which are covered, not the highest.
    fn arrivals(&self, covered: &BlockSet) -> Option<Blocks> {
        let mut blocks = Blocks::default();
        for part in &self.parts {
            if !covered.holds_all_of(part) {
                blocks.floors.entry(part.partition.clone()).or_insert(part.first);
            }
            blocks.ceiling = blocks.ceiling.max(part.last);
        }
        (!blocks.floors.is_empty()).then_some(blocks)
    }
}

impl BlockChanges {
    /// Records that `successor` has replaced `parts`. With `is_known` it holds no other blocks.
    fn merge(&mut self, successor: &Part, parts: &[&Part], is_known: bool, merges: Merges) {
        // New rows can make up for any that were lost, so with them the count proves nothing.
        let before: u64 = parts.iter().map(|part| part.rows).sum();
        let removed = if is_known { before.checked_sub(successor.rows) } else { Some(u64::MAX) };
        match (merges, removed) {
            (Merges::Rewrite, _) | (_, None) => {
                self.unproven.add(successor);
                self.rewritten.add(successor);
            }
            (_, Some(0)) => {}
            (Merges::Delete, _) => self.unproven.add(successor),
            (Merges::Replace, Some(removed)) => {
                for part in parts {
                    // Had it been dropped, at least its rows would be missing.
                    let set =
                        if part.rows > removed { &mut self.replaced } else { &mut self.unproven };
                    set.add(part);
                }
            }
        }
    }

    /// Where a row that was read may be gone, for a reader that `trusts_merges` or not.
    pub fn lost(&self, trusts_merges: bool) -> BlockSet {
        let mut lost = self.lost_without_trace(trusts_merges);
        self.masked.iter().for_each(|part| lost.add(part));
        lost
    }

    /// The same, without the parts that still show which rows they have lost.
    pub(super) fn lost_without_trace(&self, trusts_merges: bool) -> BlockSet {
        let mut lost = self.dropped.clone();
        lost.join(&self.unproven);
        if !trusts_merges {
            lost.join(&self.replaced);
        }
        lost
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each part is written `name:rows`, or `name:rows:checksum`.
    fn snapshot(parts: &str) -> Snapshot {
        let parts = parts.split_whitespace().map(|part| {
            let (name, rows) = part.split_once(':').unwrap();
            let (rows, checksum) = rows.split_once(':').unwrap_or((rows, "sum"));
            Part::parse(name, rows.parse().unwrap(), checksum.into()).unwrap()
        });
        Snapshot { parts: parts.collect(), ..Snapshot::default() }
    }

    fn change(old: &str, new: &str) -> Change {
        snapshot(new).since(&snapshot(old), Merges::Replace, &[])
    }

    fn shift(change: Change) -> BlockChanges {
        let Change::Parts(shift) = change else { panic!("{change:?}") };
        shift
    }

    fn spans(set: &BlockSet) -> Vec<(u64, u64)> {
        set.spans().0.into_iter().map(|(_, first, last)| (first, last)).collect()
    }

    fn from(partition: &str, floor: u64, ceiling: u64) -> Option<Blocks> {
        Some(Blocks { floors: [(partition.to_owned(), floor)].into(), ceiling })
    }

    #[test]
    fn a_merge_is_trusted_for_each_part_that_its_count_proves() {
        assert_eq!(change("all_1_1_0:5 all_2_2_0:3", "all_1_2_1:8"), Change::None);
        let replacing = shift(change("all_1_1_0:5 all_2_2_0:2 all_3_3_0:3", "all_1_3_1:8"));
        assert_eq!((spans(&replacing.lost(true)), &replacing.arrivals), (vec![(2, 2)], &None));
        assert_eq!(spans(&replacing.lost(false)), [(1, 3)]);
    }

    #[test]
    fn new_blocks_are_found_in_any_order_and_inside_merged_parts() {
        let arrivals = |old, new| shift(change(old, new)).arrivals;
        assert_eq!(arrivals("all_1_1_0:5", "all_1_1_0:5 all_2_2_0:1"), from("all", 2, 2));
        let late = "all_1_1_0:5 all_2_2_0:1 all_3_3_0:1";
        assert_eq!(arrivals("all_1_1_0:5 all_3_3_0:1", late), from("all", 2, 3));
        assert_eq!(arrivals("all_1_1_0:5", "all_1_2_1:5"), from("all", 1, 2));
        assert_eq!(arrivals("all_1_1_0_2:5 all_3_3_0:3", "all_1_3_1_2:6"), from("all", 1, 3));
        assert_eq!(arrivals("1_0_0_0:5", "1_0_0_0:5 2_0_0_0:1"), from("2", 0, 0));
    }

    #[test]
    fn rows_that_may_have_gone_are_looked_for_in_their_blocks() {
        let lost = |old, new| spans(&shift(change(old, new)).lost(true));
        assert_eq!(lost("all_1_1_0:5 all_2_2_0:1", "all_1_1_0:5"), [(2, 2)]);
        assert_eq!(lost("all_1_1_0:5", "all_2_2_0:5"), [(1, 1)]);
        assert_eq!(lost("all_1_1_0:9 all_2_2_0:5", "all_1_1_0:9 all_2_3_1:50"), [(2, 2)]);

        let (old, new) = (snapshot("all_1_1_0:5 all_2_2_0:5"), snapshot("all_1_2_1:9"));
        assert_eq!(spans(&shift(new.since(&old, Merges::Delete, &[])).lost(true)), [(1, 2)]);
        let restarted = Snapshot { server_start: 60, ..snapshot("all_1_2_1:10") };
        assert_eq!(spans(&shift(restarted.since(&old, Merges::Replace, &[])).rewritten), [(1, 2)]);
    }

    #[test]
    fn a_mutation_concerns_only_the_parts_whose_files_it_changed() {
        let old = "all_1_1_0:50 all_2_2_0:5";
        assert_eq!(change(old, "all_1_1_0_3:50 all_2_2_0_3:5"), Change::None);
        let updated = shift(change(old, "all_1_1_0_3:50 all_2_2_0_3:5:other"));
        assert_eq!([&updated.lost(true), &updated.rewritten].map(spans), [[(2, 2)], [(2, 2)]]);

        let new = snapshot("all_1_1_0_3:50:other all_2_2_0_3:5");
        let deleted = shift(new.since(&snapshot(old), Merges::Replace, &[&new.parts[0]]));
        assert_eq!(spans(&deleted.lost(true)), [(1, 1)]);
        assert!(deleted.lost_without_trace(true).is_empty() && deleted.rewritten.is_empty());
    }

    #[test]
    fn what_is_no_insert_drop_or_merge_invalidates_everything() {
        for (old, new) in [
            ("all_1_1_0:5", "all_1_1_0_2:5:other"),
            ("all_1_1_0:5:", "all_1_1_0_2:5:"),
            ("all_1_1_0:5", "all_1_1_0:4"),
            ("all_1_2_1:5", "all_1_1_0:3 all_2_2_0:2"),
            ("all_1_1_0:5", "all_1_1_0:5 patch-a-all_2_2_0_1:1"),
        ] {
            assert_eq!(change(old, new), Change::Whole, "{old} to {new}");
        }
    }
}
