//! The HTTP client under a warehouse.

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::combinators::UnsyncBoxBody;
use hyper_rustls::HttpsConnector;
use hyper_util::client::legacy::{Client, ResponseFuture, connect::HttpConnector};
use hyper_util::rt::{TokioExecutor, TokioTimer};
use rustls::pki_types::{CertificateDer, pem::PemObject};
use rustls::{ClientConfig, RootCertStore};
use url::Url;

use crate::Error;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// Shorter than any server's `keep_alive_timeout`, so no statement meets a closing connection.
const IDLE_TIMEOUT: Duration = Duration::from_secs(2);
/// A statement may run for hours without a byte. Only TCP keepalive tells that from a dead server.
const PROBE_INTERVAL: Duration = Duration::from_secs(15);
/// The shortest timeout that we expect of a proxy. A connection that breaks sooner has met an
/// outage.
pub const SILENCE: Duration = Duration::from_secs(1);

pub type Body = UnsyncBoxBody<Bytes, io::Error>;

/// A pool of connections.
pub enum Transport {
    Plain(Client<HttpConnector, Body>),
    Secure(Client<HttpsConnector<HttpConnector>, Body>),
}

impl Transport {
    pub fn new(url: &Url, ca_file: Option<&Path>) -> Result<Self, Error> {
        let mut tcp = HttpConnector::new();
        tcp.set_nodelay(true);
        tcp.set_connect_timeout(Some(CONNECT_TIMEOUT));
        tcp.set_keepalive(Some(PROBE_INTERVAL));
        tcp.set_keepalive_interval(Some(PROBE_INTERVAL));
        tcp.set_keepalive_retries(Some(4));
        tcp.enforce_http(false);

        let mut pool = Client::builder(TokioExecutor::new());
        // Without a timer an idle connection stays open, and holds up a restart of the engine.
        pool.pool_idle_timeout(IDLE_TIMEOUT).pool_timer(TokioTimer::new());
        if url.scheme() == "http" {
            if ca_file.is_some() {
                tracing::warn!(
                    "--ca-file has no effect: an http:// URL is not encrypted; use https://"
                );
            }
            return Ok(Self::Plain(pool.build(tcp)));
        }

        // `ring` has no post-quantum key exchange, but it builds in seconds and needs no CMake.
        #[allow(deprecated)]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let tls = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .map_err(|error| Error::Certificates { reason: error.to_string() })?
            .with_root_certificates(trusted(ca_file)?)
            .with_no_client_auth();
        let https = hyper_rustls::HttpsConnectorBuilder::new()
            .with_tls_config(tls)
            .https_only()
            .enable_http1()
            .wrap_connector(tcp);
        Ok(Self::Secure(pool.build(https)))
    }

    pub fn send(&self, request: hyper::Request<Body>) -> ResponseFuture {
        match self {
            Self::Plain(client) => client.request(request),
            Self::Secure(client) => client.request(request),
        }
    }
}

fn trusted(ca_file: Option<&Path>) -> Result<RootCertStore, Error> {
    let certificates =
        match ca_file {
            None => rustls_native_certs::load_native_certs().certs,
            Some(path) => CertificateDer::pem_file_iter(path).and_then(Iterator::collect).map_err(
                |error| Error::Certificates { reason: format!("{}: {error}", path.display()) },
            )?,
        };
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(certificates);
    if roots.is_empty() {
        let holder = ca_file.map_or("this system".into(), |path| path.display().to_string());
        return Err(Error::Certificates { reason: format!("{holder} holds none") });
    }
    Ok(roots)
}
