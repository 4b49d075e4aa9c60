//! Reads JSON objects: one on each line, spread over several, or all in one array.

use std::collections::HashMap;
use std::fmt;

use serde::de::{Deserialize, Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::{Line, Lines, Record, Records};
use crate::Problem;
use crate::cell::Cell;
use crate::error::excerpt;
use crate::limits::{self, LONGEST_RECORD, MOST_COLUMNS};

pub struct JsonRecords {
    lines: Lines,
    line: Line,
    /// How much of `line` is used up.
    position: usize,
    in_array: bool,
    names: Vec<String>,
    name_bytes: usize,
    /// For each key, its index, and the last record that had it.
    keys: HashMap<String, (usize, u64)>,
    records: u64,
}

impl JsonRecords {
    pub fn new(lines: Lines) -> Self {
        let (line, names, keys) = Default::default();
        Self { lines, line, position: 0, in_array: false, names, name_bytes: 0, keys, records: 0 }
    }

    /// Moves to the next `{`, past commas, comments and Markdown fences, which `serde_json` would
    /// refuse. False at the end of the file.
    fn seek_object(&mut self) -> Result<bool, Problem> {
        loop {
            let rest = self.line.text[self.position..].trim_start();
            self.position = self.line.text.len() - rest.len();
            match rest.chars().next() {
                Some('{') => return Ok(true),
                Some(',') => {}
                Some('[') if !self.in_array => self.in_array = true,
                Some(']') if self.in_array => self.in_array = false,
                Some(_) if !["//", "#", "```"].iter().any(|mark| rest.starts_with(mark)) => {
                    let reason =
                        format!("{} is not a JSON object, as each record must be", excerpt(rest));
                    return Err(Problem::at(self.line.number, reason));
                }
                _ => {
                    let Some(line) = self.lines.next()? else { break };
                    (self.line, self.position) = (line, 0);
                    continue;
                }
            }
            self.position += 1;
        }
        match self.in_array {
            true => Err(Problem::at(
                self.line.number,
                "the array is never closed; is the file cut short?",
            )),
            false => Ok(false),
        }
    }

    fn read_object(&mut self) -> Result<Members, Problem> {
        let rest = &self.line.text[self.position..];
        let mut objects = serde_json::Deserializer::from_str(rest).into_iter();
        if let Some(Ok(members)) = objects.next() {
            self.position += objects.byte_offset();
            return Ok(members);
        }
        let line = self.line.number;
        let object = self.take_object()?;
        serde_json::from_str(&object).map_err(|error| {
            let text = error.to_string();
            let cause = text.split(" at line ").next().unwrap_or_default();
            let at = object.lines().nth(error.line().saturating_sub(1)).unwrap_or_default();
            let near = &at[at.floor_char_boundary(error.column().saturating_sub(20))..];
            let reason = format!("not valid JSON ({cause}) near {}; mend it", excerpt(near));
            Problem::at(line + error.line().saturating_sub(1) as u64, reason)
        })
    }

    /// The text up to the matching `}`, for an object that is broken or spans lines. `serde_json`
    /// stops at the first mistake, so for an object that is cut short it would blame the next one.
    fn take_object(&mut self) -> Result<String, Problem> {
        let (first_line, mut object, mut depth) = (self.line.number, String::new(), 0_usize);
        let too_long =
            || Problem::at(first_line, "the object is over 64 MiB; shorten it, or close it");
        loop {
            let rest = &self.line.text[self.position..];
            let (mut in_string, mut is_escaped) = (false, false);
            for (index, byte) in rest.bytes().enumerate() {
                match byte {
                    _ if is_escaped => is_escaped = false,
                    b'\\' => is_escaped = in_string,
                    b'"' => in_string = !in_string,
                    b'{' if !in_string => depth += 1,
                    b'}' if !in_string && depth > 1 => depth -= 1,
                    b'}' if !in_string => {
                        if object.len() + index >= LONGEST_RECORD {
                            return Err(too_long());
                        }
                        self.position += index + 1;
                        return Ok(object + &rest[..=index]);
                    }
                    _ => {}
                }
            }
            if object.len() + rest.len() >= LONGEST_RECORD {
                return Err(too_long());
            }
            object = object + rest + "\n";
            let next = self.lines.next()?.filter(|_| !in_string);
            let unclosed =
                || Problem::at(first_line, "the object is never closed; is it cut short?");
            (self.line, self.position) = (next.ok_or_else(unclosed)?, 0);
        }
    }

    fn index(&mut self, key: String) -> Result<usize, String> {
        match self.keys.get_mut(&key) {
            Some((_, last)) if *last == self.records => {
                Err(format!("the key {} comes twice; remove one", excerpt(&key)))
            }
            Some((index, last)) => {
                *last = self.records;
                Ok(*index)
            }
            None if self.names.len() == MOST_COLUMNS => Err(format!(
                "the records have over {MOST_COLUMNS} different keys; nest them in an object"
            )),
            None => {
                self.name_bytes += key.len();
                limits::check_columns(self.names.len() + 1, self.name_bytes)?;
                self.keys.insert(key.clone(), (self.names.len(), self.records));
                self.names.push(key);
                Ok(self.names.len() - 1)
            }
        }
    }
}

impl Records for JsonRecords {
    fn next(&mut self) -> Result<Option<Record>, Problem> {
        if !self.seek_object()? {
            return Ok(None);
        }
        let line = self.line.number;
        let Members(members) = self.read_object()?;
        self.records += 1;
        let mut cells = Vec::with_capacity(members.len());
        for (key, value) in members {
            let index = self.index(key).map_err(|reason| Problem::at(line, reason))?;
            cells.push((
                index,
                Cell::from_json(value.get()).map_err(|error| Problem::at(line, error))?,
            ));
        }
        Ok(Some(Record { line, cells }))
    }

    fn names(&self) -> &[String] {
        &self.names
    }
}

/// An object's members as they are written. A map would hide a repeated key.
struct Members(Vec<(String, Box<RawValue>)>);

impl<'a> Deserialize<'a> for Members {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'a> Visitor<'a> for Members {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        // One past the limit is enough to refuse the object.
        let members = std::iter::from_fn(|| map.next_entry().transpose()).take(MOST_COLUMNS + 1);
        let members = members.collect::<Result<Vec<_>, _>>()?;
        while members.len() > MOST_COLUMNS && map.next_entry::<IgnoredAny, IgnoredAny>()?.is_some()
        {
        }
        Ok(Self(members))
    }
}
