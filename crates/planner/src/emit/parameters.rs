//! What varies between runs is bound by the server: `{batch}` names a batch in the stage,
//! `{stamp}` is the `_version` to write, and `{job}` and `{chunk}` name keys in the queue.

use crate::schema::Column;

pub(crate) const BATCH: &str = "{batch:UInt64}";
pub(crate) const STAMP: &str = "{stamp:UInt64}";
pub(crate) const JOB: &str = "{job:UInt64}";

pub(crate) fn names(columns: impl IntoIterator<Item = Column>) -> Vec<String> {
    columns.into_iter().map(|column| column.name).collect()
}
