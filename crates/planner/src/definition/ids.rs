//! Graph ids: how a key becomes one, and how a reference finds the same one.

use ontograph_ontology::{Cardinality, Endpoint, NodeName, NodeType, Origin, PropertyKind};

use super::convert;
use super::input::{Input, Value};
use crate::lake::{Class, DataType};
use crate::problem::{Cause, Problem};
use crate::sql;

/// What the key of a node type is made of: one part for each of its columns.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct IdShape(Vec<Part>);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Part {
    Integer,
    Uuid,
    Text,
}

impl IdShape {
    pub fn of(values: &[Value]) -> Self {
        let part = |value: &Value| match value.data_type.class {
            Class::Integer | Class::Bool => Part::Integer,
            Class::Uuid => Part::Uuid,
            _ => Part::Text,
        };
        Self(values.iter().map(part).collect())
    }

    pub fn texts(width: usize) -> Self {
        Self(vec![Part::Text; width])
    }

    /// For a type whose table cannot be seen.
    pub fn declared(node: &NodeType) -> Self {
        let id = node.properties.iter().find(|property| property.name.as_str() == "id");
        Self(match id.map(|id| (&id.origin, id.kind)) {
            Some((Origin::CompositeKey(columns), _)) => vec![Part::Text; columns.len()],
            Some((_, PropertyKind::Int64)) | None => vec![Part::Integer],
            Some((_, PropertyKind::Uuid)) => vec![Part::Uuid],
            Some(_) => vec![Part::Text],
        })
    }

    /// Goes into a digest that graphs store, so it must never change.
    pub fn stored_form(&self) -> String {
        let parts = self.0.iter().map(|part| match part {
            Part::Integer => "Integer",
            Part::Uuid => "Uuid",
            Part::Text => "Text",
        });
        format!("IdShape([{}])", parts.collect::<Vec<_>>().join(", "))
    }

    /// The id that these values stand for, or NULL.
    pub fn id(&self, values: &[Value], zero_is_null: bool) -> Result<Id, Problem> {
        let mut parts = Vec::new();
        for (value, part) in values.iter().zip(&self.0) {
            parts.push(normalize(value, *part)?);
        }
        let zeros: Vec<_> = parts.iter().filter(|_| zero_is_null).map(is_zero).collect();
        let nullable = zero_is_null || parts.iter().any(|part| part.data_type.nullable);
        let mut id = match (self.0.as_slice(), parts.as_slice()) {
            ([Part::Integer], [only]) => only.sql.clone(),
            _ => format!("toInt64(sipHash64({}))", sql::list(parts.iter().map(convert::text))),
        };
        if zero_is_null {
            id = format!("if({}, NULL, {id})", zeros.join(" AND "));
        }
        Ok(Id { sql: id, nullable })
    }

    /// The key as one text, if its id is a hash.
    pub fn hashed_text(&self, values: &[Value]) -> Option<String> {
        match (self.0.as_slice(), values) {
            ([Part::Integer], _) => None,
            (_, [only]) => Some(convert::text(only)),
            _ => Some(format!("toString(tuple({}))", sql::list(values.iter().map(convert::text)))),
        }
    }

    /// How two lists of columns that must be equal are compared.
    pub fn common(left: &[Value], right: &[Value]) -> Self {
        let parts = Self::of(left).0.into_iter().zip(Self::of(right).0);
        Self(parts.map(|(left, right)| if left == Part::Text { right } else { left }).collect())
    }
}

/// An `Int64`.
pub(crate) struct Id {
    pub sql: String,
    pub nullable: bool,
}

