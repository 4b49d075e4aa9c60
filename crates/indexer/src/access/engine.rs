//! Puts the rules into effect on the embedded engine, through its configuration. Until it knows a
//! table, no reader is granted that table, so this can wait until someone reads.

use std::sync::Arc;

use ontograph_planner::{Access, READER_SETTINGS, Tenant};
use ontograph_warehouse::{Engine, Readers, Warehouse};

use super::survey::Survey;
use super::{AccessError, AccessFinding, check, rules, tenants};
use crate::catalog::GraphCatalog;
use crate::client::Client;
use crate::state::State;
use crate::{Databases, Error, Indexer};

impl Indexer {
    /// [`Self::check_access`] for the embedded engine, which is first told the current rules.
    pub async fn check_engine_access(&self, engine: &Engine) -> Result<Vec<AccessFinding>, Error> {
        let client = administrator(engine, &self.databases)?;
        let (access, tenants) = self.current_access(&client).await?;
        enforce(engine, client, &access, &tenants).await
    }
}

/// Makes sure that the engine enforces the graph's rules, and has a role for `tenant`.
pub(super) async fn prepare(
    engine: &Engine,
    databases: &Databases,
    tenant: Tenant,
) -> Result<(), Error> {
    let client = administrator(engine, databases)?;
    let state = State::load(&client, &GraphCatalog::read(&client).await?).await?;
    if state.head.published.is_none() {
        return Err(Error::NoGraph { database: databases.graph.clone() });
    }
    let access = rules(&client, &state, None).await?;
    match enforce(engine, client, &access, &[tenant]).await?.first() {
        Some(finding) => Err(AccessError::NotEnforced { finding: finding.to_string() }.into()),
        None => Ok(()),
    }
}

fn administrator(engine: &Engine, databases: &Databases) -> Result<Client, Error> {
    Ok(Client::new(Warehouse::connect(&engine.connection())?, databases.clone()))
}

/// Returns what is still amiss.
async fn enforce(
    engine: &Engine,
    client: Client,
    access: &Access,
    needed: &[Tenant],
) -> Result<Vec<AccessFinding>, Error> {
    let databases = client.databases.clone();
    let survey = Survey::take(&client, access).await?;
    if check::findings(&survey, access, needed, &databases).is_empty() {
        return Ok(Vec::new());
    }
    // All tenants at once, so that the next one needs no restart. Open readers keep their roles.
    let present = tenants(&client, access, &GraphCatalog::read(&client).await?, 0).await?;
    let mut roles: Vec<_> =
        present.iter().chain(needed).map(|it| access.roles.tenant(*it)).collect();
    roles.extend(survey.roles_holding(&access.roles.reader()).map(String::from));
    roles.sort();
    roles.dedup();
    let readers = Readers {
        name: access.roles.reader(),
        privileges: access.privileges(),
        roles,
        settings: READER_SETTINGS.map(|(name, value)| (name.into(), value.to_string())).into(),
        database: access.database.clone(),
        filters: access.filters().map(|(table, filter)| (table.into(), filter)).collect(),
    };
    // The restart would wait for its connections.
    drop(client);
    engine.admit(&readers).await.map_err(|error| AccessError::Engine(Arc::new(error)))?;
    let survey = Survey::take(&administrator(engine, &databases)?, access).await?;
    Ok(check::findings(&survey, access, needed, &databases))
}
