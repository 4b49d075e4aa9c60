//! Why a file did not load.

use std::fmt::Display;
use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
#[error("{}: {problem}", path.display())]
pub struct LoadError {
    pub path: PathBuf,
    pub problem: Problem,
}

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Problem {
    #[error("cannot read it: {0}")]
    Unreadable(#[from] std::io::Error),
    #[error(
        "its name does not tell its format; end it in .sql, .csv, .tsv, .jsonl, .json or .parquet"
    )]
    UnknownFormat,
    #[error("the folder holds no .sql, .csv, .tsv, .jsonl, .json or .parquet file")]
    EmptyFolder,
    #[error("{0}")]
    Content(String),
    #[error("line {line}: {reason}")]
    Line { line: u64, reason: String },
    #[error(
        "line {line}: this is not {encoding} text; save the file as UTF-8, or name its encoding, \
         such as --encoding windows-1252 or --encoding utf-16le"
    )]
    Undecodable { line: u64, encoding: &'static str },
    #[error(transparent)]
    Warehouse(#[from] ontograph_warehouse::Error),
    /// The rows were sound, but the table or one of its views failed while taking them.
    #[error("{cause}; {consequence}")]
    Unpublished { cause: ontograph_warehouse::Error, consequence: String },
    #[error("stopped")]
    Stopped,
}

impl Problem {
    pub(super) fn at(line: u64, reason: impl Display) -> Self {
        Self::Line { line, reason: reason.to_string() }
    }
}

/// A file's text for a message: short, and with nothing that a terminal would obey.
pub fn excerpt(text: &str) -> String {
    const LONGEST: usize = 60;
    let mut shown = String::new();
    for character in text.chars().take(LONGEST) {
        match character.is_control() {
            true => shown.extend(character.escape_default()),
            false => shown.push(character),
        }
    }
    format!("`{shown}{}`", if text.chars().nth(LONGEST).is_some() { "…" } else { "" })
}
