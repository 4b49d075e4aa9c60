//! What the tests of faults and operations stand on.

pub mod items;
mod proxy;
mod random;
mod shards;
mod stops;
mod world;

pub use proxy::{Answer, Gate, Proxy, Request};
pub use random::Random;
pub use shards::{Shards, kill, shared_shards};
pub use stops::{Fault, Stops};
pub use world::{Rights, World, options, until};
