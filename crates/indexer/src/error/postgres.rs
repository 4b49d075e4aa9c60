//! Why a PostgreSQL database cannot be the lake.

#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum PostgresError {
    #[error(
        "cannot reach PostgreSQL at {address}: {reason}; check that it runs, and the URL's host and port"
    )]
    Unreachable { address: String, reason: String },
    #[error(
        "PostgreSQL at {address} refused the user `{user}`: wrong password, or no such user; \
         check the URL and PGPASSWORD"
    )]
    WrongPassword { address: String, user: String },
    #[error(
        "PostgreSQL at {address} wants a password for `{user}`; set PGPASSWORD, or name a file \
         with --postgres-password-file"
    )]
    NoPassword { address: String, user: String },
    #[error("PostgreSQL at {address} refused the connection: {reason}; check the URL")]
    Refused { address: String, reason: String },
    #[error("PostgreSQL has no schema `{0}`; check `schema` in its URL")]
    NoSchema(String),
    #[error(
        "PostgreSQL's `{name}` is `{value}`, which cannot be read safely; there, run \
         `ALTER ROLE \"{user}\" SET {name} = '{needed}'`"
    )]
    Setting { name: String, value: String, needed: &'static str, user: String },
    #[error(
        "PostgreSQL's tables need a database of their own, and `{0}` is in use; name another with \
         --source-database"
    )]
    LakeInUse(String),
}
