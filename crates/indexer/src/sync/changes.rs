//! What the changes in the lake's tables mean for one consumer.

use std::collections::BTreeMap;

use ontograph_planner::{Definition, Volatility};

use crate::lake::{Change, Pending, Range};
use crate::store::Consumer;

pub(crate) struct SourceChanges {
    /// The change to its own rows.
    pub own: Change,
    /// Another table that its expressions read may have changed.
    recomputes: bool,
    trusts_merges: bool,
}

impl SourceChanges {
    /// Without a `definition`, no merge is trusted. `is_blind` says which tables can change without a
    /// snapshot showing it.
    pub fn of(
        consumer: &Consumer,
        definition: Option<&Definition>,
        changes: &BTreeMap<String, Change>,
        is_blind: impl Fn(&str) -> bool,
    ) -> Self {
        let change = |table: &String| match changes.get(table) {
            Some(change) => change.clone(),
            None if is_blind(table) => Change::Contents,
            None => Change::None,
        };
        let volatility = definition.map_or(Volatility::Settled, |it| it.volatility);
        let has_parts = definition.is_none_or(Definition::has_parts);
        // A query has several tables of its own.
        let tables = consumer.sources.iter().enumerate();
        let tables = tables.filter(|(at, it)| *at == 0 || !consumer.consulted.contains(it));
        let mut changed: Vec<_> =
            tables.map(|(_, it)| change(it)).filter(|it| *it != Change::None).collect();
        let is_unseen = volatility == Volatility::UnsettledRows
            || (consumer.may_be_ahead && definition.is_none_or(|it| !it.has_parts()));
        let own = match changed.pop() {
            Some(_) if !changed.is_empty() => Change::Whole,
            Some(Change::Parts(_)) if !has_parts || is_unseen => Change::Whole,
            None if is_unseen => {
                if has_parts {
                    Change::Whole
                } else {
                    Change::Contents
                }
            }
            None if !consumer.unlisted.is_empty() => Change::Parts(Default::default()),
            change => change.unwrap_or(Change::None),
        };
        let own = match own {
            Change::Parts(mut shift) => {
                shift.unproven.join(&consumer.unlisted);
                Change::Parts(shift)
            }
            other => other,
        };
        let has_changed = |table| consumer.may_be_ahead || change(table) != Change::None;
        Self {
            own,
            recomputes: volatility == Volatility::UnsettledValues
                || consumer.consulted.iter().any(has_changed),
            trusts_merges: definition.is_some_and(Definition::trusts_merges),
        }
    }

    /// `watermarks` are those of the rows that arrived.
    pub fn log(&self, log: &mut Pending, watermarks: Range) {
        match &self.own {
            Change::None => {}
            Change::Parts(shift) => {
                shift.arrivals.iter().for_each(|blocks| log.add_arrivals(blocks, watermarks));
                log.recheck_blocks(&shift.lost(self.trusts_merges), &shift.rewritten);
            }
            Change::Contents | Change::Whole => log.recheck_everything(),
        }
        self.log_consulted(log);
    }

    pub fn log_consulted(&self, log: &mut Pending) {
        if self.recomputes {
            log.recompute();
        }
    }
}
