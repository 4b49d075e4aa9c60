//! Finds the columns that identify a table's rows.

use ontograph_planner::Class;

use super::names::{self, name_distance};
use super::probe::Probe;
use super::table::{Column, Table};
use crate::error::Error;

#[derive(Debug, Clone)]
pub(super) struct Key {
    pub columns: Vec<String>,
    pub evidence: String,
    /// The database enforces it.
    pub is_declared: bool,
}

/// Columns, and what speaks for them.
type Candidate = (Vec<String>, &'static str);

/// Nothing speaks for such a candidate until there are rows to compare.
const VALUES_ALONE: &str = "its values";

/// A key that others can refer to: the declared one, or else a column that refers to no other table.
pub(super) async fn own(
    table: &Table,
    all: &[Table],
    probe: &Probe<'_>,
) -> Result<Option<Key>, Error> {
    if let Some(key) = declared(table, all) {
        return Ok(Some(key));
    }
    let refers = |name: &str| {
        let stem = names::key_subject(name).unwrap_or_default();
        table.declares_reference(name)
            || all.iter().any(|other| {
                other.name != table.name && name_distance(&stem, &other.row_noun).is_some()
            })
    };
    let usable = || table.columns.iter().filter(|column| column.can_be_key());
    let is_named = |column: &&Column| {
        names::key_subject(&column.name)
            .is_some_and(|it| it.is_empty() || it.concat() == table.row_noun.concat())
    };
    let (mut ids, others): (Vec<&Column>, Vec<&Column>) =
        usable().filter(is_named).partition(|it| it.name.to_lowercase().ends_with("id"));
    ids.sort_by_key(|it| !it.name.eq_ignore_ascii_case("id"));
    if let Some(key) = by_id(table, &ids, probe).await? {
        return Ok(Some(key));
    }
    // PostgreSQL would have declared any other key. Today's rows may differ by chance, and a later
    // repeat would lose a row.
    if table.declared.is_some() {
        let is_plain = |it: &&Column| {
            !["code", "no", "number"].contains(&it.name.to_lowercase().as_str())
                && !refers(&it.name)
        };
        let named = others.into_iter().filter(is_plain);
        let candidates = named.map(|it| (vec![it.name.clone()], "its name")).collect();
        return first_unique(table, candidates, probe).await;
    }

    // Two references and no id make a join table, whatever else is unique in it.
    let links = usable().filter(|it| refers(&it.name)).count();
    let besides_tenant = usable().filter(|it| refers(&it.name) && !table.is_tenant(&it.name));
    let may_join = links == 2 || besides_tenant.count() == 2;
    let sorted = table.sorted_by();
    let first = table.columns.first().map(|it| it.name.as_str());
    let mut weak: Vec<_> = others.iter().map(|it| (it.name.as_str(), "its name")).collect();
    weak.extend(sorted.first().map(|it| (it.as_str(), "the sorting key")));
    weak.extend(first.map(|it| (it, "being the first column")));
    if sorted.len() < 2 && links < 2 {
        // Numbers that are no codes are amounts, which differ by chance.
        let is_code = |it: &&Column| names::key_subject(&it.name).is_some();
        let texts = usable().filter(|it| links == 0 && *it.element() != Class::Integer);
        let further = usable().filter(is_code).chain(texts);
        weak.extend(further.map(|it| (it.name.as_str(), VALUES_ALONE)));
    }
    let is_possible = |name: &str| {
        let is_partial = sorted.len() > 1 && sorted.iter().any(|it| it == name);
        table.column(name).is_some_and(|it| it.can_be_key() && !it.is_secret())
            && !(is_partial || refers(name) || table.is_tenant(name))
            && (!may_join || Some(name) == first)
    };
    let weak = weak.into_iter().filter(|(name, _)| is_possible(name));
    first_unique(table, weak.map(|(name, why)| (vec![name.into()], why)).collect(), probe).await
}

fn declared(table: &Table, all: &[Table]) -> Option<Key> {
    let declared = table.declared.as_ref()?;
    let key = |columns: &Vec<String>, evidence: &str| Key {
        columns: columns.clone(),
        evidence: evidence.into(),
        is_declared: true,
    };
    let is_possible = |columns: &&Vec<String>| can_make_id(table, columns);
    if let Some(primary) = declared.primary_key.as_ref().filter(is_possible) {
        return Some(key(primary, "The primary key"));
    }
    let unique = declared.unique_keys.iter().find(is_possible)?;
    if declared.is_required(unique) {
        return Some(key(unique, "A unique key, since there is no primary key"));
    }
    let mut targets = all.iter().flat_map(Table::foreign_keys).flat_map(|it| &it.target);
    let has_id = table.columns.iter().any(|it| it.name.eq_ignore_ascii_case("id"));
    (!has_id && targets.any(|(name, _)| *name == table.name))
        .then(|| key(unique, "A unique key. A row with a NULL in it makes no node"))
}

/// An id that repeats, as after loading a file twice, is still better than a unique name. In
/// PostgreSQL, those are different rows.
async fn by_id(table: &Table, ids: &[&Column], probe: &Probe<'_>) -> Result<Option<Key>, Error> {
    let Some(first) = ids.first() else { return Ok(None) };
    let mut candidates: Vec<_> = ids.iter().map(|it| (vec![it.name.clone()], "its name")).collect();
    // Each tenant may number its own rows.
    let tenant = table.tenant().filter(|it| it.name != first.name);
    candidates.extend(tenant.map(|it| (vec![it.name.clone(), first.name.clone()], "their names")));
    let unique = first_unique(table, candidates, probe).await?;
    if unique.is_some() || table.declared.is_some() {
        return Ok(unique);
    }
    let columns = vec![first.name.clone()];
    let evidence = format!("by its name; {}", probe.uniqueness(table, &columns).await?.evidence());
    Ok(Some(Key { columns, evidence, is_declared: false }))
}

/// The key for a table that has none of its own, and is not a join table either.
pub(super) async fn fallback(
    table: &Table,
    referring: Vec<String>,
    probe: &Probe<'_>,
) -> Result<Option<Key>, Error> {
    let is_usable = |it: &&Column| it.can_be_key() && !it.is_secret();
    let leading = table.columns.iter().take(2).filter(is_usable).map(|it| it.name.clone());
    let mut candidates =
        vec![(table.sorted_by(), "the sorting key"), (referring, "being the table's references")];
    let alone = |it: &Column| (vec![it.name.clone()], VALUES_ALONE);
    let usable = table.columns.iter().filter(is_usable);
    let (numbers, texts): (Vec<_>, Vec<_>) = usable.partition(|it| *it.element() == Class::Integer);
    candidates.extend(texts.into_iter().map(alone));
    candidates.push((leading.collect(), "coming first"));
    let is_moment = |it: &&Column| matches!(it.data_type.class, Class::Date | Class::Time { .. });
    candidates.extend(table.columns.iter().filter(is_moment).chain(numbers).map(alone));
    first_unique(table, candidates, probe).await
}

fn can_make_id(table: &Table, columns: &[String]) -> bool {
    let is_scalar = |name: &String| table.column(name).is_some_and(|it| !it.is_list());
    !columns.is_empty() && columns.iter().all(is_scalar)
}

async fn first_unique(
    table: &Table,
    candidates: Vec<Candidate>,
    probe: &Probe<'_>,
) -> Result<Option<Key>, Error> {
    let mut tried = Vec::new();
    for (columns, reason) in candidates {
        let can_repeat = table.declared.as_ref().is_some_and(|it| it.lets_repeat(&columns));
        if can_repeat || !can_make_id(table, &columns) || tried.contains(&columns) {
            continue;
        }
        let found = probe.uniqueness(table, &columns).await?;
        if found.holds() && (found.rows > 1 || reason != VALUES_ALONE) {
            let evidence = format!("by {reason}; {}", found.evidence());
            return Ok(Some(Key { columns, evidence, is_declared: false }));
        }
        tried.extend((!found.holds()).then_some(columns));
    }
    Ok(None)
}
