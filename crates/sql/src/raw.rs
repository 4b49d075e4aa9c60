//! Takes finished text where a node belongs, for the emitters that do not build a tree yet.

use crate::query::{JoinTarget, step};
use crate::{Insert, Join, Query, Relation, Select, TableRef};

macro_rules! from_text {
    ($node:ty, $make:expr) => {
        impl From<String> for $node {
            fn from(text: String) -> Self {
                $make(text)
            }
        }
        impl From<&String> for $node {
            fn from(text: &String) -> Self {
                $make(text.clone())
            }
        }
        impl From<&str> for $node {
            fn from(text: &str) -> Self {
                $make(text.to_owned())
            }
        }
    };
}

from_text!(Relation, step);
from_text!(Query, Query::Authored);
from_text!(Join, |text| Join::to(JoinTarget::Raw(text)));
from_text!(TableRef, TableRef);

macro_rules! into_text {
    ($($node:ty),*) => {$(
        impl From<$node> for String {
            fn from(node: $node) -> Self {
                node.to_string()
            }
        }
    )*};
}

into_text!(Select, Query, Insert, TableRef, crate::Command, &Select);

impl std::ops::Deref for TableRef {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Select {
    pub fn then(mut self, clause: impl ToString) -> Self {
        self.raw.push(clause.to_string());
        self
    }
}

impl AsRef<str> for TableRef {
    fn as_ref(&self) -> &str {
        &self.0
    }
}
