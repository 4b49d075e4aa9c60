//! A table's definition, and its `CREATE` statement.

use std::fmt;

use ontograph_ontology::{Projection, Storage, TableName};
use sql::{Command, Relation, Select, TableDefinition, TableRef};

use crate::names::layout::{Layout, Own};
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

    pub(crate) fn definition(&self) -> String {
        let mut line = format!("{} {}", sql::name(&self.name), self.data_type);
        line.extend(self.default.iter().map(|default| format!(" DEFAULT {default}")));
        if !self.codecs.is_empty() {
            line += &format!(" CODEC{}", sql::tuple(&self.codecs));
        }
        line
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Table {
    pub database: String,
    pub name: String,
    pub columns: Vec<Column>,
    /// On a cluster, the name of its part on each shard. Without one it is not sharded.
    pub shard: Option<String>,
    /// The name that it will have once it is published. Its mark holds that name.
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
    pub(crate) fn short_lived(self) -> Self {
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
    pub fn qualified(&self) -> TableRef {
        sql::table(&self.database, &self.name)
    }

    /// Lets a cluster shard it. The name of its parts stays the same when the table is renamed.
    pub(crate) fn sharded(self, layout: &Layout, kind: Own, name: &str) -> Self {
        Self { shard: Some(layout.shard(kind, name)), ..self }
    }

    pub fn address(&self) -> Address {
        let shard = self.shard.as_ref().map(|shard| sql::table(&self.database, shard));
        Address { table: self.qualified(), shard }
    }

    /// Makes it the table that a view reads.
    pub(crate) fn behind_view(self, layout: &Layout, view: &TableName) -> Self {
        Self {
            final_name: Some(layout.published(view)),
            ..self.sharded(layout, Own::Rows, view.as_str())
        }
    }

    /// Its rows as readers see them.
    pub(crate) fn live_rows(&self) -> Select {
        Select::from(Relation::merged(self.qualified())).filter("NOT _deleted")
    }

    /// Of a node table: the live rows whose id is the `id` of one of `rows`, and perhaps others. `FINAL`
    /// then merges only those. Comparing the ids' low bits bounds the memory.
    pub(crate) fn live_rows_of(&self, rows: Select, id: &str) -> Select {
        let low = |id: &str| format!("toUInt32(bitAnd({id}, {}))", (1 << 23) - 1);
        self.live_rows().filter_early(sql::global_in(low("id"), rows.item(low(id))))
    }

    pub(crate) fn definition(&self) -> TableDefinition {
        let columns = self.columns.iter().map(Column::definition);
        let key =
            |names: &[String]| (!names.is_empty()).then(|| sql::tuple(names.iter().map(sql::name)));
        TableDefinition {
            like: None,
            elements: columns.chain(self.extras.clone()).collect(),
            engine: Some(self.engine.clone()),
            partition_by: self.partition_by.clone(),
            primary_key: key(&self.primary_key),
            order_by: key(&self.order_by),
            settings: self.settings.clone(),
        }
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

/// Its `CREATE` statement on a single server.
impl fmt::Display for Table {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let comment = mark::comment(self.final_name.as_ref().unwrap_or(&self.name), "");
        let (table, definition) = (self.qualified(), Box::new(self.definition()));
        Command::CreateTable { table, definition, comment, must_be_new: false }.fmt(formatter)
    }
}

fn projection(projection: &Projection) -> String {
    let (name, query) = match projection {
        Projection::Reorder { name, order_by } => {
            let key = sql::tuple(order_by.iter().map(sql::name));
            (name, Select::constant().item("*").order_by([key]))
        }
        Projection::Aggregate { name, select, group_by } => {
            let [select, groups] = [select, group_by].map(|it| it.iter().map(|it| it.text()));
            (name, Select::constant().items(select).group_by(groups))
        }
    };
    format!("PROJECTION {} ({})", sql::name(name), sql::on_one_line(&query.to_string()))
}

/// A table's name, and that of its part on each shard if it is one that gets sharded.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Address {
    pub table: TableRef,
    pub shard: Option<TableRef>,
}

impl From<TableRef> for Address {
    fn from(table: TableRef) -> Self {
        Self { table, shard: None }
    }
}
