//! Reads the results of an export's queries as they arrive.

use ontograph_warehouse::{Download, Rows, Statement, Warehouse};
use serde::de::DeserializeOwned;
use sql::Node;

use super::error::Error;
use crate::client::Request;
use crate::client::settings::spilling;

const UNKNOWN_IDENTIFIER: u32 = 47;
const UNKNOWN_TABLE: u32 = 60;
const UNKNOWN_DATABASE: u32 = 81;

const ROW_GROUP_BYTES: u64 = 128 << 20;

#[derive(Clone, Copy)]
pub(super) struct Source<'a> {
    pub warehouse: &'a Warehouse,
    pub database: &'a str,
}

impl Source<'_> {
    pub async fn chunks(self, query: impl Node, format: &str) -> Result<Download, Error> {
        let statement = Statement::from(Request::from(query))
            .exact()
            .settings(spilling())
            .tuning("output_format_parquet_row_group_size_bytes", ROW_GROUP_BYTES);
        let started =
            async { self.warehouse.stream(statement, format).await?.started().await }.await;
        started.map_err(|error| match error.code() {
            Some(UNKNOWN_DATABASE) => Error::NoGraph { database: self.database.into() },
            Some(UNKNOWN_TABLE | UNKNOWN_IDENTIFIER) => Error::OtherOntology(error),
            _ => error.into(),
        })
    }

    pub async fn rows(self, query: impl Node) -> Result<Rows, Error> {
        Ok(Rows::new(self.chunks(query, "JSONCompactEachRow").await?))
    }

    /// For a short result.
    pub async fn all<T: DeserializeOwned>(self, query: impl Node) -> Result<Vec<T>, Error> {
        let (mut rows, mut all) = (self.rows(query).await?, Vec::new());
        while let Some(some) = rows.next().await? {
            all.extend(some);
        }
        Ok(all)
    }
}
