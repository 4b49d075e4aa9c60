//! Makes up for the erased rows that a ledger lacks. They still outrank older copies, and they come
//! back when their namespace moves away.

use sql::{Insert, Select, union};

use super::stage::staged;
use crate::bind::Definition;
use crate::emit::paths::{normalized, owner_of};
use crate::schema::PATH;
use crate::schema::exclusion::{ERASED, is_redacted};

/// The version of an entry in the history which says only that rows of its id were left out. It has no
/// path, and is never current.
const NOTE: i128 = i128::MIN + 1;

/// Whether an entry in the history is there because of an erasure.
pub(crate) fn is_trace() -> String {
    format!("({} OR version = {})", is_redacted(PATH), sql::int128(NOTE))
}

/// For a resolved `{batch}`: whether it `has_any` erased row, and whether it `has_split_keys`, which have
/// both an erased copy and another.
pub fn survey(definition: &Definition) -> Select {
    let is_erased = format!("_og_side = 'new' AND _og_path = {ERASED}");
    let keys = staged(definition, &["known", "old", "new"])
        .named(format!("max({is_erased})"), "_og_has_erased")
        .named(format!("sum(multiIf({is_erased}, 0, _og_side = 'old', -1, 1))"), "_og_others")
        .group_by(["_og_key"]);
    Select::from(keys)
        .named("toBool(max(_og_has_erased))", "has_any")
        .named("toBool(max(_og_has_erased AND _og_others > 0))", "has_split_keys")
}

/// Notes in the history each id that an erased row of `{batch}` was placed by.
pub fn note_owners(definition: &Definition) -> Vec<Insert> {
    let (history, reader) = (&definition.history, definition.history.reader());
    let unnoted = |id: &str, entries: Select| {
        let rows = staged(definition, &["new"]).distinct().item(id).item(sql::int128(NOTE));
        rows.filter(format!("_og_path = {ERASED} AND {id} != 0"))
            .filter(sql::not_in(id, entries.filter(is_trace())))
    };
    let table = |name: &str| definition.layout.qualify(name);
    let owners = definition.path_rule.follows_hierarchy.then(|| {
        let rows = unnoted("_og_owner", reader.path_entries().item("namespace_id"));
        Insert::new(&table(&history.paths), ["namespace_id", "version"], rows)
    });
    let lookups = definition.lookup_table().map(|source| {
        let rows =
            unnoted("ifNull(_og_lookup, 0)", reader.lookup_entries(source.as_str()).item("id"));
        Insert::new(
            &table(&history.lookups),
            ["id", "version", "source"],
            rows.item(sql::text(source)),
        )
    });
    owners.into_iter().chain(lookups).collect()
}

/// Counts as `rows` the ids whose rows were erased, and that have got another path after `{since}`.
pub fn count_returned(definition: &Definition) -> Option<Select> {
    let (reader, is_erased) =
        (definition.history.reader(), definition.exclusion.is_erased("_og_now")?);
    let returned = |entries: Select, id: &str| {
        let changed = entries.clone().item(id).filter("recorded > {since:UInt64}");
        let ids = entries
            .named(format!("argMax({PATH}, (version, recorded))"), "_og_now")
            .filter(sql::is_in(id, changed))
            .group_by([id])
            .having(format!("max({})", is_trace()));
        Select::from(ids).item(1).filter(format!("NOT {is_erased}"))
    };
    let follows = definition.path_rule.follows_hierarchy;
    let owners = follows.then(|| returned(reader.path_entries(), "namespace_id"));
    let lookups =
        definition.lookup_table().map(|it| returned(reader.lookup_entries(it.as_str()), "id"));
    let all: Vec<_> = owners.into_iter().chain(lookups).collect();
    (!all.is_empty()).then(|| Select::from(union(all)).named("count()", "rows"))
}

/// Whether `_og_stored` alone shows that a lake row is erased.
pub(super) fn is_surely_erased(definition: &Definition) -> Option<String> {
    let (rule, exclusion) = (&definition.path_rule, &definition.exclusion);
    let is_marked =
        exclusion.is_marked(&normalized("_og_stored")).filter(|_| definition.tenant.is_none())?;
    let owner = owner_of(rule, "_og_stored");
    let redacted = Select::from(definition.history.reader().namespaces(None)).item("_og_namespace");
    let redacted = redacted.filter(is_redacted("_og_current"));
    let owned = match rule.follows_hierarchy {
        true => sql::global_in(&owner, redacted),
        false => is_marked.clone(),
    };
    let ownerless = if rule.lookup.is_some() { "false" } else { &is_marked };
    Some(format!("if({owner} = 0, {ownerless}, {owned})"))
}
