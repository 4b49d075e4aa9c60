//! Why an export failed.

use std::io;
use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error(transparent)]
    Warehouse(#[from] ontograph_warehouse::Error),
    #[error("{} exists, and an export replaces nothing; remove it, or name another path", .0.display())]
    Exists(PathBuf),
    #[error("cannot write {}: {source}", path.display())]
    Write { path: PathBuf, source: io::Error },
    #[error(
        "there is no graph in `{database}` yet; run `ontograph index`, or check --graph-database"
    )]
    NoGraph { database: String },
    #[error(
        "the graph lacks something that the ontology declares: {0}; name the ontology that built \
         it with --ontology, or run `ontograph index`"
    )]
    OtherOntology(ontograph_warehouse::Error),
    #[error(
        "the graph changed during each of {tries} tries, so the export would mix two states of it; \
         export between runs, hold them off with --pause-runs, or accept that with --allow-mixed"
    )]
    KeptChanging { tries: u32 },
}

pub(super) fn unexpected_rows(reason: impl ToString) -> Error {
    ontograph_warehouse::Error::UnexpectedRows { reason: reason.to_string() }.into()
}
