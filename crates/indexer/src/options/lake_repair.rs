//! Which lake tables to repair, as `reinsert_using_change_table` in `ontograph.yaml` lists them.

use serde::Deserialize;

use crate::error::Error;
use crate::util::digest;

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct LakeRepair {
    /// The change table: ours, or one of the lake's.
    pub table: String,
    /// Its column that names the namespace.
    pub group_by: [String; 1],
    /// The path's column, there and in the tables to repair.
    pub column: String,
    pub materialized_views_to_refresh: Vec<RepairedTable>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct RepairedTable {
    /// The table that a materialized view fills.
    pub name: String,
    /// The view's base table, without its `siphon_`.
    pub target_stream_identifier: Option<String>,
    /// The base table's whole name.
    pub source: Option<String>,
    /// A row's identity in both tables.
    pub target_keys: Vec<String>,
}

impl RepairedTable {
    pub(crate) fn base(&self) -> String {
        let stream = self.target_stream_identifier.as_deref().unwrap_or_default();
        self.source.clone().unwrap_or_else(|| format!("siphon_{stream}"))
    }

    fn stored_form(&self) -> String {
        let Self { name, target_stream_identifier, source, target_keys } = self;
        let optional = |text: &Option<String>| {
            text.as_deref().map_or("None".into(), |text| format!("Some({})", quoted(text)))
        };
        format!(
            "RepairedTable {{ name: {}, target_stream_identifier: {}, source: {}, target_keys: [{}] }}",
            quoted(name),
            optional(target_stream_identifier),
            optional(source),
            target_keys.iter().map(|key| quoted(key)).collect::<Vec<_>>().join(", "),
        )
    }
}

/// As a Rust literal.
fn quoted(text: &str) -> String {
    format!("{text:?}")
}

impl LakeRepair {
    /// Graphs store it, and read the tables whole when it differs. So its text must never change.
    pub(crate) fn digest(&self) -> String {
        let Self { table, group_by: [namespace], column, materialized_views_to_refresh } = self;
        let tables = materialized_views_to_refresh.iter().map(RepairedTable::stored_form);
        digest([format!(
            "LakeRepair {{ table: {}, group_by: [{}], column: {}, materialized_views_to_refresh: [{}] }}",
            quoted(table),
            quoted(namespace),
            quoted(column),
            tables.collect::<Vec<_>>().join(", "),
        )])
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        for table in &self.materialized_views_to_refresh {
            if table.target_keys.is_empty() {
                return Err(Error::InvalidOptions(
                    "each table to repair needs `target_keys`, such as [id]",
                ));
            }
            if table.source.is_none() && table.target_stream_identifier.is_none() {
                return Err(Error::InvalidOptions(
                    "each table to repair needs `target_stream_identifier` or `source`",
                ));
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The value is the one that 0.1.0 stored for this repair.
    #[test]
    fn the_digest_is_the_releases_whatever_the_names() {
        let repair = serde_json::json!({
            "table": "it's \"a\\b\"\té",
            "group_by": ["ns"],
            "column": "path",
            "materialized_views_to_refresh": [
                { "name": "a", "target_stream_identifier": "issues", "target_keys": ["id", "iid"] },
                { "name": "b", "source": "base", "target_keys": ["id"] },
            ],
        });
        let repair: LakeRepair = serde_json::from_value(repair).unwrap();
        assert_eq!(repair.digest(), "de70f88d5936f0eb032dbd8a");
    }
}
