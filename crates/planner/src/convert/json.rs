//! Conversion to a document. It is stored as text, since a `JSON` column takes only objects, drops
//! their NULLs, and reads some of their strings as times.

use super::{Binding, Converted, Value, text};
use crate::lake::{Class, DataType};

/// What a property that cannot be NULL holds where it has no document.
pub(super) const NONE: &str = "null";

pub(super) fn document(value: &Value) -> Option<Converted> {
    let (written, lost) = match value.data_type.class {
        _ if value.data_type.is_unknown() => return None,
        _ if text::is_textual(value) => (text::spelled(value), None),
        Class::Array(_) | Class::Tuple(_) | Class::Structure | Class::Dynamic => {
            (printed(value), has_unwritable_float(value))
        }
        _ => return None,
    };
    let (written, binding) = Binding::of("_og_document", &written);
    let readable = format!("if(isValidJSON({0}), {0}, NULL)", written.sql);
    Some(binding.around(Converted::checked(&written, readable, "String")).or_lost(lost))
}

fn printed(value: &Value) -> Value {
    let x = &value.sql;
    let json = match (&value.data_type.class, value.data_type.in_utc()) {
        (Class::Dynamic, _) => {
            let (is_time, in_utc) = (text::holds(value, "DateTime"), text::text(value));
            format!(
                "multiIf(isNull({x}), NULL, {is_time}, toJSONString({in_utc}), toJSONString({x}))"
            )
        }
        (_, Some(in_utc)) => format!("toJSONString(CAST({x}, {}))", sql::text(in_utc)),
        _ => format!("toJSONString({x})"),
    };
    let json = match &value.present {
        Some(present) => format!("if({present}, {json}, NULL)"),
        None => json,
    };
    value.derive(json, DataType::parse("Nullable(String)"))
}

/// JSON has no word for `nan` and `inf`, so they are written as `null`.
fn has_unwritable_float(value: &Value) -> Option<String> {
    let data_type = &value.data_type;
    (data_type.class == Class::Dynamic || data_type.to_string().contains("Float")).then(|| {
        let (quoted, word) = (r"'(?:[^'\\]|\\.)*'", r"(?:^|[\[(,:])-?(?:nan|inf)(?:$|[\]),}])");
        let bare = format!("replaceRegexpAll(toString({}), {}, '')", value.sql, sql::text(quoted));
        let is_so = format!("match({bare}, {})", sql::text(word));
        match data_type.class {
            Class::Dynamic => format!("({is_so} AND {})", text::holds(value, ".*Float")),
            _ => is_so,
        }
    })
}
