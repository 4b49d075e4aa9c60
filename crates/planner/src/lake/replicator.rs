//! Recognizes the program that writes a lake table, by the columns that it adds.

use super::{Class, LakeTable};

/// Of the columns in each list, the first that a table has is taken.
struct Writer {
    name: &'static str,
    versions: &'static [&'static str],
    /// They say when a row arrived. Without one, the version does.
    watermarks: &'static [&'static str],
    deletions: &'static [&'static str],
    /// Its further columns, which are no part of a row.
    others: &'static [&'static str],
}

const PEERDB: &str = "PeerDB";

/// No application has columns of these names, so one is enough.
const UNMISTAKABLE: [Writer; 6] = [
    Writer {
        name: "Siphon",
        versions: &["_siphon_replicated_at"],
        watermarks: &["_siphon_watermark"],
        deletions: &["_siphon_deleted"],
        others: &[],
    },
    Writer {
        name: PEERDB,
        versions: &["_peerdb_version"],
        watermarks: &["_peerdb_synced_at"],
        deletions: &["_peerdb_is_deleted"],
        others: &[],
    },
    Writer {
        name: "Fivetran",
        versions: &["_fivetran_synced"],
        watermarks: &[],
        deletions: &["_fivetran_deleted"],
        others: &[],
    },
    Writer {
        name: "Airbyte",
        versions: &["_airbyte_extracted_at"],
        watermarks: &[],
        deletions: &["_ab_cdc_deleted_at"],
        others: &[
            "_airbyte_raw_id",
            "_airbyte_meta",
            "_airbyte_generation_id",
            "_ab_cdc_lsn",
            "_ab_cdc_cursor",
            "_ab_cdc_updated_at",
        ],
    },
    Writer {
        name: "Supabase ETL",
        versions: &["_etl_version"],
        watermarks: &[],
        deletions: &["_etl_deleted"],
        others: &[],
    },
    Writer {
        name: "Debezium",
        versions: &[
            "__lsn",
            "__source_lsn",
            "__source_ts_ns",
            "__source_ts_us",
            "__source_ts_ms",
            "__ts_ms",
        ],
        watermarks: &[],
        deletions: &["__deleted"],
        others: &["__op", "__table"],
    },
];

/// An application may have any one of these, so a table must have the version and a deletion.
/// Altinity adds
/// underscores until its column's name is free, so a plain `is_deleted` may be the source's own.
const VERSIONED: Writer = Writer {
    name: "Altinity, the Kafka sink or MaterializedPostgreSQL",
    versions: &["_version"],
    watermarks: &[],
    deletions: &["__is_deleted", "_is_deleted", "_sign", "is_deleted"],
    others: &["_sign"],
};

/// What a table's columns say about its writer.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Replicator {
    pub name: &'static str,
    pub version: Option<&'static str>,
    pub watermark: Option<&'static str>,
    /// A table that has passed through two replicators has the columns of both.
    pub deletions: Vec<&'static str>,
    /// All that it has added to the table.
    pub columns: Vec<&'static str>,
}

impl Replicator {
    pub fn of(table: &LakeTable) -> Option<Self> {
        Self::by_columns(table).filter(|_| !table.is_postgres)
    }

    /// The one that the table looks like, wherever it is.
    pub(crate) fn by_columns(table: &LakeTable) -> Option<Self> {
        let engine = table.replacing_columns();
        let mut found: Vec<_> =
            UNMISTAKABLE.iter().filter_map(|it| it.find_in(table, &engine)).collect();
        let versioned = VERSIONED.find_in(table, &engine).filter(|it| {
            let is_flag =
                |name: &&str| matches!(class(table, name), Some(Class::Bool | Class::Integer));
            it.version.is_some_and(|it| is_number_or_time(table, it))
                && it.deletions.first().is_some_and(is_flag)
        });
        // Of two replicators, the later is the one whose version the engine uses.
        let engine = engine.into_iter().next();
        let is_last = |it: &Self| engine.is_some() && it.version == engine.as_deref();
        found.extend(versioned.filter(|it| found.is_empty() || is_last(it)));
        found.sort_by_key(|it| !is_last(it));
        found.into_iter().reduce(|mut last, earlier| {
            last.deletions.extend(earlier.deletions);
            last.columns.extend(earlier.columns);
            last
        })
    }

    /// It does so in a column that cannot hold NULL, and by default none can.
    pub fn writes_zero_for_null(&self) -> bool {
        self.name == PEERDB
    }
}

impl Writer {
    /// `engine` are the columns that its engine names.
    fn find_in(&self, table: &LakeTable, engine: &[String]) -> Option<Replicator> {
        let present = |names: &'static [&'static str]| {
            names.iter().copied().filter(|name| table.columns.contains_key(*name))
        };
        let is_engines = |name: &&str| engine.iter().any(|it| it == name);
        let version = (present(self.versions).find(is_engines))
            .or_else(|| present(self.versions).find(|name| is_number_or_time(table, name)))
            .or_else(|| present(self.versions).next());
        let deletion = present(self.deletions).find(is_engines).or(present(self.deletions).next());
        version.or(deletion)?;
        let added = [self.versions, self.watermarks, self.others].into_iter().flat_map(present);
        Some(Replicator {
            name: self.name,
            version,
            watermark: present(self.watermarks)
                .chain(version)
                .find(|name| is_number_or_time(table, name)),
            deletions: deletion.into_iter().collect(),
            columns: added.chain(deletion).collect(),
        })
    }
}

fn class<'a>(table: &'a LakeTable, column: &str) -> Option<&'a Class> {
    table.columns.get(column).map(|it| &it.class)
}

fn is_number_or_time(table: &LakeTable, column: &str) -> bool {
    matches!(class(table, column), Some(Class::Integer | Class::WideInteger | Class::Time { .. }))
}
