//! Turns a lake value into a property's type. What does not fit becomes NULL: no row is lost to it.

use ontograph_ontology::{Property, PropertyKind};

use super::calendar;
use super::input::Value;
use crate::lake::{Class, DataType};
use crate::problem::Problem;
use crate::sql;

const FIX: &str = "change the property's `type`, or convert the value with `expr`";
/// The years 1 to 9999, in days from 1970.
const FIRST_DAY: i32 = -719_162;
const LAST_DAY: i32 = 2_932_896;

pub(super) fn property(value: &Value, property: &Property) -> Result<String, Problem> {
    let needed = property.kind.data_type();
    if !property.list {
        let converted = scalar(value, property).ok_or_else(|| value.wrong_type(needed, FIX))?;
        return Ok(match converted.data_type.nullable && !property.nullable {
            true => {
                format!("ifNull({}, defaultValueOfTypeName({}))", converted.sql, sql::text(needed))
            }
            false => converted.sql,
        });
    }
    if value.data_type.class == Class::Nothing {
        return Ok(format!("CAST([], {})", sql::text(format!("Array({needed})"))));
    }
    let wrong = || value.wrong_type(format!("an array of {needed}"), FIX);
    let Class::Array(element) = &value.data_type.class else { return Err(wrong()) };
    let element = value.derive("_og_item", (**element).clone());
    let converted = scalar(&element, property).ok_or_else(wrong)?;
    Ok(map_present(&converted.sql, converted.data_type.nullable, &value.sql))
}

/// Computes `item`, which reads `_og_item`, for each element of `array`, and leaves NULLs out.
pub(super) fn map_present(item: &str, nullable: bool, array: &str) -> String {
    let mapped = match item {
        "_og_item" => array.to_owned(),
        computed => format!("arrayMap(_og_item -> {computed}, {array})"),
    };
    match nullable {
        true => format!(
            "arrayMap(_og_kept -> assumeNotNull(_og_kept), arrayFilter(_og_any -> isNotNull(_og_any), {mapped}))"
        ),
        false => mapped,
    }
}

fn scalar(value: &Value, property: &Property) -> Option<Value> {
    let x = &value.sql;
    let target = property.kind.data_type();
    let sure = |sql: String| Some(typed(value, sql, target, value.data_type.nullable));
    let maybe = |sql: String| Some(typed(value, sql, target, true));
    use {Class as C, PropertyKind as K};
    match (property.kind, &value.data_type.class) {
        (_, C::Nothing) => {
            maybe(format!("CAST(NULL, {})", sql::text(format!("Nullable({target})"))))
        }
        (K::Enum, C::Integer | C::Bool) if !property.labels.is_empty() => {
            let numbers = sql::list(property.labels.keys());
            let labels = sql::list(property.labels.values().map(sql::text));
            let label = format!(
                "transform(toInt64(assumeNotNull({x})), [{numbers}], [{labels}], 'unknown')"
            );
            sure(if value.data_type.nullable {
                format!("if(isNull({x}), NULL, {label})")
            } else {
                label
            })
        }
        (K::String | K::Enum, _) => sure(text(value)),
        (K::Int64, _) => integer(value),
        (K::Boolean, _) => boolean(value),
        (K::Float64, C::Text | C::Printable) => {
            maybe(format!("toFloat64OrNull(trimBoth(toString({x})))"))
        }
        (K::Float64, C::Float | C::Integer | C::WideInteger | C::Decimal | C::Bool) => {
            sure(format!("toFloat64({x})"))
        }
        (K::Decimal, C::Integer | C::Bool) => sure(format!("toDecimal128({x}, 10)")),
        // Through text, so that the float 0.1 is 0.1 and not its nearest binary fraction.
        (K::Decimal, C::Decimal | C::Float | C::WideInteger | C::Text | C::Printable) => {
            maybe(format!("toDecimal128OrNull(trimBoth(toString({x})), 10)"))
        }
        (K::Date, C::Date) => sure(format!("toDate32({x})")),
        (K::Date, C::Time { .. }) => {
            sure(calendar::day_of(&format!("toDateTime64({x}, 6, 'UTC')")))
        }
        (K::Date, C::Integer) => maybe(format!(
            "if({x} BETWEEN {FIRST_DAY} AND {LAST_DAY}, toDate32('1970-01-01') + toInt32({x}), NULL)"
        )),
        (K::Date, C::Text | C::Printable) => maybe(calendar::day_of(&calendar::parse(x))),
        (K::Timestamp, C::Time { precision: 6 }) => sure(x.clone()),
        (K::Timestamp, C::Time { .. }) => sure(format!("toDateTime64({x}, 6, 'UTC')")),
        (K::Timestamp, C::Date) => sure(calendar::start_of(x)),
        (K::Timestamp, C::Integer | C::Float | C::Decimal) => {
            let fits = format!("toFloat64({x}) / 86400 BETWEEN {FIRST_DAY} AND {LAST_DAY} + 1");
            let micros = format!("accurateCastOrNull(round(toFloat64({x}) * 1e6), 'Int64')");
            maybe(format!("fromUnixTimestamp64Micro(if({fits}, {micros}, NULL), 'UTC')"))
        }
        (K::Timestamp, C::Text | C::Printable) => maybe(calendar::parse(x)),
        (K::Uuid, C::Uuid) => sure(x.clone()),
        (K::Uuid, C::Text | C::Printable) => maybe(format!("toUUIDOrNull(toString({x}))")),
        _ => None,
    }
}

