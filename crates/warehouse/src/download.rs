//! An answer on its way from the server.

use std::sync::Arc;

use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::Response;
use hyper::body::Incoming;
use serde_json::Value;

use crate::connection::Endpoint;
use crate::{Error, explain};

/// Enough for an exception that follows the first rows, which the server cuts to 16 KiB.
const TAIL_BYTES: usize = 17 * 1024;
const FRAME: &str = "\r\n__exception__\r\n";

/// What a statement cost, as the server counts it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Summary {
    pub read_rows: u64,
    pub read_bytes: u64,
    /// Includes what materialized views wrote.
    pub written_rows: u64,
    /// In bytes.
    pub peak_memory: u64,
}

impl Summary {
    fn parse(header: &str) -> Option<Self> {
        let counts: Value = serde_json::from_str(header).ok()?;
        let count = |name: &str| counts.get(name)?.as_str()?.parse().ok();
        Some(Self {
            read_rows: count("read_rows").unwrap_or(0),
            read_bytes: count("read_bytes").unwrap_or(0),
            // A run takes 0 to mean that there is nothing to do, so this one is never guessed.
            written_rows: count("written_rows")?,
            peak_memory: count("memory_usage").unwrap_or(0),
        })
    }
}

/// A result being read. It is whole only once [`Download::next`] has returned `Ok(None)`.
#[must_use]
pub struct Download {
    body: Incoming,
    summary: Summary,
    /// What the answer ends in if the statement fails after its headers. Since ClickHouse 25.11.
    failure_mark: Option<String>,
    endpoint: Arc<Endpoint>,
    /// The last bytes read, since an exception can span chunks.
    tail: Vec<u8>,
    /// The chunk that [`Self::started`] has read ahead.
    first: Option<Bytes>,
}

impl Download {
    /// Fails unless the status and the headers say that ClickHouse runs the statement.
    pub(crate) async fn open(
        response: Response<Incoming>,
        endpoint: Arc<Endpoint>,
    ) -> Result<Self, Error> {
        let (head, mut body) = response.into_parts();
        let header = |name: &str| head.headers.get(name)?.to_str().ok();
        let code = header("X-ClickHouse-Exception-Code").and_then(|code| code.parse().ok());
        if !head.status.is_success() || code.is_some() {
            let mut page = Vec::new();
            while page.len() < 16 * TAIL_BYTES
                && let Some(Ok(frame)) = body.frame().await
            {
                page.extend(frame.into_data().unwrap_or_default());
            }
            let page = String::from_utf8_lossy(&page);
            return Err(explain::from_answer(head.status, code, &page, &endpoint));
        }
        let summary = header("X-ClickHouse-Summary").and_then(Summary::parse);
        let summary = summary.ok_or_else(|| Error::NotClickHouse {
            address: endpoint.address(),
            answer: "a page without ClickHouse's headers".into(),
        })?;
        let failure_mark = header("X-ClickHouse-Exception-Tag").map(|tag| format!("{tag}{FRAME}"));
        Ok(Self { body, summary, failure_mark, endpoint, tail: Vec::new(), first: None })
    }

    /// Waits for the first bytes, so that a statement which fails early does so here.
    pub async fn started(mut self) -> Result<Self, Error> {
        self.first = self.next().await?;
        Ok(self)
    }

    /// The next bytes, which may end in the middle of a row.
    pub async fn next(&mut self) -> Result<Option<Bytes>, Error> {
        if let Some(first) = self.first.take() {
            return Ok(Some(first));
        }
        let chunk = match self.body.frame().await {
            Some(Ok(frame)) => frame.into_data().unwrap_or_default(),
            Some(Err(error)) => {
                let broken = || explain::from_network(&error, self.endpoint.address());
                return Err(self.late_exception().unwrap_or_else(broken));
            }
            None => return self.late_exception().map_or(Ok(None), Err),
        };
        self.tail.extend_from_slice(&chunk[chunk.len().saturating_sub(TAIL_BYTES)..]);
        self.tail.drain(..self.tail.len().saturating_sub(TAIL_BYTES));
        let has_failed =
            self.failure_mark.as_ref().is_some_and(|mark| self.tail.ends_with(mark.as_bytes()));
        has_failed.then(|| self.late_exception()).flatten().map_or(Ok(Some(chunk)), Err)
    }

    pub(crate) async fn read_to_end(mut self) -> Result<(Vec<u8>, Summary), Error> {
        let mut body = Vec::new();
        while let Some(chunk) = self.next().await? {
            body.extend_from_slice(&chunk);
        }
        Ok((body, self.summary))
    }

    fn late_exception(&self) -> Option<Error> {
        // Servers before 25.11 write no frame, and end with their version in parentheses.
        if !self.tail.ends_with(FRAME.as_bytes()) && !self.tail.ends_with(b")\n") {
            return None;
        }
        let tail = String::from_utf8_lossy(&self.tail);
        let exception = match tail.strip_suffix(FRAME) {
            Some(framed) => framed.rsplit_once(FRAME)?.1,
            None => tail.get(tail.rfind("Code: ")?..).filter(|text| text.contains("(version "))?,
        };
        explain::from_exception(exception, &self.endpoint)
    }
}
