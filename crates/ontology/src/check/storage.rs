//! `storage`, checked against the columns that the table will have.

use std::collections::HashSet;

use super::{ENGINE_COLUMNS, PATH, text};
use crate::{
    Code, ColumnName, Diagnostics, Located, Projection, SkipIndex, Storage, StorageColumn,
    diagnostic::choices,
    expression::fragment::Fragment,
    raw::{self, Names, ProjectionKind, Text},
};

pub(super) struct Table<'a> {
    pub columns: Vec<&'a str>,
}

impl Table<'_> {
    pub fn column(&self, name: &Text, found: &mut Diagnostics) -> Option<Located<ColumnName>> {
        let column = text::column(name, found);
        self.has(&column, found).then_some(column)
    }

    /// The columns of a sorting key. A table without paths is simply not sorted by them.
    pub fn key(&self, names: &Names, found: &mut Diagnostics) -> Vec<ColumnName> {
        let mut columns = text::columns(names, found);
        columns.retain(|column| column.as_str() != PATH || self.columns.contains(&PATH));
        columns.into_iter().filter(|it| self.has(it, found)).map(|it| it.value).collect()
    }

    fn has(&self, column: &Located<ColumnName>, found: &mut Diagnostics) -> bool {
        let is_known = self.columns.contains(&column.as_str());
        if !is_known {
            let message = format!("the graph's table has no column `{}`", column.value);
            let help = choices(column.as_str(), self.columns.iter().copied());
            found.error(Code::UnknownColumn, &column.location, message, help);
        }
        is_known
    }
}

pub(super) fn check(
    written: &raw::Storage,
    table: &Table<'_>,
    sort_key: Option<&[ColumnName]>,
    found: &mut Diagnostics,
) -> Storage {
    let physical = Table { columns: table.columns.iter().copied().chain(ENGINE_COLUMNS).collect() };
    check_unique(written.columns.iter().map(|column| &column.name), found);
    check_unique(written.indexes.iter().map(|index| &index.name), found);
    check_unique(written.projections.iter().map(|projection| &projection.name), found);
    let projections = written.projections.iter();
    Storage {
        primary_key: written
            .primary_key
            .as_ref()
            .and_then(|it| primary_key(it, table, sort_key, found)),
        columns: written.columns.iter().filter_map(|it| column(it, &physical, found)).collect(),
        indexes: written.indexes.iter().filter_map(|it| index(it, &physical, found)).collect(),
        projections: projections.filter_map(|it| projection(it, &physical, found)).collect(),
        index_granularity: written.index_granularity.as_ref().map(|it| granularity(it, found)),
        version_only_engine: written.version_only_engine,
        partition_by: written.partition_by.as_ref().and_then(|it| text::expression(it, found)),
    }
}

fn check_unique<'a>(names: impl Iterator<Item = &'a Text>, found: &mut Diagnostics) {
    let mut seen = HashSet::new();
    for name in names.filter(|name| !seen.insert(text::unquoted(name))) {
        let message = format!("`{}` is in the list twice", text::unquoted(name));
        found.error(Code::NameClash, &name.location, message, "rename or remove one of them");
    }
}

fn primary_key(
    names: &Names,
    table: &Table<'_>,
    sort_key: Option<&[ColumnName]>,
    found: &mut Diagnostics,
) -> Option<Vec<ColumnName>> {
    let before = found.len();
    let key = table.key(names, found);
    if found.len() == before && !sort_key.unwrap_or_default().starts_with(&key) {
        let help = match sort_key {
            Some(columns) => {
                let columns: Vec<_> = columns.iter().map(ColumnName::as_str).collect();
                format!("shorten it or set `sort_key`, which is now [{}]", columns.join(", "))
            }
            None => "set the table's `sort_key` too".to_owned(),
        };
        let message = "ClickHouse needs the primary key to be the start of the sorting key";
        found.error(Code::KeyMismatch, &names.location, message, help);
    }
    Some(key).filter(|key| !key.is_empty())
}

fn column(
    written: &raw::StorageColumn,
    table: &Table<'_>,
    found: &mut Diagnostics,
) -> Option<StorageColumn> {
    let data_type = written.data_type.as_ref().and_then(|it| text::fragment(it, "a type", found));
    let default = written.default.as_ref().and_then(|it| text::expression(it, found));
    // One entry may hold several codecs, with commas.
    let codecs = written.codec.iter();
    let codecs = codecs.filter_map(|it| text::report(Fragment::scan(it), it, "a codec", found));
    Some(StorageColumn {
        codecs: codecs.map(|codec| codec.text).collect(),
        name: table.column(&written.name, found)?,
        data_type,
        default: default.map(|default| default.value),
    })
}

fn index(written: &raw::Index, table: &Table<'_>, found: &mut Diagnostics) -> Option<SkipIndex> {
    let column = table.column(&written.column, found);
    Some(SkipIndex {
        name: text::name(&written.name, String::from, found).value,
        granularity: written.granularity.as_ref().map_or(1, |it| granularity(it, found)),
        index_type: text::fragment(&written.index_type, "an index type", found)?,
        column: column?.value,
    })
}

fn granularity(written: &Located<u32>, found: &mut Diagnostics) -> u32 {
    if written.value == 0 {
        let message = "a granularity cannot be 0";
        found.error(Code::InvalidValue, &written.location, message, "write 1 or more");
    }
    written.value
}

fn projection(
    written: &raw::Projection,
    table: &Table<'_>,
    found: &mut Diagnostics,
) -> Option<Projection> {
    let name = text::name(&written.name, String::from, found).value;
    let mut expressions = |texts: &[Text]| -> Vec<_> {
        texts.iter().filter_map(|it| text::expression(it, found)).map(|it| it.value).collect()
    };
    let help = match (written.kind, &written.order_by, &written.select, &written.group_by) {
        (ProjectionKind::Reorder, Some(order_by), None, None) => {
            let order_by = table.key(order_by, found);
            return (!order_by.is_empty()).then_some(Projection::Reorder { name, order_by });
        }
        (ProjectionKind::Aggregate, None, Some(select), Some(group_by))
            if !select.is_empty() && !group_by.is_empty() =>
        {
            let (select, group_by) = (expressions(select), expressions(group_by));
            return Some(Projection::Aggregate { name, select, group_by });
        }
        (ProjectionKind::Reorder, ..) => "`type: reorder` takes `order_by`, and nothing else",
        (ProjectionKind::Aggregate, ..) => "`type: aggregate` takes `select` and `group_by`",
    };
    let message = format!("the keys of projection `{name}` do not fit its type");
    found.error(Code::MissingKey, &written.name.location, message, help);
    None
}
