//! YAML values as JSON. `serde_json::Value` would round a long decimal.

use ontograph_ontology::yaml::{Entries, Value};

pub(crate) type Row = Entries<Value>;

pub(crate) fn write(value: &Value) -> String {
    match value {
        Value::Null => "null".to_owned(),
        Value::Boolean(value) => value.to_string(),
        Value::Number(digits) if digits.parse::<serde_json::Number>().is_ok() => digits.clone(),
        Value::Number(text) | Value::Text(text) => string(text),
        Value::List(items) => {
            format!("[{}]", items.iter().map(write).collect::<Vec<_>>().join(", "))
        }
        Value::Map(entries) => object(entries.iter().map(|(key, value)| (key.as_str(), value))),
    }
}

pub(crate) fn object<'a>(entries: impl Iterator<Item = (&'a str, &'a Value)>) -> String {
    let entries: Vec<_> =
        entries.map(|(key, it)| format!("{}: {}", string(key), write(it))).collect();
    format!("{{{}}}", entries.join(", "))
}

pub(crate) fn string(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
