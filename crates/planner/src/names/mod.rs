//! The name of every table in the graph database, and the mark that says that it is ours.

pub mod layout;
pub mod mark;
