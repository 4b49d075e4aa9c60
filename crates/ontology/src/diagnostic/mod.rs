//! Mistakes in an author's files, and how they are shown.

mod code;
mod plural;
mod suggest;

use std::fmt;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
pub use code::Code;
pub use plural::counted;
pub(crate) use suggest::choices;
pub use suggest::nearest;

use crate::Location;

const MAX_SHOWN: usize = 100;

/// Everything that one run found, in the order of the files.
#[derive(Clone, Default)]
pub struct Diagnostics(Vec<Diagnostic>);

#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diagnostic {
    pub severity: Severity,
    pub code: Code,
    /// What is wrong.
    pub message: String,
    /// How to mend it.
    pub help: String,
    /// `None` when a whole file or folder is at fault.
    pub location: Option<Location>,
    /// The line at `location`.
    excerpt: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
}

impl Diagnostics {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Diagnostic> {
        self.0.iter()
    }

    /// Keeps the positions but quotes no line, for a file that may hold a secret.
    #[must_use]
    pub fn without_excerpts(mut self) -> Self {
        self.0.iter_mut().for_each(|diagnostic| diagnostic.excerpt = None);
        self
    }

    pub fn has_errors(&self) -> bool {
        self.iter().any(|diagnostic| diagnostic.severity == Severity::Error)
    }

    pub fn error<'a>(
        &mut self,
        code: Code,
        location: impl Into<Option<&'a Location>>,
        message: impl Into<String>,
        help: impl Into<String>,
    ) {
        let (message, help, location) = (message.into(), help.into(), location.into().cloned());
        let severity = Severity::Error;
        self.0.push(Diagnostic { severity, code, message, help, location, excerpt: None });
    }

    pub fn warning<'a>(
        &mut self,
        code: Code,
        location: impl Into<Option<&'a Location>>,
        message: impl Into<String>,
        help: impl Into<String>,
    ) {
        let (message, help, location) = (message.into(), help.into(), location.into().cloned());
        debug_assert!(Code::WARNINGS.contains(&code), "`allow` does not know `{code}`");
        let severity = Severity::Warning;
        self.0.push(Diagnostic { severity, code, message, help, location, excerpt: None });
    }

    pub fn append(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    pub(crate) fn retain(&mut self, keep: impl FnMut(&Diagnostic) -> bool) {
        self.0.retain(keep);
    }

    /// Gives the findings in `file` the lines that they point at.
    pub(crate) fn quote(&mut self, file: &str, text: &str) {
        let lines: Vec<_> = text.lines().collect();
        for diagnostic in self.0.iter_mut().take(MAX_SHOWN) {
            if let Some(location) = diagnostic.location.as_ref().filter(|at| &*at.file == file) {
                let line = lines.get(location.line.saturating_sub(1));
                diagnostic.excerpt = line.map(|line| (*line).to_owned());
            }
        }
    }

    /// A mistake under an anchor is found once for each alias, and shown once.
    pub(crate) fn sort(&mut self) {
        fn order(found: &Diagnostic) -> (Option<(&str, usize, usize)>, &str) {
            (found.location.as_ref().map(|at| (&*at.file, at.line, at.column)), &found.message)
        }
        self.0.sort_by(|left, right| order(left).cmp(&order(right)));
        self.0.dedup();
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let level = match self.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
        };
        let group = Group::with_title(level.primary_title(&self.message).id(self.code.as_str()));
        let group = match (&self.location, &self.excerpt) {
            (Some(at), Some(line)) => {
                let byte = |characters| {
                    line.char_indices().nth(characters).map_or(line.len(), |(byte, _)| byte)
                };
                let start = at.column.saturating_sub(1);
                let underline = AnnotationKind::Primary.span(byte(start)..byte(start + at.length));
                let snippet = Snippet::source(line).line_start(at.line).path(&*at.file);
                group.element(snippet.annotation(underline))
            }
            (Some(at), None) => {
                group.element(Origin::path(&*at.file).line(at.line).char_column(at.column))
            }
            (None, _) => group,
        };
        let help = self.help.replace(char::is_control, " ");
        formatter.write_str(&Renderer::plain().render(&[group.element(Level::HELP.message(help))]))
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown: Vec<_> = self.iter().take(MAX_SHOWN).map(ToString::to_string).collect();
        formatter.write_str(&shown.join("\n\n"))?;
        match self.len().saturating_sub(MAX_SHOWN) {
            0 => Ok(()),
            hidden => write!(formatter, "\n\n... and {hidden} more"),
        }
    }
}

/// As [`Display`](fmt::Display), so that a failed `unwrap` in a test can be read.
impl fmt::Debug for Diagnostics {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "\n{self}\n")
    }
}

impl std::error::Error for Diagnostics {}
