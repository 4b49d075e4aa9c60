//! Our own state: one table of named records, any number of which can be saved in one step.

mod generation;
mod records;

use std::collections::BTreeMap;

use ontograph_planner::emit::store;
use ontograph_planner::names::STATE_TABLE;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sql::TableRef;

use super::catalog::{GraphCatalog, has_old_format};
use crate::client::{Client, Request};
use crate::error::Error;
use crate::lake::{Answers, Snapshot, Snapshots};

pub(crate) use generation::{Generation, fingerprint, ontology_entry, ontology_removal};
pub(crate) use records::*;

/// The kind of the records that hold the scheduled runs, one for each task.
pub(crate) const PAST_RUNS: &str = "history";
/// How many marked ranges are read at once.
pub(crate) const INVALIDATION_PAGE: usize = 20_000;

/// The generation number of the consumers that serve all builds: path tables and lake repairs.
pub(crate) const SHARED: u32 = 0;

/// A generation, and a definition's or a table's name.
pub(crate) type ConsumerId = (u32, String);

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct State {
    pub head: Head,
    pub versions: BTreeMap<u32, Version>,
    pub sources: BTreeMap<String, Snapshot>,
    pub consumers: BTreeMap<ConsumerId, Consumer>,
    pub invalidations: BTreeMap<String, Invalidation>,
    pub answers: Answers,
    /// By generation.
    pub loans: BTreeMap<u32, Loan>,
}

/// A [`State`] that a run changes, with a copy of what is stored, so that only the changes are saved.
pub(crate) struct TrackedState {
    state: State,
    pub saved: State,
}

impl From<State> for TrackedState {
    fn from(state: State) -> Self {
        Self { saved: state.clone(), state }
    }
}

impl std::ops::Deref for TrackedState {
    type Target = State;

    fn deref(&self) -> &State {
        &self.state
    }
}

impl std::ops::DerefMut for TrackedState {
    fn deref_mut(&mut self) -> &mut State {
        &mut self.state
    }
}

/// A record to save, or without a value to remove.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Entry {
    name: String,
    value: Option<String>,
}

impl Entry {
    fn new(name: String, value: &impl Serialize) -> Self {
        Self { name, value: Some(serde_json::to_string(value).unwrap_or_default()) }
    }

    pub fn consumer((generation, name): &ConsumerId, consumer: &Consumer) -> Self {
        Self::new(format!("consumer/{generation}/{name}"), consumer)
    }

    pub fn invalidation(id: &str, invalidation: &Invalidation) -> Self {
        Self::new(format!("invalidation/{id}"), invalidation)
    }

    fn read<T: DeserializeOwned>(&self) -> Result<T, Error> {
        serde_json::from_str(self.value.as_deref().unwrap_or_default()).map_err(|error| {
            Error::DamagedState { name: self.name.clone(), reason: error.to_string() }
        })
    }

    /// Without a value, it removes the record.
    pub fn of_kind(kind: &str, name: &str, value: Option<&impl Serialize>) -> Self {
        let name = format!("{kind}/{name}");
        match value {
            Some(value) => Self::new(name, value),
            None => Self { name, value: None },
        }
    }
}

impl State {
    pub async fn load(client: &Client, catalog: &GraphCatalog) -> Result<Self, Error> {
        has_old_format(catalog)?;
        let mut state = Self::default();
        if !catalog.has(STATE_TABLE) {
            return Ok(state);
        }
        let query = store::state_records(&client.databases.graph, INVALIDATION_PAGE as u64);
        let entries: Vec<Entry> = client.fetch(query).await?;
        for entry in entries {
            let (kind, name) = entry.name.split_once('/').unwrap_or((&entry.name, ""));
            let (number, rest) = name.split_once('/').unwrap_or((name, ""));
            match (kind, number.parse()) {
                ("head", _) => state.head = entry.read()?,
                ("answers", _) => state.answers = entry.read()?,
                ("version", Ok(version)) => drop(state.versions.insert(version, entry.read()?)),
                ("loan", Ok(generation)) => drop(state.loans.insert(generation, entry.read()?)),
                ("source", _) => drop(state.sources.insert(name.into(), entry.read()?)),
                ("consumer", Ok(generation)) => {
                    drop(state.consumers.insert((generation, rest.into()), entry.read()?))
                }
                ("invalidation", _) => drop(state.invalidations.insert(name.into(), entry.read()?)),
                _ => {}
            }
        }
        Ok(state)
    }

    pub fn consumer(&self, generation: u32, name: &str) -> Option<&Consumer> {
        self.consumers.get(&(generation, name.to_owned()))
    }

    /// Adds the version if it is new.
    pub fn version_mut(&mut self, version: u32) -> &mut Version {
        self.versions.entry(version).or_default()
    }

    /// The build in a schema version's tables.
    pub fn current(&self, version: u32) -> Option<&Generation> {
        self.versions.get(&version)?.current.as_ref()
    }

    /// The version that the views show, and its build.
    pub fn shown(&self) -> Option<(u32, &Generation)> {
        self.head.published.and_then(|version| Some((version, self.current(version)?)))
    }

