//! The demo's two databases. It drops only what it made itself.

use ontograph_warehouse::Warehouse;
use serde::Deserialize;

use crate::failure::Failure;

pub const LAKE: &str = "demo_lake";
pub const GRAPH: &str = "demo_graph";
const MARK: &str = "Synthetic data. Each `ontograph demo` drops this database.";

/// Leaves both empty, or else untouched.
pub async fn renew(warehouse: &Warehouse) -> Result<(), Failure> {
    #[derive(Deserialize)]
    struct Database {
        name: String,
    }
    let (names, mark) = (sql::list([LAKE, GRAPH].map(sql::text)), sql::text(MARK));
    let find =
        format!("SELECT name FROM system.databases WHERE name IN ({names}) AND comment != {mark}");
    if let Some(Database { name }) = warehouse.fetch(find).await?.first() {
        return Err(Failure::Error(format!(
            "the demo needs the name `{name}`, but that database is not its own; \
             rename it, or run the demo elsewhere with --data-dir DIR"
        )));
    }
    for name in [LAKE, GRAPH].map(sql::name) {
        warehouse.execute(format!("DROP DATABASE IF EXISTS {name} SYNC")).await?;
        warehouse.execute(format!("CREATE DATABASE {name} COMMENT {mark}")).await?;
    }
    Ok(())
}
