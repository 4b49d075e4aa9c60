//! Reads the graph as one tenant.

use std::time::Duration;

use ontograph_planner::emit::catalog;
use ontograph_planner::{Roles, Tenant};
use ontograph_warehouse::{Engine, Warehouse};
use serde::Deserialize;

use super::{engine, require_reader_settings};
use crate::client::Databases;
use crate::error::{AccessError, Error};

const UNKNOWN_ROLE: u32 = 511;
const ROLE_NOT_GRANTED: u32 = 512;
/// Another command may be restarting the engine for its own tenant.
const RESTART_PAUSE: Duration = Duration::from_millis(250);
const RESTART_PAUSES: usize = 40;

/// A connection on which ClickHouse shows one tenant's current rows, and allows no write.
#[derive(Debug, Clone)]
pub struct Reader {
    warehouse: Warehouse,
    tenant: Tenant,
}

impl Reader {
    /// Activates the tenant's role for the user of `warehouse`. Fails unless that confines the user.
    pub async fn on_server(
        warehouse: &Warehouse,
        databases: &Databases,
        tenant: Tenant,
    ) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct Session {
            roles: Vec<String>,
            has_settings: bool,
            beyond: Vec<String>,
        }
        let roles = Roles::of_graph(&databases.graph);
        let role = roles.tenant(&tenant);
        let (user, warehouse) = (warehouse, warehouse.with_role(&role));
        let session = warehouse.fetch::<Session>(databases.bind(catalog::access::session())).await;
        let refusal = match session.map(|rows| rows.into_iter().next()) {
            Ok(Some(session)) if session.roles == [role.as_str()] => match session.beyond.first() {
                Some(table) => AccessError::Privileged { reach: format!("`{table}`") },
                None if session.has_settings => return Ok(Self { warehouse, tenant }),
                None => AccessError::NoSettings { role: roles.reader() },
            },
            Ok(_) => AccessError::RoleNotHeld { role },
            Err(error) => match error.code() {
                Some(UNKNOWN_ROLE) => {
                    // `access apply` would be no help on a server that is too old.
                    require_reader_settings(user).await?;
                    AccessError::NoRole { graph: databases.graph.clone(), tenant }
                }
                Some(ROLE_NOT_GRANTED) => AccessError::RoleNotHeld { role },
                _ => return Err(error.into()),
            },
        };
        Err(refusal.into())
    }

    /// Needs no `access apply`. If the engine does not know the tenant or the graph's current rules,
    /// it is [restarted](Engine::admit). Open a reader again for a new view or a changed rule.
    pub async fn on_engine(
        engine: &Engine,
        databases: &Databases,
        tenant: Tenant,
    ) -> Result<Self, Error> {
        let login = engine.reader_connection(&Roles::of_graph(&databases.graph).reader());
        let mut pauses = 0;
        loop {
            let opened = async {
                engine::prepare(engine, databases, &tenant).await?;
                Self::on_server(&Warehouse::connect(&login)?, databases, tenant.clone()).await
            };
            match opened.await {
                Err(error) if error.is_transient() && pauses < RESTART_PAUSES => pauses += 1,
                outcome => return outcome,
            }
            tokio::time::sleep(RESTART_PAUSE).await;
        }
    }

    /// Every statement on it, and on its clones, runs as the tenant.
    pub fn warehouse(&self) -> &Warehouse {
        &self.warehouse
    }

    pub fn tenant(&self) -> &Tenant {
        &self.tenant
    }
}
