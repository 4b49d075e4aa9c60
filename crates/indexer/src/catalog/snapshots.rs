//! Takes snapshots of the lake's tables, and says how they differ from earlier ones.

use std::collections::{BTreeMap, BTreeSet};

use ontograph_planner::Merging;

use super::LakeCatalog;
use super::facts::Facts;
use super::parts::{self, Defaults, Listing};
use super::trace::{Home, Trace};
use crate::Error;
use crate::client::Client;
use crate::log::{Change, Contents, Merges, Snapshot};

pub(crate) type Snapshots = BTreeMap<String, Snapshot>;

impl LakeCatalog {
    /// One for each of these tables whose changes can be seen.
    pub async fn snapshots(
        &self,
        client: &Client,
        tables: &BTreeSet<String>,
    ) -> Result<Snapshots, Error> {
        let shows_parts = |it: &&Facts| self.merging(it) != Merging::Unknown;
        let own: Vec<_> =
            tables.iter().filter_map(|it| self.facts.get(it)).filter(shows_parts).collect();
        let mut listing = parts::list(client, &self.lake.database, &own).await?;
        let mut snapshots = Snapshots::new();
        for facts in &own {
            // A name that we cannot read leaves the table to be compared on every run.
            snapshots.extend(listing.remove(&facts.name).map(|parts| {
                let snapshot = Snapshot {
                    parts,
                    altered_at: facts.altered_at,
                    ..self.blank(facts.identity())
                };
                (facts.name.clone(), snapshot)
            }));
        }
        let others = tables.iter().filter(|name| own.iter().all(|it| it.name != **name));
        snapshots.extend(self.snapshots_behind(client, others.collect()).await?);
        Ok(snapshots)
    }

    fn blank(&self, identity: String) -> Snapshot {
        Snapshot { identity, server_start: self.server_start, ..Snapshot::default() }
    }

    async fn snapshots_behind(
        &self,
        client: &Client,
        names: Vec<&String>,
    ) -> Result<Snapshots, Error> {
        if names.is_empty() {
            return Ok(Snapshots::new());
        }
        let (mut tracer, mut traces) = (self.tracer(client), Vec::new());
        for name in names {
            let trace = match self.traces.get(name) {
                Some(known) => known.clone(),
                None => tracer.trace(name).await?,
            };
            traces.extend((!trace.is_blind).then_some((name, trace)));
        }
        let mut homes: BTreeMap<&Home, BTreeMap<&String, &Facts>> = BTreeMap::new();
        for (home, facts) in traces.iter().flat_map(|(_, trace)| &trace.ends) {
            homes.entry(home).or_default().insert(&facts.name, facts);
        }
        let mut listings = BTreeMap::new();
        for (home, tables) in homes {
            let tables: Vec<_> = tables.into_values().collect();
            let listing = match &home.cluster {
                Some(cluster) => parts::list_on(cluster, client, &home.database, &tables).await,
                None => parts::list(client, &home.database, &tables).await,
            };
            match listing {
                Ok(listing) => drop(listings.insert(home, listing)),
                Err(error) if error.ends_the_run() => return Err(error),
                // Those behind which these stand are then compared on every run.
                Err(_) => {}
            }
        }
        let snapshots = traces.iter().filter_map(|(name, trace)| {
            let identity = self.facts.get(*name).map(Facts::identity).unwrap_or_default();
            let contents = Some(contents(trace, &listings)?);
            Some(((*name).clone(), Snapshot { contents, ..self.blank(identity) }))
        });
        Ok(snapshots.collect())
    }

    /// What has happened to each table of `new` or `old`.
    pub async fn changes(
        &self,
        client: &Client,
        new: &Snapshots,
        old: &Snapshots,
    ) -> Result<BTreeMap<String, Change>, Error> {
        let has_tombstones = |name: &String| {
            self.lake.tables.get(name).is_some_and(|it| it.replacing_columns().len() > 1)
        };
        let may_be_cleaned = new.iter().any(|(name, snapshot)| {
            has_tombstones(name) && old.get(name).is_some_and(|old| snapshot.has_merged(old))
        });
        let server_cleans_up = may_be_cleaned && Defaults::read(client).await?.may_clean_up;
        let merges = |name: &String| match self.facts.get(name) {
            Some(it) if it.has_ttl || self.merging(it) == Merging::Combines => Merges::Rewrite,
            Some(it) if has_tombstones(name) && (it.may_clean_up || server_cleans_up) => {
                Merges::Delete
            }
            _ => Merges::Replace,
        };
        let change = |name: &String| match (new.get(name), old.get(name)) {
            (Some(new), Some(old)) => new.since(old, merges(name)),
            _ => Change::Whole,
        };
        Ok(new.keys().chain(old.keys()).map(|name| (name.clone(), change(name))).collect())
    }
}

fn contents(trace: &Trace, listings: &BTreeMap<&Home, Listing>) -> Option<Contents> {
    let (mut facts, mut outlasts_restart) = (trace.marks.clone(), !trace.has_buffer);
    for (home, table) in &trace.ends {
        let parts = listings.get(home)?.get(&table.name)?;
        let mut unverified = parts.iter().filter(|it| it.checksum.is_empty()).peekable();
        outlasts_restart &= unverified.peek().is_none();
        if unverified.any(|it| it.is_patch()) {
            return None;
        }
        facts.insert(serde_json::to_string(&(&home.database, &table.name, parts)).ok()?);
    }
    Some(Contents { digest: crate::digest(facts), outlasts_restart })
}
