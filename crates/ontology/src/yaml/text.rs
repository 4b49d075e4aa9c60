//! Bytes to text.

use std::sync::Arc;

use encoding_rs::UTF_8;

use crate::{Code, Diagnostics, Location};

pub(crate) const MAX_BYTES: usize = 1 << 20;

/// UTF-8, or what a byte-order mark names. The text has no mark, and `\n` for every line break.
pub(crate) fn decode(file: &Arc<str>, bytes: &[u8], found: &mut Diagnostics) -> Option<String> {
    if bytes.len() > MAX_BYTES {
        let message = format!("{file} is larger than {} MiB", MAX_BYTES >> 20);
        found.error(Code::OverLimit, None, message, "split it into smaller files");
        return None;
    }
    let (text, encoding, malformed) = UTF_8.decode(bytes);
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    if !malformed && !text.contains('\0') {
        return Some(text);
    }
    // Guessing a legacy code page would silently change labels and mapping keys.
    let before = text.split([char::REPLACEMENT_CHARACTER, '\0']).next().unwrap_or_default();
    let location = Location {
        line: before.matches('\n').count() + 1,
        column: before.chars().rev().take_while(|character| *character != '\n').count() + 1,
        ..Location::start_of(file)
    };
    let message = format!("this is not {} text", encoding.name());
    found.error(Code::InvalidEncoding, &location, message, "save the file as UTF-8");
    None
}
