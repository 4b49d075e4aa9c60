//! The statements that invalidate a rollup's cells, and those that refresh them.

use super::{BUCKET, PlannedRollup, buckets, measures, moves};
use crate::definition::{Definition, ProductKind};
use crate::lake::DataType;
use crate::schema::{PATH, STAMP as STAMP_COLUMNS};
use crate::statements::{STAMP, stamp};
use sql::{Insert, Select, union};

/// Nanoseconds since 1970, with both ends included.
pub(super) type Range = (i128, i128);

impl PlannedRollup {
    /// Lists the cells in which the nodes of `{batch}` are, before it is applied.
    pub fn invalidate_replaced(&self, definition: &Definition) -> Option<Insert> {
        let product = definition.product.as_ref()?;
        // A shared node may be where a row outside the batch has put it.
        let identity = product.columns.iter().filter(|(name, _)| {
            name == "id" || (name == PATH && product.kind == ProductKind::Nodes)
        });
        let (ours, staged): (Vec<_>, Vec<_>) =
            identity.map(|(name, staged)| (sql::name(name), sql::column(staged))).unzip();
        let batch = sql::nested(definition.applied(&["old", "new"]).items(staged));
        let nodes = self.live_nodes().filter(format!("({}) IN {batch}", sql::list(ours)));
        let flags = self.flags(definition, &nodes);
        Some(self.list(union([self.cells_of(nodes)].into_iter().chain(flags)), false))
    }

    /// Lists the cells of the nodes that were written after `{since}`, and those in `marked`.
    pub fn invalidate_written(&self, marked: &[Range]) -> Insert {
        self.list(self.unlisted(marked), false)
    }

    pub(super) fn unlisted(&self, marked: &[Range]) -> String {
        // Without `FINAL`, so that the index of stamps applies.
        let written = Select::from(self.nodes.qualified())
            .filter("_version > {since:UInt64} AND NOT _deleted");
        let mut cells = vec![self.cells_of(written)];
        if !marked.is_empty() {
            let both = union([self.cells_of(self.live_nodes()), self.stored().items(self.cell())]);
            let is_marked = buckets::overlaps(self.declared.bucket, marked);
            cells.push(Select::from(sql::nested(both)).items(self.cell()).filter(is_marked));
        }
        union(cells).to_string()
    }

    /// Writes the first `{cells}` invalid cells again that are in `window`, or that a move has
    /// touched. A group that has lost its last node gets a tombstone.
    pub fn recompute(&self, window: Range) -> Insert {
        let cell = sql::list(self.cell());
        let is_due = format!("({cell}) IN (SELECT {cell} FROM _og_due)");
        let in_paths = self.has_path.then(|| format!("{PATH} IN (SELECT {PATH} FROM _og_due)"));
        let nothing =
            self.arguments.iter().map(|it| format!("CAST(NULL, {})", sql::text(&it.data_type)));
        let rows = union([
            Select::from(sql::nested(self.contributions(in_paths)))
                .item("*")
                .named(true, "_og_is_node")
                .filter(&is_due),
            self.stored().items(self.key()).items(nothing).item(false).filter(&is_due),
        ]);
        let groups = Select::from(sql::nested(rows))
            .with("_og_due", self.due(window))
            .items(self.key())
            .items(self.states())
            .items(stamp("max(_og_is_node)"))
            .then(format!("GROUP BY {}", sql::list(self.key())));
        Insert::new(&self.table.qualified(), self.table.columns.iter().map(|it| &it.name), groups)
    }

    /// Takes the cells that [`Self::recompute`] has written off the list.
    pub fn validate(&self, window: Range) -> Insert {
        self.list(self.due(window), true)
    }

