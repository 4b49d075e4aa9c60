//! Takes apart text with brackets: a type, or a value as JSON or as ClickHouse writes it.

use crate::cell::Cell;

/// What is between the brackets.
pub fn inside(text: &str) -> Option<&str> {
    let pairs = [('[', ']'), ('{', '}'), ('(', ')')];
    pairs.into_iter().find_map(|(open, close)| text.strip_prefix(open)?.strip_suffix(close))
}

/// Cuts at each separator that is outside quotes and brackets, and trims the parts.
pub fn split(text: &str, separator: u8) -> impl Iterator<Item = &str> {
    let mut rest = Some(text).filter(|text| !text.trim().is_empty());
    std::iter::from_fn(move || {
        let text = rest?;
        let (mut depth, mut quote, mut is_escaped) = (0_usize, None, false);
        let end = text.bytes().position(|byte| {
            match byte {
                _ if is_escaped => is_escaped = false,
                b'\\' => is_escaped = quote.is_some(),
                _ if quote.is_some() => quote = quote.filter(|mark| *mark != byte),
                b'"' | b'\'' | b'`' => quote = Some(byte),
                b'[' | b'{' | b'(' => depth += 1,
                b']' | b'}' | b')' => depth = depth.saturating_sub(1),
                _ => return byte == separator && depth == 0,
            }
            false
        });
        rest = end.map(|end| &text[end + 1..]);
        Some(text[..end.unwrap_or(text.len())].trim())
    })
}

pub fn cell(text: &str) -> Result<Cell, String> {
    match text.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\'')) {
        Some(inner) => Ok(Cell::Quoted(inner.into())),
        None => Cell::from_json(text).map_err(|error| format!("is not valid JSON: {error}")),
    }
}
