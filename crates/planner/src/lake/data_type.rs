//! ClickHouse's types, sorted into the classes that convert alike.

use std::fmt;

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
    /// A `Map`, a `JSON` or a geometry. It converts only to text.
    Structure,
    /// A `Dynamic` or a `Variant`: each value has a type of its own.
    Dynamic,
    /// The type of a bare `NULL`.
    Nothing,
    /// No conversion takes it.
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
            "Time" | "Time64" => Class::Printable,
            "Date" | "Date32" => Class::Date,
            "DateTime" => Class::Time { precision: 0 },
            "DateTime64" => Class::Time {
                precision: arguments.first().and_then(|digits| digits.parse().ok()).unwrap_or(3),
            },
            "UUID" => Class::Uuid,
            "Array" => Class::Array(Box::new(last())),
            "Tuple" => Class::Tuple(arguments.iter().zip(1..).map(member).collect()),
            "Map" | "JSON" | "Object" | "Nested" | "Point" | "Ring" | "Polygon" => Class::Structure,
            "MultiPolygon" | "LineString" | "MultiLineString" => Class::Structure,
            "Dynamic" | "Variant" => Class::Dynamic,
            "Nothing" => Class::Nothing,
            _ if head.starts_with("Decimal") => Class::Decimal,
            _ => Class::Other,
        };
        Self { text: text.into(), bare: text.into(), nullable: class == Class::Dynamic, class }
    }

    /// Its name without wrappers and arguments, such as `Enum8`.
    pub fn base_name(&self) -> &str {
        self.bare.split('(').next().unwrap_or_default()
    }

    fn arguments(&self) -> Vec<&str> {
        sql::split_list(self.bare.split_once('(').unwrap_or_default().1)
    }

    /// A decimal's digits: all of them, and those after the point.
    pub fn digits(&self) -> Option<(u8, u8)> {
        match self.arguments().as_slice() {
            [all, after] if self.class == Class::Decimal => {
                all.parse().ok().zip(after.parse().ok())
            }
            _ => None,
        }
    }

    /// A `FixedString`'s bytes.
    pub(crate) fn width(&self) -> Option<u64> {
        self.arguments().first().filter(|_| self.base_name() == "FixedString")?.parse().ok()
    }

    /// An enum's labels, as literals, and their numbers.
    pub(crate) fn labels(&self) -> Vec<(&str, &str)> {
        let entries = self.arguments().into_iter().filter(|_| self.base_name().starts_with("Enum"));
        entries.filter_map(|it| it.rsplit_once('=')).map(|(a, b)| (a.trim(), b.trim())).collect()
    }

    /// Whether it is, or has a member that is, of a type that no conversion takes.
    pub(crate) fn is_unknown(&self) -> bool {
        self.class == Class::Other || self.members().iter().any(|(_, it)| it.is_unknown())
    }

    /// Whether a value inside it has a type of its own, which older servers cannot hash.
    pub(crate) fn holds_dynamic(&self) -> bool {
        let is_so = |it: &Self| {
            it.class == Class::Dynamic || it.base_name() == "JSON" || it.holds_dynamic()
        };
        self.members().iter().any(|(_, it)| is_so(it))
    }

    /// The type in which each time inside it is shown in UTC. `None` if it has no time.
    pub(crate) fn in_utc(&self) -> Option<String> {
        let members = self.members();
        let changed: Vec<_> = members.iter().map(|(_, it)| it.in_utc()).collect();
        let bare = match self.class {
            Class::Time { precision } => format!("DateTime64({precision}, 'UTC')"),
            _ if changed.iter().all(Option::is_none) => return None,
            _ => {
                let types = members.iter().zip(changed);
                let types = sql::list(types.map(|((_, old), new)| new.unwrap_or(old.to_string())));
                match self.base_name() {
                    "Nested" => format!("Array(Tuple({types}))"),
                    base_name => format!("{base_name}({types})"),
                }
            }
        };
        Some(if self.nullable { format!("Nullable({bare})") } else { bare })
    }

    fn members(&self) -> Vec<(String, Self)> {
        match self.base_name() {
            "Array" | "Tuple" | "Map" | "Nested" => {
                self.arguments().iter().zip(1..).map(member).collect()
            }
            _ => Vec::new(),
        }
    }

    pub(crate) fn bare(&self) -> Self {
        Self::parse(&self.bare)
    }

    /// The type that can also say "no row". Arrays, tuples and maps cannot, and stay as they are.
    pub(crate) fn or_null(&self) -> Self {
        match self.class {
            Class::Array(_) | Class::Tuple(_) | Class::Structure => self.bare(),
            Class::Dynamic | Class::Other => self.bare(),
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
