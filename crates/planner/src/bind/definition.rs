//! A *definition* is one use of one source: for a node type, as a join table of a relationship, as a
//! join of either, or for a directory. Each has its own ledger and stage, and is refreshed on its own.

use std::collections::BTreeSet;

use ontograph_ontology::{ColumnName, Located, Location, NodeName, RelationshipName, TableName};

use super::bookkeeping::{BY_BLOCK, INDEXED_LOOKUP, SIDES, as_stored, bookkeeping};
use super::unfit::UnfitValues;
use super::{Assumptions, BoundQuery, Key, PathRole, PathSource, Reading, Route, Rows, Spread};
use crate::convert::Clock;
use crate::names::layout::{Layout, Own};
use crate::schema::exclusion::{Exclusion, INDEXED_SEGMENTS};
use crate::schema::history::History;
use crate::schema::{Column, PATH_TYPE, Table, directory};

/// An edge table, a relationship, and the types at its two ends.
pub(crate) type EdgeKind<'a> = (&'a TableName, &'a RelationshipName, &'a NodeName, &'a NodeName);

#[derive(Debug, Clone)]
pub struct Definition {
    /// `Job`, `Person+staff`, `MEMBER_OF`, `RUNS_FOR.siphon_ci_runner_projects`, `Job.metadata` or
    /// `Message.User@email`.
    pub name: String,
    /// The node type or the relationship that declares it.
    pub declared_by: String,
    pub location: Location,
    /// The lake tables that it reads: its own or its query's, and then those that it consults.
    pub sources: Vec<TableName>,
    /// The tables that its expressions read. A change in one can change what any row yields.
    pub consulted: Vec<TableName>,
    pub volatility: Volatility,
    /// Changes when its own tables no longer fit the lake, which takes a rebuild. `meaning` sets this
    /// digest and the next two.
    pub structure: String,
    /// Changes when the same lake rows may yield other graph rows.
    pub interpretation: String,
    /// Changes when an expression that computes its rows does.
    pub formulas: String,
    pub(crate) has_parts: bool,
    /// Where its source's rows are, if that is a `Distributed` table.
    pub(crate) spread: Option<Spread>,
    /// The author's query, if it reads one in place of a table.
    pub(crate) query: Option<BoundQuery>,
    /// Some row may make one of the author's expressions fail.
    pub(crate) can_fail: bool,
    pub(crate) layout: Layout,
    pub(crate) history: History,
    pub(crate) reading: Reading,
    /// Whether a row that is no tombstone counts.
    pub(crate) filter: Option<String>,
    pub(crate) path_rule: PathRule,
    pub(crate) exclusion: Exclusion,
    /// While anything is erased: the path of the tenant that a row without a path belongs to.
    pub(crate) tenant: Option<String>,
    pub(crate) outputs: Vec<Output>,
    pub(crate) target: Option<Target>,
    pub(crate) routes: Vec<Route>,
    pub(crate) joins: Vec<Joined>,
    pub(crate) searches: Vec<Search>,
    pub(crate) unfit: UnfitValues,
    pub(crate) assumptions: Assumptions,
}

/// Whether anything but a change in a table can outdate a definition's rows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Volatility {
    Settled,
    /// Its source's rows can change by themselves, as those of a query that reads the clock do.
    UnsettledRows,
    /// What it computes from them can.
    UnsettledValues,
}

/// How a row finds its path.
#[derive(Debug, Clone, Default)]
pub(crate) struct PathRule {
    /// Whether a row follows its owner through the hierarchy.
    pub follows_hierarchy: bool,
    pub lookup: Option<PathLookup>,
    /// A path of one segment is an organization's, and has no owner.
    pub starts_with_organization: bool,
    /// The path that a join gives a row. Its lake row has none, so that has no say in which copy is current.
    pub joined: Option<String>,
}

/// A `path_from`.
#[derive(Debug, Clone)]
pub(crate) struct PathLookup {
    /// A nullable `Int64`.
    pub id: String,
    /// `None` is the hierarchy.
    pub table: Option<TableName>,
}

/// A value that is computed from each lake row.
#[derive(Debug, Clone)]
pub(crate) struct Output {
    pub column: Column,
    pub sql: String,
    /// Kept in the ledger, since retracting the row will need it.
    pub is_remembered: bool,
}

/// The table that gets one row for each applied row: a node type's, a join's or a directory.
#[derive(Debug, Clone)]
pub(crate) struct Target {
    pub table: Table,
    /// Each of its columns, and the staged column that fills it.
    pub columns: Vec<(String, String)>,
    /// The staged columns that say where in the table a row is.
    pub place: Vec<String>,
    pub kind: TargetKind,
    /// Where a node's id is a hash: the id, and the text of the key that it stands for.
    pub hashed_id: Option<(String, String)>,
    /// Where its rows are derived from ledgers: whose, the preferred one first. Its own is among them.
    pub holders: Vec<Holder>,
}

