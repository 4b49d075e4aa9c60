//! Asks ClickHouse what the lake and the graph database hold.

mod graph;
mod lake;
mod parts;

pub(crate) use graph::GraphCatalog;
pub(crate) use lake::{Answers, LakeCatalog};
