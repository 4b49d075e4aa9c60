//! Conversions to numbers and booleans. Text is matched against a pattern first, since the server's
//! own functions read `-` as 0, and wrap around or cut digits off silently.

use super::text::{is_textual, matched, spelled, text};
use super::{Binding, Converted, Value};
use crate::lake::{Class, DataType};
use crate::problem::Problem;

const NUMBER: &str = "(?:[0-9]+[.]?[0-9]*|[.][0-9]+)(?:[eE][+-]?[0-9]{1,4})?";
/// A sum of 2³² integers below this fits an `Int128`.
const SUMMAND_LIMIT: i128 = 1 << 95;

/// The integers that an `Int64` stands for. Past its own, it holds a `UInt64` by its bits.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Range {
    Signed,
    Unsigned,
    Either,
    /// 0 and 1.
    Flag,
}

/// The `Int64` that equals this value exactly: 7.5 does not become 7.
pub(crate) fn integer(value: &Value, range: Range) -> Option<Converted> {
    if range == Range::Flag && value.data_type.class != Class::Bool {
        let x = if is_textual(value) { boolean(value)?.value.sql } else { whole(value)?.sql };
        let bit = format!("if({x} = 0 OR {x} = 1, toInt64({x}), NULL)");
        return Some(Converted::checked(value, bit, "Int64"));
    }
    let whole = whole(value)?;
    let (x, base_name) = (&whole.sql, whole.data_type.base_name());
    let always_fits = match (base_name, range) {
        ("Int128" | "UInt128" | "Int256" | "UInt256", _) | ("UInt64", Range::Signed) => false,
        (_, Range::Unsigned) => !base_name.starts_with("Int"),
        _ => true,
    };
    if always_fits {
        let sql = if base_name == "Int64" { x.clone() } else { format!("toInt64({x})") };
        return Some(Converted::exact(&whole, sql, "Int64"));
    }
    let least = if range == Range::Unsigned { 0 } else { i64::MIN };
    let greatest = if range == Range::Signed { i64::MAX.unsigned_abs() } else { u64::MAX };
    let sql = format!("if({x} BETWEEN {least} AND {greatest}, toInt64({x}), NULL)");
    Some(Converted::checked(value, sql, "Int64"))
}

/// The value in some integer type, or NULL if it is no whole number.
pub(super) fn whole(value: &Value) -> Option<Value> {
    let x = &value.sql;
    let typed = |sql: String, name: &str| Some(Converted::exact(value, sql, name).value);
    let wide = |sql: String| Some(value.derive(sql, DataType::parse("Nullable(Int256)")));
    match value.data_type.class {
        Class::Integer | Class::WideInteger => Some(value.clone()),
        Class::Bool => typed(format!("toUInt8({x})"), "UInt8"),
        Class::Float => wide(format!(
            "accurateCastOrNull(if(abs(toFloat64({x})) < 1e38, toFloat64({x}), NULL), 'Int128')"
        )),
        Class::Decimal => wide(format!("if({x} = trunc({x}), toInt256({x}), NULL)")),
        Class::Dynamic => whole(&spelled(value)),
        Class::Nothing => Some(Converted::null(value, "Int64").value),
        _ if value.data_type.base_name() == "IPv4" => typed(format!("toUInt32({x})"), "UInt32"),
        _ if is_numbered_enum(&value.data_type) => typed(format!("toInt16({x})"), "Int16"),
        _ if is_textual(value) => {
            wide(format!("toInt256OrNull({})", matched(value, "^([+-]?0*[0-9]{1,76})(?:[.]0*)?$")))
        }
        _ => None,
    }
}

/// An enum stands for its numbers, unless its labels are numbers themselves.
pub(super) fn is_numbered_enum(data_type: &DataType) -> bool {
    let labels = data_type.labels();
    !labels.is_empty() && labels.iter().all(|(it, _)| sql::unquote(it).parse::<f64>().is_err())
}

