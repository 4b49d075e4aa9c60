//! What a new schema version can take over from the old one, without reading the lake.

use std::collections::{BTreeMap, BTreeSet};

use sql::{Insert, Select};

use super::plan::Facts;
use super::renaming::{
    self, Kind, RecordTranslation, Renaming, Translation, is_of_kinds, keeps_rank,
};
use crate::bind::{Definition, Plan};
use crate::schema::{EDGE_KEY, Table};

#[derive(Debug, Clone)]
pub struct Inheritance {
    /// The definitions and the rollups that mean what they meant.
    pub kept: BTreeSet<String>,
    /// What each renamed definition was called, whether it is kept or not.
    pub former_names: BTreeMap<String, String>,
    /// How the kept definitions' records translate. Only where something is renamed.
    pub translations: BTreeMap<String, RecordTranslation>,
    pub copies: Vec<TableCopy>,
}

/// How one new table comes to be.
#[derive(Debug, Clone)]
pub struct TableCopy {
    pub table: Table,
    /// The old table, if a clone of it will do.
    pub original: Option<Table>,
    /// Fills it where it is no clone. Without this it stays empty.
    pub copy: Option<Insert>,
    /// Lists the `id` of each partition of a clone that must be dropped.
    pub stale_partitions: Option<Select>,
    /// Afterwards these add the rows that had other names.
    pub renamed: Vec<Insert>,
}

impl TableCopy {
    fn empty(table: &Table) -> Self {
        let table = table.clone();
        Self { table, original: None, copy: None, stale_partitions: None, renamed: Vec::new() }
    }

    /// The rows of `old` that meet `kept`, or else all.
    fn of(table: &Table, old: &Table, kept: Option<&str>) -> Self {
        let stale = kept.map(|kept| {
            let partitions = Select::from(old.qualified()).distinct().named("_partition_id", "id");
            partitions.filter(format!("NOT ({kept})"))
        });
        Self {
            original: (shape(table) == shape(old)).then(|| old.clone()),
            copy: Some(renaming::copy(table, old, &BTreeMap::new(), kept)),
            stale_partitions: stale,
            ..Self::empty(table)
        }
    }

    /// All rows of `old`. Some columns have `values` other than their namesakes'.
    fn with_values(table: &Table, old: &Table, values: &BTreeMap<String, String>) -> Self {
        match values.keys().any(|name| table.column(name).is_some()) {
            true => Self {
                renamed: vec![renaming::copy(table, old, values, None)],
                ..Self::empty(table)
            },
            false => Self::of(table, old, None),
        }
    }
}

/// `is_whole` says whether an old definition has nothing half done.
pub fn inherit(
    plan: &Plan,
    old: &Plan,
    renaming: Option<Renaming<'_>>,
    is_whole: impl Fn(&Definition) -> bool,
    has_written: impl Fn(&Definition) -> bool,
) -> Inheritance {
    // The two plans of the old ontology list its definitions in one order.
    let renaming = renaming.filter(|it| {
        let [stored, renamed] =
            [old, it.plan].map(|it| it.definitions.iter().map(|it| &it.location));
        stored.eq(renamed)
    });
    let renamed = renaming.map_or(old, |it| it.plan);
    let both: Vec<_> = old.definitions.iter().zip(&renamed.definitions).collect();
    let usable = both.iter().filter(|it| is_whole(it.0) && keeps_rank(**it, &both));
    let usable: BTreeMap<_, _> = usable
        .filter_map(|(stored, it)| Some((it.name.as_str(), Translation::new(stored, it)?)))
        .collect();
    let mut kept = unchanged(plan, renamed, |it| usable.contains_key(it.name.as_str()));
    let pairs = plan.definitions.iter().filter(|it| kept.contains(&it.name));
    let mut pairs: Vec<_> = pairs.filter_map(|new| Some((new, usable.get(&*new.name)?))).collect();
    let translations = pairs.iter().filter(|_| renaming.is_some());
    let translations = translations.map(|(new, it)| (new.name.clone(), it.of_record())).collect();
    pairs.retain(|(_, it)| has_written(it.stored));
    let mut copies: Vec<TableCopy> = Vec::new();
    for (new, translation) in &pairs {
        let old = translation.stored;
        for (table, before) in new.own_tables().iter().zip(old.own_tables()) {
            copies.push(if table.is_stamped() {
                TableCopy::with_values(table, &before, &translation.own_values())
            } else {
                TableCopy::empty(table)
            });
        }
        // The table of a join is its own, and one that peers share is copied once.
        if let Some((target, before)) = new.target.as_ref().zip(old.target.as_ref())
            && copies.iter().all(|copy| copy.table.name != target.table.name)
        {
            let values = translation.node_values();
            copies.push(TableCopy::with_values(&target.table, &before.table, &values));
        }
    }
    copies.extend(edge_copies(plan, old, renaming, &pairs));
    for rollup in &plan.rollups {
        let facts = Facts::of_rollup(rollup);
        let before =
            old.rollup(rollup.name()).filter(|it| Facts::of_rollup(it).store_the_same(&facts));
        if let Some(before) =
            before.filter(|_| plan.writers_of(rollup.node()).any(|it| kept.contains(&it.name)))
        {
            copies.push(TableCopy::of(&rollup.table, &before.table, None));
            copies.push(TableCopy::of(&rollup.invalid, &before.invalid, None));
            kept.insert(rollup.name().to_owned());
        }
    }
    for table in plan.common_tables() {
        if copies.iter().all(|copy| copy.table.name != table.name) {
            copies.push(TableCopy::empty(table));
        }
    }
    let former_names = both.iter().filter(|(stored, it)| stored.name != it.name);
    let former_names = former_names.map(|(stored, it)| (it.name.clone(), stored.name.clone()));
    Inheritance { kept, former_names: former_names.collect(), translations, copies }
}

