//! The statements that keep a rollup up to date.

pub mod cells;
pub mod moves;
