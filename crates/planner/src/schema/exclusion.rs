//! Which paths are kept out of the graph. A row is judged like any other, and only then left out, so
//! that no older copy of it takes its place.
//!
//! | A row is | If its path | Its `_og_path` | Its ledger keeps |
//! |---|---|---|---|
//! | *erased* | has a *mark* that the table of erasures lists | [`ERASED`] | nothing |
//! | *withheld* | has no namespace that the enrolment lists | starts with [`WITHHELD`] | no value |
//!
//! A mark is a prefix such as `7/3/`, or the bare id of a namespace that has left the enrolment.

use ontograph_ontology::{Enrolment, Expression, Located, Ontology};
use sql::Select;

use super::{Column, Table};
use crate::digest::digest;
use crate::names::ERASURES;

/// In the history of paths, it is followed by the owner's id.
pub(crate) const ERASED: &str = "'-/'";
/// It is followed by the row's path.
pub(crate) const WITHHELD: &str = "'?/'";
/// The `_og_lookup` of a row whose tenant column names an erased tenant.
pub(crate) const OF_ERASED_TENANT: i64 = i64::MIN;
/// What the history of lookups holds in place of a path, for a namespace of the enrolment.
pub(crate) const LISTED: &str = "'listed'";
pub(crate) const LEFT: &str = "'left'";

/// `since` is in milliseconds.
pub fn erasures_table(database: &str) -> Table {
    let columns = vec![Column::new("mark", "String"), Column::new("since", "Int64")];
    Table::plain(database, ERASURES.into(), columns).sorted_by(["mark"])
}

pub(crate) fn stored_marks(database: &str) -> Select {
    Select::from(sql::table(database, ERASURES)).item("mark")
}

/// The `source` of its entries in the history of lookups. Versions that list by other rules differ in it.
pub(crate) fn enrolment_label(enrolment: &Enrolment) -> String {
    let source = &enrolment.source;
    let text = |it: Option<&Located<Expression>>| sql::compact(it.map_or("", |it| it.text()));
    let version = source.replication.as_ref().map(|it| &it.version);
    let rules = [version, source.deleted.as_ref(), source.filter.as_ref()].map(text);
    let key = sql::list(source.key.iter().flatten().map(|it| it.as_str()));
    let names = [source.table.to_string(), enrolment.id.to_string(), key];
    format!("enrolment {}", digest(names.into_iter().chain(rules)))
}

/// What keeps some rows out. The default keeps none out.
#[derive(Debug, Clone, Default)]
pub(crate) struct Exclusion {
    /// The marks of the erasures, if there are any.
    pub marks: Option<Select>,
    /// The enrolment's [label](enrolment_label).
    pub enrolment: Option<String>,
    /// The enrolment lets rows at `0/` pass, although they may be any namespace's.
    pub keeps_unplaced: bool,
    pub starts_with_organization: bool,
}

impl Exclusion {
    pub fn of(ontology: &Ontology, marks: Option<Select>) -> Self {
        Self {
            marks,
            enrolment: ontology.enrolment.as_ref().map(enrolment_label),
            keeps_unplaced: false,
            starts_with_organization: ontology
                .hierarchy
                .as_ref()
                .is_some_and(|it| it.starts_with_organization),
        }
    }

    pub fn is_in_force(&self) -> bool {
        self.marks.is_some() || self.enrolment.is_some()
    }

    /// Whether a path in its normal form has a mark.
    pub fn is_marked(&self, path: &str) -> Option<String> {
        let (marks, path) = (self.marks.clone()?, sql::cast(path, "String"));
        let ends =
            format!("arrayCumSum(arrayMap(_og_s -> length(_og_s) + 1, {}))", segments(&path));
        let prefixes = format!("arrayMap(_og_end -> substring({path}, 1, _og_end), {ends})");
        let own = format!("arrayConcat({prefixes}, {})", self.namespaces(&path));
        Some(format!("arrayExists(_og_mark -> {}, {own})", sql::global_in("_og_mark", marks)))
    }

    /// The same, or whether the history has put it in the place of such a path.
    pub fn is_erased(&self, path: &str) -> Option<String> {
        Some(format!("({} OR {})", is_redacted(path), self.is_marked(path)?))
    }

    /// `listed` yields the enrolled ids as text.
    pub fn is_unlisted(&self, path: &str, listed: Select) -> String {
        let path = sql::cast(path, "String");
        let namespaces = self.namespaces(&path);
        let has_one =
            format!("arrayExists(_og_id -> {}, {namespaces})", sql::global_in("_og_id", listed));
        // An organization's own rows belong to no namespace.
        format!(
            "if({path} = '0/', NOT {}, notEmpty({namespaces}) AND NOT {has_one})",
            self.keeps_unplaced
        )
    }

    /// The ids of a path's namespaces, as text.
    pub fn namespaces(&self, path: &str) -> String {
        match self.starts_with_organization {
            true => format!("arrayPopFront({})", segments(path)),
            false => segments(path),
        }
    }

    /// `condition`, for a row that this `_og_path` does not leave out.
    pub fn unless_left_out(&self, condition: &str, path: &str) -> String {
        match self.is_in_force() {
            true => {
                format!("({condition}) AND substring({path}, 1, 2) NOT IN ({ERASED}, {WITHHELD})")
            }
            false => condition.to_owned(),
        }
    }
}

fn segments(path: &str) -> String {
    format!("arrayPopBack(splitByChar('/', {path}))")
}

/// Whether a [tenant's path](super::tenant::path) is among the `marks`. `0/` is no tenant's.
pub(crate) fn is_of_tenants(path: &str, marks: Select) -> String {
    format!("({path} != '0/' AND {})", sql::global_in(path, marks))
}

pub(crate) fn is_redacted(path: &str) -> String {
    format!("startsWith({path}, {ERASED})")
}

pub(crate) fn is_withheld(path: &str) -> String {
    format!("startsWith({path}, {WITHHELD})")
}

/// The path that a ledger's row would have without the enrolment.
pub(crate) fn ledger_path() -> String {
    let path = sql::cast("_og_path", "String");
    format!("if({}, substring({path}, 3), {path})", is_withheld(&path))
}

/// What a ledger's index of namespaces holds. Its last element is always empty.
pub(crate) const INDEXED_SEGMENTS: &str = "splitByChar('/', CAST(_og_path, 'String'))";
