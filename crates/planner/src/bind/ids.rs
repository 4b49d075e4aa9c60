//! Graph ids: how a key becomes one, and how a reference finds the same one.

use ontograph_ontology::{Cardinality, Endpoint, NodeName, NodeType, Origin, PropertyKind};

use super::input::Input;
use crate::convert::{self, Converted, KeyPart, Range, Value};
use crate::lake::{Class, DataType};
use crate::problem::{Cause, Problem};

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
        let nullable = zero_is_null || parts.iter().any(|part| part.value.data_type.nullable);
        let mut id = match (self.0.as_slice(), parts.as_slice()) {
            ([KeyPart::Integer(_)], [only]) => only.value.sql.clone(),
            _ => format!("toInt64(sipHash64({}))", sql::list(texts(&parts))),
        };
        let mut lost = convert::any(parts.iter().filter_map(|part| part.lost.clone()));
        if zero_is_null {
            let zeros = values.iter().zip(&parts).map(|(given, part)| is_zero(given, &part.value));
            let is_none = zeros.collect::<Vec<_>>().join(" AND ");
            id = format!("if({is_none}, NULL, {id})");
            lost = lost.map(|lost| format!("({lost} AND NOT ifNull({is_none}, false))"));
        }
        Ok(Id { sql: id, nullable, lost })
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
        let many = "name one id here; a list needs `array: true` or `array_field`";
        let fix = "check which type it refers to, or convert one of the two in a view";
        let part = |(value, part): (&Value, &KeyPart)| match value.data_type.class {
            Class::Array(_) => Err(value.wrong_type("one id", many)),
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

fn texts(parts: &[Converted]) -> Vec<String> {
    parts.iter().map(|part| convert::text(&part.value)).collect()
}

/// Whether a value is its type's zero, as it was `given` or as the `part` of a key.
fn is_zero(given: &Value, part: &Value) -> String {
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
    let id = node.properties.iter().find(|property| property.name.as_str() == "id");
    match id.map(|id| &id.origin) {
        Some(Origin::Column(column)) => Ok(vec![input.column(column)?]),
        Some(Origin::CompositeKey(columns)) => columns.iter().map(|it| input.column(it)).collect(),
        Some(Origin::Expression(expression)) => Ok(vec![input.expecting(expression, "Int64")?]),
        Some(Origin::Virtual) | None => Ok(vec![input.column_at("id", &node.name.location)?]),
    }
}

/// The ids that an endpoint names if it points at `node`: one or NULL, or else an array.
pub(crate) fn reference(
    endpoint: &Endpoint,
    node: &NodeName,
    shape: &IdShape,
    input: &Input<'_>,
) -> Result<Id, Problem> {
    let values: Vec<_> =
        endpoint.columns.iter().map(|it| input.column(it)).collect::<Result<_, _>>()?;
    let Some(list) = values.first() else {
        return Ok(Id { sql: "NULL".into(), nullable: true, lost: None });
    };
    if values.len() != shape.0.len() {
        let (node, given, needed) = (node.to_string(), values.len(), shape.0.len());
        return Err(Cause::KeyWidth { node, given, needed }.at(&list.written.location));
    }
    let zero_is_null = endpoint.zero_is_null.unwrap_or(input.markers.zero_is_null);
    let elements = || {
        let fix = "for text, give a `delimiter` instead";
        convert::elements(list).ok_or_else(|| list.wrong_type("an array", fix))
    };
    let (array, item) = match &endpoint.cardinality {
        Cardinality::One => return shape.id(&values, zero_is_null),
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
    };
    let Id { sql, nullable, lost } = shape.id(std::slice::from_ref(&item), zero_is_null)?;
    let data_type = DataType::parse(if nullable { "Nullable(Int64)" } else { "Int64" });
    let ids = Converted { lost, ..Converted::same(&item.derive(sql, data_type)) }.over(array);
    Ok(Id { sql: format!("arrayDistinct({})", ids.value.sql), nullable: false, lost: ids.lost })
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
