//! The statements that a definition runs.
//!
//! ```text
//! lake --read--> stage --resolve--> old and new rows --apply--> nodes, edges, ledger
//!                  ^                                                            |
//!                  '------------------------- recall --------------------------'
//! ```
//!
//! What varies between runs is bound by the server: `{batch}` names a batch in the stage,
//! `{stamp}` is the `_version` to write, and `{job}` and `{chunk}` name keys in the queue.

mod apply;
mod build;
mod checks;
mod compare;
mod current;
mod doctor;
mod edges;
mod export;
mod find;
mod moves;
mod paths;
mod reinsert;
mod retract;
mod rows;
mod rules;
mod script;
mod selection;
mod stage;
mod verify;

pub use apply::Application;
pub(crate) use apply::stamp;
pub use build::Cut;
pub use compare::{Comparison, Finds, Slice};
pub use doctor::{Census, Reference};
pub use export::{Excerpt, Field, InvalidPrefix, PathPrefix};
pub(crate) use paths::{normalized, owner_in};
pub use reinsert::{
    ChangeEntry, ChangeTable, Formula, Marking, Qualified, REPAIR_PREFIX, ReinsertNames,
    ReinsertProblem, Reinsertion, WiredTable, WiredView, Wiring,
};
pub use retract::WrongEntry;
pub use selection::{Blocks, Selection, Spans};
pub use stage::Force;
pub(crate) use verify::EXAMPLES;
pub use verify::{Backlog, Scratch, Subject};

use crate::schema::Column;

const BATCH: &str = "{batch:UInt64}";
pub(crate) const STAMP: &str = "{stamp:UInt64}";
const JOB: &str = "{job:UInt64}";

fn names(columns: impl IntoIterator<Item = Column>) -> Vec<String> {
    columns.into_iter().map(|column| column.name).collect()
}
