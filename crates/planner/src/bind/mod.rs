//! Binds an ontology to the lake's real columns and engines. The result is a [`Plan`]: typed data,
//! whose only SQL is the relations to read and the expressions to compute. Statements belong to `emit`.
//!
//! ```text
//! plan --> node, join, join_table, directory --> builder --> Definition
//!                                                  |
//!          input: typed columns and expressions       markers: versions and tombstones
//!          identity: which lake rows are one row      ids, routes: graph ids and edges
//! ```

pub(crate) mod absent;
mod assumed;
mod assumptions;
mod auxiliary;
mod bookkeeping;
mod builder;
pub(crate) mod catalog;
mod definition;
mod directory;
mod enrolment;
mod hierarchy;
pub(crate) mod identity;
pub(crate) mod ids;
pub(crate) mod input;
pub(crate) mod join;
mod join_table;
pub(crate) mod markers;
pub(crate) mod node;
mod order;
mod plan;
mod query;
pub(crate) mod reading;
pub(crate) mod rollup;
pub(crate) mod routes;
pub(crate) mod search;
mod stored_markers;
mod target;
pub(crate) mod tenant;
pub(crate) mod unfit;

pub use assumed::assume_missing_tables;
pub(crate) use assumptions::{Assumptions, Note};
pub(crate) use auxiliary::{Joined, Search};
pub(crate) use bookkeeping::{BY_BLOCK, INDEXED_LOOKUP, SIDES, bookkeeping, without_bookkeeping};
pub use definition::{Definition, Volatility};
pub(crate) use definition::{Output, PathLookup, PathRule};
pub use enrolment::PlannedEnrolment;
pub use hierarchy::{PathRole, PathSource};
pub(crate) use identity::{Key, Rows};
pub(crate) use order::{FIRST_BLOCK, LAST_BLOCK, RowOrder, Spread, arrival};
pub(crate) use plan::bind;
pub use plan::{Plan, Unplanned};
pub(crate) use query::{BoundQuery, VisibleRows};
pub(crate) use reading::Reading;
pub(crate) use routes::{End, EndKind, Route};
pub(crate) use stored_markers::{StoredMarkers, column_ticks};
pub(crate) use target::{Holder, Target, TargetKind};
