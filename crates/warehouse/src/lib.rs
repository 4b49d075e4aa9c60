//! The ClickHouse connection and the embedded engine. Knows no graph.
//!
//! The embedded [`Engine`] serves ClickHouse's real HTTP interface, so it and a server are reached
//! the same way: a [`Connection`] opens a [`Warehouse`], which runs each [`Statement`].

mod connection;
mod engine;
mod error;
mod statement;
mod stream;
mod transport;
mod warehouse;

pub use connection::{Connection, Secret};
pub use engine::{
    Engine, EngineError, EngineOptions, EngineUser, FetchProgress, Readers, host_engine_if_asked,
};
pub use error::Error;
pub use statement::Statement;
pub use stream::{Download, Upload};
pub use warehouse::{Summary, Warehouse};
