//! Arrays, maps and tuples, written as JSON or as ClickHouse writes them.

use super::brackets::{cell, inside, split};
use super::{Kind, Spelling, loose, respell};
use crate::error::excerpt;
use crate::limits::LONGEST_RECORD;

/// Above the limit on a record, since a respelled float is longer than it was in the file.
const LONGEST_SPELLED: usize = 8 * LONGEST_RECORD;

/// Checks and respells each element. Text of another shape than `kind` is left for ClickHouse to
/// refuse.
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
        if let Kind::Loose(types) = kind {
            loose::check(types, text, true, self.spelling)?;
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
