//! A ClickHouse type, in as much detail as is needed to check a value.

use std::ops::RangeInclusive;

use chrono::NaiveDate;

use super::brackets::split;
use super::float::Width;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Kind {
    Text,
    Bool,
    Integer(Bounds),
    Float(Width),
    Decimal {
        whole: usize,
        fraction: usize,
    },
    Time(TimeKind),
    Array(Box<Kind>),
    Map(Box<[Kind; 2]>),
    /// Its members, each with its name if it has one.
    Tuple(Vec<(Option<String>, Kind)>),
    Loose(Loose),
    /// Left to ClickHouse.
    Other,
}

/// The types that the server may pick from. If both lists are empty, a number gets 64 bits.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Loose {
    /// The paths of a `JSON` that have a type of their own.
    pub paths: Vec<(String, Kind)>,
    /// The types that a value may be given.
    pub choices: Vec<Kind>,
}

/// As digits, since no integer of Rust's holds 256 bits.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Bounds {
    pub least: String,
    pub greatest: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TimeKind {
    pub days: RangeInclusive<NaiveDate>,
    /// The digits after the second. A date has none.
    pub precision: Option<usize>,
}

pub const WIDEST_DAYS: RangeInclusive<NaiveDate> = day(1900, 1, 1)..=day(2299, 12, 31);
pub const NANOSECOND_DAYS: RangeInclusive<NaiveDate> = day(1900, 1, 1)..=day(2262, 4, 10);

const fn day(year: i32, month: u32, day: u32) -> NaiveDate {
    match NaiveDate::from_ymd_opt(year, month, day) {
        Some(day) => day,
        None => NaiveDate::MIN,
    }
}

impl Kind {
    pub fn of(type_name: &str) -> Self {
        let (name, inner) = head_and_arguments(bare_type(type_name));
        let mut arguments = split(inner, b',');
        let mut numbers = split(inner, b',').map(|number| number.parse::<usize>().unwrap_or(0));
        let mut number = || numbers.next().unwrap_or(0);
        let time = |days, precision| Self::Time(TimeKind { days, precision });
        match name {
            "Array" => Self::Array(Box::new(Self::of(inner))),
            "Map" => {
                Self::Map(Box::new([(); 2].map(|()| Self::of(arguments.next().unwrap_or("")))))
            }
            "Tuple" => Self::Tuple(arguments.map(member).collect()),
            "String" | "FixedString" => Self::Text,
            "JSON" | "Dynamic" => {
                let typed = arguments.filter(|it| !it.starts_with("SKIP "));
                let paths = typed.map(member).filter_map(|(path, kind)| Some((path?, kind)));
                Self::Loose(Loose { paths: paths.collect(), choices: Vec::new() })
            }
            "Variant" => {
                Self::Loose(Loose { choices: arguments.map(Self::of).collect(), paths: Vec::new() })
            }
            "Point" | "Ring" | "Polygon" | "MultiPolygon" | "LineString" | "MultiLineString" => {
                Self::Loose(Loose { choices: vec![Self::Float(Width::Double)], paths: Vec::new() })
            }
            "Bool" => Self::Bool,
            "BFloat16" => Self::Float(Width::Brain),
            "Float32" => Self::Float(Width::Single),
            "Float64" => Self::Float(Width::Double),
            "Decimal" => {
                let (precision, fraction) = (number(), number());
                Self::Decimal { whole: precision.saturating_sub(fraction), fraction }
            }
            "Date" => time(day(1970, 1, 1)..=day(2149, 6, 6), None),
            "Date32" => time(WIDEST_DAYS, None),
            "DateTime" => time(day(1970, 1, 1)..=day(2106, 2, 6), Some(0)),
            "DateTime64" => match number() {
                9 => time(NANOSECOND_DAYS, Some(9)),
                precision => time(WIDEST_DAYS, Some(precision)),
            },
            _ => Bounds::of(name).map_or(Self::Other, Self::Integer),
        }
    }

    /// The kind of the values inside any arrays.
    pub fn innermost(&self) -> &Self {
        match self {
            Self::Array(element) => element.innermost(),
            other => other,
        }
    }

    pub fn is_nested(&self) -> bool {
        matches!(self, Self::Array(_) | Self::Map(_) | Self::Tuple(_))
    }
}

impl Bounds {
    fn of(type_name: &str) -> Option<Self> {
        let (least, greatest) = match type_name {
            "Int256" => (
                "-57896044618658097711785492504343953926634992332820282019728792003956564819968"
                    .into(),
                "57896044618658097711785492504343953926634992332820282019728792003956564819967"
                    .into(),
            ),
            "UInt256" => (
                "0".into(),
                "115792089237316195423570985008687907853269984665640564039457584007913129639935"
                    .into(),
            ),
            _ => {
                let (sign, bits) = type_name.split_once("Int")?;
                let spare = 128 - bits.parse().ok().filter(|bits| (8..=128_u32).contains(bits))?;
                match sign {
                    "" => ((i128::MIN >> spare).to_string(), (i128::MAX >> spare).to_string()),
                    "U" => ("0".into(), (u128::MAX >> spare).to_string()),
                    _ => return None,
                }
            }
        };
        Some(Self { least, greatest })
    }

    /// `integer` must have no leading zeros.
    pub fn contain(&self, integer: &str) -> bool {
        let bound = if integer.starts_with('-') { &self.least } else { &self.greatest };
        (integer.len(), integer) <= (bound.len(), bound)
    }
}

/// The type without wrappers such as `Nullable`, which do not change its values.
pub fn bare_type(type_name: &str) -> &str {
    match head_and_arguments(type_name) {
        ("Nullable" | "LowCardinality" | "SimpleAggregateFunction", inner) => {
            bare_type(split(inner, b',').last().unwrap_or(""))
        }
        _ => type_name,
    }
}

pub fn head_and_arguments(type_name: &str) -> (&str, &str) {
    let (name, inner) = type_name.split_once('(').unwrap_or((type_name, ""));
    (name, inner.strip_suffix(')').unwrap_or(inner))
}

fn member(text: &str) -> (Option<String>, Kind) {
    let mut words = split(text, b' ');
    match (words.next().unwrap_or(""), words.next()) {
        (name, Some(type_name)) => (Some(sql::unquote(name)), Kind::of(type_name)),
        (type_name, None) => (None, Kind::of(type_name)),
    }
}
