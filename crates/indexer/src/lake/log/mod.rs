//! What changed in a source, and what each consumer still has to do about it. Nothing here does
//! I/O.

mod parts;
mod pending;
mod ranges;
mod snapshot;
mod watermark;

pub(crate) use parts::{BlockSet, Made, Part};
pub(crate) use pending::Pending;
pub(crate) use ranges::{Range, Ranges};
pub(crate) use snapshot::{BlockChanges, Change, Contents, Merges, Snapshot};
pub(crate) use watermark::Window;
pub use watermark::{InvalidWatermark, Watermark};
