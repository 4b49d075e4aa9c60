//! Asks ClickHouse what the lake and the graph database hold.

mod facts;
mod graph;
mod lake;
mod parts;
mod servers;
mod snapshots;
mod trace;
mod wiring;

pub(crate) use graph::{GraphCatalog, GraphTable, require_free};
pub(crate) use lake::{Answers, LakeCatalog, without_our_sql};
pub(crate) use servers::{Server, Shard, identities};
pub(crate) use wiring::read_wiring;
