//! Tests, on a scratch table, that a row policy does not hide rows from users whom it does not
//! name. Otherwise the views would be empty for everyone but the tenants.

use std::time::{Duration, Instant};

use ontograph_planner::{Access, Table};
use serde::Deserialize;

use super::send::{explain, send_in_order};
use crate::error::{AccessError, Error};
use crate::store::Writer;

const TABLE: &str = "ontograph_access_trial";
/// How long a policy may take to reach another replica.
const PATIENCE: Duration = Duration::from_secs(10);
const PAUSE: Duration = Duration::from_millis(100);

#[derive(Default, Deserialize)]
struct Seen {
    has_row: bool,
    has_policy: bool,
}

pub(super) async fn require_others_to_see_rows(
    writer: &Writer,
    access: &Access,
) -> Result<(), Error> {
    // A `Replicated` database refuses to create and fill a table in one statement.
    writer.create([Table::small(&access.database, TABLE, "MergeTree")]).await?;
    let fill = format!("INSERT INTO {} SELECT 1", writer.graph_table(TABLE));
    let trial = async {
        send_in_order(writer, [fill, access.create_policy(TABLE, "0")]).await?;
        let seen = look(writer).await;
        send_in_order(writer, [access.drop_policy(TABLE)]).await?;
        if seen?.has_row { Ok(()) } else { Err(AccessError::BlindsOthers.into()) }
    };
    let outcome = trial.await;
    outcome.and(writer.drop(&[TABLE.into()]).await)
}

/// The read may reach a replica that lacks the policy as yet, where it would prove nothing.
async fn look(writer: &Writer) -> Result<Seen, Error> {
    let query = format!(
        "SELECT toBool(count()) AS has_row, \
             (SELECT toBool(count()) FROM system.row_policies WHERE database = {} AND table = {}) AS has_policy \
         FROM {} WHERE one = 1",
        sql::text(&writer.client.databases.graph),
        sql::text(TABLE),
        writer.graph_table(TABLE),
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
