//! Conversions to text, labels and UUIDs. No text depends on the server's time zone.

use std::collections::BTreeMap;

use super::{Converted, Range, Value, integer};
use crate::lake::{Class, DataType};

/// What a `JSON` column makes of a list of times.
const LISTS_OF_TIMES: [&str; 2] = ["Array(Nullable(DateTime))", "Array(Nullable(DateTime64(9)))"];

/// The text form. That of a `FixedString` lacks its padding.
pub(crate) fn text(value: &Value) -> String {
    let x = &value.sql;
    let text = match (&value.data_type.class, value.data_type.in_utc()) {
        (Class::Text, _) => x.clone(),
        (Class::Time { .. }, _) => format!("toString({x}, 'UTC')"),
        (Class::Dynamic, _) => dynamic_text(value),
        (_, Some(in_utc)) => format!("toString(CAST({x}, {}))", sql::text(in_utc)),
        _ => format!("toString({x})"),
    };
    match &value.present {
        Some(present) => format!("if({present}, {text}, NULL)"),
        None => text,
    }
}

/// The same as a value.
pub(super) fn spelled(value: &Value) -> Value {
    let is_nullable = value.data_type.nullable || value.present.is_some();
    let data_type = DataType::parse(if is_nullable { "Nullable(String)" } else { "String" });
    value.derive(text(value), data_type)
}

pub(super) fn string(value: &Value) -> Option<Converted> {
    let mut spelled = spelled(value);
    if value.data_type.width().is_some() {
        // Zeros pad text, but belong to a binary value such as a hash.
        let (bytes, text) = (format!("concat({}, '')", value.sql), &spelled.sql);
        let control = sql::text(r"[\x00-\x08\x0E-\x1F]");
        spelled.sql =
            format!("if(isValidUTF8({text}) AND NOT match({text}, {control}), {text}, {bytes})");
    }
    (!value.data_type.is_unknown()).then(|| Converted::same(&spelled))
}

/// A number's label. Anything else is its own.
pub(super) fn label(value: &Value, labels: &BTreeMap<i64, String>) -> Option<Converted> {
    if !matches!(value.data_type.class, Class::Integer | Class::WideInteger | Class::Bool) {
        return string(value);
    }
    let Converted { value: Value { sql: number, .. }, lost, .. } = integer(value, Range::Signed)?;
    let (numbers, texts) = (sql::list(labels.keys()), sql::list(labels.values().map(sql::text)));
    let mut label =
        format!("transform(assumeNotNull({number}), [{numbers}], [{texts}], 'unknown')");
    if let Some(lost) = &lost {
        label = format!("if({lost}, 'unknown', {label})");
    }
    if value.data_type.nullable {
        label = format!("if(isNull({}), NULL, {label})", value.sql);
    }
    let is_unlisted = format!("isNotNull({number}) AND {number} NOT IN ({numbers})");
    Some(Converted::exact(value, label, "String").or_lost(Some(is_unlisted)).or_lost(lost))
}

pub(super) fn uuid(value: &Value) -> Option<Converted> {
    match value.data_type.class {
        Class::Uuid => Some(Converted::same(value)),
        _ if is_textual(value) => {
            // Older servers take any letter for a digit.
            let groups = [8, 4, 4, 4, 12].map(|it| format!("[0-9a-f]{{{it}}}")).join("-?");
            let shape = format!("(?i)^(?:urn:uuid:|[{{])?({groups})[}}]?$");
            let digits = format!("replaceAll({}, '-', '')", matched(value, &shape));
            Some(Converted::checked(value, format!("toUUIDOrNull({digits})"), "UUID"))
        }
        _ => None,
    }
}

/// Whether its text can spell a value of any other type.
pub(super) fn is_textual(value: &Value) -> bool {
    let data_type = &value.data_type;
    data_type.class == Class::Text || data_type.width().is_some() || !data_type.labels().is_empty()
}

/// The first group of `pattern` in its text, or NULL. Spaces around the text do not count.
pub(super) fn matched(value: &Value, pattern: &str) -> String {
    format!("nullIf(extract(trimBoth({}), {}), '')", text(value), sql::text(pattern))
}

