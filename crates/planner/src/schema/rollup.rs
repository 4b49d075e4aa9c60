//! A rollup's tables and views. Every measure is exact: the state of a sketch depends on the order
//! of its rows, so a refresh and a rebuild could disagree.

use ontograph_ontology::{Aggregate, Measure, NodeType, Ontology, PropertyKind, Rollup};

use super::{Column, LiveRows, PATH, PATH_TYPE, Table, View, node_table};
use crate::names::layout::{Layout, Own};

pub(crate) const BUCKET_TYPE: &str = "DateTime64(0, 'UTC')";

pub(crate) struct RollupTables<'a> {
    pub declared: &'a Rollup,
    pub node: &'a NodeType,
    pub nodes: Table,
    pub states: Table,
    /// Lists the cells that are out of date.
    pub invalid: Table,
}

pub(crate) fn all<'a>(ontology: &'a Ontology, layout: &Layout) -> Vec<RollupTables<'a>> {
    ontology.rollups.iter().filter_map(|rollup| tables(rollup, ontology, layout)).collect()
}

fn tables<'a>(
    rollup: &'a Rollup,
    ontology: &'a Ontology,
    layout: &Layout,
) -> Option<RollupTables<'a>> {
    let node = ontology.node(rollup.node.as_str())?;
    let nodes = node_table(node, layout);
    let path = node.has_path.then(|| Column::new(PATH, PATH_TYPE));
    let cell: Vec<_> = path.into_iter().chain([Column::new(Rollup::BUCKET, BUCKET_TYPE)]).collect();
    let groups = rollup.group_by.iter().filter_map(|name| nodes.column(name.as_str()));
    let key: Vec<_> =
        cell.iter().chain(groups).map(|it| Column::new(&it.name, &it.data_type)).collect();
    let states = rollup.measures.iter().map(|measure| {
        let ((name, parameters), argument) = (function(measure), argument_type(measure, ontology));
        let data_type = format!("AggregateFunction({name}{parameters}, {argument})");
        Column::new(measure.name.as_str(), data_type)
    });
    let sorted = |name, key: &[Column], rest: Vec<Column>| {
        Table::stamped(&layout.database, name, [key.to_vec(), rest].concat())
            .sorted_by(key.iter().map(|column| &column.name))
    };
    let states = sorted(layout.physical(&rollup.table), &key, states.collect())
        .indexed_by_stamp()
        .setting("allow_nullable_key", 1)
        .behind_view(layout, &rollup.table);
    let invalid =
        sorted(layout.own(Own::Invalid, &rollup.name), &cell, Vec::new()).indexed_by_stamp();
    Some(RollupTables { declared: rollup, node, nodes, states, invalid })
}

/// One with the finished measures, and one with their states.
pub(super) fn views(tables: &RollupTables<'_>, live: &LiveRows<'_>) -> [View; 2] {
    let rollup = tables.declared;
    let rows = live.of(&rollup.table).items(tables.states.order_by.iter().map(sql::name));
    let numbers = rollup.measures.iter().fold(rows.clone(), |rows, measure| {
        let name = sql::name(&measure.name);
        rows.named(finished(measure, &format!("_og_rows.{name}")), name)
    });
    let states = rows.items(rollup.measures.iter().map(|measure| sql::name(&measure.name)));
    [live.view(&rollup.table, numbers), live.view(&rollup.states, states)]
}

/// The name of its aggregate function, and its parameters between parentheses.
pub(crate) fn function(measure: &Measure) -> (&'static str, String) {
    let name = match measure.aggregate {
        Aggregate::Count => "count",
        Aggregate::Sum => "sum",
        Aggregate::Min => "min",
        Aggregate::Max => "max",
        Aggregate::Avg => "avg",
        Aggregate::Uniq => "uniqExact",
        // The level keeps its decimal point, as in `1.0`, since it is part of a stored column's type.
        Aggregate::Quantile(level) => return ("quantileExactInclusive", format!("({level:?})")),
    };
    (name, String::new())
}

/// The type of what a node adds to a measure. It does not depend on the lake.
pub(crate) fn argument_type(measure: &Measure, ontology: &Ontology) -> String {
    // A sum is far wider than its values, so that it never wraps around.
    let is_wide = measure.aggregate == Aggregate::Sum && !ontology.is_in_first_format;
    let data_type = match (measure.aggregate, measure.kind) {
        (Aggregate::Count, _) => "UInt8".into(),
        (Aggregate::Uniq, _) => "UInt128".into(),
        (_, PropertyKind::Int64) if is_wide => "Int128".into(),
        (_, PropertyKind::Decimal) if is_wide => format!("Decimal(76, {})", measure.scale.0),
        (_, kind) => kind.data_type(measure.scale),
    };
    format!("Nullable({data_type})")
}

/// The number that a `state` comes to.
fn finished(measure: &Measure, state: &str) -> String {
    let number = format!("finalizeAggregation({state})");
    let Aggregate::Quantile(level) = measure.aggregate else { return number };
    // The server interpolates by `low + (high - low) * share`, which is NaN beside an infinity, where
    // the answer is `low`. After its flag for NULL, the state is laid out like that of `groupArray`.
    let bytes =
        format!(r"if(ifNull(isNaN({number}), false), substring(CAST({state}, 'String'), 2), '\0')");
    let values =
        format!("finalizeAggregation(CAST({bytes}, 'AggregateFunction(groupArray, Float64)'))");
    let at = format!("toUInt64({level:?} * greatest(length({values}) - 1, 0) + 1)");
    format!("if(notEmpty({values}), arraySort({values})[{at}], {number})")
}
