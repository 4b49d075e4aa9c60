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
    #[error(
        "PostgreSQL at {address} offers no TLS, which `sslmode` asks for; turn on `ssl` there, or \
         set `sslmode=prefer` if the network is safe"
    )]
    NoTls { address: String },
    #[error(
        "no secure connection to PostgreSQL at {address}: {reason}; check `sslmode`, `sslrootcert` \
         and `channel_binding`"
    )]
    Tls { address: String, reason: String },
    #[error(
        "`{user}` may read no table that can be a node type; in PostgreSQL, run \
         `GRANT pg_read_all_data TO \"{user}\"`, or grant it each table and its schema"
    )]
    NotGranted { user: String },
    #[error(
        "row security on `{table}` may hide rows from `{user}`, and so from the graph; to read all, \
         run `ALTER ROLE \"{user}\" BYPASSRLS` in PostgreSQL"
    )]
    RowSecurity { table: String, user: String },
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
