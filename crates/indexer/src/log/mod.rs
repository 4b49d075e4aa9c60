//! The invalidation log: what changed in a source, and what each consumer has yet to take of it.
//! Everything here is pure.

mod blocks;
mod change;
mod parts;
mod pending;
mod ranges;
mod watermark;

pub(crate) use blocks::BlockSet;
pub(crate) use change::{Change, Merges, Shift};
pub(crate) use parts::{Contents, Part, Snapshot};
pub(crate) use pending::Pending;
pub(crate) use ranges::{Range, Ranges};
pub(crate) use watermark::Window;
pub use watermark::{InvalidWatermark, Watermark};
