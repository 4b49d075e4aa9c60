//! Says whether a meaning has changed. There are two canonical forms, each a list of named facts:
//!
//! ```text
//! Ontology   --ontology.rs--> facts --diff.rs--> what an edit does. It needs no lake.
//! Definition --plan.rs------> facts --+--------> the digests that a graph stores
//!                                     '--inheritance.rs--> what a migration keeps
//! ```
//!
//! Both first give the old ontology the names that `renamed_from` asks for. `renaming.rs` then says
//! where the values are stored under the old names.
//!
//! Where `diff` finds no stored change, the facts of the two plans are equal. A property test in
//! `tests/sql/meaning.rs` checks that. The exceptions, such as the order of a join's `on`, change a
//! digest, so the next run writes the rows again without a migration.

pub(crate) mod diff;
pub mod inheritance;
mod ontology;
pub(crate) mod plan;
pub mod renaming;
