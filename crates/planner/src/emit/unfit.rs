//! Counts the values that do not fit their properties and mappings.

use sql::Select;

use super::batch::stage;
use crate::bind::Definition;
use crate::bind::unfit::{BITS, column};
use crate::names::layout::Own;

/// Each `name` of a property or a mapping, and the `rows` of the ledger whose value does not fit it.
pub fn in_ledger(definition: &Definition) -> Option<Select> {
    let table = definition.own_table(Own::Ledger);
    // Mostly there are none, which the server sees far sooner without `FINAL`.
    let any = Select::from(&table).item("count()").filter(definition.unfit.is_in_row());
    let ledger = Select::from_final(table).filter(format!("{} > 0", sql::nested(any)));
    count(definition, ledger.filter("NOT _deleted"), "1")
}

/// The same for what `{batch}` adds to those, or takes away.
pub fn in_batch(definition: &Definition) -> Option<Select> {
    count(definition, stage::staged(definition, &["old", "new"]), "if(_og_side = 'old', -1, 1)")
}

/// For each `name`, the sum of `weight` over the `rows` whose value for it does not fit.
fn count(definition: &Definition, rows: Select, weight: &str) -> Option<Select> {
    let names = definition.unfit.names();
    let count = names.len();
    let positions = (0..count.div_ceil(BITS)).map(|number| {
        let (column, first) = (column(number), number * BITS + 1);
        format!("arrayMap(_og_bit -> _og_bit + {first}, bitPositionsToArray({column}))")
    });
    let sums = (rows.filter("_og_applied"))
        .named(format!("arrayJoin(arrayConcat({}))", sql::list(positions)), "_og_position")
        .named(format!("toInt64(sum({weight}))"), "_og_rows")
        .group_by(["_og_position"]);
    let name = format!("[{}][_og_position]", sql::list(names.map(sql::text)));
    (count > 0).then(|| Select::from(sums).named(name, "name").named("_og_rows", "rows"))
}
