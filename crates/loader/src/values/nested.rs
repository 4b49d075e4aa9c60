//! Arrays, maps and tuples, written as JSON or as ClickHouse writes them.

use super::{Kind, Spelling, respell};
use crate::error::excerpt;
use crate::limits::LONGEST_RECORD;
use crate::text::Cell;

/// A float takes more room than it had in the file.
const LONGEST_SPELLED: usize = 8 * LONGEST_RECORD;

/// Checks and spells each element. What has not the shape of `kind` is left for ClickHouse to refuse.
pub fn respell_nested(
    text: &str,
    kind: &Kind,
    spelling: Spelling,
    is_json: bool,
) -> Result<String, String> {
    let mut writer = Writer { spelled: String::new(), spelling, is_json };
    writer.nested(text, kind)?;
    Ok(writer.spelled)
}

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

struct Writer {
    spelled: String,
    spelling: Spelling,
    is_json: bool,
}

impl Writer {
    fn nested(&mut self, text: &str, kind: &Kind) -> Result<(), String> {
        let Some(inner) = inside(text) else {
            self.spelled += text;
            return Ok(());
        };
        self.spelled += &text[..1];
        for (position, part) in split(inner, b',').enumerate() {
            self.spelled += if position > 0 { "," } else { "" };
            match text.starts_with('{') {
                true => self.entry(part, kind)?,
                false => self.element(part, kind_at(kind, position))?,
            }
            if self.spelled.len() > LONGEST_SPELLED {
                return Err("has too many elements; split it".into());
            }
        }
        self.spelled += &text[text.len() - 1..];
        Ok(())
    }

    fn entry(&mut self, text: &str, kind: &Kind) -> Result<(), String> {
        let key = split(text, b':').next().unwrap_or_default();
        let Some(value) = text[key.len()..].trim_start().strip_prefix(':') else {
            return self.element(text, &Kind::Other);
        };
        let (key_kind, value_kind) = match kind {
            Kind::Map(kinds) => (&kinds[0], &kinds[1]),
            Kind::Tuple(members) => {
                let key = cell(key)?;
                let member = members.iter().find(|(name, _)| name.as_deref() == Some(key.text()));
                (&Kind::Other, member.map_or(&Kind::Other, |(_, kind)| kind))
            }
            _ => (&Kind::Other, &Kind::Other),
        };
        self.element(key, key_kind)?;
        self.spelled += ":";
        self.element(value.trim_start(), value_kind)
    }

    fn element(&mut self, text: &str, kind: &Kind) -> Result<(), String> {
        if kind.is_nested() {
            return self.nested(text, kind);
        }
        if let Kind::Loose(loose) = kind {
            loose.check(text, true, self.spelling)?;
        }
        if text.is_empty() || matches!(kind, Kind::Text | Kind::Loose(_) | Kind::Other) {
            self.spelled += text;
            return Ok(());
        }
        let cell = cell(text)?;
        let value = respell(&cell, kind, self.spelling)
            .map_err(|reason| format!("has an element, {}, that {reason}", excerpt(cell.text())))?;
        match (value, kind) {
            (None, _) => self.spelled += "null",
            (Some(word), Kind::Bool) => self.spelled += &word,
            (Some(value), _) if self.is_json => self.spelled.extend(["\"", &value, "\""]),
            (Some(time), Kind::Time(_)) => self.spelled += &sql::text(time),
            (Some(number), _) => self.spelled += &number,
        }
        Ok(())
    }
}

fn kind_at(kind: &Kind, position: usize) -> &Kind {
    match kind {
        Kind::Array(element) => element,
        Kind::Tuple(members) => members.get(position).map_or(&Kind::Other, |(_, kind)| kind),
        _ => &Kind::Other,
    }
}

pub fn cell(text: &str) -> Result<Cell, String> {
    match text.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\'')) {
        Some(inner) => Ok(Cell::Quoted(inner.into())),
        None => Cell::from_json(text).map_err(|error| format!("is not valid JSON: {error}")),
    }
}
