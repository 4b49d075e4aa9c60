//! Repairs a lake table that a materialized view fills: the base rows are inserted again, so that
//! the view writes them at their current path, and the old copies are tombstoned.
//!
//! The work is read from the table itself each time, so a repair that was cut short needs no record.

use super::Blocks;
use super::paths::{normalized, owner_in};
use crate::Plan;
use crate::lake::{Lake, LakeTable, Merging};
use crate::schema::{Column, Table};
use crate::sql::{self, Insert, Select};

/// Why a table cannot be repaired. Each names the cause and the fix.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ReinsertProblem {
    #[error(
        "the lake has no table `{0}`; check `name`, `source` and `table` under reinsert_using_change_table"
    )]
    MissingTable(String),
    #[error("`{table}` has no column `{column}`; check `target_keys`, `group_by` and `column`")]
    MissingColumn { table: String, column: String },
    #[error("`{0}` is no ReplacingMergeTree, so a row that is inserted again would be there twice")]
    NotReplacing(String),
    #[error("`{0}` cannot hold tombstones; it must be a ReplacingMergeTree(version, deleted)")]
    NoTombstones(String),
    #[error(
        "`{table}` is not sorted by `{column}`, so a tombstone at the old path would delete the row"
    )]
    NotSortedByPath { table: String, column: String },
    #[error("no materialized view on `{base}` fills `{table}`; name the base table with `source`")]
    NoView { base: String, table: String },
    #[error("the ontology has no `settings.hierarchy`, so nothing says which path is current")]
    NoHierarchy,
}

#[derive(Debug, Clone)]
pub struct Reinsertion {
    table: String,
    base: String,
    /// The view's query.
    view: String,
    keys: Vec<String>,
    path: String,
    version: String,
    deleted: String,
    table_columns: Vec<String>,
    base_columns: Vec<String>,
    base_version: Option<String>,
    starts_with_organization: bool,
    history: crate::History,
    /// Holds the old copies, and where each is to go.
    pub stage: Table,
}

/// The names in a repair, unquoted.
#[derive(Debug, Clone, Copy)]
pub struct ReinsertNames<'a> {
    pub table: &'a str,
    pub base: &'a str,
    pub keys: &'a [String],
    pub path: &'a str,
}

fn with_columns<'a>(
    lake: &'a Lake,
    table: &str,
    columns: &[&str],
) -> Result<&'a LakeTable, ReinsertProblem> {
    let found =
        lake.tables.get(table).ok_or_else(|| ReinsertProblem::MissingTable(table.into()))?;
    match columns.iter().find(|column| !found.columns.contains_key(**column)) {
        Some(column) => {
            Err(ReinsertProblem::MissingColumn { table: table.into(), column: (*column).into() })
        }
        None => Ok(found),
    }
}

impl Reinsertion {
    /// `view` is the query of the view from the base to the table, if there is one. `insertable`
    /// gives a table's columns without the computed ones.
    pub fn new(
        lake: &Lake,
        plan: &Plan,
        names: ReinsertNames<'_>,
        view: Option<&str>,
        insertable: impl Fn(&str) -> Vec<String>,
    ) -> Result<Self, ReinsertProblem> {
        let keys: Vec<_> = names.keys.iter().map(String::as_str).collect();
        let table = with_columns(lake, names.table, &[&keys[..], &[names.path]].concat())?;
        let base = with_columns(lake, names.base, &keys)?;
        if base.merging() != Merging::Replaces {
            return Err(ReinsertProblem::NotReplacing(names.base.into()));
        }
        let mut engine = table.replacing_columns().into_iter();
        let version = engine.next();
        let deleted = engine
            .next()
            .or_else(|| table.columns.contains_key("deleted").then(|| "deleted".into()));
        let (version, deleted) = version
            .zip(deleted)
            .ok_or_else(|| ReinsertProblem::NoTombstones(names.table.into()))?;
        if sql::split_list(&table.sorting_key)
            .into_iter()
            .all(|item| sql::unquote(item) != names.path)
        {
            return Err(ReinsertProblem::NotSortedByPath {
                table: names.table.into(),
                column: names.path.into(),
            });
        }
        let no_view =
            || ReinsertProblem::NoView { base: names.base.into(), table: names.table.into() };

        let type_of =
            |name: &str| table.columns.get(name).map(ToString::to_string).unwrap_or_default();
        let columns = vec![
            Column::new("_og_chunk", "UInt64"),
            Column::new(
                "_og_key",
                format!("Tuple({})", sql::list(keys.iter().map(|key| type_of(key)))),
            ),
            Column::new("_og_from", "String"),
            Column::new("_og_version", type_of(&version)),
            Column::new("_og_to", "Nullable(String)"),
        ];
        Ok(Self {
            table: sql::table(&lake.database, names.table),
            base: sql::table(&lake.database, names.base),
            view: view.ok_or_else(no_view)?.to_owned(),
            keys: keys.iter().map(sql::name).collect(),
            path: sql::name(names.path),
            version: sql::name(version),
            deleted: sql::name(deleted),
            table_columns: insertable(names.table),
            base_columns: insertable(names.base),
            base_version: base.replacing_columns().first().map(sql::name),
            starts_with_organization: plan.starts_with_organization(),
            history: plan.history.clone(),
            stage: Table::plain(
                &plan.layout.database,
                format!("ontograph_repair_{}", names.table),
                columns,
            )
            .sorted_by(["_og_chunk"]),
        })
    }

