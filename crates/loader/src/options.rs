//! How to read the files. An option that is `None` is detected from each file.

use std::str::FromStr;

#[derive(Debug, Clone, Default)]
pub struct Options {
    /// The files' rows take the place of the tables' rows.
    pub replace: bool,
    /// Leave out the columns that a table lacks.
    pub ignore_unknown_columns: bool,
    /// Let a float round, and a time lose its last digits, where the column is too narrow.
    pub allow_rounding: bool,
    /// The default is UTF-8. A byte-order mark overrules it.
    pub encoding: Option<Encoding>,
    pub delimiter: Option<char>,
    /// The line of the column names, from 1.
    pub header_line: Option<u64>,
    /// Whether `\t`, `\n` and `\\` in a tab-separated file are escapes.
    pub escapes: Option<bool>,
    pub decimal: Option<DecimalMark>,
    pub date_order: Option<DateOrder>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DecimalMark {
    Point,
    Comma,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
}

#[derive(Debug, Clone, Copy)]
pub struct Encoding(pub(super) &'static encoding_rs::Encoding);

impl FromStr for DecimalMark {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "point" | "." => Ok(Self::Point),
            "comma" | "," => Ok(Self::Comma),
            _ => Err("write `point` or `comma`"),
        }
    }
}

impl FromStr for DateOrder {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "dmy" => Ok(Self::DayFirst),
            "mdy" => Ok(Self::MonthFirst),
            _ => Err("write `dmy` or `mdy`"),
        }
    }
}

impl FromStr for Encoding {
    type Err = &'static str;

    fn from_str(label: &str) -> Result<Self, Self::Err> {
        encoding_rs::Encoding::for_label_no_replacement(label.as_bytes())
            .map(Self)
            .ok_or("write a name such as utf-8, utf-16le, windows-1252 or shift_jis")
    }
}

/// Reads [`Options::delimiter`] as a user writes it.
pub fn delimiter(text: &str) -> Result<char, &'static str> {
    match text {
        "tab" | r"\t" => Some('\t'),
        _ => text.parse().ok().filter(|c| !['"', ' ', '\n', '\r'].contains(c)),
    }
    .ok_or("write one character other than a quote or a space, or `tab`")
}
