//! Fills the stage with a batch: lake rows, what the ledger knows of their keys, and from the two
//! the rows to take back and the rows to apply.

use super::rules::Reach;
use super::{BATCH, JOB, Selection, names};
use crate::definition::Definition;
use crate::layout::QUEUE;
use sql::{Insert, Select, union};

/// What to write although the ledger says that it is there.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Force {
    #[default]
    Nothing,
    /// The rows: something that their hash does not cover has changed.
    Rows,
    /// Their edges too: the graph is not trusted.
    Everything,
}

impl Definition {
    /// The rows of the batch on some of its sides.
    pub(crate) fn staged(&self, sides: &[&str]) -> Select {
        let sides = match sides {
            [side] => format!("= {}", sql::text(side)),
            _ => format!("IN ({})", sql::list(sides.iter().map(sql::text))),
        };
        Select::from(self.own_table("stage"))
            .filter(format!("_og_batch = {BATCH} AND _og_side {sides}"))
    }

    fn queued(&self) -> Select {
        Select::from(self.layout.qualify(QUEUE))
            .filter(format!("_og_job = {JOB} AND _og_chunk = {{chunk:UInt64}}"))
    }

    fn put(&self, side: &str, columns: Vec<String>, rows: Select) -> Insert {
        let rows =
            rows.items([BATCH.to_owned(), side.to_owned()]).items(columns.iter().map(sql::column));
        let columns = ["_og_batch".to_owned(), "_og_side".to_owned()].into_iter().chain(columns);
        Insert::new(&self.own_table("stage"), columns, rows)
    }

    fn put_rows(&self, rows: Select) -> Insert {
        let outputs = self.outputs.iter().map(|output| output.column.clone());
        let mut columns = names(self.read_columns().into_iter().chain(outputs));
        columns.push("_og_arrival".into());
        self.put("'read'", columns, Select::from("_og_rows").with("_og_rows", rows)).reading_lake()
    }

    fn put_known(&self, keys: &str) -> Insert {
        let known = Select::from(format!("{} FINAL", self.own_table("ledger")))
            .filter(format!("NOT _deleted AND _og_key IN {keys}"));
        self.put("'known'", names(self.ledger_columns()), known)
    }

    /// Stages the selected lake rows.
    pub fn read(&self, selection: &Selection) -> Insert {
        self.put_rows(self.rows(&selection.conditions(&self.reading)))
    }

    /// Stages the ledger's rows for the keys that were read.
    pub fn recall_read(&self) -> Insert {
        self.put_known(&sql::nested(self.staged(&["read"]).item("_og_key")))
    }

    /// Stages the ledger's rows for a chunk of the queue.
    pub fn recall_queued(&self) -> Insert {
        let key = format!("CAST(_og_key, {})", sql::text(self.key().data_type));
        self.put_known(&sql::nested(self.queued().item(key)))
    }

    /// Stages every lake row of a chunk of the queue. It follows [`Self::recall_queued`], whose paths
    /// let it use the table's index, unless `has_unread_rows` says that there may be others.
    pub fn read_queued(&self, has_unread_rows: bool) -> Insert {
        let mut conditions = vec![self.key_among(self.queued(), |keys| keys)];
        // The ledger knows each copy, but of each only the path that it has now.
        let knows_paths = self.reading.copy_has_one_path && !has_unread_rows;
        // The copy that supersedes a bad one may wait in another chunk.
        let queued = match self.can_fail() {
            true => Select::from(self.layout.qualify(QUEUE)).filter(format!(
                "_og_job = {JOB} AND _og_key IN {}",
                sql::nested(self.queued().item("_og_key"))
            )),
            false => self.queued(),
        };
        conditions.extend(self.reading.stored.as_ref().filter(|_| knows_paths).map(|stored| {
            let paths =
                [queued, self.staged(&["known"])].map(|it| it.item("CAST(_og_stored, 'String')"));
            sql::in_any(stored, paths)
        }));
        self.put_rows(self.rows_of_whole_keys(&conditions))
    }

    /// For rows that arrived: they add to what the ledger knows. A key that the two cannot decide is
    /// marked `unsure` and left alone.
    pub fn resolve_arrivals(&self) -> Insert {
        self.resolve(&["read", "known"], Force::Nothing)
    }

    /// Whether [`Self::resolve_arrivals`] may leave keys undecided.
    pub fn may_be_unsure(&self) -> bool {
        self.needs_lake_row() || self.can_fail() || self.has_siblings()
    }

    /// For keys whose every lake row was read: what the ledger knows beyond those is gone.
    pub fn resolve_whole_keys(&self, force: Force) -> Insert {
        self.resolve(&["read"], force)
    }

    /// Whether the ledger alone is too little to write a row from.
    pub fn needs_lake_row(&self) -> bool {
        !self.joins.is_empty() || self.outputs.iter().any(|output| !output.is_remembered)
    }

