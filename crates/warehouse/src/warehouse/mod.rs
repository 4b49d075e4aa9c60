//! Runs statements.

mod follow;
mod upload;

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use tokio::sync::OnceCell;

use crate::link::{Link, Request};
use crate::replica::{Replica, Route, open_session};
use crate::session::Session;
use crate::statement::{HttpSession, ProfileUse};
use crate::{Connection, Download, Error, Setting, Statement, Summary};
use crate::{unique_name, version};
use follow::Sent;
pub use upload::Upload;

const SYNTAX_ERROR: u32 = 62;
const READONLY: u32 = 164;
const ACCESS_DENIED: u32 = 497;

const GREETING_TIMEOUT: Duration = Duration::from_secs(20);
/// From this size on, a statement could meet the server's default limits on its text and its tree.
const LARGE_SQL_BYTES: usize = 32 * 1024;

/// A pool of connections to one server. Clones share it. It belongs to one tokio runtime.
///
/// Before its first statement it reads the server's settings. Each statement then carries settings
/// that undo the user's profile, apart from the operator's limits.
#[derive(Clone)]
pub struct Warehouse {
    route: Route,
    session: Arc<OnceCell<Session>>,
}

impl Warehouse {
    /// Checks the URL and the certificates. The server is first contacted by a statement.
    pub fn connect(connection: &Connection) -> Result<Self, Error> {
        Ok(Self::on(Route { link: Link::new(connection)?, replica: None }))
    }

    fn on(route: Route) -> Self {
        Self { route, session: Arc::default() }
    }

    /// The same login and pool, with only this role active in each statement.
    pub fn with_role(&self, role: &str) -> Self {
        Self::on(Route { link: self.route.link.with_role(role), replica: None })
    }

    /// The same login and pool, but it reads the server's settings again, which may have changed.
    pub fn renewed(&self) -> Self {
        Self::on(self.route.clone())
    }

    /// Every statement of the result runs in one server process, whatever a load balancer does, or
    /// fails with a transient error. `preferred` is the [name](Self::replica) of an earlier one.
    pub async fn on_one_replica(&self, preferred: Option<&str>) -> Result<Self, Error> {
        let link = self.route.link.clone();
        Ok(Self::on(Route { replica: Some(Replica::choose(&link, preferred).await?), link }))
    }

    /// The name of the server that it keeps to, if it does.
    pub fn replica(&self) -> Option<&str> {
        self.route.replica.as_ref().map(|replica| replica.server.name.as_str())
    }

    /// The name of whichever server the address leads to this time.
    pub async fn any_replica(&self) -> Result<String, Error> {
        Ok(open_session(&self.route.link).await?.0.name)
    }

    /// The server's version. Fails if that is too old, or if the server does not answer: this is
    /// the only request with a time limit.
    pub async fn version(&self) -> Result<String, Error> {
        let silent = |_| Error::Unreachable { address: self.address(), reason: "no answer".into() };
        match tokio::time::timeout(GREETING_TIMEOUT, self.bare_version()).await.map_err(silent)? {
            // The user's profile can hide the row, or make the query fail.
            Ok(None) | Err(Error::Server { .. }) => Ok(self.session().await?.version().into()),
            answer => answer.map(Option::unwrap_or_default),
        }
    }

    /// Asks with no setting at all, which any server understands.
    async fn bare_version(&self) -> Result<Option<String>, Error> {
        let request = Request::new(&"SELECT version()".into(), Vec::new(), "TSVRaw");
        let (body, _) = self.route.send(request).await?.read_to_end().await?;
        let body = String::from_utf8_lossy(&body);
        let version = body.split_whitespace().next();
        version.map(|version| version::check(version).map(|()| version.into())).transpose()
    }

    /// Whether the server has a setting of this name.
    pub async fn knows(&self, setting: &str) -> Result<bool, Error> {
        Ok(self.session().await?.knows(setting))
    }

    /// Runs a statement to its end, and drops any rows that it returns.
    pub async fn execute(&self, statement: impl Into<Statement>) -> Result<Summary, Error> {
        let (statement, sent) = self.marked(statement.into()).await?;
        sent.settle(self.answer(statement, "Null").await.map(|(_, it)| it), self).await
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
        let (statement, sent) = self.named(statement.into()).await?;
        match self.rows(statement.clone()).await {
            Err(error) if sent.was_cut_off(&error) => {
                let cut_off = sent.cut_off(self);
                self.fetch_through_table(statement).await.map_err(|error| match error.code() {
                    Some(SYNTAX_ERROR | READONLY | ACCESS_DENIED) => cut_off(error.to_string()),
                    _ => error,
                })
            }
            answer => answer,
        }
    }

    /// Reads a result as it arrives, in one of ClickHouse's formats.
    pub async fn stream(
        &self,
        statement: impl Into<Statement>,
        format: &str,
    ) -> Result<Download, Error> {
        self.route.send(self.request(statement.into(), format).await?).await
    }

    /// Runs an `INSERT … FORMAT name` with all of its data.
    pub async fn insert(&self, statement: impl Into<Statement>, data: &[u8]) -> Result<(), Error> {
        let (statement, sent) = self.marked(statement.into()).await?;
        let request = self.request(statement, "Null").await?.answered_at_end().with_data(data);
        let answer = async { Ok(self.route.send(request).await?.read_to_end().await?.1) };
        sent.settle(answer.await, self).await.map(drop)
    }

