//! Finds the columns that identify a table's rows.

use super::names;
use super::probe::Probe;
use super::references::{Reference, name_distance};
use super::table::{Column, Table};
use crate::error::Error;

#[derive(Debug, Clone)]
pub(super) struct Key {
    pub columns: Vec<String>,
    pub evidence: String,
}

/// A key of one column that refers to no other table, so that others can refer to it.
pub(super) async fn own(
    table: &Table,
    all: &[Table],
    probe: &Probe<'_>,
) -> Result<Option<Key>, Error> {
    let usable = || table.columns.iter().filter(|column| column.can_be_key());
    let is_named = |column: &&Column| {
        names::key_subject(&column.name)
            .is_some_and(|it| it.is_empty() || it.concat() == table.row_noun.concat())
    };
    let (mut ids, others): (Vec<&Column>, Vec<&Column>) =
        usable().filter(is_named).partition(|it| it.name.to_lowercase().ends_with("id"));
    ids.sort_by_key(|it| !it.name.eq_ignore_ascii_case("id"));

    let mut candidates: Vec<_> = ids.iter().map(|it| (vec![it.name.clone()], "its name")).collect();
    let refers = |name: &str| {
        let stem = names::key_subject(name).unwrap_or_default();
        all.iter().any(|other| {
            other.name != table.name && name_distance(&stem, &other.row_noun).is_some()
        })
    };
    // Two references and no id make a join table, whatever else is unique in it.
    let may_join = usable().filter(|it| refers(&it.name)).count() == 2;
    let sorted = table.sorted_by();
    let first = table.columns.first().map(|it| it.name.as_str());
    let weak = others.iter().map(|it| (it.name.as_str(), "its name"));
    let weak = weak.chain(sorted.iter().map(|it| (it.as_str(), "the sorting key")).take(1));
    for (name, reason) in weak.chain(first.map(|it| (it, "being the first column"))) {
        let is_usable = table.column(name).is_some_and(Column::can_be_key);
        let is_partial = sorted.len() > 1 && sorted.iter().any(|it| it == name);
        if is_usable && !is_partial && !refers(name) && (!may_join || Some(name) == first) {
            candidates.push((vec![name.to_owned()], reason));
        }
    }

    // An id that repeats, as after loading a file twice, is still better than a unique name.
    let by_id = candidates.drain(..ids.len()).collect::<Vec<_>>();
    if let Some((columns, reason)) = by_id.first().cloned() {
        if let Some(key) = first_unique(table, by_id, probe).await? {
            return Ok(Some(key));
        }
        let found = probe.uniqueness(table, &columns).await?.evidence();
        return Ok(Some(Key { columns, evidence: format!("by {reason}; {found}") }));
    }
    first_unique(table, candidates, probe).await
}

/// The key for a table that has none of its own, and is not a join table either.
pub(super) async fn fallback_key(
    table: &Table,
    references: &[Reference],
    probe: &Probe<'_>,
) -> Result<Option<Key>, Error> {
    let ends = references.iter().filter(|it| it.is_end()).map(|it| it.column.clone());
    let leading = |count: usize| -> Vec<String> {
        let columns = table.columns.iter().take(count).filter(|it| it.can_be_key());
        columns.map(|it| it.name.clone()).collect()
    };
    let candidates = vec![
        (table.sorted_by(), "the sorting key"),
        (ends.collect(), "being the table's references"),
        (leading(2), "coming first"),
    ];
    first_unique(table, candidates, probe).await
}

async fn first_unique(
    table: &Table,
    candidates: Vec<(Vec<String>, &str)>,
    probe: &Probe<'_>,
) -> Result<Option<Key>, Error> {
    let is_scalar = |name: &String| table.column(name).is_some_and(|it| !it.is_list());
    for (columns, reason) in candidates {
        if columns.is_empty() || !columns.iter().all(is_scalar) {
            continue;
        }
        let found = probe.uniqueness(table, &columns).await?;
        if found.holds() {
            let evidence = format!("by {reason}; {}", found.evidence());
            return Ok(Some(Key { columns, evidence }));
        }
    }
    Ok(None)
}
