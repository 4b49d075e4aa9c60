//! Keeps statements on one server behind a load balancer.
//!
//! An HTTP session exists only on the server that opened it, and any other refuses a statement that
//! names it. So a statement is sent again until it reaches that server, and never runs elsewhere.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::link::{Link, Request};
use crate::setting::SAFE_DEFAULTS;
use crate::statement::HttpSession;
use crate::{Download, Error, Statement, unique_name};

const SESSION_NOT_FOUND: u32 = 372;
const SESSION_IS_LOCKED: u32 = 373;

/// With 20 replicas, the chance that every try misses the right one is one in five million.
const TRIES: usize = 300;
/// Fewer for a preferred server, since any other will do.
const TRIES_FOR_PREFERRED: usize = 30;
/// The server ends a session that has been idle for 60 s.
const LONGEST_IDLE: Duration = Duration::from_secs(30);

/// Where statements go: to any server at the address, or always to the same one.
#[derive(Clone)]
pub(crate) struct Route {
    pub link: Link,
    pub replica: Option<Arc<Replica>>,
}

pub(crate) struct Replica {
    pub server: Server,
    /// Sessions that no statement is using, and since when.
    idle: Mutex<Vec<(String, Instant)>>,
}

/// A running ClickHouse process.
#[derive(Debug, Clone)]
pub(crate) struct Server {
    pub name: String,
    /// Unix time. It is computed from the uptime, so two readings can differ by a second or two.
    started: i64,
}

impl Route {
    pub async fn send(&self, mut request: Request) -> Result<Download, Error> {
        let Some(replica) = self.replica.as_ref().filter(|_| request.http_session.is_none()) else {
            return self.send_until_taken(request).await;
        };
        for _ in 0..TRIES {
            let session = self.take_session(replica).await?;
            request.http_session = Some(HttpSession::Existing(session.clone()));
            match self.send_until_taken(request.clone()).await {
                // The server holds a session for a moment after its answer.
                Err(error) if error.code() == Some(SESSION_IS_LOCKED) => {}
                Err(error) if error.code().is_none() => return Err(error),
                answer => {
                    replica.idle().push((session, Instant::now()));
                    return answer;
                }
            }
        }
        Err(self.gone())
    }

    /// A session on that server, which is the caller's alone.
    pub async fn take_session(&self, replica: &Replica) -> Result<String, Error> {
        let unused = {
            let mut idle = replica.idle();
            idle.retain(|(_, since)| since.elapsed() < LONGEST_IDLE);
            idle.pop()
        };
        if let Some((session, _)) = unused {
            return Ok(session);
        }
        for _ in 0..TRIES {
            let (server, session) = open_session(&self.link).await?;
            if server.name == replica.server.name {
                let is_same_process = server.started.abs_diff(replica.server.started) <= 2;
                return if is_same_process { Ok(session) } else { Err(self.gone()) };
            }
        }
        Err(self.gone())
    }

    async fn send_until_taken(&self, mut request: Request) -> Result<Download, Error> {
        if !matches!(request.http_session, Some(HttpSession::Existing(_))) {
            return self.link.send(&request).await;
        }
        for _ in 0..TRIES {
            match self.link.send(&request).await {
                Err(error) if error.code() == Some(SESSION_NOT_FOUND) => {
                    request.closes_connection = true;
                }
                answer => return answer,
            }
        }
        Err(self.gone())
    }

    fn gone(&self) -> Error {
        Error::ReplicaGone { address: self.link.address() }
    }
}

impl Replica {
    /// The server named `preferred` if that can be found, or else any one.
    pub async fn choose(link: &Link, preferred: Option<&str>) -> Result<Arc<Self>, Error> {
        let (mut server, mut session) = open_session(link).await?;
        for _ in 0..TRIES_FOR_PREFERRED {
            if preferred.is_none_or(|name| name == server.name) {
                break;
            }
            (server, session) = open_session(link).await?;
        }
        Ok(Arc::new(Self { server, idle: Mutex::new(vec![(session, Instant::now())]) }))
    }

    fn idle(&self) -> std::sync::MutexGuard<'_, Vec<(String, Instant)>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Opens a session on whichever server takes the request.
pub(crate) async fn open_session(link: &Link) -> Result<(Server, String), Error> {
    let session = unique_name();
    let question = "SELECT concatWithSeparator(' ', toString(toInt64(now()) - uptime()), \
                    hostName(), toString(tcpPort()), displayName(), toString(serverUUID()))";
    let settings = SAFE_DEFAULTS.map(|(name, value)| (name.into(), value.into())).into();
    let request = Request::new(&Statement::new(question).in_session(&session), settings, "RawBLOB");
    let mut request = request.answered_at_end();
    request.closes_connection = true;
    let (body, _) = link.send(&request).await?.read_to_end().await?;
    let answer = String::from_utf8_lossy(&body);
    let server = answer.split_once(' ').and_then(|(started, name)| {
        Some(Server { name: name.into(), started: started.parse().ok()? })
    });
    let unnamed = || Error::UnexpectedRows { reason: "the server did not name itself".into() };
    Ok((server.ok_or_else(unnamed)?, session))
}
