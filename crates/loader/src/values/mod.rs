//! Checks a value against its column's type, and spells it as ClickHouse reads it.

mod brackets;
mod float;
mod inference;
mod kind;
mod loose;
mod moment;
mod nested;
mod number;
mod spelling;

use std::borrow::Cow;

use chrono::DateTime;

pub use inference::{Context, Profile};
pub use kind::{Kind, TimeKind, bare_type, head_and_arguments};
pub use spelling::{Choice, Evidence, Readings, Spelling};

use super::cell::Cell;
use float::Width;
use kind::Bounds;
use number::{Number, is_digits, not_finite};

/// What programs write for a missing value. In a column of text, they are text.
pub const MISSING: [&str; 6] = ["", "null", "none", "na", "n/a", "#n/a"];

pub fn looks_like_a_value(text: &str) -> bool {
    Readings::of_number(text).any().is_some() || Readings::of_moment(text).any().is_some()
}

pub fn means_missing(text: &str) -> bool {
    MISSING.iter().any(|word| text.eq_ignore_ascii_case(word))
}

/// `None` is NULL. An error completes a sentence that starts with the value.
pub fn respell<'a>(
    cell: &'a Cell,
    kind: &Kind,
    spelling: Spelling,
) -> Result<Option<Cow<'a, str>>, String> {
    let text = cell.text().trim();
    let number = || match cell {
        Cell::Json(_) => read_number(text, Some(Choice::First)),
        _ => read_number(text, spelling.decimal),
    };
    let spelled = match kind {
        _ if *cell == Cell::Null => return Ok(None),
        Kind::Text => cell.text().into(),
        Kind::Loose(types) if !text.is_empty() => {
            loose::check(types, text, matches!(cell, Cell::Json(_)), spelling)?;
            cell.text().into()
        }
        Kind::Other if !text.is_empty() => cell.text().into(),
        _ if means_missing(text) => return Ok(None),
        Kind::Loose(_) | Kind::Other => text.into(),
        Kind::Bool => boolean(text).ok_or("is not true or false; mend it")?.into(),
        Kind::Integer(bounds) => {
            let integer = match (text.parse::<i128>(), text.to_ascii_lowercase().parse::<bool>()) {
                (Ok(integer), _) => integer.to_string(),
                (_, Ok(flag)) => u8::from(flag).to_string(),
                _ => number()?.to_string(),
            };
            if integer.contains('.') || !bounds.contain(&integer) {
                let Bounds { least, greatest } = bounds;
                return Err(format!("is not a whole number from {least} to {greatest}; {MISFIT}"));
            }
            integer.into()
        }
        Kind::Float(width) => match not_finite(text) {
            Some(word) => word.into(),
            None => read_float(text, &number()?, *width, spelling)?.into(),
        },
        Kind::Decimal { whole, fraction } => {
            let number = number()?;
            if number.whole.len() > *whole || number.fraction.len() > *fraction {
                return Err(format!(
                    "has over {whole} digits before the point or {fraction} after it; {MISFIT}"
                ));
            }
            number.to_string().into()
        }
        Kind::Time(kind) => read_time(text, kind, spelling)?.into(),
        Kind::Array(_) | Kind::Map(_) | Kind::Tuple(_) => {
            nested::respell_nested(text, kind, spelling, matches!(cell, Cell::Json(_)))?.into()
        }
    };
    Ok(Some(spelled))
}

const MISFIT: &str = "mend it, or change the column's type";
const ROUNDING: &str = "change the column's type, or add --allow-rounding";

fn boolean(text: &str) -> Option<&'static str> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "t" | "yes" | "y" | "on" | "1" | "1.0" => Some("true"),
        "false" | "f" | "no" | "n" | "off" | "0" | "0.0" => Some("false"),
        _ => None,
    }
}

