//! The three ways to build the same graph.

pub mod bare;
pub mod dbt;
pub mod ours;
