//! Decides which tables are node types and which are join tables, and names them.

use heck::ToUpperCamelCase;
use ontograph_planner::Class;

use super::LeftOut;
use super::keys::{self, Key};
use super::names::{self, Names};
use super::probe::Probe;
use super::references::{POINTING_WORDS, Reference};
use super::table::{PATH, Table};
use crate::error::Error;

pub(super) struct Drafted<'a> {
    pub table: &'a Table,
    /// Its index among all tables, by which a reference names it.
    pub at: usize,
    /// In snake case: its file's stem.
    pub name: String,
    pub references: Vec<Reference>,
    pub role: Role,
}

pub(super) enum Role {
    Node(Key),
    Join { ends: [Reference; 2], key: Option<Key> },
}

impl Drafted<'_> {
    pub fn node_type(&self) -> String {
        self.name.to_upper_camel_case()
    }
}

/// The relationship that a node's column fills, in snake case.
pub(super) fn relationship(column: &str) -> String {
    let stem = names::key_subject(column).unwrap_or_else(|| names::words(column));
    let is_phrase = stem.last().is_some_and(|it| POINTING_WORDS.contains(&it.as_str()));
    if is_phrase { names::joined(&stem) } else { format!("has_{}", names::joined(&stem)) }
}

pub(super) async fn assign<'a>(
    tables: &'a [Table],
    keys: Vec<Option<Key>>,
    references: Vec<Vec<Reference>>,
    probe: &Probe<'_>,
    left_out: &mut Vec<LeftOut>,
) -> Result<Vec<Drafted<'a>>, Error> {
    let mut names = Names::default();
    let mut is_target = vec![false; tables.len()];
    for reference in references.iter().flatten() {
        names.reserve(&relationship(&reference.column));
        is_target[reference.target] = true;
    }

    let mut drafted = Vec::new();
    for (at, ((table, key), references)) in tables.iter().zip(keys).zip(references).enumerate() {
        let ends: Vec<_> = references.iter().filter(|it| it.is_end()).cloned().collect();
        let role = match (<[Reference; 2]>::try_from(ends), key) {
            (Ok(ends), None) => Role::Join { ends, key: None },
            (Ok(ends), Some(key)) if !is_target[at] && only_links(table, &key, &ends) => {
                Role::Join { ends, key: Some(key) }
            }
            (_, Some(key)) => Role::Node(key),
            (_, None) => match keys::fallback_key(table, &references, probe).await? {
                Some(key) => Role::Node(key),
                None => {
                    let reason = "no key was found, and it does not link two tables".into();
                    left_out.push(LeftOut { table: table.name.clone(), reason });
                    continue;
                }
            },
        };
        let mut words = table.row_noun.clone();
        // The views of relationships start with this word.
        if words.first().is_some_and(|it| it == "edge") {
            words.insert(0, "lake".into());
        }
        drafted.push(Drafted { table, at, name: names.claim(&words, "table"), references, role });
    }
    Ok(drafted)
}

/// A join table with an id of its own, as Rails and Django make them.
fn only_links(table: &Table, key: &Key, ends: &[Reference; 2]) -> bool {
    table.columns.iter().all(|column| {
        let is_stamp = matches!(column.data_type.class, Class::Time { .. })
            && ["createdat", "updatedat"].contains(&names::words(&column.name).concat().as_str());
        is_stamp
            || column.name == PATH
            || key.columns.contains(&column.name)
            || ends.iter().any(|end| end.column == column.name)
    })
}
