//! Says which graph to work on. Everything below the `Indexer` takes this.

use ontograph_ontology::Ontology;
use ontograph_planner::names::{ACCESS_TABLE, FOREIGN_ROWS, PATH_CHANGES, QUEUE, WRITES_TABLE};
use ontograph_planner::{Layout, Schema};
use ontograph_warehouse::{Postgres, Warehouse};

use crate::client::{Client, Cluster, Databases};
use crate::error::Error;
use crate::store::{Generation, GraphCatalog, State};

#[derive(Debug, Clone)]
pub(crate) struct GraphSpec {
    pub warehouse: Warehouse,
    pub ontology: Ontology,
    pub databases: Databases,
    pub cluster: Option<Cluster>,
    pub postgres: Option<Postgres>,
    pub origin: OntologyOrigin,
}

/// Whether the ontology is built into the program.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct OntologyOrigin {
    pub is_built_in: bool,
    /// The fingerprints of built-in ontologies from before graphs recorded that theirs was built in.
    pub unmarked: &'static [&'static str],
}

impl GraphSpec {
    /// A new client, whose cost starts at zero.
    pub fn client(&self) -> Client {
        let client = Client::new(self.warehouse.clone(), self.databases.clone());
        client.on(self.cluster.clone()).reading(self.postgres.clone())
    }

    pub fn layout(&self, generation: u32) -> Layout {
        let database = self.databases.graph.clone();
        Layout { database, version: self.ontology.version, generation, is_beside: false }
    }

    /// The names in the graph database that any build of this ontology needs.
    pub fn names(&self) -> Vec<String> {
        let (ontology, layout) = (&self.ontology, self.layout(0));
        let Schema { tables, views, .. } = Schema::new(ontology, &layout);
        let own = [QUEUE, PATH_CHANGES, FOREIGN_ROWS, ACCESS_TABLE, WRITES_TABLE];
        (views.into_iter().map(|view| view.name.to_string()))
            .chain(tables.into_iter().map(|(_, table)| table.name))
            .chain(Generation::history(ontology))
            .chain(own.map(String::from))
            .collect()
    }

    /// The version that readers see and its build, if that is of an earlier built-in ontology.
    /// Fails if it is of a user's own, which only their ontology may replace.
    pub fn predecessor<'a>(
        &self,
        state: &'a State,
    ) -> Result<Option<(u32, &'a Generation)>, Error> {
        let is_older = |shown: &u32| self.origin.is_built_in && *shown < self.ontology.version.0;
        let Some(version) = state.head.published.filter(is_older) else { return Ok(None) };
        let Some(build) = state.current(version) else { return Ok(None) };
        match build.is_built_in || self.origin.unmarked.contains(&build.fingerprint.as_str()) {
            true => Ok(Some((version, build))),
            false => Err(Error::OwnOntology { version }),
        }
    }

    /// The same graph, with the ontology that is stored for one of its builds.
    pub async fn of_build(
        &self,
        client: &Client,
        version: u32,
        build: &Generation,
    ) -> Result<Self, Error> {
        let origin = OntologyOrigin { is_built_in: build.is_built_in, ..self.origin };
        Ok(Self { ontology: build.ontology(client, version).await?, origin, ..self.clone() })
    }

    /// The same graph with the stored ontology of the version that readers see, or else of its first.
    pub async fn as_deployed(&self, client: &Client, state: &State) -> Result<Self, Error> {
        let first =
            || state.versions.iter().find_map(|(number, it)| Some((*number, it.current.as_ref()?)));
        let (version, build) = state.shown().or_else(first).ok_or_else(|| client.no_graph())?;
        self.of_build(client, version, build).await
    }

    /// The same, from the state as it is now.
    pub async fn deployed(&self) -> Result<Self, Error> {
        let client = self.client();
        let state = State::load(&client, &GraphCatalog::read(&client).await?).await?;
        self.as_deployed(&client, &state).await
    }

    /// The spec of the version that readers see: this one, or its predecessor.
    pub async fn for_shown_graph(&self) -> Result<Self, Error> {
        if self.origin.is_built_in {
            let client = self.client();
            let state = State::load(&client, &GraphCatalog::read(&client).await?).await?;
            if let Some((version, build)) = self.predecessor(&state)? {
                return self.of_build(&client, version, build).await;
            }
        }
        Ok(self.clone())
    }
}
