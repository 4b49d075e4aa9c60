//! One value of a row, and how each format spells it.

use serde_json::Value;
use serde_json::value::RawValue;

#[derive(Debug, Clone, PartialEq)]
pub enum Cell {
    Null,
    Text(String),
    /// Kept as text, so that no digit of a wide integer or a decimal is lost.
    Number(String),
    /// A boolean, an array or an object, as JSON.
    Json(String),
}

impl Cell {
    pub fn from_json(value: &RawValue) -> serde_json::Result<Self> {
        let json = value.get();
        Ok(match json.bytes().next() {
            Some(b'n') => Self::Null,
            Some(b'"') => Self::Text(serde_json::from_str(json)?),
            Some(b'-' | b'0'..=b'9') => Self::Number(json.into()),
            _ => Self::Json(json.into()),
        })
    }

    pub(super) fn json(&self) -> String {
        match self {
            Self::Null => "null".into(),
            Self::Text(text) => Value::from(text.as_str()).to_string(),
            Self::Number(json) | Self::Json(json) => json.clone(),
        }
    }

    /// NULL is an empty field, and empty text a quoted one.
    pub(super) fn csv(&self) -> String {
        let text = match self {
            Self::Null => return String::new(),
            Self::Number(number) => return number.clone(),
            Self::Text(text) | Self::Json(text) => text,
        };
        // A spreadsheet would run such text as a formula.
        let is_formula =
            text.starts_with(['=', '+', '-', '@', '\t', '\r']) && text.parse::<f64>().is_err();
        let guard = if is_formula { "'" } else { "" };
        if text.is_empty() || text.contains([',', '"', '\n', '\r', '\\']) || text.trim() != text {
            format!("\"{guard}{}\"", text.replace('"', "\"\""))
        } else {
            format!("{guard}{text}")
        }
    }

    /// As ClickHouse and PostgreSQL write it.
    pub(super) fn tsv(&self) -> String {
        match self {
            Self::Null => r"\N".into(),
            Self::Text(text) | Self::Number(text) | Self::Json(text) => text
                .replace('\\', r"\\")
                .replace('\t', r"\t")
                .replace('\n', r"\n")
                .replace('\r', r"\r"),
        }
    }

    /// On one line, and with nothing that a terminal would obey.
    pub(super) fn visible(&self) -> String {
        let (Self::Text(text) | Self::Number(text) | Self::Json(text)) = self else {
            return "NULL".into();
        };
        let mut visible = String::with_capacity(text.len());
        for character in text.chars() {
            match character.is_control() {
                true => visible.extend(character.escape_default()),
                false => visible.push(character),
            }
        }
        visible
    }
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<u64> for Cell {
    fn from(number: u64) -> Self {
        Self::Number(number.to_string())
    }
}

impl From<usize> for Cell {
    fn from(number: usize) -> Self {
        Self::Number(number.to_string())
    }
}

impl<T: Into<Cell>> From<Option<T>> for Cell {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}
