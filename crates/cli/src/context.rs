//! What commands work with. Nothing is read or started before a command asks for it.

use std::sync::{Mutex, OnceLock};

use ontograph_indexer::{Databases, Indexer, Reader, Tenant};
use ontograph_ontology::{Loaded, Ontology};
use ontograph_warehouse::{Engine, EngineOptions, Error, FetchProgress, Warehouse};
use tokio::sync::OnceCell;

use crate::builtin;
use crate::failure::Failure;
use crate::output::{Console, Progress, Unit};
use crate::settings::Settings;

pub struct Context {
    pub settings: Settings,
    pub console: Console,
    warehouse: OnceCell<Warehouse>,
    engine: OnceLock<Engine>,
}

impl Context {
    pub fn new(settings: Settings, console: Console) -> Self {
        Self { settings, console, warehouse: OnceCell::new(), engine: OnceLock::new() }
    }

    /// The name of the source database.
    pub fn lake(&self) -> &str {
        &self.settings.source_database
    }

    /// The name of the graph database.
    pub fn graph(&self) -> &str {
        &self.settings.graph_database
    }

    /// Reads and checks the ontology. Its warnings are not printed.
    pub fn ontology(&self) -> Result<Ontology, Failure> {
        Ok(self.load_ontology()?.ontology)
    }

    pub fn load_ontology(&self) -> Result<Loaded, Failure> {
        match &self.settings.ontology {
            Some(folder) => Ok(Ontology::load(folder)?),
            None => Ok(builtin::ontology()?),
        }
    }

    pub async fn indexer(&self) -> Result<Indexer, Failure> {
        self.indexer_of(self.ontology()?).await
    }

    /// For work that goes by the ontologies which the graph has stored. The files may be broken or gone.
    pub async fn indexer_without_files(&self) -> Result<Indexer, Failure> {
        self.indexer_of(builtin::ontology()?.ontology).await
    }

    pub async fn indexer_of(&self, ontology: Ontology) -> Result<Indexer, Failure> {
        let cluster = self.settings.cluster()?;
        let mut indexer = self.lake_reader(ontology).await?;
        if self.settings.ontology.is_none() {
            indexer = indexer.built_in(builtin::UNMARKED);
        }
        Ok(cluster.into_iter().fold(indexer, Indexer::on_cluster))
    }

    /// For work that reads only the lake.
    pub async fn lake_reader(&self, ontology: Ontology) -> Result<Indexer, Failure> {
        let postgres = self.settings.postgres()?;
        let indexer = Indexer::new(self.warehouse().await?, ontology, self.databases());
        Ok(indexer.reading_postgres(postgres))
    }

    pub fn databases(&self) -> Databases {
        Databases { lake: self.lake().into(), graph: self.graph().into() }
    }

    /// A connection that sees only this tenant's rows. Without a tenant it is the user's own.
    pub async fn warehouse_for(&self, tenant: Option<Tenant>) -> Result<Warehouse, Failure> {
        let Some(tenant) = tenant else { return self.warehouse().await };
        let reader = match self.embedded()? {
            Some(engine) => Reader::on_engine(engine, &self.databases(), tenant).await?,
            None => Reader::on_server(&self.warehouse().await?, &self.databases(), tenant).await?,
        };
        Ok(reader.warehouse().clone())
    }

    /// The embedded engine, unless a server is named.
    pub fn embedded(&self) -> Result<Option<&Engine>, Failure> {
        self.settings.server()?.is_none().then(|| self.engine()).transpose()
    }

    /// The server, once it has answered, or else the embedded engine.
    pub async fn warehouse(&self) -> Result<Warehouse, Failure> {
        let connect = async || -> Result<_, Failure> {
            let Some(connection) = self.settings.server()? else {
                return Ok(Warehouse::connect(&self.engine()?.connection())?);
            };
            let warehouse = Warehouse::connect(&connection)?;
            match warehouse.version().await {
                // After an outage the address is still right, and a run retries by itself.
                Ok(_) | Err(Error::Outage { .. }) => Ok(warehouse),
                Err(error) => Err(error.into()),
            }
        };
        self.warehouse.get_or_try_init(connect).await.cloned()
    }

    /// The embedded engine on the data folder. It runs at least as long as this context lives.
    pub fn engine(&self) -> Result<&Engine, Failure> {
        if let Some(engine) = self.engine.get() {
            return Ok(engine);
        }
        let engine = self.start_engine(None)?;
        Ok(self.engine.get_or_init(|| engine))
    }

    /// Starts the engine on the data folder, or joins it, for the caller to keep.
    pub fn start_engine(&self, port: Option<u16>) -> Result<Engine, Failure> {
        let data_dir = Some(self.settings.data_dir.clone());
        Ok(Engine::start(EngineOptions { data_dir, port, ..self.engine_options()? })?)
    }

    /// Options for a throwaway engine that this binary hosts, with a progress bar for its download.
    pub fn engine_options(&self) -> Result<EngineOptions, Failure> {
        let console = self.console.clone();
        let shown: Mutex<Option<(&str, Progress)>> = Mutex::new(None);
        let progress = Box::new(move |event| {
            let Ok(mut shown) = shown.lock() else { return };
            let (label, done, total) = match event {
                FetchProgress::Downloading { done, total } => {
                    ("Downloading the embedded ClickHouse (first use only)", done, total)
                }
                FetchProgress::Unpacking { done, total } => {
                    ("Unpacking and checking it", done, Some(total))
                }
                FetchProgress::Finished => return *shown = None,
            };
            shown.take_if(|(current, _)| *current != label);
            let (_, bar) =
                shown.get_or_insert_with(|| (label, console.progress(label, Unit::Bytes)));
            bar.set(done, total);
        });
        let environment =
            self.settings.postgres_address()?.map(|it| it.environment()).unwrap_or_default();
        Ok(EngineOptions { progress, environment, ..EngineOptions::new(std::env::current_exe()?) })
    }
}
