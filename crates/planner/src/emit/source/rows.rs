// SHIM: this whole file. Call the functions of the same names in `read`, with `&Tables::of(definition)`.

use sql::{Relation, Select};

pub(crate) use super::read::key_among;
use super::{Tables, read};
use crate::bind::Definition;
use crate::emit::selection::Selection;

pub fn survey(definition: &Definition, selection: &Selection) -> String {
    read::survey(definition, selection).to_string()
}

pub(crate) fn identities(definition: &Definition, conditions: &[String]) -> Select {
    read::identities(definition, &Tables::of(definition), conditions)
}

pub(crate) fn source_rows(definition: &Definition, conditions: &[String]) -> Select {
    read::source_rows(definition, &Tables::of(definition), conditions)
}

pub(crate) fn rows(definition: &Definition, conditions: &[String]) -> Select {
    read::rows(definition, &Tables::of(definition), conditions)
}

pub(crate) fn rows_of_whole_keys(definition: &Definition, conditions: &[String]) -> Select {
    read::rows_of_whole_keys(definition, &Tables::of(definition), conditions)
}

impl Definition {
    pub(crate) fn relation(&self) -> Relation {
        read::relation(self, &Tables::of(self))
    }
}
