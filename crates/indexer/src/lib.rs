//! Builds the graph from the lake and keeps the two in step.

pub mod load;
