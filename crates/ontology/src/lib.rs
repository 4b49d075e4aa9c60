//! Reads an ontology's YAML into a checked model.

mod expression;
mod location;
mod model;

pub use expression::{ColumnReference, Expression};
pub use location::{Located, Location};
pub use model::*;
