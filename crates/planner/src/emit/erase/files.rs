//! Deletes the files of a table's replaced parts at once. ClickHouse keeps them for minutes, in case a
//! power cut loses the new part, and an engine that runs only for short commands never gets round to them.

use sql::Alteration;

const SYNC_FROM: &str = "min_compressed_bytes_to_fsync_after_merge";
const LIFETIME: &str = "old_parts_lifetime";

/// For before the merges and the mutations, whose parts are then safe without the old ones.
pub fn sync_new_parts() -> Alteration {
    Alteration::ModifySetting(SYNC_FROM, "1".into())
}

/// For after them, one statement each. `lifetime` is the table's own, if it has one. A table is safe
/// with the settings that it has between any two.
pub fn delete_old_parts(lifetime: Option<&str>) -> [Alteration; 4] {
    [
        Alteration::ModifySetting(LIFETIME, "0".into()),
        // No partition has this id, but a drop ends by clearing up the parts whose time is over.
        Alteration::DropPartitionId("none".into()),
        lifetime.map_or(Alteration::ResetSetting(LIFETIME), |it| {
            Alteration::ModifySetting(LIFETIME, it.into())
        }),
        Alteration::ResetSetting(SYNC_FROM),
    ]
}
