//! The ClickHouse connection and the embedded engine. Knows no graph.
//!
//! The embedded [`Engine`] serves ClickHouse's real HTTP interface, so it and a server are reached
//! the same way: a [`Connection`] opens a [`Warehouse`], which runs each [`Statement`].
//!
//! ```text
//! Statement --session--> the settings that this server takes --link--> HTTP --> Download
//! ```

mod connection;
mod download;
mod engine;
mod error;
mod explain;
mod link;
mod postgres;
mod replica;
mod rows;
mod session;
mod setting;
mod statement;
mod transport;
mod version;
mod warehouse;
pub mod xml;

pub use connection::{Connection, Secret};
pub use download::{Download, Summary};
pub use engine::{
    BOOT_PREFIX, Engine, EngineError, EngineOptions, EngineUser, FetchProgress, Readers,
    host_engine_if_asked,
};
pub use error::Error;
pub use postgres::{InvalidPostgresUrl, Postgres};
pub use rows::Rows;
pub use setting::Setting;
pub use statement::Statement;
pub use warehouse::{Upload, Warehouse};

/// The year and the month of the oldest ClickHouse that is supported.
const OLDEST_SERVER: (u32, u32) = (25, 8);

/// A name that no other statement or session has.
fn unique_name() -> String {
    let clock = || std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64;
    format!("ontograph-{:016x}", getrandom::u64().unwrap_or_else(|_| clock()))
}
