//! The tree to a serde type.
//!
//! Serde stops at its first error. To report them all, the value at fault is left out and the tree
//! is read again.

use std::{cell::RefCell, collections::HashSet};

use serde::de::{
    self, DeserializeOwned, DeserializeSeed, Error as _, IntoDeserializer, Visitor,
    value::{MapAccessDeserializer, SeqDeserializer},
};

use super::{
    mistake::{Mistake, NodeId},
    tree::{Content, Meaning, Node},
    values::{LOCATED, VERBATIM},
};
use crate::{Code, Diagnostics, nearest};

const MAX_ATTEMPTS: usize = 200;
/// Keys that may always be left blank.
const PROSE: [&str; 2] = ["description", "label"];

/// What an optional key means when nothing follows its colon.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Blank {
    #[default]
    Absent,
    /// For files where a lost `where` or `preset` would silently change the graph.
    Refused,
}

pub(super) fn deserialize<T: DeserializeOwned>(
    root: &Node,
    blank: Blank,
    found: &mut Diagnostics,
) -> Option<T> {
    let mut attempts = Attempts { blank, ..Attempts::default() };
    let mut value = None;
    for _ in 0..MAX_ATTEMPTS {
        let mistake = match T::deserialize(Reader { node: root, attempts: &attempts }) {
            Ok(read) => {
                value = Some(read);
                break;
            }
            Err(mistake) => mistake.blame(root, &root.location),
        };
        let Some((culprit, location)) = mistake.culprit.map(|culprit| *culprit) else { break };
        if !mistake.is_echo {
            found.error(mistake.code, &location, mistake.message, mistake.help);
        }
        if culprit == NodeId::of(root) || !attempts.left_out.insert(culprit) {
            break;
        }
    }
    found.append(attempts.unknown_keys.into_inner().1);
    value
}

/// State that survives from one attempt to the next.
#[derive(Default)]
struct Attempts {
    blank: Blank,
    left_out: HashSet<NodeId>,
    unknown_keys: RefCell<(HashSet<NodeId>, Diagnostics)>,
}

impl Attempts {
    fn keeps(&self, node: &Node) -> bool {
        !self.left_out.contains(&NodeId::of(node))
    }

    fn knows(&self, key: &Node, known: &'static [&'static str]) -> bool {
        let name = key.text().unwrap_or_default();
        if known.contains(&name) {
            return true;
        }
        let (seen, found) = &mut *self.unknown_keys.borrow_mut();
        if seen.insert(NodeId::of(key)) {
            let mistake = Mistake::unknown_field(name, known);
            found.error(mistake.code, &key.location, mistake.message, mistake.help);
        }
        false
    }
}

#[derive(Clone, Copy)]
struct Reader<'a> {
    node: &'a Node,
    attempts: &'a Attempts,
}

impl<'a> Reader<'a> {
    fn entries(self) -> Result<&'a [(Node, Node)], Mistake> {
        match &self.node.content {
            Content::Map(entries) => Ok(entries),
            Content::Scalar(Meaning::Null, _) => Ok(&[]),
            _ => Err(Mistake::expected("a map", self.node, "write `key: value` pairs")),
        }
    }

    fn map(
        self,
        entries: impl Iterator<Item = &'a (Node, Node)>,
    ) -> impl de::MapAccess<'a, Error = Mistake> {
        let attempts = self.attempts;
        MapReader {
            entries: entries.filter(move |(_, value)| attempts.keeps(value)),
            value: None,
            attempts,
        }
    }

    fn integer<'de, V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        let number = match &self.node.content {
            Content::Scalar(Meaning::Integer(number), _) => Some(*number),
            _ => self.node.text().and_then(|text| text.trim().parse().ok()),
        };
        let wrong = || Mistake::expected("a whole number", self.node, "write one, such as 4");
        visit_integer(number.ok_or_else(wrong)?, visitor).map_err(|_| {
            Mistake::new(
                Code::InvalidValue,
                "the number is out of range",
                "check its sign and size",
            )
        })
    }

    fn float<'de, V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        let number = self.node.text().and_then(|text| text.trim().parse().ok());
        let wrong = || Mistake::expected("a number", self.node, "write one, such as 0.5");
        visitor.visit_f64(number.ok_or_else(wrong)?)
    }

    fn string<'de, V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        let help = "write one value, in quotes if it is `null` or starts with punctuation";
        let text = self.node.text().filter(|_| !self.node.is_null());
        visitor.visit_str(text.ok_or_else(|| Mistake::expected("text", self.node, help))?)
    }
}

fn visit_integer<'de, V: Visitor<'de>>(number: i128, visitor: V) -> Result<V::Value, Mistake> {
    match (u64::try_from(number), i64::try_from(number)) {
        (Ok(number), _) => visitor.visit_u64(number),
        (_, Ok(number)) => visitor.visit_i64(number),
        _ => visitor.visit_i128(number),
    }
}

macro_rules! forward {
    ($target:ident: $($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
            self.$target(visitor)
        }
    )*};
}

