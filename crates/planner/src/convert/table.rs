//! The table of conversions: which function turns each class of lake value into each property type.
//! The files are named for the type that a value becomes, and booleans are in `number.rs`.

use std::collections::BTreeMap;

use ontograph_ontology::{DateFormat, Property, PropertyKind, Scale};

use super::{Binding, Converted, Range, Value, elements, json, number, storage, text, time};
use crate::lake::{Class, DataType};
use crate::problem::{Cause, Problem};

const FIX: &str = "change the property's `type`, or convert the value with `expr`";

/// The type that a value is to become.
#[derive(Clone, Copy)]
pub(crate) struct Wanted<'a> {
    pub kind: PropertyKind,
    pub scale: Scale,
    pub labels: &'a BTreeMap<i64, String>,
    pub format: Option<&'a DateFormat>,
}

/// One value. The match below is the table.
pub(crate) fn scalar(value: &Value, wanted: Wanted<'_>) -> Result<Converted, Problem> {
    use PropertyKind as K;
    let needed = wanted.kind.data_type(wanted.scale);
    if let (K::Decimal, Some((_, found))) = (wanted.kind, value.data_type.digits())
        && found > wanted.scale.0
    {
        let (table, name) = (value.table.clone(), value.written.value.clone());
        let cause = Cause::Scale { table, value: name, found, scale: wanted.scale.0 };
        return Err(cause.at(&value.written.location));
    }
    let converted = match (wanted.kind, &value.data_type.class) {
        (_, Class::Nothing) => Some(Converted::null(value, &needed)),
        (K::String, _) => text::string(value),
        (K::Enum, _) if wanted.labels.is_empty() => text::string(value),
        (K::Json, _) => json::document(value),
        (_, Class::Dynamic) => return dynamic(value, wanted),
        (K::Enum, _) => text::label(value, wanted.labels),
        (K::Int64, _) => number::int64(value),
        (K::Float64, _) => number::float(value),
        (K::Decimal, _) => number::decimal(value, wanted.scale.precision(), wanted.scale.0),
        (K::Boolean, _) => number::boolean(value),
        (K::Date, _) => time::date(value, wanted.format),
        (K::Timestamp, _) => time::timestamp(value, wanted.format),
        (K::Uuid, _) => text::uuid(value),
    };
    let needed = if wanted.kind == K::Json { "JSON".into() } else { needed };
    converted.ok_or_else(|| value.wrong_type(needed, FIX))
}

/// A `Dynamic` value is converted through its text. A number in it is converted as a number, for the
/// types that read the two differently.
fn dynamic(value: &Value, wanted: Wanted<'_>) -> Result<Converted, Problem> {
    use PropertyKind as K;
    let (spelled, binding) = Binding::of("_og_spelled", &text::spelled(value));
    let as_text = scalar(&spelled, wanted)?;
    let number = match wanted.kind {
        _ if wanted.format.is_some() => None,
        K::Enum | K::Date => number::integer(&spelled, Range::Signed),
        K::Boolean | K::Timestamp => number::float(&spelled),
        _ => None,
    };
    let Some(number) = number else { return Ok(binding.around(as_text)) };
    // Lost digits do not change whether a number is 0.
    let lost = number.lost.filter(|_| wanted.kind != K::Boolean);
    let (number, of_number) = Binding::of("_og_number", &number.value);
    let as_number = of_number.around(scalar(&number, wanted)?).or_lost(lost);
    let is_number = text::holds(value, "U?Int|B?Float|Decimal");
    Ok(binding.around(Converted::either(&is_number, as_number, as_text)))
}

/// A property's value for a column of the type `stored`, which `storage` may have narrowed.
pub(crate) fn property(
    value: &Value,
    property: &Property,
    stored: &str,
) -> Result<Converted, Problem> {
    let Property { kind, scale, labels, format, .. } = property;
    let wanted = Wanted { kind: *kind, scale: *scale, labels, format: format.as_ref() };
    let stored = DataType::parse(stored);
    if !property.list {
        let converted = storage::narrowed(scalar(value, wanted)?, &stored);
        return Ok(match property.nullable && stored.nullable {
            true => converted,
            false if *kind == PropertyKind::Json => converted.or(&sql::text(json::NONE), &stored),
            false => converted.or(&sql::default(stored.bare()), &stored),
        });
    }
    let needed = property.data_type();
    if value.data_type.class == Class::Nothing {
        let list = format!("Array({needed})");
        return Ok(Converted::exact(value, format!("CAST([], {})", sql::text(&list)), &list));
    }
    let wrong = || value.wrong_type(format!("an array of {needed}"), FIX);
    let (list, item) = elements(value).ok_or_else(wrong)?;
    let each = scalar(&item, wanted).map_err(|problem| match problem.cause {
        Cause::WrongType(_) => wrong(),
        _ => problem,
    })?;
    Ok(match &stored.class {
        Class::Array(element) => storage::narrowed(each, element).over(list),
        _ => each.over(list),
    })
}
