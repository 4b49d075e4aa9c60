//! The opt-in repair of the lake's own denormalized tables. Each is a consumer of its table and of
//! the history of paths.

mod entries;
mod table;

use std::collections::{BTreeMap, BTreeSet};

use ontograph_planner::{Blocks, Plan, REPAIR_PREFIX};

use super::paths::path_consumer;
use super::{Run, Task};
use crate::log::Pending;
use crate::reinsert::{LakeRepair, Preflight, Refusal};
use crate::state::{ConsumerId, SHARED};
use crate::{Error, Written};

fn consumer_of(table: &str) -> ConsumerId {
    (SHARED, format!("repair/{table}"))
}

fn listed(repair: &LakeRepair) -> impl Iterator<Item = &String> {
    repair.materialized_views_to_refresh.iter().map(|table| &table.name)
}

impl<'a> Run<'a> {
    fn lake_repairs(&self) -> &'a [LakeRepair] {
        // The hierarchy of a version that readers do not see may yet prove wrong.
        let is_shown = matches!(self.task, Task::Index | Task::Repair);
        if self.options.is_narrowed() || !is_shown { &[] } else { &self.options.lake_repairs }
    }

    /// Comes before the lake is observed.
    pub(super) fn enroll_lake_repairs(&mut self) {
        for repair in self.lake_repairs() {
            for table in listed(repair).chain([&repair.table]) {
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
        let (repairs, writer, due) = (self.lake_repairs(), self.writer, self.due_for_repair(plan));
        if due.is_empty() {
            return Ok(Vec::new());
        }
        let leftovers = self.graph.tables.keys().filter(|it| it.starts_with(REPAIR_PREFIX));
        writer.drop(&leftovers.cloned().collect::<Vec<_>>()).await?;
        let work = |table: &str| due.get(table).cloned();
        let Preflight { mut tables, change_tables, mut refusals } =
            Preflight::run(&writer.client, plan, true, repairs, work).await?;
        let mut read = BTreeMap::new();
        for (name, changes) in &change_tables {
            match entries::outdated(writer, changes).await {
                Ok(entries) => drop(read.insert(name, (changes, entries))),
                Err(error) => refusals.push(Refusal { table: name.clone(), error }),
            }
        }
        if !refusals.is_empty() {
            for Refusal { table, error } in refusals {
                self.conclude(&table, Err(error))?;
            }
            return Ok(Vec::new());
        }

        let (mut written, mut unfinished) = (Vec::new(), BTreeSet::new());
        for name in repairs.iter().flat_map(listed) {
            let Some((reinsertion, blocks)) = tables.remove(name).zip(due.get(name)) else {
                continue;
            };
            let outcome = self.repair_table(name, &reinsertion, blocks.as_ref()).await;
            if let Ok(outcome) = &outcome {
                written.extend(outcome.written(name));
                self.report.warnings.extend(outcome.warnings(name));
            }
            if !self.conclude(name, outcome.map(|it| it.is_finished()))? {
                unfinished.insert(name);
            }
        }
        for name in repairs.iter().map(|it| &it.table).collect::<BTreeSet<_>>() {
            let mut served = repairs.iter().filter(|it| it.table == *name).flat_map(listed);
            let is_repaired = !served.any(|it| unfinished.contains(it));
            let marked = match read.get(name).filter(|_| is_repaired) {
                Some((changes, entries)) => entries::mark(writer, changes, entries).await,
                None => Ok(is_repaired),
            };
            self.conclude(name, marked)?;
        }
        Ok(written)
    }

    /// The tables that have work, each with its new blocks if nothing else needs a look.
    fn due_for_repair(&self, plan: &Plan) -> BTreeMap<String, Option<Blocks>> {
        let paths =
            plan.paths.iter().filter_map(|source| self.state.consumers.get(&path_consumer(source)));
        if paths.clone().any(|it| it.last_error.is_some()) {
            return BTreeMap::new();
        }
        let changed = paths.map(|it| it.changed).max();
        let names = self.lake_repairs().iter().flat_map(|it| listed(it).chain([&it.table]));
        let due = names.filter_map(|name| {
            let consumer = self.state.consumers.get(&consumer_of(name))?;
            let (log, has_moves) = (&consumer.log, Some(consumer.paths_done) < changed);
            let blocks = (log.doubted.is_empty() && !has_moves).then(|| log.blocks());
            (has_moves || !log.is_empty()).then(|| (name.clone(), blocks))
        });
        due.collect()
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
}
