//! Reads YAML, as people save it, into any serde type.
//!
//! An unknown key is always an error. A scalar means what its target expects, so `on`, `no` and
//! `007` stay text where text is wanted. One value may stand for a list of one, and an empty value
//! for an empty list or map. A field of type [`Located`](crate::Located) keeps its position.

mod deserializer;
mod mistake;
mod text;
mod tree;
mod values;

use std::sync::Arc;

pub(crate) use deserializer::Blank;
use serde::de::DeserializeOwned;
pub(crate) use text::{MAX_BYTES, decode};
pub use values::{Entries, Value};

use crate::Diagnostics;

/// Reads one file, or reports all of its mistakes. `file_name` is only shown.
pub fn read<T: DeserializeOwned>(
    file_name: impl AsRef<str>,
    bytes: impl AsRef<[u8]>,
) -> Result<T, Diagnostics> {
    let file = Arc::from(file_name.as_ref());
    let mut found = Diagnostics::default();
    let Some(text) = decode(&file, bytes.as_ref(), &mut found) else { return Err(found) };
    match salvage(&file, &text, Blank::Absent, &mut found) {
        Some(value) if found.is_empty() => Ok(value),
        _ => {
            found.sort();
            found.quote(&file, &text);
            Err(found)
        }
    }
}

/// Reads what it can, leaving out the parts that it reports.
pub(crate) fn salvage<T: DeserializeOwned>(
    file: &Arc<str>,
    text: &str,
    blank: Blank,
    found: &mut Diagnostics,
) -> Option<T> {
    deserializer::deserialize(&tree::parse(file, text, found)?, blank, found)
}