/// Brings a reference to its key's type, so that `7.0` and `'7'` both find the key 7.
fn normalize(value: &Value, part: Part) -> Result<Value, Problem> {
    let many = "name one id here; a list needs `array: true` or `array_field`";
    match (part, &value.data_type.class) {
        (_, Class::Array(_)) => Err(value.wrong_type("one id", many)),
        (Part::Integer, class) => {
            let whole = convert::integer(value).ok_or_else(|| {
                value.wrong_type("an integer id", "check which type it refers to")
            })?;
            // 7.5 is no way to say 7.
            let exact = format!("if({0} = trunc({0}), {1}, NULL)", value.sql, whole.sql);
            let has_fraction = matches!(class, Class::Float | Class::Decimal);
            Ok(if has_fraction { Value { sql: exact, ..whole } } else { whole })
        }
        (Part::Uuid, Class::Text | Class::Printable) => {
            let parsed = format!("toUUIDOrNull({})", convert::text(value));
            Ok(value.derive(parsed, DataType::parse("Nullable(UUID)")))
        }
        _ => Ok(value.clone()),
    }
}

fn is_zero(value: &Value) -> String {
    format!("{0} = defaultValueOfArgumentType(assumeNotNull({0}))", value.sql)
}

/// The values of a node's `id` property.
pub(super) fn id_values(node: &NodeType, input: &Input<'_>) -> Result<Vec<Value>, Problem> {
    let id = node.properties.iter().find(|property| property.name.as_str() == "id");
    match id.map(|id| &id.origin) {
        Some(Origin::Column(column)) => Ok(vec![input.column(column)?]),
        Some(Origin::CompositeKey(columns)) => columns.iter().map(|it| input.column(it)).collect(),
        Some(Origin::Expression(expression)) => Ok(vec![input.expecting(expression, "Int64")?]),
        Some(Origin::Virtual) | None => Ok(vec![input.column_at("id", &node.name.location)?]),
    }
}

/// The ids that an endpoint names if it points at `node`: one or NULL, or else an array.
pub(super) fn reference(
    endpoint: &Endpoint,
    node: &NodeName,
    shape: &IdShape,
    input: &Input<'_>,
) -> Result<String, Problem> {
    let values: Vec<_> =
        endpoint.columns.iter().map(|it| input.column(it)).collect::<Result<_, _>>()?;
    let Some(list) = values.first() else { return Ok("NULL".into()) };
    if values.len() != shape.0.len() {
        let (node, given, needed) = (node.to_string(), values.len(), shape.0.len());
        return Err(Cause::KeyWidth { node, given, needed }.at(&list.written.location));
    }
    let zero_is_null = endpoint.zero_is_null.unwrap_or(input.marks.zero_is_null);
    let element = || match &list.data_type.class {
        Class::Array(element) => Ok(list.derive("_og_item", (**element).clone())),
        _ => Err(list.wrong_type("an array", "for text, give a `delimiter` instead")),
    };
    let (array, item) = match &endpoint.cardinality {
        Cardinality::One => return Ok(shape.id(&values, zero_is_null)?.sql),
        Cardinality::Array => (list.sql.clone(), element()?),
        Cardinality::ArrayField(field) => (list.sql.clone(), member(&element()?, field)?),
        Cardinality::Delimited(delimiter) => {
            let (delimiter, text) = (sql::text(delimiter), convert::text(list));
            let pieces = format!("splitByString({delimiter}, ifNull({text}, ''))");
            let pieces = format!("arrayFilter(_og_piece -> _og_piece != '', {pieces})");
            (pieces, list.derive("_og_item", DataType::parse("String")))
        }
    };
    let id = shape.id(&[item], zero_is_null)?;
    Ok(format!("arrayDistinct({})", convert::map_present(&id.sql, id.nullable, &array)))
}

fn member(tuple: &Value, field: &str) -> Result<Value, Problem> {
    let members = match &tuple.data_type.class {
        Class::Tuple(members) => members.as_slice(),
        _ => &[],
    };
    let found =
        members.iter().zip(1..).find(|((name, _), at)| name == field || at.to_string() == field);
    let ((_, data_type), position): (_, usize) = found.ok_or_else(|| {
        tuple.wrong_type(format!("a tuple with the member `{field}`"), "check `array_field`")
    })?;
    Ok(tuple.derive(format!("tupleElement({}, {position})", tuple.sql), data_type.clone()))
}
