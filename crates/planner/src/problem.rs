//! Why a part of the ontology does not fit the lake.

use ontograph_ontology::{Code, Location};

use crate::lake::Ambiguity;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{location}: {cause}")]
pub struct Problem {
    pub location: Location,
    pub cause: Cause,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Cause {
    #[error(
        "the lake `{database}` has no table `{table}`; {}{}",
        suggestion(.nearest),
        supply(*.is_postgres)
    )]
    MissingTable { database: String, table: String, nearest: Option<String>, is_postgres: bool },
    #[error("the lake `{database}` has no table `{table}`, which is optional and is skipped")]
    SkippedTable { database: String, table: String, is_postgres: bool },
    #[error(
        "the lake `{database}` has no table of the domain `{domain}`, which is optional and is skipped"
    )]
    SkippedDomain { database: String, domain: String },
    #[error("the table `{table}` has no {}", read_as_null(.columns))]
    SkippedColumns { table: String, columns: Vec<String> },
    #[error(
        "the table `{table}` has no column `{column}`; {}add it to the lake, or change the ontology",
        suggestion(.nearest)
    )]
    MissingColumn { table: String, column: String, nearest: Option<String> },
    #[error("`{table}` has the engine {engine}, which keeps no rows{}", instead(.destinations))]
    KeepsNoRows { table: String, engine: String, destinations: Vec<String> },
    #[error(
        "`{table}` may keep several versions of a row, and nothing says which of its rows are copies of one another; \
         give the columns of its primary key as `key`"
    )]
    NoKey { table: String },
    #[error(
        "the versions of a row of `{table}` may share their `id`, or only their sorting key; \
         say which with `key: id` or `key: [{sorted_by}]`"
    )]
    TwoKeys { table: String, sorted_by: String },
    #[error(
        "`{table}` may keep every version that {replicator} writes, and a query cannot tell which is current; \
         name a view that shows only its current rows, or let it lead `from` and give the query its `version` and `deleted`"
    )]
    QueryOverVersions { table: String, replicator: &'static str },
    #[error(
        "`IN {table}` would read that table's older versions and tombstones; write `IN (SELECT * FROM {table})`"
    )]
    InWholeTable { table: String },
    #[error(
        "`merge(…)` does not say which tables it reads, so a query cannot leave out their tombstones; \
         create a `Merge` table in the lake and name that, or use `UNION ALL`"
    )]
    MergeFunction,
    #[error("the tables behind `{table}` {ambiguity}")]
    AmbiguousFront { table: String, ambiguity: Ambiguity },
    #[error(
        "`{word}` looks beyond one row, or makes several of it, and an expression is computed for each row alone; \
         use it in a view or a `type: query`"
    )]
    SpansRows { word: String },
    #[error(
        "this calls an aggregate function, and an expression is computed for each row alone; \
         use it in a rollup or a `type: query`, or on an array with `arrayReduce`"
    )]
    Aggregates,
    #[error(transparent)]
    WrongType(Box<WrongType>),
    #[error(
        "`{value}` of `{table}` has {found} digits after the point, and its `scale` keeps {scale}; \
         set `scale: {found}`, or cut the digits off with `toDecimal128(…, {scale})` in an `expr`"
    )]
    Scale { table: String, value: String, found: u8, scale: u8 },
    #[error(
        "`{value}` of `{table}` holds dates like 03/04/2026, which can be read in two ways; \
         set the `format` of the property, such as \"%d/%m/%Y\" or \"%m/%d/%Y\""
    )]
    AmbiguousDate { table: String, value: String },
    #[error(
        "a query's columns cannot be guessed; load `{table}` and its other tables to see its SQL"
    )]
    Unguessable { table: String },
    #[error("ClickHouse cannot run this on `{table}`: {reason}")]
    Refused { table: String, reason: String },
    #[error(
        "`{table}` has no `traversal_path`, so its rows stay at `0/`; add `path_from`, or set `scope: global`"
    )]
    NoPath { table: String },
    #[error("this names {given} column(s), but the key of `{node}` has {needed}; list them all")]
    KeyWidth { node: String, given: usize, needed: usize },
    #[error(
        "this source's `id` is of another kind than that of an earlier source of `{node}`, so no reference could find both; \
         make all of them integers, or all text with as many columns, as with `id: {{ expr: toString(id) }}` under `properties`"
    )]
    UnlikeKeys { node: String },
    #[error(
        "this `id` is stored as a hash, so as the `tenant_column` it would name no tenant; \
         add a property with the key as its `source`, and name that"
    )]
    HashedTenant,
    #[error(
        "`{column}` is {found}, and its text is never {value:?}; write {spelling} in `as_mapping`"
    )]
    NeverSelected { column: Box<str>, found: Box<str>, value: Box<str>, spelling: &'static str },
    #[error("the query gives no column `{column}`; {}add it to its `select`", suggestion(.nearest))]
    Unselected { column: String, nearest: Option<String> },
    #[error("an edge table can be partitioned only by the columns that identify an edge")]
    EdgePartition,
    #[error("it needs `{0}`, which cannot be indexed")]
    Needs(String),
    /// Goes away once the plan's questions are answered.
    #[error("its type is known only to ClickHouse")]
    Unanswered,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("`{value}` of `{table}` is {found}, but {needed} is needed; {fix}")]
pub struct WrongType {
    pub(crate) table: String,
    pub(crate) value: String,
    pub(crate) found: String,
    pub(crate) needed: String,
    pub(crate) fix: &'static str,
}

impl Cause {
    /// Its code, if it is only a warning.
    pub(crate) fn warning_code(&self) -> Option<Code> {
        match self {
            Self::SkippedTable { .. } | Self::SkippedDomain { .. } => Some(Code::MissingTable),
            Self::SkippedColumns { .. } => Some(Code::MissingColumn),
            Self::NeverSelected { .. } => Some(Code::UnusedKey),
            Self::NoPath { .. } => Some(Code::NoPath),
            _ => None,
        }
    }

    pub(crate) fn at(self, location: &Location) -> Problem {
        Problem { location: location.clone(), cause: self }
    }
}

fn instead(destinations: &[String]) -> String {
    let names: Vec<_> = destinations.iter().map(|name| format!("`{name}`")).collect();
    match names.as_slice() {
        [] => ", and no view passes them on; name a table that keeps them".into(),
        [only] => format!("; its views fill {only}, so name that table"),
        _ => format!("; its views fill {}, so name one of those", names.join(" and ")),
    }
}

fn read_as_null(columns: &[String]) -> String {
    match columns {
        [only] => format!("column `{only}`, which is optional and reads as NULL"),
        _ => format!("columns `{}`, which are optional and read as NULL", columns.join("`, `")),
    }
}

fn supply(is_postgres: bool) -> &'static str {
    match is_postgres {
        true => "create it in PostgreSQL, check `schema` in `postgres_url`, or change the ontology",
        false => "load it, grant SELECT on it, or check --source-database",
    }
}

fn suggestion(nearest: &Option<String>) -> String {
    nearest.as_ref().map(|name| format!("did you mean `{name}`? If not, ")).unwrap_or_default()
}
