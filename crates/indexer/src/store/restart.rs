//! Finds writes that a power cut has lost.
//!
//! ClickHouse does not sync an insert to disk, so a batch's record can survive while its rows do
//! not. Each run that writes therefore notes its young parts. After a restart the graph is rebuilt,
//! unless those parts are all there or the machine has stayed up.

use std::collections::BTreeMap;
use std::time::Duration;

use ontograph_planner::Table;
use ontograph_planner::emit::catalog;
use ontograph_planner::names::WRITES_TABLE;
use serde::{Deserialize, Serialize};

use super::catalog::{GraphCatalog, Server, Shard};
use super::state::{SHARED, TrackedState, Version};
use super::writer::Writer;
use crate::error::Error;
use crate::lake::Part;
use crate::util::millis;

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
enum Survival {
    Kept,
    /// A merge since the restart may have closed over a gap.
    Unknown,
    Lost,
}

/// Replicated tables cannot: a replica checks its parts against Keeper as it starts.
pub(crate) fn can_lose_writes(writer: &Writer) -> bool {
    !writer.client.is_replicated
}

fn all_servers(graph: &GraphCatalog, shards: &[Shard]) -> Vec<Server> {
    let shards = shards.iter().map(|shard| &shard.server);
    [&graph.server].into_iter().chain(shards).cloned().collect()
}

/// After a restart that may have lost writes, marks every build for a rebuild.
pub(crate) async fn detect_lost_writes(
    writer: &Writer,
    state: &mut TrackedState,
    graph: &GraphCatalog,
    shards: &[Shard],
) -> Result<(), Error> {
    if !can_lose_writes(writer) {
        return Ok(());
    }
    let noted = graph.tables.get(WRITES_TABLE).map(|it| serde_json::from_str::<Writes>(it.note()));
    let Some(Ok(noted)) = noted else {
        writer.create([Table::small(&writer.client.databases.graph, WRITES_TABLE, "Null")]).await?;
        return note_writes(writer, graph, shards, false).await;
    };
    let servers = all_servers(graph, shards);
    let has_restarted = |(at, (now, then)): &(usize, (&Server, &Server))| {
        now.started > if *at == 0 { noted.at } else { then.started + WAVERING_MILLIS }
    };
    let restarted: Vec<_> =
        servers.iter().zip(&noted.servers).enumerate().filter(has_restarted).collect();
    let is_unfinished = writer.lease.follows_unclean_exit
        || !state.loans.is_empty()
        || state.consumers.values().any(|it| !it.batches.is_empty() || it.build.is_some());
    if restarted.is_empty() {
        let has_settled =
            noted.is_recent && !is_unfinished && graph.now - noted.at > millis(SETTLING);
        return if has_settled { note_writes(writer, graph, shards, false).await } else { Ok(()) };
    }
    let survival = if noted.is_recent {
        worst_survival(writer, graph, shards, &noted).await?
    } else {
        Survival::Kept
    };
    let had_power = restarted.iter().all(|(_, (now, then))| now.shares_boot_with(then));
    if survival == Survival::Lost
        || (!had_power && (is_unfinished || survival == Survival::Unknown))
    {
        for build in state.versions.values_mut().flat_map(Version::builds_mut) {
            build.may_have_lost_writes = true;
        }
        let shared = state.consumers.iter_mut().filter(|((it, _), _)| *it == SHARED);
        shared.for_each(|(_, consumer)| consumer.log.recheck_everything());
        writer.save_state(state).await?;
    }
    note_writes(writer, graph, shards, true).await
}

/// Notes the young parts at the end of a run. One that `may_be_idle` notes nothing if it wrote nothing.
pub(crate) async fn note_young_parts(
    writer: &Writer,
    graph: &GraphCatalog,
    shards: &[Shard],
    may_be_idle: bool,
) -> Result<(), Error> {
    let has_written = writer.client.cost().written_rows > 0;
    let is_idle = !has_written && !writer.lease.follows_unclean_exit && may_be_idle;
    match can_lose_writes(writer) && !is_idle {
        true => note_writes(writer, graph, shards, true).await,
        false => Ok(()),
    }
}

