//! References whose name says, or hints at, which table they refer to.

use ontograph_planner::Class;

use super::{Reference, Target, Verdict};
use crate::draft::names::{self, PARTIAL, POINTING_WORDS, name_distance};
use crate::draft::probe::{Overlap, Probe};
use crate::draft::table::{Column, Table};
use crate::error::Error;

const PEOPLE: [&str; 3] = ["user", "person", "employee"];
/// The most tables that one column is compared with.
const MAX_TRIES: usize = 4;

pub(super) async fn of_column(
    (at, table): (usize, &Table),
    column: &Column,
    targets: &[Target<'_>],
    probe: &Probe<'_>,
) -> Result<Option<Reference>, Error> {
    let (words, key_subject) = (names::words(&column.name), names::key_subject(&column.name));
    let stem = key_subject.clone().unwrap_or_else(|| names::row_noun(&column.name));
    let try_out = async |target: &Target<'_>, verdict: Verdict| -> Result<Reference, Error> {
        Ok(Reference { verdict, ..target.try_out((table, column), None, probe).await? })
    };

    let has_same_key = |it: &Target<'_>| !stem.is_empty() && names::words(&it.key.name) == words;
    let has_namesake = targets.iter().any(|it| name_distance(&stem, &it.table.row_noun) == Some(0));
    let rank = |target: &Target<'_>| {
        let by_table = name_distance(&stem, &target.table.row_noun);
        if key_subject.is_none() {
            return by_table.filter(|rank| *rank == 0 && target.at != at);
        }
        // `user_id` is the key of `user_settings`, but it is that of `users` first.
        let is_its_key = match has_same_key(target) {
            true => !target.table.declares_reference(&target.key.name),
            false => targets.iter().any(|it| has_same_key(it) && it.extends(target.table)),
        };
        let by_key = is_its_key.then_some(usize::from(has_namesake));
        let is_parent = target.at == at && stem == ["parent"];
        let by_table = by_table.filter(|rank| *rank < PARTIAL || target.at != at);
        [is_parent.then_some(0), by_key, by_table].into_iter().flatten().min()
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
        let is_alike =
            column.element() == target.key.element() || (rank == 0 && is_untyped(table, column));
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
fn is_untyped(table: &Table, column: &Column) -> bool {
    let may_be_loaded = table.declared.is_none() && !table.has_copies();
    may_be_loaded && column.data_type.nullable && column.data_type.class == Class::Text
}
