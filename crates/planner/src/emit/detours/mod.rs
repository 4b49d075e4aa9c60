//! Shows rows at their owner's current path while they cannot be written there: because their
//! consumer fails or was left out, or because they are someone else's.
//!
//! A table lists the outdated paths that hold live rows. The views of those rows read it, and show
//! each row at its new path, or withhold it where the path alone does not say which that is.

mod replaced;

use std::collections::BTreeSet;

use ontograph_ontology::{NodeType, Ontology, Source, TableName};
use sql::{Insert, Join, Relation, Select, TableRef, global_in, union};

use super::foreign::Foreign;
use super::parameters::stamp;
use super::paths::{normalized, owner_in};
use super::rollup::moves;
use crate::bind::rollup::PlannedRollup;
use crate::names::ERASURES;
use crate::names::layout::{Layout, Own};
use crate::schema::detours::{self, KEY, kind};
use crate::schema::edge_kinds::{Placement, Yielded, join_table_name, yielded_edges};
use crate::schema::exclusion::{ERASED, Exclusion, stored_marks};
use crate::schema::history::{History, HistoryReader};
use crate::schema::tenant::{self, TenantEdges};
use crate::schema::{PATH, STAMP as STAMP_COLUMNS, Schema, Table};

/// A consumer that may not have applied every move.
#[derive(Debug, Clone)]
pub struct LaggingConsumer {
    pub name: String,
    /// It has applied the paths that were recorded up to this stamp.
    pub paths_done: u64,
    /// It has a batch that is not wholly applied.
    pub has_batches: bool,
}

pub struct Detours<'a> {
    ontology: &'a Ontology,
    layout: &'a Layout,
    history: HistoryReader,
    pub table: Table,
}

impl<'a> Detours<'a> {
    pub fn new(ontology: &'a Ontology, layout: &'a Layout) -> Self {
        let history = History::of(ontology, &layout.database).reader();
        Self { ontology, layout, history, table: detours::table(layout) }
    }

    /// Brings the list up to date under `{stamp}`. `None` if nothing can belong on it. `exists` says
    /// whether the graph has a table.
    pub fn update(
        &self,
        lagging: &[LaggingConsumer],
        exists: impl Fn(&str) -> bool,
    ) -> Option<Insert> {
        let lags = |name: &str| lagging.iter().any(|it| it.name == name);
        let has_lagging_source = |node: &NodeType| node.consumers().any(|it| lags(&it));
        let (edges, foreign) = (yielded_edges(self.ontology), Foreign::all(self.ontology));
        let marks = exists(ERASURES).then(|| stored_marks(&self.layout.database));
        let exclusion = Exclusion { keeps_unplaced: true, ..Exclusion::of(self.ontology, marks) };
        let mut wanted = Vec::new();
        for (view, table) in Schema::new(self.ontology, self.layout).tables {
            let node = self.ontology.nodes.iter().find(|it| it.table == view);
            let rollup = self.ontology.rollups.iter().find(|it| it.table == view);
            let of_rollup = rollup.and_then(|it| self.ontology.node(it.node.as_str()));
            let is_behind = node.is_some_and(has_lagging_source)
                || rollup.is_some_and(|it| lags(&it.name))
                || of_rollup.is_some_and(|it| it.etl.is_empty() || has_lagging_source(it))
                || edges.iter().any(|it| it.relationship.table == view && lags(&it.consumer));
            // A namespaced consumer that does not lag has left nothing at an outdated path.
            let can_stay =
                |it: &&Yielded<'_>| it.placement == Placement::Tenant || lags(&it.consumer);
            let own = edges.iter().filter(|it| it.relationship.table == view);
            let TenantEdges { alone, mixed, .. } = TenantEdges::among(own.filter(can_stay));
            let behind = is_behind.then(|| alone.map_or("true".into(), |it| format!("NOT {it}")));
            let condition = behind.or(Foreign::any_in(&foreign, &view));
            let can_move = (self.ontology.hierarchy.is_some() || exclusion.is_in_force())
                && table.column(PATH).is_some();
            if let Some(condition) = condition.filter(|_| can_move && exists(&table.name)) {
                wanted.push(self.outdated(&view, &table, &condition, mixed, &exclusion));
            }
        }
        wanted.extend(lagging.iter().flat_map(|it| self.withheld(it, &exists)));
        if wanted.is_empty() {
            return None;
        }
        let wanted = Select::from(union(wanted)).items(KEY).named(true, "_og_is_wanted");
        let listed = self.table.live_rows().items(KEY).item(false);
        let changes = Select::from(union([wanted, listed]))
            .items(KEY)
            .items(stamp("max(_og_is_wanted)"))
            .group_by(KEY)
            .having("min(_og_is_wanted) = max(_og_is_wanted)");
        Some(Insert::new(&self.table.qualified(), KEY.into_iter().chain(STAMP_COLUMNS), changes))
    }

