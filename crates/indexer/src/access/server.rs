//! Puts the rules into effect on a server, by SQL, and keeps them current.

use ontograph_planner::{Access, Table};
use ontograph_warehouse::Statement;
use serde::{Deserialize, Serialize};

use super::send::{explain, run};
use super::{AccessError, Shown, replicas, require_reader_settings, trial};
use crate::catalog::GraphCatalog;
use crate::client::Client;
use crate::indexer::under_lease;
use crate::lease::Holder;
use crate::writer::Writer;
use crate::{Error, IndexOptions, Indexer, Silent, views};

/// Exists once access was applied, and has a [`Record`] in its comment. Every run lists the graph's
/// tables, so none needs a grant or a statement to find that out.
pub(crate) const RECORD_TABLE: &str = "ontograph_access";

#[derive(Debug, Default, Serialize, Deserialize)]
struct Record {
    /// A digest of the rules that are wholly in effect.
    rules: String,
    /// The tenants of the rows below this stamp have their roles.
    tenants_below: u64,
}

impl Indexer {
    /// The statements that give each tenant a role and each view a policy, and that let `readers`,
    /// who are existing users, read as any one tenant. It changes nothing.
    pub async fn access_plan(&self, readers: &[String]) -> Result<Vec<String>, Error> {
        require_reader_settings(&self.warehouse).await?;
        let client = self.client();
        let graph = GraphCatalog::read(&client).await?;
        let shown = self.current_access(&client, &graph).await?;
        let (access, tenants) = (&shown.access, shown.tenants(&client, &graph, 0).await?);
        let (users, roles) =
            (access.user_statements(readers), access.tenant_statements(&tenants, readers));
        Ok([access.rule_statements(), shown.openings(&graph), users, roles].concat())
    }

    /// Runs [`Self::access_plan`] on a server, and has every later run keep it current. It can be
    /// repeated, and then also restores what was changed by hand.
    pub async fn apply_access(&self, readers: &[String]) -> Result<(), Error> {
        let own = names(&self.client(), Statement::new("SELECT currentUser() AS name")).await?;
        if let Some(user) = own.into_iter().find(|user| readers.contains(user)) {
            return Err(AccessError::OwnUser { user }.into());
        }
        require_reader_settings(&self.warehouse).await?;
        replicas::require_shared_storage(&self.client(), readers).await?;
        let apply = async |writer: &Writer, mut graph: GraphCatalog| {
            let client = &writer.client;
            writer.lease.tidies_nothing();
            views::show_current(writer, &mut graph).await?;
            let shown = self.current_access(client, &graph).await?;
            let access = &shown.access;
            run(writer, [access.create_roles()]).await?;
            if !graph.has(RECORD_TABLE) {
                // Once the record exists, any run writes policies. So the trial comes first.
                trial::require_others_to_see_rows(writer, access).await?;
                writer.create([Table::small(&access.database, RECORD_TABLE, "Null")]).await?;
            }
            write_rules(writer, access).await?;
            run(writer, shown.openings(&graph)).await?;
            graph = writer.look().await?;
            views::show_current(writer, &mut graph).await?;
            run(writer, access.user_statements(readers)).await?;
            let users = holders(client, "user_name", &access.roles.every_tenant()).await?;
            let tenants = shown.tenants(client, &graph, 0).await?;
            run(writer, access.tenant_statements(&tenants, &users)).await
        };
        under_lease(&self.client(), &Holder::this_call(), &IndexOptions::default(), &Silent, apply)
            .await
    }
}

/// Brings the policies and grants in line with `shown`, if they are not, and opens its views.
/// Returns whether it opened any, which must then be [written again](views::show).
pub(crate) async fn keep_rules(writer: &Writer, shown: &Shown) -> Result<bool, Error> {
    let graph = GraphCatalog::read(&writer.client).await?;
    if Record::read(&graph).rules != crate::digest(shown.access.rule_statements()) {
        replicas::require_shared_storage(&writer.client, &[]).await?;
        write_rules(writer, &shown.access).await?;
    }
    let openings = shown.openings(&graph);
    run(writer, openings.clone()).await.map(|()| !openings.is_empty())
}

/// Gives new tenants their roles. Unless `is_settled`, rows with earlier stamps may still come.
pub(crate) async fn keep_tenants(
    writer: &Writer,
    shown: &Shown,
    is_settled: bool,
) -> Result<(), Error> {
    let (client, access) = (&writer.client, &shown.access);
    let graph = GraphCatalog::read(client).await?;
    let record = Record::read(&graph);
    let mut new = shown.tenants(client, &graph, record.tenants_below).await?;
    if new.is_empty() {
        return Ok(());
    }
    let complete = holders(client, "role_name", &access.roles.reader()).await?;
    new.retain(|tenant| complete.binary_search(&access.roles.tenant(*tenant)).is_err());
    if !new.is_empty() {
        replicas::require_shared_storage(client, &[]).await?;
        let users = holders(client, "user_name", &access.roles.every_tenant()).await?;
        run(writer, access.tenant_statements(&new, &users)).await?;
    }
    if is_settled {
        Record { tenants_below: writer.stamp(), ..record }.save(writer).await?;
    }
    Ok(())
}

async fn write_rules(writer: &Writer, access: &Access) -> Result<(), Error> {
    let policies = Statement::new(
        "SELECT table AS name FROM system.row_policies \
         WHERE database = {graph:String} AND short_name = {policy:String}",
    );
    let policies = policies.param("graph", &access.database).param("policy", access.roles.reader());
    let mut stale = names(&writer.client, policies).await?;
    stale.retain(|table| access.views().all(|covered| covered != table));

    // If this is cut short, neither the old rules nor the new may pass for being in effect.
    Record::default().save(writer).await?;
    let statements = access.rule_statements();
    let record = Record { rules: crate::digest(&statements), tenants_below: 0 };
    run(writer, statements).await?;
    run(writer, stale.iter().map(|table| access.drop_policy(table))).await?;
    record.save(writer).await
}

/// The users or the roles that hold `role`, sorted.
async fn holders(client: &Client, column: &str, role: &str) -> Result<Vec<String>, Error> {
    let query = format!(
        "SELECT {column} AS name FROM system.role_grants \
         WHERE granted_role_name = {{role:String}} AND name IS NOT NULL ORDER BY name"
    );
    names(client, Statement::new(query).param("role", role)).await
}

async fn names(client: &Client, query: Statement) -> Result<Vec<String>, Error> {
    #[derive(Deserialize)]
    struct Row {
        name: String,
    }
    let rows: Vec<Row> = client.fetch(query).await.map_err(explain)?;
    Ok(rows.into_iter().map(|row| row.name).collect())
}

impl Record {
    /// One that cannot be read says that nothing is in effect.
    fn read(graph: &GraphCatalog) -> Self {
        let table = graph.tables.get(RECORD_TABLE);
        table.and_then(|table| serde_json::from_str(table.note()).ok()).unwrap_or_default()
    }

    async fn save(&self, writer: &Writer) -> Result<(), Error> {
        writer.keep_note(RECORD_TABLE, self).await
    }
}
