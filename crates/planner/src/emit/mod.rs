//! Turns a plan into statements. Each folder serves one kind of work.

pub mod access;
pub mod batch;
pub mod build;
pub mod catalog;
pub mod detours;
pub mod doctor;
pub mod draft;
pub mod enrolment;
pub mod erase;
pub mod export;
pub mod foreign;
pub mod lake_repair;
pub mod moves;
pub mod named_query;
mod parameters;
pub mod paths;
pub mod postgres;
pub mod rollup;
pub mod script;
pub(crate) mod selection;
pub mod source;
pub mod store;
pub mod summary;
pub mod topology;
pub mod unfit;
pub mod upgrade;
pub mod verify;