    /// Selects the `view` of each table that has a detour, and whether it `withholds` rows.
    pub fn views(&self) -> Select {
        let views = self.table.live_rows().named("_og_view", "view");
        views.named("toBool(min(_og_to) = '')", "withholds").group_by(["view"])
    }

    /// For each table of others' rows that is `detoured`, the tombstones of rows that their writer has
    /// replaced. They must be written in order.
    pub fn delete_replaced(
        &self,
        detoured: &BTreeSet<String>,
        exists: impl Fn(&str) -> bool,
    ) -> Vec<Insert> {
        let (foreign, mut inserts) = (Foreign::all(self.ontology), Vec::new());
        for (view, table) in Schema::new(self.ontology, self.layout).tables {
            if detoured.contains(view.as_str())
                && exists(&table.name)
                && exists(&self.table.name)
                && let Some(condition) = Foreign::any_in(&foreign, &view)
            {
                let of_view = format!("_og_view = {}", sql::text(&view));
                let detours = self.table.live_rows().filter(of_view);
                inserts.extend(replaced::tombstones(&detours, &table, &condition));
            }
        }
        inserts
    }

    /// Adds `_og_current` for the owner of `path`, or '' if it is unknown.
    fn with_current(&self, rows: Select, path: &str) -> Select {
        let organization = self.ontology.hierarchy.iter().any(|it| it.starts_with_organization);
        let owners = Join::left(self.history.namespaces(None), "_og_owners");
        Select::from(Relation::from(rows).aliased("_og_rows"))
            .join(owners.on(format!("{} = _og_namespace", owner_in(path, organization))))
    }

    /// `rows`, with `name` for where a row at `path` is shown.
    fn placed(&self, rows: Select, path: &str, name: &str) -> Select {
        let placed = self.with_current(rows, path).item("_og_rows.*");
        placed.named(format!("if(_og_current = '', {path}, _og_current)"), name)
    }

    /// The paths of live rows that are not their owner's current one, or whose rows are to be left out.
    /// Of the rows that `condition` picks, the `mixed` ones may have their path from a tenant column.
    fn outdated(
        &self,
        view: &TableName,
        table: &Table,
        condition: &str,
        mixed: Option<String>,
        exclusion: &Exclusion,
    ) -> Select {
        let path = sql::cast(PATH, "String");
        let rows =
            |table: Relation| Select::from(table).distinct().filter(format!("({condition})"));
        let from = normalized("_og_from");
        let (mut to, due) =
            ("_og_current".to_owned(), format!("if(_og_current = '', {from}, _og_current)"));
        let tests = [exclusion.is_erased(&due), self.history.withholds(exclusion, &due)];
        if let Some(is_left_out) = tests.into_iter().flatten().reduce(|a, b| format!("{a} OR {b}"))
        {
            to = format!("if({is_left_out}, {ERASED}, _og_current)");
        }
        let is_outdated = format!("{to} != '' AND {to} != {from}");
        // Without `FINAL` first, which reads one column and mostly finds nothing.
        let stored = rows(table.qualified().into()).named(&path, "_og_from");
        let candidates =
            self.with_current(stored, "_og_from").item("_og_from").filter(&is_outdated);
        let mut live = rows(Relation::merged(table.qualified()))
            .named(kind(table), "_og_kind")
            .named(path, "_og_from")
            .filter("NOT _deleted")
            .filter(global_in(PATH, candidates));
        if let Some(mixed) = mixed {
            // A tenant's edges must not go with the namespace that had the same path.
            let is_root = tenant::can_be_path("_og_from");
            live = live.named(format!("{mixed} AND {is_root}"), "_og_is_unclear");
            to = format!("if(_og_is_unclear AND _og_current NOT IN ('', {from}), '', {to})");
        }
        self.with_current(live, "_og_from")
            .named(sql::text(view), "_og_view")
            .items(["_og_kind", "_og_from"])
            .named(&to, "_og_to")
            .filter(is_outdated)
    }

