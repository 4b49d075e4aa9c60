//! Puts the rules into effect on the embedded engine, through its configuration. Until it knows a
//! view and its rule, no reader can read that view, so this can wait until someone reads.

use std::sync::Arc;

use ontograph_planner::emit::access::statements;
use ontograph_planner::{Access, READER_SETTINGS, Tenant};
use ontograph_warehouse::{Engine, Readers, Warehouse};

use super::actual::ActualAccess;
use super::check::AccessFinding;
use super::{ShownRules, check, current_access, shown_access};
use crate::attempt::under_lease;
use crate::client::{Client, Databases};
use crate::error::{AccessError, Error};
use crate::options::IndexOptions;
use crate::report::Silent;
use crate::spec::GraphSpec;
use crate::store::{GraphCatalog, Holder, State, Writer, views};

pub(crate) async fn check_engine_access(
    spec: &GraphSpec,
    engine: &Engine,
) -> Result<Vec<AccessFinding>, Error> {
    let client = administrator(engine, &spec.databases)?;
    let graph = GraphCatalog::read(&client).await?;
    let shown = current_access(spec, &client, &graph).await?;
    let tenants = shown.tenants(&client, &graph, 0).await?;
    enforce(engine, client, &shown, &tenants).await
}

/// Makes sure that the engine enforces the graph's rules, and has a role for `tenant`.
pub(super) async fn prepare(
    engine: &Engine,
    databases: &Databases,
    tenant: &Tenant,
) -> Result<(), Error> {
    let client = administrator(engine, databases)?;
    let look = async || {
        let graph = GraphCatalog::read(&client).await?;
        shown_access(&client, &graph, &State::load(&client, &graph).await?).await
    };
    let shown = match look().await {
        Err(Error::Access(AccessError::StaleViews)) => {
            let show = async |writer: &Writer, mut graph| {
                writer.lease.leave_recovery_to_next();
                views::show_current(writer, &mut graph).await
            };
            under_lease(&client, &Holder::this_call(), &IndexOptions::default(), &Silent, show)
                .await?;
            look().await
        }
        shown => shown,
    };
    let shown = shown?.ok_or_else(|| Error::NoGraph { database: databases.graph.clone() })?;
    match enforce(engine, client, &shown, std::slice::from_ref(tenant)).await?.first() {
        Some(finding) => Err(AccessError::NotEnforced { finding: finding.to_string() }.into()),
        None => Ok(()),
    }
}

fn administrator(engine: &Engine, databases: &Databases) -> Result<Client, Error> {
    Ok(Client::new(Warehouse::connect(&engine.connection())?, databases.clone()))
}

/// Restarts the engine with the rules if it lacks them, and returns what is still wrong.
async fn enforce(
    engine: &Engine,
    mut client: Client,
    shown: &ShownRules,
    needed: &[Tenant],
) -> Result<Vec<AccessFinding>, Error> {
    let (access, databases) = (&shown.access, client.databases.clone());
    let (mut actual, graph) =
        (ActualAccess::read(&client, access).await?, GraphCatalog::read(&client).await?);
    if !check::findings(&actual, access, needed, &databases).is_empty() {
        // All tenants at once, so that the next one needs no restart. Open readers keep their roles.
        let present = shown.tenants(&client, &graph, 0).await?;
        let mut roles: Vec<_> =
            present.iter().chain(needed).map(|it| access.roles.tenant(it)).collect();
        roles.extend(actual.roles_holding(&access.roles.reader()).map(String::from));
        roles.sort();
        roles.dedup();
        // The restart would wait for its connections.
        drop(client);
        let admitted = engine.admit(&readers(access, roles)).await;
        admitted.map_err(|error| AccessError::Engine(Arc::new(error)))?;
        client = administrator(engine, &databases)?;
        actual = ActualAccess::read(&client, access).await?;
    }
    let findings = check::findings(&actual, access, needed, &databases);
    for opening in shown.statements_to_open(&graph).into_iter().filter(|_| findings.is_empty()) {
        client.execute(opening).await?;
    }
    Ok(findings)
}

fn readers(access: &Access, roles: Vec<String>) -> Readers {
    Readers {
        name: access.roles.reader(),
        privileges: statements::privileges(access).iter().map(ToString::to_string).collect(),
        roles,
        settings: READER_SETTINGS.map(|(name, value)| (name.into(), value.to_string())).into(),
        database: access.database.clone(),
        filters: access.filters().map(|(view, filter)| (view.into(), filter)).collect(),
    }
}
