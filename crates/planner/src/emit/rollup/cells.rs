//! The statements that invalidate a rollup's cells, and those that refresh them.

use sql::{Insert, Query, Select, step, union};

use super::{Range, moves};
use crate::bind::rollup::{BUCKET, PlannedRollup, buckets, measures};
use crate::bind::{Definition, TargetKind};
use crate::emit::batch::stage;
use crate::emit::parameters::{STAMP, stamp};
use crate::emit::selection::KeyRange;
use crate::lake::DataType;
use crate::schema::{PATH, STAMP as STAMP_COLUMNS, indexed_time};

/// Marks as invalid the cells that the nodes of `{batch}` are in before it is applied.
pub fn invalidate_replaced(rollup: &PlannedRollup, definition: &Definition) -> Option<Insert> {
    let target = definition.target.as_ref()?;
    // A shared node may be where a row outside the batch has put it.
    let identity = target
        .columns
        .iter()
        .filter(|(name, _)| name == "id" || (name == PATH && target.kind == TargetKind::Nodes));
    let (ours, staged): (Vec<_>, Vec<_>) =
        identity.map(|(name, staged)| (sql::name(name), sql::column(staged))).unzip();
    let batch = stage::applied(definition, &["old", "new"]);
    let id = sql::column(stage::staged_as(definition, "id")?);
    let nodes = rollup.nodes.live_rows_of(batch.clone(), &id);
    let nodes = nodes.filter(sql::is_in(sql::tuple(ours), batch.items(staged)));
    let flags = moves::flags(rollup, definition, &nodes);
    Some(write_list(rollup, union([cells_of(rollup, nodes)].into_iter().chain(flags)), false))
}

/// Marks every cell as invalid. It takes `{since}` too.
pub fn invalidate_all(rollup: &PlannedRollup) -> Insert {
    invalidate_written(rollup, &[(i128::MIN, i128::MAX)])
}

/// Marks as invalid the cells of the nodes that were written after `{since}`, and those in
/// `marked`.
pub fn invalidate_written(rollup: &PlannedRollup, marked: &[Range]) -> Insert {
    write_list(rollup, newly_invalid(rollup, marked), false)
}

pub(crate) fn newly_invalid(rollup: &PlannedRollup, marked: &[Range]) -> Query {
    // Without `FINAL`, so that the index of stamps applies.
    let written =
        Select::from(rollup.nodes.qualified()).filter("_version > {since:UInt64} AND NOT _deleted");
    let mut cells = vec![cells_of(rollup, written)];
    if !marked.is_empty() {
        let both = union([
            cells_of(rollup, rollup.nodes.live_rows()),
            rollup.table.live_rows().items(rollup.cell()),
        ]);
        let is_marked = buckets::overlaps(rollup.declared.bucket, marked);
        cells.push(Select::from(both).items(rollup.cell()).filter(is_marked));
    }
    union(cells)
}

/// Each `bound` at which to split the nodes into ranges of about this many rows, if their paths allow it.
pub fn bounds(rollup: &PlannedRollup, rows: u64) -> Option<Select> {
    let is_sorted = rollup.has_path && rollup.nodes.order_by.first().is_some_and(|it| it == PATH);
    is_sorted.then(|| KeyRange::bounds(rollup.nodes.qualified(), PATH, rows))
}

/// Its node table's `rows`, with all versions.
pub fn count_nodes(rollup: &PlannedRollup) -> Select {
    Select::from(rollup.nodes.qualified()).named("count()", "rows")
}

/// Writes every group of a range of paths, and removes none.
pub fn aggregate(rollup: &PlannedRollup, range: &KeyRange) -> Insert {
    let nodes = rollup.nodes.live_rows().filters(range.conditions(PATH, "String"));
    write_groups(rollup, Select::from(contributions(rollup, nodes)), "true")
}

/// Writes the first `{cells}` invalid cells again that are in `window`, or that a move has
/// touched. A group that has lost its last node gets a tombstone. `times` must hold those cells' buckets.
pub fn recompute(rollup: &PlannedRollup, window: Range, times: &[Range]) -> Insert {
    let due_cells = || Select::from(step("_og_due"));
    let is_due = sql::is_in(sql::tuple(rollup.cell()), due_cells().items(rollup.cell()));
    let in_paths = rollup.has_path.then(|| sql::is_in(PATH, due_cells().item(PATH)));
    let column = rollup.nodes.column(rollup.declared.time.as_str());
    let in_times = column.and_then(|column| {
        let class = DataType::parse(&column.data_type).class;
        Some(buckets::may_be_within(&indexed_time(column)?, &class, times))
    });
    let near = |rows: Select| rows.filters(&in_paths).filters(&in_times);
    let nodes = rollup.nodes.live_rows_of(near(Select::from(rollup.nodes.qualified())), "id");
    let groups =
        rollup.table.live_rows().filter_early(sql::global_in(BUCKET, due_cells().item(BUCKET)));
    let nothing = rollup.arguments.iter().map(|it| sql::cast("NULL", &it.data_type));
    let rows = union([
        Select::from(contributions(rollup, near(nodes)))
            .item("*")
            .named(true, "_og_is_node")
            .filter(&is_due),
        groups.items(rollup.key()).items(nothing).item(false).filter(&is_due),
    ]);
    write_groups(
        rollup,
        Select::from(rows).with("_og_due", due(rollup, window)),
        "max(_og_is_node)",
    )
}

