//! Looks for signs that `target_keys` do not identify a row. A repair would then take one row for
//! another's successor.

use sql::{Query, Select, union};

use super::base::Base;
use super::{CatalogTable, ReinsertProblem, TableRepair, copies, successor};
use crate::bind::{PathRole, Plan};
use crate::emit::moves::preview;
use crate::emit::selection::Blocks;

pub struct KeyCheck {
    /// Selects one `key` that stands for several rows, if there is one.
    pub query: Select,
    /// The table that holds them and the columns in which they differ, unless they are in two.
    within: Option<(String, String)>,
}

impl KeyCheck {
    /// Selects the first `_og_key` of `rows` whose group meets `condition`.
    fn new(rows: Select, condition: &str, within: Option<(String, String)>) -> Self {
        let query = Select::from(rows)
            .named("toValidUTF8(_og_key)", "key")
            .group_by(["_og_key"])
            .having(condition)
            .order_by(["key"])
            .limit(1);
        Self { query, within }
    }

    pub fn refusal(self, repaired: &str, key: String) -> ReinsertProblem {
        match self.within {
            Some((table, columns)) => ReinsertProblem::RepeatedKey { table, key, columns },
            None => ReinsertProblem::SharedKey { table: repaired.into(), key },
        }
    }
}

/// For the keys of the outdated copies. They need no recorded paths and no stage, so that a dry
/// run can ask them too.
pub fn key_checks(
    repair: &TableRepair,
    plan: &Plan,
    has_history: bool,
    blocks: Option<&Blocks>,
) -> Vec<KeyCheck> {
    let sources: Vec<_> = plan.paths.iter().filter(|it| it.role != PathRole::Lookup).collect();
    let owners = Select::from(preview::next_paths(&sources, has_history))
        .named("_og_id", "_og_namespace")
        .named("_og_to", "_og_current");
    let keys = Select::from(copies::outdated(repair, owners, blocks));
    let repeated = repair.bases.iter().filter_map(|base| repeated_key(repair, base, &keys));
    repeated.chain(repeated_copy(repair, &keys)).chain(shared_key(repair, &keys)).collect()
}

/// The sorting columns that tell rows of one key apart: those after the keys, except the path. A
/// column that sorts ahead of the keys only says where a row is, and can change.
fn distinguishing_columns(repair: &TableRepair, table: &CatalogTable) -> String {
    let sorted_by = sql::variables(&table.shape.sorting_key);
    let last = sorted_by.iter().rposition(|(_, name)| repair.keys.contains(name));
    let others = sorted_by.iter().skip(last.map_or(0, |at| at + 1)).map(|(_, name)| name);
    sql::list(others.filter(|name| **name != repair.path).map(sql::name))
}

/// Finds a key with several rows in the repaired table itself, as when that keeps a history of each
/// base row. Rows that the views yield together are carried one by one, and so are safe.
fn repeated_copy(repair: &TableRepair, keys: &Select) -> Option<KeyCheck> {
    let others = distinguishing_columns(repair, &repair.table);
    let stored = (repair.live_rows())
        .named(repair.key_text(|column, _| sql::name(column)), "_og_key")
        .named(format!("CAST({}, 'String')", sql::name(&repair.path)), "_og_path")
        .named(format!("toString(tuple({others}))"), "_og_row")
        .named(format!("toString({})", sql::name(&repair.version)), "_og_version")
        .named(true, "_og_is_stored")
        .filter(repair.has_key_in(keys.clone()));
    let yielded =
        Select::from(current_yields(repair, keys)).items(["_og_yielded", "_og_given_path"]);
    let yielded = yielded.items(["'' AS _og_row", "'' AS _og_version", "false"]);
    let shares_a_path = |rows| format!("countIf({rows}) > uniqExactIf(_og_path, {rows})");
    let (is_stored, is_yielded) = ("_og_is_stored", "NOT _og_is_stored");
    // A repair that was cut short leaves a copy and its successor, at one version.
    let condition = format!(
        "uniqExactIf(_og_row, {is_stored}) > 1 \
         AND (uniqExactIf(_og_version, {is_stored}) > 1 OR {} AND countIf({is_yielded}) > 0) \
         AND NOT ({} OR uniqExactIf({}, {is_yielded}) > 1)",
        shares_a_path(is_stored),
        shares_a_path(is_yielded),
        repair.owner("_og_path"),
    );
    let rows = Select::from(union([stored, yielded])).item("*");
    (!others.is_empty())
        .then(|| KeyCheck::new(rows, &condition, Some((repair.name.clone(), others))))
}

fn current_yields(repair: &TableRepair, keys: &Select) -> Query {
    union(successor::yields(repair, |base| Select::from(base.current(repair, keys))))
}

fn repeated_key(repair: &TableRepair, base: &Base, keys: &Select) -> Option<KeyCheck> {
    let others = distinguishing_columns(repair, &base.table);
    let copies = (base.copies(repair, keys))
        .named(format!("toString(tuple({others}))"), "_og_row")
        .named(format!("NOT ({})", base.marks.tombstone), "_og_is_live");
    let condition = "uniqExactIf(_og_row, _og_is_live) > 1";
    (!others.is_empty())
        .then(|| KeyCheck::new(copies, condition, Some((base.name.1.clone(), others))))
}

fn shared_key(repair: &TableRepair, keys: &Select) -> Option<KeyCheck> {
    repair.bases.get(1)?;
    let rows = Select::from(current_yields(repair, keys)).named("_og_yielded", "_og_key");
    Some(KeyCheck::new(rows.item("_og_base"), "uniqExact(_og_base) > 1", None))
}
