//! Commands that look at a graph or a lake and change neither. Only [`verify()`] takes the lease, for
//! its scratch tables.

mod audit;
pub mod doctor;
mod moves;
mod named_queries;
mod scripts;
mod status;
mod verify;

pub use audit::SourceReport;
pub(crate) use audit::check_sources;
pub(crate) use doctor::{Diagnosis, diagnose};
pub use moves::Move;
pub(crate) use moves::preview_moves;
pub use scripts::{ConsumerScript, Script, TypeScripts};
pub(crate) use scripts::{type_scripts, whole_script};
pub use status::{ConsumerStatus, Status, StoredVersion, VersionRole};
pub(crate) use status::{read_past_runs, read_status};
pub use verify::{Verification, Verified};
pub(crate) use verify::{verify, verify_only};

use std::borrow::Cow;

use ontograph_planner::Plan;
use ontograph_planner::names::ERASURES;

use crate::client::Client;
use crate::error::Error;
use crate::lake::LakeCatalog;
use crate::spec::GraphSpec;
use crate::store::{GraphCatalog, State};

/// A query over a large source takes about a gigabyte before it spills.
const SCANS_AT_ONCE: usize = 2;

/// The catalogs, the state and the plan of an existing graph, read without the lease.
pub(crate) struct Inspection {
    pub graph: GraphCatalog,
    pub lake: LakeCatalog,
    pub state: State,
    /// For the build that this schema version's tables hold.
    pub plan: Plan,
}

impl Inspection {
    /// Says so if readers see another version than this one.
    pub fn warning(&self) -> Option<String> {
        let own = self.plan.layout.version.0;
        let shown = self.state.head.published.filter(|it| *it != own)?;
        Some(format!("this is about schema version {own}, but readers see version {shown}"))
    }
}

/// [`inspect`] for the version that readers see, if that is an earlier built-in one.
pub(crate) async fn inspect_shown(spec: &GraphSpec, client: &Client) -> Result<Inspection, Error> {
    inspect(&spec.for_shown_graph().await?, client).await
}

pub(crate) async fn inspect(spec: &GraphSpec, client: &Client) -> Result<Inspection, Error> {
    let (graph, mut lake) =
        tokio::try_join!(GraphCatalog::read(client), LakeCatalog::read(client))?;
    let mut state = State::load(client, &graph).await?;
    lake.heed_erasures(graph.has(ERASURES));
    let current = state.current(spec.ontology.version.0);
    let Some(current) = current else {
        return Err(client.no_graph());
    };
    let (ontology, layout) =
        (current.as_built(Cow::Borrowed(&spec.ontology)), spec.layout(current.number));
    let plan = lake.plan(client, &ontology, &layout, &mut state.answers).await?;
    Ok(Inspection { graph, lake, state, plan })
}
