//! Data on its way from or to the server.

use std::sync::Arc;

use bytes::Bytes;
use clickhouse::insert_formatted::InsertFormatted;
use clickhouse::query::BytesCursor;

use crate::connection::Endpoint;
use crate::{Error, Summary};

/// The server cuts a late exception to 16 KiB.
const TAIL_BYTES: usize = 17 * 1024;

/// A result being read. It is whole only once [`Download::next`] has returned `Ok(None)`.
#[must_use]
pub struct Download {
    cursor: BytesCursor,
    endpoint: Arc<Endpoint>,
    /// The last bytes read. The client library misses an exception that spans two chunks.
    tail: Vec<u8>,
}

impl Download {
    pub(crate) fn new(cursor: BytesCursor, endpoint: Arc<Endpoint>) -> Self {
        Self { cursor, endpoint, tail: Vec::new() }
    }

    /// The next bytes, which may end in the middle of a row.
    pub async fn next(&mut self) -> Result<Option<Bytes>, Error> {
        match self.cursor.next().await {
            Err(error) => Err(self
                .late_exception()
                .unwrap_or_else(|| Error::from_client(&error, &self.endpoint))),
            Ok(_) if self.cursor.summary().is_none() => Err(Error::NotClickHouse {
                address: self.endpoint.address(),
                answer: "a page without ClickHouse's headers".into(),
            }),
            Ok(Some(chunk)) => {
                self.tail.extend_from_slice(&chunk[chunk.len().saturating_sub(TAIL_BYTES)..]);
                self.tail.drain(..self.tail.len().saturating_sub(TAIL_BYTES));
                Ok(Some(chunk))
            }
            Ok(None) => self.late_exception().map_or(Ok(None), Err),
        }
    }

    pub(crate) async fn read_to_end(mut self) -> Result<(Vec<u8>, Summary), Error> {
        let mut body = Vec::new();
        while let Some(chunk) = self.next().await? {
            body.extend_from_slice(&chunk);
        }
        let summary = self.cursor.summary().map(|summary| Summary {
            read_rows: summary.read_rows().unwrap_or(0),
            read_bytes: summary.read_bytes().unwrap_or(0),
            written_rows: summary.written_rows().unwrap_or(0),
            peak_memory: summary.memory_usage().unwrap_or(0),
        });
        Ok((body, summary.unwrap_or_default()))
    }

    fn late_exception(&self) -> Option<Error> {
        const FRAME: &str = "\r\n__exception__\r\n";
        // Servers before 25.11 write no frame, and end with their version in parentheses.
        if !self.tail.ends_with(FRAME.as_bytes()) && !self.tail.ends_with(b")\n") {
            return None;
        }
        let tail = String::from_utf8_lossy(&self.tail);
        let exception = match tail.strip_suffix(FRAME) {
            Some(framed) => framed.rsplit_once(FRAME)?.1,
            None => tail.get(tail.rfind("Code: ")?..).filter(|text| text.contains("(version "))?,
        };
        Error::from_exception(exception, &self.endpoint)
    }
}

/// An insert being sent. Dropping it breaks the insert off; blocks already written stay.
#[must_use]
pub struct Upload {
    insert: InsertFormatted,
    endpoint: Arc<Endpoint>,
}

impl Upload {
    pub(crate) fn new(insert: InsertFormatted, endpoint: Arc<Endpoint>) -> Self {
        Self { insert, endpoint }
    }

    pub async fn send(&mut self, data: impl Into<Bytes>) -> Result<(), Error> {
        let Err(error) = self.insert.send(data.into()).await else { return Ok(()) };
        Err(Error::from_client(&error, &self.endpoint))
    }

    /// Waits until the server has taken all of it.
    pub async fn finish(mut self) -> Result<(), Error> {
        // The request starts with its first data, and a wrong statement must fail even with none.
        self.send(Bytes::new()).await?;
        self.insert.end().await.map_err(|error| Error::from_client(&error, &self.endpoint))
    }
}