/// A definition whose ledger has the id of each row's node as `_og_id`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Holder {
    pub name: String,
    /// That is also its key.
    pub is_keyed_by_id: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum TargetKind {
    Nodes,
    /// The source's key is not the id, or there are other sources, so several rows can yield one node.
    SharedNodes,
    /// A join's current rows, sorted by what they are joined on.
    JoinCache,
    /// A [directory](crate::schema::directory), whose rows are chosen as those of shared nodes are.
    Directory,
}

/// References that go `by` a property, and so are searched for in a directory.
#[derive(Debug, Clone)]
pub(crate) struct Search {
    pub node: NodeName,
    pub property: Located<ColumnName>,
    /// The directory's name.
    pub directory: String,
    /// The definitions that fill it.
    pub fillers: Vec<String>,
    /// The output with the entry to search for, or NULL. With `many`, an array of entries.
    pub sought: String,
    pub many: bool,
    /// The output with the ids that were found. Its SQL only holds their place.
    pub found: String,
}

/// A join, as its node reads it.
#[derive(Debug, Clone)]
pub(crate) struct Joined {
    pub name: String,
    /// The node's `where`, its path or its `path_from` reads it.
    pub decides_rows: bool,
    /// It decides a row's path or tenant.
    pub places_rows: bool,
    /// The join's own definition. `None` if its table is optional and missing.
    pub definition: Option<String>,
    /// Our side of `on`, as an id.
    pub on: String,
    /// The output that holds it.
    pub on_column: String,
    /// Each column as the node's SQL names it, and as the join cache does if the lake has it.
    pub columns: Vec<(String, Option<String>)>,
    pub many: bool,
    /// Its cache also holds rows whose side of `on` does not fit, which join no node.
    pub has_unfit_rows: bool,
}

impl Definition {
    /// What its watermark counts. A plain table and a query have none.
    pub fn clock(&self) -> Option<Clock> {
        self.reading.watermark.as_ref().map(|(_, clock)| *clock)
    }

    /// Whether new rows can be found, and read alone, by their parts.
    pub fn has_parts(&self) -> bool {
        self.has_parts
    }

    pub fn is_query(&self) -> bool {
        self.query.is_some()
    }

    /// Whether its table's merges remove only rows that we would discard too, TTLs and cleanups aside.
    pub fn trusts_merges(&self) -> bool {
        self.reading.identity.trusts_merges
    }

    /// Whether a superseded row could make an expression fail, so that such rows must be found first.
    pub fn can_fail(&self) -> bool {
        self.can_fail && self.reading.identity.rows != Rows::Each
    }

    /// Whether a key can have several current rows.
    pub fn has_siblings(&self) -> bool {
        self.reading.identity.rows != Rows::One
    }

    /// Whether an unchanged lake row can yield something else later. The ledger then hashes the result.
    pub(crate) fn has_outcome(&self) -> bool {
        !self.consulted.is_empty() || self.volatility == Volatility::UnsettledValues
    }

    pub(crate) fn key(&self) -> &Key {
        &self.reading.identity.key
    }

    /// Where a node's id is a hash: the id, and the text of the key that it stands for.
    pub(crate) fn hashed_id(&self) -> Option<&(String, String)> {
        self.target.as_ref()?.hashed_id.as_ref()
    }

    /// Whether it is a join of another definition.
    pub fn is_join(&self) -> bool {
        self.target_is(TargetKind::JoinCache)
    }

    /// Whether it writes nothing but a table that another definition reads.
    pub fn is_auxiliary(&self) -> bool {
        self.is_join() || self.target_is(TargetKind::Directory)
    }

    /// Whether rows with different keys can yield one node.
    pub fn shares_nodes(&self) -> bool {
        !self.holders().is_empty()
    }

    pub fn writes_nodes(&self) -> bool {
        self.target.is_some() && !self.is_auxiliary()
    }

    pub(crate) fn holders(&self) -> &[Holder] {
        self.target.as_ref().map_or(&[], |target| &target.holders)
    }

    /// The definitions of the type's other sources, which write the same table.
    pub fn peers(&self) -> impl Iterator<Item = &str> {
        self.holders().iter().map(|it| it.name.as_str()).filter(|it| *it != self.name)
    }

    pub fn has_peers(&self) -> bool {
        self.peers().next().is_some()
    }

    pub(crate) fn has_later_peer(&self) -> bool {
        self.holders().last().is_some_and(|last| last.name != self.name)
    }