    /// Starts an `INSERT … FORMAT name`, whose data follows through the result. It cannot be sent
    /// twice, so it goes to any replica.
    pub async fn upload(&self, statement: impl Into<Statement>) -> Result<Upload, Error> {
        let (statement, sent) = self.marked(statement.into()).await?;
        let request = self.request(statement, "Null").await?.answered_at_end().with_data(&[]);
        Upload::start(self, &self.route.link, &request, sent).await
    }

    /// The rows of a query are lost with its connection. So it runs again, into a temporary table.
    async fn fetch_through_table<T: DeserializeOwned>(
        &self,
        query: Statement,
    ) -> Result<(Vec<T>, Summary), Error> {
        let replica = match &self.route.replica {
            Some(replica) => replica.clone(),
            None => Replica::choose(&self.route.link, None).await?,
        };
        let http_session = Some(HttpSession::Existing(self.route.take_session(&replica).await?));
        let route = Route { link: self.route.link.clone(), replica: Some(replica) };
        let kept = Self { route, session: self.session.clone() };
        let sql = format!(
            "CREATE TEMPORARY TABLE answer AS \
             SELECT groupArray(formatRow('JSONEachRow', *)) AS rows FROM (\n{}\n)",
            query.sql,
        );
        let fill = Statement { sql, http_session: http_session.clone(), ..query };
        let fill = fill.tuning("replace_running_query", 1).settings([plain_integers()]);
        let summary = kept.execute(fill).await?;
        let read = Statement { http_session, .."SELECT arrayJoin(rows) FROM answer".into() };
        Ok((parse_rows(&kept.answer(read, "RawBLOB").await?.0)?, summary))
    }

    /// One try, with no recovery if the connection is cut.
    async fn rows<T: DeserializeOwned>(
        &self,
        query: Statement,
    ) -> Result<(Vec<T>, Summary), Error> {
        let (body, summary) =
            self.answer(query.settings([plain_integers()]), "JSONEachRow").await?;
        Ok((parse_rows(&body)?, summary))
    }

    /// One try, with no recovery if the connection is cut.
    async fn answer(
        &self,
        statement: Statement,
        format: &str,
    ) -> Result<(Vec<u8>, Summary), Error> {
        let request = self.request(statement, format).await?.answered_at_end();
        self.route.send(request).await?.read_to_end().await
    }

    fn address(&self) -> String {
        self.route.link.address()
    }

    fn exception(&self, code: u32, text: &str) -> Error {
        self.route.link.exception(code, text)
    }

    /// Gives the statement an id unless it has one, and notes the time at which it is ready to
    /// send.
    async fn named(&self, statement: Statement) -> Result<(Statement, Sent), Error> {
        self.session_for(&statement).await?;
        let mark = unique_name();
        let id = statement.id.clone().unwrap_or_else(|| mark.clone());
        Ok((statement.id(&id), Sent { id, mark, at: Instant::now() }))
    }

    /// Like [`Self::named`], and adds a comment by which it can be found in the query log.
    async fn marked(&self, statement: Statement) -> Result<(Statement, Sent), Error> {
        let (statement, sent) = self.named(statement).await?;
        Ok((statement.tuning("log_comment", &sent.mark), sent))
    }

    async fn request(&self, statement: Statement, format: &str) -> Result<Request, Error> {
        let room = room_for(statement.sql.len());
        // Otherwise older servers write an error as if it were one more row.
        let errors = Setting::tuning("http_write_exception_in_output_format", 0);
        let statement = statement.defaults(room.into_iter().chain([errors]));
        let settings = self.session_for(&statement).await?.map(|it| it.settings_for(&statement));
        Ok(Request::new(&statement, settings.transpose()?.unwrap_or_default(), format))
    }

    /// `None` lets a user's own SQL run even if their limits forbid reading `system.settings`.
    async fn session_for(&self, statement: &Statement) -> Result<Option<&Session>, Error> {
        match self.session().await {
            Err(Error::Server { .. } | Error::UnexpectedRows { .. })
                if statement.profile == ProfileUse::Kept =>
            {
                Ok(None)
            }
            session => session.map(Some),
        }
    }

    async fn session(&self) -> Result<&Session, Error> {
        let negotiate = async || match Session::negotiate(&self.route).await {
            // If the query failed because the server is too old, report that instead.
            Err(error @ Error::Server { .. }) if !error.is_transient() => {
                let is_old = |it: &Error| matches!(it, Error::OldServer { .. });
                Err(self.bare_version().await.err().filter(is_old).unwrap_or(error))
            }
            session => session,
        };
        self.session.get_or_try_init(negotiate).await
    }
}

fn room_for(sql_bytes: usize) -> Vec<Setting> {
    if sql_bytes < LARGE_SQL_BYTES {
        return Vec::new();
    }
    // The margin is for the longer text that the server sends on to shards.
    let room = sql_bytes.saturating_mul(8);
    vec![
        Setting::tuning("max_query_size", room),
        Setting::tuning("max_ast_elements", room),
        Setting::tuning("max_expanded_ast_elements", room.saturating_mul(10)),
    ]
}

fn plain_integers() -> Setting {
    Setting::tuning("output_format_json_quote_64bit_integers", 0)
}

fn parse_rows<T: DeserializeOwned>(body: &[u8]) -> Result<Vec<T>, Error> {
    serde_json::Deserializer::from_str(&String::from_utf8_lossy(body))
        .into_iter()
        .collect::<Result<_, _>>()
        .map_err(|error| Error::UnexpectedRows { reason: error.to_string() })
}

impl fmt::Debug for Warehouse {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Warehouse({})", self.address())
    }
}