impl<'de> de::Deserializer<'de> for Reader<'de> {
    type Error = Mistake;

    forward!(integer: deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64);
    forward!(integer: deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64);
    forward!(float: deserialize_f32 deserialize_f64);
    forward!(string: deserialize_char deserialize_str deserialize_string deserialize_identifier);
    serde::forward_to_deserialize_any!(i128 u128 bytes byte_buf unit unit_struct tuple tuple_struct);

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        match &self.node.content {
            Content::Scalar(Meaning::Null, _) => visitor.visit_unit(),
            Content::Scalar(Meaning::Boolean(value), _) => visitor.visit_bool(*value),
            Content::Scalar(Meaning::Integer(value), _) => visit_integer(*value, visitor),
            Content::Scalar(Meaning::Float(value), _) => visitor.visit_f64(*value),
            Content::Scalar(Meaning::Text, text) => visitor.visit_str(text),
            Content::List(_) => self.deserialize_seq(visitor),
            Content::Map(_) => self.deserialize_map(visitor),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        visitor.visit_unit()
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        match self.node.text().map(str::to_lowercase).as_deref() {
            Some("true" | "yes" | "on") => visitor.visit_bool(true),
            Some("false" | "no" | "off") => visitor.visit_bool(false),
            _ => Err(Mistake::expected("a boolean", self.node, "write `true` or `false`")),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        if self.node.is_blank() && self.attempts.blank == Blank::Refused {
            let help = "write one, in quotes if it starts with `#`, or remove the key";
            return Err(Mistake::new(Code::InvalidValue, "this key has no value", help));
        }
        if self.node.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Mistake> {
        match (name, &self.node.content) {
            (LOCATED, _) => visitor.visit_seq(LocatedReader { reader: self, step: 0 }),
            (VERBATIM, Content::Scalar(Meaning::Integer(_) | Meaning::Float(_), text)) => {
                visitor.visit_bytes(text.as_bytes())
            }
            (VERBATIM, _) => self.deserialize_any(visitor),
            _ => visitor.visit_newtype_struct(self),
        }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        let items = match &self.node.content {
            Content::List(items) => items.as_slice(),
            Content::Scalar(Meaning::Null, _) => &[],
            _ => std::slice::from_ref(self.node),
        };
        visitor.visit_seq(ListReader { items: items.iter(), attempts: self.attempts })
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        visitor.visit_map(self.map(self.entries()?.iter()))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        keys: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Mistake> {
        let entries = self.entries().map_err(|mistake| Mistake {
            help: format!("write `key: value` pairs, with the keys {}", keys.join(", ")),
            ..mistake
        })?;
        let mut known: Vec<_> =
            entries.iter().filter(|(key, _)| self.attempts.knows(key, keys)).collect();
        known.retain(|(key, value)| {
            !(value.is_blank() && key.text().is_some_and(|it| PROSE.contains(&it)))
        });
        visitor.visit_map(self.map(known.into_iter())).map_err(|mut mistake| {
            if let Some(missing) = mistake.missing_key.take() {
                let mut written =
                    entries.iter().filter_map(|(key, _)| key.text()?.split(':').next());
                mistake.is_echo =
                    written.any(|key| nearest(key, keys.iter().copied()) == Some(missing));
            }
            mistake
        })
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Mistake> {
        match &self.node.content {
            Content::Scalar(_, text) if !self.node.is_null() => {
                let known = variants.iter().find(|known| known.eq_ignore_ascii_case(text));
                visitor.visit_enum(known.copied().unwrap_or(text).into_deserializer())
            }
            Content::Map(entries) if entries.len() == 1 => {
                let is_echo = entries.iter().any(|(_, value)| !self.attempts.keeps(value));
                visitor
                    .visit_enum(MapAccessDeserializer::new(self.map(entries.iter())))
                    .map_err(|mistake| Mistake { is_echo: is_echo || mistake.is_echo, ..mistake })
            }
            _ => {
                let help = format!("write exactly one of {}", variants.join(", "));
                Err(Mistake::expected("one choice", self.node, &help))
            }
        }
    }
}

struct ListReader<'a> {
    items: std::slice::Iter<'a, Node>,
    attempts: &'a Attempts,
}

impl<'de> de::SeqAccess<'de> for ListReader<'de> {
    type Error = Mistake;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Mistake> {
        let Some(node) = self.items.find(|item| self.attempts.keeps(item)) else { return Ok(None) };
        let item = seed.deserialize(Reader { node, attempts: self.attempts });
        item.map(Some).map_err(|mistake| mistake.blame(node, &node.location))
    }
}

struct MapReader<'a, I> {
    entries: I,
    value: Option<&'a Node>,
    attempts: &'a Attempts,
}

impl<'de, I: Iterator<Item = &'de (Node, Node)>> de::MapAccess<'de> for MapReader<'de, I> {
    type Error = Mistake;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Mistake> {
        let Some((key, value)) = self.entries.next() else { return Ok(None) };
        self.value = Some(value);
        let read = seed.deserialize(Reader { node: key, attempts: self.attempts });
        read.map(Some).map_err(|mistake| mistake.blame(value, &key.location))
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Mistake> {
        let node = self.value.take().ok_or_else(|| Mistake::custom("a value has no key"))?;
        let value = seed.deserialize(Reader { node, attempts: self.attempts });
        value.map_err(|mistake| mistake.blame(node, &node.location))
    }
}

/// Hands a [`Located`](crate::Located) its file, its position and its value, in that order.
struct LocatedReader<'a> {
    reader: Reader<'a>,
    step: u8,
}

impl<'de> de::SeqAccess<'de> for LocatedReader<'de> {
    type Error = Mistake;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Mistake> {
        let at = &self.reader.node.location;
        self.step += 1;
        match self.step {
            1 => seed.deserialize((&*at.file).into_deserializer()),
            2 => {
                seed.deserialize(SeqDeserializer::new([at.line, at.column, at.length].into_iter()))
            }
            _ => seed.deserialize(self.reader),
        }
        .map(Some)
    }
}
