//! A table's definition, and its `CREATE` statement.

use std::fmt;

use ontograph_ontology::{Projection, Storage, TableName};

use crate::names::layout::Layout;
use crate::names::mark;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Column {
    pub name: String,
    pub data_type: String,
    pub(crate) default: Option<String>,
    pub(crate) codecs: Vec<String>,
}

impl Column {
    pub(crate) fn new(name: impl Into<String>, data_type: impl Into<String>) -> Self {
        Self { name: name.into(), data_type: data_type.into(), default: None, codecs: Vec::new() }
    }

    pub(crate) fn codec(self, codecs: &str) -> Self {
        Self { codecs: vec![codecs.to_owned()], ..self }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Table {
    pub database: String,
    pub name: String,
    pub columns: Vec<Column>,
    /// On a cluster, the name of its part on each shard. Without one it is not sharded.
    pub shard: Option<String>,
    /// The name in its mark, if it is built under another than it will have.
    pub(crate) final_name: Option<String>,
    /// Indexes and projections, as SQL.
    pub(crate) extras: Vec<String>,
    pub(crate) engine: String,
    pub(crate) partition_by: Option<String>,
    pub(crate) order_by: Vec<String>,
    pub(crate) primary_key: Vec<String>,
    pub(crate) settings: Vec<(&'static str, String)>,
}

impl Table {
    /// A table whose rows are replaced and removed by later stamps.
    pub(crate) fn stamped(database: &str, name: String, mut columns: Vec<Column>) -> Self {
        columns.extend([Column::new("_version", "UInt64"), Column::new("_deleted", "Bool")]);
        Self {
            engine: "ReplacingMergeTree(_version, _deleted)".into(),
            ..Self::plain(database, name, columns)
        }
    }

    pub(crate) fn plain(database: &str, name: String, columns: Vec<Column>) -> Self {
        let engine = "MergeTree".into();
        Self { database: database.into(), name, columns, engine, ..Self::default() }
    }

    /// Makes `FINAL` show its tombstones.
    pub(crate) fn showing_tombstones(self) -> Self {
        Self { engine: "ReplacingMergeTree(_version)".into(), ..self }
    }

    pub(crate) fn sorted_by(self, columns: impl IntoIterator<Item = impl ToString>) -> Self {
        Self { order_by: columns.into_iter().map(|it| it.to_string()).collect(), ..self }
    }

    pub(crate) fn partitioned_by(self, expression: impl Into<String>) -> Self {
        Self { partition_by: Some(expression.into()), ..self }
    }

    pub(crate) fn indexed(mut self, name: &str, column: &str, kind: &str, every: u32) -> Self {
        let (name, column) = (sql::name(name), sql::name(column));
        self.extras.push(format!("INDEX {name} {column} TYPE {kind} GRANULARITY {every}"));
        self
    }

    /// For rows that are dropped soon after they are written, and so are not worth a merge.
    pub(crate) fn fleeting(self) -> Self {
        self.setting("old_parts_lifetime", 1).setting("max_bytes_to_merge_at_max_space_in_pool", 0)
    }

    /// Lets what a run wrote be read without the rest.
    pub(crate) fn indexed_by_stamp(self) -> Self {
        self.indexed("_og_by_stamp", "_version", "minmax", 4)
    }

    pub(crate) fn setting(mut self, name: &'static str, value: impl ToString) -> Self {
        self.settings.retain(|(other, _)| *other != name);
        self.settings.push((name, value.to_string()));
        self
    }

    /// Applies all of an author's `storage` but `partition_by`.
    pub(crate) fn tuned(mut self, storage: &Storage) -> Self {
        for tuning in &storage.columns {
            let found = self.columns.iter_mut().find(|it| it.name == tuning.name.as_str());
            let Some(column) = found else { continue };
            if let Some(data_type) = &tuning.data_type {
                // Our codecs suit only our types.
                (column.data_type, column.codecs) = (data_type.clone(), Vec::new());
            }
            column.default = tuning.default.as_ref().map(|default| default.text().to_owned());
            if !tuning.codecs.is_empty() {
                column.codecs.clone_from(&tuning.codecs);
            }
        }
        for index in &storage.indexes {
            let (column, kind) = (index.column.as_str(), &index.index_type);
            self = self.indexed(&index.name, column, kind, index.granularity);
        }
        self.extras.extend(storage.projections.iter().map(projection));
        self.primary_key = storage.primary_key.iter().flatten().map(ToString::to_string).collect();
        if !storage.projections.is_empty() {
            self = self.setting("deduplicate_merge_projection_mode", "'rebuild'");
        }
        if let Some(granularity) = storage.index_granularity {
            self = self.setting("index_granularity", granularity);
        }
        let is_sorted_by = |column: &&Column| self.order_by.contains(&column.name);
        if self.columns.iter().filter(is_sorted_by).any(|it| it.data_type.contains("Nullable(")) {
            self = self.setting("allow_nullable_key", 1);
        }
        if storage.version_only_engine { self.showing_tombstones() } else { self }
    }

    pub fn column(&self, name: &str) -> Option<&Column> {
        self.columns.iter().find(|column| column.name == name)
    }

    /// Quoted, and with its database.
    pub fn qualified(&self) -> sql::TableRef {
        sql::table(&self.database, &self.name)
    }

    /// Lets a cluster shard it. The name of its parts outlasts a change of its own.
    pub(crate) fn sharded(self, layout: &Layout, kind: &str, name: &str) -> Self {
        Self { shard: Some(layout.own(&format!("shard_{kind}"), name)), ..self }
    }

    pub fn address(&self) -> Address {
        let shard = self.shard.as_ref().map(|shard| sql::table(&self.database, shard));
        Address { table: self.qualified().to_string(), shard: shard.map(String::from) }
    }

    /// Makes it the table that a view reads.
    pub(crate) fn behind_view(self, layout: &Layout, view: &TableName) -> Self {
        Self {
            final_name: Some(layout.published(view)),
            ..self.sharded(layout, "rows", view.as_str())
        }
    }

    /// The clause that marks it as ours.
    pub(crate) fn mark(&self) -> String {
        mark_clause(self.final_name.as_ref().unwrap_or(&self.name))
    }

    /// A table of one column, to hold a comment or to be tried on.
    pub fn small(database: &str, name: &str, engine: &str) -> Self {
        let table = Self::plain(database, name.into(), vec![Column::new("one", "UInt8")]);
        Self {
            engine: engine.into(),
            ..table.sorted_by(engine.ends_with("MergeTree").then_some("one"))
        }
    }

    /// Whether it has `_version` and `_deleted`.
    pub fn is_stamped(&self) -> bool {
        self.column("_deleted").is_some()
    }
}

pub(crate) fn mark_clause(name: &str) -> String {
    format!("\nCOMMENT {}", sql::text(mark::comment(name, "")))
}

fn projection(projection: &Projection) -> String {
    match projection {
        Projection::Reorder { name, order_by } => {
            let order = sql::list(order_by.iter().map(sql::name));
            format!("PROJECTION {} (SELECT * ORDER BY ({order}))", sql::name(name))
        }
        Projection::Aggregate { name, select, group_by } => {
            let [select, groups] =
                [select, group_by].map(|items| sql::list(items.iter().map(|it| it.text())));
            let groups = if groups.is_empty() { groups } else { format!(" GROUP BY {groups}") };
            format!("PROJECTION {} (SELECT {select}{groups})", sql::name(name))
        }
    }
}

/// Its `CREATE` statement on a single server.
impl fmt::Display for Table {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, definition) = (self.qualified(), self.definition());
        write!(formatter, "CREATE TABLE IF NOT EXISTS {name}{definition}{}", self.mark())
    }
}

impl Table {
    /// What follows its name in that statement.
    pub(crate) fn definition(&self) -> String {
        let columns = self.columns.iter().map(|column| {
            let mut line = format!("{} {}", sql::name(&column.name), column.data_type);
            if let Some(default) = &column.default {
                line += &format!(" DEFAULT {default}");
            }
            if !column.codecs.is_empty() {
                line += &format!(" CODEC({})", sql::list(&column.codecs));
            }
            line
        });
        let body = sql::nested(columns.chain(self.extras.clone()).collect::<Vec<_>>().join(",\n"));
        let mut text = format!(" {body}\nENGINE = {}", self.engine);
        if let Some(partition) = &self.partition_by {
            text += &format!("\nPARTITION BY ({partition})");
        }
        for (clause, key) in [("PRIMARY KEY", &self.primary_key), ("ORDER BY", &self.order_by)] {
            if !key.is_empty() {
                text += &format!("\n{clause} ({})", sql::list(key.iter().map(sql::name)));
            }
        }
        if !self.settings.is_empty() {
            let settings = self.settings.iter().map(|(name, value)| format!("{name} = {value}"));
            text += &format!("\nSETTINGS {}", sql::list(settings));
        }
        text
    }
}

/// A table's name, and that of its part on each shard if it is one that gets sharded.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Address {
    pub table: String,
    pub shard: Option<String>,
}
