//! The parts of a checked ontology. Every default is filled in, and every name in it resolves.

mod date_format;
mod node;
mod property;
mod query;
mod relationship;
mod renamable;
mod rollup;
mod source;
mod storage;

pub use date_format::{DateFormat, DatePiece};
pub use node::*;
pub use property::*;
pub use query::*;
pub use relationship::*;
pub use renamable::*;
pub use rollup::*;
pub use source::*;
pub use storage::*;
