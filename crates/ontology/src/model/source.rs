//! Lake tables, and how to tell which of their rows are current.

use std::time::Duration;

use crate::{ColumnName, Expression, Located, Origin, TableName};

#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Source {
    /// For a query, the first of its tables.
    pub table: Located<TableName>,
    /// The tables to read in its place, in order, where it is missing or keeps no rows.
    pub fallbacks: Vec<Located<TableName>>,
    pub query: Option<SourceQuery>,
    /// A missing table is skipped with a warning.
    pub optional: bool,
    /// Each reads as NULL where the table lacks it.
    pub optional_columns: Vec<Located<ColumnName>>,
    pub scope: Scope,
    /// The table's sorting key, where the author or the settings give it.
    pub order_by: Option<Vec<Located<ColumnName>>>,
    /// A row's identity, where the author gives it.
    pub key: Option<Vec<Located<ColumnName>>>,
    /// `None` where neither the author nor a preset gives a version.
    pub replication: Option<Replication>,
    pub deleted: Option<Located<Expression>>,
    pub recognition: Recognition,
    pub filter: Option<Located<Expression>>,
    pub path_from: Option<PathFrom>,
}

impl Source {
    /// Its table, then its fallbacks.
    pub fn tables(&self) -> impl Iterator<Item = &Located<TableName>> {
        std::iter::once(&self.table).chain(&self.fallbacks)
    }
}

/// An author's SQL in place of a table. Its parts are balanced, hold no comments, and may use
/// `{traversal_path:String}`.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct SourceQuery {
    pub select: Located<String>,
    pub from: Located<String>,
    pub traversal_path_filter: Option<Located<Expression>>,
    /// The lake tables that it reads, each once, those of `from` first. Never empty.
    pub tables: Vec<Located<TableName>>,
    pub defaults: SourceDefaults,
}

/// The settings' defaults, which apply to each table that a query reads. The query's own `version`
/// and `deleted` apply to its result.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct SourceDefaults {
    pub version: Option<Located<Expression>>,
    pub deleted: Option<Located<Expression>>,
    pub recognition: Recognition,
}

impl SourceDefaults {
    /// The replication of a table whose watermark is its version.
    pub fn replication(&self) -> Option<Replication> {
        let version = self.version.clone()?;
        Some(Replication { watermark: version.clone(), version, preferred_watermark: None })
    }
}

/// What we may infer from the columns that a replicator has added to a table.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Recognition {
    Off,
    /// The version, unless the author gives one, and further tombstones.
    Any,
    /// Only how this table spells the preset's `deleted`.
    PresetsDeletion,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    Namespaced,
    Global,
}

#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Replication {
    /// Which copy of a row wins.
    pub version: Located<Expression>,
    /// When a copy arrived.
    pub watermark: Located<Expression>,
    /// A column that takes the place of `watermark` in the tables that have it.
    pub preferred_watermark: Option<ColumnName>,
}

/// Where a row without a usable path finds one.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct PathFrom {
    /// The id to look up: a column or an expression.
    pub id: Origin,
    /// The hierarchy's table, or another with the same column names.
    pub table: Hierarchy,
}

/// A table that gives each id its current path.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Hierarchy {
    pub table: Located<TableName>,
    pub id: ColumnName,
    pub path: ColumnName,
    pub version: ColumnName,
    pub deleted: ColumnName,
    /// A history of paths that the lake already keeps.
    pub change_table: Option<Located<TableName>>,
    /// A path's first segment is an organization's id, and never a namespace's.
    pub starts_with_organization: bool,
}

/// A table that lists the namespaces to index.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Enrolment {
    pub source: Source,
    /// The column that holds a namespace's id.
    pub id: Located<ColumnName>,
    /// How long after it has left a namespace is erased.
    pub grace: Duration,
}
