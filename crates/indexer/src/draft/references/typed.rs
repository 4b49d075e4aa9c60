//! References whose table another column names, as `owner_type` does for `owner_id`.

use super::{Reference, Target};
use crate::draft::names::{self, name_distance};
use crate::draft::probe::{Overlap, Probe};
use crate::draft::table::{Column, Table};
use crate::error::Error;

/// One for each value of the type column that names a table. `None` if the column is not of this kind.
pub(super) async fn of_column(
    table: &Table,
    column: &Column,
    targets: &[Target<'_>],
    probe: &Probe<'_>,
) -> Result<Option<Vec<Reference>>, Error> {
    let Some(stem) = names::key_subject(&column.name).filter(|it| !it.is_empty()) else {
        return Ok(None);
    };
    let beside = |ending: &str| {
        let name = stem.concat() + ending;
        table.columns.iter().find(|it| names::words(&it.name).concat() == name)
    };
    // Beside `account_id`, `account_type` only describes the account.
    let names_a_table =
        targets.iter().any(|it| name_distance(&stem, &it.table.row_noun) == Some(0));
    let type_column = ["type", "kind", "table", "class", "model"].into_iter().find_map(beside);
    let Some(type_column) = type_column.filter(|_| !names_a_table) else { return Ok(None) };

    let mut values = Vec::new();
    if type_column.is_text() {
        values = probe.commonest(table, type_column).await?;
        values.extend(type_column.declared.labels.iter().cloned());
        values.sort();
        values.dedup();
    }
    let mut found = Vec::new();
    for value in values {
        let noun = names::row_noun(&value);
        let ranked =
            targets.iter().filter_map(|it| Some((name_distance(&noun, &it.table.row_noun)?, it)));
        let Some((_, target)) = ranked.min_by_key(|(rank, _)| *rank) else { continue };
        let only_if = Some((type_column.name.clone(), value));
        let reference = target.try_out((table, column), only_if, probe).await?;
        let Overlap { values, found: known, .. } = reference.overlap;
        if known * 2 > values || (values == 0 && column.element() == target.key.element()) {
            found.push(reference);
        }
    }
    Ok((!found.is_empty() || beside("type").is_some()).then_some(found))
}
