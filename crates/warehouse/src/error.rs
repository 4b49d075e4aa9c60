//! Why a statement failed, in one line, and whether trying again can help.

use crate::OLDEST_SERVER;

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
    #[error("the proxy at {address} refuses a statement: HTTP {status}{page}; {}", refusal_advice(*status))]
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
    #[error("ClickHouse {version} is too old: ontograph needs {}.{} or later", OLDEST_SERVER.0, OLDEST_SERVER.1)]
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

const MEMORY_LIMIT_EXCEEDED: u32 = 241;

const TRANSIENT: &[u32] = &[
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

    /// Whether it reached a limit on memory: its own, its user's or the server's.
    pub fn is_out_of_memory(&self) -> bool {
        self.code() == Some(MEMORY_LIMIT_EXCEEDED)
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
            Self::Server { code, .. } => TRANSIENT.contains(code),
            _ => false,
        }
    }

    /// Whether the server may have taken the statement, and may still be running it.
    pub(crate) fn leaves_outcome_open(&self) -> bool {
        matches!(self, Self::Interrupted { .. } | Self::Outage { .. })
    }
}

fn refusal_advice(status: u16) -> &'static str {
    match status {
        413 => "raise its limit on a request's body",
        414 | 431 => "raise its limit on a request's URL and headers",
        _ => "check --user, ONTOGRAPH_PASSWORD and the proxy's rules",
    }
}
