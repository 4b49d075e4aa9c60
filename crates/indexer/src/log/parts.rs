//! A lake table as a run saw it.

use ontograph_planner::Selection;
use serde::{Deserialize, Serialize};

use super::BlockSet;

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

    pub fn is_patch(&self) -> bool {
        self.partition.starts_with("patch-")
    }

    /// Whether nothing says that it differs from `old`.
    pub(super) fn is(&self, old: &Self) -> bool {
        let is_known = !self.checksum.is_empty() && !old.checksum.is_empty();
        (self.first, self.last, self.level, self.rows) == (old.first, old.last, old.level, old.rows)
            && !self.is_mutated_since(old)
            && (!is_known || self.checksum == old.checksum)
    }

    pub(super) fn may_be_merged_from(&self, old: &Self) -> bool {
        self.first <= old.first
            && self.last >= old.last
            && self.level > old.level
            && !self.is_mutated_since(old)
    }

    fn is_mutated_since(&self, old: &Self) -> bool {
        self.mutation > old.mutation.max(old.first)
    }
}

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

impl Snapshot {
    /// The start is the time less the uptime, each in whole seconds, so it wavers.
    pub(super) fn is_restarted(&self, old: &Self) -> bool {
        self.server_start.abs_diff(old.server_start) > 2
    }

    /// Keeps that wavering from making the snapshot look new.
    pub fn steady_start(&mut self, old: &Self) {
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

    /// Those of the parts that a selection reads.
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
}
