//! Where in an author's files a value was written.

use std::{fmt, ops::Deref, sync::Arc};

/// A position in one of the ontology's files.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Location {
    /// The file, as it is shown to the author.
    pub file: Arc<str>,
    /// Counted from 1.
    pub line: usize,
    /// Counted from 1.
    pub column: usize,
    /// How many characters the value takes.
    pub length: usize,
}

impl Location {
    pub(crate) fn start_of(file: &Arc<str>) -> Self {
        Self { file: file.clone(), line: 1, column: 1, length: 0 }
    }

    pub fn with<T>(&self, value: T) -> Located<T> {
        Located { value, location: self.clone() }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}:{}", self.file, self.line, self.column)
    }
}

/// A value and the place that gave it. A default carries the place of what it is the default for.
#[derive(Debug, Clone)]
pub struct Located<T> {
    pub value: T,
    pub location: Location,
}

impl<T> Deref for Located<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}
