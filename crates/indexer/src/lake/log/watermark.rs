//! Points and windows on a source's watermark, as an operator writes them.

use std::fmt;
use std::str::FromStr;

use chrono::{DateTime, NaiveDate, NaiveDateTime, SecondsFormat, Utc};
use ontograph_planner::Clock;

use super::Range;

const NANOS: i128 = 1_000_000_000;

/// A value of a source's watermark, in that watermark's own type.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Watermark {
    /// Nanoseconds since 1970, in UTC.
    Time(i128),
    Number(i128),
}

#[derive(Debug, Clone, thiserror::Error)]
#[error("write a time such as 2024-05-01 or 2024-05-01T12:00:00Z, or an integer")]
pub struct InvalidWatermark;

impl Watermark {
    pub(crate) fn on(clock: Clock, ticks: i128) -> Self {
        match clock {
            Clock::Time => Self::Time(ticks),
            Clock::Number => Self::Number(ticks),
        }
    }

    fn ticks(self, clock: Clock) -> Option<i128> {
        let (Self::Time(ticks) | Self::Number(ticks)) = self;
        (Self::on(clock, ticks) == self).then_some(ticks)
    }
}

impl FromStr for Watermark {
    type Err = InvalidWatermark;

    /// A time without a zone is in UTC.
    fn from_str(text: &str) -> Result<Self, InvalidWatermark> {
        let text = text.trim();
        if let Ok(number) = text.parse() {
            return Ok(Self::Number(number));
        }
        let text = text.replacen(' ', "T", 1);
        let local = ["%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%dT%H:%M"]
            .iter()
            .find_map(|format| NaiveDateTime::parse_from_str(&text, format).ok())
            .or_else(|| text.parse::<NaiveDate>().ok().map(NaiveDateTime::from));
        let time = local.map(|it| it.and_utc()).or_else(|| text.parse::<DateTime<Utc>>().ok());
        let time = time.ok_or(InvalidWatermark)?;
        Ok(Self::Time(
            i128::from(time.timestamp()) * NANOS + i128::from(time.timestamp_subsec_nanos()),
        ))
    }
}

impl fmt::Display for Watermark {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let time = |ticks: i128| {
            let seconds = ticks.div_euclid(NANOS).try_into().ok()?;
            DateTime::from_timestamp(seconds, ticks.rem_euclid(NANOS).try_into().ok()?)
        };
        match *self {
            Self::Time(i128::MIN) | Self::Number(i128::MIN) => "-inf".fmt(formatter),
            Self::Time(i128::MAX) | Self::Number(i128::MAX) => "+inf".fmt(formatter),
            Self::Time(ticks) if let Some(time) = time(ticks) => {
                time.to_rfc3339_opts(SecondsFormat::AutoSi, true).fmt(formatter)
            }
            Self::Time(ticks) | Self::Number(ticks) => ticks.fmt(formatter),
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Window {
    pub from: Option<Watermark>,
    pub to: Option<Watermark>,
}

impl Window {
    /// With `to` included. `None` if an end is not of the clock's type.
    pub fn closed(self, clock: Clock) -> Option<Range> {
        let from = self.from.map_or(Some(i128::MIN), |from| from.ticks(clock))?;
        Some((from, self.to.map_or(Some(i128::MAX), |to| to.ticks(clock))?))
    }

    /// Without `to`, so that a row on the border of two windows is in one of them.
    pub fn half_open(self, clock: Clock) -> Option<Range> {
        let (from, to) = self.closed(clock)?;
        Some((from, if self.to.is_some() { to.saturating_sub(1) } else { to }))
    }

    /// Whether its ends are of one type, and in order.
    pub fn is_sound(self) -> bool {
        let ranges = [Clock::Time, Clock::Number].map(|clock| self.closed(clock));
        ranges.into_iter().flatten().any(|(from, to)| from <= to)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_read_in_their_usual_spellings() {
        for text in [
            "1970-01-02",
            "1970-01-02 00:00",
            "1970-01-02T00:00:00.000",
            "1970-01-02T02:00:00+02:00",
        ] {
            assert_eq!(text.parse().ok(), Some(Watermark::Time(86_400 * NANOS)), "{text}");
        }
        assert_eq!("-7".parse().ok(), Some(Watermark::Number(-7)));
        assert!("yesterday".parse::<Watermark>().is_err());
        assert_eq!(Watermark::Time(1_000).to_string(), "1970-01-01T00:00:00.000001Z");
    }
}
