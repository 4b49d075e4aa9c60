//! Records what the hierarchy and the lookup tables say, before any row is placed by it.

use ontograph_planner::{Definition, Merging, PathRole, PathSource, Plan};
use serde::Deserialize;

use super::Run;
use crate::Error;
use crate::log::Pending;
use crate::state::{ConsumerId, SHARED};

pub(super) fn path_consumer(source: &PathSource) -> ConsumerId {
    let role = match source.role {
        PathRole::Hierarchy => "hierarchy",
        PathRole::Lookup => "lookup",
        PathRole::ChangeTable => "changes",
    };
    (SHARED, format!("{role}/{}", source.table))
}

#[derive(Deserialize)]
struct Unusable {
    reason: String,
    total: u64,
    examples: Vec<(i64, String)>,
}

impl Run<'_> {
    pub(super) fn enroll_paths(&mut self, source: &PathSource) {
        let consumer = self.state.consumers.entry(path_consumer(source)).or_default();
        let interpretation = crate::digest(source.columns());
        if consumer.interpretation != interpretation || !self.graph.has(source.history()) {
            consumer.log.doubt_everything();
        }
        (consumer.sources, consumer.interpretation) =
            (vec![source.table.to_string()], interpretation);
    }

    pub(super) async fn record_paths(&mut self, plan: &Plan) -> Result<(), Error> {
        let mut recorded = Vec::new();
        for source in &plan.paths {
            let id = path_consumer(source);
            let Some(mut consumer) = self.state.consumers.get(&id).cloned() else { continue };
            if consumer.log.is_empty() {
                continue;
            }
            if let Err(error) = self.options.admit(source.table.as_str())
                && consumer.last_error.is_some()
            {
                self.fail(source.table.as_str(), error);
                continue;
            }
            let log = &consumer.log;
            let has_parts = matches!(source.merging, Merging::Keeps | Merging::Replaces);
            let blocks = (has_parts && log.doubted.is_empty() && log.marked.is_empty())
                .then(|| log.blocks());
            let stamp = self.writer.stamp();
            let record = source.record(&plan.layout.database, blocks.as_ref());
            match self.writer.insert(&record, &[("stamp", stamp)]).await {
                Ok(entries) => {
                    // A run that died may have recorded the entries, and told no one.
                    if entries > 0
                        || self.writer.lease.follows_untidy
                        || consumer.last_error.is_some()
                    {
                        consumer.changed = stamp;
                    }
                    (consumer.log, consumer.pending_since, consumer.last_error) =
                        (Pending::default(), None, None);
                    recorded.push((source, blocks));
                    if entries > 0 && source.role == PathRole::ChangeTable {
                        self.doubt_hierarchy(plan);
                    }
                }
                Err(error) if error.ends_the_run() => return Err(error),
                Err(error) => {
                    consumer.last_error = Some(error.to_string());
                    self.fail(source.table.as_str(), error);
                }
            }
            self.state.consumers.insert(id, consumer);
        }
        for (source, blocks) in recorded {
            let query = self
                .writer
                .client
                .over_lake(source.unusable(&plan.layout.database, blocks.as_ref()));
            for unusable in self.writer.fetch::<Unusable>(query).await? {
                self.report.warnings.push(unusable.warning(source));
            }
        }
        Ok(())
    }

    /// A hierarchy row that only repeated its path was not recorded, but it outranks an older change.
    fn doubt_hierarchy(&mut self, plan: &Plan) {
        for hierarchy in plan.paths.iter().filter(|source| source.role == PathRole::Hierarchy) {
            self.state
                .consumers
                .entry(path_consumer(hierarchy))
                .or_default()
                .log
                .doubt_everything();
        }
    }

    /// The stamp of the newest entry that can affect this definition.
    pub(super) fn paths_changed(&self, plan: &Plan, definition: &Definition) -> Result<u64, Error> {
        let mut changed = 0;
        for source in plan.paths.iter().filter(|source| definition.follows(source)) {
            let Some(consumer) = self.state.consumers.get(&path_consumer(source)) else { continue };
            if consumer.last_error.is_some() {
                return Err(Error::Needs(source.table.to_string()));
            }
            changed = changed.max(consumer.changed);
        }
        Ok(changed)
    }
}

impl Unusable {
    fn warning(&self, source: &PathSource) -> String {
        let examples: Vec<_> =
            self.examples.iter().map(|(id, path)| format!("{id} at {path:?}")).collect();
        let cause = match (self.reason.as_str(), source.role) {
            ("unknown", _) => "the hierarchy has no current path for the namespace",
            (_, PathRole::Lookup) => "a path must be ids between slashes",
            _ => "a path must be ids between slashes, and end in the namespace's own",
        };
        let entries = if self.total == 1 { "entry" } else { "entries" };
        format!(
            "skipped {} {entries} of `{}` ({}): {cause}",
            self.total,
            source.table,
            examples.join(", ")
        )
    }
}
