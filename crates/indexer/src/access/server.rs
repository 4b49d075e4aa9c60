//! Puts the rules into effect on a server, by SQL, and keeps them current.

use std::time::{Duration, Instant};

use ontograph_planner::{Access, Table};
use ontograph_warehouse::Statement;
use serde::{Deserialize, Serialize};

use super::send::{explain, send_in_order};
use super::{ShownRules, current_access, replicas, require_reader_settings};
use crate::attempt::under_lease;
use crate::client::Client;
use crate::error::{AccessError, Error};
use crate::options::IndexOptions;
use crate::report::Silent;
use crate::spec::GraphSpec;
use crate::store::{ACCESS_TABLE, GraphCatalog, Holder, Writer, views};
use crate::util::digest;

#[derive(Debug, Default, Serialize, Deserialize)]
struct Record {
    /// A digest of the rules that are wholly in effect.
    rules: String,
    /// The tenants of the rows below this stamp have their roles.
    tenants_below: u64,
}

pub(crate) async fn access_plan(
    spec: &GraphSpec,
    readers: &[String],
) -> Result<Vec<String>, Error> {
    require_reader_settings(&spec.warehouse).await?;
    let client = spec.client();
    let graph = GraphCatalog::read(&client).await?;
    let shown = current_access(spec, &client, &graph).await?;
    let (access, tenants) = (&shown.access, shown.tenants(&client, &graph, 0).await?);
    let (users, roles) =
        (access.user_statements(readers), access.tenant_statements(&tenants, readers));
    Ok([access.rule_statements(), shown.statements_to_open(&graph), users, roles].concat())
}

pub(crate) async fn apply_access(spec: &GraphSpec, readers: &[String]) -> Result<(), Error> {
    let own = names(&spec.client(), Statement::new("SELECT currentUser() AS name")).await?;
    if let Some(user) = own.into_iter().find(|user| readers.contains(user)) {
        return Err(AccessError::OwnUser { user }.into());
    }
    require_reader_settings(&spec.warehouse).await?;
    replicas::require_shared_storage(&spec.client(), readers).await?;
    let apply = async |writer: &Writer, mut graph: GraphCatalog| {
        let client = &writer.client;
        writer.lease.leave_recovery_to_next();
        views::show_current(writer, &mut graph).await?;
        let shown = current_access(spec, client, &graph).await?;
        let access = &shown.access;
        send_in_order(writer, [access.create_roles()]).await?;
        if !graph.has(ACCESS_TABLE) {
            // Once the record exists, any run writes policies. So the trial comes first.
            require_others_to_see_rows(writer, access).await?;
            writer.create([Table::small(&access.database, ACCESS_TABLE, "Null")]).await?;
        }
        write_rules(writer, access).await?;
        send_in_order(writer, shown.statements_to_open(&graph)).await?;
        graph = writer.read_catalog().await?;
        views::show_current(writer, &mut graph).await?;
        send_in_order(writer, access.user_statements(readers)).await?;
        let users = holders(client, "user_name", &access.roles.every_tenant()).await?;
        let tenants = shown.tenants(client, &graph, 0).await?;
        send_in_order(writer, access.tenant_statements(&tenants, &users)).await
    };
    under_lease(&spec.client(), &Holder::this_call(), &IndexOptions::default(), &Silent, apply)
        .await
}

/// Brings the policies and grants in line with `shown`, if they are not, and opens its views.
/// Returns whether it opened any, which must then be [written again](views::show).
pub(crate) async fn apply_changed_rules(
    writer: &Writer,
    shown: &ShownRules,
) -> Result<bool, Error> {
    let graph = GraphCatalog::read(&writer.client).await?;
    if Record::read(&graph).rules != digest(shown.access.rule_statements()) {
        replicas::require_shared_storage(&writer.client, &[]).await?;
        write_rules(writer, &shown.access).await?;
    }
    let statements = shown.statements_to_open(&graph);
    send_in_order(writer, statements.clone()).await.map(|()| !statements.is_empty())
}

/// Gives new tenants their roles. Unless `is_settled`, rows with earlier stamps may still come.
pub(crate) async fn add_new_tenants(
    writer: &Writer,
    shown: &ShownRules,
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
        send_in_order(writer, access.tenant_statements(&new, &users)).await?;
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
    let record = Record { rules: digest(&statements), tenants_below: 0 };
    send_in_order(writer, statements).await?;
    send_in_order(writer, stale.iter().map(|table| access.drop_policy(table))).await?;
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
        let table = graph.tables.get(ACCESS_TABLE);
        table.and_then(|table| serde_json::from_str(table.note()).ok()).unwrap_or_default()
    }

    async fn save(&self, writer: &Writer) -> Result<(), Error> {
        writer.keep_note(ACCESS_TABLE, self).await
    }
}

const TRIAL_TABLE: &str = "ontograph_access_trial";
/// How long a policy may take to reach another replica.
const PATIENCE: Duration = Duration::from_secs(10);
const PAUSE: Duration = Duration::from_millis(100);

#[derive(Default, Deserialize)]
struct Seen {
    has_row: bool,
    has_policy: bool,
}

/// Tests, on a scratch table, that a row policy does not hide rows from users whom it does not name.
/// Otherwise the views would be empty for everyone but the tenants.
async fn require_others_to_see_rows(writer: &Writer, access: &Access) -> Result<(), Error> {
    // A `Replicated` database refuses to create and fill a table in one statement.
    writer.create([Table::small(&access.database, TRIAL_TABLE, "MergeTree")]).await?;
    let fill = format!("INSERT INTO {} SELECT 1", writer.graph_table(TRIAL_TABLE));
    let trial = async {
        send_in_order(writer, [fill, access.create_policy(TRIAL_TABLE, "0")]).await?;
        let seen = read_trial_table(writer).await;
        send_in_order(writer, [access.drop_policy(TRIAL_TABLE)]).await?;
        if seen?.has_row { Ok(()) } else { Err(AccessError::BlindsOthers.into()) }
    };
    let outcome = trial.await;
    outcome.and(writer.drop(&[TRIAL_TABLE.into()]).await)
}

/// The read may reach a replica that lacks the policy as yet, where it would prove nothing.
async fn read_trial_table(writer: &Writer) -> Result<Seen, Error> {
    let query = format!(
        "SELECT toBool(count()) AS has_row, \
             (SELECT toBool(count()) FROM system.row_policies WHERE database = {} AND table = {}) AS has_policy \
         FROM {} WHERE one = 1",
        sql::text(&writer.client.databases.graph),
        sql::text(TRIAL_TABLE),
        writer.graph_table(TRIAL_TABLE),
    );
    let deadline = Instant::now() + PATIENCE;
    while Instant::now() < deadline {
        let seen: Seen = writer.fetch(&query).await.map_err(explain)?.pop().unwrap_or_default();
        if seen.has_policy || !writer.client.topology.is_replicated() {
            return Ok(seen);
        }
        tokio::time::sleep(PAUSE).await;
    }
    Err(AccessError::ReplicaBehind { seconds: PATIENCE.as_secs() }.into())
}
