//! Runs statements.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use clickhouse::Compression;
use serde::de::DeserializeOwned;

use crate::connection::Endpoint;
use crate::{Connection, Download, Error, Statement, Upload, transport};

const GREETING_TIMEOUT: Duration = Duration::from_secs(20);

/// A pool of connections to one server. Clones share it. It belongs to one tokio runtime.
#[derive(Clone)]
pub struct Warehouse {
    client: Arc<clickhouse::Client>,
    endpoint: Arc<Endpoint>,
}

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

impl Warehouse {
    /// Checks the URL and the certificates. The server is first contacted by a statement.
    pub fn connect(connection: &Connection) -> Result<Self, Error> {
        let endpoint = connection.resolve()?;
        let client = transport::client(&endpoint.url, connection.ca_file.as_deref())?
            .with_url(endpoint.url.as_str())
            .with_user(&endpoint.user)
            .with_password(endpoint.password.expose())
            .with_compression(Compression::None)
            .with_product_info("ontograph", env!("CARGO_PKG_VERSION"))
            // Otherwise older servers write an error as if it were one more row.
            .with_setting("http_write_exception_in_output_format", "0");
        Ok(Self { client: Arc::new(client), endpoint: Arc::new(endpoint) })
    }

    /// The same login and pool, with only this role active in each statement.
    pub fn with_role(&self, role: &str) -> Self {
        let client = clickhouse::Client::clone(&self.client).with_roles([role]);
        Self { client: Arc::new(client), endpoint: self.endpoint.clone() }
    }

    /// The server's version. It alone has a time limit, so it also finds out a silent server.
    pub async fn version(&self) -> Result<String, Error> {
        let answer = self.stream("SELECT version()", "TSVRaw")?.read_to_end();
        let (body, _) = tokio::time::timeout(GREETING_TIMEOUT, answer).await.map_err(|_| {
            Error::Unreachable { address: self.endpoint.address(), reason: "no answer".into() }
        })??;
        Ok(String::from_utf8_lossy(&body).trim().into())
    }

    /// Runs a statement to its end, and drops any rows that it returns.
    pub async fn execute(&self, statement: impl Into<Statement>) -> Result<Summary, Error> {
        let statement = statement.into().setting("wait_end_of_query", 1);
        let (_, summary) = self.stream(statement, "Null")?.read_to_end().await?;
        Ok(summary)
    }

    /// Reads all rows, each as an object whose keys are the column names.
    pub async fn fetch<T: DeserializeOwned>(
        &self,
        statement: impl Into<Statement>,
    ) -> Result<Vec<T>, Error> {
        Ok(self.fetch_with_summary(statement).await?.0)
    }

    pub async fn fetch_with_summary<T: DeserializeOwned>(
        &self,
        statement: impl Into<Statement>,
    ) -> Result<(Vec<T>, Summary), Error> {
        let statement = statement
            .into()
            .setting("wait_end_of_query", 1)
            .setting("output_format_json_quote_64bit_integers", 0);
        let (body, summary) = self.stream(statement, "JSONEachRow")?.read_to_end().await?;
        let rows = serde_json::Deserializer::from_str(&String::from_utf8_lossy(&body))
            .into_iter()
            .collect::<Result<_, _>>()
            .map_err(|error| Error::UnexpectedRows { reason: error.to_string() })?;
        Ok((rows, summary))
    }

    /// Reads a result as it arrives, in one of ClickHouse's formats.
    pub fn stream(&self, statement: impl Into<Statement>, format: &str) -> Result<Download, Error> {
        let statement = statement.into();
        let cursor = self
            .client_for(&statement)
            .query_raw(statement.sql())
            .fetch_bytes(format)
            .map_err(|error| Error::from_client(&error, &self.endpoint))?;
        Ok(Download::new(cursor, self.endpoint.clone()))
    }

    /// Starts an `INSERT … FORMAT name`, whose data follows through the result.
    pub fn insert(&self, statement: impl Into<Statement>) -> Upload {
        let statement = statement.into().setting("wait_end_of_query", 1);
        let insert = self.client_for(&statement).insert_formatted_with(statement.sql());
        Upload::new(insert, self.endpoint.clone())
    }

    fn client_for(&self, statement: &Statement) -> clickhouse::Client {
        let mut client = clickhouse::Client::clone(&self.client);
        for (name, value) in &statement.settings {
            client.set_setting(name, value);
        }
        match &statement.database {
            Some(database) => client.with_database(database),
            None => client,
        }
    }
}

impl fmt::Debug for Warehouse {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Warehouse({})", self.endpoint.address())
    }
}
