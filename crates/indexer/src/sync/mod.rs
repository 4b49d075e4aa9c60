//! The phases that bring one build up to date with the lake, in the order of a run:
//!
//! ```text
//! observe -> paths, enrolment -> lake_repair -> consumers (each by refresh) -> rollups -> summary -> purge
//! ```
//!
//! Which build that is, and who sees it, is decided in `versions`.

mod consumers;
mod enrolment;
mod lake_repair;
mod misfit;
mod moved;
mod observe;
mod paths;
mod purge;
mod refresh;
mod rollups;
mod summary;

pub(crate) use consumers::{Workload, drop_abandoned_jobs, refresh_all};
pub(crate) use lake_repair::preflight::{Preflight, Refusal};
pub(crate) use lake_repair::{register_lake_repairs, repair_lake};
pub(crate) use misfit::reason_to_rebuild;
pub(crate) use moved::note_moves;
pub(crate) use observe::{SourceChanges, observe_lake};
pub(crate) use paths::{history_changed, record_paths};
pub(crate) use purge::purge_tombstones;
pub(crate) use refresh::checks::Collision;
pub(crate) use rollups::{refresh_rollups, register_rollups};
pub(crate) use summary::{
    consumer_lags, count_applied_rows, count_written, followed_lists, recorded_lags, unfit_values,
    vitals,
};

/// How many consumers are worked on at once.
const CONSUMERS_AT_ONCE: usize = 4;
