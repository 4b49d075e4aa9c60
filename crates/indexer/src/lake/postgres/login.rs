//! Logs in to PostgreSQL, and says why that failed.

use ontograph_planner::emit::postgres::{self, Login};
use ontograph_warehouse::{Error as Sent, Postgres, Secret};

use crate::client::Client;
use crate::error::{Error, PostgresError};

const CONNECTION_FAILURE: u32 = 614;
const ABOUT_TLS: [&str; 4] = ["certificate", "sslmode", "channel binding", "channel_binding"];

pub(super) fn of(postgres: &Postgres) -> Login<'_> {
    let Postgres { address, database, user, password, .. } = postgres;
    Login { address, database, user, password: password.as_ref().map_or("", Secret::expose) }
}

/// Fails unless the client's PostgreSQL, if it has one, lets it in. It writes nothing.
pub(crate) async fn check_login(client: &Client) -> Result<(), Error> {
    let Some(postgres) = &client.postgres else { return Ok(()) };
    match client.execute(postgres::try_login(of(postgres))).await {
        Err(Error::Warehouse(Sent::Server { code: CONNECTION_FAILURE, message })) => {
            Err(explain(postgres, &message).into())
        }
        outcome => outcome.map(drop),
    }
}

/// Whether ClickHouse could not connect to PostgreSQL.
pub(crate) fn is_refusal(error: &Error) -> bool {
    matches!(error, Error::Warehouse(error) if error.code() == Some(CONNECTION_FAILURE))
}

/// Whether the user lacks a grant in PostgreSQL.
pub(crate) fn is_denial(error: &Error) -> bool {
    error.to_string().contains("permission denied for ")
}

/// ClickHouse and its PostgreSQL client each put the address before the reason.
fn explain(postgres: &Postgres, message: &str) -> PostgresError {
    let (address, user) = (postgres.address.clone(), postgres.user.clone());
    let after = |mark: &str| message.rsplit_once(mark).map(|(_, rest)| rest.trim().to_owned());
    if message.contains("password authentication failed") {
        PostgresError::WrongPassword { address, user }
    } else if message.contains("no password supplied") {
        PostgresError::NoPassword { address, user }
    } else if let Some(reason) = after("FATAL:") {
        PostgresError::Refused { address, reason }
    } else {
        let reason = after(" failed: ").or_else(|| after(" with error: "));
        let reason = reason.unwrap_or_else(|| message.into());
        if reason.contains("SSL was required") {
            PostgresError::NoTls { address }
        } else if ABOUT_TLS.iter().any(|it| reason.contains(it)) {
            PostgresError::Tls { address, reason }
        } else {
            PostgresError::Unreachable { address, reason }
        }
    }
}