async fn note_writes(
    writer: &Writer,
    graph: &GraphCatalog,
    shards: &[Shard],
    is_recent: bool,
) -> Result<(), Error> {
    let at = writer.lease.now();
    let listed = if is_recent { list_parts(writer, shards).await? } else { None };
    let parts = listed.map(|listed| {
        let mut parts = BTreeMap::<_, Vec<_>>::new();
        for part in listed.into_iter().filter(|it| it.is_active && at - it.made < millis(SETTLING))
        {
            parts.entry(part.table).or_default().push(part.name);
        }
        parts
    });
    let writes = Writes { at, servers: all_servers(graph, shards), is_recent, parts };
    writer.keep_note(WRITES_TABLE, &writes).await
}

/// Without the parts that a run drops when it is done with them.
async fn list_parts(writer: &Writer, shards: &[Shard]) -> Result<Option<Vec<Listed>>, Error> {
    if !shards.is_empty() {
        return Ok(None);
    }
    match writer.fetch(catalog::graph::parts(writer.graph())).await {
        Err(error) if error.is_denied() => Ok(None),
        listed => listed.map(Some),
    }
}

/// The worst that has happened to any noted part.
async fn worst_survival(
    writer: &Writer,
    graph: &GraphCatalog,
    shards: &[Shard],
    noted: &Writes,
) -> Result<Survival, Error> {
    let Some((parts, listed)) = noted.parts.as_ref().zip(list_parts(writer, shards).await?) else {
        return Ok(Survival::Unknown);
    };
    // A table that is missing calls for a rebuild anyway.
    let exists = |uuid: &String| graph.tables.values().any(|it| it.uuid == *uuid);
    let survivals = parts.iter().filter(|(uuid, _)| exists(uuid)).flat_map(|(uuid, names)| {
        let own: Vec<_> = listed.iter().filter(|it| it.table == *uuid).collect();
        names.iter().map(move |name| survival(name, &own, graph.server.started))
    });
    Ok(survivals.max().unwrap_or(Survival::Kept))
}

fn survival(name: &str, listed: &[&Listed], restart: i64) -> Survival {
    let parse = |name: &str| Part::parse(name, 0, String::new());
    let covers = |other: &&&Listed| {
        parse(name).zip(parse(&other.name)).is_some_and(|(part, it)| {
            it.partition == part.partition && it.first <= part.first && it.last >= part.last
        })
    };
    // Both times are in whole seconds.
    let proves = |it: &&Listed| it.name == name || it.made + 2000 < restart;
    let survivals = listed
        .iter()
        .filter(covers)
        .map(|it| if proves(it) { Survival::Kept } else { Survival::Unknown });
    survivals.min().unwrap_or(Survival::Lost)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_part_is_kept_only_if_it_is_there_or_was_merged_before_the_restart() {
        let survival_among = |parts: &[(&str, i64)]| {
            let listed = parts.iter().map(|&(name, made)| Listed {
                table: String::new(),
                name: name.into(),
                is_active: true,
                made,
            });
            survival("all_2_2_0", &listed.collect::<Vec<_>>().iter().collect::<Vec<_>>(), 50_000)
        };
        assert_eq!(survival_among(&[("all_2_2_0", 49_000), ("all_1_3_1", 60_000)]), Survival::Kept);
        assert_eq!(survival_among(&[("all_1_3_1", 40_000)]), Survival::Kept);
        assert_eq!(survival_among(&[("all_1_3_1", 60_000)]), Survival::Unknown);
        assert_eq!(
            survival_among(&[("all_1_1_0", 0), ("all_3_3_0", 0), ("7_2_2_0", 0)]),
            Survival::Lost
        );
    }
}
