//! The start of a path.

use std::fmt;
use std::str::FromStr;

use crate::Tenant;

/// Whole segments, so `1/2/3` holds `1/2/3/4/` and not `1/2/30/`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PathPrefix {
    /// Without the last slash.
    segments: String,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("a path is ids with one slash between them, such as 1/22/333")]
pub struct InvalidPrefix;

impl PathPrefix {
    /// Whether each segment is an id, written as paths write one.
    pub fn is_of_ids(&self) -> bool {
        self.segments.split('/').all(|it| it.parse::<u64>().is_ok_and(|id| id.to_string() == it))
    }

    /// A stored path may lack its last slash too.
    pub(crate) fn holds(&self, path: &str) -> String {
        let (closed, open) = (sql::text(self.to_string()), sql::text(&self.segments));
        format!("(startsWith({path}, {closed}) OR {path} = {open})")
    }
}

impl From<Tenant> for PathPrefix {
    fn from(tenant: Tenant) -> Self {
        Self { segments: tenant.segment() }
    }
}

impl FromStr for PathPrefix {
    type Err = InvalidPrefix;

    fn from_str(text: &str) -> Result<Self, InvalidPrefix> {
        let segments = text.strip_suffix('/').unwrap_or(text);
        if segments.split('/').any(|it| it.is_empty() || it.trim() != it) {
            return Err(InvalidPrefix);
        }
        Ok(Self { segments: segments.into() })
    }
}

impl fmt::Display for PathPrefix {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/", self.segments)
    }
}