fn typed(value: &Value, sql: String, data_type: &str, nullable: bool) -> Value {
    let data_type = DataType::parse(data_type);
    value.derive(sql, if nullable { data_type.or_null() } else { data_type })
}

/// The text form, which does not depend on the server's time zone.
pub(super) fn text(value: &Value) -> String {
    match value.data_type.class {
        Class::Text => value.sql.clone(),
        Class::Time { .. } => format!("toString({}, 'UTC')", value.sql),
        _ => format!("toString({})", value.sql),
    }
}

/// An `Int64`. A `UInt64` keeps its bits, also when it is spelled as text.
pub(super) fn integer(value: &Value) -> Option<Value> {
    let x = &value.sql;
    let (sql, nullable) = match value.data_type.class {
        Class::Integer if value.data_type.bare().to_string() == "Int64" => (x.clone(), false),
        Class::Integer | Class::Bool => (format!("toInt64({x})"), false),
        Class::Float | Class::Decimal => (format!("accurateCastOrNull(trunc({x}), 'Int64')"), true),
        Class::Text | Class::Printable | Class::WideInteger => {
            let wide = format!("toInt256OrNull(nullIf(trimBoth(toString({x})), ''))");
            let fits = "_og_wide >= -9223372036854775808 AND _og_wide <= 18446744073709551615";
            (
                format!("arrayMap(_og_wide -> if({fits}, toInt64(_og_wide), NULL), [{wide}])[1]"),
                true,
            )
        }
        Class::Nothing => ("CAST(NULL, 'Nullable(Int64)')".into(), true),
        _ => return None,
    };
    Some(typed(value, sql, "Int64", nullable || value.data_type.nullable))
}

fn boolean(value: &Value) -> Option<Value> {
    let x = &value.sql;
    let (sql, nullable) = match value.data_type.class {
        Class::Bool => (x.clone(), false),
        Class::Integer | Class::WideInteger | Class::Float | Class::Decimal | Class::Nothing => {
            (format!("toBool({x} != 0)"), false)
        }
        Class::Text | Class::Printable => {
            let word = format!("lower(trimBoth(toString({x})))");
            let (yes, no) =
                ("'true', 't', 'yes', 'y', 'on', '1'", "'false', 'f', 'no', 'n', 'off', '0'");
            (format!("multiIf({word} IN ({yes}), true, {word} IN ({no}), false, NULL)"), true)
        }
        _ => return None,
    };
    Some(typed(value, sql, "Bool", nullable || value.data_type.nullable))
}

/// A test that is never NULL.
pub(super) fn condition(value: &Value) -> Result<String, Problem> {
    let fix = "compare it with something, as in `deleted_at IS NOT NULL`";
    let test = boolean(value).ok_or_else(|| value.wrong_type("a condition", fix))?;
    Ok(if test.data_type.nullable { format!("ifNull({}, false)", test.sql) } else { test.sql })
}

/// What a version or a watermark counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Clock {
    /// Nanoseconds since 1970.
    Time,
    Number,
}

/// A version or a watermark as an `Int128`.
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
