//! Tells drift, which no run will mend, from what is merely not indexed yet.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, SystemTime};

use futures_util::{StreamExt, stream};
use ontograph_planner::emit::doctor::counts;
use ontograph_planner::{Definition, Merging};
use serde::Deserialize;

use super::report::counted;
use super::sources::{SIDE_BY_SIDE, Survey};
use super::{Examination, Finding, Severity, SourceCount, survivable, table_of, unreadable};
use crate::catalog::GraphCatalog;
use crate::state::{SHARED, State};
use crate::{Error, Status};

/// A node type's or a relationship's rows in the graph, held against the ledgers of its writers.
struct Stored<'a> {
    writers: Vec<&'a Definition>,
    counts: Counts,
}

#[derive(Debug, Default, Deserialize)]
struct Counts {
    rows: u64,
    missing: u64,
    extra: u64,
}

/// What had happened by the time that all was counted.
struct Afterwards {
    status: Status,
    state: State,
}

impl<'a> Examination<'a> {
    pub(super) async fn check_drift(
        &mut self,
        surveys: &[Survey<'_>],
    ) -> Result<Vec<SourceCount>, Error> {
        let mut sources: Vec<_> = surveys.iter().map(source_count).collect();
        if !self.is_built {
            return Ok(sources);
        }
        self.check_tables();
        let stored = self.count_stored().await?;
        let afterwards = match survivable(self.afterwards().await)? {
            Ok(afterwards) => afterwards,
            Err(error) => {
                self.findings.push(unreadable("how far the consumers have come", &error));
                return Ok(sources);
            }
        };
        for (Survey { definition, counts }, source) in surveys.iter().zip(&mut sources) {
            if definition.writes_nodes() {
                source.graph_rows =
                    stored.get(&(true, &*definition.name)).map_or(0, |it| it.counts.rows);
            }
            if counts.differing > 0 && self.is_up_to_date(definition, &afterwards) {
                source.not_indexed = 0;
                let message = format!(
                    "{} differs from `{}` in {}, although no change is waiting",
                    definition.name,
                    table_of(definition),
                    counted(counts.differing, "row"),
                );
                self.findings.push(drift(message).of(definition));
            }
        }
        let mut busy = Vec::new();
        for ((is_node, name), Stored { writers, counts: Counts { missing, extra, .. } }) in stored {
            if missing + extra == 0 {
                continue;
            }
            if !writers.iter().all(|writer| self.was_still(&writer.name, &afterwards)) {
                busy.push(name);
                continue;
            }
            let noun = if is_node { "node" } else { "edge" };
            let finding = drift(format!(
                "{name} lacks {} that a run wrote, and has {extra} that none did",
                counted(missing, noun)
            ));
            self.findings.push(match writers.first().filter(|_| is_node) {
                Some(definition) => finding.of(definition),
                None => finding,
            });
        }
        self.note_what_waits(&sources, &busy, &afterwards.status);
        Ok(sources)
    }

    fn check_tables(&mut self) {
        let (plan, is_shown) =
            (self.plan, self.state.head.published == Some(self.plan.layout.version.0));
        let tables = plan.schema.tables.iter().map(|(_, table)| table.name.as_str());
        let views = plan.schema.views.iter().filter(|_| is_shown).map(|view| view.name.as_str());
        for name in tables.chain(views).filter(|name| !self.graph.has(name)) {
            let message = format!("`{name}` is not in the graph database");
            let help = "run `ontograph index`, which builds it again";
            self.findings.push(Severity::Error.finding("drift", message, help));
        }
    }

    /// By whether it is a node type, and its name.
    async fn count_stored(&mut self) -> Result<BTreeMap<(bool, &'a str), Stored<'a>>, Error> {
        let plan = self.plan;
        let mut subjects = Vec::new();
        for definition in &plan.definitions {
            let query = counts::nodes(&self.census, definition, self.has_ledger(definition));
            subjects
                .extend(query.map(|query| ((true, &*definition.name), vec![definition], query)));
        }
        // The edges of a source that is gone, or no longer fits, would all look like strays.
        let knows_each_writer = plan.unplanned.is_empty()
            && self.state.consumers.iter().all(|((generation, name), record)| {
                let is_ours = *generation == plan.layout.generation && record.has_written;
                !is_ours
                    || plan.rollup(name).is_some()
                    || plan.definition(name).is_some_and(|it| self.has_ledger(it))
            });
        let names: BTreeSet<_> =
            plan.definitions.iter().flat_map(Definition::relationships).collect();
        for name in names.into_iter().filter(|_| knows_each_writer) {
            let writers =
                plan.definitions.iter().filter(|it| it.relationships().any(|it| it == name));
            let ledgers: Vec<_> = writers.clone().filter(|it| self.has_ledger(it)).collect();
            let query = counts::edges(&self.census, name, &ledgers);
            subjects.extend(query.map(|query| ((false, name.as_str()), writers.collect(), query)));
        }
        let counting: Vec<_> =
            subjects.iter().map(|(.., query)| self.count(query.clone())).collect();
        let outcomes: Vec<_> = stream::iter(counting).buffered(SIDE_BY_SIDE).collect().await;
        let is_whole = plan.schema.tables.iter().all(|(_, table)| self.graph.has(&table.name));
        let mut stored = BTreeMap::new();
        for ((key, writers, _), outcome) in subjects.into_iter().zip(outcomes) {
            match survivable(outcome)? {
                Ok(counts) => drop(stored.insert(key, Stored { writers, counts })),
                Err(error) if is_whole => self.findings.push(unreadable(key.1, &error)),
                // The missing table is a finding already.
                Err(_) => {}
            }
        }
        Ok(stored)
    }

    async fn afterwards(&self) -> Result<Afterwards, Error> {
        let status = self.indexer.status().await?;
        let state = State::load(self.client, &GraphCatalog::read(self.client).await?).await?;
        Ok(Afterwards { status, state })
    }

    /// Whether nothing of it was half written, or written meanwhile. A run puts what it is about to
    /// write on record first.
    fn was_still(&self, name: &str, afterwards: &Afterwards) -> bool {
        let id = (self.plan.layout.generation, name.to_owned());
        let (record, state) = (self.record(name), &afterwards.state);
        let fits = |it: &Definition| record.is_none_or(|record| record.structure == it.structure);
        state.versions == self.state.versions
            && record == state.consumers.get(&id)
            && record.is_none_or(|record| record.batches.is_empty() && record.build.is_none())
            && self.plan.definition(name).is_none_or(fits)
    }

    /// Whether a run would find nothing to do for it.
    fn is_up_to_date(&self, definition: &Definition, afterwards: &Afterwards) -> bool {
        let Some(record) = self.record(&definition.name) else { return false };
        let shows_parts = |table: &str| {
            self.lake.lake.tables.get(table).is_some_and(|it| it.merging() != Merging::Unknown)
        };
        let mut consumers = afterwards.status.consumers.iter();
        let is_idle = consumers.any(|it| {
            it.name == definition.name && it.pending.is_empty() && !it.has_unseen_changes
        });
        let has_followed = |table: &str| {
            let records = afterwards.state.consumers.iter();
            let mut records = records
                .filter(|((generation, _), it)| *generation == SHARED && it.sources == [table]);
            shows_parts(table)
                && records.all(|(_, it)| it.log.is_empty() && it.changed <= record.paths_done)
        };
        let has_joined = |join: &str| {
            self.record(join).is_some_and(|it| it.changed <= record.joins_done)
                && self.plan.definition(join).is_some_and(|it| self.is_up_to_date(it, afterwards))
        };
        let mut paths = self.plan.paths.iter().filter(|source| definition.follows(source));
        is_idle
            && self.was_still(&definition.name, afterwards)
            && record.interpretation == definition.interpretation
            && definition.sources.iter().all(|table| shows_parts(table.as_str()))
            && paths.all(|source| has_followed(source.table.as_str()))
            && definition.joined().all(has_joined)
    }

    fn note_what_waits(&mut self, sources: &[SourceCount], busy: &[&str], status: &Status) {
        let waiting: u64 = sources.iter().map(|source| source.not_indexed).sum();
        if waiting > 0 {
            let help = match &status.writer {
                Some(writer) => format!("wait for the run that is writing: {writer}"),
                None => "run `ontograph index`".into(),
            };
            let message = format!("not indexed yet: {}", counted(waiting, "row"));
            self.findings.push(Severity::Note.finding("not-indexed", message, help));
        }
        if !busy.is_empty() {
            self.findings.push(Severity::Note.finding(
                "not-checked",
                format!(
                    "a run is at work on {}, or has not finished, which would hide drift",
                    busy.join(", ")
                ),
                "`ontograph verify` keeps runs out while it compares",
            ));
        }
    }
}

/// Until the graph is known to be up to date, whatever differs is only not indexed.
fn source_count(Survey { definition, counts }: &Survey<'_>) -> SourceCount {
    let seconds = u64::try_from(counts.newest).ok().filter(|seconds| *seconds > 0);
    SourceCount {
        consumer: definition.name.clone(),
        table: table_of(definition).to_owned(),
        lake_rows: counts.lake_rows,
        graph_rows: counts.ledger_rows,
        not_indexed: counts.differing,
        last_arrival: seconds.map(|seconds| SystemTime::UNIX_EPOCH + Duration::from_secs(seconds)),
    }
}

fn drift(message: String) -> Finding {
    let help =
        "`ontograph verify` shows the rows, and `ontograph verify --fix` builds the graph again";
    Severity::Error.finding("drift", message, help)
}
