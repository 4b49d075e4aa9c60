//! The statements of a batch.
//!
//! ```text
//! lake --read--> stage --resolve--> old and new rows --apply--> nodes, edges, ledger
//!                  ^                                                            |
//!                  '------------------------- recall --------------------------'
//! ```

pub mod apply;
pub mod checks;
pub mod compare;
pub mod edges;
pub mod find;
pub mod stage;
