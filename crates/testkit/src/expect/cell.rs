//! One spelling for each value, so that an expected and a stored one can be compared as text.

use chrono::DateTime;
use ontograph_ontology::yaml::Value;

use crate::json;

const DATE: &str = "Date32";
const TIME: &str = "DateTime64(6, 'UTC')";

/// A column as a query's item. Days and times are read as numbers, since older servers print those
/// outside the years 1900 to 2299 as the nearest within them.
pub(super) fn read(column: &str, data_type: &str) -> String {
    let name = sql::name(column);
    let count = match () {
        () if data_type.contains(DATE) => "toInt32",
        () if data_type.contains(TIME) => "toUnixTimestamp64Micro",
        () => return name,
    };
    match data_type.starts_with("Array") {
        true => format!("arrayMap(_og_item -> {count}(_og_item), {name}) AS {name}"),
        false => format!("{count}({name}) AS {name}"),
    }
}

/// What [`read`] has made a number.
fn moment(number: i64, data_type: &str) -> Option<String> {
    match () {
        () if data_type.contains(DATE) => {
            Some(DateTime::from_timestamp(number.checked_mul(86_400)?, 0)?.date_naive().to_string())
        }
        () if data_type.contains(TIME) => {
            Some(DateTime::from_timestamp_micros(number)?.naive_utc().to_string())
        }
        () => None,
    }
}

pub(super) fn is_text(data_type: &str) -> bool {
    ["String", "Nullable(String)"].contains(&data_type)
}

/// `data_type` is the column's ClickHouse type. A value that does not fit it stays as written.
pub(super) fn expected(value: &Value, data_type: &str) -> String {
    match value {
        Value::Boolean(value) => scalar(&value.to_string(), data_type),
        Value::Number(text) | Value::Text(text) => scalar(text, data_type),
        Value::List(items) => {
            list(items.iter().zip(0..).map(|(item, at)| expected(item, member(data_type, at))))
        }
        Value::Map(entries) if data_type.starts_with("Map(") => {
            map(entries.iter().map(|(key, it)| {
                (scalar(key, member(data_type, 0)), expected(it, member(data_type, 1)))
            }))
        }
        Value::Null | Value::Map(_) => json::write(value),
    }
}

pub(super) fn stored(value: &serde_json::Value, data_type: &str) -> String {
    use serde_json::Value::{Array, Bool, Null, Number, Object, String};
    match value {
        String(text) => scalar(text, data_type),
        Bool(_) | Number(_) => {
            let moment = value.as_i64().and_then(|number| moment(number, data_type));
            scalar(&moment.unwrap_or_else(|| value.to_string()), data_type)
        }
        Array(items) => {
            list(items.iter().zip(0..).map(|(item, at)| stored(item, member(data_type, at))))
        }
        Object(entries) if data_type.starts_with("Map(") => map(entries.iter().map(|(key, it)| {
            (scalar(key, member(data_type, 0)), stored(it, member(data_type, 1)))
        })),
        Null | Object(_) => value.to_string(),
    }
}

/// The type of an array's elements, of a tuple's member, or of a map's keys (0) or values (1).
fn member(data_type: &str, at: usize) -> &str {
    let Some((outer @ ("Array" | "Tuple" | "Map"), inner)) = data_type.split_once('(') else {
        return data_type;
    };
    let members = sql::split_list(inner);
    let member = members.get(if outer == "Array" { 0 } else { at }).copied().unwrap_or_default();
    // A tuple's member may have a name before its type.
    let second = sql::lexer::code(member).nth(1).filter(|it| !it.is("("));
    &member[second.map_or(0, |it| it.at)..]
}

fn map(entries: impl Iterator<Item = (String, String)>) -> String {
    let mut entries: Vec<_> = entries.map(|(key, value)| format!("{key}: {value}")).collect();
    entries.sort();
    format!("{{{}}}", entries.join(", "))
}

fn list(items: impl Iterator<Item = String>) -> String {
    format!("[{}]", items.collect::<Vec<_>>().join(", "))
}

fn scalar(text: &str, data_type: &str) -> String {
    let wrappers = ["Nullable", "LowCardinality", "Array"];
    let base =
        data_type.split(['(', ')']).find(|name| !wrappers.contains(name)).unwrap_or_default();
    let canonical = if base.starts_with("Int") || base.starts_with("UInt") {
        // A comparison in a query gives a `UInt8`.
        let flag = text.parse::<bool>().ok().filter(|_| base == "UInt8").map(i128::from);
        text.parse::<i128>().ok().or(flag).map(|number| number.to_string())
    } else if base.starts_with("Float") {
        text.parse::<f64>().ok().map(|number| number.to_string())
    } else if base.starts_with("Decimal") {
        text.parse::<f64>().ok().map(|_| without_trailing_zeros(text).to_owned())
    } else if base.starts_with("DateTime") {
        let time = text.trim_end_matches('Z').replace('T', " ");
        Some(json::string(without_trailing_zeros(&time).trim_end_matches(" 00:00:00")))
    } else if base == "UUID" {
        Some(json::string(&text.to_lowercase()))
    } else if base == "Bool" {
        text.parse::<bool>().ok().map(|value| value.to_string())
    } else {
        None
    };
    canonical.unwrap_or_else(|| json::string(text))
}

fn without_trailing_zeros(text: &str) -> &str {
    if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.') } else { text }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_value_are_equal_and_other_values_are_not() {
        for (data_type, one, same, other) in [
            ("Nullable(Int64)", "7", "007", "70"),
            ("Float64", "1.5", "15e-1", "1.51"),
            ("Decimal(38, 9)", "10", "10.000", "1"),
            ("Decimal(38, 20)", "0.1", "0.10", "0.10000000000000000001"),
            ("DateTime64(6, 'UTC')", "2026-01-10 00:00:00.000000", "2026-01-10", "2026-01-01"),
            ("DateTime64(6)", "2026-01-01 09:00:30.500000", "2026-01-01T09:00:30.5Z", "2026-01-01"),
            ("LowCardinality(String)", "007", "007", "7"),
        ] {
            assert_eq!(scalar(one, data_type), scalar(same, data_type));
            assert_ne!(scalar(one, data_type), scalar(other, data_type));
        }
    }

    #[test]
    fn null_is_not_the_text_null() {
        let text = serde_json::Value::from("null");
        assert_ne!(expected(&Value::Null, "Nullable(String)"), stored(&text, "Nullable(String)"));
    }
}