    fn owner(&self, path: &str) -> String {
        owner_in(path, self.starts_with_organization)
    }

    fn live_rows(&self) -> Select {
        Select::from(format!("{} FINAL", self.table)).filter(format!("NOT {}", self.deleted))
    }

    fn key(&self) -> String {
        format!("tuple({})", sql::list(&self.keys))
    }

    /// Tests the key's columns against the tuples in `_og_key`, in a form that an index can serve.
    fn has_key_in(&self, rows: Select) -> String {
        let members = (1..=self.keys.len()).map(|at| format!("_og_key.{at}"));
        format!("({}) IN {}", sql::list(&self.keys), sql::nested(rows.items(members)))
    }

    /// The `_og_rows` that are live under each path, `_og_from`.
    pub fn rows_by_path(&self) -> String {
        let rows =
            self.live_rows().named(normalized(&self.path), "_og_from").named("count()", "_og_rows");
        rows.then("GROUP BY _og_from").to_string()
    }

    /// Stages each live copy whose path is not its owner's current one, or has no owner, with the
    /// path that the view would give it now: NULL if its base row is gone. Only paths that occur
    /// in `blocks` are looked at.
    pub fn stage_outdated(&self, blocks: Option<&Blocks>, lanes: u64) -> Insert {
        let stored = Select::from(&self.table)
            .item(format!("DISTINCT {} AS _og_at", self.path))
            .filters(blocks.iter().flat_map(|blocks| blocks.conditions()));
        let owners = self.history.namespaces(None);
        let outdated = Select::from(format!("{} AS _og_stored", sql::nested(stored)))
            .item("_og_at")
            .join(format!(
                "LEFT JOIN {} AS _og_owners ON {} = _og_namespace",
                sql::nested(owners),
                self.owner("_og_at")
            ))
            .filter(format!(
                "({} = 0 OR _og_current != '' AND _og_current != {})",
                self.owner("_og_at"),
                normalized("_og_at")
            ));
        let copies = self
            .live_rows()
            .named(self.key(), "_og_key")
            .named(&self.path, "_og_from")
            .named(&self.version, "_og_version")
            .filter(format!("{} IN {}", self.path, sql::nested(outdated)));
        let current = Select::from(sql::nested(&self.view)).item("*").then("SETTINGS final = 1");
        let written = Select::from(sql::nested(current))
            .named(self.key(), "_og_written")
            .named(format!("if({}, NULL, CAST({}, 'String'))", self.deleted, self.path), "_og_to")
            .filter(self.has_key_in(Select::from("_og_copies")))
            .then(format!("ORDER BY {} DESC", self.version))
            .then("LIMIT 1 BY _og_written");
        let lane = format!("cityHash64({}) % {lanes}", self.owner("_og_from"));
        let position = format!("row_number() OVER (PARTITION BY {lane} ORDER BY _og_from) - 1");
        let query = Select::from("_og_copies")
            .with("_og_copies", copies)
            .item(format!("{lane} + {lanes} * intDiv({position}, {{chunk_rows:UInt64}})"))
            .items(["_og_key", "_og_from", "_og_version", "_og_to"])
            .join(format!(
                "LEFT JOIN {} AS _og_view ON _og_key = _og_written",
                sql::nested(written)
            ))
            // A row that has no owner, and that the view still cannot place, is where it belongs.
            .filter(format!(
                "({} != 0 OR _og_to IS NULL OR _og_to != _og_from)",
                self.owner("_og_from")
            ));
        Insert::new(&self.stage.qualified(), self.stage.columns.iter().map(|it| &it.name), query)
            .reading_lake()
    }

