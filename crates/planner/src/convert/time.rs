//! Conversions to days and times, in UTC. They count ticks, since the calendar functions of older
//! servers turn a day outside 1900 to 2299 into the nearest within.

use ontograph_ontology::DateFormat;

use super::calendar::{self, FIRST_DAY, LAST_DAY, NANOS_PER_SECOND, SECONDS_PER_DAY};
use super::text::{is_textual, text};
use super::{Binding, Converted, Value, is_given, number};
use crate::lake::Class;

const TIMESTAMP: &str = "DateTime64(6, 'UTC')";
const NANOS_PER_DAY: i64 = SECONDS_PER_DAY * NANOS_PER_SECOND;

/// With a `format`, a number such as 20260304 is a date's text too.
fn is_written(value: &Value, format: Option<&DateFormat>) -> bool {
    is_textual(value) || (format.is_some() && value.data_type.class == Class::Integer)
}

/// Nanoseconds since 1970, as an `Int128`.
fn nanos(value: &Value, format: Option<&DateFormat>) -> Option<Converted> {
    let x = &value.sql;
    let (ticks, length) = match value.data_type.class {
        Class::Date => (format!("toInt32(toDate32({x}))"), NANOS_PER_DAY),
        Class::Time { precision: 0 } if value.data_type.base_name() == "DateTime" => {
            (format!("toUInt32({x})"), NANOS_PER_SECOND)
        }
        Class::Time { precision } => (format!("reinterpretAsInt64({x})"), tick(precision)),
        _ if is_written(value, format) => {
            let mut written = text(value);
            if let Some(width) = format.filter(|_| !is_textual(value)).map(calendar::digits) {
                // A number has no zero in front.
                written = format!(
                    "if(length({written}) + 1 = {width}, concat('0', {written}), {written})"
                );
            }
            let read = Converted::checked(value, calendar::read(&written, format), "Int128");
            let ambiguous = format.is_none().then(|| calendar::is_ambiguous(&text(value)));
            return Some(Converted { ambiguous, ..read });
        }
        _ => return None,
    };
    Some(Converted::exact(value, format!("(toInt128({ticks}) * {length})"), "Int128"))
}

/// In nanoseconds.
fn tick(precision: u8) -> i64 {
    10_i64.pow(9_u32.saturating_sub(precision.into()))
}

/// How many whole ticks of this length have passed.
fn floor(nanos: &str, length: i64) -> String {
    // Division rounds towards zero, so it starts from a day before every year.
    let start = i128::from(NANOS_PER_DAY) * 1_000_000;
    let (start, ticks) = (sql::int128(start), sql::int128(start / i128::from(length)));
    format!("toInt64(intDiv({nanos} + {start}, {length}) - {ticks})")
}

fn day(number: &str) -> String {
    format!("(toDate32('1970-01-01') + toInt32({number}))")
}

/// Applies `sql`, a further step that loses nothing.
fn then(converted: Converted, sql: String, data_type: &str) -> Converted {
    Converted { value: Converted::exact(&converted.value, sql, data_type).value, ..converted }
}

/// A time gives its day, which is what a `date` asks for, so nothing counts as lost.
pub(super) fn date(value: &Value, format: Option<&DateFormat>) -> Option<Converted> {
    let x = &value.sql;
    match value.data_type.class {
        Class::Date => Some(Converted::exact(value, format!("toDate32({x})"), "Date32")),
        Class::Integer | Class::WideInteger if !is_written(value, format) => {
            let sql = day(&format!("if({x} BETWEEN {FIRST_DAY} AND {LAST_DAY}, {x}, NULL)"));
            Some(Converted::checked(value, sql, "Date32"))
        }
        _ => {
            let nanos = nanos(value, format)?;
            let sql = day(&floor(&nanos.value.sql, NANOS_PER_DAY));
            Some(then(nanos, sql, "Date32"))
        }
    }
}

pub(super) fn timestamp(value: &Value, format: Option<&DateFormat>) -> Option<Converted> {
    let of_micros = |micros: &str| format!("fromUnixTimestamp64Micro({micros}, 'UTC')");
    let in_years = |seconds: &str| {
        let (first, end) = (FIRST_DAY * SECONDS_PER_DAY, (LAST_DAY + 1) * SECONDS_PER_DAY);
        format!("if({seconds} >= {first} AND {seconds} < {end}, {seconds}, NULL)")
    };
    let x = &value.sql;
    Some(match value.data_type.class {
        Class::Time { precision: 6 } => Converted::exact(value, x.clone(), TIMESTAMP),
        Class::Time { precision: ..6 } => {
            Converted::exact(value, format!("toDateTime64({x}, 6, 'UTC')"), TIMESTAMP)
        }
        Class::Integer | Class::WideInteger if !is_written(value, format) => {
            let micros = format!("toInt64({}) * 1000000", in_years(x));
            Converted::checked(value, of_micros(&micros), TIMESTAMP)
        }
        Class::Float | Class::Decimal => {
            let seconds = number::rounded(value, 38, 6)?;
            let micros = format!("toInt64(toInt128({} * 1000000))", in_years(&seconds.value.sql));
            Converted::checked(value, of_micros(&micros), TIMESTAMP).or_lost(seconds.lost)
        }
        _ => {
            let nanos = nanos(value, format)?;
            let lost = (value.data_type.class != Class::Date)
                .then(|| format!("ifNull({} % 1000 != 0, {})", nanos.value.sql, is_given(value)));
            let sql = of_micros(&floor(&nanos.value.sql, 1000));
            Converted { lost, ..then(nanos, sql, TIMESTAMP) }
        }
    })
}

/// The day or the time that is just this value, in the precision of a key of this class.
pub(super) fn as_key(value: &Value, key: &Class) -> Option<Converted> {
    let (nanos, binding) = Binding::of("_og_nanos", &nanos(value, None)?.value);
    let nanos = nanos.sql;
    let ticks = |length: i64| {
        let whole = format!("if({nanos} % {length} = 0, intDiv({nanos}, {length}), NULL)");
        binding.within(&format!("accurateCastOrNull({whole}, 'Int64')"))
    };
    Some(match key {
        Class::Time { precision } => {
            let data_type = format!("DateTime64({precision}, 'UTC')");
            let sql =
                format!("reinterpret({}, {})", ticks(tick(*precision)), sql::text(&data_type));
            Converted::checked(value, sql, &data_type)
        }
        _ => Converted::checked(value, day(&ticks(NANOS_PER_DAY)), "Date32"),
    })
}
