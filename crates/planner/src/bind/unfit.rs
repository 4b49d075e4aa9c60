//! Notes in the ledger which of a row's values do not fit, a bit for each property and mapping. A
//! batch can then say by how much it changes their counts.

use std::collections::BTreeMap;

use super::{Definition, Output, convert};
use crate::emit::batch::stage;
use crate::schema::Column;
use sql::Select;

const BITS: usize = 64;

/// Each property and mapping by its name, with the condition under which a row's value is lost.
/// The ontology alone decides the names, so a bit keeps its meaning when a lake column changes its type.
#[derive(Debug, Clone, Default)]
pub(crate) struct Losses(BTreeMap<String, Option<String>>);

impl Losses {
    pub fn add(&mut self, name: String, lost: Option<String>) {
        let known = self.0.entry(name).or_default();
        *known = convert::any(known.take().into_iter().chain(lost));
    }

    /// The columns that hold the bits.
    pub(super) fn outputs(&self) -> Vec<Output> {
        let conditions: Vec<_> = self.0.values().collect();
        let outputs = conditions.chunks(BITS).zip(0..).map(|(conditions, number)| {
            let bits = conditions.iter().zip(0..).filter_map(|(lost, bit): (_, u32)| {
                Some(format!("if({}, {}, 0)", lost.as_ref()?, 1_u64 << bit))
            });
            let bits = bits.reduce(|all, next| format!("{all} + {next}")).unwrap_or("0".into());
            let column = Column::new(column(number), "UInt64");
            Output { column, sql: format!("toUInt64({bits})"), is_remembered: true }
        });
        outputs.collect()
    }

    /// For each `name`, the sum of `weight` over the `rows` whose value for it does not fit.
    fn count(&self, rows: Select, weight: &str) -> Option<String> {
        let words = (0..self.0.len().div_ceil(BITS)).map(|number| {
            let (column, first) = (column(number), number * BITS + 1);
            format!("arrayMap(_og_bit -> _og_bit + {first}, bitPositionsToArray({column}))")
        });
        let names = sql::list(self.0.keys().map(sql::text));
        let counts = (rows.filter("_og_applied"))
            .named(format!("arrayJoin(arrayConcat({}))", sql::list(words)), "_og_position")
            .named(format!("toInt64(sum({weight}))"), "_og_rows")
            .then("GROUP BY _og_position");
        let named =
            Select::from(sql::nested(counts)).named(format!("[{names}][_og_position]"), "name");
        (!self.0.is_empty()).then(|| named.named("_og_rows", "rows").to_string())
    }
}

pub(crate) fn column(number: usize) -> String {
    format!("_og_unfit_{number}")
}

impl Definition {
    /// Whether the types of the lake's columns allow a value that does not fit.
    pub fn can_lose_values(&self) -> bool {
        self.losses.0.values().any(Option::is_some)
    }

    /// Each `name` of a property or a mapping, and the `rows` of the ledger whose value does not fit it.
    pub fn count_unfit(&self) -> Option<String> {
        let ledger = Select::from(format!("{} FINAL", self.own_table("ledger")));
        self.losses.count(ledger.filter("NOT _deleted"), "1")
    }

    /// The same for what `{batch}` adds to those, or takes away.
    pub fn count_unfit_of_batch(&self) -> Option<String> {
        self.losses.count(stage::staged(self, &["old", "new"]), "if(_og_side = 'old', -1, 1)")
    }
}
