//! Fills the stage with a batch: lake rows, what the ledger knows of their keys, and from the two
//! the rows to take back and the rows to apply.

use super::rules::Reach;
use super::{BATCH, JOB, Selection, names, quoted};
use crate::definition::Definition;
use crate::layout::QUEUE;
use crate::sql::{self, Insert, Select, union};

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

    fn queued_keys(&self, data_type: &str) -> String {
        sql::nested(self.queued().item(format!("CAST(_og_key, {})", sql::text(data_type))))
    }

    fn put(&self, side: &str, columns: Vec<String>, rows: Select) -> Insert {
        let rows =
            rows.items([BATCH.to_owned(), side.to_owned()]).items(columns.iter().map(quoted));
        let columns = ["_og_batch".to_owned(), "_og_side".to_owned()].into_iter().chain(columns);
        Insert::new(&self.own_table("stage"), columns, rows)
    }

    fn put_rows(&self, conditions: &[String]) -> Insert {
        let outputs = self.outputs.iter().map(|output| output.column.clone());
        let mut columns = names(self.read_columns().into_iter().chain(outputs));
        columns.push("_og_arrival".into());
        self.put(
            "'read'",
            columns,
            Select::from("_og_rows").with("_og_rows", self.rows(conditions)),
        )
        .reading_lake()
    }

    fn put_known(&self, keys: &str) -> Insert {
        let known = Select::from(format!("{} FINAL", self.own_table("ledger")))
            .filter(format!("NOT _deleted AND _og_key IN {keys}"));
        self.put("'known'", names(self.ledger_columns()), known)
    }

    /// Stages the selected lake rows.
    pub fn read(&self, selection: &Selection) -> Insert {
        self.put_rows(&selection.conditions(&self.reading))
    }

    /// Stages the ledger's rows for the keys that were read.
    pub fn recall_read(&self) -> Insert {
        self.put_known(&sql::nested(self.staged(&["read"]).item("_og_key")))
    }

    /// Stages the ledger's rows for a chunk of the queue.
    pub fn recall_queued(&self) -> Insert {
        self.put_known(&self.queued_keys(self.reading.key.data_type))
    }

    /// Stages every lake row of a chunk of the queue. It follows [`Self::recall_queued`], whose
    /// paths let it use the table's index.
    pub fn read_queued(&self) -> Insert {
        let key = &self.reading.key;
        let mut conditions = vec![match &key.column {
            Some((column, data_type)) => {
                format!("{column} IN {}", self.queued_keys(&data_type.to_string()))
            }
            None => format!("{} IN {}", key.sql, self.queued_keys(key.data_type)),
        }];
        conditions.extend(self.reading.stored.as_ref().map(|stored| {
            let paths = [self.queued(), self.staged(&["known"])]
                .map(|it| it.item("CAST(_og_stored, 'String')"));
            sql::in_any(stored, paths)
        }));
        self.put_rows(&conditions)
    }

    /// For rows that arrived: they add to what the ledger knows. A key whose current row turns out
    /// not to be among them is marked `unsure` and left alone.
    pub fn resolve_arrivals(&self) -> Insert {
        let side = match self.needs_lake_row() {
            true => {
                "if(max(_og_change = 'new' AND _og_applied AND NOT _og_is_fresh) \
                 OVER (PARTITION BY _og_key), 'unsure', _og_change)"
            }
            false => "_og_change",
        };
        self.resolve(&["read", "known"], side, Force::Nothing)
    }

    /// For keys whose every lake row was read: what the ledger knows beyond those is gone.
    pub fn resolve_whole_keys(&self, force: Force) -> Insert {
        self.resolve(&["read"], "_og_change", force)
    }

    /// Whether the ledger alone is too little to write a row from.
    pub fn needs_lake_row(&self) -> bool {
        !self.joins.is_empty() || self.outputs.iter().any(|output| !output.is_remembered)
    }

    fn resolve(&self, sides: &[&str], side: &str, force: Force) -> Insert {
        // The server's planning time grows with steps times columns, so outputs travel as one.
        let outputs = names(self.remembered_columns());
        let packed = format!("tuple({}) AS _og_outputs", sql::list(outputs.iter().map(quoted)));
        let rows = self
            .staged(sides)
            .items(names(self.read_columns()))
            .item(&packed)
            .named("_og_side = 'read'", "_og_is_fresh")
            // A row that was just read outranks the ledger's record of the same version.
            .named("(_og_is_fresh, _og_arrival)", "_og_arrival");
        let columns = names(self.read_columns().into_iter().chain(Self::verdict_columns()));
        let as_change = |rows: Select, change: &str, rest: [&str; 2]| {
            rows.named(sql::text(change), "_og_change").items(&columns).items(rest)
        };
        let both = union([
            as_change(Select::from("_og_judged"), "new", ["_og_is_fresh", "_og_outputs"]),
            as_change(self.staged(&["known"]), "old", ["false AS _og_is_fresh", &packed]),
        ]);
        let mut changes = Select::from(sql::nested(both)).item("*");
        if force == Force::Nothing {
            changes = changes.then(
                "QUALIFY count() OVER (PARTITION BY _og_key, _og_hash, _og_owner, _og_path, _og_applied) = 1",
            );
        }
        let steps = Select::from("_og_changes").with("_og_rows", rows);
        let steps = self.judge(self.place(steps, Reach::Needed(self.staged(sides))));
        let unpacked = (1..=outputs.len()).map(|at| format!("_og_outputs.{at}"));
        let rows =
            steps.with("_og_changes", changes).items([BATCH, side]).items(&columns).items(unpacked);
        let all = ["_og_batch".to_owned(), "_og_side".to_owned()]
            .into_iter()
            .chain(columns)
            .chain(outputs);
        Insert::new(&self.own_table("stage"), all, rows)
    }

    pub fn drop_batch(&self, batch: u64) -> String {
        format!("ALTER TABLE {} DROP PARTITION {batch}", self.own_table("stage"))
    }
}
