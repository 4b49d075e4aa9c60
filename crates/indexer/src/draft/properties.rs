//! Chooses the columns that become properties, and names them.

use ontograph_planner::Class;
use ontograph_planner::emit::draft::{self, Overlooked};

use super::keys::Key;
use super::names::{self, Names};
use super::references::Reference;
use super::secrets::Secrecy;
use super::table::{Column, PATH, Table};
use crate::lake::postgres::Content;

const NODE_COLUMNS: [&str; 2] = ["id", PATH];
const EDGE_COLUMNS: [&str; 6] =
    [PATH, "relationship_kind", "source_id", "source_kind", "target_id", "target_kind"];

pub(super) enum Property<'a> {
    Stored {
        name: String,
        kind: String,
        column: &'a Column,
    },
    /// Unique columns as one text that is compared as the database compares them, for a `by`.
    Combined {
        name: String,
        columns: Vec<String>,
        expression: String,
    },
    LeftOut {
        column: &'a Column,
        reason: Reason,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reason {
    Secret,
    Opaque,
    NoType,
}

impl Property<'_> {
    /// Its name, if it holds just these columns.
    pub fn holding(&self, wanted: &[String]) -> Option<&str> {
        match self {
            Self::Stored { name, column, .. } if wanted == [column.name.as_str()] => Some(name),
            Self::Combined { name, columns, .. } if columns == wanted => Some(name),
            _ => None,
        }
    }
}

/// `sought` are the columns by which other tables refer to it, besides its key.
pub(super) fn of_node<'a>(
    table: &'a Table,
    key: &Key,
    references: &[Reference],
    sought: &[&Vec<String>],
) -> Vec<Property<'a>> {
    let is_sought = |column: &Column| sought.iter().any(|it| it.contains(&column.name));
    let is_edge = |column: &Column| {
        let says_all =
            |it: &&Reference| it.is_accepted() && it.by.is_none() && it.only_if.is_none();
        references.iter().filter(says_all).any(|it| it.is(&column.name))
    };
    // A hashed key can be read back only from properties of its own.
    let is_kept = |column: &&Column| match key.columns.contains(&column.name) {
        true => !is_integer(table, key),
        false => !is_edge(column) || is_sought(column) || table.is_tenant(&column.name),
    };
    let identifies = |column: &Column| {
        key.columns.contains(&column.name)
            || is_sought(column)
            || references.iter().any(|it| it.is_accepted() && it.columns.contains(&column.name))
    };
    let mut names = Names::default();
    let kept = table.columns.iter().filter(is_kept);
    let mut properties: Vec<_> =
        kept.map(|it| of_column(it, identifies(it), &NODE_COLUMNS, &mut names)).collect();
    for (at, columns) in sought.iter().enumerate() {
        let compared: Vec<_> = columns.iter().map(|it| (it, table.overlooks(it, None))).collect();
        if !matches!(compared[..], [(_, Overlooked::Nothing)]) && !sought[..at].contains(columns) {
            let mut words: Vec<_> = columns.iter().flat_map(|it| names::words(it)).collect();
            words.extend((columns.len() == 1).then(|| "lower".into()));
            let (name, expression) = (names.claim(&words, "key"), draft::combined(compared));
            properties.push(Property::Combined { name, columns: columns.to_vec(), expression });
        }
    }
    properties
}

pub(super) fn of_join<'a>(
    table: &'a Table,
    ends: &[Reference; 2],
    key: Option<&Key>,
) -> Vec<Property<'a>> {
    let is_kept = |column: &&Column| {
        !ends.iter().any(|end| end.columns.contains(&column.name))
            && !key.is_some_and(|key| key.columns.contains(&column.name))
            && !table.is_tenant(&column.name)
    };
    let mut names = Names::default();
    let kept = table.columns.iter().filter(is_kept);
    kept.map(|it| of_column(it, false, &EDGE_COLUMNS, &mut names)).collect()
}

/// Such a key is the id as it is.
pub(super) fn is_integer(table: &Table, key: &Key) -> bool {
    matches!(key.columns.as_slice(), [only]
        if table.column(only).is_some_and(|it| it.data_type.class == Class::Integer))
}

fn of_column<'a>(
    column: &'a Column,
    identifies: bool,
    taken: &[&str],
    names: &mut Names,
) -> Property<'a> {
    let left_out = |reason| Property::LeftOut { column, reason };
    if column.is_secret() || (column.secrecy == Secrecy::Doubtful && !identifies) {
        return left_out(Reason::Secret);
    } else if column.declared.content == Content::Opaque && !identifies {
        return left_out(Reason::Opaque);
    }
    let Some(kind) = column.property_type() else { return left_out(Reason::NoType) };
    let mut words = names::words(&column.name);
    if taken.contains(&words.join("_").as_str()) {
        words.insert(0, "lake".into());
    }
    Property::Stored { name: names.claim(&words, "column"), kind, column }
}
