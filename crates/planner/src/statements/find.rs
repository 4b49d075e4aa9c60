//! Finds keys that must be read again, and queues them in chunks of `{chunk_rows}`.

use super::{JOB, Selection};
use crate::definition::Definition;
use crate::layout::QUEUE;
use crate::sql::{self, Insert, Select, union};

const SINCE: &str = "{since:UInt64}";
const CHUNK_ROWS: &str = "{chunk_rows:UInt64}";
const QUEUE_COLUMNS: [&str; 4] = ["_og_job", "_og_chunk", "_og_key", "_og_stored"];

#[derive(Debug, Clone, Default)]
pub struct Comparison {
    /// With the default selection, rows that vanished from the lake are found too.
    pub selection: Selection,
    /// Also finds the rows that the ledger agrees with.
    pub finds_all: bool,
    /// The selection's keys fit in memory, so the rest of the ledger need not be read.
    pub is_small: bool,
}

impl Definition {
    /// `keys` yields `_og_key` and `_og_stored`. Neighbours in the lake share a chunk.
    pub(super) fn enqueue(&self, keys: impl ToString) -> Insert {
        let sorted = Select::from(sql::nested(keys))
            .item("DISTINCT _og_stored, _og_key")
            .then("ORDER BY _og_stored, _og_key");
        let chunk = format!("intDiv(rowNumberInAllBlocks(), {CHUNK_ROWS})");
        let query = Select::from(sql::nested(sorted)).items([JOB, &chunk, "_og_key", "_og_stored"]);
        Insert::new(&self.layout.qualify(QUEUE), QUEUE_COLUMNS, query)
    }

    /// The keys on which the lake and the ledger differ.
    pub fn find_changed(&self, comparison: &Comparison) -> Insert {
        self.enqueue(self.changed_keys(comparison)).reading_lake()
    }

    pub(super) fn changed_keys(&self, comparison: &Comparison) -> Select {
        let conditions = comparison.selection.conditions(&self.reading);
        let columns = ["_og_key", "_og_copy", "_og_hash", "_og_stored AS _og_at", "_og_version"];
        let lake = Select::from(sql::nested(self.identities(&conditions)))
            .items(columns)
            .item("_og_arrival")
            .named("true", "_og_in_lake");
        let mut ledger = Select::from(format!("{} FINAL", self.own_table("ledger")))
            .items(columns)
            .items(["(toUInt64(0), toUInt64(0))", "false"])
            .filter("NOT _deleted");
        if comparison.is_small && !conditions.is_empty() {
            let keys = self.source_rows(&conditions).item(&self.reading.key.sql).not_sequential();
            ledger = ledger.filter(format!("_og_key IN {}", sql::nested(keys)));
        }
        let order = "(_og_in_lake, _og_version, _og_arrival, _og_hash)";
        let other_hash = format!("argMax(_og_hash, {order}) != anyIf(_og_hash, NOT _og_in_lake)");
        let (seen, unknown) = ("max(_og_in_lake)", "countIf(NOT _og_in_lake) != 1");
        let differs = match (conditions.is_empty(), comparison.finds_all) {
            (true, true) => "true".to_owned(),
            (false, true) => seen.to_owned(),
            (true, false) => format!("NOT {seen} OR {unknown} OR {other_hash}"),
            // A selection can hold an older version of a copy without the newer one.
            (false, false) => format!(
                "{seen} AND ({unknown} OR ({other_hash} AND maxIf(_og_version, _og_in_lake) = max(_og_version)))"
            ),
        };
        let ledger = Select::from(sql::nested(ledger.sequential())).item("*");
        Select::from(sql::nested(union([lake, ledger])))
            .item("_og_key")
            .named(format!("argMax(_og_at, {order})"), "_og_stored")
            .then("GROUP BY _og_key, _og_copy")
            .then(format!("HAVING {differs}"))
    }

    /// The keys that a batch of arrivals could not decide.
    pub fn find_unsure(&self) -> Insert {
        self.enqueue(self.staged(&["unsure"]).items(["_og_key", "_og_stored"]))
    }

    /// Without `FINAL`, so that skip indexes apply. A replaced row costs only a second look.
    fn in_ledger(&self) -> Select {
        let columns = ["_og_key", "_og_stored", "_og_owner"];
        Select::from(self.own_table("ledger")).items(columns).filter("NOT _deleted")
    }

    /// The keys that paths recorded after `{since}` can affect. A chunk's number, modulo `lanes`,
    /// is a hash of its keys' namespaces.
    pub fn find_moved(&self, lanes: u64) -> Option<Insert> {
        let is_recent = format!("recorded > {SINCE}");
        let mut found = Vec::new();
        if self.placement.follows_hierarchy {
            let changed = self.history.path_entries().item("namespace_id").filter(&is_recent);
            let current = sql::nested(self.history.namespaces(Some(changed.to_string())));
            // What a tombstone means depends on the whole history, not only on the current path.
            let is_affected = match self.is_join() {
                true => "_og_tombstone".to_owned(),
                false => format!("(_og_tombstone OR (_og_owner, _og_path) NOT IN {current})"),
            };
            found.push(
                self.in_ledger()
                    .filter(format!("_og_owner IN {}", sql::nested(changed)))
                    .filter(is_affected),
            );
        }
        if let Some(table) = self.lookup_table() {
            let changed = self.history.lookup_entries(table.as_str()).item("id").filter(&is_recent);
            found.push(self.in_ledger().filter(format!("_og_lookup IN {}", sql::nested(changed))));
        }
        if found.is_empty() {
            return None;
        }
        let keys = Select::from(sql::nested(union(found)))
            .item("_og_key")
            .named("min(_og_stored)", "_og_at")
            .named(format!("cityHash64(min(_og_owner)) % {lanes}"), "_og_lane")
            .then("GROUP BY _og_key");
        let position = "row_number() OVER (PARTITION BY _og_lane ORDER BY _og_at, _og_key) - 1";
        let chunk = format!("_og_lane + {lanes} * intDiv({position}, {CHUNK_ROWS})");
        let query = Select::from(sql::nested(keys)).items([JOB, &chunk, "_og_key", "_og_at"]);
        Some(Insert::new(&self.layout.qualify(QUEUE), QUEUE_COLUMNS, query))
    }

    /// The keys whose joined rows were written after `{since}`.
    pub fn find_joined(&self) -> Option<Insert> {
        let found: Vec<_> = (self.joins.iter())
            .filter_map(|join| {
                let fold = self.layout.qualify(self.layout.own("fold", join.definition.as_ref()?));
                let touched =
                    Select::from(fold).item("_og_on").filter(format!("_version > {SINCE}"));
                let on = super::quoted(&join.on_column);
                Some(self.in_ledger().filter(format!("{on} IN {}", sql::nested(touched))))
            })
            .collect();
        (!found.is_empty()).then(|| self.enqueue(union(found)))
    }
}
