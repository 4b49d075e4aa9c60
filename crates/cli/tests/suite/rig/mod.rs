//! What the tests of faults and operations stand on.

pub mod items;
mod proxy;
mod scheduler;
mod shards;
mod stops;
pub mod sweep;
mod world;

pub use ontograph_testkit::Random;
pub use proxy::{Answer, Gate, Proxy, Request};
pub use scheduler::beside_a_scheduler;
pub use shards::{Shards, kill, shared_shards};
pub use stops::{Fault, Stops};
pub use world::{Rights, World, options, until};
