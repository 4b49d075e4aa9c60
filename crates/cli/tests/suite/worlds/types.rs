//! The types of a world's keys and values.

use crate::rig::Random;
use crate::values::{rules, samples};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum KeyType {
    Int64,
    Int16,
    UInt64,
    Text,
    Uuid,
    Padded,
    Address,
    Time,
    Day,
    Decimal,
    Wide,
}

impl KeyType {
    pub fn data_type(self) -> &'static str {
        match self {
            Self::Int64 => "Int64",
            Self::Int16 => "Int16",
            Self::UInt64 => "UInt64",
            Self::Text => "String",
            Self::Uuid => "UUID",
            Self::Padded => "FixedString(4)",
            Self::Address => "IPv6",
            Self::Time => "DateTime64(3, 'Asia/Tokyo')",
            Self::Day => "Date",
            Self::Decimal => "Decimal(9, 2)",
            Self::Wide => "Int128",
        }
    }

    /// Of the columns that refer to it.
    pub fn reference_type(self) -> &'static str {
        match self {
            Self::Padded | Self::Address | Self::Wide => "String",
            Self::Time => "DateTime('Asia/Tokyo')",
            Self::Day => "Date32",
            Self::Decimal => "Decimal(18, 4)",
            _ => self.data_type(),
        }
    }

    pub fn literal(self, number: i64) -> String {
        match self {
            Self::Int64 | Self::Int16 => (number - 2).to_string(),
            Self::UInt64 => (i64::MAX as u64 - 2 + number as u64).to_string(),
            Self::Text | Self::Padded => format!("'k{number}'"),
            Self::Address => format!("'2001:DB8:0::{number}'"),
            Self::Time => format!("'2026-01-01 00:00:{number:02}'"),
            Self::Day => format!("'2026-01-{:02}'", number + 1),
            Self::Decimal => format!("'{number}.50'"),
            Self::Wide => format!("'-1{number:021}'"),
            Self::Uuid => format!("'00000000-0000-4000-8000-{number:012}'"),
        }
    }

    /// The graph's id for a key in this column.
    pub fn id(self, column: &str) -> String {
        match self {
            Self::Int64 | Self::Int16 | Self::UInt64 => format!("toInt64({column})"),
            _ => {
                let zone = if self == Self::Time { ", 'UTC'" } else { "" };
                let key = format!("CAST({column}, $$Nullable({})$$)", self.data_type());
                format!("toInt64(sipHash64(toString({key}{zone})))")
            }
        }
    }
}

/// An item's property `value`: an entry of the table of conversions.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Conversion {
    /// Its place among [`samples::columns`].
    column: usize,
    pub kind: &'static str,
}

impl Conversion {
    pub fn draw(random: &mut Random) -> Self {
        let columns = samples::columns();
        // Text and dynamic values have the most ways not to fit.
        let wordy: Vec<_> = (0..columns.len())
            .filter(|at| {
                columns[*at].converts_to.contains("float64 decimal boolean date timestamp uuid")
            })
            .collect();
        let column = if random.percent(40) {
            random.pick(&wordy)
        } else {
            random.below(columns.len() as i64) as usize
        };
        let kinds: Vec<_> =
            rules::KINDS.into_iter().filter(|it| rules::is_allowed(&columns[column], it)).collect();
        Self { column, kind: random.pick(&kinds) }
    }

    pub fn data_type(self) -> &'static str {
        self.sample(0).0.data_type
    }

    /// SQL for the value with this [number](super::table::Table::value_number).
    pub fn literal(self, number: u64) -> String {
        let (column, sample) = self.sample(number);
        column.value(&sample)
    }

    pub fn outcome(self, number: u64) -> rules::Outcome {
        let (column, sample) = self.sample(number);
        rules::convert(&column, &sample, self.kind)
    }

    fn sample(self, number: u64) -> (samples::Column, samples::Sample) {
        let column = samples::columns().swap_remove(self.column);
        // A stride, so that a few rows reach all parts of a long list.
        let sample = column.samples[number as usize * 13 % column.samples.len()].clone();
        (column, sample)
    }
}
