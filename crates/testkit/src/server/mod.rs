//! The ClickHouse that scenarios run on.

#[cfg(feature = "containers")]
mod container;

use std::path::PathBuf;

use ontograph_warehouse::{Connection, Engine, EngineError};

/// Dropping it stops what it started.
pub struct Server(Kind);

enum Kind {
    Embedded(Box<Engine>),
    Given(Connection),
    #[cfg(feature = "containers")]
    Container(container::Container),
}

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ServerError {
    #[error(transparent)]
    Engine(#[from] EngineError),
    #[error("cannot start the ClickHouse container: {0}")]
    Container(String),
}

impl Server {
    /// The URL in `ONTOGRAPH_TEST_URL`, else the image tag in `ONTOGRAPH_TEST_CONTAINER`, else the
    /// embedded engine.
    pub fn from_environment(host: impl Into<PathBuf>) -> Result<Self, ServerError> {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        match (variable("ONTOGRAPH_TEST_URL"), variable("ONTOGRAPH_TEST_CONTAINER")) {
            (Some(url), _) => Ok(Self::at(Connection::new(url))),
            (None, Some(tag)) => Self::container(&tag),
            (None, None) => Self::embedded(host),
        }
    }

    /// A throwaway engine. `host` is a program that can host it, such as `ontograph`.
    pub fn embedded(host: impl Into<PathBuf>) -> Result<Self, ServerError> {
        Ok(Self(Kind::Embedded(Box::new(Engine::throwaway(host)?))))
    }

    /// A server that is already running.
    pub fn at(connection: Connection) -> Self {
        Self(Kind::Given(connection))
    }

    /// `clickhouse/clickhouse-server:<tag>` in Docker. Needs the cargo feature `containers`.
    pub fn container(tag: &str) -> Result<Self, ServerError> {
        #[cfg(feature = "containers")]
        let started = container::Container::start(tag).map(Kind::Container);
        #[cfg(not(feature = "containers"))]
        let started = Err(format!("running {tag} needs `--features ontograph-testkit/containers`"));
        started.map(Self).map_err(ServerError::Container)
    }

    pub fn connection(&self) -> Connection {
        match &self.0 {
            Kind::Embedded(engine) => engine.connection(),
            Kind::Given(connection) => connection.clone(),
            #[cfg(feature = "containers")]
            Kind::Container(container) => container.connection.clone(),
        }
    }
}
