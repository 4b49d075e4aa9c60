//! Dates and times as people write them.
//!
//! `chrono` has the calendar and the clock. The text is cut into fields here, since its parser
//! takes too much (`1/2/24` as the year 24, a 60th second) and too little (`Sept`, and it drops
//! digits after the nanosecond).

use std::fmt;

use chrono::{FixedOffset, Month, NaiveDate, NaiveTime};

use super::number::is_digits;
use crate::DateOrder;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Moment {
    pub day: NaiveDate,
    pub time: Option<Time>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Time {
    clock: NaiveTime,
    /// Digits, without zeros at the end.
    fraction: String,
    /// Without one, the column's time zone applies.
    offset: Option<FixedOffset>,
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
    pub fn utc_day(&self) -> NaiveDate {
        let in_utc = |time: &Time| self.day.and_time(time.clock).checked_sub_offset(time.offset?);
        self.time.as_ref().and_then(in_utc).map_or(self.day, |utc| utc.date())
    }

    pub fn is_midnight(&self) -> bool {
        self.time
            .as_ref()
            .is_none_or(|time| time.clock == NaiveTime::MIN && time.fraction.is_empty())
    }
}

impl fmt::Display for Moment {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}", self.day)?;
        let Some(Time { clock, fraction, offset }) = &self.time else { return Ok(()) };
        let point = if fraction.is_empty() { "" } else { "." };
        write!(formatter, " {clock}{point}{fraction}")?;
        offset.map_or(Ok(()), |offset| write!(formatter, "{offset}"))
    }
}

fn parse_day(text: &str, order: DateOrder) -> Option<NaiveDate> {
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
    let month = month_name(month).or(digits(month, 1..=2))?;
    NaiveDate::from_ymd_opt(digits(year, 4..=4)?.try_into().ok()?, month, digits(day, 1..=2)?)
}

/// The number of the month whose name starts with these three or more letters.
fn month_name(text: &str) -> Option<u32> {
    let month: Month = text.get(..3)?.parse().ok()?;
    month.name().get(..text.len())?.eq_ignore_ascii_case(text).then(|| month.number_from_month())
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
        "Z" | "UTC" | "GMT" => FixedOffset::east_opt(0),
        _ => Some(parse_offset(zone)?),
    };
    let clock = NaiveTime::from_hms_opt(hour, minute, second)?;
    let is_valid = is_digits(fraction) && parts.next().is_none();
    is_valid.then(|| Time { clock, fraction: fraction.trim_end_matches('0').into(), offset })
}

fn parse_offset(text: &str) -> Option<FixedOffset> {
    let clock = text.strip_prefix(['+', '-'])?;
    let (hours, minutes) = clock.split_once(':').or(clock.split_at_checked(2))?;
    let minutes =
        if minutes.is_empty() { 0 } else { digits(minutes, 2..=2).filter(|m| *m < 60)? };
    let offset = i32::try_from(digits(hours, 2..=2).filter(|h| *h < 15)? * 60 + minutes).ok()?;
    FixedOffset::east_opt(60 * if text.starts_with('-') { -offset } else { offset })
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
            ("5 Sept 2024 1:02:03.0123456789", Some("2024-09-05 01:02:03.0123456789")),
            ("5 Se 2024", None),
            ("2024-01-31 23:59:60", None),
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
