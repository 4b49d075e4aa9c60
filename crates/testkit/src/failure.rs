//! Why a scenario could not be read, or did not pass.

use std::{io, path::PathBuf};

use ontograph_ontology::{Diagnostics, Location};

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ScenarioError {
    #[error("cannot read {}: {reason}", path.display())]
    Unreadable { path: PathBuf, reason: io::Error },
    /// In the scenario's file, or in its ontology.
    #[error("{0}")]
    Mistakes(#[from] Diagnostics),
    #[error("{location}: {problem}")]
    Invalid { location: Location, problem: String },
}

/// The first step that did not pass.
#[derive(Debug, thiserror::Error)]
#[error("{location}: {cause}")]
#[non_exhaustive]
pub struct Failure {
    pub location: Location,
    pub cause: Cause,
}

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Cause {
    /// Holds a diff of the rows.
    #[error("the graph is not as expected (- missing, + unexpected)\n{0}")]
    Difference(String),
    /// The step names something that the ontology or the lake does not have.
    #[error("{0}")]
    Invalid(String),
    #[error("loading failed: {0}")]
    Load(String),
    #[error("migrating failed: {0}")]
    Migrate(String),
    #[error("cannot read as a tenant: {0}")]
    Tenant(String),
    #[error("indexing failed: {0}")]
    Index(String),
    #[error("verifying failed: {0}")]
    Verify(String),
    #[error("{0}")]
    Warehouse(#[from] ontograph_warehouse::Error),
}

pub(crate) trait At<T> {
    fn at(self, location: &Location) -> Result<T, Failure>;
}

impl<T, E: Into<Cause>> At<T> for Result<T, E> {
    fn at(self, location: &Location) -> Result<T, Failure> {
        self.map_err(|cause| Failure { location: location.clone(), cause: cause.into() })
    }
}

pub(crate) fn unknown<'a>(what: &str, name: &str, known: impl Iterator<Item = &'a str>) -> Cause {
    let known: Vec<_> = known.collect();
    let advice = match ontograph_ontology::nearest(name, known.iter().copied()) {
        Some(similar) => format!("did you mean `{similar}`?"),
        None if known.is_empty() => "there is none at all".into(),
        None => format!("use one of: {}", known.join(", ")),
    };
    Cause::Invalid(format!("there is no {what} `{name}`; {advice}"))
}