    /// The paths that some of a consumer's rows have left while the others stayed, for each kind of row.
    fn withheld(&self, consumer: &LaggingConsumer, exists: &impl Fn(&str) -> bool) -> Vec<Select> {
        let name = consumer.name.as_str();
        let own = |kind| Some(self.layout.own(kind, name)).filter(|it| exists(it));
        let own = |kind| own(kind).map(|table| self.layout.qualify(table));
        let rollups = PlannedRollup::all(self.ontology, self.layout);
        let mut left: Vec<_> = (rollups.iter())
            .filter(|it| it.name() == name && exists(&it.invalid.name))
            .map(|it| self.flagged(it))
            .collect();
        let source = self.source_of(name);
        let ledger = source.zip(own(Own::Ledger));
        left.extend(ledger.and_then(|(it, ledger)| self.looked_up(it, ledger, consumer)));
        left.extend(own(Own::Stage).filter(|_| consumer.has_batches).map(|it| self.half_moved(it)));

        let mut nodes = self.ontology.nodes.iter().filter(|it| it.has_path);
        let node = nodes.find(|node| node.consumers().any(|it| it == name));
        let rollups = self.ontology.rollups.iter();
        let rollups =
            rollups.filter(|it| it.name == name || node.is_some_and(|of| of.name.value == it.node));
        let node = node.map(|it| &it.table);
        let whole =
            node.into_iter().chain(rollups.map(|it| &it.table)).map(|it| (it, String::new()));
        let edges = yielded_edges(self.ontology).into_iter().filter(|it| it.consumer == name);
        let edges = edges.map(|it| {
            let (relationship, (from, to)) = (it.relationship, it.pair);
            (&relationship.table, format!("{} {from} {to}", relationship.name.value))
        });
        let kinds: BTreeSet<_> = whole.chain(edges).collect();
        let kinds =
            kinds.iter().map(|(view, kind)| format!("({}, {})", sql::text(view), sql::text(kind)));
        let kinds = sql::list(kinds);
        left.retain(|_| !kinds.is_empty());
        let each = |paths: Select| {
            Select::from(Relation::from(paths).aliased("_og_left"))
                .named("_og_each.1", "_og_view")
                .named("_og_each.2", "_og_kind")
                .item("_og_from")
                .named("''", "_og_to")
                .join(Join::arrays([(format!("[{kinds}]"), "_og_each")]))
        };
        left.into_iter().map(each).collect()
    }

    fn source_of(&self, consumer: &str) -> Option<&Source> {
        let ontology = self.ontology;
        let mut nodes = ontology.nodes.iter();
        let etl = nodes.find_map(|node| node.etl.iter().find(|etl| node.consumer(etl) == consumer));
        etl.map(|it| &it.source).or_else(|| {
            ontology.relationships.iter().find_map(|relationship| {
                let mut tables = relationship.join_tables.iter().enumerate();
                let is_it =
                    |(index, _): &_| join_table_name(ontology, relationship, *index) == consumer;
                tables.find(is_it).map(|(_, table)| &table.source)
            })
        })
    }

    /// Of `moves` from `_og_from` to `_og_goal`, the paths whose detour leads somewhere else.
    fn misplaced(&self, moves: Select) -> Select {
        let shown = self.placed(moves, "_og_from", "_og_shown");
        Select::from(self.placed(shown, "_og_goal", "_og_due"))
            .distinct()
            .item("_og_from")
            .filter("_og_shown != _og_due AND _og_from != '0/'")
    }

    /// Where `path_from` finds another owner than it did.
    fn looked_up(
        &self,
        source: &Source,
        ledger: TableRef,
        consumer: &LaggingConsumer,
    ) -> Option<Select> {
        let table = source.path_from.as_ref()?.table.table.as_str();
        let is_hierarchy = self.ontology.hierarchy.iter().any(|it| it.table.as_str() == table);
        let changed = self.history.lookup_entries(table).item("id");
        let changed = changed.filter(format!("recorded > {}", consumer.paths_done));
        let rows = Select::from(Relation::merged(ledger))
            .distinct()
            .named("CAST(_og_path, 'String')", "_og_from")
            .item("_og_lookup")
            .filter("_og_applied AND NOT _deleted")
            .filter(global_in("_og_lookup", changed.clone()));
        let found = self.history.looked_up(table, Some(changed));
        let moves = Select::from(Relation::from(rows).aliased("_og_ledger"))
            .item("_og_from")
            .named("_og_found", "_og_goal")
            .join(Join::inner(found, "_og_lookups").on("_og_lookup = _og_looked_up"));
        (!is_hierarchy).then(|| self.misplaced(moves))
    }

    /// Where a batch that is not wholly applied takes rows from.
    fn half_moved(&self, stage: TableRef) -> Select {
        let path = |side| format!("maxIf(CAST(_og_path, 'String'), _og_side = '{side}')");
        let moves = Select::from(stage)
            .named(path("old"), "_og_from")
            .named(path("new"), "_og_goal")
            .filter("_og_applied AND _og_side IN ('old', 'new')")
            .group_by(["_og_batch", "_og_key"])
            .having("_og_from != '' AND _og_goal != ''");
        self.misplaced(moves)
    }

    /// Where a rollup still counts nodes that have left, unless all of the path has moved.
    fn flagged(&self, rollup: &PlannedRollup) -> Select {
        let Some(paths) = moves::moved_paths(rollup, rollup.invalid.live_rows()) else {
            // Its nodes have changed their tenant, and no path says which rows count them.
            let flags = Select::from(moves::flags_among(rollup.invalid.live_rows()));
            return flags.named("''", "_og_from").filter("flags > 0");
        };
        let paths = Select::from(paths).named(format!("CAST({PATH}, 'String')"), "_og_from");
        let placed = Select::from(self.placed(paths, "_og_from", "_og_shown"));
        placed.item("_og_from").filter("_og_shown = _og_from")
    }
}
