//! Why a statement failed, in one line, and whether trying again can help.

mod exception;

use hyper::StatusCode;

use crate::connection::Endpoint;
use crate::version::OLDEST;
use exception::Exception;

#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("the ClickHouse URL is not valid: {reason}; write it like http://localhost:8123")]
    InvalidUrl { reason: String },
    #[error("cannot read the certificates to trust: {reason}; name a PEM file with --ca-file")]
    Certificates { reason: String },
    #[error(
        "cannot reach ClickHouse at {address}: {reason}; check that it runs, and the URL's host and port"
    )]
    Unreachable { address: String, reason: String },
    #[error("no secure connection to {address}: {reason}")]
    Tls { address: String, reason: String },
    #[error("the connection to ClickHouse at {address} broke: {reason}")]
    Interrupted { address: String, reason: String },
    #[error("the proxy at {address} cannot pass a statement on: HTTP {status}{page}")]
    Outage { address: String, status: u16, page: String },
    #[error("the proxy at {address} refuses a statement: HTTP {status}{page}; {}", mend_refusal(*status))]
    RefusedByProxy { address: String, status: u16, page: String },
    #[error(
        "the connection to ClickHouse at {address} broke after {seconds} s of silence, and the statement \
         could not be followed to its end: {reason}; mend that, or raise the proxy's timeout"
    )]
    CutOff { address: String, seconds: u64, reason: String },
    #[error(
        "{address} no longer leads to the server that this work began on, which has restarted or left its load balancer"
    )]
    ReplicaGone { address: String },
    #[error(
        "the proxy at {address} drops the settings in a request's URL, as chproxy does, and results depend \
         on them; give as --url a server, or a proxy that passes the URL on"
    )]
    SettingsDropped { address: String },
    #[error(
        "this user's profile fixes `{name}` at `{value}`, which can change a result or cut it short; \
         remove that setting from the profile, or let the user change it"
    )]
    LockedSetting { name: String, value: String },
    #[error(
        "a statement needs `{name}` set to `{value}`, which this user's profile forbids; let the user \
         change that setting, or give a read-only user `readonly = 2`"
    )]
    ForbiddenSetting { name: String, value: String },
    #[error(
        "a proxy sets `{name}` to `{value}` in each request, which can change a result or cut \
         it short; remove that from the proxy's configuration"
    )]
    ForcedSetting { name: String, value: String },
    #[error("ClickHouse {version} is too old: ontograph needs {}.{} or later", OLDEST.0, OLDEST.1)]
    OldServer { version: String },
    #[error(
        "{address} is ClickHouse's native port; use its HTTP port, usually 8123, or 8443 for HTTPS"
    )]
    NativePort { address: String },
    #[error(
        "{address} does not answer like ClickHouse ({answer}); check the URL's scheme and port, usually http and 8123"
    )]
    NotClickHouse { address: String, answer: String },
    #[error(
        "ClickHouse at {address} refused the user `{user}`: wrong password, or no such user; check --user and ONTOGRAPH_PASSWORD"
    )]
    Login { address: String, user: String, code: u32 },
    #[error("{message} (ClickHouse error {code})")]
    Server { code: u32, message: String },
    #[error("cannot send the statement: {reason}")]
    InvalidRequest { reason: String },
    #[error("ClickHouse returned rows of another shape than expected: {reason}")]
    UnexpectedRows { reason: String },
}

const UNKNOWN_USER: u32 = 192;
const WRONG_PASSWORD: u32 = 193;
const REQUIRED_PASSWORD: u32 = 194;
const MEMORY_LIMIT_EXCEEDED: u32 = 241;
const AUTHENTICATION_FAILED: u32 = 516;

const PASSING: &[u32] = &[
    3,   // UNEXPECTED_END_OF_FILE
    32,  // ATTEMPT_TO_READ_AFTER_EOF
    159, // TIMEOUT_EXCEEDED
    198, // DNS_ERROR
    202, // TOO_MANY_SIMULTANEOUS_QUERIES
    203, // NO_FREE_CONNECTION
    209, // SOCKET_TIMEOUT
    210, // NETWORK_ERROR
    216, // QUERY_WITH_SAME_ID_IS_ALREADY_RUNNING
    225, // NO_ZOOKEEPER
    236, // ABORTED
    242, // TABLE_IS_READ_ONLY
    244, // UNEXPECTED_ZOOKEEPER_ERROR
    252, // TOO_MANY_PARTS
    254, // NO_ACTIVE_REPLICAS
    279, // ALL_CONNECTION_TRIES_FAILED
    285, // TOO_FEW_LIVE_REPLICAS
    286, // UNSATISFIED_QUORUM_FOR_PREVIOUS_WRITE
    289, // REPLICA_IS_NOT_IN_QUORUM
    319, // UNKNOWN_STATUS_OF_INSERT
    341, // UNFINISHED: a replica is down while a mutation waits for it
    369, // ALL_REPLICAS_ARE_STALE
    394, // QUERY_WAS_CANCELLED: a shutdown cancels every statement
    439, // CANNOT_SCHEDULE_TASK
    473, // DEADLOCK_AVOIDED
    499, // S3_ERROR
    517, // CANNOT_ASSIGN_ALTER
    667, // NOT_INITIALIZED: a replicated table is still starting
    733, // TABLE_IS_BEING_RESTARTED
    745, // SERVER_OVERLOADED
    999, // KEEPER_EXCEPTION
];