fn write_groups(rollup: &PlannedRollup, contributions: Select, is_live: &str) -> Insert {
    let groups = contributions.items(rollup.key()).items(states(rollup)).items(stamp(is_live));
    let groups = groups.group_by(rollup.key());
    Insert::new(&rollup.table.qualified(), rollup.table.columns.iter().map(|it| &it.name), groups)
}

/// Takes the cells that [`recompute`] has written off the list.
pub fn validate(rollup: &PlannedRollup, window: Range) -> Insert {
    write_list(rollup, due(rollup, window).into(), true)
}

/// The `first` and the `last` nanosecond, as text, of each bucket with an invalid cell.
pub fn invalid_buckets(rollup: &PlannedRollup) -> Select {
    let [first, last] = buckets::span(rollup.declared.bucket);
    let buckets = rollup.listed().named(format!("toString({first})"), "first");
    buckets.named(format!("toString({last})"), "last").group_by([BUCKET])
}

/// Its live `rows`.
pub fn count(rollup: &PlannedRollup) -> Select {
    rollup.table.live_rows().named("count()", "rows")
}

/// Each of these `nodes` that counts: the key of its row, and what it adds to each measure.
pub(crate) fn contributions(rollup: &PlannedRollup, nodes: Select) -> Select {
    let declared = &rollup.declared;
    let values = rollup.arguments.iter().map(|it| &it.sql).zip(1..);
    let groups = declared.group_by.iter().map(|name| {
        let column = rollup.nodes.column(name.as_str());
        let data_type = DataType::parse(column.map_or("", |it| &it.data_type));
        let name = sql::name(name);
        format!("{} AS {name}", measures::comparable(&format!("_og_nodes.{name}"), &data_type))
    });
    // The bucket is named a step later, or it would hide a property of its name.
    let nodes = nodes
        .items(rollup.has_path.then_some(PATH))
        .named(buckets::start_of(&time(rollup), declared.bucket), "_og_bucket")
        .items(declared.group_by.iter().map(sql::name))
        .items(values.map(|(value, number)| format!("{value} AS _og_value_{number}")))
        .filter(format!("isNotNull({})", time(rollup)))
        .filters(declared.filter.iter().map(|filter| format!("({})", filter.text())));
    Select::from(nodes.aliased("_og_nodes"))
        .items(rollup.has_path.then_some(PATH))
        .named("_og_bucket", BUCKET)
        .items(groups)
        .items((1..=declared.measures.len()).map(|number| format!("_og_value_{number}")))
}

/// Aggregates a group of [`contributions`] into the state of each measure.
pub(crate) fn states(rollup: &PlannedRollup) -> impl Iterator<Item = String> {
    let measures = rollup.declared.measures.iter().zip(1..);
    measures.map(|(measure, number)| measures::state(measure, &format!("_og_value_{number}")))
}

fn due(rollup: &PlannedRollup, window: Range) -> Select {
    rollup
        .listed()
        .items(rollup.cell())
        .filters(moves::is_due(rollup, window))
        // A flag must stay until the last cell of its path is done.
        .order_by([moves::is_flag()])
        .order_by(rollup.cell())
        .limit("{cells:UInt64}")
}

fn time(rollup: &PlannedRollup) -> String {
    sql::name(&rollup.declared.time)
}

/// It holds none of the author's SQL, whose failure would hold up the node type's batches.
fn cells_of(rollup: &PlannedRollup, nodes: Select) -> Select {
    let path = rollup.has_path.then_some(PATH);
    let times = nodes.items(path).named(time(rollup), "_og_time").filter("isNotNull(_og_time)");
    let bucket = buckets::start_of("_og_time", rollup.declared.bucket);
    Select::from(times).items(path).named(bucket, BUCKET)
}

fn write_list(rollup: &PlannedRollup, cells: Query, is_done: bool) -> Insert {
    let rows = Select::from(cells)
        .items(rollup.cell())
        .named(STAMP, "_og_stamp")
        .named(is_done, "_og_is_done")
        .group_by(rollup.cell());
    let columns = rollup.invalid.order_by.iter().map(String::as_str).chain(STAMP_COLUMNS);
    Insert::new(&rollup.invalid.qualified(), columns, rows)
}
