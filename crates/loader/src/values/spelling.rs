//! `1,234` and `01/02/2024` have two readings. The other values of the file may tell which is
//! meant.

use super::moment::Moment;
use super::number::Number;
use crate::{DateOrder, DecimalMark};

/// A value under each of two conventions: point then comma, or day first then month first.
pub enum Readings<T> {
    Neither,
    Same(T),
    First(T),
    Second(T),
    Both(T, T),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Choice {
    First,
    Second,
}

/// The conventions that some value has proved.
#[derive(Debug, Clone, Copy, Default)]
pub struct Evidence {
    first: bool,
    second: bool,
}

/// How one column is read. `None` is undecided.
#[derive(Debug, Clone, Copy, Default)]
pub struct Spelling {
    pub decimal: Option<Choice>,
    pub date_order: Option<Choice>,
    pub allow_rounding: bool,
    /// The server would subtract the digits after the second from a time before 1970.
    pub refuses_early_fractions: bool,
}

impl Readings<Number> {
    pub fn of_number(text: &str) -> Self {
        let point = Number::parse(text, DecimalMark::Point);
        match text.contains(['.', ',']) {
            true => Self::new(point, Number::parse(text, DecimalMark::Comma)),
            false => point.map_or(Self::Neither, Self::Same),
        }
    }
}

impl Readings<Moment> {
    pub fn of_moment(text: &str) -> Self {
        let day_first = Moment::parse(text, DateOrder::DayFirst);
        let has_year_first = text.bytes().take(4).all(|byte| byte.is_ascii_digit());
        match has_year_first {
            true => day_first.map_or(Self::Neither, Self::Same),
            false => Self::new(day_first, Moment::parse(text, DateOrder::MonthFirst)),
        }
    }
}

impl<T: PartialEq> Readings<T> {
    fn new(first: Option<T>, second: Option<T>) -> Self {
        match (first, second) {
            (None, None) => Self::Neither,
            (Some(first), None) => Self::First(first),
            (None, Some(second)) => Self::Second(second),
            (Some(first), Some(second)) if first == second => Self::Same(first),
            (Some(first), Some(second)) => Self::Both(first, second),
        }
    }

    pub fn any(&self) -> Option<&T> {
        match self {
            Self::Neither => None,
            Self::Same(value) | Self::First(value) | Self::Second(value) | Self::Both(value, _) => {
                Some(value)
            }
        }
    }

    /// The value under `choice`. If there is not exactly one, the error holds the readings.
    pub fn choose(self, choice: Option<Choice>) -> Result<T, Self> {
        match (self, choice) {
            (Self::Same(value), _)
            | (Self::First(value), None | Some(Choice::First))
            | (Self::Second(value), None | Some(Choice::Second))
            | (Self::Both(value, _), Some(Choice::First))
            | (Self::Both(_, value), Some(Choice::Second)) => Ok(value),
            (unsettled, _) => Err(unsettled),
        }
    }
}

impl Evidence {
    pub fn add<T>(&mut self, readings: &Readings<T>) {
        self.first |= matches!(readings, Readings::First(_));
        self.second |= matches!(readings, Readings::Second(_));
    }

    pub fn join(self, other: Self) -> Self {
        Self { first: self.first || other.first, second: self.second || other.second }
    }

    pub fn has(self, choice: Choice) -> bool {
        if choice == Choice::First { self.first } else { self.second }
    }

    pub fn is_mixed(self) -> bool {
        self.first && self.second
    }

    /// The column's convention, or else the whole file's. A column that mixes both gets the first,
    /// so that its other values are refused.
    pub fn verdict(self, whole_file: Self) -> Option<Choice> {
        let evidence = if self.first || self.second { self } else { whole_file };
        match (evidence.first, evidence.second) {
            (true, true) if !self.first => None,
            (true, _) => Some(Choice::First),
            (false, second) => second.then_some(Choice::Second),
        }
    }
}

impl From<DecimalMark> for Choice {
    fn from(mark: DecimalMark) -> Self {
        if mark == DecimalMark::Point { Self::First } else { Self::Second }
    }
}

impl From<DateOrder> for Choice {
    fn from(order: DateOrder) -> Self {
        if order == DateOrder::DayFirst { Self::First } else { Self::Second }
    }
}
