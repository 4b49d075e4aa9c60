//! Says whether a meaning has changed. There are two canonical forms, each a list of named facts:
//!
//! ```text
//! Ontology   --ontology.rs--> facts --diff.rs--> what an edit does. It needs no lake.
//! Definition --plan.rs------> facts --+--------> the digests that a graph stores
//!                                     '--inheritance.rs--> what a migration keeps
//! ```
//!
//! Where `diff` finds no stored change, the facts of the two plans are equal. A property test in
//! `tests/sql/meaning.rs` checks that. Nothing outside this folder compares meanings.

pub(crate) mod diff;
pub mod inheritance;
mod ontology;
pub(crate) mod plan;
