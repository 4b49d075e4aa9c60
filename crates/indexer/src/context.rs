//! What every phase of a run may read. Whatever else a phase reads or changes is an argument of its own.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use ontograph_ontology::{Ontology, SchemaVersion};
use ontograph_planner::Layout;

use crate::error::Error;
use crate::options::IndexOptions;
use crate::report::{Observer, Problems};
use crate::spec::GraphSpec;
use crate::store::{Generation, State, Writer, fingerprint};

pub(crate) struct Context<'a> {
    pub spec: &'a GraphSpec,
    pub mode: Mode,
    pub options: &'a IndexOptions,
    pub observer: &'a dyn Observer,
    pub writer: &'a Writer,
    pub ontologies: OntologyCache,
}

/// The stored ontologies that the run has parsed, by fingerprint, version and `has_exact_values`.
pub(crate) type OntologyCache = Mutex<BTreeMap<(String, u32, bool), Arc<Ontology>>>;

/// What a run is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    Index,
    Repair,
    /// Fills a version that the views do not show yet.
    Prepare {
        is_dev: bool,
    },
    /// Lets that version catch up, and shows it.
    Publish {
        prunes: bool,
    },
    /// Lets the previous version catch up, and shows it if it has or if that `is_forced`.
    Rollback {
        is_forced: bool,
    },
    /// Refreshes the version that readers see, and drops all others.
    Finish,
    /// Refreshes that version with its stored ontology, for an erasure.
    Erase,
}

/// State that survives a retry, and lasts from one turn of a run to the next.
#[derive(Debug, Default)]
pub(crate) struct RetryState {
    /// The first try's first stamp. The report counts the rows written since.
    pub first_stamp: Option<u64>,
    /// The consumers that wrote.
    pub wrote: BTreeSet<String>,
    /// The rollups that were aggregated from all their nodes.
    pub aggregated: BTreeSet<String>,
    /// A later turn must not start another rebuild, even if some other run has finished this one.
    pub has_begun_rebuild: bool,
    pub rounds: Rounds,
    pub has_reviewed_leavers: bool,
    pub has_purged: bool,
    /// The source rows that were put under another path.
    pub moved: AtomicU64,
}

/// The rounds in which a run has filled a build under a builder's lease.
#[derive(Debug, Default)]
pub(crate) struct Rounds {
    pub durations: Vec<Duration>,
    /// What the last one met.
    pub problems: Problems,
}

impl Rounds {
    /// What has changed during a round is for the next. The last holds up other runs, so it should have
    /// little to do, unless the lake changes as fast as the rounds go.
    pub fn call_for_another(&self) -> bool {
        const SHORT: Duration = Duration::from_secs(2);
        self.problems.failures.is_empty()
            && match self.durations[..] {
                [] => true,
                [last] => last > SHORT,
                [.., before, last] => last > SHORT && last < before.mul_f64(0.8),
            }
    }
}

impl Context<'_> {
    /// The schema version that the run works on.
    pub fn version(&self) -> u32 {
        self.spec.ontology.version.0
    }

    /// Whether the run leaves some consumers or rows out.
    pub fn is_partial(&self) -> bool {
        self.mode == Mode::Repair || self.options.is_narrowed()
    }

    /// Whether it can go on while a builder is at work. It then touches only what readers see.
    pub fn tolerates_builder(&self) -> bool {
        matches!(self.mode, Mode::Index | Mode::Repair) && !self.options.full
    }

    /// Whether `--full --only` names this consumer.
    pub fn is_written_again(&self, name: &str, selected: &[String]) -> bool {
        self.options.full && !self.options.only.is_empty() && selected.iter().any(|it| it == name)
    }

    pub fn layout_of(&self, version: u32, generation: u32) -> Layout {
        Layout { version: SchemaVersion(version), ..self.spec.layout(generation) }
    }

    /// A version's current build, with the ontology that the graph keeps for it.
    pub async fn build_of(
        &self,
        state: &State,
        version: u32,
    ) -> Result<Option<(Generation, Arc<Ontology>)>, Error> {
        let Some(build) = state.current(version).cloned() else { return Ok(None) };
        let ontology = self.ontology_of(version, &build).await?;
        Ok(Some((build, ontology)))
    }

    pub async fn ontology_of(
        &self,
        version: u32,
        build: &Generation,
    ) -> Result<Arc<Ontology>, Error> {
        let (own, is_exact) = (&self.spec.ontology, build.has_exact_values);
        let key = (build.fingerprint.clone(), version, is_exact);
        let cache = || self.ontologies.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = cache().get(&key) {
            return Ok(known.clone());
        }
        let is_own = build.fingerprint == fingerprint(own)
            && version == own.version.0
            && !(is_exact && own.is_in_first_format);
        let ontology = Arc::new(match is_own {
            true => build.as_built(Cow::Borrowed(own)).into_owned(),
            false => build.ontology(&self.writer.client, version).await?,
        });
        cache().insert(key, ontology.clone());
        Ok(ontology)
    }
}
