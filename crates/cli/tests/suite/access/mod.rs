//! Tenant isolation. Given a server, `isolation` runs the SQL form; otherwise the engine's.

mod check;
mod commands;
mod isolation;
mod site;
mod statements;
