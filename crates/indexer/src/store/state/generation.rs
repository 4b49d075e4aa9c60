//! A generation is one build of the graph. It keeps the files of its ontology in the state table,
//! so that it can be refreshed without them.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use ontograph_ontology::{Ontology, SchemaVersion};
use ontograph_planner::emit::store;
use ontograph_planner::{History, diff};
use serde::{Deserialize, Serialize};

use super::Entry;
use crate::client::{Client, Request, ShardLayout};
use crate::error::Error;
use crate::util::digest;

/// How many of an ontology's changes an error names.
const MOST_TOLD: usize = 3;

/// A digest of its files. Ontologies with different fingerprints can still mean the same.
pub(crate) fn fingerprint(ontology: &Ontology) -> String {
    digest(ontology.files().iter().flat_map(|(path, content)| [path.as_bytes(), content]))
}

fn name(fingerprint: &str) -> String {
    format!("ontology/{fingerprint}")
}

/// 0.1.0 took UTF-16 without a byte-order mark, and stored it so.
fn marked(file: Vec<u8>) -> Vec<u8> {
    match file.as_slice() {
        [0, 1..=255, ..] => [&[0xFE, 0xFF], file.as_slice()].concat(),
        [1..=255, 0, ..] => [&[0xFF, 0xFE], file.as_slice()].concat(),
        _ => file,
    }
}

/// One build of a schema version: its own set of tables.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Generation {
    pub number: u32,
    /// Of the ontology that it is built from.
    pub fingerprint: String,
    /// The views' names of its node, edge and rollup tables.
    pub tables: BTreeSet<String>,
    /// The tables of its history of paths.
    pub history: BTreeSet<String>,
    /// Its ontology has a type or a variant without a source.
    pub has_foreign_rows: bool,
    /// The views' names of the tables that have detours.
    pub detoured: BTreeSet<String>,
    /// Some detours have no current path to lead to, so the views lack rows.
    pub withholds: bool,
    /// A power cut may have lost some of its rows.
    #[serde(rename = "is_doubted")]
    pub may_have_lost_writes: bool,
    /// An erasure has discarded work of its that was half done.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub was_cut_short: bool,
    /// The consumers that a migration did not clone, and so must verify.
    pub rebuilt: BTreeSet<String>,
    /// What the consumers that a migration renamed are called in the build before it.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub former_names: BTreeMap<String, String>,
    #[serde(rename = "placement")]
    pub shard_layout: ShardLayout,
    /// The identity of each shard, in order.
    pub shards: Vec<String>,
    /// Its ontology came with the program, and a newer program may migrate it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_built_in: bool,
    /// Without it, its stored ontology has no parallel edges, as 0.1.0 read it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_parallel_edges: bool,
    /// Without it, it has the tables that format 1 gave its ontology, and the next run rebuilds it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_exact_values: bool,
}

pub(crate) fn ontology_entry(ontology: &Ontology) -> Entry {
    let files: BTreeMap<_, _> =
        ontology.files().iter().map(|(path, it)| (path, hex::encode(it))).collect();
    Entry::new(name(&fingerprint(ontology)), &files)
}

pub(crate) fn ontology_removal(fingerprint: &str) -> Entry {
    Entry { name: name(fingerprint), value: None }
}

impl Generation {
    pub fn history(ontology: &Ontology) -> BTreeSet<String> {
        History::of(ontology, "").tables().map(|table| table.name).into()
    }

    pub async fn ontology(&self, client: &Client, version: u32) -> Result<Ontology, Error> {
        let name = name(&self.fingerprint);
        let damaged = |reason: String| Error::DamagedState { name: name.clone(), reason };
        let query = Request::from(store::record(&client.databases.graph));
        let entries: Vec<Entry> = client.fetch(query.param("name", &name)).await?;
        let stored: BTreeMap<String, String> =
            entries.first().ok_or_else(|| damaged("it is missing".into()))?.read()?;
        let files =
            stored.into_iter().map(|(path, content)| Ok((path, marked(hex::decode(content)?))));
        let files: Vec<_> = files
            .collect::<Result<_, hex::FromHexError>>()
            .map_err(|it| damaged(it.to_string()))?;
        let loaded = Ontology::from_files(files, SchemaVersion(version));
        let mut ontology = loaded.map_err(|mistakes| damaged(mistakes.to_string()))?.ontology;
        ontology.relationships.iter_mut().for_each(|it| it.is_parallel &= self.has_parallel_edges);
        Ok(self.as_built(Cow::Owned(ontology)).into_owned())
    }

    /// `ontology` with the tables that this build has.
    pub fn as_built<'a>(&self, ontology: Cow<'a, Ontology>) -> Cow<'a, Ontology> {
        match self.has_exact_values || ontology.is_in_first_format {
            true => ontology,
            false => Cow::Owned(ontology.into_owned().in_first_format()),
        }
    }

    /// Whether `ontology` would store what this build does, or what it will once it is upgraded.
    pub async fn serves(&self, client: &Client, ontology: &Ontology) -> Result<bool, Error> {
        let upgraded = Self { has_exact_values: true, ..self.clone() };
        Ok(self.is_filled_by(client, ontology).await?
            || (!self.has_exact_values && upgraded.is_filled_by(client, ontology).await?))
    }

    /// The error for an ontology that it does not [serve](Self::serves).
    pub async fn refusal(&self, client: &Client, ontology: &Ontology) -> Error {
        let (version, upgraded) =
            (ontology.version.0, Self { has_exact_values: true, ..self.clone() });
        let own = match upgraded.ontology(client, version).await {
            Ok(own) => own,
            Err(error) => return error,
        };
        let changes = diff(Some(&own), ontology).into_iter().filter(|it| it.is_stored);
        let mut told: Vec<_> = changes.map(|it| it.to_string()).collect();
        if told.len() > MOST_TOLD {
            let rest = told.drain(MOST_TOLD..).count();
            told.push(format!("and {rest} more that `ontograph schema diff --deployed` lists"));
        }
        Error::OtherOntology { version, differences: told.join(", ") }
    }

    /// Whether `ontology` can go on writing this build's tables.
    pub async fn is_filled_by(&self, client: &Client, ontology: &Ontology) -> Result<bool, Error> {
        if self.fingerprint == fingerprint(ontology) {
            return Ok(true);
        }
        let ontology = &*self.as_built(Cow::Borrowed(ontology));
        // Files that 0.1.0 stored may be read in either way.
        let readings = [self.clone(), Self { has_parallel_edges: true, ..self.clone() }];
        for build in readings.iter().skip(usize::from(self.has_parallel_edges)) {
            let own = build.ontology(client, ontology.version.0).await?;
            if diff(Some(&own), ontology).iter().all(|change| !change.is_stored) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
