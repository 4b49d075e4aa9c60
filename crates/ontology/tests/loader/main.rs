//! The loader, from files to a model or to diagnostics.
#![allow(clippy::unwrap_used, clippy::panic)]

mod yaml;
