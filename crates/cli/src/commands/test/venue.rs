//! Where scenarios are played, and where the databases of a failed one are kept.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ontograph_indexer::Databases;
use ontograph_ontology::Ontology;
use ontograph_testkit::{Harness, Kept, Scenario};
use ontograph_warehouse::{Engine, EngineOptions};
use tempfile::TempDir;

use super::Verdict;
use crate::context::Context;
use crate::failure::Failure;

/// Inside the data folder.
const KEPT_FOLDER: &str = "kept";

pub(super) struct Venue<'a> {
    context: &'a Context,
    ontology: &'a Ontology,
    keeps: bool,
    server: Option<Harness>,
    /// Started for the first scenario that needs it.
    engine: Option<Harness>,
    /// The engine's, with `--keep`. It comes after the engine, so that it is removed after that stops.
    folder: Option<TempDir>,
}

impl<'a> Venue<'a> {
    pub async fn open(
        context: &'a Context,
        ontology: &'a Ontology,
        is_embedded: bool,
        keeps: bool,
    ) -> Result<Self, Failure> {
        let server = match is_embedded || context.settings.url.is_none() {
            true => None,
            false => Some(Harness::new(context.warehouse().await?, ontology.clone())),
        };
        Ok(Self { context, ontology, keeps, server, engine: None, folder: None })
    }

    pub async fn play(&mut self, scenario: &Scenario) -> Result<Verdict, Failure> {
        // A tenant takes roles and a login, which belong to a whole server and not to a database.
        let server = self.server.clone().filter(|_| !scenario.reads_as_tenant());
        let is_on_engine = server.is_none();
        let harness = server.map_or_else(|| self.engine(), Ok)?;
        let outcome = match self.keeps {
            false => harness.run(scenario).await.map_err(|failure| failure.to_string()),
            true => harness.run_keeping(scenario).await.map_err(
                |Kept { failure, databases, .. }| {
                    let folder = self.folder.as_mut().filter(|_| is_on_engine);
                    let Some(databases) = databases else { return failure.to_string() };
                    let folder = folder.map(|it| {
                        it.disable_cleanup(true);
                        it.path()
                    });
                    format!("{failure}\n{}", directions(&databases, folder))
                },
            ),
        };
        Ok(outcome.map_or_else(Verdict::Failed, |()| Verdict::Passed))
    }

    fn engine(&mut self) -> Result<Harness, Failure> {
        if let Some(harness) = &self.engine {
            return Ok(harness.clone());
        }
        self.folder = self.keeps.then(|| self.new_folder()).transpose()?;
        let data_dir = self.folder.as_ref().map(|it| it.path().to_owned());
        let engine = Engine::start(EngineOptions { data_dir, ..self.context.engine_options()? })?;
        Ok(self.engine.insert(Harness::on_engine(Arc::new(engine), self.ontology.clone())).clone())
    }

    /// Never the user's own engine, which a scenario's SQL must not reach.
    fn new_folder(&self) -> Result<TempDir, Failure> {
        let parent = self.context.settings.data_dir.join(KEPT_FOLDER);
        std::fs::create_dir_all(&parent)
            .and_then(|()| tempfile::Builder::new().prefix("test-").tempdir_in(&parent))
            .map_err(|error| {
                Failure::Error(format!("cannot write in {}: {error}", parent.display()))
            })
    }
}

/// `folder` is the engine's, unless they are on the server. Its URL may hold a password.
fn directions(Databases { lake, graph }: &Databases, folder: Option<&Path>) -> String {
    let (place, engine, removal) = match folder.map(for_shell) {
        Some(folder) => ("", format!(" --url= --data-dir {folder}"), format!("rm -r {folder}")),
        None => (
            " on the server, so add the options that you gave to reach it",
            String::new(),
            [graph, lake]
                .map(|it| format!("ontograph sql \"DROP DATABASE IF EXISTS {it}\""))
                .join("\n  "),
        ),
    };
    let sql = format!("ontograph{engine} --graph-database");
    format!(
        "Its databases are kept{place}. To look at the graph and the lake:\n  \
         {sql} {graph} sql \"SHOW TABLES\"\n  \
         {sql} {lake} sql \"SHOW TABLES\"\n\
         To remove them:\n  {removal}"
    )
}

fn for_shell(path: &Path) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    let path = path.strip_prefix(here).map_or(path.into(), |it| PathBuf::from(".").join(it));
    let text = path.to_string_lossy();
    match text.chars().all(|it| it.is_ascii_alphanumeric() || "/._-".contains(it)) {
        true => text.into(),
        false => format!("'{}'", text.replace('\'', r"'\''")),
    }
}
