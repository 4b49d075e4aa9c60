//! Reads the rows of a result as they arrive, in a format that has one row on each line.

use serde::de::DeserializeOwned;

use crate::{Download, Error};

#[must_use]
pub struct Rows {
    download: Download,
    /// The start of a row whose end has not arrived.
    pending: Vec<u8>,
}

impl Rows {
    pub fn new(download: Download) -> Self {
        Self { download, pending: Vec::new() }
    }

    /// The lines that end in the next chunk, which may be none.
    pub async fn next_lines(&mut self) -> Result<Option<Vec<u8>>, Error> {
        let Some(chunk) = self.download.next().await? else {
            return match self.pending.is_empty() {
                true => Ok(None),
                false => Err(Error::UnexpectedRows { reason: "the last one is cut short".into() }),
            };
        };
        let Some(end) = chunk.iter().rposition(|&byte| byte == b'\n') else {
            self.pending.extend_from_slice(&chunk);
            return Ok(Some(Vec::new()));
        };
        self.pending.extend_from_slice(&chunk[..=end]);
        Ok(Some(std::mem::replace(&mut self.pending, chunk[end + 1..].into())))
    }

    /// The same lines, each parsed as JSON.
    pub async fn next<T: DeserializeOwned>(&mut self) -> Result<Option<Vec<T>>, Error> {
        let Some(lines) = self.next_lines().await? else { return Ok(None) };
        let reason = match serde_json::Deserializer::from_slice(&lines).into_iter().collect() {
            Ok(rows) => return Ok(Some(rows)),
            Err(error) => error.to_string(),
        };
        self.skip_rest().await?;
        Err(Error::UnexpectedRows { reason })
    }

    /// A line that does not parse is most likely the start of an exception. This fails with it.
    pub async fn skip_rest(&mut self) -> Result<(), Error> {
        while self.download.next().await?.is_some() {}
        Ok(())
    }
}