    fn resolve(&self, sides: &[&str], force: Force) -> Insert {
        // The server's planning time grows with steps times columns, so outputs travel as one.
        let outputs = names(self.remembered_columns());
        let packed =
            format!("tuple({}) AS _og_outputs", sql::list(outputs.iter().map(sql::column)));
        let rows = self
            .staged(sides)
            .items(names(self.read_columns()))
            .item(&packed)
            .named("_og_side = 'read'", "_og_is_fresh")
            // A row that was just read outranks the ledger's record of one in the same part.
            .named(
                "(if(_og_is_fresh, _og_arrival.1, _og_block), _og_is_fresh, _og_arrival.2)",
                "_og_arrival",
            );
        let columns = names(self.read_columns().into_iter().chain(self.verdict_columns()));
        let is_partial = sides.contains(&"known") && self.may_be_unsure();
        // The ledger holds neither the order of siblings, nor the values of a row that was superseded.
        let doubts = [
            (self.has_siblings(), "_og_is_sibling"),
            (self.can_fail(), "(_og_is_current AND NOT _og_is_fresh AND NOT _og_passes)"),
        ];
        let doubts: Vec<_> = doubts.iter().filter(|it| it.0 && is_partial).map(|it| it.1).collect();
        let doubts = if doubts.is_empty() { "false".into() } else { doubts.join(" OR ") };
        let as_change = |rows: Select, change: &str, rest: [&str; 4]| {
            rows.named(sql::text(change), "_og_change").items(&columns).items(rest)
        };
        let new = [
            "_og_is_fresh",
            "_og_outputs",
            "_og_arrival.1 AS _og_last",
            &format!("{doubts} AS _og_doubts"),
        ];
        let both = union([
            as_change(Select::from("_og_judged"), "new", new),
            as_change(self.staged(&["known"]), "old", ["false", &packed, "_og_block", "false"]),
        ]);
        let (mut changes, mut side) =
            (Select::from(sql::nested(both)).item("*"), "_og_change".to_owned());
        if force == Force::Nothing {
            changes = self.without_unchanged(changes);
            side = "if(_og_is_same, 'noted', _og_change)".into();
        }
        if is_partial {
            let lacks_values = match self.needs_lake_row() {
                true => " OR (_og_change = 'new' AND _og_applied AND NOT _og_is_fresh)",
                false => "",
            };
            side = format!(
                "if(max(_og_doubts{lacks_values}) OVER (PARTITION BY _og_key), 'unsure', {side})"
            );
        }
        let steps = Select::from("_og_changes").with("_og_rows", self.winners(rows));
        let steps = self.place(steps, Reach::Needed(self.staged(sides)));
        let steps = match is_partial {
            true => self.judge_lone_winners(steps, "_og_placed"),
            false => self.judge_winners(steps, "_og_placed"),
        };
        let unpacked = (1..=outputs.len()).map(|at| format!("_og_outputs.{at}"));
        let rows = steps
            .with("_og_changes", changes)
            .items([BATCH, &side])
            .items(&columns)
            .items(unpacked);
        let all = ["_og_batch".to_owned(), "_og_side".to_owned()]
            .into_iter()
            .chain(columns)
            .chain(outputs);
        Insert::new(&self.own_table("stage"), all, rows)
    }

    /// Of an old and a new row that yield the same, leaves only the new one, with `_og_is_same`, and
    /// that only if the ledger must note something about it.
    fn without_unchanged(&self, changes: Select) -> Select {
        let verdict = [
            (self.has_siblings(), ", _og_is_sibling"),
            (self.has_outcome(), ", _og_outcome"),
            // Joined rows can change what a row yields, and the ledger must not learn that alone.
            (!self.joins.is_empty(), ", cityHash64(toString(_og_outputs))"),
        ];
        let verdict: String = verdict.iter().filter(|it| it.0).map(|it| it.1).collect();
        let noted = [
            (self.has_parts(), "_og_partition"),
            (self.has_siblings(), "_og_row"),
            (self.hashed_id().is_some(), "_og_witness"),
        ];
        let noted: Vec<_> = noted.iter().filter(|it| it.0).map(|it| it.1).collect();
        let mut outdated = vec!["false".to_owned()];
        if !noted.is_empty() {
            let noted = format!("cityHash64({})", sql::list(noted));
            outdated = vec![format!("min({noted}) OVER _og_alike != max({noted}) OVER _og_alike")];
        }
        if self.has_parts() {
            outdated.push("max(_og_block) OVER _og_alike > min(_og_last) OVER _og_alike".into());
        }
        changes
            .named("count() OVER _og_alike > 1", "_og_is_same")
            .then(format!(
                "WINDOW _og_alike AS (PARTITION BY _og_key, _og_hash, _og_owner, _og_path, _og_applied{verdict})"
            ))
            .then(format!(
                "QUALIFY NOT _og_is_same OR _og_doubts OR (_og_is_fresh AND ({}))",
                outdated.join("\n    OR ")
            ))
    }

    pub fn drop_batch(&self, batch: u64) -> String {
        format!("ALTER TABLE {} DROP PARTITION {batch}", self.own_table("stage"))
    }
}
