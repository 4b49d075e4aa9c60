//! Looks at each source once, and copies what changed into the log of each of its consumers.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::future::join_all;
use ontograph_ontology::TableName;
use ontograph_planner::emit::source::rows;
use ontograph_planner::{Clock, Definition, Plan, Selection};
use serde::Deserialize;

use super::Run;
use super::news::News;
use super::paths::path_consumer;
use crate::Error;
use crate::lease::millis;
use crate::log::{Change, Range, Ranges, Shift, Snapshot};
use crate::state::{Consumer, ConsumerId, INVALIDATION_PAGE, SHARED, State};

/// `--lookback` applies to no source of up to this many batches of rows.
const SMALL_SOURCE_BATCHES: u64 = 4;
const NANOS_PER_MILLI: i128 = 1_000_000;

#[derive(Debug, Clone, Deserialize)]
struct Survey {
    rows: u64,
    lowest: String,
    highest: String,
}

impl Survey {
    fn watermarks(&self) -> Option<Range> {
        Some((self.lowest.parse().ok()?, self.highest.parse().ok()?)).filter(|_| self.rows > 0)
    }
}

impl Run<'_> {
    pub(super) async fn observe(
        &mut self,
        plans: &[&Plan],
        selected: &[String],
    ) -> Result<(), Error> {
        let mut definitions = BTreeMap::new();
        for plan in plans {
            for definition in &plan.definitions {
                let id = (plan.layout.generation, definition.name.clone());
                self.enroll(&id, definition, selected).await?;
                definitions.insert(id, definition);
            }
            self.enroll_paths(plan).await?;
            self.enroll_rollups(plan, selected);
        }
        self.take_invalidations().await?;

        let changes = self.compare_snapshots().await?;
        let paths: Vec<_> = plans.iter().flat_map(|plan| &plan.paths).map(path_consumer).collect();
        let news = |id: &ConsumerId, consumer: &Consumer| {
            let is_run = definitions.contains_key(id) || paths.contains(id);
            let blind = |table: &str| is_run && !self.snapshots.contains_key(table);
            News::of(consumer, definitions.get(id).copied(), &changes, blind)
        };
        let news: BTreeMap<_, _> =
            self.state.consumers.iter().map(|(id, it)| (id.clone(), news(id, it))).collect();
        let mut questions = BTreeMap::new();
        for (id, definition) in definitions.iter().filter(|(_, it)| it.clock().is_some()) {
            let Some((consumer, news)) = self.state.consumers.get(id).zip(news.get(id)) else {
                continue;
            };
            let blocks = match &news.own {
                _ if !consumer.has_written && self.is_empty(definition) => continue,
                _ if consumer.threshold.is_none() => None,
                Change::None | Change::Parts(Shift { arrivals: None, .. }) => continue,
                Change::Parts(shift) => shift.arrivals.clone(),
                Change::Contents | Change::Whole => None,
            };
            questions.insert(
                id.clone(),
                rows::survey(definition, &Selection { blocks, ..Selection::default() }),
            );
        }
        let surveys = self.survey(&questions).await?;

        let (now, mut consumers) =
            (self.writer.lease.now(), std::mem::take(&mut self.state.consumers));
        for (id, consumer) in &mut consumers {
            let Some(news) = news.get(id) else { continue };
            let survey = questions.get(id).and_then(|question| surveys.get(question));
            let definition = definitions.get(id).copied();
            let watermarks = survey.and_then(Survey::watermarks);
            let is_shortened =
                definition.is_some_and(|it| self.look_back(consumer, it, &news.own, survey));
            match &news.own {
                // A lake repair looks only for rows that are there.
                Change::Parts(shift) if id.0 == SHARED => {
                    let is_whole = match id.1.starts_with("repair/") {
                        true => !shift.dropped.is_empty() || !shift.rewritten.is_empty(),
                        false => !shift.lost(false).is_empty(),
                    };
                    shift
                        .arrivals
                        .iter()
                        .for_each(|it| consumer.log.add_arrivals(it, Ranges::EVERYTHING));
                    if is_whole {
                        consumer.log.doubt_everything();
                    }
                }
                _ if is_shortened => news.log_consulted(&mut consumer.log),
                _ => news.log(&mut consumer.log, watermarks.unwrap_or(Ranges::EVERYTHING)),
            }
            (consumer.unlisted, consumer.may_be_ahead) = Default::default();
            consumer.threshold = consumer.threshold.max(watermarks.map(|(_, highest)| highest));
            if !consumer.log.is_empty() {
                consumer.pending_since.get_or_insert(now);
            }
        }
        self.state.consumers = consumers;
        Ok(())
    }

    /// Clears `may_be_ahead` for the consumers whose tables are still as this run's snapshots have them.
    pub(super) async fn confirm_snapshots(&mut self, plan: &Plan) -> Result<(), Error> {
        let id = |it: &Definition| (plan.layout.generation, it.name.clone());
        let is_ahead =
            |it: &&Definition| self.state.consumers.get(&id(it)).is_some_and(|it| it.may_be_ahead);
        let ahead: Vec<_> = plan.definitions.iter().filter(is_ahead).collect();
        let tables = ahead.iter().flat_map(|it| unplaced_sources(it));
        let tables: BTreeSet<_> = tables.filter(|it| self.snapshots.contains_key(it)).collect();
        let now = self.lake.snapshots(&self.writer.client, &tables).await?;
        for definition in ahead {
            let is_same = |table: String| {
                let [new, old] = [&now, &self.snapshots]
                    .map(|it| it.get(&table).map(|it| (&it.parts, &it.contents)));
                new == old
            };
            self.state.consumers.entry(id(definition)).or_default().may_be_ahead =
                !unplaced_sources(definition).all(is_same);
        }
        Ok(())
    }

    pub(super) fn is_empty(&self, definition: &Definition) -> bool {
        let snapshot =
            definition.sources.first().and_then(|table| self.snapshots.get(table.as_str()));
        !definition.is_query() && snapshot.and_then(Snapshot::rows) == Some(0)
    }

    /// A new consumer is wholly invalid.
    async fn enroll(
        &mut self,
        id: &ConsumerId,
        definition: &Definition,
        selected: &[String],
    ) -> Result<(), Error> {
        let is_asked = self.is_written_again(&id.1, selected);
        let consumer = self.state.consumers.entry(id.clone()).or_default();
        if !consumer.has_written && consumer.structure != definition.structure {
            let tables = definition.own_tables().into_iter();
            let mut tables: Vec<_> =
                tables.flat_map(|it| [Some(it.name), it.shard]).flatten().collect();
            tables.retain(|name| self.graph.has(name));
            self.drop_tables(tables).await?;
            let structure = definition.structure.clone();
            self.state.consumers.insert(id.clone(), Consumer { structure, ..Consumer::default() });
        }
        let consumer = self.state.consumers.entry(id.clone()).or_default();

        if consumer.lacks_blocks() {
            consumer.log.doubt_everything();
        }
        if consumer.is_outdated_by(definition) || is_asked {
            consumer.log.doubt_everything();
            consumer.log.mark(consumer.has_written.then_some(Ranges::EVERYTHING));
            consumer.interpretation.clone_from(&definition.interpretation);
        }
        let names =
            |tables: &[TableName]| tables.iter().map(ToString::to_string).collect::<Vec<_>>();
        if consumer.consulted != names(&definition.consulted) {
            consumer.log.recompute();
        }
        (consumer.sources, consumer.consulted) =
            (names(&definition.sources), names(&definition.consulted));
        consumer.formulas.clone_from(&definition.formulas);
        consumer.has_siblings =
            definition.has_siblings() || (consumer.has_siblings && consumer.has_written);
        Ok(())
    }

    /// Removes only the entries that it has read, a page at a time.
    async fn take_invalidations(&mut self) -> Result<(), Error> {
        loop {
            let invalidations = std::mem::take(&mut self.state.invalidations);
            for ((_, name), consumer) in &mut self.state.consumers {
                let own = invalidations.values().filter(|it| it.consumers.contains(name));
                consumer.log.mark(own.clone().map(|it| it.range));
                consumer.pending_since = own.map(|it| it.at).chain(consumer.pending_since).min();
            }
            if invalidations.len() < INVALIDATION_PAGE {
                return Ok(());
            }
            self.save().await?;
            self.state.invalidations =
                State::load(&self.writer.client, &self.graph).await?.invalidations;
            self.saved.invalidations = self.state.invalidations.clone();
        }
    }

    async fn compare_snapshots(&mut self) -> Result<BTreeMap<String, Change>, Error> {
        let consumers = self.state.consumers.values();
        let tables: BTreeSet<_> = consumers.flat_map(|consumer| consumer.sources.clone()).collect();
        self.snapshots = self.lake.snapshots(&self.writer.client, &tables).await?;
        let changes =
            self.lake.changes(&self.writer.client, &self.snapshots, &self.state.sources).await?;
        for (table, new) in &mut self.snapshots {
            self.state.sources.get(table).inspect(|old| new.steady_start(old));
        }
        self.state.sources = self.snapshots.clone();
        Ok(changes)
    }

    /// A survey that the server refuses is left out. Its consumer will meet the error itself.
    async fn survey(
        &self,
        questions: &BTreeMap<ConsumerId, String>,
    ) -> Result<BTreeMap<String, Survey>, Error> {
        let distinct: Vec<_> = questions.values().collect::<BTreeSet<_>>().into_iter().collect();
        let mut surveys = BTreeMap::new();
        for some in distinct.chunks(super::SIDE_BY_SIDE) {
            let asked = some
                .iter()
                .map(|it| self.writer.fetch::<Survey>(self.writer.client.over_lake(*it)));
            for (question, answer) in some.iter().zip(join_all(asked).await) {
                match answer {
                    Ok(rows) => {
                        surveys.extend(rows.into_iter().map(|it| ((*question).clone(), it)))
                    }
                    Err(error) if error.ends_the_run() => return Err(error),
                    Err(_) => {}
                }
            }
        }
        Ok(surveys)
    }

    /// Whether `--lookback` has had only the newest rows of a large source without parts logged. If
    /// not, and an earlier run has, the whole comparison that is owed is logged once it is due.
    fn look_back(
        &self,
        consumer: &mut Consumer,
        definition: &Definition,
        change: &Change,
        survey: Option<&Survey>,
    ) -> bool {
        let (now, options) = (self.writer.lease.now(), self.options);
        let is_large = survey
            .is_some_and(|it| it.rows > options.batch_rows.saturating_mul(SMALL_SOURCE_BATCHES));
        let is_due = now.saturating_sub(consumer.compared_at) >= millis(options.compare_every);
        let lookback = options.lookback.filter(|_| !is_due);
        let Some((threshold, lookback)) =
            consumer.threshold.zip(lookback).filter(|_| is_large && *change == Change::Contents)
        else {
            let is_compared = matches!(change, Change::Contents | Change::Whole)
                && !definition.has_parts()
                && definition.clock().is_some();
            if is_compared || (consumer.owes_comparison && lookback.is_none()) {
                consumer.log.doubt_everything();
                (consumer.compared_at, consumer.owes_comparison) = (now, false);
            }
            return false;
        };
        let from = match definition.clock() {
            // One row from the far future must not hide the present.
            Some(Clock::Time) => {
                threshold.min(i128::from(now) * NANOS_PER_MILLI)
                    - i128::from(millis(lookback)) * NANOS_PER_MILLI
            }
            _ => threshold,
        };
        consumer.log.doubt((from, i128::MAX));
        consumer.owes_comparison = true;
        true
    }
}

/// Those whose rows the ledger does not know the blocks of.
pub(super) fn unplaced_sources(definition: &Definition) -> impl Iterator<Item = String> {
    let tables = if definition.has_parts() { &definition.consulted } else { &definition.sources };
    tables.iter().map(ToString::to_string)
}
