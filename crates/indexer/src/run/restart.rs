//! ClickHouse does not sync an insert to disk, so a power cut can keep the record of a batch and lose
//! its rows. Each run that writes notes its young parts. After a restart, the graph is built again
//! unless those are all there, or no power cut can have come between.

use std::collections::BTreeMap;
use std::time::Duration;

use ontograph_planner::{QUEUE, Table};
use serde::{Deserialize, Serialize};

use super::{Run, Task};
use crate::Error;
use crate::catalog::Server;
use crate::lease::millis;
use crate::log::Part;
use crate::state::SHARED;

/// Has the [`Writes`] in its comment, which the server does sync.
pub(crate) const WRITES_TABLE: &str = "ontograph_writes";
/// By then the system has long written a file out.
const SETTLING: Duration = Duration::from_mins(10);
const WAVERING_MILLIS: i64 = 1500;

#[derive(Debug, Default, Serialize, Deserialize)]
struct Writes {
    /// When it was noted, by the clock of the first of the `servers`.
    at: i64,
    servers: Vec<Server>,
    /// Whether any write may not have been on disk then.
    is_recent: bool,
    /// The names of the young parts, by their table's UUID. `None` where they cannot be listed.
    parts: Option<BTreeMap<String, Vec<String>>>,
}

#[derive(Deserialize)]
struct Listed {
    table: String,
    name: String,
    is_active: bool,
    /// In milliseconds.
    made: i64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fate {
    Kept,
    /// A merge since the restart may have closed over a gap.
    Unknown,
    Lost,
}

impl Run<'_> {
    /// Replicas check their parts against Keeper as they start.
    pub(super) fn can_lose_writes(&self) -> bool {
        !self.writer.client.is_replicated
    }

    fn servers(&self) -> Vec<Server> {
        let shards = self.shards.iter().map(|shard| &shard.server);
        [&self.graph.server].into_iter().chain(shards).cloned().collect()
    }

    pub(super) async fn doubt_lost_writes(&mut self) -> Result<(), Error> {
        if !self.can_lose_writes() {
            return Ok(());
        }
        let noted =
            self.graph.tables.get(WRITES_TABLE).map(|it| serde_json::from_str::<Writes>(it.note()));
        let Some(Ok(noted)) = noted else {
            self.writer
                .create([Table::small(&self.writer.client.databases.graph, WRITES_TABLE, "Null")])
                .await?;
            return self.note_writes(false).await;
        };
        let servers = self.servers();
        let has_restarted = |(at, (now, then)): &(usize, (&Server, &Server))| {
            now.started > if *at == 0 { noted.at } else { then.started + WAVERING_MILLIS }
        };
        let restarted: Vec<_> =
            servers.iter().zip(&noted.servers).enumerate().filter(has_restarted).collect();
        let is_unfinished = self.writer.lease.follows_untidy
            || self.state.consumers.values().any(|it| !it.batches.is_empty() || it.build.is_some());
        if restarted.is_empty() {
            let has_settled =
                noted.is_recent && !is_unfinished && self.graph.now - noted.at > millis(SETTLING);
            return if has_settled { self.note_writes(false).await } else { Ok(()) };
        }
        let fate = if noted.is_recent { self.fate_of(&noted).await? } else { Fate::Kept };
        let had_power = restarted.iter().all(|(_, (now, then))| now.shares_boot_with(then));
        if fate == Fate::Lost || (!had_power && (is_unfinished || fate == Fate::Unknown)) {
            for version in self.state.versions.values_mut() {
                version
                    .current
                    .iter_mut()
                    .chain(&mut version.next)
                    .for_each(|it| it.is_doubted = true);
            }
            let shared = self.state.consumers.iter_mut().filter(|((it, _), _)| *it == SHARED);
            shared.for_each(|(_, consumer)| consumer.log.doubt_everything());
            self.save().await?;
        }
        self.note_writes(true).await
    }

    /// Ends a run.
    pub(super) async fn note_any_writes(&self) -> Result<(), Error> {
        let has_written = self.writer.client.cost().written_rows > 0 || self.effort.has_purged;
        let is_idle = !has_written && !self.writer.lease.follows_untidy && self.task == Task::Index;
        match self.can_lose_writes() && !is_idle {
            true => self.note_writes(true).await,
            false => Ok(()),
        }
    }

