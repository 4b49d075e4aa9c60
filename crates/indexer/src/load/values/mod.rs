//! Checks a value against its column's type, and spells it as ClickHouse reads it.

mod inference;
mod kind;
mod moment;
mod number;
mod spelling;

use std::borrow::Cow;

use serde_json::value::RawValue;

pub use inference::{Context, Profile};
pub use kind::Kind;
pub use spelling::{Choice, Evidence, Readings, Spelling};

use super::text::Cell;
use kind::TimeKind;
use moment::Moment;
use number::{Number, is_digits, not_finite};

/// What programs write for a missing value. In a column of text, they are text.
const MISSING: [&str; 6] = ["", "null", "none", "na", "n/a", "#n/a"];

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
        Kind::Other if !text.is_empty() => cell.text().into(),
        _ if means_missing(text) => return Ok(None),
        Kind::Other => text.into(),
        Kind::Bool => boolean(text).ok_or("is not true or false; mend it")?.into(),
        Kind::Integer(range) => {
            let integer = match (text.parse(), text.to_ascii_lowercase().parse::<bool>()) {
                (Ok(integer), _) => Some(integer),
                (_, Ok(flag)) => Some(flag.into()),
                _ => number()?.integer(),
            };
            let misfit = || {
                format!("is not a whole number from {} to {}; {MISFIT}", range.start(), range.end())
            };
            integer.filter(|integer| range.contains(integer)).ok_or_else(misfit)?.to_string().into()
        }
        Kind::Float => match not_finite(text) {
            Some(word) => word.into(),
            None => number()?.to_string().into(),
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
        Kind::Time(kind) => read_time(text, kind, spelling.date_order)?.into(),
        Kind::Array(element) => {
            check_elements(text, element)?;
            text.into()
        }
    };
    Ok(Some(spelled))
}

const MISFIT: &str = "mend it, or change the column's type";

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

fn read_time(text: &str, kind: &TimeKind, order: Option<Choice>) -> Result<String, String> {
    let text: Cow<str> = match (text.len(), is_digits(text), kind.precision) {
        (8, true, _) => format!("{}-{}-{}", &text[..4], &text[4..6], &text[6..]).into(),
        // Unix time, in seconds or milliseconds.
        (9 | 10, true, Some(_)) if text.parse::<u32>().is_ok() => return Ok(text.into()),
        (13, true, Some(1..)) if text < "9" => {
            return Ok(format!("{}.{}", &text[..10], &text[10..]));
        }
        _ => text.into(),
    };
    let moment = Readings::of_moment(&text).choose(order).map_err(|readings| match readings {
        Readings::Both(day_first, month_first) => format!(
            "is {day_first} with --date-order dmy, and {month_first} with --date-order mdy; add one of them"
        ),
        Readings::Neither if Readings::of_number(&text).any().is_some() => {
            "is a number, perhaps a spreadsheet's serial date; write it like 2024-01-31".into()
        }
        Readings::Neither => "is not a date that exists; write it like 2024-01-31 or 2024-01-31 14:30:00".into(),
        _ => "has day and month in another order than the column or --date-order; write all alike".into(),
    })?;

    if !kind.days.contains(&moment.day) {
        let [first, last] =
            [kind.days.start(), kind.days.end()].map(|&day| Moment { day, time: None });
        return Err(format!("is not between {first} and {last}; {MISFIT}"));
    }
    match kind.precision {
        Some(_) => Ok(moment.to_string()),
        None if moment.is_midnight() => Ok(Moment { time: None, ..moment }.to_string()),
        None => Err(format!("has a time of day, which would be lost; {MISFIT}")),
    }
}

/// An array that is not JSON, such as `['a']`, is left to ClickHouse.
fn check_elements(text: &str, kind: &Kind) -> Result<(), String> {
    for element in serde_json::from_str::<Vec<&RawValue>>(text).unwrap_or_default() {
        let cell =
            Cell::from_json(element).map_err(|error| format!("is not valid JSON: {error}"))?;
        respell(&cell, kind, Spelling::default())
            .map_err(|reason| format!("has an element that {reason}"))?;
    }
    Ok(())
}
