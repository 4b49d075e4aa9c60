//! Graph ids: how a key becomes one, and how a reference finds the same one.

use ontograph_ontology::{Cardinality, Endpoint, NodeName, NodeType, Origin, PropertyKind};

use super::catalog::Catalog;
use super::input::Input;
use crate::convert::{self, Converted, KeyPart, Range, Value};
use crate::lake::{Class, DataType};
use crate::problem::{Cause, Problem};

pub(super) const ONE_ID: &str =
    "name one id here; in a mapping, a list needs `array: true` or `array_field`";

/// What the key of a node type is made of: one part for each of its columns.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct IdShape(pub Vec<KeyPart>);

impl IdShape {
    pub fn of(values: &[Value]) -> Self {
        Self(values.iter().map(|value| KeyPart::of(&value.data_type)).collect())
    }

    pub fn texts(width: usize) -> Self {
        Self(vec![KeyPart::Text; width])
    }

    /// For a type whose table cannot be seen.
    pub fn declared(node: &NodeType) -> Self {
        let id = node.properties.iter().find(|property| property.name.as_str() == "id");
        Self(match id.map(|id| (&id.origin, id.kind)) {
            Some((Origin::CompositeKey(columns), _)) => vec![KeyPart::Text; columns.len()],
            Some((_, PropertyKind::Int64)) | None => vec![KeyPart::Integer(Range::Either)],
            Some((_, PropertyKind::Uuid)) => vec![KeyPart::Uuid],
            Some(_) => vec![KeyPart::Text],
        })
    }

    /// How two lists of columns that must be equal are compared.
    pub fn common(left: &[Value], right: &[Value]) -> Self {
        let pairs = left.iter().zip(right);
        Self(
            pairs.map(|(left, right)| KeyPart::common(&left.data_type, &right.data_type)).collect(),
        )
    }

    /// The id that these values stand for, or NULL.
    pub fn id(&self, values: &[Value], zero_is_null: bool) -> Result<Id, Problem> {
        let parts = self.parts(values)?;
        let id = Id {
            sql: match (self.0.as_slice(), parts.as_slice()) {
                ([KeyPart::Integer(_)], [only]) => only.value.sql.clone(),
                _ => format!("toInt64(sipHash64({}))", sql::list(texts(&parts))),
            },
            nullable: parts.iter().any(|part| part.value.data_type.nullable),
            lost: convert::any(parts.iter().filter_map(|part| part.lost.clone())),
        };
        let zeros = values.iter().zip(&parts).map(|(given, part)| is_zero(given, &part.value));
        Ok(if zero_is_null { id.unless(&zeros.collect::<Vec<_>>().join(" AND ")) } else { id })
    }

    /// What references must go by, where two sources of a type have these keys. `None` if one is a
    /// number and the other a hash, or if they differ in width: no reference could find both.
    pub fn shared_with(&self, other: &Self) -> Option<Self> {
        let part = |(ours, theirs): (&KeyPart, &KeyPart)| match (ours, theirs) {
            _ if ours == theirs => Some(ours.clone()),
            (KeyPart::Integer(_), KeyPart::Integer(_)) => Some(KeyPart::Integer(Range::Either)),
            (KeyPart::Integer(_), _) | (_, KeyPart::Integer(_)) if self.0.len() == 1 => None,
            _ => Some(KeyPart::Text),
        };
        let parts = self.0.iter().zip(&other.0).map(part).collect::<Option<_>>()?;
        (self.0.len() == other.0.len()).then_some(Self(parts))
    }

    /// The key as one text, if its id is a hash.
    pub fn hashed_text(&self, values: &[Value]) -> Option<String> {
        let texts = texts(&self.parts(values).ok()?);
        match (self.0.as_slice(), texts.as_slice()) {
            ([KeyPart::Integer(_)], _) => None,
            (_, [only]) => Some(only.clone()),
            _ => Some(format!("toString(tuple({}))", sql::list(texts))),
        }
    }

    fn parts(&self, values: &[Value]) -> Result<Vec<Converted>, Problem> {
        let fix = "check which type it refers to, or convert one of the two in a view";
        let part = |(value, part): (&Value, &KeyPart)| match value.data_type.class {
            Class::Array(_) => Err(value.wrong_type("one id", ONE_ID)),
            _ => part.canonical(value).ok_or_else(|| value.wrong_type(part.needs(), fix)),
        };
        values.iter().zip(&self.0).map(part).collect()
    }
}

/// An `Int64`, or an array of them.
pub(crate) struct Id {
    pub sql: String,
    pub nullable: bool,
    /// A value was given, and can be no key of that shape.
    pub lost: Option<String>,
}

impl Id {
    /// This one, which is of the type `data_type` and computed from `item`, for each element of an array.
    pub(super) fn over(self, array: Converted, item: &Value, data_type: &str) -> Self {
        let (Self { sql, nullable, lost }, data_type) = (self, DataType::parse(data_type));
        let data_type = if nullable { data_type.or_null() } else { data_type };
        let all = Converted { lost, ..Converted::same(&item.derive(sql, data_type)) }.over(array);
        Self { sql: format!("arrayDistinct({})", all.value.sql), nullable: false, lost: all.lost }
    }

    /// NULL, and not lost, where this holds.
    pub(super) fn unless(self, is_none: &str) -> Self {
        Self {
            sql: format!("if({is_none}, NULL, {})", self.sql),
            nullable: true,
            lost: self.lost.map(|lost| format!("({lost} AND NOT ifNull({is_none}, false))")),
        }
    }
}