/// Of the edge tables and their claims, with the kinds of edge that the `kept` definitions yield.
fn edge_copies<'a>(
    plan: &Plan,
    old: &Plan,
    renaming: Option<Renaming<'a>>,
    kept: &[(&'a Definition, &Translation<'_>)],
) -> Vec<TableCopy> {
    let translations: Vec<_> = kept.iter().map(|(_, it)| *it).collect();
    let mut copies = Vec::new();
    for (view, table) in &plan.schema.tables {
        let Some((_, before)) = old.schema.tables.iter().find(|(name, _)| name == view) else {
            continue;
        };
        let Some((claims, claimed)) = plan.claims_of(view).zip(old.claims_of(view)) else {
            continue;
        };
        let kinds_of = |definition: &'a Definition| {
            let kinds = definition.edge_kinds().filter(move |(table, ..)| *table == view);
            kinds.map(|(_, name, from, to)| [name.as_str(), from.as_str(), to.as_str()])
        };
        // Claims hold the name of their definition.
        let reclaimed = kept.iter().filter(|(new, it)| new.name != it.stored.name);
        let reclaimed: BTreeSet<_> = reclaimed.flat_map(|(new, _)| kinds_of(new)).collect();
        let kinds: BTreeSet<_> = kept.iter().flat_map(|(new, _)| kinds_of(new)).collect();
        let (same, renamed): (Vec<Kind<'_>>, Vec<_>) = kinds.into_iter().partition(|kind| {
            !reclaimed.contains(kind) && renaming.is_none_or(|it| it.leaves(*kind))
        });
        let routes = kept.iter().flat_map(|(new, _)| &new.routes).filter(|it| {
            it.table == *view && same.iter().any(|kind| kind[0] == it.relationship.as_str())
        });
        let used: BTreeSet<_> = routes.flat_map(|it| &it.properties).map(|it| &it.0).collect();
        for (new, old) in [(table, before), (claims, claimed)] {
            // What the kept edges have in another relationship's column may not convert.
            let mut readable = old.clone();
            readable.columns.retain(|it| {
                let is_changed =
                    new.column(&it.name).is_some_and(|new| new.data_type != it.data_type);
                !is_changed || used.contains(&it.name) || EDGE_KEY.contains(&it.name.as_str())
            });
            let mut copy = match same.is_empty() {
                true => TableCopy::empty(new),
                false => TableCopy::of(new, &readable, Some(&is_of_kinds(same.iter().copied()))),
            };
            let inserts =
                renaming.map(|it| it.copy_edges((view, new, old), &renamed, &translations));
            copy.renamed = inserts.unwrap_or_default();
            copies.push(copy);
        }
    }
    copies
}

/// The table without its names.
fn shape(table: &Table) -> Table {
    let (database, name, shard, final_name) = Default::default();
    Table { database, name, shard, final_name, ..table.clone() }
}

/// The definitions that mean what they meant, and share nothing with one that does not.
fn unchanged(plan: &Plan, old: &Plan, is_whole: impl Fn(&Definition) -> bool) -> BTreeSet<String> {
    let is_same = |new: &&Definition| {
        let old = old.definition(&new.name).filter(|old| is_whole(old));
        old.is_some_and(|old| Facts::of_definition(old).store_the_same(&Facts::of_definition(new)))
    };
    let mut kept: BTreeSet<_> =
        plan.definitions.iter().filter(is_same).map(|it| it.name.clone()).collect();
    loop {
        // Claims cannot be taken apart by definition without rewriting them.
        let others = old.definitions.iter().filter(|it| !kept.contains(&it.name));
        let mixed: BTreeSet<_> = others.flat_map(Definition::edge_kinds).collect();
        let is_affected = |it: &&Definition| {
            it.auxiliaries().chain(it.peers()).any(|other| !kept.contains(other))
                || it.edge_kinds().any(|kind| mixed.contains(&kind))
                || (!old.unplanned.is_empty() && it.routes.iter().any(|route| route.is_shared))
        };
        let Some(affected) =
            plan.definitions.iter().filter(|it| kept.contains(&it.name)).find(is_affected)
        else {
            return kept;
        };
        kept.remove(&affected.name);
    }
}