/// The value without its fraction, and whether it had one.
fn truncated(value: &Value) -> (Value, Option<String>) {
    let x = match value.data_type.class {
        Class::Float => format!("toFloat64({})", value.sql),
        Class::Decimal => value.sql.clone(),
        _ => return (value.clone(), None),
    };
    (Value { sql: format!("trunc({x})"), ..value.clone() }, Some(format!("{x} != trunc({x})")))
}

pub(super) fn int64(value: &Value) -> Option<Converted> {
    if value.data_type.base_name() == "UInt64" {
        // As an id does, so that the two can be compared.
        let is_negative = format!("{} > {}", value.sql, i64::MAX);
        return Some(integer(value, Range::Unsigned)?.or_lost(Some(is_negative)));
    }
    let (whole, has_fraction) = truncated(value);
    Some(integer(&whole, Range::Signed)?.or_lost(has_fraction))
}

/// What a value adds to a sum of integers. A value that is too great fails the statement, since
/// leaving it out would give a wrong sum.
pub(crate) fn summand(value: &Value) -> Option<String> {
    let (value, _) = truncated(value);
    let whole = whole(&value)?;
    if whole.data_type.class == Class::Integer {
        return Some(whole.sql);
    }
    let size = if value.data_type.class == Class::Float { &value.sql } else { &whole.sql };
    let complaint = format!(
        "a value of `{}` is too great for a sum of integers; give the measure `type: float64`, or leave it out with `where`",
        value.written.value
    );
    let is_too_great = format!("ifNull(abs(toFloat64({size})) >= {SUMMAND_LIMIT}, false)");
    Some(format!("toInt128({}) + throwIf({is_too_great}, {})", whole.sql, sql::text(complaint)))
}

/// A number's text under a name.
fn named(value: &Value, text: String) -> (String, Binding) {
    let (named, binding) =
        Binding::of("_og_written", &value.derive(text, DataType::parse("Nullable(String)")));
    (named.sql, binding)
}

/// The significant digits of a number's text.
fn digits(text: &str) -> String {
    format!("replaceRegexpAll(replaceRegexpAll({text}, '[eE].*|[^0-9]', ''), '^0+|0+$', '')")
}

/// Whether a number has just the digits that `text` spells.
pub(super) fn reads_as(number: &str, text: &str) -> String {
    format!("{} = {}", digits(&format!("toString({number})")), digits(text))
}

/// The nearest float. It has lost nothing if it is printed with the same digits.
pub(super) fn float(value: &Value) -> Option<Converted> {
    let plain = |x: &str| Converted::exact(value, format!("toFloat64({x})"), "Float64");
    let x = &value.sql;
    let written = match value.data_type.class {
        Class::Float | Class::Bool => return Some(plain(x)),
        Class::Integer => {
            let is_rounded = format!("toInt128(toFloat64({x})) != {x}");
            return Some(
                plain(x).or_lost(value.data_type.base_name().ends_with("64").then_some(is_rounded)),
            );
        }
        _ if is_numbered_enum(&value.data_type) => return Some(plain(&whole(value)?.sql)),
        Class::WideInteger | Class::Decimal => text(value),
        _ if is_textual(value) => {
            matched(value, &format!("^([+-]?(?:{NUMBER}|(?i:inf|infinity|nan)))$"))
        }
        _ => return None,
    };
    let (written, binding) = named(value, written);
    let nearest = format!("toFloat64OrNull({written})");
    let is_out_of_range =
        format!("({nearest} = 0 OR isInfinite({nearest})) AND {} != ''", digits(&written));
    let sql = format!("if({is_out_of_range}, NULL, {nearest})");
    let is_rounded = format!("NOT {}", reads_as(&nearest, &written));
    Some(binding.around(Converted::checked(value, sql, "Float64").or_lost(Some(is_rounded))))
}

