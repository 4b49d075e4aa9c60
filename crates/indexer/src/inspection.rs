//! A look at an existing graph that takes no lease and writes nothing.

use std::borrow::Cow;

use ontograph_planner::Plan;

use crate::catalog::{GraphCatalog, LakeCatalog};
use crate::client::Client;
use crate::state::State;
use crate::{Error, Indexer};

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

impl Indexer {
    /// Of the version that readers see, where that is an earlier built-in one.
    pub(crate) async fn inspect_shown(&self, client: &Client) -> Result<Inspection, Error> {
        self.for_shown_graph().await?.inspect(client).await
    }

    pub(crate) async fn inspect(&self, client: &Client) -> Result<Inspection, Error> {
        let (graph, mut lake) =
            tokio::try_join!(GraphCatalog::read(client), LakeCatalog::read(client))?;
        let mut state = State::load(client, &graph).await?;
        let current = state.current(self.ontology.version.0);
        let Some(current) = current else {
            return Err(Error::NoGraph { database: client.databases.graph.clone() });
        };
        let (ontology, layout) =
            (current.as_built(Cow::Borrowed(&self.ontology)), self.layout(current.number));
        let plan = lake.plan(client, &ontology, &layout, &mut state.answers).await?;
        Ok(Inspection { graph, lake, state, plan })
    }
}
