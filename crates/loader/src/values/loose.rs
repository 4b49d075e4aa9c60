//! Columns in which the server picks each value's type: `JSON`, `Dynamic`, `Variant` and the
//! geometric types.

use super::brackets::{cell, inside, split};
use super::float::Width;
use super::kind::Loose;
use super::{Kind, Readings, Spelling, respell};
use crate::cell::Cell;
use crate::error::excerpt;

/// Refuses a value that any type which the server may pick would change.
pub fn check(types: &Loose, text: &str, is_json: bool, spelling: Spelling) -> Result<(), String> {
    if !types.paths.is_empty() {
        return check_paths(types, text, "", spelling);
    }
    let is_number = text.parse::<f64>().is_ok();
    if is_json || is_number || inside(text).is_some() {
        numbers(text).try_for_each(|it| check_number(types, it, spelling))?;
    }
    let text = text.trim_matches('"');
    let is_moment = !is_number && Readings::of_moment(text).any().is_some();
    let mut times = types.choices.iter().filter(|it| is_moment && matches!(it, Kind::Time(_)));
    let fits = |kind: &Kind| {
        respell(&Cell::Bare(text.into()), kind, Spelling { date_order: None, ..spelling }).map(drop)
    };
    // The server prefers a time to a date.
    match times.clone().find(|it| matches!(it, Kind::Time(time) if time.precision.is_some())) {
        Some(time) => fits(time),
        None => times.try_for_each(fits),
    }
}

fn check_number(types: &Loose, word: &str, spelling: Spelling) -> Result<(), String> {
    let fits = |kind: &Kind| respell(&Cell::Json(word.into()), kind, spelling).map(drop);
    let choices = || types.choices.iter().map(Kind::innermost);
    let is_integer = match types.choices.as_slice() {
        [] => word.parse::<i64>().is_ok() || word.parse::<u64>().is_ok(),
        _ => choices().any(|it| matches!(it, Kind::Integer(_)) && fits(it).is_ok()),
    };
    let double = types.choices.is_empty().then_some(&Kind::Float(Width::Double));
    let others = choices().filter(|it| matches!(it, Kind::Float(_) | Kind::Decimal { .. }));
    (others.chain(double).filter(|_| !is_integer))
        .try_for_each(fits)
        .map_err(|reason| format!("has a number, {}, that {reason}", excerpt(word)))
}

fn check_paths(
    types: &Loose,
    object: &str,
    prefix: &str,
    spelling: Spelling,
) -> Result<(), String> {
    for entry in split(inside(object).unwrap_or_default(), b',') {
        let key = split(entry, b':').next().unwrap_or_default();
        let value = entry[key.len()..].trim_start().trim_start_matches(':').trim_start();
        let path = format!("{prefix}{}", cell(key)?.text());
        let below = format!("{path}.");
        match types.paths.iter().find(|(typed, _)| *typed == path) {
            Some((_, kind)) => {
                let list = Kind::Array(Box::new(kind.clone()));
                let spelling = Spelling { date_order: None, ..spelling };
                respell(&Cell::Json(format!("[{value}]")), &list, spelling)?;
            }
            None if value.starts_with('{')
                && types.paths.iter().any(|it| it.0.starts_with(&below)) =>
            {
                check_paths(types, value, &below, spelling)?;
            }
            None => check(&Loose::default(), value, true, spelling)?,
        }
    }
    Ok(())
}

/// The numbers in JSON text, apart from those inside strings.
fn numbers(json: &str) -> impl Iterator<Item = &str> {
    let (mut in_string, mut is_escaped) = (false, false);
    let words = json.split(move |character: char| {
        let was_escaped = is_escaped;
        is_escaped = character == '\\' && !was_escaped;
        in_string ^= character == '"' && !was_escaped;
        in_string || !matches!(character, '0'..='9' | '-' | '+' | '.' | 'e' | 'E')
    });
    words.filter(|word| word.ends_with(|it: char| it.is_ascii_digit()))
}
