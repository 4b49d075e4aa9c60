//! References that the database declares as foreign keys.

use super::Reference;
use crate::draft::keys::Key;
use crate::draft::table::Table;
use crate::lake::postgres::ForeignKey;

/// Without those whose target is not in the draft.
pub(super) fn of_table(table: &Table, tables: &[Table], keys: &[Option<Key>]) -> Vec<Reference> {
    let mut found: Vec<Reference> = Vec::new();
    for reference in table.foreign_keys().iter().filter_map(|it| resolve(it, tables, keys)) {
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

fn resolve(foreign: &ForeignKey, tables: &[Table], keys: &[Option<Key>]) -> Option<Reference> {
    let (name, far) = foreign.target.as_ref()?;
    let at = tables.iter().position(|it| it.name == *name)?;
    let own_for = |key: &String| {
        far.iter().zip(&foreign.columns).find(|(far, _)| *far == key).map(|(_, own)| own.clone())
    };
    // Columns that include the key, as `(tenant_id, id)` does, find the row that the key finds.
    let reference = match keys[at].as_ref()?.columns.iter().map(own_for).collect() {
        Some(columns) => Reference::new(columns, at),
        None => {
            // `by` needs them in a property.
            let can_be_stored = |name: &String| {
                tables[at].column(name).is_some_and(|it| !it.is_secret() && it.is_comparable())
            };
            let by = Some(far.iter().all(can_be_stored).then(|| far.clone())?);
            Reference { by, ..Reference::new(foreign.columns.clone(), at) }
        }
    };
    Some(Reference { constraint: Some(foreign.name.clone()), ..reference })
}
