//! Dates and times as people write them.

use std::fmt;

use chrono::{Datelike, NaiveDate, TimeDelta};

use super::number::is_digits;
use crate::DateOrder;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

/// Year, month and day.
pub type Day = (u32, u32, u32);

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Moment {
    pub day: Day,
    pub time: Option<Time>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Time {
    seconds: u32,
    /// Digits, without zeros at the end.
    fraction: String,
    /// In minutes. Without one, the column's time zone applies.
    offset: Option<i32>,
}

impl Moment {
    /// `order` matters only where the year comes last, after two numbers without dots.
    pub fn parse(text: &str, order: DateOrder) -> Option<Self> {
        let (date, time) = match text.find(':') {
            None => (text, None),
            Some(colon) => {
                let date = text[..colon].trim_end_matches(|c: char| c.is_ascii_digit());
                let time = parse_time(&text[date.len()..])?;
                (date.strip_suffix(['T', ' '])?.trim_end_matches([' ', ',']), Some(time))
            }
        };
        Some(Self { day: parse_day(date, order)?, time })
    }

    /// The digits after the second, without zeros at the end.
    pub fn fraction(&self) -> &str {
        self.time.as_ref().map_or("", |time| &time.fraction)
    }

    /// Without an offset, the day as it is written.
    pub fn utc_day(&self) -> Day {
        let moved = || {
            let (time, (year, month, day)) = (self.time.as_ref()?, self.day);
            let days = (i64::from(time.seconds) - i64::from(time.offset?) * 60).div_euclid(86_400);
            let date = NaiveDate::from_ymd_opt(year.try_into().ok()?, month, day)?;
            let date = date.checked_add_signed(TimeDelta::days(days))?;
            Some((date.year().try_into().ok()?, date.month(), date.day()))
        };
        moved().unwrap_or(self.day)
    }

    pub fn is_midnight(&self) -> bool {
        self.time.as_ref().is_none_or(|time| time.seconds == 0 && time.fraction.is_empty())
    }
}

impl fmt::Display for Moment {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (year, month, day) = self.day;
        write!(formatter, "{year:04}-{month:02}-{day:02}")?;
        let Some(Time { seconds, fraction, offset }) = &self.time else { return Ok(()) };
        write!(formatter, " {:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)?;
        if !fraction.is_empty() {
            write!(formatter, ".{fraction}")?;
        }
        let Some(offset) = *offset else { return Ok(()) };
        let sign = if offset < 0 { '-' } else { '+' };
        write!(formatter, "{sign}{:02}:{:02}", offset.abs() / 60, offset.abs() % 60)
    }
}

fn parse_day(text: &str, order: DateOrder) -> Option<Day> {
    let mut parts = text.split(['-', '/', '.', ' ', ',']).filter(|part| !part.is_empty());
    let (first, second, third) = (parts.next()?, parts.next()?, parts.next()?);
    if parts.next().is_some() || !text.starts_with(first) || !text.ends_with(third) {
        return None;
    }
    let has_name = month_name(first).or(month_name(second)).is_some();
    let (year, month, day) = match first.len() {
        _ if !has_name && text.contains([' ', ',']) => return None,
        _ if month_name(first).is_some() => (third, first, second),
        4 => (first, second, third),
        _ if has_name || text.contains('.') || order == DateOrder::DayFirst => {
            (third, second, first)
        }
        _ => (third, first, second),
    };
    let year = digits(year, 4..=4)?;
    let month = month_name(month).or(digits(month, 1..=2))?;
    let day = digits(day, 1..=2)?;
    let length = match month {
        2 => 28 + u32::from(year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)),
        4 | 6 | 9 | 11 => 30,
        1..=12 => 31,
        _ => return None,
    };
    (1..=length).contains(&day).then_some((year, month, day))
}

fn month_name(text: &str) -> Option<u32> {
    let is_start_of =
        |name: &str| name.get(..text.len()).is_some_and(|s| s.eq_ignore_ascii_case(text));
    (1..).zip(MONTHS).find(|(_, name)| text.len() >= 3 && is_start_of(name)).map(|(month, _)| month)
}

fn parse_time(text: &str) -> Option<Time> {
    let end = text.find(|c: char| !c.is_ascii_digit() && !":.,".contains(c)).unwrap_or(text.len());
    let (clock, fraction) = text[..end].split_once(['.', ',']).unwrap_or((&text[..end], ""));
    let mut parts = clock.split(':');
    let (mut hour, minute) = (digits(parts.next()?, 1..=2)?, digits(parts.next()?, 2..=2)?);
    let second =
        parts.next().map_or(fraction.is_empty().then_some(0), |part| digits(part, 2..=2))?;

    let suffix = text[end..].trim().to_ascii_uppercase();
    let mut zone = suffix.as_str();
    for (word, hours) in [("AM", 0), ("PM", 12)] {
        if let Some(rest) = zone.strip_prefix(word).filter(|_| (1..=12).contains(&hour)) {
            (hour, zone) = (hour % 12 + hours, rest.trim());
        }
    }
    let offset = match zone {
        "" => None,
        "Z" | "UTC" | "GMT" => Some(0),
        _ => Some(parse_offset(zone)?),
    };
    let is_valid = hour < 24 && minute < 60 && second < 60 && is_digits(fraction);
    (is_valid && parts.next().is_none()).then(|| Time {
        seconds: hour * 3600 + minute * 60 + second,
        fraction: fraction.trim_end_matches('0').into(),
        offset,
    })
}

fn parse_offset(text: &str) -> Option<i32> {
    let clock = text.strip_prefix(['+', '-'])?;
    let (hours, minutes) = clock.split_once(':').or(clock.split_at_checked(2))?;
    let minutes =
        if minutes.is_empty() { 0 } else { digits(minutes, 2..=2).filter(|m| *m < 60)? };
    let offset = i32::try_from(digits(hours, 2..=2).filter(|h| *h < 15)? * 60 + minutes).ok()?;
    Some(if text.starts_with('-') { -offset } else { offset })
}

fn digits(text: &str, length: std::ops::RangeInclusive<usize>) -> Option<u32> {
    text.parse().ok().filter(|_| length.contains(&text.len()) && is_digits(text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_has_its_value() {
        for (text, expected) in [
            ("2024/1/31", Some("2024-01-31")),
            ("2/3/2024", Some("2024-02-03")),
            ("2.3.2024", Some("2024-03-02")),
            ("29-Feb-2024", Some("2024-02-29")),
            ("June 5, 2024, 12:05 am", Some("2024-06-05 00:05:00")),
            ("1/31/2024 1:02:03 PM", Some("2024-01-31 13:02:03")),
            ("2024-01-31T10:00:00.1200Z", Some("2024-01-31 10:00:00.12+00:00")),
            ("2024-01-31 10:00:00 -0530", Some("2024-01-31 10:00:00-05:30")),
            ("2024-01-31 10:00:00+02", Some("2024-01-31 10:00:00+02:00")),
            ("2023-02-29", None),
            ("1900-02-29", None),
            ("2024-01-31 24:00", None),
            ("2024-01-31 10:00 CST", None),
            ("1/2/24", None),
            ("1,2,2024", None),
            ("2024/1/2/", None),
        ] {
            let moment = Moment::parse(text, DateOrder::MonthFirst);
            assert_eq!(moment.map(|moment| moment.to_string()).as_deref(), expected, "{text}");
        }
    }
}