impl Error {
    /// ClickHouse's number for the error, if the server raised it.
    pub fn code(&self) -> Option<u32> {
        match self {
            Self::Server { code, .. } | Self::Login { code, .. } => Some(*code),
            _ => None,
        }
    }

    /// Whether the same statement may succeed later. It may have run, in part or whole.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Unreachable { .. }
            | Self::Interrupted { .. }
            | Self::Outage { .. }
            | Self::CutOff { .. }
            | Self::ReplicaGone { .. } => true,
            // A statement that outgrows its own limit will do so again.
            Self::Server { code: MEMORY_LIMIT_EXCEEDED, message } => {
                let message = message.to_lowercase();
                !message.contains("query memory limit") && !message.contains("(for query)")
            }
            Self::Server { code, .. } => PASSING.contains(code),
            _ => false,
        }
    }

    /// Whether the server may have taken the statement, and may still be running it.
    pub(crate) fn leaves_outcome_open(&self) -> bool {
        matches!(self, Self::Interrupted { .. } | Self::Outage { .. })
    }

    /// `code` is the header with which ClickHouse marks an exception.
    pub(crate) fn from_answer(
        status: StatusCode,
        code: Option<u32>,
        body: &str,
        endpoint: &Endpoint,
    ) -> Self {
        let marked = || Some(Self::Server { code: code?, message: "no details".into() });
        (Self::from_exception(body, endpoint).or_else(marked))
            .unwrap_or_else(|| Self::from_page(status, body, endpoint.address()))
    }

    pub(crate) fn from_exception(text: &str, endpoint: &Endpoint) -> Option<Self> {
        let Exception { code, message } = Exception::parse(text)?;
        Some(match code {
            UNKNOWN_USER | WRONG_PASSWORD | REQUIRED_PASSWORD | AUTHENTICATION_FAILED
                // The same codes speak of other logins, such as a dictionary's.
                if message.starts_with(&format!("{}:", endpoint.user)) =>
            {
                Self::Login { address: endpoint.address(), user: endpoint.user.clone(), code }
            }
            _ => Self::Server { code, message },
        })
    }

    /// An answer that is no exception: from a proxy, or from some other server.
    fn from_page(status: StatusCode, body: &str, address: String) -> Self {
        if body.contains("is for clickhouse-client") {
            return Self::NativePort { address };
        }
        // A page of HTML says no more than its status.
        let words = Some(exception::one_line(body, 80));
        let words = words.filter(|words| !words.is_empty() && !words.starts_with('<'));
        let words = words.or(status.canonical_reason().map(str::to_owned));
        let page = words.map(|words| format!(", {words}")).unwrap_or_default();
        let status = status.as_u16();
        match status {
            408 | 425 | 429 | 500 | 502..=504 | 506.. => Self::Outage { address, status, page },
            401 | 403 | 407 | 413 | 414 | 431 => Self::RefusedByProxy { address, status, page },
            _ => Self::NotClickHouse { address, answer: format!("HTTP {status}{page}") },
        }
    }

    pub(crate) fn from_network(error: &(dyn std::error::Error + 'static), address: String) -> Self {
        let causes: Vec<_> = std::iter::successors(Some(error), |&cause| cause.source()).collect();
        let reason = causes.last().map_or_else(|| error.to_string(), ToString::to_string);
        let connecting = causes.iter().any(|cause| {
            cause
                .downcast_ref::<hyper_util::client::legacy::Error>()
                .is_some_and(|error| error.is_connect())
        });
        let refusal = causes.iter().find_map(|&cause| crate::transport::explain_tls(cause));
        if let Some(reason) = refusal.filter(|_| connecting) {
            Self::Tls { address, reason }
        } else if connecting {
            Self::Unreachable { address, reason }
        } else if reason.starts_with("invalid HTTP") {
            Self::NotClickHouse { address, answer: "not HTTP".into() }
        } else {
            Self::Interrupted { address, reason }
        }
    }
}

fn mend_refusal(status: u16) -> &'static str {
    match status {
        413 => "raise its limit on a request's body",
        414 | 431 => "raise its limit on a request's URL and headers",
        _ => "check --user, ONTOGRAPH_PASSWORD and the proxy's rules",
    }
}
