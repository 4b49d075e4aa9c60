//! A program's built-in ontology may be newer than the graph. The run then works with the ontology
//! that the graph has stored, and says whether a migration should follow.

use ontograph_ontology::SchemaVersion;

use crate::client::Client;
use crate::context::Mode;
use crate::error::Error;
use crate::options::{AutoMigration, IndexOptions};
use crate::spec::GraphSpec;
use crate::store::{GraphCatalog, LeaseKind, State, Terms};

/// The earlier built-in version that a run works on instead of its own.
pub(crate) struct Predecessor {
    pub version: SchemaVersion,
    pub spec: GraphSpec,
    /// Why no migration follows this run. `None` if one does.
    pub reason_to_stay: Option<String>,
}

/// Call it under the lease, so that no rollback comes in between.
pub(crate) async fn find_predecessor(
    spec: &GraphSpec,
    mode: Mode,
    options: &IndexOptions,
    client: &Client,
    state: &State,
    graph: &GraphCatalog,
) -> Result<Option<Predecessor>, Error> {
    if matches!(mode, Mode::Rollback { .. }) {
        return Ok(None);
    }
    // A migration too must be refused if the graph is of the user's own ontology.
    let found = spec.predecessor(state)?.filter(|_| matches!(mode, Mode::Index | Mode::Repair));
    let Some((version, build)) = found else { return Ok(None) };
    let is_partial = mode == Mode::Repair || options.is_narrowed();
    let reason_to_stay = reason_to_stay(spec, version, state, graph, options, is_partial);
    let spec = spec.of_build(client, version, build).await?;
    Ok(Some(Predecessor { version: SchemaVersion(version), spec, reason_to_stay }))
}

/// Why this run leaves its predecessor's graph at `version`, if it does.
fn reason_to_stay(
    spec: &GraphSpec,
    version: u32,
    state: &State,
    graph: &GraphCatalog,
    options: &IndexOptions,
    is_partial: bool,
) -> Option<String> {
    // It may be an older program, which could not go on after the migration.
    let is_led =
        !options.is_scheduled() && Terms::current_holder(LeaseKind::Scheduler, graph).is_some();
    let later = state.versions.iter().filter(|(number, _)| **number > version);
    let is_leaving = later.flat_map(|(_, it)| &it.current).any(|build| !build.is_built_in);
    let reason = match () {
        () if state.head.was_rolled_back => "it was rolled back",
        () if is_leaving => "a migration to another ontology has begun",
        () if is_led => "`ontograph run` looks after it",
        () if is_partial => "only a whole `index` migrates it",
        () if options.auto_migration != AutoMigration::Allowed => "its migration failed",
        () => return None,
    };
    Some(format!(
        "the graph stays at schema version {version}, since {reason}; `ontograph migrate` takes it to {}",
        spec.ontology.version
    ))
}
