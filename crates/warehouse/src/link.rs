//! Puts a statement into an HTTP request, and sends it with our login.

use std::io::Write;
use std::sync::Arc;

use bytes::Bytes;
use flate2::{Compression, write::GzEncoder};
use http_body_util::{BodyExt, Full};
use hyper::header::{CONNECTION, CONTENT_ENCODING, HeaderValue, USER_AGENT};
use url::form_urlencoded;

use crate::connection::Endpoint;
use crate::statement::HttpSession;
use crate::transport::{Body, Transport};
use crate::{Connection, Download, Error, Statement, explain};

/// nginx takes a request line of 8 KiB.
const LONGEST_URL: usize = 7_500;
/// A larger body is compressed, since nginx takes 1 MiB.
const LARGEST_PLAIN_BODY: usize = 512 * 1024;

/// A server's address, our login, and the connections to it.
#[derive(Clone)]
pub(crate) struct Link {
    transport: Arc<Transport>,
    endpoint: Arc<Endpoint>,
    /// The only role that is active, if not all of the user's are.
    role: Option<Arc<str>>,
}

/// A statement as HTTP carries it. It can be sent more than once.
#[derive(Clone)]
pub(crate) struct Request {
    query: Vec<(String, String)>,
    pub body: Bytes,
    pub http_session: Option<HttpSession>,
    /// Its connection is not reused, so that a load balancer picks a server anew for the next one.
    pub closes_connection: bool,
}

impl Request {
    /// `settings` take the place of the statement's own.
    pub fn new(statement: &Statement, settings: Vec<(String, String)>, format: &str) -> Self {
        let named = [("database", &statement.database), ("query_id", &statement.id)];
        let named = named.into_iter().filter_map(|(name, it)| Some((name.into(), it.clone()?)));
        let parameters = statement.parameters.iter();
        let parameters = parameters.map(|(name, value)| (format!("param_{name}"), value.clone()));
        let format = ("default_format".into(), format.into());
        Self {
            query: named.chain([format]).chain(settings).chain(parameters).collect(),
            body: statement.sql.clone().into(),
            http_session: statement.http_session.clone(),
            closes_connection: false,
        }
    }

    /// The answer begins once the statement has ended, so its status and its summary are final.
    pub fn answered_at_end(mut self) -> Self {
        self.query.push(("wait_end_of_query".into(), "1".into()));
        self
    }

    /// For an `INSERT … FORMAT name`. Its SQL goes into the URL if it fits, or else before the
    /// data.
    pub fn with_data(mut self, data: &[u8]) -> Self {
        self.query.push(("query".into(), String::from_utf8_lossy(&self.body).into()));
        let encoded =
            form_urlencoded::Serializer::new(String::new()).extend_pairs(&self.query).finish();
        self.body = match encoded.len() <= LONGEST_URL {
            true => Bytes::copy_from_slice(data),
            false => {
                self.query.pop();
                [&self.body, b"\n".as_slice(), data].concat().into()
            }
        };
        self
    }
}

impl Link {
    pub fn new(connection: &Connection) -> Result<Self, Error> {
        let endpoint = connection.resolve()?;
        let transport = Transport::new(&endpoint.url, connection.ca_file.as_deref())?;
        Ok(Self { transport: Arc::new(transport), endpoint: Arc::new(endpoint), role: None })
    }

    pub fn with_role(&self, role: &str) -> Self {
        Self { role: Some(role.into()), ..self.clone() }
    }

    pub fn address(&self) -> String {
        self.endpoint.address()
    }

    pub fn exception(&self, code: u32, text: &str) -> Error {
        explain::from_answer(hyper::StatusCode::OK, Some(code), text, &self.endpoint)
    }

    pub async fn send(&self, request: &Request) -> Result<Download, Error> {
        let (mut head, mut body) = (self.head(request)?, request.body.clone());
        if body.len() > LARGEST_PLAIN_BODY {
            let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
            body = gzip.write_all(&body).and_then(|()| gzip.finish()).map_err(invalid)?.into();
            head = head.header(CONTENT_ENCODING, "gzip");
        }
        let body = Full::new(body).map_err(|never| match never {}).boxed_unsync();
        self.exchange(head, body)?.await
    }

    /// Sends the request with `body` in place of its own.
    pub fn send_body(
        &self,
        request: &Request,
        body: Body,
    ) -> Result<impl Future<Output = Result<Download, Error>> + use<>, Error> {
        self.exchange(self.head(request)?, body)
    }

    fn exchange(
        &self,
        head: hyper::http::request::Builder,
        body: Body,
    ) -> Result<impl Future<Output = Result<Download, Error>> + use<>, Error> {
        let response = self.transport.send(head.body(body).map_err(invalid)?);
        let endpoint = self.endpoint.clone();
        Ok(async move {
            match response.await {
                Ok(response) => Download::open(response, endpoint).await,
                Err(error) => Err(explain::from_network(&error, endpoint.address())),
            }
        })
    }

    fn head(&self, request: &Request) -> Result<hyper::http::request::Builder, Error> {
        let mut url = self.endpoint.url.clone();
        let session: &[(&str, &str)] = match &request.http_session {
            Some(HttpSession::Any(id)) => &[("session_id", id)],
            Some(HttpSession::Existing(id)) => &[("session_id", id), ("session_check", "1")],
            None => &[],
        };
        (url.query_pairs_mut().extend_pairs(&request.query).extend_pairs(session))
            .extend_pairs(self.role.iter().map(|role| ("role", role)));
        let secret = |text: &str| {
            let mut value = HeaderValue::from_bytes(text.as_bytes())
                .map_err(|_| invalid("the user or the password holds a control character"))?;
            value.set_sensitive(true);
            Ok::<_, Error>(value)
        };
        let head = hyper::Request::post(url.as_str())
            .header(USER_AGENT, concat!("ontograph/", env!("CARGO_PKG_VERSION")))
            .header("X-ClickHouse-User", secret(&self.endpoint.user)?)
            .header("X-ClickHouse-Key", secret(self.endpoint.password.expose())?);
        Ok(if request.closes_connection { head.header(CONNECTION, "close") } else { head })
    }
}

fn invalid(reason: impl ToString) -> Error {
    Error::InvalidRequest { reason: reason.to_string() }
}
