//! Looks at each source once, and copies what changed into the log of each of its consumers.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::future::join_all;
use ontograph_planner::{Blocks, Clock, Definition, Plan, Selection};
use serde::Deserialize;

use super::Run;
use super::paths::path_consumer;
use crate::Error;
use crate::lease::millis;
use crate::log::{Change, Range, Ranges};
use crate::state::{Consumer, ConsumerId, INVALIDATION_PAGE, State};

/// A source that shows no parts is compared whole on every run, up to this many batches of rows.
const SMALL_SOURCE_BATCHES: u64 = 4;
const NANOS_PER_MILLI: i128 = 1_000_000;

#[derive(Debug, Clone, Deserialize)]
pub(super) struct Survey {
    pub rows: u64,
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
        let change_of = |consumer: &Consumer| {
            let mut changed = consumer.sources.iter().filter_map(|table| changes.get(table));
            changed.find(|change| **change != Change::None).cloned().unwrap_or(Change::None)
        };
        let is_partless = |consumer: &Consumer| {
            consumer.sources.iter().any(|it| !self.snapshots.contains_key(it))
        };
        let mut questions = BTreeMap::new();
        for (id, definition) in definitions.iter().filter(|(_, it)| it.clock().is_some()) {
            let Some(consumer) = self.state.consumers.get(id) else { continue };
            let blocks = match change_of(consumer) {
                _ if !consumer.has_written && self.is_empty(definition) => continue,
                Change::None if !is_partless(consumer) && consumer.threshold.is_some() => continue,
                Change::Arrivals(blocks)
                    if definition.has_parts() && consumer.threshold.is_some() =>
                {
                    Some(blocks)
                }
                _ => None,
            };
            questions
                .insert(id.clone(), definition.survey(&Selection { blocks, watermarks: None }));
        }
        let surveys = self.survey(&questions).await?;

        let paths: Vec<_> = plans.iter().flat_map(|plan| &plan.paths).map(path_consumer).collect();
        let (now, mut consumers) =
            (self.writer.lease.now(), std::mem::take(&mut self.state.consumers));
        for (id, consumer) in &mut consumers {
            let survey = questions.get(id).and_then(|question| surveys.get(question));
            let definition = definitions.get(id).copied();
            match change_of(consumer) {
                Change::None => {}
                Change::Whole => consumer.log.doubt_everything(),
                Change::Arrivals(blocks) => log_arrivals(consumer, definition, &blocks, survey),
            }
            if is_partless(consumer) && (definition.is_some() || paths.contains(id)) {
                self.doubt_partless(consumer, definition.and_then(Definition::clock), survey);
            }
            let highest = survey.and_then(Survey::watermarks).map(|(_, highest)| highest);
            consumer.threshold = consumer.threshold.max(highest);
            if !consumer.log.is_empty() {
                consumer.pending_since.get_or_insert(now);
            }
        }
        self.state.consumers = consumers;
        Ok(())
    }

    pub(super) fn is_empty(&self, definition: &Definition) -> bool {
        let snapshot =
            definition.sources.first().and_then(|table| self.snapshots.get(table.as_str()));
        !definition.is_query() && snapshot.is_some_and(|snapshot| snapshot.parts.is_empty())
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

        if consumer.interpretation != definition.interpretation || is_asked {
            consumer.log.doubt_everything();
            consumer.log.mark(consumer.has_written.then_some(Ranges::EVERYTHING));
            consumer.interpretation.clone_from(&definition.interpretation);
        }
        consumer.sources = definition.sources.iter().map(ToString::to_string).collect();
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
        let mut changes = BTreeMap::new();
        for table in tables {
            let merging = self.lake.lake.tables.get(&table).map(|it| it.merging());
            let change =
                match (self.snapshots.get_mut(&table), self.state.sources.get(&table), merging) {
                    (Some(new), Some(old), Some(merging)) => {
                        let change = new.since(old, merging, self.lake.merges_delete(&table));
                        new.steady_start(old);
                        change
                    }
                    (None, None, _) => Change::None,
                    _ => Change::Whole,
                };
            changes.insert(table, change);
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

    /// Nothing shows what changed in a view or a `Distributed` table.
    fn doubt_partless(
        &self,
        consumer: &mut Consumer,
        clock: Option<Clock>,
        survey: Option<&Survey>,
    ) {
        let (now, options) = (self.writer.lease.now(), self.options);
        let is_large = survey
            .is_some_and(|it| it.rows > options.batch_rows.saturating_mul(SMALL_SOURCE_BATCHES));
        let is_due = now.saturating_sub(consumer.compared_at) >= millis(options.compare_every);
        match consumer.threshold.filter(|_| is_large && !is_due) {
            Some(threshold) if clock == Some(Clock::Time) => {
                // One row from the far future must not hide the present.
                let reached = threshold.min(i128::from(now) * NANOS_PER_MILLI);
                let lookback = i128::from(millis(options.lookback)) * NANOS_PER_MILLI;
                consumer.log.doubt((reached - lookback, i128::MAX));
            }
            Some(threshold) => consumer.log.doubt((threshold, i128::MAX)),
            None => {
                consumer.log.doubt_everything();
                consumer.compared_at = now;
            }
        }
    }
}

fn log_arrivals(
    consumer: &mut Consumer,
    definition: Option<&Definition>,
    blocks: &Blocks,
    survey: Option<&Survey>,
) {
    if definition.is_some_and(|definition| !definition.has_parts()) {
        return consumer.log.doubt_everything();
    }
    consumer
        .log
        .add_arrivals(blocks, survey.and_then(Survey::watermarks).unwrap_or(Ranges::EVERYTHING));
}
