//! The phases that decide which builds exist and which one readers see.
//!
//! A *build*, or generation, is one set of tables for one schema version.
//!
//! ```text
//! start (may this version run? clone the last) -> generations (plan the current build, and the next)
//!     -> rebuild (fill the next, exchange the tables) -> publish (views, rules) -> retire
//! ```
//!
//! [`foreign`] keeps the rows that others write across all of that, and [`erasure`] takes rows out of
//! every build. The commands that chain several runs are in `migrate`.

mod detours;
pub(crate) mod erasure;
mod foreign;
mod generations;
mod publish;
mod rebuild;
mod retire;
mod shrunken;
mod start;

pub(crate) use foreign::leaving::attach_leaving_tables;
pub(crate) use foreign::update_foreign_rows;
pub(crate) use generations::{Builds, check_shard_layout, consumer_names, plan_generations};
pub(crate) use publish::{publish, tighten_rules, update_access};
pub(crate) use rebuild::{finish_switch, replace_by};
pub(crate) use retire::{drop_retired_tables, prune};
pub(crate) use shrunken::hold_shrunken;
pub(crate) use start::{Predecessor, check_or_start_version, find_predecessor, plan_inheritance};
