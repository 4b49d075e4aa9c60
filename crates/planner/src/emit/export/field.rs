//! One exported column.

use ontograph_ontology::{Property, PropertyKind, Scale};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Field {
    pub name: String,
    pub kind: PropertyKind,
    pub list: bool,
    scale: Scale,
}

impl Field {
    pub(super) fn new(name: &str, kind: PropertyKind) -> Self {
        Self { name: name.into(), kind, list: false, scale: Scale::DEFAULT }
    }

    pub(super) fn of(property: &Property) -> Self {
        let Property { list, scale, kind, .. } = *property;
        Self { name: property.name.to_string(), kind, list, scale }
    }

    /// In the property's own type, whatever `storage` made of it.
    pub(super) fn typed(&self) -> String {
        format!("{} AS {}", self.each(typed), sql::name(&self.name))
    }

    /// As text, which no setting of an output format can round or reword.
    pub(super) fn text(&self) -> String {
        self.each(text)
    }

    fn each(&self, convert: fn(&Self, &str) -> String) -> String {
        let column = format!("_og_rows.{}", sql::name(&self.name));
        match self.list {
            true => format!("arrayMap(_og_item -> {}, {column})", convert(self, "_og_item")),
            false => convert(self, &column),
        }
    }
}

fn typed(field: &Field, value: &str) -> String {
    match field.kind {
        // One stray byte would make a reader refuse the whole column, or the whole file.
        PropertyKind::String | PropertyKind::Enum | PropertyKind::Json => {
            format!("toValidUTF8(toString({value}))")
        }
        PropertyKind::Uuid => format!("toString({value})"),
        PropertyKind::Int64 => format!("toInt64({value})"),
        PropertyKind::Float64 => format!("toFloat64({value})"),
        PropertyKind::Boolean => format!("toBool({value})"),
        PropertyKind::Date => format!("toDate32({value})"),
        PropertyKind::Timestamp => format!("toDateTime64({value}, 6, 'UTC')"),
        PropertyKind::Decimal => {
            let bits = if field.scale.precision() > 38 { 256 } else { 128 };
            format!("toDecimal{bits}({value}, {})", field.scale.0)
        }
    }
}

fn text(field: &Field, value: &str) -> String {
    let value = typed(field, value);
    match field.kind {
        PropertyKind::String | PropertyKind::Enum | PropertyKind::Uuid | PropertyKind::Json => {
            value
        }
        PropertyKind::Timestamp => format!("formatDateTime({value}, '%Y-%m-%dT%H:%i:%S.%fZ')"),
        // Java reads no other spelling of these, and Python reads this one too.
        PropertyKind::Float64 => format!(
            "multiIf(isNaN({value}), 'NaN', isInfinite({value}), \
             if({value} > 0, 'Infinity', '-Infinity'), toString({value}))"
        ),
        _ => format!("toString({value})"),
    }
}
