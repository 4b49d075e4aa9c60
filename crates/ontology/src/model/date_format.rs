//! A property's `format`: how its dates and times are written as text.

use std::fmt;

/// In the notation of `strftime`, such as `%d/%m/%Y`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DateFormat {
    written: String,
    pub pieces: Vec<DatePiece>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DatePiece {
    Literal(char),
    Year,
    /// 69 to 99 are in the 20th century, and the others in the 21st.
    ShortYear,
    Month,
    MonthName,
    Day,
    Weekday,
    Hour,
    HourOfHalfDay,
    HalfDay,
    Minute,
    Second,
    Fraction,
    Zone,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub(crate) enum InvalidFormat {
    #[error("`%{0}` is no part of a format")]
    Unknown(String),
    #[error("the format has no {0}")]
    Lacks(&'static str),
    #[error("the format has the {0} twice")]
    Repeats(&'static str),
    #[error("`%I` and `%p` go together")]
    HalfDay,
}

impl DateFormat {
    pub(crate) fn parse(written: &str) -> Result<Self, InvalidFormat> {
        use DatePiece::*;
        let (mut pieces, mut characters) = (Vec::new(), written.chars());
        while let Some(character) = characters.next() {
            if character != '%' {
                pieces.push(Literal(character));
                continue;
            }
            pieces.extend_from_slice(match characters.next() {
                Some('Y') => &[Year],
                Some('y') => &[ShortYear],
                Some('m') => &[Month],
                Some('b' | 'B') => &[MonthName],
                Some('d' | 'e') => &[Day],
                Some('a' | 'A') => &[Weekday],
                Some('H') => &[Hour],
                Some('I') => &[HourOfHalfDay],
                Some('p') => &[HalfDay],
                Some('M' | 'i') => &[Minute],
                Some('S') => &[Second],
                Some('f') => &[Fraction],
                Some('z') => &[Zone],
                Some('F') => &[Year, Literal('-'), Month, Literal('-'), Day],
                Some('T') => &[Hour, Literal(':'), Minute, Literal(':'), Second],
                Some('%') => &[Literal('%')],
                other => return Err(InvalidFormat::Unknown(other.into_iter().collect())),
            });
        }
        let parts: [(&str, &[DatePiece], bool); 9] = [
            ("year", &[Year, ShortYear], true),
            ("month", &[Month, MonthName], true),
            ("day", &[Day], true),
            ("hour", &[Hour, HourOfHalfDay], false),
            ("half of the day", &[HalfDay], false),
            ("minute", &[Minute], false),
            ("second", &[Second], false),
            ("fraction", &[Fraction], false),
            ("zone", &[Zone], false),
        ];
        for (name, spellings, is_needed) in parts {
            match pieces.iter().filter(|it| spellings.contains(it)).count() {
                0 if is_needed => return Err(InvalidFormat::Lacks(name)),
                2.. => return Err(InvalidFormat::Repeats(name)),
                _ => {}
            }
        }
        match pieces.contains(&HourOfHalfDay) == pieces.contains(&HalfDay) {
            true => Ok(Self { written: written.to_owned(), pieces }),
            false => Err(InvalidFormat::HalfDay),
        }
    }
}

impl fmt::Display for DateFormat {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.written.fmt(formatter)
    }
}
