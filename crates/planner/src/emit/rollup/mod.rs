//! The statements that keep a rollup up to date. A *cell* is one bucket of time under one path.
//! A change to a node puts its cells on a list of invalid ones, and a refresh aggregates them
//! again.

pub mod cells;
pub mod moves;

/// Nanoseconds since 1970, with both ends included.
type Range = (i128, i128);
