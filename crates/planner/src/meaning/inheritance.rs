//! What a new schema version can take over from the old one, without reading the lake.

use std::collections::BTreeSet;

use sql::{Insert, Select};

use super::plan::Facts;
use crate::bind::{Definition, Plan, TargetKind};
use crate::schema::{EDGE_KEY, Table};

#[derive(Debug, Clone)]
pub struct Inheritance {
    /// The definitions and the rollups that mean what they meant.
    pub kept: BTreeSet<String>,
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
}

impl TableCopy {
    fn empty(table: &Table) -> Self {
        Self { table: table.clone(), original: None, copy: None, stale_partitions: None }
    }

    /// The rows of `old` that meet `kept`, or else all.
    fn of(table: &Table, old: &Table, kept: Option<&str>) -> Self {
        let old_name = old.qualified();
        let columns =
            table.columns.iter().map(|it| &it.name).filter(|name| old.column(name).is_some());
        let rows = Select::from(&old_name).items(columns.clone().map(sql::name)).filters(kept);
        let stale = kept.map(|kept| {
            let partitions = Select::from(&old_name).distinct().named("_partition_id", "id");
            partitions.filter(format!("NOT ({kept})"))
        });
        Self {
            table: table.clone(),
            original: (shape(table) == shape(old)).then(|| old.clone()),
            copy: Some(Insert::new(&table.qualified(), columns, rows)),
            stale_partitions: stale,
        }
    }
}

/// `is_whole` says whether an old definition has nothing half done.
pub fn inherit(
    plan: &Plan,
    old: &Plan,
    is_whole: impl Fn(&Definition) -> bool,
    has_written: impl Fn(&Definition) -> bool,
) -> Inheritance {
    let mut kept = unchanged(plan, old, is_whole);
    let pairs = plan.definitions.iter().filter(|it| kept.contains(&it.name));
    let pairs = pairs.filter_map(|new| Some((new, old.definition(&new.name)?)));
    let pairs: Vec<_> = pairs.filter(|(_, old)| has_written(old)).collect();
    let mut copies = Vec::new();
    for (new, old) in &pairs {
        for (table, before) in new.own_tables().iter().zip(old.own_tables()) {
            copies.push(if table.is_stamped() {
                TableCopy::of(table, &before, None)
            } else {
                TableCopy::empty(table)
            });
        }
        let nodes =
            new.target.iter().zip(&old.target).filter(|(it, _)| it.kind != TargetKind::JoinCache);
        copies.extend(nodes.map(|(new, old)| TableCopy::of(&new.table, &old.table, None)));
    }

    let kinds: BTreeSet<_> = pairs.iter().flat_map(|(new, _)| new.edge_kinds()).collect();
    let routes = || pairs.iter().flat_map(|(new, _)| &new.routes);
    for (view, table) in &plan.schema.tables {
        let used = routes().filter(|it| it.table == *view).flat_map(|it| &it.properties);
        let used: BTreeSet<_> = used.map(|(column, _)| column).collect();
        let Some((_, before)) = old.schema.tables.iter().find(|(name, _)| name == view) else {
            continue;
        };
        let Some((claims, claimed)) = plan.claims_of(view).zip(old.claims_of(view)) else {
            continue;
        };
        let kinds = kinds.iter().filter(|(table, ..)| *table == view);
        let kinds = sql::list(kinds.map(|(_, name, from, to)| {
            sql::tuple([name.as_str(), from.as_str(), to.as_str()].map(sql::text))
        }));
        let kept = format!("(relationship_kind, source_kind, target_kind) IN [{kinds}]");
        let tables = [(table, before), (claims, claimed)].into_iter().filter(|_| !kinds.is_empty());
        copies.extend(tables.map(|(new, old)| {
            // What the kept edges have in another relationship's column may not convert.
            let mut old = old.clone();
            old.columns.retain(|it| {
                let is_changed =
                    new.column(&it.name).is_some_and(|new| new.data_type != it.data_type);
                !is_changed || used.contains(&it.name) || EDGE_KEY.contains(&it.name.as_str())
            });
            TableCopy::of(new, &old, Some(&kept))
        }));
    }
    for rollup in &plan.rollups {
        let facts = Facts::of_rollup(rollup);
        let before =
            old.rollup(rollup.name()).filter(|it| Facts::of_rollup(it).store_the_same(&facts));
        if let Some(before) = before.filter(|_| kept.contains(rollup.node())) {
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
    Inheritance { kept, copies }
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
            it.joined().any(|join| !kept.contains(join))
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
