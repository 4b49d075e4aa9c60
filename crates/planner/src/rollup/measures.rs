//! The aggregate function behind each measure. All are exact: the state of a sketch depends on the
//! order of its rows, so a refresh and a rebuild could disagree.

use ontograph_ontology::{Aggregate, Measure};

use crate::sql;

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

/// It is fixed, so that the table follows from the ontology alone.
pub(super) fn argument_type(measure: &Measure) -> String {
    let data_type = match measure.aggregate {
        Aggregate::Count => "UInt8",
        Aggregate::Uniq => "UInt128",
        _ => measure.kind.data_type(),
    };
    format!("Nullable({data_type})")
}

/// What a node adds to the measure. NULL adds nothing.
pub(super) fn argument(measure: &Measure) -> String {
    let value = format!("({})", measure.value.text());
    let value = match measure.aggregate {
        Aggregate::Count => format!("if(isNull({value}), NULL, 1)"),
        Aggregate::Uniq => {
            format!("if(isNull({value}), NULL, reinterpretAsUInt128(sipHash128(tuple({value}))))")
        }
        _ => value,
    };
    format!("CAST({value}, {})", sql::text(argument_type(measure)))
}

pub(super) fn state_type(measure: &Measure) -> String {
    let (name, parameters) = function(measure);
    format!("AggregateFunction({name}{parameters}, {})", argument_type(measure))
}

pub(super) fn state(measure: &Measure, argument: &str) -> String {
    let (name, parameters) = function(measure);
    format!("{name}State{parameters}({argument})")
}
