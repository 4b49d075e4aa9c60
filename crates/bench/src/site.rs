//! An engine with all that the sides need to run on it.

use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;

use ontograph_ontology::Ontology;
use ontograph_warehouse::{Connection, Engine, EngineOptions, EngineUser, Secret, Warehouse};
use tempfile::TempDir;

use crate::{Arguments, Result, repository, without_rollups};

/// The server refuses a statement of ontograph's if all of them together need more.
pub const MEMORY_CAP: u64 = 2 << 30;

pub struct Bench {
    pub arguments: Arguments,
    pub binary: PathBuf,
    pub shipped: Ontology,
    /// `shipped` without its rollups, which the other sides do not build.
    pub ontology: Ontology,
    /// Holds the files of `ontology`.
    pub folder: TempDir,
    /// The user that ontograph runs as.
    pub indexer: EngineUser,
    pub connection: Connection,
    pub warehouse: Warehouse,
    pub engine: Engine,
}

/// A user under the [`MEMORY_CAP`], with a new password.
pub fn capped_user() -> EngineUser {
    EngineUser {
        name: "indexer".into(),
        password: Secret::new(format!("{:x}", RandomState::new().hash_one(0))),
        grants: vec!["GRANT ALL ON *.*".into()],
        fixed_settings: vec![("max_memory_usage_for_user".into(), MEMORY_CAP.to_string())],
        ..EngineUser::default()
    }
}

impl Bench {
    /// `server_xml` adds to the engine's configuration.
    pub fn start(arguments: Arguments, indexer: EngineUser, server_xml: String) -> Result<Self> {
        let binary = std::env::current_exe()?.with_file_name("ontograph");
        let users = vec![indexer.clone()];
        let engine =
            Engine::start(EngineOptions { users, server_xml, ..EngineOptions::new(&binary) })?;
        let connection = engine.connection();
        let warehouse = Warehouse::connect(&connection)?;
        let shipped = Ontology::load(&repository().join("config/ontology"))?.ontology;
        let folder = without_rollups(&repository())?;
        let ontology = Ontology::load(folder.path())?.ontology;
        Ok(Self {
            arguments,
            binary,
            shipped,
            ontology,
            folder,
            indexer,
            connection,
            warehouse,
            engine,
        })
    }

    pub async fn drop_database(&self, database: &str) -> Result<()> {
        self.warehouse.execute(format!("DROP DATABASE IF EXISTS {database} SYNC")).await?;
        Ok(())
    }
}
