//! How a command ends when it does not succeed.

use ontograph_indexer::Error as Indexing;
use ontograph_ontology::Diagnostics;

/// Any error converts into it with `?`.
#[derive(Debug)]
pub enum Failure {
    /// Exit 1.
    Error(String),
    /// Exit 1. The text is complete as it is.
    Finding(String),
    /// Exit 2: the command was called wrongly.
    Usage(String),
    /// Exit 130, after Ctrl-C.
    Interrupted,
    /// Exit 0: the reader of our output has all that it wants, as `head` does.
    OutputClosed,
}

impl<E: std::error::Error + 'static> From<E> for Failure {
    fn from(error: E) -> Self {
        let (any, text) = (&error as &dyn std::error::Error, error.to_string());
        match any.downcast_ref() {
            Some(Indexing::Interrupted) => Self::Interrupted,
            Some(
                Indexing::InvalidOptions(_)
                | Indexing::UnknownConsumer { .. }
                | Indexing::WindowType { .. }
                | Indexing::SameDatabase(_),
            ) => Self::Usage(text),
            _ if any.is::<Diagnostics>() => Self::Finding(text),
            _ => Self::Error(text),
        }
    }
}
