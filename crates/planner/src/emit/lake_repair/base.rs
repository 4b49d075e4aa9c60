//! What a base table says of a key: that its row is live or deleted, or that this cannot be told.

use sql::{Insert, Join, Select};

use super::view_catalog::CatalogTable;
use super::{Qualified, ReinsertProblem, TableRepair, ViewCatalog};
use crate::bind::{PathSource, StoredMarkers, arrival};
use crate::convert::Clock;
use crate::emit::parameters::BATCH;
use crate::emit::paths::{normalized, owner_in};
use crate::lake::Merging;
use crate::schema::{Column, Table};

/// A column that was added with such a default has a new value at each read.
const VOLATILE: [&str; 5] = ["now", "today", "yesterday", "rand", "generate"];

#[derive(Debug, Clone)]
pub(super) struct Base {
    pub name: Qualified,
    pub table: CatalogTable,
    pub marks: StoredMarkers,
    /// Its versions and the hierarchy's are both times.
    shares_clock: bool,
    /// Holds the current row of each key in a batch.
    pub stage: Table,
}

impl Base {
    pub fn new(
        catalog: &ViewCatalog,
        name: &Qualified,
        hierarchy: &PathSource,
        stage: impl FnOnce(Vec<Column>) -> Table,
    ) -> Result<Self, ReinsertProblem> {
        let refusal = || ReinsertProblem::NotReplacing(catalog.label(name));
        let table = catalog.tables.get(name).filter(|it| it.shape.merging() == Merging::Replaces);
        let table = table.ok_or_else(refusal)?.clone();
        let marks = StoredMarkers::of(&name.1, &table.shape, &hierarchy.location);
        let marks = marks.map_err(|_| refusal())?;
        let own = [
            ("_og_batch", "UInt64"),
            ("_og_key", "String"),
            ("_og_state", "String"),
            ("_og_live_copies", "UInt64"),
            ("_og_is_divided", "Bool"),
            ("_og_seen", "UInt64"),
        ];
        let columns =
            table.shape.columns.iter().map(|(name, it)| Column::new(name, it.to_string()));
        let columns = own.into_iter().map(|(name, it)| Column::new(name, it)).chain(columns);
        Ok(Self {
            name: name.clone(),
            shares_clock: hierarchy.clock == Clock::Time
                && marks.version.as_ref().is_some_and(|(_, clock)| *clock == Clock::Time),
            stage: stage(columns.collect()),
            table,
            marks,
        })
    }

    /// Whether it can lose rows that were never deleted.
    pub fn expires(&self) -> bool {
        sql::tokens(&self.table.shape.engine_full).iter().any(|it| it.is("TTL"))
    }

    /// The newest row of each copy of these keys, tombstones too. `_og_hash` changes with it.
    pub fn copies(&self, repair: &TableRepair, keys: &Select) -> Select {
        let is_steady = |name: &&String| {
            let formula = self.table.formulas.get(*name).map(|it| it.expression.to_lowercase());
            let formula = formula.unwrap_or_default();
            let tokens = sql::tokens(&formula);
            let mut words = sql::levels(&tokens).into_iter().flatten();
            !words.any(|word| VOLATILE.iter().any(|it| word.text.starts_with(it)))
        };
        let table = sql::table(&self.name.0, &self.name.1);
        let values = sql::list(self.table.stored().filter(is_steady).map(sql::name));
        let values = format!("{}, {values}", sql::text(table.to_string()));
        Select::from(table)
            .named(repair.key_text(|name, it| sql::cast(sql::name(name), it)), "_og_key")
            .named(self.table.place(|_| None), "_og_place")
            .named(self.marks.version.as_ref().map_or("0", |(ticks, _)| ticks), "_og_version")
            .named(format!("cityHash64(toString(tuple(_og_version, {values})))"), "_og_hash")
            .filter(repair.has_key_in(keys.clone()))
            .order_by(["_og_key", "_og_place", "_og_version DESC"])
            .order_by([format!("{} DESC", arrival(true))])
            .limit_by(1, ["_og_key", "_og_place"])
    }

