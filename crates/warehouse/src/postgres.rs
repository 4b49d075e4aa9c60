//! Where a PostgreSQL database is, and how ClickHouse logs in to it.

use std::fmt;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use url::Url;

use crate::Secret;

const DEFAULT_PORT: u16 = 5432;
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'/');
/// ClickHouse takes no such arguments, but its PostgreSQL client reads them from the environment.
const TLS_OPTIONS: [(&str, &str); 3] = [
    ("sslmode", "PGSSLMODE"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("channel_binding", "PGCHANNELBINDING"),
];

/// It prints as its URL, without the password.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Postgres {
    /// A host and a port.
    pub address: String,
    pub database: String,
    pub user: String,
    pub password: Option<Secret>,
    /// Those that the URL lists, if it does.
    pub schemas: Vec<String>,
    /// An option's name, its variable and its value.
    tls: Vec<(&'static str, &'static str, String)>,
}

/// It never repeats the URL, which may hold a password.
#[derive(Debug, Clone, thiserror::Error)]
#[error("the PostgreSQL URL is not valid: {0}; write it like postgres://user@host:5432/database")]
pub struct InvalidPostgresUrl(&'static str);

impl Postgres {
    pub fn parse(url: &str) -> Result<Self, InvalidPostgresUrl> {
        let unescaped = InvalidPostgresUrl(
            "check its host and port, and percent-encode any `/`, `?` or `#` in its password",
        );
        if !["postgres://", "postgresql://"].iter().any(|scheme| url.starts_with(scheme)) {
            return Err(InvalidPostgresUrl("it must start with postgres://"));
        }
        let url = Url::parse(url).map_err(|_| unescaped.clone())?;
        if url.path().contains('@') || url.fragment().is_some() {
            return Err(unescaped);
        }
        // ClickHouse reads these as a list of hosts.
        let is_one_host = |host: &&str| !host.is_empty() && !host.contains(['%', ',', '{', '|']);
        let host = url.host_str().filter(is_one_host);
        let host = host.ok_or(InvalidPostgresUrl("it must name one host, and no socket"))?;
        let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let mut postgres = Self {
            address: format!("{host}:{}", url.port().unwrap_or(DEFAULT_PORT)),
            database: decode(url.path().trim_start_matches('/')),
            user: decode(url.username()),
            password: url.password().map(|it| Secret::new(decode(it))),
            schemas: Vec::new(),
            tls: Vec::new(),
        };
        // Unlike in a web form, a `+` is no space here.
        for pair in url.query().unwrap_or_default().split('&').filter(|it| !it.is_empty()) {
            let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
            match (key, TLS_OPTIONS.iter().find(|(name, _)| *name == key)) {
                ("user", _) => postgres.user = decode(value),
                ("password", _) => postgres.password = Some(Secret::new(decode(value))),
                ("schema", _) => postgres.schemas.extend(value.split(',').map(decode)),
                (_, Some((name, variable))) => postgres.tls.push((name, variable, decode(value))),
                (_, None) => {
                    return Err(InvalidPostgresUrl(
                        "only `user`, `password`, `schema`, `sslmode`, `sslrootcert` and \
                         `channel_binding` may follow its `?`",
                    ));
                }
            }
        }
        if postgres.user.is_empty() {
            return Err(InvalidPostgresUrl("it names no user"));
        }
        if postgres.database.is_empty() {
            postgres.database.clone_from(&postgres.user);
        }
        Ok(postgres)
    }

    /// What the URL asks of TLS, as variables for the process in which ClickHouse runs.
    pub fn environment(&self) -> Vec<(String, String)> {
        self.tls.iter().map(|(_, variable, value)| ((*variable).into(), value.clone())).collect()
    }
}

impl fmt::Display for Postgres {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let encode = |text: &str| utf8_percent_encode(text, ESCAPED).to_string();
        let (user, database) = (encode(&self.user).replace('/', "%2F"), encode(&self.database));
        write!(formatter, "postgres://{user}@{}/{database}", self.address)?;
        let schemas: Vec<_> = self.schemas.iter().map(|it| encode(it)).collect();
        let schemas = (!schemas.is_empty()).then(|| ("schema", schemas.join(",")));
        let options = self.tls.iter().map(|(name, _, value)| (*name, encode(value)));
        for (at, (name, value)) in schemas.into_iter().chain(options).enumerate() {
            write!(formatter, "{}{name}={value}", if at == 0 { '?' } else { '&' })?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_prints_with_all_but_its_password() {
        let url = "postgresql://a%40b:p%2Fw+@db/my%20shop?sslmode=require&schema=sales,a%2Cb";
        let postgres = Postgres::parse(url).unwrap();
        assert_eq!(postgres.password.as_ref().map(Secret::expose), Some("p/w+"));
        assert_eq!(postgres.schemas, ["sales", "a,b"]);
        assert_eq!(postgres.environment(), [("PGSSLMODE".into(), "require".into())]);
        assert_eq!(
            postgres.to_string(),
            "postgres://a%40b@db:5432/my%20shop?schema=sales,a%2Cb&sslmode=require"
        );
    }

    #[test]
    fn no_url_leaks_its_password() {
        for url in [
            "postgres://ann:hunter2@db",
            "postgres://db?user=ann&password=hunter2",
            "mysql://ann:hunter2@db",
            "postgres://ann:12/hunter2@db",
            "postgres://ann:12?hunter2@db",
            "postgres://ann:12#hunter2@db",
            "postgres://ann:hunter2@db:port",
            "postgres://ann:x@hunter2/y@db",
        ] {
            let printed = match Postgres::parse(url) {
                Ok(postgres) => format!("{postgres} {postgres:?}"),
                Err(error) => error.to_string(),
            };
            assert!(!printed.contains("hunter2"), "{printed}");
        }
    }
}
