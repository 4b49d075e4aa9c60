//! Where a server is, and how to log in to it.

use std::fmt;
use std::path::PathBuf;

use percent_encoding::percent_decode_str;
use url::Url;

use crate::Error;

/// A server's address and login. A user or a password inside the URL wins over the field.
#[derive(Clone)]
pub struct Connection {
    pub url: String,
    pub user: String,
    pub password: Secret,
    /// PEM certificates to trust in place of the system's.
    pub ca_file: Option<PathBuf>,
}

impl Connection {
    /// Logs in as `default`, with no password.
    pub fn new(url: impl Into<String>) -> Self {
        Self { url: url.into(), user: "default".into(), password: Secret::default(), ca_file: None }
    }

    /// Moves the login out of the URL. No error repeats the URL, which may hold a password.
    pub(crate) fn resolve(&self) -> Result<Endpoint, Error> {
        let invalid = |reason: &str| Error::InvalidUrl { reason: reason.into() };
        if !self.url.contains("://") {
            return Err(invalid("it must start with http:// or https://"));
        }
        let mut url = Url::parse(&self.url).map_err(|error| invalid(&error.to_string()))?;
        if !matches!(url.scheme(), "http" | "https") {
            return Err(invalid("it must start with http:// or https://"));
        }
        if url.path().contains('@') || url.fragment().is_some() {
            return Err(invalid("a `/` or `#` in its password must be percent-encoded"));
        }

        let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let mut user = Some(url.username()).filter(|user| !user.is_empty()).map(decode);
        let mut password = url.password().map(decode);
        for (key, value) in url.query_pairs() {
            match &*key {
                "user" => user = Some(value.into_owned()),
                "password" => password = Some(value.into_owned()),
                _ => return Err(invalid("only `user` and `password` may follow its `?`")),
            }
        }
        url.set_query(None);
        // These fail only for a URL without a host, and every HTTP URL has one.
        let _ = url.set_password(None);
        let _ = url.set_username("");

        Ok(Endpoint {
            url,
            user: user.unwrap_or_else(|| self.user.clone()),
            password: password.map_or_else(|| self.password.clone(), Secret),
        })
    }
}

impl fmt::Debug for Connection {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.resolve() {
            Ok(endpoint) => write!(formatter, "{} as {}", endpoint.address(), endpoint.user),
            Err(_) => formatter.write_str("an invalid URL"),
        }
    }
}

#[derive(Debug)]
pub(crate) struct Endpoint {
    pub url: Url,
    pub user: String,
    pub password: Secret,
}

impl Endpoint {
    pub fn address(&self) -> String {
        self.url.as_str().trim_end_matches('/').into()
    }
}

/// Text that is never printed by accident.
#[derive(Clone, Default)]
pub struct Secret(String);

impl Secret {
    pub fn new(text: impl Into<String>) -> Self {
        Self(text.into())
    }

    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("[hidden]")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_in_the_url_is_used_and_removed() {
        for url in ["http://ann:p%40ss@db:8123/", "http://db:8123?user=ann&password=p%40ss"] {
            let endpoint = Connection::new(url).resolve().unwrap();
            assert_eq!(endpoint.address(), "http://db:8123");
            assert_eq!((&*endpoint.user, endpoint.password.expose()), ("ann", "p@ss"));
        }
    }

    #[test]
    fn no_url_leaks_its_password() {
        for url in [
            "http://ann:hunter2@db",
            "ann:hunter2@db:8123",
            "tcp://ann:hunter2@db:9000",
            "http://ann:12/hunter2@db",
            "http://ann:12?hunter2@db",
            "http://ann:12#hunter2@db",
            "http://ann:hunter2@db:port",
        ] {
            let connection =
                Connection { password: Secret::new("hunter2"), ..Connection::new(url) };
            let printed = format!("{connection:?} {:?}", connection.resolve());
            assert!(!printed.contains("hunter2"), "{printed}");
        }
    }
}
