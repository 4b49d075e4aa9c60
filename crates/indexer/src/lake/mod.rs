//! What the lake holds, and what has changed in it. Nothing here knows of the graph database.
//!
//! [`catalog`] lists the tables, plans against them and takes snapshots of their parts. [`log`] turns
//! two snapshots into the work that a consumer has to do. Only [`postgres`] writes: it makes the
//! views through which a PostgreSQL database is read.

mod catalog;
mod log;
mod masks;
mod parts;
pub(crate) mod postgres;
mod tables;
mod trace;
mod view_catalog;

pub(crate) use catalog::{Answers, LakeCatalog, Snapshots, without_our_sql};
pub(crate) use log::{
    BlockChanges, BlockSet, Change, Part, Pending, Range, Ranges, Snapshot, Window,
};
pub use log::{InvalidWatermark, Watermark};
pub use postgres::attach_postgres;
pub(crate) use tables::Described;
pub(crate) use view_catalog::read_view_catalog;
