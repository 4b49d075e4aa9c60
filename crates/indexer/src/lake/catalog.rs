//! The lake's tables: a plan that fits them, and snapshots that show how they change.

use std::collections::{BTreeMap, BTreeSet};

use ontograph_ontology::Ontology;
use ontograph_planner::{
    Behind, Columns, Lake, LakeTable, Layout, Merging, Plan, Question, Remembered, unquoted,
};
use serde::{Deserialize, Serialize};

use super::log::{Change, Contents, Made, Merges, Part, Snapshot};
use super::masks::only_masked;
use super::parts::{self, Listing, MergeDefaults};
use super::postgres::{self, Schemas};
use super::tables::{Described, TableInfo, columns};
use super::trace::{Home, Trace, Tracer};
use crate::client::{Client, Request};
use crate::error::Error;
use crate::util::{digest, side_by_side};

const QUESTIONS_AT_ONCE: usize = 4;

/// By the name of the table.
pub(crate) type Snapshots = BTreeMap<String, Snapshot>;

#[derive(Debug, Clone)]
pub(crate) struct LakeCatalog {
    pub lake: Lake,
    facts: BTreeMap<String, TableInfo>,
    /// Of the tables that a plan has asked about.
    traces: BTreeMap<String, Trace>,
    server_start: i64,
}

/// What `DESCRIBE` answered, kept so that a run with nothing to do need not ask again.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Answers {
    /// A digest of the lake's tables. The answers are valid while it is the same.
    lake: String,
    columns: BTreeMap<String, Vec<(String, String)>>,
}

impl LakeCatalog {
    pub async fn read(client: &Client) -> Result<Self, Error> {
        Box::pin(postgres::attach(client, Schemas::Listed)).await?;
        Self::as_it_stands(client).await
    }

    /// Without a look at the PostgreSQL database that the lake may show.
    pub async fn as_it_stands(client: &Client) -> Result<Self, Error> {
        let database = client.databases.lake.clone();
        let facts = TableInfo::list(client, None, &database).await?;
        // A view without a `TO` keeps the rows itself. One in another database is named in their place.
        let filled_by = |view: &(String, String)| {
            let found = facts.iter().find(|it| view.0 == database && it.name == view.1);
            let target = found.map(|it| &it.target).filter(|(_, table)| !table.is_empty());
            let (home, table) = unquoted(target.unwrap_or(view));
            if home == database { table } else { format!("{home}.{table}") }
        };
        let is_postgres = client.postgres.is_some();
        let tables = facts.iter().map(|facts| {
            let fills = facts.views.iter().map(filled_by).collect();
            let mut table = LakeTable { fills, ..facts.shape() };
            table.is_postgres |= is_postgres;
            (facts.name.clone(), table)
        });
        let mut tables: BTreeMap<_, _> = tables.collect();
        // Such a view shows the table that it fills.
        for view in facts.iter().filter(|it| !it.target.1.is_empty()) {
            let target = tables.get(&filled_by(&(database.clone(), view.name.clone())));
            if let Some(passing) = target.filter(|it| !it.keeps_rows()).cloned() {
                tables.insert(view.name.clone(), passing);
            }
        }
        Ok(Self {
            lake: Lake { database, tables, is_postgres, ..Lake::default() },
            traces: BTreeMap::new(),
            server_start: facts.first().map_or(0, |facts| facts.server_start),
            facts: facts.into_iter().map(|facts| (facts.name.clone(), facts)).collect(),
        })
    }

    /// From here on, its plans leave the erased rows out if the graph `has_any`.
    pub fn heed_erasures(&mut self, has_any: bool) {
        self.lake.has_erasures = has_any;
    }

    fn merging(&self, table: &TableInfo) -> Merging {
        self.lake.tables.get(&table.name).map_or(Merging::Unknown, LakeTable::merging)
    }

