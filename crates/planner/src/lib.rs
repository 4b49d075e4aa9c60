//! Lowers an ontology into ClickHouse SQL.

pub mod sql;
