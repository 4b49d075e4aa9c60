//! Runs scenario files against a real ClickHouse.