    /// Each chunk's `number`, and how many copies the view has `moving`, or would leave `stuck`.
    pub fn chunks(&self) -> String {
        Select::from(self.stage.qualified())
            .items([
                "_og_chunk AS number",
                "countIf(ifNull(_og_to != _og_from, false)) AS moving",
                "countIf(ifNull(_og_to = _og_from, false)) AS stuck",
            ])
            .then("GROUP BY number")
            .then("ORDER BY number")
            .to_string()
    }

    fn staged(&self) -> Select {
        Select::from(self.stage.qualified()).filter("_og_chunk = {chunk:UInt64}")
    }

    /// At the row's own version, so that a newer replicated row always wins.
    pub fn reinsert(&self) -> Insert {
        let mut rows = Select::from(format!("{} FINAL", self.base))
            .items(self.base_columns.iter().map(sql::name))
            .filter(self.has_key_in(self.staged().filter("_og_to != _og_from")));
        if let Some(version) = &self.base_version {
            rows = rows
                .then(format!("ORDER BY {version} DESC"))
                .then(format!("LIMIT 1 BY {}", sql::list(&self.keys)));
        }
        Insert::new(&self.base, &self.base_columns, rows).writing_lake()
    }

    /// At the copy's own version, so that a move back outranks it. A copy goes only once its row is
    /// live at the new path, or is gone from the base table.
    pub fn tombstone(&self) -> Insert {
        let at = |rows: Select, column: &str| {
            format!("{} IN {}", self.path, sql::nested(rows.item(column)))
        };
        let arrived = self
            .live_rows()
            .items([self.key(), format!("CAST({}, 'String')", self.path)])
            .filter(at(self.staged().filter("_og_to IS NOT NULL"), "assumeNotNull(_og_to)"))
            .filter(self.has_key_in(self.staged()));
        let left = self.staged().items(["_og_key", "_og_from", "_og_version"]).filter(format!(
            "(_og_to IS NULL OR _og_to != _og_from AND (_og_key, ifNull(_og_to, '')) IN {})",
            sql::nested(arrived)
        ));
        let values = self.table_columns.iter().map(sql::name);
        let values = values
            .map(|name| if name == self.deleted { "true AS _og_gone".to_owned() } else { name });
        let rows =
            self.live_rows().items(values).filter(at(self.staged(), "_og_from")).filter(format!(
                "({}, CAST({}, 'String'), {}) IN {}",
                self.key(),
                self.path,
                self.version,
                sql::nested(left)
            ));
        Insert::new(&self.table, &self.table_columns, rows).writing_lake()
    }
}

/// Marks the outdated entries of the lake's own change table as done.
pub enum MarkDone {
    Insert(Insert),
    /// For a table whose rows no insert can replace: the query for `count`, and the mutation.
    Update {
        count: String,
        update: String,
    },
}

impl MarkDone {
    /// `None` if the table has no `deleted` column.
    pub fn new(
        lake: &Lake,
        history: &crate::History,
        table: &str,
        [namespace, path]: [&str; 2],
        insertable: &[String],
    ) -> Result<Option<Self>, ReinsertProblem> {
        let shape = with_columns(lake, table, &[namespace, path])?;
        if !shape.columns.contains_key("deleted") {
            return Ok(None);
        }
        let (table, namespace) = (sql::table(&lake.database, table), sql::name(namespace));
        let current = sql::nested(history.namespaces(None));
        let is_done = format!(
            "NOT deleted AND toInt64({namespace}) IN (SELECT _og_namespace FROM {current}) \
             AND (toInt64({namespace}), {}) NOT IN {current}",
            normalized(&sql::name(path)),
        );
        if shape.merging() != Merging::Replaces {
            let count = format!("SELECT count() AS count FROM {table} WHERE {is_done}");
            return Ok(Some(Self::Update {
                count,
                update: format!("ALTER TABLE {table} UPDATE deleted = true WHERE {is_done}"),
            }));
        }
        let values = insertable
            .iter()
            .map(|it| if it == "deleted" { "true AS _og_done".into() } else { sql::name(it) });
        let rows = Select::from(format!("{table} FINAL")).items(values).filter(is_done);
        Ok(Some(Self::Insert(Insert::new(&table, insertable, rows).writing_lake())))
    }
}