    /// The definitions of its joins.
    pub(crate) fn joined(&self) -> impl Iterator<Item = &str> {
        self.joins.iter().filter_map(|join| join.definition.as_deref())
    }

    /// Those, and the ones that fill its directories. They are refreshed before it.
    pub fn auxiliaries(&self) -> impl Iterator<Item = &str> {
        self.joined().chain(self.searches.iter().flat_map(|it| &it.fillers).map(String::as_str))
    }

    /// The node type whose directory that definition fills for this one, if it does.
    pub fn type_searched_through(&self, filler: &str) -> Option<&NodeName> {
        let mut searches = self.searches.iter();
        searches.find(|search| search.fillers.iter().any(|it| it == filler)).map(|it| &it.node)
    }

    /// Whether what a lake row yields depends on tables that auxiliaries write.
    pub(crate) fn reads_auxiliaries(&self) -> bool {
        self.has_joins() || !self.searches.is_empty()
    }

    pub fn has_joins(&self) -> bool {
        !self.joins.is_empty()
    }

    /// Whether a joined row can take one of its rows to another tenant.
    pub fn is_placed_by_join(&self) -> bool {
        self.joins.iter().any(|join| join.places_rows)
    }

    /// Whether its rows can have another path than `0/`.
    pub(crate) fn has_paths(&self) -> bool {
        let PathRule { lookup, joined, .. } = &self.path_rule;
        self.reading.stored.is_some() || lookup.is_some() || joined.is_some()
    }

    /// The relationships that it writes edges of.
    pub fn relationships(&self) -> impl Iterator<Item = &RelationshipName> {
        self.routes.iter().map(|route| &route.relationship)
    }

    /// Whether a change in this table can move its rows.
    pub fn follows(&self, source: &PathSource) -> bool {
        match source.role {
            PathRole::Lookup => self.lookup_table() == Some(&source.table),
            PathRole::Hierarchy | PathRole::ChangeTable => self.path_rule.follows_hierarchy,
        }
    }

    /// Whether the lake may hold rows of it that are erased, and that its ledger lacks.
    pub fn has_erasures(&self) -> bool {
        self.exclusion.marks.is_some()
    }

    pub fn follows_enrolment(&self) -> bool {
        self.exclusion.enrolment.is_some()
    }

    /// While anything is erased: the expression by which its rows are a tenant's, if no path says so.
    pub fn erasing_column(&self) -> Option<&str> {
        self.tenant.as_deref()
    }

    /// The lookup table that it needs besides the hierarchy.
    pub(crate) fn lookup_table(&self) -> Option<&TableName> {
        self.path_rule.lookup.as_ref()?.table.as_ref()
    }

    pub(crate) fn target_is(&self, kind: TargetKind) -> bool {
        self.target.as_ref().is_some_and(|target| target.kind == kind)
    }

    pub(crate) fn own_table(&self, kind: Own) -> sql::TableRef {
        self.layout.qualify(self.layout.own(kind, &self.name))
    }

    /// Whether the types of the lake's columns allow a value that does not fit.
    pub fn can_lose_values(&self) -> bool {
        self.unfit.is_possible()
    }

