//! What is asked of a batch before it is applied.

use super::apply;
use super::stage;
use crate::bind::Definition;
use crate::emit::doctor;
use crate::emit::source::rows;
use sql::{Select, union};

/// Each `partition` and `block` at which the rows of `{batch}` were read.
pub fn blocks_of_batch(definition: &Definition) -> Option<String> {
    blocks_of(definition, stage::staged(definition, &["read"]))
}

/// The same for all that the ledger holds.
pub fn blocks_of_ledger(definition: &Definition) -> Option<String> {
    blocks_of(definition, Select::from(definition.own_table("ledger")))
}

fn blocks_of(definition: &Definition, rows: Select) -> Option<String> {
    let blocks = rows.items(["_og_partition AS partition", "_og_block AS block"]);
    definition.has_parts().then(|| blocks.then("GROUP BY partition, block").to_string())
}

/// For a node type with hashed ids: a few `id`s that two keys would share after `{batch}`.
pub fn shared_ids(definition: &Definition) -> Option<String> {
    definition.hashed_id()?;
    let id = doctor::node_id(definition)?;
    let new = || apply::applied(definition, &["new"]);
    let replaced = sql::nested(stage::staged(definition, &["old"]).items(["_og_key", "_og_hash"]));
    let staying = Select::from(format!("{} FINAL", definition.own_table("ledger")))
        .filter(format!("{id} IN {}", sql::nested(new().item(id))))
        .filter(format!("_og_applied AND NOT _deleted AND (_og_key, _og_hash) NOT IN {replaced}"));
    let rows = [new(), staying].map(|it| it.named(id, "id").item("_og_witness"));
    let shared = Select::from(sql::nested(union(rows))).item("id").filter("_og_witness != 0");
    let shared = shared.then("GROUP BY id").then("HAVING min(_og_witness) != max(_og_witness)");
    Some(shared.then("LIMIT 10").to_string())
}

/// The `id`, the `first` and the `last` of two keys in the lake that share it. With no `ids`, all
/// are searched, and keys that have been deleted count too.
pub fn keys_sharing(definition: &Definition, ids: &[i64]) -> Option<String> {
    let (id, key) = definition.hashed_id()?;
    let among = match ids {
        [] => format!("isNotNull({id})"),
        _ => format!("{id} IN ({})", sql::list(ids)),
    };
    let shared = (rows::source_rows(definition, &[among]))
        .named(format!("assumeNotNull({id})"), "_og_id")
        .named(format!("assumeNotNull(min({key}))"), "_og_first")
        .named(format!("assumeNotNull(max({key}))"), "_og_last")
        .then("GROUP BY _og_id")
        .then("HAVING _og_first != _og_last");
    let named =
        ["_og_id AS id", "toValidUTF8(_og_first) AS first", "toValidUTF8(_og_last) AS last"];
    Some(Select::from(sql::nested(shared)).items(named).then("LIMIT 1").to_string())
}
