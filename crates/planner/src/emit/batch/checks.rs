//! What is asked of a batch before it is applied.

use sql::{Select, union};

use super::stage;
use crate::bind::Definition;
use crate::emit::source::{Tables, read};
use crate::names::layout::Own;

/// Each `partition` and `block` at which the rows of `{batch}` were read.
pub fn blocks_of_batch(definition: &Definition) -> Option<Select> {
    blocks_of(definition, stage::staged(definition, &["read"]))
}

/// The same for all that the ledger holds.
pub fn blocks_of_ledger(definition: &Definition) -> Option<Select> {
    blocks_of(definition, Select::from(definition.own_table(Own::Ledger)))
}

fn blocks_of(definition: &Definition, rows: Select) -> Option<Select> {
    let blocks = rows.items(["_og_partition AS partition", "_og_block AS block"]);
    definition.has_parts().then(|| blocks.group_by(["partition", "block"]))
}

/// For a node type with hashed ids: a few `id`s that two keys would share after `{batch}`.
pub fn shared_ids(definition: &Definition) -> Option<Select> {
    definition.hashed_id()?;
    let id = stage::staged_as(definition, "id")?;
    let new = || stage::applied(definition, &["new"]);
    let replaced = stage::staged(definition, &["old"]).items(["_og_key", "_og_hash"]);
    let staying = Select::from_final(definition.own_table(Own::Ledger))
        .filter(sql::is_in(id, new().item(id)))
        .filter("_og_applied AND NOT _deleted")
        .filter(sql::not_in("(_og_key, _og_hash)", replaced));
    let rows = [new(), staying].map(|it| it.named(id, "id").item("_og_witness"));
    let shared = Select::from(union(rows)).item("id").filter("_og_witness != 0");
    let shared = shared.group_by(["id"]).having("min(_og_witness) != max(_og_witness)");
    Some(shared.limit(10))
}

/// One `id` that two keys in the lake share, with the `first` and the `last` of them. Deleted keys
/// count too. With no `ids`, all are searched.
pub fn keys_sharing(definition: &Definition, ids: &[i64]) -> Option<Select> {
    let (id, key) = definition.hashed_id()?;
    let among = match ids {
        [] => format!("isNotNull({id})"),
        _ => format!("{id} IN ({})", sql::list(ids)),
    };
    let shared = (read::source_rows(definition, &Tables::of(definition), &[among]))
        .named(format!("assumeNotNull({id})"), "_og_id")
        .named(format!("assumeNotNull(min({key}))"), "_og_first")
        .named(format!("assumeNotNull(max({key}))"), "_og_last")
        .group_by(["_og_id"])
        .having("_og_first != _og_last");
    let named =
        ["_og_id AS id", "toValidUTF8(_og_first) AS first", "toValidUTF8(_og_last) AS last"];
    Some(Select::from(shared).items(named).limit(1))
}