fn texts(parts: &[Converted]) -> Vec<String> {
    parts.iter().map(|part| convert::text(&part.value)).collect()
}

/// Whether a value is its type's zero, as it was `given` or as the `part` of a key.
pub(super) fn is_zero(given: &Value, part: &Value) -> String {
    let test = |value: &Value| match value.data_type.class {
        // Its first label is its default, and means what it says.
        _ if !value.data_type.labels().is_empty() => format!("toString({}) = ''", value.sql),
        _ => format!("{0} = defaultValueOfArgumentType(assumeNotNull({0}))", value.sql),
    };
    match &given.data_type.class {
        Class::Dynamic | Class::Structure | Class::Tuple(_) | Class::Nothing => test(part),
        _ if !given.data_type.labels().is_empty() => test(given),
        class if *class == part.data_type.class && *class != Class::Printable => test(given),
        _ => format!("({} OR {})", test(given), test(part)),
    }
}

/// The values of a node's `id` property.
pub(crate) fn id_values(node: &NodeType, input: &Input<'_>) -> Result<Vec<Value>, Problem> {
    match node.property("id").map(|id| &id.origin) {
        Some(Origin::Virtual) | None => Ok(vec![input.column_at("id", &node.name.location)?]),
        Some(origin) => input.values(origin, "Int64", None),
    }
}

/// The shape that the keys of a type's sources share. `None` if none of them can be seen.
pub(crate) fn shared_shape(
    node: &NodeType,
    catalog: &Catalog<'_>,
) -> Result<Option<IdShape>, Problem> {
    let mut shared: Option<IdShape> = None;
    for etl in &node.etl {
        let input = Input::open(&etl.source, catalog);
        let shape = match input.and_then(|input| id_values(&node.as_read_from(etl), &input)) {
            Ok(values) => IdShape::of(&values),
            Err(problem) if problem.cause == Cause::Unanswered => return Err(problem),
            Err(_) => continue,
        };
        let unlike =
            || Cause::UnlikeKeys { node: node.name.to_string() }.at(&etl.source.table.location);
        shared = Some(
            shared.map_or(Some(shape.clone()), |it| it.shared_with(&shape)).ok_or_else(unlike)?,
        );
    }
    Ok(shared)
}

/// The ids that an endpoint's `values` name if it points at `node`: one or NULL, or else an array.
pub(crate) fn reference(
    endpoint: &Endpoint,
    values: &[Value],
    (node, shape): (&NodeName, &IdShape),
    input: &Input<'_>,
) -> Result<Id, Problem> {
    let Some(first) = values.first() else {
        return Ok(Id { sql: "NULL".into(), nullable: true, lost: None });
    };
    if values.len() != shape.0.len() {
        let (node, given, needed) = (node.to_string(), values.len(), shape.0.len());
        return Err(Cause::KeyWidth { node, given, needed }.at(&first.written.location));
    }
    let zero_is_null = endpoint.zero_is_null.unwrap_or(input.markers.zero_is_null);
    match items(endpoint, first)? {
        None => shape.id(values, zero_is_null),
        Some((array, item)) => {
            Ok(shape.id(std::slice::from_ref(&item), zero_is_null)?.over(array, &item, "Int64"))
        }
    }
}

/// Where an endpoint holds several references: their array, and one of them as `_og_item`.
pub(super) fn items(
    endpoint: &Endpoint,
    list: &Value,
) -> Result<Option<(Converted, Value)>, Problem> {
    let elements = || {
        let fix = "for text, give a `delimiter` instead";
        convert::elements(list).ok_or_else(|| list.wrong_type("an array", fix))
    };
    Ok(Some(match &endpoint.cardinality {
        Cardinality::One => return Ok(None),
        Cardinality::Array | Cardinality::ArrayField(_) if is_absent(&list.data_type) => {
            let none = list.derive("CAST([], 'Array(Int64)')", DataType::parse("Array(Int64)"));
            (Converted::same(&none), list.derive("NULL", DataType::parse("Nullable(Nothing)")))
        }
        Cardinality::Array => elements()?,
        Cardinality::ArrayField(field) => {
            let (array, tuple) = elements()?;
            (array, member(&tuple, field)?)
        }
        Cardinality::Delimited(delimiter) => {
            let (delimiter, text) = (sql::text(delimiter), convert::text(list));
            let pieces = format!("splitByString({delimiter}, ifNull({text}, ''))");
            let pieces = format!("arrayFilter(_og_piece -> _og_piece != '', {pieces})");
            let pieces = list.derive(pieces, DataType::parse("Array(String)"));
            (Converted::same(&pieces), list.derive("_og_item", DataType::parse("String")))
        }
    }))
}

/// Whether it is the type of an optional column or table that the lake lacks.
fn is_absent(list: &DataType) -> bool {
    match &list.class {
        Class::Array(item) => item.class == Class::Nothing,
        class => *class == Class::Nothing,
    }
}

/// Whether a row gives a `type_name` and an `id`, but yields no edge since the name is not known.
pub(crate) fn names_unknown_type(is_known: &str, type_name: &Value, id: &Value) -> String {
    let [is_named, has_id] = [type_name, id].map(convert::is_given);
    format!("NOT {is_known} AND {is_named} AND {has_id}")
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
