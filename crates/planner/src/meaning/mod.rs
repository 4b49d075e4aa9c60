//! Says whether two ontologies, or two plans, store the same.

pub mod diff;
pub mod inheritance;
