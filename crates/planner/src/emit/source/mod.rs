//! Reads a source's rows, and applies the rules that say which are current and where.

pub mod current;
pub mod rows;
pub mod rules;
pub mod selection;
