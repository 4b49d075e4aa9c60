//! Whether a float keeps a number's digits, and how to send it unchanged.

use super::number::Number;
use crate::DecimalMark;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Width {
    /// The upper half of a `Single`.
    Brain,
    Single,
    Double,
}

impl Width {
    /// The float that stands for the number. `None` if that is too large.
    pub fn round(self, number: &Number) -> Option<f64> {
        let text = number.to_string();
        let float = match self {
            Self::Brain => f32::from_bits(text.parse::<f32>().ok()?.to_bits() & !0xffff).into(),
            Self::Single => text.parse::<f32>().ok()?.into(),
            Self::Double => text.parse().ok()?,
        };
        Some(float).filter(|float: &f64| float.is_finite())
    }

    /// Whether ClickHouse prints the number again, once it is stored as a float.
    pub fn prints(self, number: &Number) -> bool {
        if self == Self::Double
            && number.whole.len() + number.fraction.len() <= f64::DIGITS as usize
        {
            return true;
        }
        // Like ClickHouse, and unlike `Display`, it breaks a tie towards the even digit.
        let shortest = self.round(number).and_then(|float| match self {
            Self::Double => serde_json::to_string(&float).ok(),
            _ => serde_json::to_string(&(float as f32)).ok(),
        });
        shortest.is_some_and(|text| spells(&text, number))
    }

    /// Whether it [prints](Self::prints) again, or is a float written in full, such as
    /// 0.10000000000000001.
    pub fn keeps(self, number: &Number) -> bool {
        let digits = number.significant_digits();
        let in_full = if self == Self::Double { 17..=767 } else { 9..=112 };
        let is_written_out = |float| spells(&format!("{float:.0$e}", digits - 1), number);
        self.prints(number)
            || in_full.contains(&digits) && self.round(number).is_some_and(is_written_out)
    }
}

fn spells(text: &str, number: &Number) -> bool {
    Number::parse(text, DecimalMark::Point).as_ref() == Some(number)
}

/// Older servers round the whole part, the fraction and the exponent one by one, and so read 1.14
/// as 1.1400000000000001. With 20 digits of the float's own fraction and no exponent, each step is
/// exact.
pub fn spell(float: f64) -> String {
    let fraction = float.fract().abs();
    // Those servers have no powers of ten outside this range.
    if !(1e-304..1e308).contains(&float.abs()) {
        return format!("{float:e}");
    }
    if fraction == 0.0 {
        return format!("{float:.0}");
    }
    let places = 20 + (-fraction.log10()) as usize;
    let mut text = format!("{float:.places$}");
    text.truncate(text.trim_end_matches('0').len());
    text
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn a_float_is_sent_as_itself_and_is_kept_when_written_in_full(float in prop::num::f64::NORMAL) {
            prop_assert_eq!(spell(float).parse::<f64>().unwrap(), float);
            let number = Number::parse(&format!("{float:.40e}"), DecimalMark::Point).unwrap();
            prop_assert!(Width::Double.keeps(&number));
        }
    }
}
