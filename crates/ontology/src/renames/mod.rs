//! What `renamed_from` says about two versions of an ontology.
//!
//! It counts only where the older version has the earlier name and lacks the new one. So the key can
//! stay in the files after its migration.

mod apply;

pub use apply::with_new_names;

use crate::{Ontology, Renamable};

/// The one among the `older` that `item` is renamed from.
pub fn renamed_from<'a, T: Renamable>(item: &T, older: &'a [T]) -> Option<&'a T> {
    let named = |name: &str| older.iter().find(|it| it.current_name() == name);
    let former = item.former_names().iter().find_map(|name| named(name));
    former.filter(|_| named(item.current_name()).is_none())
}

/// The one among the `newer` to which `name`, one of the `older`, is renamed.
pub fn renamed_to<'a, T: Renamable>(name: &str, older: &[T], newer: &'a [T]) -> Option<&'a T> {
    newer.iter().find(|it| renamed_from(*it, older).is_some_and(|old| old.current_name() == name))
}

/// What `name` is called in another version, older or newer, if it is renamed between the two. Each
/// side is an ontology, with the types, relationships or properties to look among.
pub fn other_name<'a, T: Renamable>(
    name: &str,
    (own, ours): (&Ontology, &[T]),
    (other, theirs): (&Ontology, &'a [T]),
) -> Option<&'a str> {
    let newer = renamed_to(name, ours, theirs).filter(|_| other.version >= own.version);
    let item = ours.iter().find(|it| it.current_name() == name);
    let older = item.and_then(|it| renamed_from(it, theirs));
    newer.or(older.filter(|_| other.version <= own.version)).map(T::current_name)
}
