//! Serves the metrics and the probes over HTTP.

use std::convert::Infallible;
use std::future::ready;
use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::sync::Arc;
use std::time::Duration;

use hyper::header::{ALLOW, CONTENT_TYPE, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};

use super::monitor::Monitor;
use crate::failure::Failure;

/// Clients that never finish must not use up the descriptors that the runs need.
const MOST_CONNECTIONS: usize = 64;
const LONGEST_CONNECTION: Duration = Duration::from_secs(10);
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(100);

const PLAIN: &str = "text/plain; charset=utf-8";
const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub fn address(text: &str) -> Result<SocketAddr, &'static str> {
    if let Ok(port) = text.parse() {
        return Ok((Ipv4Addr::LOCALHOST, port).into());
    }
    let found = text.to_socket_addrs().ok().and_then(|mut addresses| addresses.next());
    found.ok_or("write a port such as 9464, or an address and a port such as 0.0.0.0:9464")
}

/// It serves until the process ends.
pub async fn start(address: SocketAddr, monitor: Arc<Monitor>) -> Result<(), Failure> {
    let listener = TcpListener::bind(address).await.map_err(|error| {
        Failure::Error(format!("cannot listen on {address}: {error}; choose another with --listen"))
    })?;
    tracing::info!(address = %listener.local_addr()?, "listening");
    tokio::spawn(async move {
        let room = Arc::new(Semaphore::new(MOST_CONNECTIONS));
        while let Ok(place) = room.clone().acquire_owned().await {
            let Ok((stream, _)) = listener.accept().await else {
                sleep(PAUSE_AFTER_ERROR).await;
                continue;
            };
            let monitor = monitor.clone();
            tokio::spawn(async move {
                serve(stream, &monitor).await;
                drop(place);
            });
        }
    });
    Ok(())
}

async fn serve(stream: TcpStream, monitor: &Monitor) {
    let service = service_fn(|request| ready(Ok::<_, Infallible>(answer(&request, monitor))));
    let connection =
        http1::Builder::new().keep_alive(false).serve_connection(TokioIo::new(stream), service);
    // A client's failure is its own.
    let _ = timeout(LONGEST_CONNECTION, connection).await;
}

fn answer<B>(request: &Request<B>, monitor: &Monitor) -> Response<String> {
    let line = |status, text: &str| (status, PLAIN, format!("{text}\n"));
    let (status, kind, body) = match request.uri().path() {
        _ if ![Method::GET, Method::HEAD].contains(request.method()) => {
            line(StatusCode::METHOD_NOT_ALLOWED, "use GET")
        }
        "/metrics" => (StatusCode::OK, OPEN_METRICS, monitor.metrics()),
        "/livez" => line(StatusCode::OK, "alive"),
        "/readyz" => match monitor.readiness() {
            Ok(role) => line(StatusCode::OK, &role),
            Err(obstacle) => line(StatusCode::SERVICE_UNAVAILABLE, &obstacle),
        },
        _ => line(StatusCode::NOT_FOUND, "there are /metrics, /livez and /readyz"),
    };
    let mut response = Response::new(body);
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(kind));
    response.headers_mut().insert(ALLOW, HeaderValue::from_static("GET, HEAD"));
    response
}
