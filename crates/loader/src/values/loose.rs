//! Columns whose values the server parses as a whole, and gives their types: `JSON`, `Dynamic`,
//! `Variant` and the shapes.

use super::float::Width;
use super::nested::{cell, inside, respell_nested, split};
use super::{Kind, Readings, Spelling, respell};
use crate::error::excerpt;
use crate::text::Cell;

/// With neither list, ClickHouse gives each number a type of 64 bits.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Loose {
    /// The paths of a `JSON` that have a type of their own.
    pub paths: Vec<(String, Kind)>,
    /// The types that a value may be given.
    pub choices: Vec<Kind>,
}

impl Loose {
    /// Refuses a value unless it is kept, whichever type the server picks.
    pub fn check(&self, text: &str, is_json: bool, spelling: Spelling) -> Result<(), String> {
        if !self.paths.is_empty() {
            return self.check_paths(text, "", spelling);
        }
        let is_number = text.parse::<f64>().is_ok();
        if is_json || is_number || inside(text).is_some() {
            numbers(text).try_for_each(|it| self.check_number(it, spelling))?;
        }
        let text = text.trim_matches('"');
        let is_moment = !is_number && Readings::of_moment(text).any().is_some();
        let mut times = self.choices.iter().filter(|it| is_moment && matches!(it, Kind::Time(_)));
        let fits = |kind: &Kind| {
            respell(&Cell::Bare(text.into()), kind, Spelling { date_order: None, ..spelling })
                .map(drop)
        };
        // A time is tried before a date.
        match times.clone().find(|it| matches!(it, Kind::Time(time) if time.precision.is_some())) {
            Some(time) => fits(time),
            None => times.try_for_each(fits),
        }
    }

    fn check_number(&self, word: &str, spelling: Spelling) -> Result<(), String> {
        let fits = |kind: &Kind| respell(&Cell::Json(word.into()), kind, spelling).map(drop);
        let choices = || self.choices.iter().map(Kind::innermost);
        let is_integer = match self.choices.as_slice() {
            [] => word.parse::<i64>().is_ok() || word.parse::<u64>().is_ok(),
            _ => choices().any(|it| matches!(it, Kind::Integer(_)) && fits(it).is_ok()),
        };
        let double = self.choices.is_empty().then_some(&Kind::Float(Width::Double));
        let others = choices().filter(|it| matches!(it, Kind::Float(_) | Kind::Decimal { .. }));
        (others.chain(double).filter(|_| !is_integer))
            .try_for_each(fits)
            .map_err(|reason| format!("has a number, {}, that {reason}", excerpt(word)))
    }

    fn check_paths(&self, object: &str, prefix: &str, spelling: Spelling) -> Result<(), String> {
        for entry in split(inside(object).unwrap_or_default(), b',') {
            let key = split(entry, b':').next().unwrap_or_default();
            let value = entry[key.len()..].trim_start().trim_start_matches(':').trim_start();
            let path = format!("{prefix}{}", cell(key)?.text());
            let below = format!("{path}.");
            match self.paths.iter().find(|(typed, _)| *typed == path) {
                Some((_, kind)) => {
                    let list = Kind::Array(Box::new(kind.clone()));
                    let spelling = Spelling { date_order: None, ..spelling };
                    respell_nested(&format!("[{value}]"), &list, spelling, true)?;
                }
                None if value.starts_with('{')
                    && self.paths.iter().any(|it| it.0.starts_with(&below)) =>
                {
                    self.check_paths(value, &below, spelling)?;
                }
                None => Self::default().check(value, true, spelling)?,
            }
        }
        Ok(())
    }
}

/// Those outside the strings of some JSON.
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
