//! Types that keep more of a file than serde's own do.

use std::{fmt, marker::PhantomData, ops::Deref};

use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};

use crate::{Located, Location};

/// Newtype names by which these types ask the deserializer for a position, or a number's text.
pub(super) const LOCATED: &str = "$located";
pub(super) const VERBATIM: &str = "$verbatim";

/// A value of any shape.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Value {
    Null,
    Boolean(bool),
    /// As written, so that no digit is lost.
    Number(String),
    Text(String),
    List(Vec<Value>),
    Map(Vec<(String, Value)>),
}

/// A map in the author's order, with the position of each key.
#[derive(Debug, Clone)]
pub struct Entries<V, K = String>(pub Vec<(Located<K>, V)>);

impl<V, K> Default for Entries<V, K> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<V, K> Deref for Entries<V, K> {
    type Target = [(Located<K>, V)];

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<'de, V: Deserialize<'de>, K: Deserialize<'de>> Deserialize<'de> for Entries<V, K> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Expect::<Self>(PhantomData))
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Located<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_newtype_struct(LOCATED, Expect::<Self>(PhantomData))
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_newtype_struct(VERBATIM, Expect::<Self>(PhantomData))
    }
}

struct Expect<T>(PhantomData<T>);

impl<'de, V: Deserialize<'de>, K: Deserialize<'de>> Visitor<'de> for Expect<Entries<V, K>> {
    type Value = Entries<V, K>;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a map")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Self::Value, A::Error> {
        let entries = std::iter::from_fn(|| access.next_entry().transpose());
        entries.collect::<Result<_, _>>().map(Entries)
    }
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for Expect<Located<T>> {
    type Value = Located<T>;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a value with a position")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Self::Value, A::Error> {
        let short = || de::Error::custom("the value has no position");
        let file: String = access.next_element()?.ok_or_else(short)?;
        let [line, column, length] = access.next_element()?.ok_or_else(short)?;
        let value = access.next_element()?.ok_or_else(short)?;
        Ok(Located { value, location: Location { file: file.into(), line, column, length } })
    }
}

impl<'de> Visitor<'de> for Expect<Value> {
    type Value = Value;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("any value")
    }

    fn visit_unit<E: de::Error>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<Value, E> {
        Ok(Value::Boolean(value))
    }

    fn visit_bytes<E: de::Error>(self, digits: &[u8]) -> Result<Value, E> {
        Ok(Value::Number(String::from_utf8_lossy(digits).into_owned()))
    }

    fn visit_str<E: de::Error>(self, value: &str) -> Result<Value, E> {
        Ok(Value::Text(value.to_owned()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let items = std::iter::from_fn(|| access.next_element().transpose());
        items.collect::<Result<_, _>>().map(Value::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let entries = std::iter::from_fn(|| access.next_entry().transpose());
        entries.collect::<Result<_, _>>().map(Value::Map)
    }
}
