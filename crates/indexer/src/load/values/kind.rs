//! As much of a ClickHouse type as checking a value needs.

use std::ops::RangeInclusive;

use super::moment::Day;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Kind {
    Text,
    Bool,
    Integer(RangeInclusive<i128>),
    Float,
    Decimal {
        whole: usize,
        fraction: usize,
    },
    Time(TimeKind),
    Array(Box<Kind>),
    /// Left to ClickHouse.
    Other,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TimeKind {
    pub days: RangeInclusive<Day>,
    /// The digits after the second. A date has none.
    pub precision: Option<usize>,
}

pub const WIDEST_DAYS: RangeInclusive<Day> = (1900, 1, 1)..=(2299, 12, 31);
pub const NANOSECOND_DAYS: RangeInclusive<Day> = (1900, 1, 1)..=(2262, 4, 10);

impl Kind {
    pub fn of(type_name: &str) -> Self {
        let (name, inner) = type_name.split_once('(').unwrap_or((type_name, ""));
        let inner = inner.strip_suffix(')').unwrap_or(inner);
        let mut numbers =
            inner.split(',').map(|number| number.trim().parse::<usize>().unwrap_or(0));
        let mut number = || numbers.next().unwrap_or(0);
        let time = |days, precision| Self::Time(TimeKind { days, precision });
        match name {
            "Nullable" | "LowCardinality" => Self::of(inner),
            "Array" => Self::Array(Box::new(Self::of(inner))),
            "String" | "FixedString" => Self::Text,
            "Bool" => Self::Bool,
            "Float32" | "Float64" => Self::Float,
            "Decimal" => {
                let (precision, fraction) = (number(), number());
                Self::Decimal { whole: precision.saturating_sub(fraction), fraction }
            }
            "Date" => time((1970, 1, 1)..=(2149, 6, 6), None),
            "Date32" => time(WIDEST_DAYS, None),
            "DateTime" => time((1970, 1, 1)..=(2106, 2, 6), Some(0)),
            "DateTime64" => match number() {
                9 => time(NANOSECOND_DAYS, Some(9)),
                precision => time(WIDEST_DAYS, Some(precision)),
            },
            _ => match name.split_once("Int").map(|(sign, bits)| (sign, bits.parse::<u32>())) {
                Some(("U", Ok(bits @ 8..=64))) => Self::Integer(0..=(1 << bits) - 1),
                Some(("", Ok(bits @ 8..=64))) => {
                    Self::Integer(-(1 << (bits - 1))..=(1 << (bits - 1)) - 1)
                }
                _ => Self::Other,
            },
        }
    }
}
