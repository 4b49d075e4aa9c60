//! Finds the columns that hold another table's keys.

use ontograph_planner::Class;

use super::keys::Key;
use super::names;
use super::probe::{Overlap, Probe};
use super::table::{Column, Table};
use crate::error::Error;

/// The last words of `ReportsTo` and `created_by`, which refer to something without naming it.
pub(super) const POINTING_WORDS: [&str; 4] = ["to", "by", "via", "from"];
const PEOPLE: [&str; 3] = ["user", "person", "employee"];
/// The most tables that one column is compared with.
const MAX_TRIES: usize = 4;
/// From this distance on, a column names only the end of a table's name.
const PARTIAL: usize = 100;

#[derive(Debug, Clone)]
pub(super) struct Reference {
    pub column: String,
    pub is_list: bool,
    /// The index of the table that it refers to.
    pub target: usize,
    pub overlap: Overlap,
    pub verdict: Verdict,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Verdict {
    /// The name says so, and the data does not contradict it.
    Accepted,
    /// The name says so, but the data contradicts it.
    Refuted,
    /// The data fits, but the name does not say so. Small numbers fit many tables.
    Offered,
}

impl Reference {
    /// Whether it can be one end of a join table's edge.
    pub fn is_end(&self) -> bool {
        self.verdict == Verdict::Accepted && !self.is_list
    }
}

/// How far a column's stem is from the words for a table's row. Lower is closer.
pub(super) fn name_distance(stem: &[String], row_noun: &[String]) -> Option<usize> {
    if stem.is_empty() || row_noun.is_empty() {
        None
    } else if stem.concat() == row_noun.concat() {
        Some(0)
    } else if stem.ends_with(row_noun) {
        // `source_project_id` and `projects`.
        Some(stem.len() - row_noun.len())
    } else {
        // `pipeline_id` and `ci_pipelines`.
        row_noun.ends_with(stem).then(|| PARTIAL + row_noun.len() - stem.len())
    }
}

struct Target<'a> {
    at: usize,
    table: &'a Table,
    key: &'a Column,
}

pub(super) async fn find(
    at: usize,
    tables: &[Table],
    keys: &[Option<Key>],
    probe: &Probe<'_>,
) -> Result<Vec<Reference>, Error> {
    let targets: Vec<_> = (tables.iter().zip(keys).enumerate())
        .filter_map(|(at, (table, key))| {
            Some(Target { at, table, key: table.column(key.as_ref()?.columns.first()?)? })
        })
        .collect();
    let table = &tables[at];
    let own_key = targets.iter().find(|it| it.at == at).map(|it| &it.key.name);
    let mut references = Vec::new();
    for column in table.columns.iter().filter(|it| it.can_refer() && Some(&it.name) != own_key) {
        references.extend(of_column((at, table), column, &targets, probe).await?);
    }
    Ok(references)
}

async fn of_column(
    (at, table): (usize, &Table),
    column: &Column,
    targets: &[Target<'_>],
    probe: &Probe<'_>,
) -> Result<Option<Reference>, Error> {
    let (words, key_subject) = (names::words(&column.name), names::key_subject(&column.name));
    let stem = key_subject.clone().unwrap_or_else(|| names::row_noun(&column.name));
    // Beside `owner_type`, `owner_id` refers to several tables.
    let type_column = [stem.concat(), "type".into()].concat();
    if key_subject.is_some()
        && table.columns.iter().any(|it| names::words(&it.name).concat() == type_column)
        && !targets.iter().any(|it| name_distance(&stem, &it.table.row_noun) == Some(0))
    {
        return Ok(None);
    }
    let try_out = async |target: &Target<'_>, verdict: Verdict| -> Result<Reference, Error> {
        let overlap = probe.overlap((table, column), (target.table, target.key)).await?;
        let (is_list, column) = (column.is_list(), column.name.clone());
        Ok(Reference { column, is_list, target: target.at, overlap, verdict })
    };

    let rank = |target: &Target<'_>| {
        let by_table = name_distance(&stem, &target.table.row_noun);
        if key_subject.is_none() {
            return by_table.filter(|rank| *rank == 0 && target.at != at);
        }
        let is_its_key = !stem.is_empty() && names::words(&target.key.name) == words;
        let is_parent = target.at == at && stem == ["parent"];
        let by_table = by_table.filter(|rank| *rank < PARTIAL || target.at != at);
        (is_its_key || is_parent).then_some(0).or(by_table)
    };
    let mut named: Vec<_> = targets.iter().filter_map(|it| Some((rank(it)?, it))).collect();
    named.sort_by_key(|(rank, _)| *rank);
    let is_only = named.len() == 1;
    let mut refuted = None;
    for (rank, target) in named.into_iter().take(MAX_TRIES) {
        let reference = try_out(target, Verdict::Accepted).await?;
        let Overlap { values, found, .. } = reference.overlap;
        // With no values to go by, the name must leave no doubt, and the types must agree.
        let is_clear = key_subject.is_some() && (rank < PARTIAL || is_only);
        let is_alike = column.element() == target.key.element() || is_untyped(column);
        if found * 2 > values || (values == 0 && is_clear && is_alike) {
            return Ok(Some(reference));
        } else if key_subject.is_some() && values > 0 {
            refuted.get_or_insert(Reference { verdict: Verdict::Refuted, ..reference });
        }
    }

    let points =
        words.len() > 1 && words.last().is_some_and(|it| POINTING_WORDS.contains(&it.as_str()));
    if refuted.is_some() || stem.is_empty() || !(points || key_subject.is_some()) {
        return Ok(refuted);
    }
    let hint = |target: &Target<'_>| {
        let last = target.table.row_noun.last()?;
        let starts_alike =
            stem.iter().any(|word| word.len() > 3 && last.starts_with(word.as_str()));
        [starts_alike, PEOPLE.contains(&last.as_str()), target.at == at].iter().position(|it| *it)
    };
    let mut hinted: Vec<_> = targets.iter().filter_map(|it| Some((hint(it)?, it))).collect();
    hinted.sort_by_key(|(rank, _)| *rank);
    for (_, target) in hinted.into_iter().take(MAX_TRIES) {
        let reference = try_out(target, Verdict::Offered).await?;
        if reference.overlap.values > 0 && reference.overlap.found == reference.overlap.values {
            return Ok(Some(reference));
        }
    }
    Ok(None)
}

/// `load` makes text of a column that is empty in every row.
fn is_untyped(column: &Column) -> bool {
    column.data_type.nullable && column.data_type.class == Class::Text
}
