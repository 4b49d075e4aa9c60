//! The aggregate function behind each measure. All are exact: the state of a sketch depends on the
//! order of its rows, so a refresh and a rebuild could disagree.

use std::collections::BTreeMap;

use ontograph_ontology::{Aggregate, Measure, Ontology, PropertyKind};

use crate::bind::convert;
use crate::bind::convert::Target;
use crate::bind::{Catalog, Value};
use crate::lake::{Class, DataType};
use crate::problem::Problem;
use crate::schema::Table;

/// Its name, and its parameters between parentheses.
fn function(measure: &Measure) -> (&'static str, String) {
    let name = match measure.aggregate {
        Aggregate::Count => "count",
        Aggregate::Sum => "sum",
        Aggregate::Min => "min",
        Aggregate::Max => "max",
        Aggregate::Avg => "avg",
        Aggregate::Uniq => "uniqExact",
        Aggregate::Quantile(level) => return ("quantileExactInclusive", format!("({level:?})")),
    };
    (name, String::new())
}

/// What a node adds to a measure. NULL adds nothing.
#[derive(Debug, Clone)]
pub(crate) struct Argument {
    pub sql: String,
    /// It is fixed, so that the table follows from the ontology alone.
    pub data_type: String,
}

impl Argument {
    /// As far as it can be told without the value's type.
    pub fn new(measure: &Measure, ontology: &Ontology) -> Self {
        // A sum is far wider than its values, so that it never wraps around.
        let is_wide = measure.aggregate == Aggregate::Sum && !ontology.is_in_first_format;
        let data_type = match (measure.aggregate, measure.kind) {
            (Aggregate::Count, _) => "UInt8".into(),
            (Aggregate::Uniq, _) => "UInt128".into(),
            (_, PropertyKind::Int64) if is_wide => "Int128".into(),
            (_, PropertyKind::Decimal) if is_wide => format!("Decimal(76, {})", measure.scale.0),
            (_, kind) => kind.data_type(measure.scale),
        };
        let mut argument = Self { sql: String::new(), data_type: format!("Nullable({data_type})") };
        argument.take(measure, &format!("({})", measure.value.text()));
        argument
    }

    fn take(&mut self, measure: &Measure, value: &str) {
        let value = match measure.aggregate {
            Aggregate::Count => format!("if(isNull({value}), NULL, 1)"),
            Aggregate::Uniq => {
                format!(
                    "if(isNull({value}), NULL, reinterpretAsUInt128(sipHash128(tuple({value}))))"
                )
            }
            // Which of a NaN and a number, or of 0 and -0, is the lesser would depend on their order.
            Aggregate::Min | Aggregate::Max if measure.kind == PropertyKind::Float64 => {
                format!("if(isNaN({value}), NULL, {value} + 0.)")
            }
            _ => value.to_owned(),
        };
        self.sql = format!("CAST({value}, {})", sql::text(&self.data_type));
    }

    pub fn convert(
        &mut self,
        measure: &Measure,
        node: &str,
        nodes: &Table,
        catalog: &Catalog<'_>,
    ) -> Result<(), Problem> {
        let (text, at) = (measure.value.text(), &measure.location);
        let (sql, columns) = (format!("({text})"), nodes.columns.iter());
        let data_type = match nodes.column(&sql::unquote(text)) {
            _ if measure.aggregate == Aggregate::Count => return Ok(()),
            Some(column) => DataType::parse(&column.data_type),
            None => match catalog.type_of(
                &sql,
                columns.map(|it| (it.name.clone(), &it.data_type)),
                node,
                at,
            ) {
                Ok(data_type) => data_type.clone(),
                // Its own statement says best what is wrong with it.
                Err(_) => return Ok(()),
            },
        };
        let written = at.with(text.to_owned());
        let value = Value { sql, data_type, table: node.to_owned(), written, present: None };
        let Measure { kind, scale, .. } = *measure;
        let summand = convert::summand(&value).filter(|_| kind == PropertyKind::Int64);
        let converted = match (measure.aggregate, summand) {
            (Aggregate::Uniq, _) => comparable(&value.sql, &value.data_type),
            (Aggregate::Sum, Some(summand)) => summand,
            _ => {
                let target = Target { kind, scale, labels: &BTreeMap::new(), format: None };
                convert::scalar(&value, target)?.unless_ambiguous("true")
            }
        };
        self.take(measure, &converted);
        Ok(())
    }
}

/// The value with the same bits for floats that are equal. `GROUP BY` and hashes tell 0 from -0 and
/// one NaN from another, but a sorting key does not.
pub(crate) fn comparable(value: &str, data_type: &DataType) -> String {
    let one = |x: &str| format!("if(isNaN({x}), nan, {x} + 0.)");
    match &data_type.class {
        Class::Float => one(value),
        Class::Array(element) if element.class == Class::Float => {
            format!("arrayMap(_og_item -> {}, {value})", one("_og_item"))
        }
        _ => value.to_owned(),
    }
}

pub(crate) fn state_type(measure: &Measure, argument: &Argument) -> String {
    let (name, parameters) = function(measure);
    format!("AggregateFunction({name}{parameters}, {})", argument.data_type)
}

/// The number that a `state` comes to.
pub(crate) fn finished(measure: &Measure, state: &str) -> String {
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

pub(crate) fn state(measure: &Measure, argument: &str) -> String {
    let (name, parameters) = function(measure);
    format!("{name}State{parameters}({argument})")
}
