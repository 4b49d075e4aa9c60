//! What the tests of faults and operations stand on.

pub mod items;
mod proxy;
mod stops;
mod world;

pub use proxy::{Answer, Gate, Proxy, Request};
pub use stops::{Fault, Stops};
pub use world::{Rights, World, options, until};
