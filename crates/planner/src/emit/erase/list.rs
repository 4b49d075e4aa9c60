//! The list of what is erased.

use std::fmt;
use std::str::FromStr;

use sql::{Alteration, Insert, Select};

use crate::Tenant;
use crate::emit::export::{InvalidPrefix, PathPrefix};
use crate::names::ERASURES;
use crate::schema::exclusion::stored_marks;

/// Which rows an erasure is of.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Mark {
    /// With one segment it is a tenant, and so holds the rows whose tenant column names that too.
    Prefix(PathPrefix),
    /// One that has left the enrolment, wherever it is.
    Namespace(i64),
}

impl From<Tenant> for Mark {
    fn from(tenant: Tenant) -> Self {
        Self::Prefix(tenant.into())
    }
}

/// As it is stored.
impl fmt::Display for Mark {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Prefix(prefix) => prefix.fmt(formatter),
            Self::Namespace(id) => id.fmt(formatter),
        }
    }
}

impl FromStr for Mark {
    type Err = InvalidPrefix;

    fn from_str(stored: &str) -> Result<Self, InvalidPrefix> {
        stored.parse().map(Self::Namespace).or_else(|_| stored.parse().map(Self::Prefix))
    }
}

/// Each `mark`, and `since` when it is listed.
pub fn all(graph: &str) -> Select {
    stored_marks(graph).named("min(since)", "since").group_by(["mark"]).order_by(["since", "mark"])
}

/// The id of each erased namespace that has left the enrolment.
pub fn namespaces(graph: &str) -> Select {
    Select::from(stored_marks(graph)).item("toInt64OrZero(mark)").filter("NOT endsWith(mark, '/')")
}

pub fn add(graph: &str, marks: &[Mark], now: i64) -> Insert {
    let rows = Select::constant().item(format!("arrayJoin([{}])", texts(marks))).item(now);
    Insert::new(&sql::table(graph, ERASURES), ["mark", "since"], rows)
}

pub fn remove(marks: &[Mark]) -> Alteration {
    Alteration::Delete(format!("mark IN ({})", texts(marks)))
}

fn texts(marks: &[Mark]) -> String {
    sql::texts(marks.iter().map(ToString::to_string))
}
