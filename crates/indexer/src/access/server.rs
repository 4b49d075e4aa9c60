//! Puts the rules into effect on a server, by SQL, and keeps them current.

use std::time::{Duration, Instant};

use ontograph_planner::emit::access::statements;
use ontograph_planner::emit::catalog;
use ontograph_planner::emit::catalog::access::Holders;
use ontograph_planner::names::{ACCESS_TABLE, TRIAL_TABLE};
use ontograph_planner::{Access, Table};
use serde::{Deserialize, Serialize};
use sql::Command;

use super::{ShownRules, current_access, explain, replicas, require_reader_settings};
use crate::attempt::under_lease;
use crate::client::{Client, Request};
use crate::error::{AccessError, Error};
use crate::options::IndexOptions;
use crate::report::Silent;
use crate::spec::GraphSpec;
use crate::store::{GraphCatalog, Holder, Writer, views};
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
    let all = [
        statements::apply_rules(access),
        shown.statements_to_open(&graph),
        statements::add_users(access, readers),
        statements::add_tenants(access, &tenants, readers),
    ];
    Ok(all.iter().flatten().map(ToString::to_string).collect())
}

pub(crate) async fn apply_access(spec: &GraphSpec, readers: &[String]) -> Result<(), Error> {
    let own: Vec<String> =
        spec.client().fetch_column(catalog::access::current_user()).await.map_err(explain)?;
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
        send_in_order(writer, vec![statements::create_roles(access)]).await?;
        if !graph.has(ACCESS_TABLE) {
            // Once the record exists, any run writes policies. So the trial comes first.
            require_others_to_see_rows(writer, access).await?;
            writer.create([Table::small(&access.database, ACCESS_TABLE, "Null")]).await?;
        }
        write_rules(writer, access).await?;
        send_in_order(writer, shown.statements_to_open(&graph)).await?;
        graph = writer.read_catalog().await?;
        views::show_current(writer, &mut graph).await?;
        send_in_order(writer, statements::add_users(access, readers)).await?;
        let users = holders(client, Holders::Users, &access.roles.every_tenant()).await?;
        let tenants = shown.tenants(client, &graph, 0).await?;
        send_in_order(writer, statements::add_tenants(access, &tenants, &users)).await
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
    if Record::read(&graph).rules != rules_digest(&shown.access) {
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
    let complete = holders(client, Holders::Roles, &access.roles.reader()).await?;
    new.retain(|tenant| complete.binary_search(&access.roles.tenant(tenant)).is_err());
    if !new.is_empty() {
        replicas::require_shared_storage(client, &[]).await?;
        let users = holders(client, Holders::Users, &access.roles.every_tenant()).await?;
        send_in_order(writer, statements::add_tenants(access, &new, &users)).await?;
    }
    if is_settled {
        Record { tenants_below: writer.stamp(), ..record }.save(writer).await?;
    }
    Ok(())
}

async fn write_rules(writer: &Writer, access: &Access) -> Result<(), Error> {
    let policies = Request::from(catalog::access::tables_with_policy());
    let policies = policies.param("graph", &access.database).param("policy", access.roles.reader());
    let mut stale: Vec<String> = writer.client.fetch_column(policies).await.map_err(explain)?;
    stale.retain(|table| access.views().all(|covered| covered != table));

    // If this is cut short, neither the old rules nor the new may pass for being in effect.
    Record::default().save(writer).await?;
    send_in_order(writer, statements::apply_rules(access)).await?;
    let drops = stale.iter().map(|table| statements::drop_policy(access, table)).collect();
    send_in_order(writer, drops).await?;
    Record { rules: rules_digest(access), tenants_below: 0 }.save(writer).await
}

/// One at a time, since their order is what keeps a table from being open.
async fn send_in_order(writer: &Writer, commands: Vec<Command>) -> Result<(), Error> {
    for command in commands {
        writer.execute_unfenced(command).await.map_err(explain)?;
    }
    Ok(())
}

/// The users or the roles that hold `role`, sorted.
async fn holders(client: &Client, holders: Holders, role: &str) -> Result<Vec<String>, Error> {
    let query = Request::from(catalog::access::holders(holders)).param("role", role);
    client.fetch_column(query).await.map_err(explain)
}

fn rules_digest(access: &Access) -> String {
    digest(statements::apply_rules(access).iter().map(ToString::to_string))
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
    let trial = async {
        let (fill, policy) = statements::start_trial(access);
        writer.execute_unfenced(fill).await.map_err(explain)?;
        send_in_order(writer, vec![policy]).await?;
        let seen = read_trial_table(writer).await;
        send_in_order(writer, vec![statements::drop_policy(access, TRIAL_TABLE)]).await?;
        if seen?.has_row { Ok(()) } else { Err(AccessError::BlindsOthers.into()) }
    };
    let outcome = trial.await;
    outcome.and(writer.drop(&[TRIAL_TABLE.into()]).await)
}

/// The read may reach a replica that lacks the policy as yet, where it would prove nothing.
async fn read_trial_table(writer: &Writer) -> Result<Seen, Error> {
    let query = statements::read_trial(writer.graph());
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
