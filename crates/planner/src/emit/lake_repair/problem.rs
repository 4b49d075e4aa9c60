//! Why a lake repair is refused.

/// Each names the cause and the fix.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ReinsertProblem {
    #[error(
        "the lake has no table `{0}`; check `name`, `source` and `table` under reinsert_using_change_table"
    )]
    MissingTable(String),
    #[error("`{table}` has no column `{column}`; check `target_keys`, `group_by` and `column`")]
    MissingColumn { table: String, column: String },
    #[error(
        "`{0}` is no ReplacingMergeTree with an integer or a time as its version, so nothing says \
         which of its rows is current; change its engine, or {UNLIST}"
    )]
    NotReplacing(String),
    #[error("`{0}` cannot hold tombstones; it must be a ReplacingMergeTree(version, deleted)")]
    NoTombstones(String),
    #[error(
        "`{table}` is sorted or partitioned by `{column}`, so a row cannot be marked deleted in \
         its place; take that column out of the key"
    )]
    KeyedByDeletion { table: String, column: String },
    #[error(
        "`{table}` is not sorted by `{column}`, so a tombstone at the old path would delete the \
         row; add that column to its sorting key, or {UNLIST}"
    )]
    NotSortedByPath { table: String, column: String },
    #[error("no materialized view on `{base}` fills `{table}`; name the base table with `source`")]
    NoView { base: String, table: String },
    #[error("the ontology has no `settings.hierarchy`, so nothing says which path is current")]
    NoHierarchy,
    #[error(
        "the view `{view}` reads `{table}`, which this user cannot see; grant SELECT on it, or \
         {UNLIST}"
    )]
    HiddenBase { view: String, table: String },
    #[error(
        "the view `{view}` reads `{table}`, which keeps no rows to derive a moved one from; let a \
         view copy them unchanged into a ReplacingMergeTree, or {UNLIST}"
    )]
    KeepsNoRows { view: String, table: String },
    #[error(
        "what the view `{view}` yields for a row depends on the rows that are inserted with it, \
         because of {cause}; rewrite the view without that, or {UNLIST}"
    )]
    DependsOnBlock { view: String, cause: String },
    #[error(
        "the view `{view}` does not pass `{key}` on unchanged from its base table, so a row cannot \
         be traced to its base row; give `target_keys` that it does pass on"
    )]
    KeyChanged { view: String, key: String },
    #[error(
        "the view `{view}` yields no `{column}`, so it cannot say where a row belongs; check \
         `column`, or let the view select it"
    )]
    YieldsNoPath { view: String, column: String },
    #[error("the query of the view `{view}` cannot be run again: {reason}; mend it, or {UNLIST}")]
    CannotRun { view: String, reason: String },
    #[error(
        "the view `{view}` reads `{table}`, and would take a repair's rows and tombstones for new \
         data; let it read the base table, make it a refreshable view, or {UNLIST}"
    )]
    FiresView { view: String, table: String },
    #[error(
        "two base tables of `{table}` both yield the key {key}, so nothing says whose row a copy \
         is; give `target_keys` that tell their rows apart, or {UNLIST}"
    )]
    SharedKey { table: String, key: String },
    #[error(
        "`{table}` has several rows with the key {key}, which differ in {columns}; give \
         `target_keys` that tell its rows apart"
    )]
    RepeatedKey { table: String, key: String, columns: String },
    #[error(
        "`{table}` is listed twice, with different `target_keys` or `column`; give the same each \
         time"
    )]
    ListedTwice { table: String },
}

const UNLIST: &str = "take the repaired table out of `materialized_views_to_refresh`";
