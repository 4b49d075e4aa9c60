//! Versions and watermarks as numbers that can be compared.

use super::Value;
use crate::lake::Class;
use crate::problem::Problem;

/// What a version or a watermark counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Clock {
    /// Nanoseconds since 1970.
    Time,
    Number,
}

/// A version or a watermark as an `Int128`.
///
/// Ledgers store these numbers, so they must never change. That is why this does not share the
/// arithmetic of `time.rs`, which gives other numbers for days outside 1900 to 2299.
pub(crate) fn ticks(value: &Value) -> Result<(String, Clock), Problem> {
    let x = &value.sql;
    let (sql, clock) = match value.data_type.class {
        Class::Integer | Class::WideInteger | Class::Bool => {
            (format!("toInt128({x})"), Clock::Number)
        }
        Class::Time { precision: 7.. } => {
            (format!("toInt128(toUnixTimestamp64Nano({x}))"), Clock::Time)
        }
        Class::Time { precision: 1.. } => {
            (format!("toInt128(toUnixTimestamp64Micro({x})) * 1000"), Clock::Time)
        }
        Class::Time { .. } | Class::Date => {
            let micros = format!("toUnixTimestamp64Micro(toDateTime64({x}, 6, 'UTC'))");
            (format!("toInt128({micros}) * 1000"), Clock::Time)
        }
        _ => {
            let fix = "convert it in `version` or `watermark`, as in `toInt64(x)` or `parseDateTime64BestEffort(x, 6)`";
            return Err(value.wrong_type("an integer or a time", fix));
        }
    };
    Ok((if value.data_type.nullable { format!("ifNull({sql}, toInt128(0))") } else { sql }, clock))
}