/// A float is rounded to the scale, since its last digits are mostly noise.
pub(super) fn decimal(value: &Value, precision: u8, scale: u8) -> Option<Converted> {
    match value.data_type.class {
        Class::Float => rounded(value, precision, scale),
        _ => exact_decimal(value, precision, scale),
    }
}

pub(super) fn rounded(value: &Value, precision: u8, scale: u8) -> Option<Converted> {
    let exact = exact_decimal(value, precision, scale)?;
    if exact.lost.is_none() {
        return Some(exact);
    }
    let unrounded = match value.data_type.class {
        Class::Float => format!("toFloat64({})", value.sql),
        _ => value.sql.clone(),
    };
    let near = Value { sql: format!("round({unrounded}, {scale})"), ..value.clone() };
    let near = exact_decimal(&near, precision, scale)?.value;
    let sql = format!("ifNull({}, {})", exact.value.sql, near.sql);
    Some(Converted { value: Value { sql, ..near }, ..exact })
}

pub(super) fn exact_decimal(value: &Value, precision: u8, scale: u8) -> Option<Converted> {
    let (name, before) =
        (format!("Decimal({precision}, {scale})"), precision.saturating_sub(scale));
    let convert = if precision > 38 { "toDecimal256" } else { "toDecimal128" };
    let always_fits = match value.data_type.class {
        Class::Integer | Class::Bool => before >= 20,
        _ => (value.data_type.digits())
            .is_some_and(|(all, after)| after <= scale && all.saturating_sub(after) <= before),
    };
    if always_fits {
        return Some(Converted::exact(value, format!("{convert}({}, {scale})", value.sql), &name));
    }
    let written = match value.data_type.class {
        _ if is_numbered_enum(&value.data_type) => {
            return exact_decimal(&whole(value)?, precision, scale);
        }
        Class::Bool => return exact_decimal(&whole(value)?, precision, scale),
        // Through text, so that the float 0.1 is 0.1 and not its nearest binary fraction.
        Class::Integer | Class::WideInteger | Class::Decimal | Class::Float => value,
        _ if is_textual(value) => value,
        _ => return None,
    };
    let (written, binding) = named(value, matched(written, &format!("^([+-]?{NUMBER})$")));
    let read = format!("{convert}OrNull({written}, {scale})");
    let mut fits = reads_as(&read, &written);
    if ![38, 76].contains(&precision) {
        fits += &format!(" AND length(extract(toString({read}), '^-?0*([0-9]*)')) <= {before}");
    }
    Some(Converted::checked(value, binding.within(&format!("if({fits}, {read}, NULL)")), &name))
}

pub(super) fn boolean(value: &Value) -> Option<Converted> {
    let x = &value.sql;
    Some(match value.data_type.class {
        Class::Bool => Converted::same(value),
        Class::Integer | Class::WideInteger | Class::Decimal | Class::Nothing => {
            Converted::exact(value, format!("toBool({x} != 0)"), "Bool")
        }
        Class::Float => Converted::checked(
            value,
            format!("if(isNaN(toFloat64({x})), NULL, toBool({x} != 0))"),
            "Bool",
        ),
        _ if is_textual(value) => {
            let word = format!("lower(trimBoth({}))", text(value));
            let (yes, no) =
                ("'true', 't', 'yes', 'y', 'on', '1'", "'false', 'f', 'no', 'n', 'off', '0'");
            let sql = format!("multiIf({word} IN ({yes}), true, {word} IN ({no}), false, NULL)");
            Converted::checked(value, sql, "Bool")
        }
        _ => return None,
    })
}

/// A test that is never NULL.
pub(crate) fn condition(value: &Value) -> Result<String, Problem> {
    let fix = "compare it with something, as in `deleted_at IS NOT NULL`";
    let test = boolean(value).ok_or_else(|| value.wrong_type("a condition", fix))?.value;
    Ok(if test.data_type.nullable { format!("ifNull({}, false)", test.sql) } else { test.sql })
}
