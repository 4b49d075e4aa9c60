//! What is asked of a batch before it is applied.

use sql::{Select, union};

use super::stage;
use crate::bind::Definition;
use crate::emit::source::{Tables, read, rules};
use crate::names::layout::Own;

/// One row about `{batch}` before it is resolved: whether its keys are all `lone`, whether any row
/// `has_lookups` or `has_unfit` values, and the partition and block of each of the `blocks` that were read.
/// While anything is erased, also the lowest and the highest of their `versions`, as text.
pub fn survey(definition: &Definition) -> Select {
    let ((copy, _), is_known) = (rules::copy_and_order(definition), "_og_side = 'known'");
    let are_lone = format!(
        "uniqExact(_og_key) = uniqExact({copy}) AND uniqExactIf(_og_key, {is_known}) = countIf({is_known})"
    );
    let versions =
        ["min", "max"].map(|it| format!("toString({it}If(_og_version, NOT {is_known}))"));
    stage::staged(definition, &["read", "known"])
        .items(definition.has_erasures().then(|| format!("{} AS versions", sql::tuple(versions))))
        .named(format!("toBool({are_lone})"), "are_lone")
        .named("toBool(count(_og_lookup) > 0)", "has_lookups")
        .named(format!("toBool(max({}))", definition.unfit.is_in_row()), "has_unfit")
        .named(format!("groupUniqArrayIf((_og_partition, _og_block), NOT {is_known})"), "blocks")
}

/// For a batch of arrivals whose keys are not all lone: at most one key that cannot be treated as one.
///
/// Further copies do not matter if none was read, none is in the graph, and the copy that was read is
/// alive and newer than them all. That is how a row looks after a move.
pub fn contested_key(definition: &Definition) -> Select {
    let ((copy, _), row) = (rules::copy_and_order(definition), rules::row_columns(definition));
    let copies = stage::staged(definition, &["read", "known"])
        .item(row)
        .named("max(_og_side = 'read')", "_og_is_read")
        .named("countIf(_og_side = 'known')", "_og_known")
        .named("max(_og_applied)", "_og_is_applied")
        .named("max(_og_version)", "_og_newest")
        .named("max(_og_tombstone)", "_og_may_be_gone")
        .group_by([copy]);
    let mut conditions = vec![
        "sum(_og_is_read) = 1",
        "NOT max(if(_og_is_read, _og_may_be_gone, _og_is_applied))",
        "maxIf(_og_newest, _og_is_read) > maxIf(_og_newest, NOT _og_is_read)",
    ];
    conditions.extend(definition.has_siblings().then_some("min(_og_row) = max(_og_row)"));
    let keys = Select::from(copies).item(1).group_by(["_og_key"]);
    let is_clear = format!("count() = 1 OR ({})", conditions.join(" AND "));
    keys.having(format!("(max(_og_known) > 1 OR NOT ({is_clear}))")).limit(1)
}

/// Each `partition` and `block` at which the ledger's rows were read.
pub fn blocks_of_ledger(definition: &Definition) -> Option<Select> {
    let rows = Select::from(definition.own_table(Own::Ledger));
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
