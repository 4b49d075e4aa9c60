//! The opt-in repair of the lake's own denormalized tables. Each is a consumer of its table and of
//! the history of paths.

use futures_util::future::join_all;
use ontograph_planner::sql::LakeUse;
use ontograph_planner::{
    Blocks, MarkDone, PATH_CHANGES, PathRole, Plan, ReinsertProblem, Reinsertion,
};
use serde::Deserialize;

use super::Run;
use super::paths::path_consumer;
use crate::log::Pending;
use crate::reinsert::{LakeRepair, RepairedTable, Wiring};
use crate::state::{Consumer, ConsumerId, SHARED};
use crate::{Error, Event, Kind, Written};

fn consumer_of(table: &str) -> ConsumerId {
    (SHARED, format!("repair/{table}"))
}

#[derive(Deserialize)]
struct Chunk {
    number: u64,
    moving: u64,
    stuck: u64,
}

/// Counts of old copies.
#[derive(Default)]
struct Outcome {
    moved: u64,
    removed: u64,
    left: u64,
}

impl<'a> Run<'a> {
    fn lake_repairs(&self) -> &'a [LakeRepair] {
        if self.options.is_narrowed() { &[] } else { &self.options.lake_repairs }
    }

    /// Comes before the lake is observed.
    pub(super) fn enroll_lake_repairs(&mut self) {
        for repair in self.lake_repairs() {
            let tables = repair.materialized_views_to_refresh.iter().map(|table| &table.name);
            for table in tables.chain([&repair.table]) {
                let consumer = self.state.consumers.entry(consumer_of(table)).or_default();
                let interpretation = repair.digest();
                if consumer.interpretation != interpretation {
                    consumer.log.doubt_everything();
                }
                (consumer.sources, consumer.interpretation) = (vec![table.clone()], interpretation);
            }
        }
    }

    /// Returns what it wrote to the lake.
    pub(super) async fn repair_lake(&mut self, plan: &Plan) -> Result<Vec<Written>, Error> {
        let paths =
            plan.paths.iter().filter_map(|source| self.state.consumers.get(&path_consumer(source)));
        let (changed, are_sound) = (
            paths.clone().map(|it| it.changed).max(),
            paths.clone().all(|it| it.last_error.is_none()),
        );
        let is_due = |it: &Consumer| !it.log.is_empty() || Some(it.paths_done) < changed;
        let mut written = Vec::new();
        for repair in self.lake_repairs() {
            let tables = &repair.materialized_views_to_refresh;
            let names = tables.iter().map(|table| &table.name).chain([&repair.table]);
            if !are_sound
                || !names
                    .filter_map(|name| self.state.consumers.get(&consumer_of(name)))
                    .any(is_due)
            {
                continue;
            }
            let wiring = Wiring::read(&self.writer.client).await?;
            let mut is_done = true;
            for table in tables {
                let record = self
                    .state
                    .consumers
                    .get(&consumer_of(&table.name))
                    .cloned()
                    .unwrap_or_default();
                if !is_due(&record) {
                    continue;
                }
                let is_only_arrivals =
                    record.log.doubted.is_empty() && Some(record.paths_done) >= changed;
                let blocks = is_only_arrivals.then(|| record.log.blocks());
                let outcome = self.repair_table(plan, &wiring, repair, table, blocks).await;
                if let Ok(Outcome { moved, removed, left }) = outcome {
                    let name = table.name.clone();
                    written.extend((moved + removed > 0).then_some(Written {
                        name,
                        kind: Kind::Lake,
                        live: moved,
                        removed,
                    }));
                    self.report.warnings.extend((left > 0).then(|| {
                        format!("{left} row(s) of `{}` stay at an outdated path, since its view still writes that path", table.name)
                    }));
                }
                is_done &= self.conclude(&table.name, outcome.map(|outcome| outcome.left == 0))?;
            }
            let marked = if is_done {
                self.mark_done(&wiring, repair).await.map(|()| true)
            } else {
                Ok(false)
            };
            self.conclude(&repair.table, marked)?;
        }
        Ok(written)
    }

    /// A table's entries are done only when its own repair has finished. Returns whether it has.
    fn conclude(&mut self, table: &str, is_finished: Result<bool, Error>) -> Result<bool, Error> {
        let consumer = self.state.consumers.entry(consumer_of(table)).or_default();
        consumer.last_run = Some(self.writer.lease.now());
        consumer.last_error = is_finished.as_ref().err().map(ToString::to_string);
        if let Ok(true) = is_finished {
            (consumer.log, consumer.pending_since, consumer.paths_done) =
                (Pending::default(), None, self.writer.stamp());
            return Ok(true);
        }
        consumer.log.doubt_everything();
        match is_finished {
            Err(error) if error.ends_the_run() => return Err(error),
            Err(error) => self.fail(table, error),
            Ok(_) => {}
        }
        Ok(false)
    }

    async fn repair_table(
        &self,
        plan: &Plan,
        wiring: &Wiring,
        repair: &LakeRepair,
        table: &RepairedTable,
        blocks: Option<Blocks>,
    ) -> Result<Outcome, Error> {
        if plan.paths.iter().all(|source| source.role != PathRole::Hierarchy) {
            return Err(ReinsertProblem::NoHierarchy.into());
        }
        let reinsertion = wiring.plan(&self.lake.lake, plan, repair, table)?;
        let (writer, lanes) = (self.writer, self.options.workers);
        let drop_stage = format!("DROP TABLE IF EXISTS {} SYNC", reinsertion.stage.qualified());
        if self.graph.has(&reinsertion.stage.name) {
            writer.execute_unfenced(&drop_stage).await?;
        }
        writer.create([&reinsertion.stage]).await?;
        let outdated = reinsertion.stage_outdated(blocks.as_ref(), lanes);
        let total = writer.insert(&outdated, &[("chunk_rows", self.options.batch_rows)]).await?;
        let mut outcome = Outcome::default();
        if total > 0 {
            self.observer.observe(Event::Working { consumer: &table.name, done: 0, total });
            let chunks: Vec<Chunk> = writer.fetch(reinsertion.chunks()).await?;
            let lane = |lane| {
                self.repair_chunks(
                    &reinsertion,
                    chunks.iter().filter(move |it| it.number % lanes == lane),
                )
            };
            let lanes = join_all((0..lanes).map(lane)).await;
            self.observer.observe(Event::Finished { consumer: &table.name });
            lanes.into_iter().collect::<Result<(), Error>>()?;
            outcome.left = chunks.iter().map(|chunk| chunk.stuck).sum();
            outcome.moved = chunks.iter().map(|chunk| chunk.moving).sum();
            outcome.removed = total - outcome.left;
        }
        writer.execute_unfenced(drop_stage).await?;
        Ok(outcome)
    }

    async fn repair_chunks(
        &self,
        reinsertion: &Reinsertion,
        chunks: impl Iterator<Item = &Chunk>,
    ) -> Result<(), Error> {
        for chunk in chunks {
            self.writer.insert(&reinsertion.reinsert(), &[("chunk", chunk.number)]).await?;
            self.writer.insert(&reinsertion.tombstone(), &[("chunk", chunk.number)]).await?;
        }
        Ok(())
    }

    async fn mark_done(&self, wiring: &Wiring, repair: &LakeRepair) -> Result<(), Error> {
        #[derive(Deserialize)]
        struct Row {
            count: u64,
        }
        let (lake, writer) = (&self.lake.lake, self.writer);
        if repair.table == PATH_CHANGES && !lake.tables.contains_key(PATH_CHANGES) {
            return Ok(());
        }
        let ([namespace], graph) = (
            &repair.group_by,
            &ontograph_planner::History::of(&self.indexer.ontology, &writer.client.databases.graph),
        );
        match MarkDone::new(
            lake,
            graph,
            &repair.table,
            [namespace, &repair.column],
            &wiring.insertable(&repair.table),
        )? {
            Some(MarkDone::Insert(insert)) => writer.insert(&insert, &[]).await.map(drop),
            Some(MarkDone::Update { count, update })
                if writer
                    .fetch::<Row>(writer.client.over_lake(&count))
                    .await?
                    .iter()
                    .any(|it| it.count > 0) =>
            {
                writer
                    .execute_unfenced(
                        writer
                            .client
                            .statement(update, LakeUse::Writes)
                            .setting("allow_nondeterministic_mutations", 1),
                    )
                    .await
            }
            _ => Ok(()),
        }
    }
}
