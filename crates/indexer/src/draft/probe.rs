//! Tests a guess against the lake's rows, in bounded memory.

use ontograph_planner::Class;
use serde::Deserialize;

use super::table::{Column, Table};
use crate::client::Client;
use crate::error::Error;

const SAMPLED_ROWS: u64 = 1_000_000;
const SAMPLED_VALUES: u64 = 10_000;
/// What a replicator writes for a NULL when the column cannot hold one.
const ZEROS: &str = "('0', '', '00000000-0000-0000-0000-000000000000')";

pub(super) struct Probe<'a>(pub &'a Client);

#[derive(Debug, Clone, Copy, Default, Deserialize)]
pub(super) struct Uniqueness {
    #[serde(rename = "_og_rows")]
    pub rows: u64,
    #[serde(rename = "_og_keys")]
    pub keys: u64,
}

/// Counts of different values: those of a column, and those that are keys of the other table.
#[derive(Debug, Clone, Copy, Default, Deserialize)]
pub(super) struct Overlap {
    #[serde(rename = "_og_values")]
    pub values: u64,
    #[serde(rename = "_og_found")]
    pub found: u64,
    #[serde(rename = "_og_zeros")]
    pub zeros: u64,
    #[serde(rename = "_og_zeros_found")]
    pub zeros_found: u64,
}

impl Probe<'_> {
    /// Why a table's rows cannot be read, as when the user lacks a grant.
    pub async fn unreadable(&self, table: &Table) -> Result<Option<String>, Error> {
        match self.0.execute(format!("SELECT * FROM {} LIMIT 1", self.table(table))).await {
            Ok(_) => Ok(None),
            Err(error) if error.is_transient() => Err(error),
            Err(error) => Ok(Some(format!("it cannot be read: {error}"))),
        }
    }

    pub async fn uniqueness(&self, table: &Table, key: &[String]) -> Result<Uniqueness, Error> {
        let mut read = key.to_vec();
        read.extend(table.sorted_by().into_iter().filter(|it| !key.contains(it)));
        let present: Vec<_> =
            key.iter().map(|it| format!("isNotNull({})", sql::name(it))).collect();
        let [key, read] = [key, &read].map(|names| sql::list(names.iter().map(sql::name)));
        let rows =
            if table.has_copies() { format!("uniqExact(tuple({read}))") } else { "count()".into() };
        let query = format!(
            "SELECT {rows} AS _og_rows, uniqExactIf(tuple({key}), {}) AS _og_keys \
             FROM (SELECT {read} FROM {} LIMIT {SAMPLED_ROWS})",
            present.join(" AND "),
            self.table(table),
        );
        Ok(self.0.fetch(query).await?.pop().unwrap_or_default())
    }

    pub async fn overlap(
        &self,
        (table, column): (&Table, &Column),
        (target, key): (&Table, &Column),
    ) -> Result<Overlap, Error> {
        let name = sql::name(&column.name);
        let item = if column.is_list() { format!("arrayJoin({name})") } else { name };
        // As the indexer does, which brings a reference to its key's type.
        let text = "toString(assumeNotNull(_og_item))";
        let value = match key.data_type.class {
            Class::Integer => format!("ifNull(toString(toInt256OrNull(trimBoth({text}))), {text})"),
            Class::Uuid => format!("lower({text})"),
            _ => text.into(),
        };
        let query = format!(
            "WITH _og_sample AS (
                SELECT DISTINCT {value} AS _og_value
                FROM (SELECT {item} AS _og_item FROM {source} LIMIT {SAMPLED_ROWS})
                WHERE isNotNull(_og_item)
                ORDER BY _og_value IN {ZEROS} DESC, cityHash64(_og_value) LIMIT {SAMPLED_VALUES}
            )
            SELECT _og_values, _og_zeros, _og_found, _og_zeros_found
            FROM (
                SELECT countIf(_og_value NOT IN {ZEROS}) AS _og_values,
                       countIf(_og_value IN {ZEROS}) AS _og_zeros
                FROM _og_sample
            ) AS _og_near
            CROSS JOIN (
                SELECT uniqExactIf(_og_key, _og_key NOT IN {ZEROS}) AS _og_found,
                       uniqExactIf(_og_key, _og_key IN {ZEROS}) AS _og_zeros_found
                FROM (SELECT toString(assumeNotNull({key})) AS _og_key FROM {target} WHERE isNotNull({key}))
                WHERE _og_key IN (SELECT _og_value FROM _og_sample)
            ) AS _og_far",
            source = self.table(table),
            target = self.table(target),
            key = sql::name(&key.name),
        );
        Ok(self.0.fetch(query).await?.pop().unwrap_or_default())
    }

    fn table(&self, table: &Table) -> String {
        sql::table(&self.0.databases.lake, &table.name).to_string()
    }
}

impl Uniqueness {
    pub fn holds(self) -> bool {
        self.rows == self.keys
    }

    pub fn evidence(self) -> String {
        match self {
            Self { rows: 0, .. } => "there are no rows to confirm it".into(),
            Self { rows, keys } if rows == keys => format!("it is unique in the {rows} rows read"),
            Self { rows, keys } => format!("but the {rows} rows read have only {keys} values"),
        }
    }
}
