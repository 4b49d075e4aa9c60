//! What a new schema version can take over from the old one, without reading the lake.

use std::collections::BTreeSet;

use ontograph_ontology::TableName;

use crate::definition::{Definition, Plan, ProductKind};
use crate::schema::{EDGE_KEY, Table};
use sql::{Insert, Select};

/// An edge table, a relationship, and the types at its two ends.
type EdgeKind = (TableName, String, String, String);

#[derive(Debug, Clone)]
pub struct Inheritance {
    /// The definitions and the rollups that mean what they meant.
    pub kept: BTreeSet<String>,
    pub bequests: Vec<Bequest>,
}

/// How one new table comes to be.
#[derive(Debug, Clone)]
pub struct Bequest {
    pub table: Table,
    /// The old table, if a clone of it will do.
    pub original: Option<Table>,
    /// Fills it where it is no clone. Without this it stays empty.
    pub copy: Option<Insert>,
    /// Lists the `id` of each partition of a clone that must be dropped.
    pub stale_partitions: Option<String>,
}

impl Definition {
    /// Equal for two definitions that write the same rows, into tables of whatever name.
    fn meaning(&self) -> String {
        let product =
            self.product.as_ref().map(|it| (&it.columns, &it.place, it.kind, it.table.shape()));
        let routes = self.routes.iter().map(|it| {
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
        let reading = (&self.reading, &self.filter, &self.placement, &self.outputs, &self.joins);
        let history = (
            self.placement.follows_hierarchy.then_some(&self.history.paths),
            self.lookup_table().map(|_| &self.history.lookups),
        );
        format!("{:?}", (reading, history, product, routes.collect::<Vec<_>>()))
    }

    pub(crate) fn edge_kinds(&self) -> impl Iterator<Item = EdgeKind> {
        self.routes.iter().flat_map(|route| {
            let relationship = route.relationship.to_string();
            (route.pairs.iter()).map(move |(from, to)| {
                (route.table.clone(), relationship.clone(), from.to_string(), to.to_string())
            })
        })
    }
}

impl Table {
    fn shape(&self) -> Self {
        Self {
            database: String::new(),
            name: String::new(),
            shard: None,
            final_name: None,
            ..self.clone()
        }
    }
}

impl Bequest {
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
            original: (table.shape() == old.shape()).then(|| old.clone()),
            copy: Some(Insert::new(&table.qualified(), columns, rows)),
            stale_partitions: kept.map(stale),
        }
    }
}

impl Plan {
    /// `is_whole` says whether an old definition has nothing half done.
    pub fn inherit(
        &self,
        old: &Self,
        is_whole: impl Fn(&Definition) -> bool,
        has_written: impl Fn(&Definition) -> bool,
    ) -> Inheritance {
        let mut kept = self.unchanged(old, is_whole);
        let pairs = self.definitions.iter().filter(|it| kept.contains(&it.name));
        let pairs = pairs.filter_map(|new| Some((new, old.definition(&new.name)?)));
        let pairs: Vec<_> = pairs.filter(|(_, old)| has_written(old)).collect();
        let mut bequests = Vec::new();
        for (new, old) in &pairs {
            for (table, before) in new.own_tables().iter().zip(old.own_tables()) {
                bequests.push(if table.is_stamped() {
                    Bequest::of(table, &before, None)
                } else {
                    Bequest::empty(table)
                });
            }
            let nodes =
                new.product.iter().zip(&old.product).filter(|(it, _)| it.kind != ProductKind::Fold);
            bequests.extend(nodes.map(|(new, old)| Bequest::of(&new.table, &old.table, None)));
        }

        let kinds: BTreeSet<_> = pairs.iter().flat_map(|(new, _)| new.edge_kinds()).collect();
        let routes = || pairs.iter().flat_map(|(new, _)| &new.routes);
        for (view, table) in &self.schema.tables {
            let used = routes().filter(|it| it.table == *view).flat_map(|it| &it.properties);
            let used: BTreeSet<_> = used.map(|(column, _)| column).collect();
            let Some((_, before)) = old.schema.tables.iter().find(|(name, _)| name == view) else {
                continue;
            };
            let Some((claims, claimed)) = self.claims_of(view).zip(old.claims_of(view)) else {
                continue;
            };
            let kinds = kinds.iter().filter(|(table, ..)| table == view);
            let kinds = sql::list(kinds.map(|(_, name, from, to)| {
                format!("({})", sql::list([name, from, to].map(sql::text)))
            }));
            let kept = format!("(relationship_kind, source_kind, target_kind) IN [{kinds}]");
            let tables =
                [(table, before), (claims, claimed)].into_iter().filter(|_| !kinds.is_empty());
            bequests.extend(tables.map(|(new, old)| {
                // What the kept edges have in another relationship's column may not convert.
                let mut old = old.clone();
                old.columns.retain(|it| {
                    let is_changed =
                        new.column(&it.name).is_some_and(|new| new.data_type != it.data_type);
                    !is_changed || used.contains(&it.name) || EDGE_KEY.contains(&it.name.as_str())
                });
                Bequest::of(new, &old, Some(&kept))
            }));
        }
        for rollup in &self.rollups {
            let before = old.rollup(rollup.name()).filter(|it| it.meaning() == rollup.meaning());
            if let Some(before) = before.filter(|_| kept.contains(rollup.node())) {
                bequests.push(Bequest::of(&rollup.table, &before.table, None));
                bequests.push(Bequest::of(&rollup.invalid, &before.invalid, None));
                kept.insert(rollup.name().to_owned());
            }
        }
        for table in self.common_tables() {
            if bequests.iter().all(|bequest| bequest.table.name != table.name) {
                bequests.push(Bequest::empty(table));
            }
        }
        Inheritance { kept, bequests }
    }

    /// Only these rollups and definitions, those that write the same kinds of edge, and the joins of both.
    pub fn focused_on(&self, names: &BTreeSet<String>) -> Self {
        let mut names = names.clone();
        loop {
            let (inside, outside): (Vec<_>, Vec<_>) =
                self.definitions.iter().partition(|it| names.contains(&it.name));
            let kinds: BTreeSet<_> = inside.iter().flat_map(|it| it.edge_kinds()).collect();
            let is_joined =
                |name: &str| inside.iter().any(|it| it.joined().any(|join| join == name));
            let is_needed = |it: &&Definition| {
                is_joined(&it.name) || it.edge_kinds().any(|kind| kinds.contains(&kind))
            };
            let Some(needed) = outside.into_iter().find(is_needed) else {
                return Self {
                    definitions: inside.into_iter().cloned().collect(),
                    rollups: self
                        .rollups
                        .iter()
                        .filter(|it| names.contains(it.name()))
                        .cloned()
                        .collect(),
                    is_focused: true,
                    ..self.clone()
                };
            };
            names.insert(needed.name.clone());
        }
    }

    pub(crate) fn claims_of(&self, view: &TableName) -> Option<&Table> {
        self.claims.iter().find(|table| table.name == self.layout.own("claims", view.as_str()))
    }

    fn unchanged(&self, old: &Self, is_whole: impl Fn(&Definition) -> bool) -> BTreeSet<String> {
        let is_same = |new: &&Definition| {
            old.definition(&new.name)
                .is_some_and(|old| is_whole(old) && old.meaning() == new.meaning())
        };
        let mut kept: BTreeSet<_> =
            self.definitions.iter().filter(is_same).map(|it| it.name.clone()).collect();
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
                self.definitions.iter().filter(|it| kept.contains(&it.name)).find(is_affected)
            else {
                return kept;
            };
            kept.remove(&affected.name);
        }
    }
}
