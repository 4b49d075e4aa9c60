//! How a change is put into words.

use std::fmt;

use super::facts::{Aspect, Subject};

/// Past this, a value says less than that it changed.
const LONGEST_QUOTED: usize = 80;

impl fmt::Display for Subject {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Hierarchy => write!(formatter, "the hierarchy"),
            Self::Node(name) => write!(formatter, "node {name}"),
            Self::Relationship(name) => write!(formatter, "relationship {name}"),
            Self::Property(owner, name) | Self::EdgeProperty(owner, name) => {
                write!(formatter, "property {owner}.{name}")
            }
            Self::Edge { relationship, from, to } => {
                write!(formatter, "edge {relationship} from {from} to {to}")
            }
            Self::EdgeTable(name) => write!(formatter, "edge table {name}"),
            Self::Rollup(name) => write!(formatter, "rollup {name}"),
            Self::Measure(rollup, name) => write!(formatter, "measure {rollup}.{name}"),
            Self::Query(name) => write!(formatter, "query {name}"),
        }
    }
}

pub(super) fn change(aspect: &Aspect, old: Option<&String>, new: Option<&String>) -> String {
    let name = match (aspect, new) {
        (Aspect::Nullable, Some(_)) => return "can now be NULL".into(),
        (Aspect::Nullable, None) => return "can no longer be NULL".into(),
        (Aspect::PathColumn, Some(_)) => return "now has a `traversal_path`".into(),
        (Aspect::PathColumn, None) => return "no longer has a `traversal_path`".into(),
        (Aspect::Parallel, Some(_)) => return "now has an edge for each row".into(),
        (Aspect::Parallel, None) => {
            return "now has one edge for each pair, and no `edge_id`".into();
        }
        (Aspect::Group(name), Some(_)) => return format!("now has the column `{name}`"),
        (Aspect::Group(name), None) => return format!("no longer has the column `{name}`"),
        (Aspect::View, _) => "view".to_owned(),
        (Aspect::Type, _) => "type".to_owned(),
        (Aspect::Label(number), _) => format!("label for {number}"),
        (Aspect::Parameter(name), _) => format!("parameter `{name}`"),
        (Aspect::Rows(name) | Aspect::Other(name), _) => name.clone(),
    };
    let is_short = old.into_iter().chain(new).all(|value| value.len() <= LONGEST_QUOTED);
    match (old, new) {
        (Some(old), Some(new)) if is_short => format!("its {name} changed from `{old}` to `{new}`"),
        (Some(_), Some(_)) => format!("its {name} changed"),
        (None, Some(new)) if is_short => format!("its {name} is now `{new}`"),
        (None, _) => format!("its {name} is new"),
        (Some(_), None) => format!("its {name} was removed"),
    }
}
