//! Fits a property's value into the narrower type that `storage` gives its column. An insert would
//! wrap it around, or fail.

use super::{Converted, number};
use crate::lake::{Class, DataType};

pub(super) fn narrowed(converted: Converted, stored: &DataType) -> Converted {
    let value = &converted.value;
    let (x, own, name) = (&value.sql, &value.data_type, stored.bare().to_string());
    let checked = |sql: String| Converted::checked(value, sql, &name);
    let cast = format!("accurateCastOrNull({x}, {})", sql::text(&name));
    let only_if = |fits: String| {
        // The server converts what lies behind a NULL too, and that must not fail.
        let harmless = match stored.width() {
            Some(width) => format!("left({x}, {width})"),
            None if matches!(stored.class, Class::Time { .. }) => {
                format!("if({fits}, {x}, {})", sql::cast("0", own.bare()))
            }
            None => x.clone(),
        };
        let data_type = sql::text(stored.or_null().to_string());
        checked(format!("CAST(if({fits}, {harmless}, NULL), {data_type})"))
    };
    let narrowed = match (&stored.class, &own.class) {
        _ if stored.bare() == own.bare() => None,
        (Class::Integer | Class::WideInteger, Class::Integer) => Some(checked(cast)),
        (Class::Decimal, _) => {
            stored.digits().and_then(|(all, after)| number::decimal(value, all, after))
        }
        (Class::Float, Class::Integer | Class::Float | Class::Decimal) => {
            let near = format!("to{}({x})", stored.base_name());
            let is_rounded = format!("NOT {}", number::reads_as(&near, &format!("toString({x})")));
            let fits = format!("isFinite({near}) OR NOT isFinite(toFloat64({x}))");
            Some(checked(format!("if({fits}, {near}, NULL)")).or_lost(Some(is_rounded)))
        }
        (Class::Date | Class::Time { .. }, Class::Date | Class::Time { .. }) => {
            let seconds = match own.class {
                Class::Date => format!("toInt64(toInt32({x})) * 86400"),
                _ => format!("toUnixTimestamp64Micro({x}) / 1000000"),
            };
            let (first, last) = seconds_of(stored);
            let fitted = only_if(format!("{seconds} BETWEEN {first} AND {last}"));
            let is_cut = matches!(own.class, Class::Time { .. })
                .then(|| format!("toDateTime64({}, 6, 'UTC') != {x}", fitted.value.sql));
            Some(fitted.or_lost(is_cut))
        }
        (Class::Printable, Class::Text) => Some(only_if(match stored.width() {
            Some(width) => format!("length({x}) <= {width}"),
            None => format!("{x} IN ({})", sql::list(stored.labels().iter().map(|it| it.0))),
        })),
        _ => None,
    };
    match narrowed {
        Some(it) => Converted { ambiguous: converted.ambiguous, ..it.or_lost(converted.lost) },
        None => converted,
    }
}

/// The first and the last second that a type of days or times holds.
fn seconds_of(stored: &DataType) -> (i64, i64) {
    match (stored.base_name(), &stored.class) {
        ("Date", _) => (0, i64::from(u16::MAX) * 86_400),
        ("DateTime", _) => (0, u32::MAX.into()),
        (_, Class::Time { precision }) => {
            let last = i64::MAX / 10_i64.pow(u32::from(*precision).min(9));
            (-last, last)
        }
        _ => (i64::MIN, i64::MAX),
    }
}
