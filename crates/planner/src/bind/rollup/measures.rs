//! What each node adds to a measure.

use std::collections::BTreeMap;

use ontograph_ontology::{Aggregate, Measure, Ontology, PropertyKind};

use crate::bind::catalog::Catalog;
use crate::convert::{self, Value, Wanted};
use crate::lake::{Class, DataType};
use crate::problem::Problem;
use crate::schema::Table;
use crate::schema::rollup::{argument_type, function};

/// What a node adds to a measure. NULL adds nothing.
#[derive(Debug, Clone)]
pub(crate) struct Argument {
    pub sql: String,
    pub data_type: String,
}

impl Argument {
    /// As far as it can be told without the value's type.
    pub fn new(measure: &Measure, ontology: &Ontology) -> Self {
        let mut argument = Self { sql: String::new(), data_type: argument_type(measure, ontology) };
        argument.set_value(measure, &format!("({})", measure.value.text()));
        argument
    }

    fn set_value(&mut self, measure: &Measure, value: &str) {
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
        self.sql = sql::cast(value, &self.data_type);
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
                // The refresh will fail too, and with a better message.
                Err(_) => return Ok(()),
            },
        };
        let written = at.with(text.to_owned());
        let value = Value::new(sql, data_type, node, written);
        let Measure { kind, scale, .. } = *measure;
        let summand = convert::summand(&value).filter(|_| kind == PropertyKind::Int64);
        let converted = match (measure.aggregate, summand) {
            (Aggregate::Uniq, _) => comparable(&value.sql, &value.data_type),
            (Aggregate::Sum, Some(summand)) => summand,
            _ => {
                let wanted = Wanted { kind, scale, labels: &BTreeMap::new(), format: None };
                convert::scalar(&value, wanted)?.unless_ambiguous("true")
            }
        };
        self.set_value(measure, &converted);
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

pub(crate) fn state(measure: &Measure, argument: &str) -> String {
    let (name, parameters) = function(measure);
    format!("{name}State{parameters}({argument})")
}
