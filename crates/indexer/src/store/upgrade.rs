//! From format 1 to 2: marks our tables, widens the ledgers, and gives the history of paths to its
//! hierarchy. Each step can be repeated, since a crash can come before the new format is noted.

use std::collections::BTreeSet;

use ontograph_ontology::{Ontology, SchemaVersion, TableName};
use ontograph_planner::emit::{catalog, store, upgrade};
use ontograph_planner::names::layout::{Own, OwnName};
use ontograph_planner::names::{
    ACCESS_TABLE, FIRST_HISTORY, QUEUE, STATE_TABLE, UNUSED_HISTORY, is_history, mark, repair_of,
};
use ontograph_planner::{Foreign, History, Layout, Rules, Topology};

use super::catalog::{GraphCatalog, Shard, format_comment, identities};
use super::state::{Generation, SHARED, State};
use super::views;
use super::writer::Writer;
use crate::client::Request;
use crate::error::Error;

/// Returns the graph's tables as they then are. With `may_move`, the graph may have been built on
/// other shards.
pub(crate) async fn upgrade_format(
    writer: &Writer,
    graph: GraphCatalog,
    may_move: bool,
) -> Result<GraphCatalog, Error> {
    let client = &writer.client;
    let saved = State::load(client, &graph).await?;
    let mut state = saved.clone();
    let stored =
        || state.versions.iter().filter(|(_, it)| it.current.is_some()).map(|it| *it.0).next();
    let shown =
        match state.head.published.or_else(stored).and_then(|it| Some((it, state.current(it)?))) {
            Some((version, build)) => {
                // The tables on shards that this run does not know would be left without a mark.
                client.require_layout(&build.shard_layout, may_move).await?;
                Some(build.ontology(client, version).await?)
            }
            None => None,
        };
    mark_tables(writer, &graph, &state).await?;
    widen_tables(writer, &graph, &state).await?;
    move_history(writer, &graph, &mut state, shown.as_ref()).await?;

    let shards = identities(&Shard::all(client).await?);
    for (&version, builds) in &mut state.versions {
        for build in builds.builds_mut() {
            let ontology = build.ontology(client, version).await?;
            build.history = Generation::history(&ontology);
            build.has_foreign_rows = !Foreign::all(&ontology).is_empty();
            build.shards = build.shard_layout.shards.iter().flat_map(|_| shards.clone()).collect();
        }
    }
    state.head.views.clear();
    state.head.tenants.rules = shown.as_ref().map(Rules::of).unwrap_or_default();
    writer.save(state.changes(&saved)).await?;
    writer
        .execute_unfenced(store::set_comment(writer.graph(), STATE_TABLE, format_comment()))
        .await?;

    let mut graph = writer.read_catalog().await?;
    // The history's name must go on to serve, also after a command that only reads.
    if let Some(ontology) = shown {
        let view = History::of(&ontology, &client.databases.graph).view();
        views::write(writer, &mut graph, vec![view]).await?;
    }
    Ok(graph)
}

async fn mark_tables(writer: &Writer, graph: &GraphCatalog, state: &State) -> Result<(), Error> {
    let (topology, database) = (&writer.client.topology, &writer.client.databases.graph);
    // A user may have put a view or a table of their own in the place of one of ours.
    let ours = Request::from(catalog::graph::first_format_views()).param("database", database);
    let views = writer.fetch_column::<String>(ours).await?.into_iter();
    let views = views.filter(|name| state.head.views.contains(name));
    let mut marks: Vec<_> = views.map(|name| (topology, mark::comment(&name, ""), name)).collect();
    for table in graph.tables.values().filter(|it| !it.is_view) {
        let name = &table.name;
        if name == ACCESS_TABLE {
            marks.push((&Topology::Single, mark::comment(name, ""), name.clone()));
        } else if let Some((marked, is_on_shards)) = mark_name(name, state) {
            let topology = if is_on_shards { topology } else { &Topology::Single };
            marks.push((topology, mark::comment(&marked, ""), name.clone()));
        }
    }
    writer.lease.renew().await?;
    writer
        .define(marks.iter().map(|(topology, it, name)| vec![topology.mark(database, name, it)]))
        .await
}