    fn tracer<'a>(&self, client: &'a Client) -> Tracer<'a> {
        Tracer::new(client, &self.lake.database, self.facts.values().cloned().collect())
    }

    async fn trace_fronts(
        &mut self,
        client: &Client,
        fronts: BTreeSet<String>,
    ) -> Result<(), Error> {
        let mut tracer = self.tracer(client);
        for name in fronts {
            let trace = tracer.trace(&name).await?;
            let (mut behind, ambiguity) =
                self.lake.tables.get(&name).map(|front| trace.behind(front)).unwrap_or_default();
            if let Behind::Alike(keeper, _) = &mut behind {
                let own = trace.passing.iter().filter_map(|it| self.lake.tables.get(it));
                keeper.fills = own.flat_map(|it| it.fills.clone()).collect();
            }
            let front = self.lake.tables.entry(name.clone()).or_default();
            (front.behind, front.ambiguity) = (behind, ambiguity);
            self.traces.insert(name, trace);
        }
        Ok(())
    }

    /// Plans, and asks the server what the planner cannot know. `answers` is read and updated.
    pub async fn plan(
        &mut self,
        client: &Client,
        ontology: &Ontology,
        layout: &Layout,
        answers: &mut Answers,
    ) -> Result<Plan, Error> {
        let lake = digest(self.facts.values().map(TableInfo::identity));
        if answers.lake != lake {
            *answers = Answers { lake, columns: BTreeMap::new() };
        }
        let known = answers.columns.iter().map(|(key, it)| (key.clone(), parsed(it)));
        self.lake.remembered = Some(Remembered { key: key_of, answers: known.collect() });
        // A lake with no tables may have no database either.
        let has_database = !self.facts.is_empty();
        let ask = |question: &Question| match has_database {
            true => client.over_lake(question),
            false => client.over_lake(question).database("system"),
        };
        loop {
            let mut plan = ontograph_planner::plan(ontology, &self.lake, layout);
            if !plan.fronts.is_empty() {
                self.trace_fronts(client, plan.fronts).await?;
                continue;
            }
            let questions = std::mem::take(&mut plan.questions);
            let asking = questions.iter().map(|question| async {
                match answers.columns.get(&key_of(question)) {
                    Some(known) => Ok(known.clone()),
                    None => describe(client, ask(question)).await,
                }
            });
            let described = side_by_side(QUESTIONS_AT_ONCE, asking.collect()).await;
            let mut is_final = true;
            for (question, answer) in questions.into_iter().zip(described) {
                let answer = match answer {
                    Err(error) if error.ends_the_run() || error.is_transient() => {
                        return Err(error);
                    }
                    answer => answer.map_err(|error| without_our_sql(&error.to_string())),
                };
                let key = key_of(&question);
                answers.columns.extend(answer.iter().map(|it| (key.clone(), it.clone())));
                // The plan has taken every function for settled.
                is_final &= matches!(question, Question::Unsettled(_))
                    && answer.as_ref().is_ok_and(Vec::is_empty);
                self.lake.answers.insert(question, answer.map(|it| parsed(&it)));
            }
            if is_final {
                return Ok(plan);
            }
        }
    }

    /// A snapshot of each of these tables, except those whose changes cannot be seen.
    pub async fn snapshots(
        &self,
        client: &Client,
        tables: &BTreeSet<String>,
    ) -> Result<Snapshots, Error> {
        let shows_parts = |it: &&TableInfo| self.merging(it) != Merging::Unknown;
        let own: Vec<_> =
            tables.iter().filter_map(|it| self.facts.get(it)).filter(shows_parts).collect();
        let mut listing = parts::list(client, None, &self.lake.database, &own).await?;
        let mut snapshots = Snapshots::new();
        for facts in &own {
            // A name that we cannot read leaves the table to be compared on every run.
            snapshots.extend(listing.remove(&facts.name).map(|parts| {
                let blank = self.blank(facts.identity());
                (facts.name.clone(), Snapshot { parts, altered_at: facts.altered_at, ..blank })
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
        let mut homes: BTreeMap<&Home, BTreeMap<&String, &TableInfo>> = BTreeMap::new();
        for (home, facts) in traces.iter().flat_map(|(_, trace)| &trace.ends) {
            homes.entry(home).or_default().insert(&facts.name, facts);
        }
        let mut listings = BTreeMap::new();
        for (home, tables) in homes {
            let tables: Vec<_> = tables.into_values().collect();
            let listing =
                parts::list(client, home.cluster.as_deref(), &home.database, &tables).await;
            match listing {
                Ok(listing) => drop(listings.insert(home, listing)),
                Err(error) if error.ends_the_run() => return Err(error),
                // The views over these tables get no snapshot, and are compared on every run.
                Err(_) => {}
            }
        }
        let snapshots = traces.iter().filter_map(|(name, trace)| {
            let identity = self.facts.get(*name).map(TableInfo::identity).unwrap_or_default();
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
        let server_cleans_up = may_be_cleaned && MergeDefaults::read(client).await?.may_clean_up;
        let merges = |name: &String| match self.facts.get(name) {
            Some(it) if it.has_ttl || self.merging(it) == Merging::Combines => Merges::Rewrite,
            Some(it) if has_tombstones(name) && (it.may_clean_up || server_cleans_up) => {
                Merges::Delete
            }
            _ => Merges::Replace,
        };
        let names = new.keys().chain(old.keys());
        let mut changes: BTreeMap<_, _> = names.map(|it| (it.clone(), Change::Whole)).collect();
        for (name, change) in &mut changes {
            if let Some((new, old)) = new.get(name).zip(old.get(name)) {
                let masked = only_masked(client, name, new.maybe_masked(old)).await?;
                *change = new.since(old, merges(name), &masked);
            }
        }
        Ok(changes)
    }
}

async fn describe(client: &Client, question: Request) -> Result<Vec<(String, String)>, Error> {
    let rows = client.fetch::<Described>(question).await?;
    Ok(rows.into_iter().map(|it| (it.name, it.r#type)).collect())
}

fn key_of(question: &Question) -> String {
    digest([question.to_string()])
}

fn parsed(described: &[(String, String)]) -> Columns {
    columns(described.iter().map(|(name, data_type)| (name, data_type)))
}

/// Cuts off the whole query that the server quotes after an author's mistake.
pub(crate) fn without_our_sql(message: &str) -> String {
    let end = [" In scope ", " in scope "].iter().filter_map(|mark| message.find(mark)).min();
    message[..end.unwrap_or(message.len())].trim_end_matches(['.', ':']).to_owned()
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
        let parts: Vec<_> = parts.iter().map(|it| Part { made: Made(0), ..it.clone() }).collect();
        facts.insert(serde_json::to_string(&(&home.database, &table.name, parts)).ok()?);
    }
    Some(Contents { digest: digest(facts), outlasts_restart })
}