    /// The `first` and the `last` nanosecond, as text, of each bucket with an invalid cell.
    pub fn invalid_buckets(&self) -> String {
        let [first, last] = buckets::span(self.declared.bucket);
        let buckets = self.listed().named(format!("toString({first})"), "first");
        buckets
            .named(format!("toString({last})"), "last")
            .then(format!("GROUP BY {BUCKET}"))
            .to_string()
    }

    /// Its live `rows`.
    pub fn count(&self) -> String {
        self.stored().named("count()", "rows").to_string()
    }

    /// Each node that counts: the key of its row, and what it adds to each measure.
    pub(super) fn contributions(&self, among: Option<String>) -> Select {
        let rollup = &self.declared;
        let values = self.arguments.iter().map(|it| &it.sql).zip(1..);
        let groups = rollup.group_by.iter().map(|name| {
            let column = self.nodes.column(name.as_str());
            let data_type = DataType::parse(column.map_or("", |it| &it.data_type));
            format!(
                "{} AS {}",
                measures::comparable(&format!("_og_nodes.{}", sql::name(name)), &data_type),
                sql::name(name)
            )
        });
        // The bucket is named a step later, or it would hide a property of its name.
        let nodes = self
            .live_nodes()
            .items(self.has_path.then_some(PATH))
            .named(buckets::start_of(&self.time(), rollup.bucket), "_og_bucket")
            .items(rollup.group_by.iter().map(sql::name))
            .items(values.map(|(value, number)| format!("{value} AS _og_value_{number}")))
            .filter(format!("isNotNull({})", self.time()))
            .filters(among)
            .filters(rollup.filter.iter().map(|filter| format!("({})", filter.text())));
        Select::from(format!("{} AS _og_nodes", sql::nested(nodes)))
            .items(self.has_path.then_some(PATH))
            .named("_og_bucket", BUCKET)
            .items(groups)
            .items((1..=rollup.measures.len()).map(|number| format!("_og_value_{number}")))
    }

    /// Of a group of [`Self::contributions`].
    pub(super) fn states(&self) -> impl Iterator<Item = String> {
        let measures = self.declared.measures.iter().zip(1..);
        measures.map(|(measure, number)| measures::state(measure, &format!("_og_value_{number}")))
    }

    pub(super) fn stored(&self) -> Select {
        Select::from(format!("{} FINAL", self.table.qualified())).filter("NOT _deleted")
    }

    pub(super) fn listed(&self) -> Select {
        Select::from(format!("{} FINAL", self.invalid.qualified())).filter("NOT _deleted")
    }

    fn due(&self, window: Range) -> Select {
        self.listed()
            .items(self.cell())
            .filters(self.is_due(window))
            // A flag must stay until the last cell of its path is done.
            .then(format!("ORDER BY {}, {}", moves::is_flag(), sql::list(self.cell())))
            .then("LIMIT {cells:UInt64}")
    }

    fn time(&self) -> String {
        sql::name(&self.declared.time)
    }

    fn live_nodes(&self) -> Select {
        Select::from(format!("{} FINAL", self.nodes.qualified())).filter("NOT _deleted")
    }

    /// It holds none of the author's SQL, whose failure would hold up the node type's batches.
    fn cells_of(&self, nodes: Select) -> Select {
        let path = self.has_path.then_some(PATH);
        let times = nodes.items(path).named(self.time(), "_og_time").filter("isNotNull(_og_time)");
        let bucket = buckets::start_of("_og_time", self.declared.bucket);
        Select::from(sql::nested(times)).items(path).named(bucket, BUCKET)
    }

    fn list(&self, cells: impl ToString, is_done: bool) -> Insert {
        let rows = Select::from(sql::nested(cells))
            .items(self.cell())
            .named(STAMP, "_og_stamp")
            .named(is_done, "_og_is_done")
            .then(format!("GROUP BY {}", sql::list(self.cell())));
        let columns = self.invalid.order_by.iter().map(String::as_str).chain(STAMP_COLUMNS);
        Insert::new(&self.invalid.qualified(), columns, rows)
    }
}
