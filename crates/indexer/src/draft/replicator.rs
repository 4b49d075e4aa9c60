//! Recognizes a replicator by the columns that it adds.

use ontograph_planner::{Class, Columns};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Replicator {
    pub preset: &'static str,
    pub version: &'static str,
    pub watermark: Option<&'static str>,
    pub deleted: &'static str,
}

/// Preset, version, watermark and deleted. The least telling come last.
const KNOWN: [(&str, &str, Option<&str>, &str); 5] = [
    ("siphon", "_siphon_replicated_at", Some("_siphon_watermark"), "_siphon_deleted"),
    ("siphon", "_siphon_replicated_at", None, "_siphon_deleted"),
    ("peerdb", "_peerdb_version", Some("_peerdb_synced_at"), "_peerdb_is_deleted"),
    ("altinity", "_version", None, "is_deleted"),
    ("debezium", "version", None, "deleted"),
];

impl Replicator {
    pub fn of(columns: &Columns) -> Option<Self> {
        let class = |name: &str| columns.get(name).map(|it| &it.class);
        let counts = |name: &str| {
            matches!(class(name), Some(Class::Integer | Class::WideInteger | Class::Time { .. }))
        };
        KNOWN.into_iter().find_map(|(preset, version, watermark, deleted)| {
            let fits = counts(version)
                && watermark.is_none_or(counts)
                && matches!(class(deleted), Some(Class::Bool | Class::Integer));
            fits.then_some(Self { preset, version, watermark, deleted })
        })
    }

    pub fn adds(&self, column: &str) -> bool {
        [Some(self.version), self.watermark, Some(self.deleted)].contains(&Some(column))
    }

    pub fn evidence(&self) -> String {
        format!("{}, by the columns `{}` and `{}`", self.preset, self.version, self.deleted)
    }
}
