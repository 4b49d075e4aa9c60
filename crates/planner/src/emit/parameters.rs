//! What varies between runs is bound by the server: `{batch}` names a batch in the stage,
//! `{stamp}` is the `_version` to write, and `{job}` and `{chunk}` name keys in the queue.

use crate::schema::Column;

pub(crate) const BATCH: &str = "{batch:UInt64}";
pub(crate) const STAMP: &str = "{stamp:UInt64}";
pub(crate) const JOB: &str = "{job:UInt64}";

/// The items that fill `_version` and `_deleted`. A live row gets the next stamp, so that it
/// outranks a tombstone from the same statement.
pub(crate) fn stamp(is_live: &str) -> [String; 2] {
    [format!("{STAMP} + toUInt64({is_live}) AS _og_stamp"), format!("NOT ({is_live}) AS _og_gone")]
}

pub(crate) fn names(columns: impl IntoIterator<Item = Column>) -> Vec<String> {
    columns.into_iter().map(|column| column.name).collect()
}
