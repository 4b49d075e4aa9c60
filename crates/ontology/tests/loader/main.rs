//! The loader, from files to a model or to diagnostics.
#![allow(clippy::unwrap_used, clippy::panic)]

mod diagnostics;
mod folders;
mod keys;
mod modelling;
mod names;
mod slips;
mod sql;
mod support;
mod yaml;
