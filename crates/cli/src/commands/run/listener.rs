//! Serves the metrics and the probes over HTTP.

use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::header::{ALLOW, CONTENT_TYPE};
use axum::http::{Method, StatusCode};
use axum::middleware::{self, Next};
use axum::response::IntoResponse;
use axum::routing::get;
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};

use super::monitor::Monitor;
use crate::failure::Failure;

/// Clients that never finish must not use up the descriptors that the runs need.
const MOST_CONNECTIONS: usize = 64;
const LONGEST_CONNECTION: Duration = Duration::from_secs(10);
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(100);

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
    let router = Router::new()
        .route("/metrics", get(metrics))
        .route("/livez", get("alive\n"))
        .route("/readyz", get(readiness))
        .fallback((StatusCode::NOT_FOUND, "there are /metrics, /livez and /readyz\n"))
        .layer(middleware::from_fn(only_get))
        .with_state(monitor);
    tokio::spawn(serve(listener, router));
    Ok(())
}

/// In place of `axum::serve`, which limits neither the number of connections nor their duration.
async fn serve(listener: TcpListener, router: Router) {
    let room = Arc::new(Semaphore::new(MOST_CONNECTIONS));
    while let Ok(place) = room.clone().acquire_owned().await {
        let Ok((stream, _)) = listener.accept().await else {
            sleep(PAUSE_AFTER_ERROR).await;
            continue;
        };
        let service = TowerToHyperService::new(router.clone());
        let connection =
            http1::Builder::new().keep_alive(false).serve_connection(TokioIo::new(stream), service);
        tokio::spawn(async move {
            // A broken connection concerns only its client.
            let _ = timeout(LONGEST_CONNECTION, connection).await;
            drop(place);
        });
    }
}

async fn metrics(State(monitor): State<Arc<Monitor>>) -> impl IntoResponse {
    ([(CONTENT_TYPE, OPEN_METRICS)], monitor.metrics())
}

async fn readiness(State(monitor): State<Arc<Monitor>>) -> impl IntoResponse {
    match monitor.readiness() {
        Ok(role) => (StatusCode::OK, role + "\n"),
        Err(obstacle) => (StatusCode::SERVICE_UNAVAILABLE, obstacle + "\n"),
    }
}

async fn only_get(request: Request, next: Next) -> impl IntoResponse {
    let response = match *request.method() {
        Method::GET | Method::HEAD => next.run(request).await,
        _ => (StatusCode::METHOD_NOT_ALLOWED, "use GET\n").into_response(),
    };
    ([(ALLOW, "GET, HEAD")], response)
}
