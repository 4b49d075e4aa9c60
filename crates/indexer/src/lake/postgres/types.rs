//! What each of PostgreSQL's types becomes in the lake.

use std::collections::HashMap;

use ontograph_planner::emit::postgres::{Kind, catalog};
use serde::Deserialize;

use crate::client::Client;
use crate::error::Error;

/// ClickHouse's widest decimal, and how a `numeric` without a precision divides it.
const MOST_DIGITS: i32 = 76;
const UNBOUNDED: Kind = Kind::Decimal { precision: 76, scale: 38 };

/// What a text in the lake stands for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Content {
    #[default]
    Plain,
    Json,
    /// A label of the enum type with this number.
    Label(u32),
    /// Bytes, or the words of a search index.
    Opaque,
    /// A `citext`, which is compared in lower case.
    Caseless,
    /// A `char(n)`, without its closing spaces.
    Padded,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Resolved {
    pub kind: Kind,
    pub content: Content,
    pub is_array: bool,
}

#[derive(Deserialize)]
struct Type {
    oid: u32,
    typname: String,
    typtype: String,
    typbasetype: u32,
    typtypmod: i32,
    typarray: u32,
    typdelim: String,
}

pub(super) struct Types {
    by_number: HashMap<u32, Type>,
    /// For each type of array whose elements have commas between them, the type of those.
    elements: HashMap<u32, u32>,
}

impl Types {
    pub async fn read(client: &Client) -> Result<Self, Error> {
        let types: Vec<Type> = client.fetch(catalog::TYPES.rows(&client.databases.lake)).await?;
        let listed = types.iter().filter(|it| it.typarray != 0 && it.typdelim == ",");
        let elements = listed.map(|it| (it.typarray, it.oid)).collect();
        Ok(Self { by_number: types.into_iter().map(|it| (it.oid, it)).collect(), elements })
    }

    /// Looks through domains and arrays. `modifier` holds what follows a type's name in brackets.
    pub fn resolve(&self, number: u32, modifier: i32) -> Resolved {
        if let Some(element) = self.elements.get(&number) {
            return match self.resolve(*element, modifier) {
                // An array of a domain that is an array has its inner lists as text.
                Resolved { is_array: true, .. } => {
                    Resolved { kind: Kind::Text, content: Content::Plain, is_array: true }
                }
                element => Resolved { is_array: true, ..element },
            };
        }
        let (kind, content) = match self.by_number.get(&number) {
            Some(it) if it.typtype == "d" => return self.resolve(it.typbasetype, it.typtypmod),
            Some(it) if it.typtype == "e" => (Kind::Text, Content::Label(number)),
            Some(it) if it.typname == "citext" => (Kind::Text, Content::Caseless),
            _ => built_in(number, modifier),
        };
        Resolved { kind, content, is_array: false }
    }
}

/// These numbers are the same in every release.
fn built_in(number: u32, modifier: i32) -> (Kind, Content) {
    let kind = match number {
        16 => Kind::Bool,
        20 => Kind::Integer { bits: 64 },
        21 => Kind::Integer { bits: 16 },
        23 => Kind::Integer { bits: 32 },
        700 | 701 => Kind::Float,
        1042 => return (Kind::Padded, Content::Padded),
        1082 => Kind::Date,
        1114 | 1184 => Kind::Timestamp,
        1700 => numeric(modifier),
        2950 => Kind::Uuid,
        // `json` and `jsonb`, and then `bytea` and `tsvector`.
        114 | 3802 => return (Kind::Text, Content::Json),
        17 | 3614 => return (Kind::Text, Content::Opaque),
        _ => Kind::Text,
    };
    (kind, Content::Plain)
}

/// Past its first 4, the modifier has the precision in its upper half, and the scale in 11 signed bits.
fn numeric(modifier: i32) -> Kind {
    if modifier < 4 {
        return UNBOUNDED;
    }
    let (precision, scale) = ((modifier - 4) >> 16, (((modifier - 4) & 0x7ff) ^ 0x400) - 0x400);
    let digits = (precision - scale).max(0) + scale.max(0);
    match (u8::try_from(digits), u8::try_from(scale.max(0))) {
        (Ok(precision), Ok(scale)) if digits <= MOST_DIGITS => Kind::Decimal { precision, scale },
        _ => Kind::Text,
    }
}
