//! Turns a failed request into an [`Error`] that says what to do.

mod exception;

use std::io;

use hyper::StatusCode;
use rustls::CertificateError;

use crate::Error;
use crate::connection::Endpoint;
use exception::Exception;

const UNKNOWN_USER: u32 = 192;
const WRONG_PASSWORD: u32 = 193;
const REQUIRED_PASSWORD: u32 = 194;
const AUTHENTICATION_FAILED: u32 = 516;

/// `code` is the header with which ClickHouse marks an exception.
pub fn from_answer(
    status: StatusCode,
    code: Option<u32>,
    body: &str,
    endpoint: &Endpoint,
) -> Error {
    let marked = || Some(Error::Server { code: code?, message: "no details".into() });
    (from_exception(body, endpoint).or_else(marked))
        .unwrap_or_else(|| from_page(status, body, endpoint.address()))
}

pub fn from_exception(text: &str, endpoint: &Endpoint) -> Option<Error> {
    let Exception { code, message } = Exception::parse(text)?;
    Some(match code {
            UNKNOWN_USER | WRONG_PASSWORD | REQUIRED_PASSWORD | AUTHENTICATION_FAILED
                // The same codes are used for other logins, such as a dictionary's.
                if message.starts_with(&format!("{}:", endpoint.user)) =>
            {
                Error::Login { address: endpoint.address(), user: endpoint.user.clone(), code }
            }
            _ => Error::Server { code, message },
        })
}

/// For an answer that is not a ClickHouse exception: it is from a proxy or some other server.
fn from_page(status: StatusCode, body: &str, address: String) -> Error {
    if body.contains("is for clickhouse-client") {
        return Error::NativePort { address };
    }
    // A page of HTML says no more than its status.
    let words = Some(exception::one_line(body, 80));
    let words = words.filter(|words| !words.is_empty() && !words.starts_with('<'));
    let words = words.or(status.canonical_reason().map(str::to_owned));
    let page = words.map(|words| format!(", {words}")).unwrap_or_default();
    let status = status.as_u16();
    match status {
        408 | 425 | 429 | 500 | 502..=504 | 506.. => Error::Outage { address, status, page },
        401 | 403 | 407 | 413 | 414 | 431 => Error::RefusedByProxy { address, status, page },
        _ => Error::NotClickHouse { address, answer: format!("HTTP {status}{page}") },
    }
}

pub fn from_network(error: &(dyn std::error::Error + 'static), address: String) -> Error {
    let causes: Vec<_> = std::iter::successors(Some(error), |&cause| cause.source()).collect();
    let reason = causes.last().map_or_else(|| error.to_string(), ToString::to_string);
    let connecting = causes.iter().any(|cause| {
        cause
            .downcast_ref::<hyper_util::client::legacy::Error>()
            .is_some_and(|error| error.is_connect())
    });
    let refusal = causes.iter().find_map(|&cause| tls_advice(cause));
    if let Some(reason) = refusal.filter(|_| connecting) {
        Error::Tls { address, reason }
    } else if connecting {
        Error::Unreachable { address, reason }
    } else if reason.starts_with("invalid HTTP") {
        Error::NotClickHouse { address, answer: "not HTTP".into() }
    } else {
        Error::Interrupted { address, reason }
    }
}

/// What went wrong and what to do, if this is an error of TLS.
fn tls_advice(error: &(dyn std::error::Error + 'static)) -> Option<String> {
    let Some(error) = error.downcast_ref::<rustls::Error>() else {
        // An I/O error hides the error that it wraps from `source`.
        return tls_advice(error.downcast_ref::<io::Error>()?.get_ref()?);
    };
    let rustls::Error::InvalidCertificate(fault) = error else {
        return Some(format!("{error}; check that this port speaks HTTPS"));
    };
    Some(match fault {
        CertificateError::UnknownIssuer | CertificateError::BadSignature => {
            "its certificate is not signed by a trusted authority; name the CA's PEM file with --ca-file"
                .into()
        }
        CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. } => {
            format!("{fault}; put a host name that its subjectAltName lists in the URL")
        }
        // What `openssl req -x509` makes by default. rustls has no variant for it.
        CertificateError::Other(other) if other.to_string().contains("CaUsedAsEndEntity") => {
            "its certificate is an authority's own; give the server one with `basicConstraints=CA:FALSE`"
                .into()
        }
        _ => format!("{error}; check the server's certificate, and this machine's clock"),
    })
}
