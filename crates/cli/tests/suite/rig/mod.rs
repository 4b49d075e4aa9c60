//! What the tests of faults and operations stand on.

pub mod items;
mod proxy;
mod shards;
mod stops;
mod world;

pub use proxy::{Answer, Gate, Proxy, Request};
pub use shards::{Shards, shared_shards};
pub use stops::{Fault, Stops};
pub use world::{Rights, World, options, until};
