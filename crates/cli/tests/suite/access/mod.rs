//! Tenant isolation. Given a server, `isolation` runs the SQL form; otherwise the engine's.
//!
//! A test with an engine of its own has several threads, so that its connections close while it waits
//! for the engine to stop.

mod check;
mod commands;
mod isolation;
pub mod site;
pub mod statements;
mod texts;
