//! A column that refers to a secret holds that secret, whatever its own name is.

use std::collections::BTreeSet;

use ontograph_planner::Class;

use super::Reference;
use crate::draft::keys::Key;
use crate::draft::names::{self, name_distance};
use crate::draft::secrets::Secrecy;
use crate::draft::table::{Column, Table};

/// A table's name, and that of one of its columns.
type Place = (String, String);

/// Marks such columns as secrets, and drops the references that would need one in a property.
/// `skipped` are the tables that are not read.
pub(in crate::draft) fn spread_secrecy(
    tables: &mut [Table],
    skipped: &[Table],
    keys: &[Option<Key>],
    references: &mut [Vec<Reference>],
) {
    let all: Vec<_> = tables.iter().chain(skipped).collect();
    let mut links: Vec<_> = all.iter().copied().flat_map(declared).collect();
    for (table, own) in tables.iter().zip(&*references) {
        links.extend(guessed(table, own, &all, keys));
    }
    let mut secrets = BTreeSet::new();
    for table in all {
        let own = table.columns.iter().filter(|it| it.is_secret());
        secrets.extend(own.map(|it| place(table, &it.name)));
    }
    while let Some((own, _)) =
        links.iter().find(|(own, far)| secrets.contains(far) && !secrets.contains(own))
    {
        secrets.insert(own.clone());
    }

    for Table { name, columns, .. } in tables.iter_mut() {
        for column in columns {
            if secrets.contains(&(name.clone(), column.name.clone())) {
                column.secrecy = Secrecy::Secret;
            }
        }
    }
    for own in references {
        own.retain(|it| {
            it.by.iter().flatten().all(|far| !secrets.contains(&place(&tables[it.target], far)))
        });
    }
}

fn place(table: &Table, column: &str) -> Place {
    (table.name.clone(), column.into())
}

/// Each column of a foreign key, and the one that it refers to.
fn declared(table: &Table) -> Vec<(Place, Place)> {
    let mut links = Vec::new();
    for foreign in table.foreign_keys() {
        let Some((target, far)) = &foreign.target else { continue };
        let pairs = foreign.columns.iter().zip(far);
        links.extend(pairs.map(|(own, far)| (place(table, own), (target.clone(), far.clone()))));
    }
    links
}

/// A guess counts even if it makes no edge: most sessions that a log names have ended, but not all.
fn guessed(
    table: &Table,
    references: &[Reference],
    all: &[&Table],
    keys: &[Option<Key>],
) -> Vec<(Place, Place)> {
    let is_open =
        |it: &&Column| *it.element() != Class::Integer && !table.declares_reference(&it.name);
    let mut links = Vec::new();
    for column in table.columns.iter().filter(is_open) {
        let own: Vec<_> =
            references.iter().filter(|it| it.columns.last() == Some(&column.name)).collect();
        let subject = names::key_subject(&column.name).unwrap_or_default();
        let is_settled = own.iter().any(|it| it.is_accepted());
        for (at, target) in all.iter().enumerate() {
            let is_named = !is_settled && name_distance(&subject, &target.row_noun).is_some();
            if is_named || own.iter().any(|it| it.target == at) {
                let key = keys.get(at).and_then(|it| it.as_ref()?.columns.last());
                links.push((place(table, &column.name), place(target, key.map_or("id", |it| it))));
            }
        }
    }
    links
}
