//! Numbers as people write them, kept as digits so that none is lost.

use std::fmt;

use crate::DecimalMark;

/// Beyond any type's range, and so the most zeros that are ever written out.
const LARGEST_EXPONENT: i64 = 400;

/// Without leading or trailing zeros, so that equal numbers compare equal.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Number {
    is_negative: bool,
    pub whole: String,
    pub fraction: String,
}

impl Number {
    pub fn parse(text: &str, mark: DecimalMark) -> Option<Self> {
        let (is_negative, text) = split_sign(text);
        let (digits, exponent) = match text.split_once(['e', 'E']) {
            Some((digits, exponent)) => (digits, exponent.parse::<i64>().ok()?),
            None => (text, 0),
        };
        let (point, group) = match mark {
            DecimalMark::Point => ('.', ','),
            DecimalMark::Comma => (',', '.'),
        };
        let (whole, fraction) = digits.split_once(point).unwrap_or((digits, ""));
        let mut digits = ungroup(whole, group)?;
        let place = digits.len() as i64;
        digits += fraction;
        if digits.is_empty()
            || !is_digits(fraction)
            || exponent.unsigned_abs() > LARGEST_EXPONENT as u64
        {
            return None;
        }

        let place = place + exponent;
        let zeros = |count: i64| "0".repeat(count.max(0) as usize);
        if exponent != 0 {
            digits = format!("{}{digits}{}", zeros(-place), zeros(place - digits.len() as i64));
        }
        let (whole, fraction) = digits.split_at(place.max(0) as usize);
        let (whole, fraction) = (whole.trim_start_matches('0'), fraction.trim_end_matches('0'));
        let is_negative = is_negative && whole.len() + fraction.len() > 0;
        Some(Self { is_negative, whole: whole.into(), fraction: fraction.into() })
    }

    /// `None` if it has a fraction, or is too large.
    pub fn integer(&self) -> Option<i128> {
        self.to_string().parse().ok()
    }

    pub fn significant_digits(&self) -> usize {
        match (self.whole.as_str(), self.fraction.as_str()) {
            (digits, "") | ("", digits) => digits.trim_matches('0').len(),
            (whole, fraction) => whole.len() + fraction.len(),
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.is_negative { "-" } else { "" };
        let whole = if self.whole.is_empty() { "0" } else { &self.whole };
        let point = if self.fraction.is_empty() { "" } else { "." };
        write!(formatter, "{sign}{whole}{point}{}", self.fraction)
    }
}

/// ClickHouse's spelling of NaN or an infinity, if `text` is one.
pub fn not_finite(text: &str) -> Option<&'static str> {
    let is = |words: &[&str]| words.iter().any(|word| text.eq_ignore_ascii_case(word));
    [
        ("nan", is(&["nan"])),
        ("inf", is(&["inf", "+inf", "infinity"])),
        ("-inf", is(&["-inf", "-infinity"])),
    ]
    .into_iter()
    .find_map(|(spelling, found)| found.then_some(spelling))
}

fn split_sign(text: &str) -> (bool, &str) {
    let negative = text
        .strip_prefix(['-', '\u{2212}'])
        .or_else(|| text.strip_prefix('(')?.strip_suffix(')'))
        .or_else(|| text.strip_suffix('-'));
    negative.map_or((false, text.strip_prefix('+').unwrap_or(text)), |rest| (true, rest))
}

/// Takes the separators out from between groups of three digits.
fn ungroup(whole: &str, group: char) -> Option<String> {
    if is_digits(whole) {
        return Some(whole.into());
    }
    let mut groups = whole.split([group, ' ', '\u{a0}', '\u{202f}', '\'', '’']);
    let first =
        groups.next().filter(|first| (1..=3).contains(&first.len()) && !first.starts_with('0'))?;
    let digits =
        groups.try_fold(first.to_owned(), |all, group| (group.len() == 3).then(|| all + group))?;
    is_digits(&digits).then_some(digits)
}

pub fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_has_its_value_under_each_mark() {
        for (text, point, comma) in [
            ("007", Some("7"), Some("7")),
            ("-0.0", Some("0"), None),
            ("1,234", Some("1234"), Some("1.234")),
            ("0,123", None, Some("0.123")),
            ("1.234,50", None, Some("1234.5")),
            ("1\u{a0}234,5", None, Some("1234.5")),
            ("(1,234.5)", Some("-1234.5"), None),
            ("5-", Some("-5"), Some("-5")),
            ("\u{2212}2.5E-02", Some("-0.025"), None),
            ("1.2e3", Some("1200"), None),
            (".5", Some("0.5"), None),
            ("1e999999999999", None, None),
            ("12,34,5", None, None),
            ("-", None, None),
            ("1.é", None, None),
        ] {
            let read = |mark| Number::parse(text, mark).map(|number| number.to_string());
            assert_eq!(read(DecimalMark::Point).as_deref(), point, "{text}");
            assert_eq!(read(DecimalMark::Comma).as_deref(), comma, "{text}");
        }
    }
}
