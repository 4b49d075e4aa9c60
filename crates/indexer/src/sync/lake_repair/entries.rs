//! The entries of the lake's change table that a repair has dealt with.

use std::collections::BTreeSet;

use ontograph_planner::{ChangeEntry, ChangeTable, Marking};
use serde::Deserialize;
use sql::LakeUse;

use super::table::write_to_lake;
use crate::error::Error;
use crate::store::Writer;

/// So many fit into one statement.
const PAGE: usize = 1500;

pub(super) async fn outdated(
    writer: &Writer,
    changes: &ChangeTable,
) -> Result<Vec<ChangeEntry>, Error> {
    #[derive(Deserialize)]
    struct Row {
        namespace: i64,
        identity: u64,
        part: String,
    }
    let rows: Vec<Row> = writer.fetch(writer.client.over_lake(changes.outdated())).await?;
    Ok(rows.into_iter().map(|it| (it.namespace, it.identity, it.part)).collect())
}

/// Returns whether all are marked. One that is known by its part is missed after a merge.
pub(super) async fn mark(
    writer: &Writer,
    changes: &ChangeTable,
    entries: &[ChangeEntry],
) -> Result<bool, Error> {
    for page in entries.chunks(PAGE) {
        match changes.mark(page) {
            Marking::Insert(insert) => write_to_lake(writer, &insert, &[]).await?,
            Marking::Update(update) => {
                writer.execute_unfenced(writer.client.statement(update, LakeUse::Writes)).await?;
            }
        }
    }
    if entries.iter().all(|(.., part)| part.is_empty()) {
        return Ok(true);
    }
    let read: BTreeSet<_> = entries.iter().map(|(_, identity, _)| identity).collect();
    Ok(outdated(writer, changes).await?.iter().all(|(_, identity, _)| !read.contains(identity)))
}
