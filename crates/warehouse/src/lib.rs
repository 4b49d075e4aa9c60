//! The ClickHouse connection and the embedded engine.
