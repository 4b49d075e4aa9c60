//! Logins that see only some rows. ClickHouse reads them as it starts and never again, so a change
//! restarts the engine.

use std::fs;
use std::time::{Duration, Instant};

use serde::de::IgnoredAny;

use super::configuration::{self, account, check_name, grants, profile};
use super::error::At;
use super::folder::{Folder, Lock, READERS_FOLDER};
use super::{Engine, EngineError, PATIENCE, POLL_INTERVAL, host, library};
use crate::xml::escape;
use crate::{Connection, Secret, Warehouse};

/// How long the statements of other commands may hold up a restart.
const QUIET_PATIENCE: Duration = Duration::from_secs(60);

/// A role, and a login of the same name that holds it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Readers {
    /// Letters, digits and underscores, as every role's.
    pub name: String,
    /// The role's, each as it stands between `GRANT` and `TO`.
    pub privileges: Vec<String>,
    /// Further roles of the login. Each holds the first, and nothing else.
    pub roles: Vec<String>,
    /// The login cannot change them.
    pub settings: Vec<(String, String)>,
    pub database: String,
    /// A table of that database, and the condition on the rows that the login sees.
    pub filters: Vec<(String, String)>,
}

pub(super) async fn admit(engine: &Engine, readers: &Readers) -> Result<(), EngineError> {
    let file = format!("{READERS_FOLDER}/{}.xml", readers.name);
    let xml = readers.xml(&engine.connection.password)?;
    wait_for_quiet(&engine.connection).await?;
    let (folder, program) = (engine.folder.clone(), engine.program.clone());
    let restarted =
        tokio::task::spawn_blocking(move || restart_with(&folder, &program, &file, &xml));
    restarted.await.map_err(|error| EngineError::Stopped { reason: error.to_string() })?
}

async fn wait_for_quiet(connection: &Connection) -> Result<(), EngineError> {
    let others = "SELECT 1 FROM system.processes WHERE query_id != queryID() LIMIT 1";
    let Ok(warehouse) = Warehouse::connect(connection) else { return Ok(()) };
    let deadline = Instant::now() + QUIET_PATIENCE;
    // An engine that does not answer is being restarted by someone else, and runs nothing.
    while warehouse.fetch::<IgnoredAny>(others).await.is_ok_and(|rows| !rows.is_empty()) {
        if Instant::now() > deadline {
            return Err(EngineError::Busy);
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    Ok(())
}

fn restart_with(
    folder: &Folder,
    program: &host::Program,
    file: &str,
    xml: &str,
) -> Result<(), EngineError> {
    let door = folder.open(Lock::Door)?;
    door.lock().at(folder.path())?;
    let port = folder.port().ok_or(EngineError::Stopped { reason: "it has crashed".into() })?;
    let library = library::locate(&|_| ())?;
    let path = folder.path().join(file);
    // Commands that start together all ask for the same, and the first has seen to it.
    if fs::read_to_string(&path).is_ok_and(|known| known == xml) {
        return Ok(());
    }
    fs::create_dir_all(folder.path().join(READERS_FOLDER)).at(&path)?;
    // Half a file would keep the engine from ever starting.
    folder.write("readers.partial", xml)?;
    fs::rename(folder.path().join("readers.partial"), &path).at(&path)?;
    configuration::write_server(folder, port)?;
    folder.ask_for_restart()?;

    // ClickHouse waits a few seconds for idle connections to close, and then ends without them.
    let claim = wait_for(folder, || folder.try_lock(Lock::Host))?;
    folder.forget_port();
    folder.take_restart_request();
    let mut host = host::spawn(program, &library, folder, claim)?;
    let started = wait_for(folder, || match host.try_wait().at(&program.path)? {
        Some(status) => Err(EngineError::from_log(folder, Some(port), status)),
        None => Ok(folder.port()),
    });
    // It outlives this call, and must not end as a zombie.
    let _ = std::thread::Builder::new().spawn(move || host.wait());
    // The next start must not fail over the same file.
    started.map(drop).inspect_err(|_| drop(fs::remove_file(&path)))
}

fn wait_for<T>(
    folder: &Folder,
    mut look: impl FnMut() -> Result<Option<T>, EngineError>,
) -> Result<T, EngineError> {
    let deadline = Instant::now() + PATIENCE;
    while Instant::now() < deadline {
        match look()? {
            Some(found) => return Ok(found),
            None => std::thread::sleep(POLL_INTERVAL),
        }
    }
    Err(EngineError::TooSlow { log: folder.log_file() })
}

impl Readers {
    fn xml(&self, password: &Secret) -> Result<String, EngineError> {
        let name = &self.name;
        let held = || std::iter::once(name).chain(&self.roles);
        // A tenant's role can hold a UUID. An XML tag takes its hyphens.
        held().try_for_each(|it| check_name(&it.replace('-', "_")))?;
        let grant = |what: &String| format!("GRANT {what}");
        let grant_role = |role: &String| grant(&sql::name(role));

        let profile = profile(name, &[], &self.settings)?;
        let mut roles =
            format!("    <{name}>{}</{name}>\n", grants(self.privileges.iter().map(grant)));
        for role in &self.roles {
            roles += &format!("    <{role}>{}</{role}>\n", grants([grant_role(name)]));
        }
        let mut rights = grants(held().map(grant_role));
        rights += &format!("\n      <databases><database name=\"{}\">", escape(&self.database));
        for (table, filter) in &self.filters {
            let (table, filter) = (escape(table), escape(filter));
            rights +=
                &format!("\n        <table name=\"{table}\"><filter>{filter}</filter></table>");
        }
        rights += "\n      </database></databases>";
        let login = account(name, password, name, &rights);
        Ok(format!(
            "<clickhouse>
  <profiles>
{profile}  </profiles>
  <roles>
{roles}  </roles>
  <users>
{login}  </users>
</clickhouse>
"
        ))
    }
}
