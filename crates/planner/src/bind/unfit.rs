//! Notes in the ledger which of a row's values do not fit, a bit for each property and mapping. A
//! batch can then say by how much it changes their counts.

use std::collections::BTreeMap;

use super::Output;
use crate::convert;
use crate::schema::Column;

/// How many bits one column holds.
pub(crate) const BITS: usize = 64;

/// Each property and mapping by its name, with the condition under which a row's value is lost.
/// The ontology alone decides the names, so a bit keeps its meaning when a lake column changes its type.
#[derive(Debug, Clone, Default)]
pub(crate) struct UnfitValues(BTreeMap<String, Option<String>>);

impl UnfitValues {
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

    /// In the order of their bits.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &String> {
        self.0.keys()
    }

    /// Each name with its condition, in the same order.
    pub fn conditions(&self) -> impl Iterator<Item = (&str, Option<&String>)> {
        self.0.iter().map(|(name, lost)| (name.as_str(), lost.as_ref()))
    }

    /// Whether a row of the ledger or the stage has one.
    pub fn is_in_row(&self) -> String {
        let tests = (0..self.0.len().div_ceil(BITS)).map(|it| format!("{} != 0", column(it)));
        let any = tests.reduce(|all, it| format!("{all} OR {it}"));
        format!("({})", any.as_deref().unwrap_or("false"))
    }

    pub(super) fn is_possible(&self) -> bool {
        self.0.values().any(Option::is_some)
    }
}

pub(crate) fn column(number: usize) -> String {
    format!("_og_unfit_{number}")
}
