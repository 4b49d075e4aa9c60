//! The commands that erase a prefix, lift that, and tell what is erased. They work with the ontologies
//! that the graph has stored. The work itself is a phase of a run, in `versions::erasure`.

use std::collections::BTreeSet;
use std::time::SystemTime;

use ontograph_ontology::SchemaVersion;
use ontograph_planner::Mark;
use ontograph_planner::emit::erase::history;

use crate::client::Client;
use crate::context::Mode;
use crate::error::Error;
use crate::options::{ErasureChange, IndexOptions};
use crate::report::{Observer, RunReport};
use crate::run::run;
use crate::spec::GraphSpec;
use crate::store::{GraphCatalog, State};
use crate::util::from_millis;
use crate::versions::erasure::{Counts, StoredBuild, listed_marks};

/// What the graph's tables hold of a prefix.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Footprint {
    /// Those that hold any of its rows.
    pub tables: Vec<TableRows>,
    /// Rows of namespaces that have moved away, and which still name their former path.
    pub former_rows: u64,
    /// Entries in the history of paths that hold only the id of an erased namespace, of any prefix.
    pub traces: u64,
    /// The consumers whose source an unfinished erasure has yet to read. Their ledgers can hold rows
    /// that `tables` does not count.
    pub unread: Vec<(SchemaVersion, String)>,
}

impl Footprint {
    pub fn rows(&self) -> u64 {
        self.tables.iter().map(|it| it.rows).sum()
    }

    pub fn rows_in(&self, table: &str) -> u64 {
        self.tables.iter().filter(|it| it.table == table).map(|it| it.rows).sum()
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct TableRows {
    /// `None` for the history of paths, which versions share.
    pub version: Option<SchemaVersion>,
    pub table: String,
    /// With every version of a row, and its tombstones.
    pub rows: u64,
}

#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Erased {
    pub before: Footprint,
    /// Unless its `tables` and `unread` are empty, the erasure is not complete.
    pub after: Footprint,
    /// Of the refresh that went with it.
    pub report: RunReport,
}

#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Erasure {
    pub mark: Mark,
    pub since: SystemTime,
}

async fn read_graph(client: &Client) -> Result<(GraphCatalog, State), Error> {
    let graph = GraphCatalog::read(client).await?;
    let state = State::load(client, &graph).await?;
    if state.versions.is_empty() { Err(client.no_graph()) } else { Ok((graph, state)) }
}

pub(crate) async fn footprint(spec: &GraphSpec, mark: &Mark) -> Result<Footprint, Error> {
    if mark.to_string() == "0/" {
        return Err(Error::InvalidOptions(
            "`0/` holds the rows that have no owner, so it cannot be erased",
        ));
    }
    let (client, mut found, mut counted) = (spec.client(), Footprint::default(), BTreeSet::new());
    let (graph, state) = read_graph(&client).await?;
    let count =
        async |query| Ok::<u64, Error>(client.fetch_column(query).await?.pop().unwrap_or(0));
    for build in StoredBuild::all(&client, &state).await? {
        for (_, holding) in build.holdings(&client, &state, &graph, Some(mark)).await? {
            let Counts { rows, former, .. } =
                client.fetch(holding.count()).await?.pop().unwrap_or_default();
            found.tables.push(TableRows {
                version: Some(build.layout.version),
                table: holding.name,
                rows,
            });
            found.former_rows += former;
        }
        if state.head.erasing.is_some() {
            let unread = build.unmended(&state).into_iter();
            found.unread.extend(unread.map(|name| (build.layout.version, name)));
        }
        for entries in history::entries(&build.eraser(&graph, Some(mark))) {
            if counted.insert(entries.name.clone()) {
                found.traces += count(entries.count_traces()).await?;
                let rows = count(entries.count()).await?;
                found.tables.push(TableRows { version: None, table: entries.name, rows });
            }
        }
    }
    found.tables.retain(|it| it.rows > 0);
    found.tables.sort_by_key(|it| (it.version.is_none(), it.version));
    // A name such as `acme/web` would be reported as erased, and its rows would stay.
    let is_odd = matches!(mark, Mark::Prefix(prefix) if !prefix.is_of_ids());
    if is_odd
        && found.tables.is_empty()
        && listed_marks(&client, &graph).await?.iter().all(|(it, _)| it != mark)
    {
        return Err(Error::InvalidOptions(
            "no row has this prefix, and it is not made of ids, as 7/31/ is",
        ));
    }
    Ok(found)
}

pub(crate) async fn erase(
    spec: &GraphSpec,
    mark: &Mark,
    options: &IndexOptions,
    observer: &dyn Observer,
) -> Result<Erased, Error> {
    let before = footprint(spec, mark).await?;
    // A batch that a stopped run has left would otherwise cost a rebuild.
    run_deployed(spec, None, options, observer).await?;
    let report =
        run_deployed(spec, Some(ErasureChange::Add(mark.clone())), options, observer).await?;
    Ok(Erased { before, after: footprint(spec, mark).await?, report })
}

pub(crate) async fn lift(
    spec: &GraphSpec,
    mark: &Mark,
    options: &IndexOptions,
    observer: &dyn Observer,
) -> Result<RunReport, Error> {
    if erasures(spec).await?.iter().all(|it| it.mark != *mark) {
        return Err(Error::NotErased(mark.to_string()));
    }
    run_deployed(spec, Some(ErasureChange::Lift(mark.clone())), options, observer).await
}

async fn run_deployed(
    spec: &GraphSpec,
    erasure: Option<ErasureChange>,
    options: &IndexOptions,
    observer: &dyn Observer,
) -> Result<RunReport, Error> {
    let options = IndexOptions { erasure, defers_builds: true, ..options.limits() };
    loop {
        match run(&spec.deployed().await?, Mode::Erase, &options, observer).await {
            // A migration has ended while this waited for it.
            Err(Error::OtherVersion { .. }) => {}
            outcome => return outcome,
        }
    }
}

/// The oldest first.
pub(crate) async fn erasures(spec: &GraphSpec) -> Result<Vec<Erasure>, Error> {
    let client = spec.client();
    let (graph, state) = read_graph(&client).await?;
    let mut marks = listed_marks(&client, &graph).await?;
    for mark in state.head.marks_to_list.iter().filter_map(|it| it.parse().ok()) {
        if marks.iter().all(|(it, _)| *it != mark) {
            marks.push((mark, graph.now));
        }
    }
    Ok(marks
        .into_iter()
        .map(|(mark, since)| Erasure { mark, since: SystemTime::UNIX_EPOCH + from_millis(since) })
        .collect())
}
