//! Tests a guess against the lake's rows, in bounded memory.

use ontograph_planner::emit::draft;
use serde::Deserialize;

use super::table::{Column, Table};
use crate::client::Client;
use crate::error::Error;
use crate::lake::postgres::is_refusal;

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
    pub async fn unreadable(&self, table: &Table) -> Result<Option<Error>, Error> {
        match self.0.execute(draft::any_row(&self.0.databases.lake, &table.name)).await {
            Ok(_) => Ok(None),
            Err(error) if error.is_transient() || is_refusal(&error) => Err(error),
            Err(error) => Ok(Some(error)),
        }
    }

    pub async fn uniqueness(&self, table: &Table, key: &[String]) -> Result<Uniqueness, Error> {
        let (lake, sorted_by) = (&self.0.databases.lake, table.sorted_by());
        let query = draft::uniqueness(lake, &table.name, key, &sorted_by, table.has_copies());
        Ok(self.0.fetch(query).await?.pop().unwrap_or_default())
    }

    pub async fn commonest(&self, table: &Table, column: &Column) -> Result<Vec<String>, Error> {
        self.0
            .fetch_column(draft::commonest(&self.0.databases.lake, &table.name, &column.name))
            .await
    }

    pub async fn overlap(
        &self,
        (table, column): (&Table, &Column),
        (target, key): (&Table, &Column),
        only_if: &Option<(String, String)>,
    ) -> Result<Overlap, Error> {
        let column = (&*table.name, &*column.name, &column.data_type);
        let key = (&*target.name, &*key.name, &key.data_type);
        let condition = only_if.as_ref().map(|(column, value)| draft::equals(column, value));
        let query = draft::overlap(&self.0.databases.lake, column, key, condition);
        Ok(self.0.fetch(query).await?.pop().unwrap_or_default())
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
