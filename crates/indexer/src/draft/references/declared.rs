//! References that the database declares as foreign keys.

use ontograph_planner::emit::draft::{self, Overlooked};

use super::Reference;
use crate::draft::keys::Key;
use crate::draft::table::Table;
use crate::lake::postgres::ForeignKey;

/// Without those whose target is not in the draft.
pub(super) fn of_table(table: &Table, tables: &[Table], keys: &[Option<Key>]) -> Vec<Reference> {
    let mut found: Vec<Reference> = Vec::new();
    for reference in table.foreign_keys().iter().filter_map(|it| resolve(table, it, tables, keys)) {
        let repeats = |it: &Reference| {
            (&it.columns, it.target, &it.by)
                == (&reference.columns, reference.target, &reference.by)
        };
        if !found.iter().any(repeats) {
            found.push(reference);
        }
    }
    found
}

fn resolve(
    table: &Table,
    foreign: &ForeignKey,
    tables: &[Table],
    keys: &[Option<Key>],
) -> Option<Reference> {
    let (name, far) = foreign.target.as_ref()?;
    let at = tables.iter().position(|it| it.name == *name)?;
    let (target, key) = (&tables[at], &keys[at].as_ref()?.columns);
    let own_for = |key: &String| {
        far.iter().zip(&foreign.columns).find(|(far, _)| *far == key).map(|(_, own)| own.clone())
    };
    // Columns that include the key, as `(tenant_id, id)` does, find the row that the key finds.
    let (own, far) = match key.iter().map(own_for).collect() {
        Some(own) => (own, key),
        None => (foreign.columns.clone(), far),
    };
    let overlooked =
        far.iter().zip(&own).map(|(far, own)| target.overlooks(far, table.column(own)));
    let overlooked: Vec<_> = overlooked.collect();
    let is_exact = overlooked.iter().all(|it| *it == Overlooked::Nothing);
    // `by` needs them in a property.
    let can_be_stored = far
        .iter()
        .all(|it| target.column(it).is_some_and(|it| !it.is_secret() && it.is_comparable()));
    let (by, expression) = if far == key && (is_exact || !can_be_stored) {
        (None, None)
    } else {
        let is_column = is_exact && own.len() == 1;
        let expression = (!is_column).then(|| draft::combined(own.iter().zip(overlooked)));
        (Some(can_be_stored.then(|| far.clone())?), expression)
    };
    let constraint = Some(foreign.name.clone());
    Some(Reference { by, expression, constraint, ..Reference::new(own, at) })
}