    pub(crate) fn edge_kinds(&self) -> impl Iterator<Item = EdgeKind<'_>> {
        self.routes.iter().flat_map(|route| {
            route.pairs.iter().map(|(from, to)| (&route.table, &route.relationship, from, to))
        })
    }

    /// What a ledger row says about a lake row, straight from the lake.
    pub(crate) fn read_columns(&self) -> Vec<Column> {
        let [partition, block, row, witness, outcome, locator, _] = bookkeeping();
        let needed = [
            (row, self.has_siblings()),
            (witness, self.hashed_id().is_some()),
            (outcome, self.has_outcome()),
            (locator, self.reading.locator.is_some()),
        ];
        let always = [
            Column::new("_og_key", self.key().data_type),
            Column::new("_og_hash", "UInt64"),
            Column::new("_og_copy", "UInt64"),
            Column::new("_og_stored", PATH_TYPE),
            Column::new("_og_lookup", "Nullable(Int64)"),
            Column::new("_og_version", "Int128"),
            Column::new("_og_tombstone", "Bool"),
            Column::new("_og_passes", "Bool"),
            partition,
            block,
        ];
        always.into_iter().chain(needed.into_iter().filter(|it| it.1).map(|it| it.0)).collect()
    }

    /// What the rules made of that row.
    pub(crate) fn verdict_columns(&self) -> Vec<Column> {
        let [.., is_sibling] = bookkeeping();
        let always = [
            Column::new("_og_owner", "Int64"),
            Column::new("_og_path", PATH_TYPE),
            Column::new("_og_applied", "Bool"),
        ];
        always.into_iter().chain(self.has_siblings().then_some(is_sibling)).collect()
    }

    pub(crate) fn remembered_columns(&self) -> impl Iterator<Item = Column> {
        self.outputs.iter().filter(|it| it.is_remembered).map(|it| it.column.clone())
    }

    pub(crate) fn ledger_columns(&self) -> Vec<Column> {
        let columns = self.read_columns().into_iter().chain(self.verdict_columns());
        columns.chain(self.remembered_columns()).collect()
    }

    /// Those that a withheld row fills. A joined row can give it another path, so it must be found by that.
    pub(crate) fn withheld_columns(&self) -> Vec<Column> {
        let is_joined_on = |it: &Column| self.joins.iter().any(|join| join.on_column == it.name);
        let columns = self.read_columns().into_iter().chain(self.verdict_columns());
        columns.chain(self.remembered_columns().filter(is_joined_on)).collect()
    }

    /// The ledger's columns, and the outputs that only the target needs.
    pub(crate) fn wide_columns(&self) -> Vec<Column> {
        let passing = self.outputs.iter().filter(|it| !it.is_remembered);
        self.ledger_columns().into_iter().chain(passing.map(|it| it.column.clone())).collect()
    }

    /// One row for each copy of each lake row, as it was last applied.
    pub fn ledger(&self) -> Table {
        let columns = as_stored(self.ledger_columns()).map(|column| match column.name.as_str() {
            "_og_key" if column.data_type == "Int64" => column.codec("Delta, LZ4"),
            "_og_hash" | "_og_copy" => column.codec("NONE"),
            _ => column,
        });
        let name = self.layout.own(Own::Ledger, &self.name);
        // A search ties rows that lie anywhere, so it reads a granule for each.
        let is_searched = !self.searches.is_empty() || self.target_is(TargetKind::Directory);
        let mut table = Table::stamped(&self.layout.database, name, columns.collect())
            .sorted_by(["_og_key", "_og_hash"])
            .sharded(&self.layout, Own::Ledger, &self.name)
            .setting("index_granularity", if is_searched { 1024 } else { 4096 });
        table.extras.extend(BY_BLOCK.map(|it| format!("INDEX {it}")));
        let by_lookup =
            format!("INDEX by_og_lookup {INDEXED_LOOKUP} TYPE bloom_filter(0.01) GRANULARITY 2");
        table.extras.extend(self.lookup_table().map(|_| by_lookup));
        let by_segment =
            format!("INDEX by_og_segment {INDEXED_SEGMENTS} TYPE bloom_filter(0.01) GRANULARITY 2");
        table.extras.extend(self.follows_enrolment().then_some(by_segment));
        let is_searched_by_id = |it: &Holder| it.name == self.name && !it.is_keyed_by_id;
        let searched = [
            self.path_rule.follows_hierarchy.then_some("_og_owner"),
            self.holders().iter().any(is_searched_by_id).then_some("_og_id"),
        ];
        let joins = self.joins.iter().map(|join| join.on_column.as_str());
        for column in searched.into_iter().flatten().chain(joins).filter(|it| *it != "_og_key") {
            table = table.indexed(&format!("by{column}"), column, "bloom_filter(0.01)", 2);
        }
        // Entries are hashes, so the rows that seek one can be in any granule.
        for column in self.searches.iter().map(|it| &it.sought).collect::<BTreeSet<_>>() {
            table = table.indexed(&format!("by{column}"), column, "bloom_filter(0.001)", 1);
        }
        table
    }

    /// Holds a batch from when it is read until it is wholly applied.
    pub fn stage(&self) -> Table {
        let mut columns = vec![
            Column::new("_og_batch", "UInt64"),
            Column::new("_og_side", SIDES),
            Column::new("_og_arrival", "Tuple(UInt64, UInt64)"),
        ];
        let untuned = |column: Column| Column::new(column.name, column.data_type);
        columns.extend(as_stored(self.wide_columns()).map(untuned));
        Table::plain(&self.layout.database, self.layout.own(Own::Stage, &self.name), columns)
            .partitioned_by("_og_batch")
            .sorted_by(["_og_side"])
            .short_lived()
    }

    /// The tables of its directories.
    pub fn directories(&self) -> Vec<Table> {
        let names: BTreeSet<_> = self.searches.iter().map(|it| &it.directory).collect();
        names.into_iter().map(|name| directory::table(&self.layout, name)).collect()
    }

    /// The tables that only this definition uses.
    pub fn own_tables(&self) -> Vec<Table> {
        let cache = self.target.iter().filter(|target| target.kind == TargetKind::JoinCache);
        [self.ledger(), self.stage()].into_iter().chain(cache.map(|it| it.table.clone())).collect()
    }
}
