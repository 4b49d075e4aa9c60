//! Sets of integers, kept as sorted ranges that neither overlap nor touch.

use serde::{Deserialize, Serialize};

/// Both ends are included. It is empty if the first is past the second.
pub(crate) type Range = (i128, i128);

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Ranges(Vec<Range>);

impl Ranges {
    pub const EVERYTHING: Range = (i128::MIN, i128::MAX);

    pub fn as_slice(&self) -> &[Range] {
        &self.0
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add(&mut self, ranges: impl IntoIterator<Item = Range>) {
        let mut all = std::mem::take(&mut self.0);
        all.extend(ranges.into_iter().filter(|(from, to)| from <= to));
        all.sort_unstable();
        for (from, to) in all {
            match self.0.last_mut() {
                Some((_, end)) if from <= end.saturating_add(1) => *end = to.max(*end),
                _ => self.0.push((from, to)),
            }
        }
    }

    /// The part inside `window`.
    pub fn within(&self, window: Range) -> Self {
        self.0.iter().map(|(from, to)| (window.0.max(*from), window.1.min(*to))).collect()
    }

    pub fn remove(&mut self, window: Range) {
        let before = window.0.checked_sub(1).map(|end| self.within((i128::MIN, end)));
        let after = window.1.checked_add(1).map(|start| self.within((start, i128::MAX)));
        *self = before.into_iter().chain(after).flat_map(|side| side.0).collect();
    }

    /// Closes the narrowest gaps until at most `limit` ranges are left. Nothing is lost by it:
    /// rows in a closed gap are only compared once more.
    pub fn coarsen(&mut self, limit: usize) {
        let surplus = self.0.len().saturating_sub(limit.max(1));
        let mut gaps: Vec<_> =
            self.0.iter().zip(self.0.iter().skip(1)).map(|(a, b)| (a.1, b.0)).collect();
        gaps.sort_by_key(|(from, to)| to.abs_diff(*from));
        self.add(gaps.into_iter().take(surplus));
    }

    /// The lowest number in `range` that the set lacks.
    pub fn first_missing(&self, range: Range) -> Option<i128> {
        let reaching = self.0.get(self.0.partition_point(|(_, to)| *to < range.0));
        match reaching.filter(|(from, _)| *from <= range.0) {
            Some((_, to)) => (*to < range.1).then(|| to + 1),
            None => (range.0 <= range.1).then_some(range.0),
        }
    }
}

impl FromIterator<Range> for Ranges {
    fn from_iter<T: IntoIterator<Item = Range>>(ranges: T) -> Self {
        let mut set = Self::default();
        set.add(ranges);
        set
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    /// The model: a plain set of numbers.
    fn numbers(ranges: &[Range]) -> BTreeSet<i128> {
        ranges.iter().flat_map(|(from, to)| *from..=*to).collect()
    }

    fn range() -> impl Strategy<Value = Range> {
        (-40..40_i128, -2..12_i128).prop_map(|(from, length)| (from, from + length))
    }

    fn ranges() -> impl Strategy<Value = Vec<Range>> {
        prop::collection::vec(range(), 0..10)
    }

    fn is_merged(set: &Ranges) -> bool {
        set.0.iter().all(|(from, to)| from <= to) && set.0.is_sorted_by(|a, b| a.1 + 1 < b.0)
    }

    proptest! {
        #![proptest_config(Config {
            rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default()
        })]

        #[test]
        fn ranges_that_overlap_or_touch_merge(written in ranges()) {
            let set: Ranges = written.iter().copied().collect();
            prop_assert!(is_merged(&set));
            prop_assert_eq!(numbers(&set.0), numbers(&written));
        }

        #[test]
        fn a_window_takes_its_part_and_leaves_the_rest(written in ranges(), window in range()) {
            let mut set: Ranges = written.iter().copied().collect();
            let taken = set.within(window);
            set.remove(window);
            let (all, inside) = (numbers(&written), numbers(&[window]));
            prop_assert!(is_merged(&set) && is_merged(&taken));
            prop_assert_eq!(numbers(&taken.0), &all & &inside);
            prop_assert_eq!(numbers(&set.0), &all - &inside);
        }

        #[test]
        fn coarsening_bounds_the_size_and_loses_nothing(written in ranges(), limit in 1..5_usize) {
            let mut set: Ranges = written.iter().copied().collect();
            let before = set.0.len();
            set.coarsen(limit);
            prop_assert_eq!(set.0.len(), before.min(limit));
            prop_assert!(numbers(&set.0).is_superset(&numbers(&written)));
        }

        #[test]
        fn the_first_missing_number_is_found(written in ranges(), wanted in range()) {
            let set: Ranges = written.iter().copied().collect();
            let missing = &numbers(&[wanted]) - &numbers(&written);
            prop_assert_eq!(set.first_missing(wanted), missing.first().copied());
        }
    }

    #[test]
    fn the_infinite_ends_do_not_overflow() {
        let mut set: Ranges = [Ranges::EVERYTHING, Ranges::EVERYTHING].into_iter().collect();
        set.remove((0, i128::MAX));
        assert_eq!(set.0, [(i128::MIN, -1)]);
        set.remove(Ranges::EVERYTHING);
        assert!(set.is_empty());
    }
}
