//! A share of some rows, as `max_removed` gives it.

use std::str::FromStr;

use serde::Deserialize;

/// From 0 to 1.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Share(f64);

#[derive(Debug, Clone, thiserror::Error)]
#[error("write a share from 0% to 100%, such as 20% or 0.2")]
pub struct InvalidShare;

impl Share {
    /// Rounded down. The margin keeps 29% of 100 from being 28.
    pub(crate) fn of(self, rows: u64) -> u64 {
        (rows as f64 * self.0 + 1e-6) as u64
    }
}

impl FromStr for Share {
    type Err = InvalidShare;

    fn from_str(text: &str) -> Result<Self, InvalidShare> {
        let (number, whole) = text.trim().strip_suffix('%').map_or((text, 1.0), |it| (it, 100.0));
        let share = number.trim().parse::<f64>().map_err(|_| InvalidShare)? / whole;
        (0.0..=1.0).contains(&share).then_some(Self(share)).ok_or(InvalidShare)
    }
}

impl TryFrom<String> for Share {
    type Error = InvalidShare;

    fn try_from(text: String) -> Result<Self, InvalidShare> {
        text.parse()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_share_is_a_percentage_or_a_fraction() {
        let of_100 = |text: &str| text.parse::<Share>().ok().map(|it| it.of(100));
        assert_eq!(
            ["29%", "0.29", " 29.9 % ", "0", "1"].map(of_100),
            [29, 29, 29, 0, 100].map(Some)
        );
        assert_eq!(["20", "101%", "-1%", "nan", "half", ""].map(of_100), [None; 6]);
    }
}
