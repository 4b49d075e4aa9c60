//! Why a statement failed, in one line, and whether trying again can help.

mod exception;

use std::error::Error as _;

use crate::connection::Endpoint;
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
    252, // TOO_MANY_PARTS
    254, // NO_ACTIVE_REPLICAS
    279, // ALL_CONNECTION_TRIES_FAILED
    285, // TOO_FEW_LIVE_REPLICAS
    286, // UNSATISFIED_QUORUM_FOR_PREVIOUS_WRITE
    289, // REPLICA_IS_NOT_IN_QUORUM
    319, // UNKNOWN_STATUS_OF_INSERT
    369, // ALL_REPLICAS_ARE_STALE
    439, // CANNOT_SCHEDULE_TASK
    473, // DEADLOCK_AVOIDED
    499, // S3_ERROR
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
            Self::Unreachable { .. } | Self::Interrupted { .. } => true,
            // A statement that outgrows its own limit will do so again.
            Self::Server { code: MEMORY_LIMIT_EXCEEDED, message } => {
                let message = message.to_lowercase();
                !message.contains("query memory limit") && !message.contains("(for query)")
            }
            Self::Server { code, .. } => PASSING.contains(code),
            _ => false,
        }
    }

    pub(crate) fn from_client(error: &clickhouse::error::Error, endpoint: &Endpoint) -> Self {
        use clickhouse::error::Error as Client;
        match error {
            Client::BadResponse(body) => Self::from_exception(body, endpoint)
                .unwrap_or_else(|| Self::from_page(body, endpoint.address())),
            Client::InvalidParams(cause) => Self::InvalidRequest { reason: cause.to_string() },
            _ => Self::from_network(error, endpoint.address()),
        }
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
    fn from_page(body: &str, address: String) -> Self {
        if body.contains("is for clickhouse-client") {
            return Self::NativePort { address };
        }
        let lowercase = body.to_lowercase();
        let outage = ["bad gateway", "unavailable", "gateway time", "too many requests"]
            .into_iter()
            .find(|words| lowercase.contains(words));
        match outage {
            Some(words) => {
                Self::Unreachable { address, reason: format!("its proxy says \"{words}\"") }
            }
            None => Self::NotClickHouse { address, answer: exception::one_line(body, 80) },
        }
    }

    fn from_network(error: &clickhouse::error::Error, address: String) -> Self {
        let causes: Vec<_> =
            std::iter::successors(error.source(), |&cause| cause.source()).collect();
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
