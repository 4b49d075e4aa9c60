//! SQL that is carried through the tree, and never looked into.

use crate::query::{Relation, step};

/// What an author wrote after `FROM`, with its aliases and joins.
pub fn authored(from: impl Into<String>) -> Relation {
    step(from)
}
