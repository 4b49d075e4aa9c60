//! A batch is staged, put on record, and only then applied. A run that finds one on record applies
//! it again before anything else, so half-written edges are retracted even if the lake has moved on.

use std::sync::atomic::{AtomicU64, Ordering};

use futures_util::future::join_all;
use ontograph_planner::emit::batch::apply;
use ontograph_planner::emit::batch::checks;
use ontograph_planner::emit::batch::find;
use ontograph_planner::emit::batch::stage;
use ontograph_planner::emit::rollup::cells;
use ontograph_planner::{Force, QUEUE, Selection};
use serde::Deserialize;
use sql::Insert;

use super::refresh::Refresh;
use super::{Task, unfit};
use crate::Error;
use crate::log::BlockSet;
use crate::state::Batch;

impl Refresh<'_> {
    pub(super) async fn finish_batches(&self) -> Result<(), Error> {
        let record = self.record.lock().await.clone();
        for batch in record.batches {
            self.apply(batch).await?;
        }
        let stage = self.definition.stage();
        let may_have_leftovers =
            self.run.writer.lease.follows_untidy || record.last_error.is_some();
        if may_have_leftovers && self.run.graph.has(&stage.name) {
            self.drop_earlier_batches().await?;
        }
        Ok(())
    }

    /// No successor's batch has the number of one of these.
    async fn drop_earlier_batches(&self) -> Result<(), Error> {
        #[derive(Deserialize)]
        struct Row {
            batch: u64,
        }
        let (writer, stage) = (self.run.writer, self.definition.stage().qualified());
        let query = format!(
            "SELECT DISTINCT _og_batch AS batch FROM {stage} WHERE batch < {}",
            writer.stamp()
        );
        let batches: Vec<Row> = writer.fetch(query).await?;
        writer
            .execute_all(
                batches
                    .iter()
                    .map(|it| stage::drop_batch(self.definition, it.batch))
                    .collect::<Vec<_>>(),
            )
            .await
    }

    /// Adds rows that arrived to what the ledger knows. The lake is read again only for a key that the
    /// two cannot decide. False if one of the rows may have made it fail: that one may be superseded.
    pub(super) async fn take_arrivals(
        &self,
        selection: &Selection,
        rows: u64,
    ) -> Result<bool, Error> {
        let (writer, definition) = (self.run.writer, self.definition);
        self.progress(0, rows);
        let id = writer.stamp();
        let batch = [("batch", id)];
        match writer.insert(&stage::read(definition, selection), &batch).await {
            Ok(0) => return Ok(true),
            Ok(_) => {}
            Err(error) if definition.can_fail() && error.may_come_from_a_row() => {
                return writer.execute(stage::drop_batch(definition, id)).await.map(|_| false);
            }
            Err(error) => return Err(error),
        }
        let has_written = self.record.lock().await.has_written;
        let known = if has_written {
            writer.insert(&stage::ledger_of_read_keys(definition), &batch).await?
        } else {
            0
        };
        let resolve = match known {
            0 => stage::resolve_whole_keys(definition, Force::Nothing),
            _ => stage::resolve_arrivals(definition),
        };
        let resolved = self.resolve(&resolve, id).await?;
        let mut unsure = None;
        if resolved.changes > 0 && known > 0 && stage::may_be_unsure(definition) {
            unsure = Some(self.enqueue(&find::find_unsure(definition), &batch).await?);
        }
        self.commit(Batch { id, rewrites_edges: false }, resolved).await?;
        if let Some(job) = unsure {
            self.work_off(job, Force::Nothing, 1).await?;
        }
        Ok(true)
    }

    async fn resolve(&self, resolve: &Insert, batch: u64) -> Result<Resolved, Error> {
        let parameters = [("batch", batch)];
        let (changes, unlisted) = tokio::join!(
            self.run.writer.insert(resolve, &parameters),
            self.unlisted(checks::blocks_of_batch(self.definition), batch),
        );
        Ok(Resolved { changes: changes?, unlisted: unlisted? })
    }

    /// Reads every lake row of each key that `find` finds.
    pub(super) async fn settle(
        &self,
        find: &Insert,
        parameters: &[(&str, u64)],
        force: Force,
    ) -> Result<(), Error> {
        self.settle_in_lanes(find, parameters, force, 1).await.map(drop)
    }

    /// A chunk's number, modulo `lanes`, is its lane. No key is in two lanes. Returns the keys.
    pub(super) async fn settle_in_lanes(
        &self,
        find: &Insert,
        parameters: &[(&str, u64)],
        force: Force,
        lanes: u64,
    ) -> Result<u64, Error> {
        let job = self.enqueue(find, parameters).await?;
        self.work_off(job, force, lanes).await.map(|()| job.keys)
    }

    async fn enqueue(&self, find: &Insert, parameters: &[(&str, u64)]) -> Result<Job, Error> {
        let id = self.run.writer.stamp();
        let own = [("job", id), ("chunk_rows", self.run.options.batch_rows)];
        Ok(Job { id, keys: self.run.writer.insert(find, &[parameters, &own].concat()).await? })
    }

    async fn work_off(&self, job: Job, force: Force, lanes: u64) -> Result<(), Error> {
        if job.keys == 0 {
            return Ok(());
        }
        self.progress(0, job.keys);
        let (chunks, done) = (self.chunks(job, lanes).await?, AtomicU64::new(0));
        let work = |lane| {
            let (chunks, done) = (&chunks, &done);
            async move {
                for chunk in chunks.iter().filter(|chunk| chunk.number % lanes == lane) {
                    self.settle_chunk(job.id, chunk.number, force).await?;
                    self.progress(
                        done.fetch_add(chunk.keys, Ordering::Relaxed) + chunk.keys,
                        job.keys,
                    );
                }
                Ok(())
            }
        };
        join_all((0..lanes).map(work)).await.into_iter().collect::<Result<(), Error>>()?;
        self.drop_job(job.id).await
    }

    async fn chunks(&self, job: Job, lanes: u64) -> Result<Vec<Chunk>, Error> {
        let (writer, size) = (self.run.writer, self.run.options.batch_rows);
        if lanes == 1 {
            return Ok((0..job.keys.div_ceil(size))
                .map(|number| Chunk { number, keys: size })
                .collect());
        }
        let (queue, id) = (writer.graph_table(QUEUE), job.id);
        let query = format!(
            "SELECT _og_chunk AS number, count() AS keys FROM {queue} WHERE _og_job = {id} GROUP BY number ORDER BY number"
        );
        writer.fetch(query).await
    }

    pub(super) async fn drop_job(&self, job: u64) -> Result<(), Error> {
        let queue = self.run.writer.graph_table(QUEUE);
        self.run.writer.execute(format!("ALTER TABLE {queue} DROP PARTITION {job}")).await.map(drop)
    }

    async fn settle_chunk(&self, job: u64, chunk: u64, force: Force) -> Result<(), Error> {
        let (writer, definition) = (self.run.writer, self.definition);
        let id = writer.stamp();
        let parameters = [("batch", id), ("job", job), ("chunk", chunk)];
        writer.insert(&stage::ledger_of_queued_keys(definition), &parameters).await?;
        // Such a run leaves rows in the log, which may be at paths that the ledger does not know.
        let is_narrow = self.run.task == Task::Repair || self.run.options.has_window();
        let has_unread_rows = is_narrow && !self.record.lock().await.log.is_empty();
        writer.insert(&stage::read_queued(definition, has_unread_rows), &parameters).await?;
        let resolved = self.resolve(&stage::resolve_whole_keys(definition, force), id).await?;
        self.commit(Batch { id, rewrites_edges: force == Force::Everything }, resolved).await
    }

    async fn commit(&self, batch: Batch, resolved: Resolved) -> Result<(), Error> {
        if resolved.changes == 0 {
            return self
                .run
                .writer
                .execute(stage::drop_batch(self.definition, batch.id))
                .await
                .map(drop);
        }
        let (distinct, unfit) =
            tokio::join!(self.require_distinct_ids(batch.id), self.unfit_of_batch(batch.id));
        let unfit = distinct.and(unfit)?;
        self.invalidate_rollups(batch).await?;
        self.save(|record| {
            self.note_writing(record, &resolved.unlisted);
            unfit::add(record, unfit);
            record.batches.push(batch);
        })
        .await?;
        self.apply(batch).await
    }

    /// Once the batch is applied, nothing says which buckets its nodes were in.
    async fn invalidate_rollups(&self, batch: Batch) -> Result<(), Error> {
        let writer = self.run.writer;
        if !self.record.lock().await.has_written {
            return Ok(());
        }
        let rollups = self.plan.rollups.iter().filter(|it| it.node() == self.definition.name);
        let inserts =
            rollups.filter_map(|rollup| cells::invalidate_replaced(rollup, self.definition));
        let parameters = [("batch", batch.id), ("stamp", writer.stamp())];
        let statements: Vec<_> = inserts.map(|it| writer.statement(&it, &parameters)).collect();
        writer.execute_all(statements).await
    }

    /// Its end needs no record: once it is dropped from the stage, applying it again writes nothing.
    async fn apply(&self, batch: Batch) -> Result<(), Error> {
        let writer = self.run.writer;
        let force = if batch.rewrites_edges { Force::Everything } else { Force::Nothing };
        let application = apply::apply(self.definition, force);
        let parameters = [("batch", batch.id), ("stamp", writer.stamp())];
        writer
            .execute_all(application.direct.iter().map(|it| writer.statement(it, &parameters)))
            .await?;
        writer.derive(&application.derived, batch.id).await?;
        writer.execute(stage::drop_batch(self.definition, batch.id)).await?;
        self.update(|record| {
            record.batches.retain(|other| *other != batch);
            record.changed = writer.stamp();
        })
        .await;
        Ok(())
    }
}

struct Resolved {
    changes: u64,
    unlisted: BlockSet,
}

/// Keys in the queue.
#[derive(Clone, Copy)]
struct Job {
    id: u64,
    keys: u64,
}

#[derive(Deserialize)]
struct Chunk {
    number: u64,
    keys: u64,
}
