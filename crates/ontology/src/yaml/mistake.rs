//! Serde's errors, in an author's words.

use std::fmt;

use serde::de;

use super::tree::{Content, Meaning, Node};
use crate::{Code, Location, diagnostic::choices};

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub(super) struct Mistake {
    pub code: Code,
    pub message: String,
    pub help: String,
    pub missing_key: Option<&'static str>,
    /// It only follows from a mistake that is already reported.
    pub is_echo: bool,
    /// The innermost value at fault, and where to point.
    pub culprit: Option<Box<(NodeId, Location)>>,
}

/// A node's address, which is stable while the tree is borrowed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct NodeId(usize);

impl NodeId {
    pub fn of(node: &Node) -> Self {
        Self(std::ptr::from_ref(node).addr())
    }
}

impl Mistake {
    pub fn new(code: Code, message: impl Into<String>, help: impl Into<String>) -> Self {
        let (message, help) = (message.into(), help.into());
        Self { code, message, help, missing_key: None, is_echo: false, culprit: None }
    }

    pub fn expected(wanted: &str, node: &Node, help: &str) -> Self {
        let found = match &node.content {
            Content::Scalar(Meaning::Null, _) => "no value",
            Content::Scalar(..) => "something else",
            Content::List(_) => "a list",
            Content::Map(_) => "a map",
        };
        Self::new(Code::InvalidValue, format!("expected {wanted}, found {found}"), help)
    }

    pub fn blame(mut self, node: &Node, location: &Location) -> Self {
        self.culprit.get_or_insert_with(|| Box::new((NodeId::of(node), location.clone())));
        self
    }
}

impl de::Error for Mistake {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self::new(Code::InvalidValue, message.to_string(), "correct the value")
    }

    fn unknown_variant(written: &str, known: &'static [&'static str]) -> Self {
        let help = choices(written, known.iter().copied());
        Self::new(Code::InvalidValue, format!("`{written}` is not allowed here"), help)
    }

    fn unknown_field(written: &str, known: &'static [&'static str]) -> Self {
        let help = if written.contains('\u{a0}') {
            "it holds a no-break space: type a plain one".to_owned()
        } else if written.contains(':') {
            "put a space after the colon".to_owned()
        } else {
            choices(written, known.iter().copied())
        };
        Self::new(Code::UnknownKey, format!("unknown key `{written}`"), help)
    }

    fn missing_field(key: &'static str) -> Self {
        let mistake =
            Self::new(Code::MissingKey, format!("`{key}` is missing"), format!("add `{key}: ...`"));
        Self { missing_key: Some(key), ..mistake }
    }
}
