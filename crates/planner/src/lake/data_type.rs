//! ClickHouse's types, sorted into the classes that convert alike.

use std::fmt;

use crate::sql;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DataType {
    text: String,
    /// Without `Nullable` and `LowCardinality`.
    bare: String,
    pub nullable: bool,
    pub class: Class,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Class {
    Integer,
    /// More than 64 bits.
    WideInteger,
    Float,
    Decimal,
    Bool,
    Text,
    /// Has a text form that `toString` gives, such as an `Enum8` or a `FixedString`.
    Printable,
    Date,
    Time {
        precision: u8,
    },
    Uuid,
    Array(Box<DataType>),
    /// Members by name, or by position from 1.
    Tuple(Vec<(String, DataType)>),
    /// The type of a bare `NULL`.
    Nothing,
    Other,
}

impl DataType {
    pub fn parse(text: &str) -> Self {
        let text = text.trim();
        let (head, rest) = text.split_once('(').unwrap_or((text, ""));
        let arguments = sql::split_list(rest);
        let last = || Self::parse(arguments.last().unwrap_or(&""));
        let class = match head {
            "Nullable" => return Self { text: text.into(), nullable: true, ..last() },
            "LowCardinality" | "SimpleAggregateFunction" => {
                return Self { text: text.into(), ..last() };
            }
            "Int128" | "Int256" | "UInt128" | "UInt256" => Class::WideInteger,
            "Int8" | "Int16" | "Int32" | "Int64" => Class::Integer,
            "UInt8" | "UInt16" | "UInt32" | "UInt64" => Class::Integer,
            "Float32" | "Float64" | "BFloat16" => Class::Float,
            "Bool" => Class::Bool,
            "String" => Class::Text,
            "FixedString" | "Enum8" | "Enum16" | "IPv4" | "IPv6" => Class::Printable,
            "Date" | "Date32" => Class::Date,
            "DateTime" => Class::Time { precision: 0 },
            "DateTime64" => Class::Time {
                precision: arguments.first().and_then(|digits| digits.parse().ok()).unwrap_or(3),
            },
            "UUID" => Class::Uuid,
            "Array" => Class::Array(Box::new(last())),
            "Tuple" => Class::Tuple(arguments.iter().zip(1..).map(member).collect()),
            "Nothing" => Class::Nothing,
            _ if head.starts_with("Decimal") => Class::Decimal,
            _ => Class::Other,
        };
        Self { text: text.into(), bare: text.into(), nullable: false, class }
    }

    pub(crate) fn bare(&self) -> Self {
        Self::parse(&self.bare)
    }

    /// The type that can also say "no row". Arrays, tuples and maps cannot, and stay as they are.
    pub(crate) fn or_null(&self) -> Self {
        match self.class {
            Class::Array(_) | Class::Tuple(_) | Class::Other => self.bare(),
            _ => Self::parse(&format!("Nullable({})", self.bare)),
        }
    }
}

fn member((text, position): (&&str, usize)) -> (String, DataType) {
    let split = match text.strip_prefix('`') {
        Some(rest) => rest.find("` ").map(|end| text.split_at(end + 2)),
        None => text.split_once(char::is_whitespace).filter(|(name, _)| !name.contains('(')),
    };
    match split {
        Some((name, data_type)) => (sql::unquote(name), DataType::parse(data_type)),
        None => (position.to_string(), DataType::parse(text)),
    }
}

impl fmt::Display for DataType {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text.fmt(formatter)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wrappers_are_seen_through() {
        let text = DataType::parse("LowCardinality(Nullable(String))");
        assert_eq!((text.nullable, &text.class), (true, &Class::Text));
        assert_eq!(text.or_null().to_string(), "Nullable(String)");
        assert_eq!(DataType::parse("DateTime64(9, 'UTC')").class, Class::Time { precision: 9 });
    }

    #[test]
    fn a_tuple_knows_its_members() {
        let Class::Tuple(members) = DataType::parse("Tuple(`a b` Int8, c Decimal(9, 2))").class
        else {
            panic!("not a tuple");
        };
        let members: Vec<_> = members.iter().map(|(name, it)| format!("{name}: {it}")).collect();
        assert_eq!(members, ["a b: Int8", "c: Decimal(9, 2)"]);
    }
}