    /// One row for each of these keys that it holds: the columns of the newest live copy, its
    /// `_og_state`, and in `_og_seen` a hash of all copies. It `_og_is_divided` if live copies
    /// differ in more than the path, and so may be different rows.
    pub fn current(&self, repair: &TableRepair, keys: &Select) -> Select {
        let columns = || self.table.shape.columns.keys().map(sql::name);
        let has_paths = self.table.shape.columns.contains_key(&repair.path);
        let home = match has_paths {
            true => normalized(&format!("ifNull(toString({}), '')", sql::name(&repair.path))),
            false => "''".into(),
        };
        let rest = self.table.place(|name| (name == repair.path).then(|| "''".into()));
        let copies = (self.copies(repair, keys).items(columns()))
            .named(rest, "_og_rest")
            .named(&self.marks.tombstone, "_og_tombstone")
            .named(home, "_og_home")
            .named(owner_in("_og_home", repair.starts_with_organization), "_og_owner");
        let ranked = Select::from(copies.aliased("_og_copies"))
            .item("*")
            .named("row_number() OVER _og_by_rank", "_og_rank")
            .named("count() OVER _og_by_rank", "_og_all_copies")
            .named("countIf(NOT _og_tombstone) OVER _og_by_rank", "_og_live_copies")
            .named("uniqExactIf(_og_rest, NOT _og_tombstone) OVER _og_by_rank > 1", "_og_is_divided")
            .named("groupBitXor(_og_hash) OVER _og_by_rank", "_og_seen")
            .named(
                "groupArrayIf((_og_version, _og_home, _og_owner, _og_rest), _og_tombstone) OVER _og_by_rank",
                "_og_graves",
            );
        let (ranked, away) = match has_paths {
            true => {
                let history = "arraySort(groupArray((version, recorded, traversal_path)))";
                let owners =
                    repair.history.reader().unerased_namespaces(None).named(history, "_og_history");
                let join = Join::left(owners, "_og_owners").on("_og_owner = _og_namespace");
                (ranked.join(join), " _og_home != _og_current,")
            }
            false => (ranked, ""),
        };
        let window = format!(
            "PARTITION BY _og_key ORDER BY _og_tombstone, _og_version DESC,{away} _og_place \
             ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING"
        );
        let ranked = ranked.window("_og_by_rank", window);
        let meanings = format!(
            "arrayMap(_og_grave -> if(_og_grave.1 > _og_version, {}, 'live'), _og_graves)",
            if has_paths { self.meaning_by_path() } else { sql::text("unclear") }
        );
        let is_unordered =
            if self.marks.version.is_none() { "_og_all_copies > 1" } else { "false" };
        let state = format!(
            "multiIf(_og_tombstone, 'deleted', {is_unordered}, 'unclear', \
             has({meanings} AS _og_meanings, 'deleted'), 'deleted', \
             has(_og_meanings, 'unclear'), 'unclear', 'live')"
        );
        Select::from(ranked)
            .item("_og_key")
            .named(state, "_og_state")
            .items(["_og_live_copies", "_og_is_divided", "_og_seen"])
            .items(columns())
            .filter("_og_rank = 1")
    }

    /// What a newer tombstone in another copy says of the row. These are the graph's rules, except
    /// that where those choose the likelier reading, this says `unclear`. `_og_grave` is the
    /// tombstone's version, path, owner and the rest of its sorting key.
    fn meaning_by_path(&self) -> String {
        let held = |end: &str, path: &str, when: &str| {
            format!("array{end}Index(_og_entry -> _og_entry.3 = {path}{when}, _og_history)")
        };
        let (here, there) = ("_og_home", "_og_grave.2");
        let came_before = |first: &str, then: &str| {
            format!("{} BETWEEN 1 AND {}", held("First", first, ""), held("Last", then, ""))
        };
        let (may_have_left, may_have_followed) =
            (came_before(there, here), came_before(here, there));
        let by_then = [here, there].map(|it| held("Last", it, " AND _og_entry.1 <= _og_grave.1"));
        let by_clock = match (self.shares_clock, &by_then) {
            (true, [here, there]) => format!(
                "multiIf({here} = 0 OR {there} = 0, 'unclear', {there} > {here}, 'deleted', 'live')"
            ),
            (false, _) => "'unclear'".into(),
        };
        let cases = [
            format!("{there} = {here}, if(_og_grave.4 = _og_rest, 'deleted', 'unclear')"),
            format!("{there} = '0/' OR _og_grave.3 != _og_owner, 'live'"),
            // The row may only have left another project or partition.
            format!(
                "_og_grave.4 != _og_rest, if({may_have_left} AND NOT ({may_have_followed}), 'live', 'unclear')"
            ),
            format!("({may_have_left}) AND ({may_have_followed}), {by_clock}"),
            format!("{may_have_left}, 'live'"),
            format!("({may_have_followed}) OR {there} = _og_current, 'deleted'"),
            format!("{here} = _og_current, 'live'"),
            "'unclear'".into(),
        ];
        format!("multiIf{}", sql::nested(cases.join(",\n")))
    }

    pub fn stage_current(&self, repair: &TableRepair, keys: &Select) -> Insert {
        let rows = Select::from(self.current(repair, keys));
        let columns = self.stage.columns.iter().map(|it| &it.name);
        Insert::new(&self.stage.qualified(), columns, rows.items([BATCH, "*"])).reading_lake()
    }

    pub fn staged(&self) -> Select {
        Select::from(self.stage.qualified()).filter(format!("_og_batch = {BATCH}"))
    }
}