    async fn note_writes(&self, is_recent: bool) -> Result<(), Error> {
        let at = self.writer.lease.now();
        let listed = if is_recent { self.list_parts().await? } else { None };
        let parts = listed.map(|listed| {
            let mut parts = BTreeMap::<_, Vec<_>>::new();
            for part in
                listed.into_iter().filter(|it| it.is_active && at - it.made < millis(SETTLING))
            {
                parts.entry(part.table).or_default().push(part.name);
            }
            parts
        });
        self.writer
            .keep_note(WRITES_TABLE, &Writes { at, servers: self.servers(), is_recent, parts })
            .await
    }

    /// Without the parts that a run drops when it is done with them.
    async fn list_parts(&self) -> Result<Option<Vec<Listed>>, Error> {
        if !self.shards.is_empty() {
            return Ok(None);
        }
        let database = sql::text(&self.writer.client.databases.graph);
        let query = format!(
            "SELECT toString(owner.uuid) AS table, parts.name AS name, toBool(active) AS is_active, \
                 toInt64(modification_time) * 1000 AS made \
             FROM system.parts AS parts INNER JOIN (\
                 SELECT name, uuid FROM system.tables WHERE database = {database} AND name != {} \
                     AND position(comment, 'ontograph') > 0 AND NOT match(name, '^ontograph_([0-9]+_stage|repair|foreign)_')\
             ) AS owner ON parts.table = owner.name WHERE database = {database} AND rows > 0",
            sql::text(QUEUE),
        );
        match self.writer.fetch(query).await {
            Err(error) if error.is_denied() => Ok(None),
            listed => listed.map(Some),
        }
    }

    /// The worst of any noted part.
    async fn fate_of(&self, noted: &Writes) -> Result<Fate, Error> {
        let Some((parts, listed)) = noted.parts.as_ref().zip(self.list_parts().await?) else {
            return Ok(Fate::Unknown);
        };
        // A table that is missing calls for a rebuild anyway.
        let exists = |uuid: &String| self.graph.tables.values().any(|it| it.uuid == *uuid);
        let fates = parts.iter().filter(|(uuid, _)| exists(uuid)).flat_map(|(uuid, names)| {
            let own: Vec<_> = listed.iter().filter(|it| it.table == *uuid).collect();
            names.iter().map(move |name| fate(name, &own, self.graph.server.started))
        });
        Ok(fates.max().unwrap_or(Fate::Kept))
    }
}

fn fate(name: &str, listed: &[&Listed], restart: i64) -> Fate {
    let parse = |name: &str| Part::parse(name, 0, String::new());
    let covers = |other: &&&Listed| {
        parse(name).zip(parse(&other.name)).is_some_and(|(part, it)| {
            it.partition == part.partition && it.first <= part.first && it.last >= part.last
        })
    };
    // Both times are in whole seconds.
    let proves = |it: &&Listed| it.name == name || it.made + 2000 < restart;
    let fates =
        listed.iter().filter(covers).map(|it| if proves(it) { Fate::Kept } else { Fate::Unknown });
    fates.min().unwrap_or(Fate::Lost)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_part_is_kept_only_if_it_is_there_or_was_merged_before_the_restart() {
        let fate_among = |parts: &[(&str, i64)]| {
            let listed = parts.iter().map(|&(name, made)| Listed {
                table: String::new(),
                name: name.into(),
                is_active: true,
                made,
            });
            fate("all_2_2_0", &listed.collect::<Vec<_>>().iter().collect::<Vec<_>>(), 50_000)
        };
        assert_eq!(fate_among(&[("all_2_2_0", 49_000), ("all_1_3_1", 60_000)]), Fate::Kept);
        assert_eq!(fate_among(&[("all_1_3_1", 40_000)]), Fate::Kept);
        assert_eq!(fate_among(&[("all_1_3_1", 60_000)]), Fate::Unknown);
        assert_eq!(fate_among(&[("all_1_1_0", 0), ("all_3_3_0", 0), ("7_2_2_0", 0)]), Fate::Lost);
    }
}
