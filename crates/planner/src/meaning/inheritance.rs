//! What a new schema version can take over from the old one, without reading the lake.

use std::collections::BTreeSet;

use ontograph_ontology::TableName;

use crate::bind::{Definition, Plan, TargetKind};
use crate::schema::{EDGE_KEY, Table};
use sql::{Insert, Select};

/// An edge table, a relationship, and the types at its two ends.
type EdgeKind = (TableName, String, String, String);

#[derive(Debug, Clone)]
pub struct Inheritance {
    /// The definitions and the rollups that mean what they meant.
    pub kept: BTreeSet<String>,
    pub bequests: Vec<TableCopy>,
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
    pub stale_partitions: Option<String>,
}

/// Equal for two definitions that write the same rows, into tables of whatever name.
fn meaning(definition: &Definition) -> String {
    let product =
        definition.product.as_ref().map(|it| (&it.columns, &it.place, it.kind, shape(&it.table)));
    let routes = definition.routes.iter().map(|it| {
        (
            &it.relationship,
            &it.table,
            &it.source,
            &it.target,
            &it.pairs,
            it.is_shared,
            &it.properties,
        )
    });
    let reading = (
        &definition.reading,
        &definition.filter,
        &definition.placement,
        &definition.outputs,
        &definition.joins,
    );
    let history = (
        definition.placement.follows_hierarchy.then_some(&definition.history.paths),
        definition.lookup_table().map(|_| &definition.history.lookups),
    );
    format!("{:?}", (reading, history, product, routes.collect::<Vec<_>>()))
}

pub(crate) fn edge_kinds(definition: &Definition) -> impl Iterator<Item = EdgeKind> {
    definition.routes.iter().flat_map(|route| {
        let relationship = route.relationship.to_string();
        (route.pairs.iter()).map(move |(from, to)| {
            (route.table.clone(), relationship.clone(), from.to_string(), to.to_string())
        })
    })
}

fn shape(table: &Table) -> Table {
    Table {
        database: String::new(),
        name: String::new(),
        shard: None,
        final_name: None,
        ..table.clone()
    }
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
        let stale = |kept| {
            format!("SELECT DISTINCT _partition_id AS id FROM {old_name} WHERE NOT ({kept})")
        };
        Self {
            table: table.clone(),
            original: (shape(table) == shape(old)).then(|| old.clone()),
            copy: Some(Insert::new(&table.qualified(), columns, rows)),
            stale_partitions: kept.map(stale),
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
    let mut bequests = Vec::new();
    for (new, old) in &pairs {
        for (table, before) in new.own_tables().iter().zip(old.own_tables()) {
            bequests.push(if table.is_stamped() {
                TableCopy::of(table, &before, None)
            } else {
                TableCopy::empty(table)
            });
        }
        let nodes =
            new.product.iter().zip(&old.product).filter(|(it, _)| it.kind != TargetKind::JoinCache);
        bequests.extend(nodes.map(|(new, old)| TableCopy::of(&new.table, &old.table, None)));
    }

    let kinds: BTreeSet<_> = pairs.iter().flat_map(|(new, _)| edge_kinds(new)).collect();
    let routes = || pairs.iter().flat_map(|(new, _)| &new.routes);
    for (view, table) in &plan.schema.tables {
        let used = routes().filter(|it| it.table == *view).flat_map(|it| &it.properties);
        let used: BTreeSet<_> = used.map(|(column, _)| column).collect();
        let Some((_, before)) = old.schema.tables.iter().find(|(name, _)| name == view) else {
            continue;
        };
        let Some((claims, claimed)) = claims_of(plan, view).zip(claims_of(old, view)) else {
            continue;
        };
        let kinds = kinds.iter().filter(|(table, ..)| table == view);
        let kinds = sql::list(kinds.map(|(_, name, from, to)| {
            format!("({})", sql::list([name, from, to].map(sql::text)))
        }));
        let kept = format!("(relationship_kind, source_kind, target_kind) IN [{kinds}]");
        let tables = [(table, before), (claims, claimed)].into_iter().filter(|_| !kinds.is_empty());
        bequests.extend(tables.map(|(new, old)| {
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
        let before = old.rollup(rollup.name()).filter(|it| it.meaning() == rollup.meaning());
        if let Some(before) = before.filter(|_| kept.contains(rollup.node())) {
            bequests.push(TableCopy::of(&rollup.table, &before.table, None));
            bequests.push(TableCopy::of(&rollup.invalid, &before.invalid, None));
            kept.insert(rollup.name().to_owned());
        }
    }
    for table in plan.common_tables() {
        if bequests.iter().all(|bequest| bequest.table.name != table.name) {
            bequests.push(TableCopy::empty(table));
        }
    }
    Inheritance { kept, bequests }
}

/// Only these rollups and definitions, those that write the same kinds of edge, and the joins of both.
pub fn focused_on(plan: &Plan, names: &BTreeSet<String>) -> Plan {
    let mut names = names.clone();
    loop {
        let (inside, outside): (Vec<_>, Vec<_>) =
            plan.definitions.iter().partition(|it| names.contains(&it.name));
        let kinds: BTreeSet<_> = inside.iter().flat_map(|it| edge_kinds(it)).collect();
        let is_joined = |name: &str| inside.iter().any(|it| it.joined().any(|join| join == name));
        let is_needed = |it: &&Definition| {
            is_joined(&it.name) || edge_kinds(it).any(|kind| kinds.contains(&kind))
        };
        let Some(needed) = outside.into_iter().find(is_needed) else {
            return Plan {
                definitions: inside.into_iter().cloned().collect(),
                rollups: plan
                    .rollups
                    .iter()
                    .filter(|it| names.contains(it.name()))
                    .cloned()
                    .collect(),
                is_focused: true,
                ..plan.clone()
            };
        };
        names.insert(needed.name.clone());
    }
}

pub(crate) fn claims_of<'a>(plan: &'a Plan, view: &TableName) -> Option<&'a Table> {
    plan.claims.iter().find(|table| table.name == plan.layout.own("claims", view.as_str()))
}

fn unchanged(plan: &Plan, old: &Plan, is_whole: impl Fn(&Definition) -> bool) -> BTreeSet<String> {
    let is_same = |new: &&Definition| {
        old.definition(&new.name).is_some_and(|old| is_whole(old) && meaning(old) == meaning(new))
    };
    let mut kept: BTreeSet<_> =
        plan.definitions.iter().filter(is_same).map(|it| it.name.clone()).collect();
    loop {
        // Claims cannot be taken apart by definition without rewriting them.
        let others = old.definitions.iter().filter(|it| !kept.contains(&it.name));
        let mixed: BTreeSet<_> = others.flat_map(edge_kinds).collect();
        let is_affected = |it: &&Definition| {
            it.joined().any(|join| !kept.contains(join))
                || edge_kinds(it).any(|kind| mixed.contains(&kind))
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