fn as_dynamic(value: &Value) -> String {
    match value.data_type.base_name() {
        "Dynamic" => value.sql.clone(),
        _ => format!("CAST({}, 'Dynamic')", value.sql),
    }
}

/// Whether a dynamic value's own type starts like `pattern`.
pub(super) fn holds(value: &Value, pattern: &str) -> String {
    let pattern = sql::text(format!("^(?:{pattern})"));
    format!("match(CAST(dynamicType({}), 'String'), {pattern})", as_dynamic(value))
}

fn dynamic_text(value: &Value) -> String {
    let lists = lists_of_times(value).map(|(is_so, list)| format!("{is_so}, toString({list})"));
    format!("multiIf({}, {})", sql::list(lists), lone_text(value))
}

/// The same for one that is no array.
fn lone_text(value: &Value) -> String {
    let x = as_dynamic(value);
    // Only nanoseconds need the type that ends in 2262.
    let time = |types: &str, precision: u8| {
        let (is_so, in_utc) = (holds(value, types), format!("DateTime64({precision}, 'UTC')"));
        let time = format!("accurateCastOrNull(if({is_so}, {x}, NULL), {})", sql::text(in_utc));
        format!("{is_so}, left(toString({time}), length(toString({x})))")
    };
    let (nanos, others) = (time("DateTime64[(][7-9]", 9), time("DateTime($|[(]|64[(][0-6])", 6));
    format!("multiIf(isNull({x}), NULL, {nanos}, {others}, toString({x}))")
}

/// For each of [`LISTS_OF_TIMES`], whether the value is one, and its texts.
fn lists_of_times(value: &Value) -> [(String, String); 2] {
    LISTS_OF_TIMES.map(|name| list_of(value, name, "toString(_og_each, 'UTC')"))
}

/// Whether the value is an array of this type, and the `text` of `_og_each` of its elements.
fn list_of(value: &Value, data_type: &str, text: &str) -> (String, String) {
    let (x, name) = (as_dynamic(value), sql::text(data_type));
    (
        format!("dynamicType({x}) = {name}"),
        format!("arrayMap(_og_each -> {text}, dynamicElement({x}, {name}))"),
    )
}

/// The texts of the elements of a dynamic value, which no cast can reach while other rows hold other
/// types. What is no flat array, or has times whose zone cannot be told, does not fit.
pub(super) fn dynamic_list(value: &Value) -> Converted {
    let (x, list) = (as_dynamic(value), "Array(Nullable(String))");
    let flat = |types: &str| {
        holds(value, &format!("Array[(](?:LowCardinality[(])?(?:Nullable[(])?(?:{types})"))
    };
    let is_bare = flat("U?Int[0-9]|B?Float|Decimal|Bool|Nothing");
    let bare = format!("splitByChar(',', substring(toString({x}), 2, -1))");
    let is_quoted = flat("String|FixedString|UUID|IPv|Enum|Date[)3]|DateTime[^)]*'UTC'");
    let quoted = format!("CAST(if({is_quoted}, toString({x}), '[]'), {})", sql::text(list));
    let unpadded = format!(
        r"if({}, replaceRegexpOne(_og_each, '\\x00+$', ''), _og_each)",
        flat("FixedString")
    );
    let mixed = value.derive("_og_each", DataType::parse("Dynamic"));
    let others = [
        (is_bare, format!("arrayMap(_og_each -> nullIf(nullIf(_og_each, 'NULL'), ''), {bare})")),
        (is_quoted, format!("arrayMap(_og_each -> {unpadded}, {quoted})")),
        list_of(value, "Array(Dynamic)", &lone_text(&mixed)),
    ];
    let cases: Vec<_> = lists_of_times(value).into_iter().chain(others).collect();
    let fits = super::any(cases.iter().map(|(is_so, _)| is_so.clone()));
    let cases = sql::list(cases.iter().map(|(is_so, texts)| format!("{is_so}, {texts}")));
    Converted::exact(value, format!("multiIf({cases}, [])"), list)
        .or_lost(fits.map(|fits| format!("isNotNull({x}) AND NOT {fits}")))
}
