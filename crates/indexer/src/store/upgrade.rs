//! From format 1 to 2: marks our tables, widens the ledgers, and gives the history of paths to its
//! hierarchy. Each step can be repeated, since a crash can come before the new format is noted.

use std::collections::BTreeSet;

use ontograph_ontology::{Ontology, SchemaVersion, TableName};
use ontograph_planner::emit::upgrade::{widen_ledger, widen_queue, widen_stage};
use ontograph_planner::names::mark;
use ontograph_planner::{
    Address, Ddl, Foreign, History, Layout, PATH_CHANGES, QUEUE, Rules, Topology,
};
use ontograph_warehouse::Statement;
use serde::Deserialize;

use super::catalog::{GraphCatalog, Shard, identities};
use super::names::{ACCESS_TABLE, format_comment};
use super::state::{Generation, SHARED, State};
use super::writer::Writer;
use super::{state, views};
use crate::error::Error;

const PATH_LOOKUPS: &str = "ontograph_path_lookups";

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
                build
                    .shard_layout
                    .require_same(&client.cluster_info().await?.shard_layout, may_move)?;
                Some(build.ontology(client, version).await?)
            }
            None => None,
        };
    mark_tables(writer, &graph, &state).await?;
    widen_tables(writer, &graph, &state).await?;
    move_history(writer, &graph, &mut state, shown.as_ref()).await?;

    let shards = identities(&Shard::all(client).await?);
    for (&version, builds) in &mut state.versions {
        for build in builds.current.iter_mut().chain(&mut builds.next) {
            let ontology = build.ontology(client, version).await?;
            build.history = Generation::history(&ontology);
            build.has_foreign_rows = !Foreign::all(&ontology).is_empty();
            build.shards = build.shard_layout.shards.iter().flat_map(|_| shards.clone()).collect();
        }
    }
    state.head.views.clear();
    state.head.tenants.rules = shown.as_ref().map(Rules::of).unwrap_or_default();
    writer.save(state.changes(&saved)).await?;
    let note = format!("ALTER TABLE {} MODIFY COMMENT {}", state::table(client), format_comment());
    writer.execute_unfenced(note).await?;

    let mut graph = writer.read_catalog().await?;
    // The history's name must go on to serve, also after a command that only reads.
    if let Some(ontology) = shown {
        let view = History::of(&ontology, &client.databases.graph).view();
        views::write(writer, &mut graph, vec![view]).await?;
    }
    Ok(graph)
}

async fn mark_tables(writer: &Writer, graph: &GraphCatalog, state: &State) -> Result<(), Error> {
    #[derive(Deserialize)]
    struct Row {
        name: String,
    }
    let (topology, database) = (&writer.client.topology, &writer.client.databases.graph);
    // A user may have put a view or a table of their own in the place of one of ours.
    let ours = "SELECT name FROM system.tables WHERE database = {database:String} \
                AND engine = 'View' AND position(as_select, ' AS _og_rows') > 0";
    let views: Vec<Row> = writer.fetch(Statement::new(ours).param("database", database)).await?;
    let views = views.into_iter().map(|it| it.name).filter(|name| state.head.views.contains(name));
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
        let alter = |table: &str, is_on_shards: bool, action: String| {
            let table = writer.graph_table(table);
            let address = Address {
                shard: is_on_shards.then(|| table.to_string()),
                table: table.to_string(),
            };
            Ddl { may_lack_table: true, ..writer.client.topology.alter(&address, &action) }
        };
        let own = name.strip_prefix("ontograph_").and_then(|it| it.split_once('_'));
        let shard = own.map(|(generation, rest)| format!("ontograph_{generation}_shard_{rest}"));
        let shard = shard.filter(|it| graph.tables.contains_key(it));
        sequences.push(match own.and_then(|(_, rest)| rest.split_once('_')) {
            _ if name == QUEUE => vec![alter(name, false, widen_queue())],
            Some(("stage", _)) => vec![alter(name, false, widen_stage())],
            Some(("ledger", _)) => {
                let parts = shard.iter().map(|it| alter(it, true, widen_ledger(false)));
                parts.chain([alter(name, false, widen_ledger(shard.is_some()))]).collect()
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
    let repaired =
        table.strip_prefix("ontograph_repair_").map(|it| (SHARED, format!("repair/{it}")));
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
            let Some(rest) = table.strip_prefix(&layout.prefix()) else { continue };
            let part = rest.strip_prefix("shard_");
            let (kind, name) = part.unwrap_or(rest).split_once('_')?;
            let is_known = match kind.trim_end_matches(|it: char| it.is_ascii_digit()) {
                "rows" | "claims" => build.tables.contains(name),
                "ledger" | "stage" | "fold" | "invalid" | "feed" => {
                    state.consumers.contains_key(&(generation, name.into()))
                }
                _ => false,
            };
            return is_known.then(|| (table.into(), part.is_some()));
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
    let unused = || ["ontograph_paths_unused", "ontograph_lookups_unused"].map(String::from);
    let history = shown.map(|it| History::of(it, database));
    let [paths, lookups] = history.map_or_else(unused, |it| [it.paths, it.lookups]);
    for (old, new) in [(PATH_CHANGES, &paths), (PATH_LOOKUPS, &lookups)] {
        if graph.tables.get(old).is_some_and(|it| !it.is_view) {
            let mark = Topology::Single.mark(database, old, &mark::comment(new, ""));
            writer.execute_unfenced(mark.sql).await?;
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
        let is_moved = name.rsplit('/').next().is_some_and(History::is_table);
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
