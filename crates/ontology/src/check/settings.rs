//! The `settings` of `schema.yaml`, with their defaults filled in.

use super::{PATH, Written, text};
use crate::{
    Code, ColumnName, Diagnostics, Expression, Hierarchy, Located, Location, NodeName, Recognition,
    Severity, SourceDefaults, TableName,
    diagnostic::choices,
    raw::{self, Preset, Text},
};

pub(super) struct Settings<'a> {
    pub written: &'a raw::Settings,
    pub table_prefix: &'a str,
    pub default_edge_table: Located<TableName>,
    pub hierarchy: Option<Hierarchy>,
    pub version: Option<Located<Expression>>,
    pub watermark: Option<Located<Expression>>,
    pub preferred_watermark: Option<ColumnName>,
    pub deleted: Option<Located<Expression>>,
    pub order_by: Option<Vec<Located<ColumnName>>>,
    pub zero_is_null: Option<bool>,
    /// For a source that gives no `deleted` of its own.
    pub recognition: Recognition,
    pub node_names: Vec<&'a str>,
}

impl<'a> Settings<'a> {
    pub fn check(all: &'a Written, found: &mut Diagnostics) -> Self {
        let written = &all.schema.settings;
        let etl = &written.etl;
        let preset = etl.preset.as_ref().map_or(Preset::None, |preset| preset.value);
        let [version, deleted] = match preset {
            Preset::Siphon => [Some("_siphon_replicated_at"), Some("_siphon_deleted")],
            Preset::Peerdb => [Some("_peerdb_version"), Some("_peerdb_is_deleted")],
            Preset::Altinity => [Some("_version"), Some("is_deleted")],
            Preset::Debezium => [Some("version"), Some("deleted")],
            Preset::None => [None; 2],
        };
        let mut default = |given: &Option<Text>, column: Option<&'static str>| match given {
            Some(given) => text::expression(given, found),
            None => Some(etl.preset.as_ref()?.location.with(Expression::column(column?))),
        };
        let version = default(&etl.default_version, version);
        let watermark = default(&etl.default_watermark, None);
        let deleted = default(&etl.default_deleted, deleted);

        let table_prefix = written.table_prefix.as_ref().map_or("gl_", |prefix| prefix.as_str());
        let default_edge_table = written.default_edge_table.clone().unwrap_or_else(|| {
            let prefix = written.table_prefix.as_ref().map(|prefix| prefix.location.clone());
            let location = prefix.unwrap_or_else(|| Location::start_of(&"schema.yaml".into()));
            location.with(format!("{table_prefix}edge"))
        });
        let settings = Self {
            written,
            table_prefix,
            default_edge_table: text::name(&default_edge_table, TableName::new, found),
            hierarchy: written.hierarchy.as_ref().map(|it| hierarchy(it, found)),
            version,
            watermark,
            preferred_watermark: match preset {
                Preset::Siphon => Some(ColumnName::new("_siphon_watermark")),
                Preset::Peerdb => Some(ColumnName::new("_peerdb_synced_at")),
                _ => None,
            },
            recognition: match (&etl.preset, &etl.default_deleted) {
                (None, _) => Recognition::Any,
                (Some(_), None) if preset != Preset::None => Recognition::PresetsDeletion,
                (Some(_), _) => Recognition::Off,
            },
            deleted,
            order_by: etl.default_etl_order_by.as_ref().map(|names| text::columns(names, found)),
            zero_is_null: etl
                .zero_is_null
                .or(etl.preset.as_ref().map(|_| preset == Preset::Peerdb)),
            node_names: all.nodes.iter().map(|node| node.file.node_type.as_str()).collect(),
        };
        for name in &written.skip_security_filter_for_entities {
            settings.node(name, Severity::Warning, found);
        }
        settings
    }

    pub fn shares(&self, node: &raw::NodeFile) -> bool {
        let listed = &self.written.skip_security_filter_for_entities;
        node.shared || listed.iter().any(|it| it.value == node.node_type.value)
    }

    pub fn defaults(&self) -> SourceDefaults {
        SourceDefaults {
            version: self.version.clone().or_else(|| self.watermark.clone()),
            deleted: self.deleted.clone(),
            recognition: self.recognition,
        }
    }

    pub fn node(
        &self,
        name: &Text,
        if_unknown: Severity,
        found: &mut Diagnostics,
    ) -> Option<Located<NodeName>> {
        if self.node_names.contains(&name.as_str()) {
            return Some(name.location.with(NodeName::new(name.as_str())));
        }
        let message = format!("there is no node type `{}`", name.value);
        let help = choices(name, self.node_names.iter().copied());
        match if_unknown {
            Severity::Error => found.error(Code::UnknownNode, &name.location, message, help),
            Severity::Warning => {
                let message = format!("{message}, so this entry has no effect");
                found.warning(Code::UnknownNode, &name.location, message, help);
            }
        }
        None
    }
}

fn hierarchy(written: &raw::Hierarchy, found: &mut Diagnostics) -> Hierarchy {
    let mut hierarchy = path_table(text::name(&written.table, TableName::new, found));
    for (given, column) in [
        (&written.id, &mut hierarchy.id),
        (&written.path, &mut hierarchy.path),
        (&written.version, &mut hierarchy.version),
        (&written.deleted, &mut hierarchy.deleted),
    ] {
        if let Some(given) = given {
            *column = text::column(given, found).value;
        }
    }
    let change_table = written.change_table.as_ref();
    hierarchy.change_table = change_table.map(|table| text::name(table, TableName::new, found));
    hierarchy.starts_with_organization = written.starts_with_organization;
    hierarchy
}

/// A table of paths whose columns have the default names.
pub(super) fn path_table(table: Located<TableName>) -> Hierarchy {
    let [id, path, version, deleted] = ["id", PATH, "version", "deleted"].map(ColumnName::new);
    Hierarchy {
        table,
        id,
        path,
        version,
        deleted,
        change_table: None,
        starts_with_organization: false,
    }
}