async fn widen_tables(writer: &Writer, graph: &GraphCatalog, state: &State) -> Result<(), Error> {
    let mut sequences = Vec::new();
    for name in graph.tables.keys().filter(|it| mark_name(it, state).is_some()) {
        let alter = |table: &str, is_on_shards, columns| {
            upgrade::widen(&writer.client.topology, writer.graph(), table, is_on_shards, columns)
        };
        let own = OwnName::parse(name).filter(|it| !it.is_shard);
        let shard = own.map(|it| OwnName { is_shard: true, ..it }.to_string());
        let shard = shard.filter(|it| graph.tables.contains_key(it));
        sequences.push(match own.map(|it| it.kind) {
            _ if name == QUEUE => vec![alter(name, false, upgrade::queue())],
            Some(Own::Stage) => vec![alter(name, false, upgrade::stage())],
            Some(Own::Ledger) => {
                let parts = shard.iter().map(|it| alter(it, true, upgrade::ledger(false)));
                parts.chain([alter(name, false, upgrade::ledger(shard.is_some()))]).collect()
            }
            _ => continue,
        });
    }
    writer.lease.renew().await?;
    writer.define(sequences).await
}

/// The name for this table's mark, and whether other shards have the table too. `None` unless the state
/// shows that it is ours.
fn mark_name(table: &str, state: &State) -> Option<(String, bool)> {
    let repaired = repair_of(table).map(|it| (SHARED, format!("repair/{it}")));
    if table == QUEUE || repaired.is_some_and(|id| state.consumers.contains_key(&id)) {
        return Some((table.into(), false));
    }
    for (&version, builds) in &state.versions {
        for build in builds.current.iter().chain(&builds.next) {
            let (version, generation) = (SchemaVersion(version), build.number);
            let layout = Layout { database: String::new(), version, generation, is_beside: true };
            for view in build.tables.iter().map(TableName::new) {
                if [layout.published(&view), layout.physical(&view)].iter().any(|it| it == table) {
                    return Some((layout.published(&view), table == layout.published(&view)));
                }
            }
            let own = OwnName::parse(table).filter(|it| it.generation == generation);
            let Some(OwnName { kind, name, is_shard, .. }) = own else { continue };
            let is_known = match kind {
                Own::Rows | Own::Claims => build.tables.contains(name),
                Own::Next | Own::Aside(_) | Own::Detours => false,
                _ => state.consumer(generation, name).is_some(),
            };
            return is_known.then(|| (table.into(), is_shard));
        }
    }
    None
}

/// The one history of format 1 goes to the version that readers see. A version with another
/// hierarchy records its own when it is next run.
async fn move_history(
    writer: &Writer,
    graph: &GraphCatalog,
    state: &mut State,
    shown: Option<&Ontology>,
) -> Result<(), Error> {
    let database = &writer.client.databases.graph;
    // With no build, the tables get names that the next run takes for retired.
    let unused = || UNUSED_HISTORY.map(String::from);
    let history = shown.map(|it| History::of(it, database));
    let [paths, lookups] = history.map_or_else(unused, |it| [it.paths, it.lookups]);
    for (old, new) in FIRST_HISTORY.into_iter().zip([&paths, &lookups]) {
        if graph.tables.get(old).is_some_and(|it| !it.is_view) {
            let mark = Topology::Single.mark(database, old, &mark::comment(new, ""));
            writer.execute_unfenced(mark.command).await?;
            writer.rename(old, new).await?;
        }
    }
    let hierarchy = shown.and_then(|it| it.hierarchy.as_ref());
    let own = hierarchy.iter().map(|it| format!("hierarchy/{}", it.table.value));
    let changes = hierarchy.iter().flat_map(|it| &it.change_table);
    let own: BTreeSet<_> = own.chain(changes.map(|it| format!("changes/{}", it.value))).collect();
    for ((generation, name), consumer) in std::mem::take(&mut state.consumers) {
        let is_of_paths =
            ["hierarchy/", "changes/", "lookup/"].iter().any(|it| name.starts_with(it));
        let is_moved = name.rsplit('/').next().is_some_and(is_history);
        let name = match () {
            () if generation != SHARED || !is_of_paths || is_moved => name,
            () if own.contains(&name) => format!("{name}/{paths}"),
            () if name.starts_with("lookup/") => format!("{name}/{lookups}"),
            () => continue,
        };
        state.consumers.insert((generation, name), consumer);
    }
    Ok(())
}