    /// Whether readers see some of a run's rows without the rest.
    pub fn is_half_updated(&self) -> bool {
        let Some((_, build)) = self.shown() else { return false };
        let mut own = self.consumers.iter().filter(|((number, _), _)| *number == build.number);
        build.withholds
            || own.any(|(_, it)| {
                !it.batches.is_empty() || it.build.is_some() || it.last_error.is_some()
            })
    }

    /// Whether the views, or the tables behind them, are partly of one build and partly of another.
    pub fn is_switching(&self) -> bool {
        let shown = self.head.published.and_then(|version| self.versions.get(&version));
        self.head.switching_to.is_some() || shown.is_some_and(|it| !it.switching.is_empty())
    }

    /// The generation that a builder is at work on, and the epoch of its lease.
    pub fn lent(&self) -> Option<(u32, u32)> {
        self.loans.iter().find_map(|(generation, loan)| Some((*generation, loan.epoch?)))
    }

    pub fn is_lent(&self, generation: u32) -> bool {
        self.lent().is_some_and(|(lent, _)| lent == generation)
    }

    /// Whether a stamp or a scratch table of this epoch is the builder's.
    pub fn is_builders(&self, epoch: u64) -> bool {
        self.lent().is_some_and(|(_, lent)| u64::from(lent) == epoch)
    }

    /// The snapshots from which a build's logs go on.
    pub fn sources_of(&self, generation: u32) -> &Snapshots {
        self.loans.get(&generation).map_or(&self.sources, |loan| &loan.sources)
    }

    /// The names and the records of one build's consumers.
    pub fn consumers_of(&self, generation: u32) -> impl Iterator<Item = (&String, &Consumer)> {
        let own = self.consumers.iter().filter(move |((number, _), _)| *number == generation);
        own.map(|((_, name), record)| (name, record))
    }

    /// Of every version.
    pub fn builds(&self) -> impl Iterator<Item = &Generation> {
        self.versions.values().flat_map(|it| it.current.iter().chain(&it.next))
    }

    /// What must be saved to turn `saved` into this.
    pub fn changes(&self, saved: &Self) -> Vec<Entry> {
        let mut entries = Vec::new();
        entries.extend((self.head != saved.head).then(|| Entry::new("head".into(), &self.head)));
        entries.extend(
            (self.answers != saved.answers).then(|| Entry::new("answers".into(), &self.answers)),
        );
        entries.extend(differences(&self.versions, &saved.versions, |it| format!("version/{it}")));
        entries.extend(differences(&self.loans, &saved.loans, |it| format!("loan/{it}")));
        entries.extend(differences(&self.sources, &saved.sources, |it| format!("source/{it}")));
        entries.extend(differences(&self.consumers, &saved.consumers, |(generation, name)| {
            format!("consumer/{generation}/{name}")
        }));
        entries.extend(differences(&self.invalidations, &saved.invalidations, |it| {
            format!("invalidation/{it}")
        }));
        entries
    }
}

fn differences<K: Ord, V: PartialEq + Serialize>(
    new: &BTreeMap<K, V>,
    old: &BTreeMap<K, V>,
    name: impl Fn(&K) -> String,
) -> Vec<Entry> {
    let changed = new.iter().filter(|(key, value)| old.get(key) != Some(value));
    let removed = old.keys().filter(|key| !new.contains_key(key));
    let removed = removed.map(|key| Entry { name: name(key), value: None });
    changed.map(|(key, value)| Entry::new(name(key), value)).chain(removed).collect()
}

/// Takes [`lines`].
pub(crate) fn insert(client: &Client, lease: Option<&TableRef>) -> Request {
    // One block, so one part, which is what makes it atomic.
    let statement = Request::from(store::save_records(&client.databases.graph, lease));
    statement.setting("input_format_parallel_parsing", 0).setting("max_insert_block_size", 1 << 20)
}

pub(crate) fn lines(entries: impl IntoIterator<Item = Entry>, stamp: u64) -> String {
    let line = |entry: Entry| format!("{}\n", serde_json::json!([entry.name, entry.value, stamp]));
    entries.into_iter().map(line).collect()
}

/// For when the lease's table was dropped by hand: stamps must still rise.
pub(crate) async fn last_epoch(client: &Client, catalog: &GraphCatalog) -> Result<u32, Error> {
    if !catalog.has(STATE_TABLE) {
        return Ok(0);
    }
    Ok(client.fetch_column(store::last_epoch(&client.databases.graph)).await?.pop().unwrap_or(0))
}

/// The records named `<kind>/<name>`, which are no part of [`State`], by name.
pub(crate) async fn load_kind<T: DeserializeOwned>(
    client: &Client,
    graph: &GraphCatalog,
    kind: &str,
) -> Result<BTreeMap<String, T>, Error> {
    has_old_format(graph)?;
    if !graph.has(STATE_TABLE) {
        return Ok(BTreeMap::new());
    }
    let prefix = format!("{kind}/");
    let entries: Vec<Entry> =
        client.fetch(store::records_under(&client.databases.graph, &prefix)).await?;
    entries.iter().map(|it| Ok((it.name.replacen(&prefix, "", 1), it.read()?))).collect()
}
