//! Records that no run reads or writes, named `<kind>/<name>`.

use std::collections::BTreeMap;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Entry, TABLE, is_outdated, table};
use crate::Error;
use crate::catalog::GraphCatalog;
use crate::client::Client;

impl Entry {
    /// Without a value, it removes the record.
    pub fn of_kind(kind: &str, name: &str, value: Option<&impl Serialize>) -> Self {
        let name = format!("{kind}/{name}");
        match value {
            Some(value) => Self::new(name, value),
            None => Self { name, value: None },
        }
    }
}

pub(crate) async fn load_kind<T: DeserializeOwned>(
    client: &Client,
    graph: &GraphCatalog,
    kind: &str,
) -> Result<BTreeMap<String, T>, Error> {
    is_outdated(graph)?;
    if !graph.has(TABLE) {
        return Ok(BTreeMap::new());
    }
    let prefix = format!("{kind}/");
    let query = format!(
        "SELECT name, value FROM {} FINAL WHERE startsWith(name, {}) AND NOT _deleted",
        table(client),
        sql::text(&prefix),
    );
    let entries: Vec<Entry> = client.fetch(query).await?;
    entries.iter().map(|it| Ok((it.name.replacen(&prefix, "", 1), it.read()?))).collect()
}
