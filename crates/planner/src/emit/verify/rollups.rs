//! Compares a rollup with a direct aggregation of its nodes.

use ontograph_ontology::{Measure, PropertyKind};
use sql::{Select, union};

use super::EXAMPLES;
use crate::bind::rollup::PlannedRollup;
use crate::emit::rollup::cells;

/// A sum of floats depends on their order.
const TOLERANCE: &str = "1e-9";

/// Each `state` with its `total` and some `examples`. A row is `pending` if its cell is invalid,
/// or will be once [`cells::invalidate_written`] has run with `marked` and `{since}`.
pub fn compare(rollup: &PlannedRollup, marked: &[(i128, i128)]) -> Select {
    let key = sql::list(rollup.key());
    let measures = &rollup.declared.measures;
    let finished = |states: Vec<String>| {
        let values = states.iter().map(|state| format!("finalizeAggregation({state})"));
        format!("tuple({}) AS _og_values", sql::list(values))
    };
    let sides = union([
        Select::from(cells::contributions(rollup, rollup.nodes.live_rows()))
            .items(rollup.key())
            .item(finished(cells::states(rollup).collect()))
            .named(true, "_og_is_expected")
            .group_by(rollup.key()),
        (rollup.table.live_rows().items(rollup.key()))
            .item(finished(measures.iter().map(|it| sql::name(&it.name)).collect()))
            .item(false),
    ]);
    let agrees: Vec<_> = measures.iter().zip(1..).map(|(it, at)| agrees(it, at)).collect();
    let listed = rollup.invalid.live_rows().items(rollup.cell());
    let invalid = union([listed.into(), cells::newly_invalid(rollup, marked)]);
    let state = format!(
        "multiIf(\n    _og_sides = 2 AND {}, 'equal',\n    {}, 'pending',\n    \
         _og_sides = 2, 'differing', _og_has_nodes, 'missing', 'extra'\n)",
        agrees.join(" AND "),
        sql::is_in(sql::tuple(rollup.cell()), invalid),
    );
    let compared = Select::from(sides)
        .items(rollup.key())
        .named("count()", "_og_sides")
        .named("max(_og_is_expected)", "_og_has_nodes")
        .named("anyIf(_og_values, _og_is_expected)", "_og_wanted")
        .named("anyIf(_og_values, NOT _og_is_expected)", "_og_found")
        .group_by(rollup.key());
    let example = format!(
        "toValidUTF8(concat(toString(tuple({key})), if(_og_sides = 2, \
         concat(' is ', toString(_og_found), ', not ', toString(_og_wanted)), '')))"
    );
    let states = Select::from(compared).named(state, "_og_state").named(example, "_og_example");
    Select::from(states)
        .named("_og_state", "state")
        .named("count()", "total")
        .named(format!("groupArraySorted({EXAMPLES})(_og_example)"), "examples")
        .filter("_og_state != 'equal'")
        .group_by(["_og_state"])
}

fn agrees(measure: &Measure, at: usize) -> String {
    let [wanted, found] = ["_og_wanted", "_og_found"].map(|values| format!("{values}.{at}"));
    // As text, NULL equals NULL and `nan` equals `nan`.
    let is_same = format!("toString(tuple({wanted})) = toString(tuple({found}))");
    match measure.kind {
        PropertyKind::Float64 => format!(
            "({is_same} OR ifNull(isFinite({wanted}) AND abs({wanted} - {found}) <= {TOLERANCE} * greatest(1, abs({wanted})), false))"
        ),
        _ => is_same,
    }
}