fn read_number(text: &str, decimal: Option<Choice>) -> Result<Number, String> {
    Readings::of_number(text).choose(decimal).map_err(|readings| match readings {
        Readings::Both(point, comma) => {
            format!(
                "is {point} with --decimal point, and {comma} with --decimal comma; add one of them"
            )
        }
        Readings::Neither => "is not a number; mend it, or leave it empty".into(),
        _ => "has another decimal mark than the column or --decimal; write all alike".into(),
    })
}

fn read_float(
    text: &str,
    number: &Number,
    width: Width,
    spelling: Spelling,
) -> Result<String, String> {
    let float = width.round(number).ok_or_else(|| format!("is too large; {MISFIT}"))?;
    if !spelling.allow_rounding && !width.keeps(number) {
        return Err(format!("has digits that the column's floats would change; {ROUNDING}"));
    }
    // A `Number` has lost the sign of -0, which a float keeps.
    Ok(float::spell(if text.starts_with('-') { -float.abs() } else { float }))
}

fn read_time(text: &str, kind: &TimeKind, spelling: Spelling) -> Result<String, String> {
    let check_fraction = |digits: &str| match kind.precision {
        Some(most) if digits.trim_end_matches('0').len() > most && !spelling.allow_rounding => {
            Err(format!("has over {most} digits after the second; {ROUNDING}"))
        }
        _ => Ok(()),
    };
    let text: Cow<str> = match (text.len(), is_digits(text), kind.precision) {
        (8, true, _) => format!("{}-{}-{}", &text[..4], &text[4..6], &text[6..]).into(),
        // Unix time, in seconds or milliseconds.
        (9 | 10, true, Some(_)) if text.parse::<u32>().is_ok() => return Ok(text.into()),
        (13, true, Some(1..)) if text < "9" => {
            check_fraction(&text[10..])?;
            return Ok(format!("{}.{}", &text[..10], &text[10..]));
        }
        _ => text.into(),
    };
    let moment = Readings::of_moment(&text).choose(spelling.date_order).map_err(|readings| match readings {
        Readings::Both(day_first, month_first) => format!(
            "is {day_first} with --date-order dmy, and {month_first} with --date-order mdy; add one of them"
        ),
        Readings::Neither if Readings::of_number(&text).any().is_some() => {
            "is a number, perhaps a spreadsheet's serial date; write it like 2024-01-31".into()
        }
        Readings::Neither => "is not a date that exists; write it like 2024-01-31 or 2024-01-31 14:30:00".into(),
        _ => "has day and month in another order than the column or --date-order; write all alike".into(),
    })?;

    // An offset can carry a time past the type's first or last day.
    if !kind.days.contains(&moment.day)
        || kind.precision.is_some() && !kind.days.contains(&moment.utc_day())
    {
        let (first, last) = (kind.days.start(), kind.days.end());
        return Err(format!("is not between {first} and {last}; {MISFIT}"));
    }
    let is_early_fraction =
        !moment.fraction().is_empty() && moment.utc_day() <= DateTime::UNIX_EPOCH.date_naive();
    match kind.precision {
        Some(1..) if is_early_fraction && spelling.refuses_early_fractions => {
            Err("has digits after the second, which this server misreads before 1970; load it \
                 from Parquet, or upgrade ClickHouse to 26.3"
                .into())
        }
        Some(_) => check_fraction(moment.fraction()).map(|()| moment.to_string()),
        None if moment.is_midnight() => Ok(moment.day.to_string()),
        None => Err(format!("has a time of day, which would be lost; {MISFIT}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_that_would_misread_a_time_is_not_sent_it() {
        let spelling = Spelling { refuses_early_fractions: true, ..Spelling::default() };
        let is_sent = |text: &str| {
            respell(&Cell::Bare(text.into()), &Kind::of("DateTime64(3)"), spelling).is_ok()
        };
        assert!(!is_sent("1960-01-01 00:00:00.25"));
        assert!(is_sent("1960-01-01 00:00:00.000") && is_sent("1971-01-01 00:00:00.25"));
    }
}
