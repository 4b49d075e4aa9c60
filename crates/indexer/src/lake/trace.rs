//! Follows a view, or a `Merge`, `Buffer` or `Distributed` table, to the tables that keep its rows.

use std::collections::{BTreeMap, BTreeSet};

use ontograph_ontology::Reads;
use ontograph_planner::emit::catalog;
use ontograph_planner::{
    Ambiguity, Behind, Front, LakeTable, Merging, Question, is_known_unsettled, name_parts,
    unquoted,
};
use serde::Deserialize;

use super::tables::TableInfo;
use crate::client::Client;
use crate::error::Error;

/// A longer trace is taken for a cycle.
const MOST_STEPS: usize = 10_000;

/// A database on this server, or on the shards of a cluster.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Home {
    pub cluster: Option<String>,
    pub database: String,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Trace {
    /// The tables with parts that it ends in.
    pub ends: Vec<(Home, TableInfo)>,
    /// The identity of each table on the way, which shows when one is replaced.
    pub marks: BTreeSet<String>,
    /// Its rows can change although none of those tables does.
    pub is_blind: bool,
    /// Some of its rows are only in memory.
    pub has_buffer: bool,
    /// The lake tables on the way that only pass their rows on.
    pub passing: Vec<String>,
    /// Each table that it ends in, and the fronts before that unless a query is among them.
    keepers: Vec<(LakeTable, Option<Vec<Front>>)>,
    /// Some of them cannot be seen.
    has_gap: bool,
    /// A table function stands among the fronts, and is not followed.
    has_relay: bool,
    error: Option<String>,
}

struct Step {
    home: Home,
    name: String,
    fronts: Option<Vec<Front>>,
}

#[derive(Deserialize)]
struct Named {
    #[serde(default)]
    database: String,
    name: String,
}

pub(super) struct Tracer<'a> {
    client: &'a Client,
    lake: Home,
    listings: BTreeMap<Home, Vec<TableInfo>>,
}

impl<'a> Tracer<'a> {
    pub fn new(client: &'a Client, database: &str, tables: Vec<TableInfo>) -> Self {
        let lake = Home { cluster: None, database: database.to_owned() };
        Self { client, listings: [(lake.clone(), tables)].into(), lake }
    }

    /// `name` is a lake table's, or else quoted and with its database.
    pub async fn trace(&mut self, name: &str) -> Result<Trace, Error> {
        let is_own = self.listings.get(&self.lake).into_iter().flatten().any(|it| it.name == name);
        let path = match is_own {
            true => vec![name.to_owned()],
            false => name_parts(name),
        };
        let mut trace = Trace::default();
        let mut waiting = vec![Step::at(&self.lake, &path, Some(Vec::new()))];
        for _ in 0..MOST_STEPS {
            let Some(step) = waiting.pop() else { return Ok(trace) };
            match self.follow(&step, &mut trace).await {
                Ok(next) => waiting.extend(next),
                Err(error) if error.ends_the_run() => return Err(error),
                Err(error) => {
                    (trace.has_gap, trace.is_blind) = (true, true);
                    // To go on as if the engine were unknown would change what the rows mean.
                    let matters = step.fronts.is_some() && !error.is_denied();
                    trace.error = trace.error.or(matters.then(|| error.to_string()));
                }
            }
        }
        Ok(Trace { has_gap: true, is_blind: true, ..Trace::default() })
    }

    async fn follow(&mut self, step: &Step, trace: &mut Trace) -> Result<Vec<Step>, Error> {
        let Home { cluster, database } = &step.home;
        if !self.listings.contains_key(&step.home) {
            let listing = TableInfo::list(self.client, cluster.as_deref(), database).await?;
            self.listings.insert(step.home.clone(), listing);
        }
        let listing = self.listings.get(&step.home).into_iter().flatten();
        let found: Vec<_> = listing.filter(|it| it.name == step.name).cloned().collect();
        trace.has_gap |= found.is_empty();
        trace.is_blind |= found.is_empty();
        let mut next = Vec::new();
        for facts in found {
            // Each replica has a UUID of its own, and the parts' checksums show a swap.
            let mark = if cluster.is_some() { facts.definition.clone() } else { facts.identity() };
            trace.marks.insert(mark);
            next.extend(self.steps_behind(step, facts, trace).await?);
        }
        Ok(next)
    }

