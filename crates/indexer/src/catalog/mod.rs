//! Asks ClickHouse what the lake and the graph database hold.

mod graph;
mod lake;
mod parts;
mod wiring;

pub(crate) use graph::{GraphCatalog, GraphTable};
pub(crate) use lake::{Answers, LakeCatalog, without_our_sql};
pub(crate) use wiring::read_wiring;
