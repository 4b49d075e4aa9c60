//! Reads the results of an export's queries as they arrive.

use bytes::Bytes;

use ontograph_warehouse::{Download, Statement, Warehouse};
use serde::de::DeserializeOwned;

use super::error::{Error, unexpected_rows};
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

pub(super) struct Chunks {
    first: Option<Bytes>,
    rest: Download,
}

pub(super) struct Rows {
    chunks: Chunks,
    /// The start of a row whose end has not come.
    pending: Vec<u8>,
}

impl Source<'_> {
    pub async fn chunks(self, query: &str, format: &str) -> Result<Chunks, Error> {
        let statement = Statement::new(query)
            .exact()
            .settings(spilling())
            .tuning("output_format_parquet_row_group_size_bytes", ROW_GROUP_BYTES);
        let started: Result<_, ontograph_warehouse::Error> = async {
            let mut rest = self.warehouse.stream(statement, format).await?;
            Ok(Chunks { first: rest.next().await?, rest })
        }
        .await;
        started.map_err(|error| match error.code() {
            Some(UNKNOWN_DATABASE) => Error::NoGraph { database: self.database.into() },
            Some(UNKNOWN_TABLE | UNKNOWN_IDENTIFIER) => Error::OtherOntology(error),
            _ => error.into(),
        })
    }

    pub async fn rows(self, query: &str) -> Result<Rows, Error> {
        Ok(Rows { chunks: self.chunks(query, "JSONCompactEachRow").await?, pending: Vec::new() })
    }

    /// For a short result.
    pub async fn all<T: DeserializeOwned>(self, query: &str) -> Result<Vec<T>, Error> {
        let (mut rows, mut all) = (self.rows(query).await?, Vec::new());
        while let Some(some) = rows.next().await? {
            all.extend(some);
        }
        Ok(all)
    }
}

impl Chunks {
    pub async fn next(&mut self) -> Result<Option<Bytes>, Error> {
        match self.first.take() {
            Some(first) => Ok(Some(first)),
            None => Ok(self.rest.next().await?),
        }
    }
}

impl Rows {
    /// The rows that end in the next chunk.
    pub async fn next<T: DeserializeOwned>(&mut self) -> Result<Option<Vec<T>>, Error> {
        let Some(chunk) = self.chunks.next().await? else {
            return match self.pending.is_empty() {
                true => Ok(None),
                false => Err(unexpected_rows("the last one is cut short")),
            };
        };
        let whole = memchr::memrchr(b'\n', &chunk).map_or(0, |end| self.pending.len() + end + 1);
        self.pending.extend_from_slice(&chunk);
        let rows: Result<_, _> =
            serde_json::Deserializer::from_slice(&self.pending[..whole]).into_iter().collect();
        self.pending.drain(..whole);
        if rows.is_err() {
            // What is no row is most likely the start of a late exception, which says more.
            while self.chunks.next().await?.is_some() {}
        }
        rows.map(Some).map_err(unexpected_rows)
    }
}