    /// The steps that follow this table.
    async fn steps_behind(
        &self,
        step: &Step,
        facts: TableInfo,
        trace: &mut Trace,
    ) -> Result<Vec<Step>, Error> {
        let (home, shape) = (&step.home, facts.shape());
        let texts = shape.unquoted_arguments();
        let behind = |front: Front| Some([step.fronts.as_deref()?, &[front]].concat());
        // An `ALIAS` column can read other tables, as a view can.
        let mut next = Vec::new();
        // The plan itself handles the computed columns of a lake table that it names.
        if step.fronts != Some(Vec::new()) || *home != self.lake {
            trace.is_blind |= !shape.looked_up.is_empty();
            for computed in shape.aliases.values() {
                trace.is_blind |= !self.read_by(home, computed, trace).await?.is_empty();
            }
        }
        trace.has_relay |= facts.is_relay && step.fronts.is_some();
        match (facts.engine.as_str(), texts.as_slice()) {
            ("View", _) => next = self.read_by(home, &facts.query, trace).await?,
            ("MaterializedView", _) => {
                let path = match &facts.target {
                    (_, table) if table.is_empty() => vec![format!(".inner_id.{}", facts.uuid)],
                    target => <[_; 2]>::from(unquoted(target)).into(),
                };
                next.push(Step::at(home, &path, behind(Front::Alias)));
            }
            ("Alias", path @ ([_] | [_, _])) => {
                next.push(Step::at(home, path, behind(Front::Alias)))
            }
            ("Buffer", [database, table, ..]) => {
                trace.marks.insert(format!("{} {:?}", facts.uuid, facts.total_rows));
                trace.is_blind |= facts.total_rows.is_none() || home.cluster.is_some();
                trace.has_buffer = true;
                let front = Front::buffer(database, table);
                next.push(Step::at(home, &texts[..2], behind(front)));
            }
            ("Distributed", [cluster, _, _, ..]) if home.cluster.is_none() => {
                let shards = Home { cluster: Some(cluster.clone()), ..home.clone() };
                next.push(Step::at(&shards, &texts[1..3], behind(Front::Distributed)));
            }
            ("Merge", [_, _]) => {
                let query = catalog::lake::merged_tables(
                    home.cluster.as_deref(),
                    &shape.engine_arguments(),
                );
                let members = self.client.fetch::<Named>(query).await?.into_iter();
                let others =
                    members.filter(|it| it.database != home.database || it.name != facts.name);
                next.extend(
                    others.map(|it| Step::at(home, &[it.database, it.name], behind(Front::Merge))),
                );
            }
            _ => {
                let has_parts = shape.merging() != Merging::Unknown;
                trace.is_blind |= !has_parts && shape.keeps_rows();
                let passes_on = !shape.keeps_rows() && home.database == self.lake.database;
                trace.passing.extend(passes_on.then(|| facts.name.clone()));
                trace.ends.extend(has_parts.then(|| (home.clone(), facts.clone())));
                trace.keepers.push((shape, step.fronts.clone()));
            }
        }
        Ok(next)
    }

    async fn read_by(
        &self,
        home: &Home,
        query: &str,
        trace: &mut Trace,
    ) -> Result<Vec<Step>, Error> {
        let reads = Reads::of(query);
        let functions = &reads.functions;
        // Another server may have functions that this one lacks.
        trace.is_blind |= reads.is_opaque
            || functions.iter().any(|it| is_known_unsettled(it))
            || (home.cluster.is_some() && !functions.is_empty());
        if !trace.is_blind && !functions.is_empty() {
            let question = Question::Unsettled(functions.clone());
            trace.is_blind = !self.client.fetch::<Named>(question).await?.is_empty();
        }
        // The server has put its database before each table, so a name without one is a column.
        let sets = reads.sets.iter().filter(|path| path.len() > 1);
        Ok(reads.tables.iter().chain(sets).map(|path| Step::at(home, path, None)).collect())
    }
}

impl Step {
    /// A `path` without a database is in that of `home`.
    fn at(home: &Home, path: &[String], fronts: Option<Vec<Front>>) -> Self {
        let (database, name) = match path {
            [database, name] => (database.clone(), name.clone()),
            _ => (home.database.clone(), path.join(".")),
        };
        Self { home: Home { database, ..home.clone() }, name, fronts }
    }
}

impl Trace {
    /// Which table engine governs the rows of `front`, where the trace began.
    pub fn behind(&self, front: &LakeTable) -> (Behind, Option<Ambiguity>) {
        if let Some(error) = &self.error {
            return (Behind::Unreachable(error.clone()), None);
        }
        if self.has_relay {
            return (Behind::Unknown, Some(Ambiguity::Relayed));
        }
        let keeping: Vec<_> = self.keepers.iter().filter(|(it, _)| it.keeps_rows()).collect();
        let Some((first, fronts)) = keeping.first().filter(|_| !self.has_gap) else {
            let passing = self.keepers.first().filter(|_| !self.has_gap);
            let passing = passing.map(|it| Behind::Alike(Box::new(it.0.clone()), Vec::new()));
            return (passing.unwrap_or(Behind::Unknown), None);
        };
        // A view's query deals with its tables' row versions itself.
        let shows_versions = keeping.iter().all(|(_, fronts)| fronts.is_some())
            && keeping
                .iter()
                .any(|(it, _)| !matches!(it.merging(), Merging::Keeps | Merging::Unknown));
        let combines = keeping.iter().any(|(it, _)| it.merging() == Merging::Combines);
        let deletes = keeping.iter().any(|(it, _)| it.replacing_columns().len() > 1);
        let unknown = |ambiguity: Ambiguity| {
            let ambiguity = if combines { Ambiguity::Uncombined } else { ambiguity };
            (Behind::Unknown, shows_versions.then_some(ambiguity))
        };
        if keeping.iter().any(|(it, _)| it.rules() != first.rules()) {
            return unknown(Ambiguity::Unlike { deletes });
        }
        let (_, engine_columns, _) = first.rules();
        let mut needed = Reads::of(&first.sorting_key).names.into_iter().chain(engine_columns);
        let shows_enough = needed.all(|it| it.starts_with('(') || front.columns.contains_key(&it));
        let fits_buffer = !self.has_buffer
            || first.columns.is_empty()
            || front.columns.keys().all(|it| first.columns.contains_key(it));
        match fronts {
            Some(fronts)
                if first.merging() != Merging::Unknown
                    && shows_enough
                    && fits_buffer
                    && keeping.iter().all(|(_, others)| others.as_ref() == Some(fronts)) =>
            {
                let is_scattered = combines && (self.has_buffer || keeping.len() > 1);
                let behind = Behind::Alike(Box::new(first.clone()), fronts.clone());
                (behind, is_scattered.then_some(Ambiguity::Scattered))
            }
            _ => unknown(Ambiguity::Hidden { deletes }),
        }
    }
}
