//! Runs scenario files against a real ClickHouse.
//!
//! A [`Scenario`] is a YAML file of steps: rows into the lake, a run, the expected nodes and
//! edges. A [`Harness`] plays it in databases of its own, on a [`Server`].

mod coverage;
mod expect;
mod expectation;
mod failure;
mod harness;
mod json;
mod lake;
mod load;
mod namespace;
mod random;
mod scenario;
mod server;

pub use coverage::{Covered, Part, coverage, unasserted};
pub use failure::{Cause, Failure, ScenarioError};
pub use harness::{Harness, Kept};
pub use lake::Merges;
pub use random::Random;
pub use scenario::Scenario;
pub use server::{Server, ServerError};
