//! `allow`: the warnings that an author has accepted.

use std::sync::Arc;

use super::Written;
use crate::{Code, Diagnostics, Location, diagnostic::choices, raw::Text};

/// Each accepted code, with the file in which it is. In the settings it holds everywhere.
#[derive(Debug, Clone, Default)]
pub(crate) struct Allowed(Vec<(Code, Option<Arc<str>>)>);

impl Allowed {
    pub fn check(written: &Written, found: &mut Diagnostics) -> Self {
        let everywhere = written.schema.settings.allow.iter().map(|name| (name, None));
        let of_nodes = written.nodes.iter().flat_map(|node| &node.file.allow);
        let of_files = of_nodes.chain(written.edges.iter().flat_map(|(_, file)| &file.allow));
        let all = everywhere.chain(of_files.map(|name| (name, Some(name.location.file.clone()))));
        Self(all.filter_map(|(name, file)| Some((warning(name, found)?, file))).collect())
    }

    pub fn covers(&self, code: Code, location: Option<&Location>) -> bool {
        let is_in = |file: &Arc<str>| location.is_some_and(|at| at.file == *file);
        self.0.iter().any(|(allowed, file)| *allowed == code && file.as_ref().is_none_or(is_in))
    }
}

fn warning(name: &Text, found: &mut Diagnostics) -> Option<Code> {
    let (message, help) = match Code::ALL.iter().find(|it| it.as_str() == name.as_str()) {
        Some(code) if Code::WARNINGS.contains(code) => return Some(*code),
        Some(code) => (
            format!("`{code}` is an error, and only a warning can be allowed"),
            "remove it from `allow`, and mend what it reports".to_owned(),
        ),
        None => (
            format!("there is no warning `{}`", name.value),
            choices(name, Code::WARNINGS.iter().map(|it| it.as_str())),
        ),
    };
    found.error(Code::InvalidValue, &name.location, message, help);
    None
}
