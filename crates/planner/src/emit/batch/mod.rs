//! The statements that bring one batch of a definition's rows into the graph, and those that find
//! the keys for a batch.
//!
//! ```text
//! lake --read--> stage --resolve--> old and new rows --apply--> nodes, edges, ledger
//!                  ^                                                            |
//!                  '--------------------- read the ledger ----------------------'
//! ```

pub mod apply;
pub mod checks;
pub mod compare;
pub(crate) mod edges;
pub mod erased;
pub mod find;
pub mod holders;
pub mod lone;
pub mod masks;
pub mod removals;
pub mod resolve;
pub mod stage;
