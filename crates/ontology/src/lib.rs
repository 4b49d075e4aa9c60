//! Reads an ontology's YAML into a checked model.
//!
//! ```text
//! files --yaml--> raw (as written) --check--> model (resolved)
//! ```
//!
//! [`Ontology::load`] and [`Ontology::from_files`] run both steps, and report every mistake that
//! they find as [`Diagnostics`].

mod check;
mod diagnostic;
mod expression;
mod folder;
mod hashed_id;
mod json_schema;
mod location;
mod model;
mod names;
mod ontology;
mod raw;
mod read;
mod renames;
mod type_graph;
pub mod yaml;

pub use diagnostic::{Code, Diagnostic, Diagnostics, Severity, counted, nearest};
pub use expression::{ColumnReference, Expression, Reads, TablePath};
pub use hashed_id::{declares_hashed_id, warn_of_hidden_key};
pub use json_schema::json_schemas;
pub use location::{Located, Location};
pub use model::*;
pub use names::{ColumnName, NodeName, RelationshipName, SchemaVersion, TableName};
pub use ontology::{Loaded, Ontology};
pub use renames::{other_name, renamed_from, renamed_to, with_new_names};
pub use type_graph::{Link, TypeGraph};
