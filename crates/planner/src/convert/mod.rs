//! What a lake value becomes in each property type, and whether anything is lost on the way. No row
//! fails for a value that does not fit: the value becomes NULL, and is counted.
//!
//! To change a conversion, start at `table.rs`. It leads to `number.rs`, `text.rs`, `time.rs` or
//! `json.rs`. References and join keys go through `key.rs`, and versions through `clock.rs`.

mod calendar;
mod clock;
mod converted;
mod json;
mod key;
mod number;
mod storage;
mod table;
mod text;
mod time;
mod value;

pub(crate) use calendar::days_since_1970;
pub use clock::Clock;
pub(crate) use clock::ticks;
use converted::Binding;
pub(crate) use converted::Converted;
pub(crate) use key::KeyPart;
pub(crate) use number::{Range, condition, integer, summand};
pub(crate) use table::{Wanted, property, scalar};
pub(crate) use text::text;
pub(crate) use value::Value;

use crate::lake::Class;

/// The array that a value holds, and one of its elements as `_og_item`.
pub(crate) fn elements(value: &Value) -> Option<(Converted, Value)> {
    let list = match value.data_type.class {
        Class::Dynamic => text::dynamic_list(value),
        _ => Converted::same(value),
    };
    let Class::Array(element) = &list.value.data_type.class else { return None };
    let item = value.derive("_og_item", (**element).clone());
    Some((list, item))
}

/// Computes `item`, which reads `_og_item`, for each element of `array`, and leaves NULLs out.
pub(crate) fn map_present(item: &str, nullable: bool, array: &str) -> String {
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

/// Whether one of these conditions holds. `None` if there is none.
pub(crate) fn any(conditions: impl IntoIterator<Item = String>) -> Option<String> {
    conditions.into_iter().reduce(|all, next| format!("({all} OR {next})"))
}

/// Whether there is a value to lose. Empty text says "none", as NULL does.
pub(crate) fn is_given(value: &Value) -> String {
    match value.data_type.class {
        Class::Text | Class::Printable | Class::Dynamic => {
            format!("ifNull(trimBoth({}) != '', false)", text(value))
        }
        Class::Array(_) => format!("notEmpty({})", value.sql),
        _ => format!("isNotNull({})", value.sql),
    }
}
