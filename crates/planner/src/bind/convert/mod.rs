//! The table of conversions: what a lake value becomes in each property type, and whether anything
//! is lost on the way. No row fails for a value that does not fit. It becomes NULL, and is counted.

mod calendar;
mod key;
mod number;
mod storage;
mod text;
mod time;

use std::collections::BTreeMap;

use ontograph_ontology::{DateFormat, Property, PropertyKind, Scale};

pub(crate) use key::Part;
pub(crate) use number::{Range, condition, integer, summand};
pub(crate) use text::text;
pub use time::Clock;
pub(crate) use time::ticks;

use super::input::Value;
use crate::lake::{Class, DataType};
use crate::problem::{Cause, Problem};

const FIX: &str = "change the property's `type`, or convert the value with `expr`";

/// What a value is to become.
#[derive(Clone, Copy)]
pub(crate) struct Target<'a> {
    pub kind: PropertyKind,
    pub scale: Scale,
    pub labels: &'a BTreeMap<i64, String>,
    pub format: Option<&'a DateFormat>,
}

/// An entry of the table. Its conditions are never NULL.
#[derive(Debug, Clone)]
pub(crate) struct Converted {
    pub value: Value,
    /// The value has become NULL, or another value. `None` where that cannot happen.
    pub lost: Option<String>,
    /// It is a date that can be read in two ways.
    pub ambiguous: Option<String>,
}

/// The table itself.
pub(crate) fn scalar(value: &Value, target: Target<'_>) -> Result<Converted, Problem> {
    use PropertyKind as K;
    let needed = target.kind.data_type(target.scale);
    if let (K::Decimal, Some((_, found))) = (target.kind, value.data_type.digits())
        && found > target.scale.0
    {
        let (table, name) = (value.table.clone(), value.written.value.clone());
        let cause = Cause::Scale { table, value: name, found, scale: target.scale.0 };
        return Err(cause.at(&value.written.location));
    }
    let converted = match (target.kind, &value.data_type.class) {
        (_, Class::Nothing) => Some(Converted::null(value, &needed)),
        (K::String, _) => text::string(value),
        (K::Enum, _) if target.labels.is_empty() => text::string(value),
        (_, Class::Dynamic) => return dynamic(value, target),
        (K::Enum, _) => text::label(value, target.labels),
        (K::Int64, _) => number::int64(value),
        (K::Float64, _) => number::float(value),
        (K::Decimal, _) => number::decimal(value, target.scale.precision(), target.scale.0),
        (K::Boolean, _) => number::boolean(value),
        (K::Date, _) => time::date(value, target.format),
        (K::Timestamp, _) => time::timestamp(value, target.format),
        (K::Uuid, _) => text::uuid(value),
    };
    converted.ok_or_else(|| value.wrong_type(needed, FIX))
}

/// A value that has a type of its own is read as its text, unless it is a number and that differs.
fn dynamic(value: &Value, target: Target<'_>) -> Result<Converted, Problem> {
    use PropertyKind as K;
    let (spelled, binding) = Binding::of("_og_spelled", &text::spelled(value));
    let as_text = scalar(&spelled, target)?;
    let number = match target.kind {
        _ if target.format.is_some() => None,
        K::Enum | K::Date => integer(&spelled, Range::Signed),
        K::Boolean | K::Timestamp => number::float(&spelled),
        _ => None,
    };
    let Some(number) = number else { return Ok(binding.around(as_text)) };
    // Whether it is 0 does not hang on its last digits.
    let lost = number.lost.filter(|_| target.kind != K::Boolean);
    let (number, of_number) = Binding::of("_og_number", &number.value);
    let as_number = of_number.around(scalar(&number, target)?).or_lost(lost);
    let is_number = text::holds(value, "U?Int|B?Float|Decimal");
    Ok(binding.around(Converted::either(&is_number, as_number, as_text)))
}

/// A property's value for a column of the type `stored`, which `storage` may have narrowed.
pub(super) fn property(
    value: &Value,
    property: &Property,
    stored: &str,
) -> Result<Converted, Problem> {
    let Property { kind, scale, labels, format, .. } = property;
    let target = Target { kind: *kind, scale: *scale, labels, format: format.as_ref() };
    let stored = DataType::parse(stored);
    if !property.list {
        let converted = storage::narrowed(scalar(value, target)?, &stored);
        return Ok(match property.nullable && stored.nullable {
            true => converted,
            false => converted.or_default(&stored),
        });
    }
    let needed = property.data_type();
    if value.data_type.class == Class::Nothing {
        let list = format!("Array({needed})");
        return Ok(Converted::exact(value, format!("CAST([], {})", sql::text(&list)), &list));
    }
    let wrong = || value.wrong_type(format!("an array of {needed}"), FIX);
    let (list, item) = elements(value).ok_or_else(wrong)?;
    let each = scalar(&item, target).map_err(|problem| match problem.cause {
        Cause::WrongType(_) => wrong(),
        _ => problem,
    })?;
    Ok(match &stored.class {
        Class::Array(element) => storage::narrowed(each, element).over(list),
        _ => each.over(list),
    })
}

/// The array that a value holds, and one of its elements as `_og_item`.
pub(super) fn elements(value: &Value) -> Option<(Converted, Value)> {
    let list = match value.data_type.class {
        Class::Dynamic => text::dynamic_list(value),
        _ => Converted::same(value),
    };
    let Class::Array(element) = &list.value.data_type.class else { return None };
    let item = value.derive("_og_item", (**element).clone());
    Some((list, item))
}

/// Computes `item`, which reads `_og_item`, for each element of `array`, and leaves NULLs out.
pub(super) fn map_present(item: &str, nullable: bool, array: &str) -> String {
    let mapped = match item {
        "_og_item" => array.to_owned(),
        computed => format!("arrayMap(_og_item -> {computed}, {array})"),
    };
    match nullable {
        true => format!(
            "arrayMap(_og_kept -> assumeNotNull(_og_kept), arrayFilter(_og_any -> isNotNull(_og_any), {mapped}))"
        ),
        false => mapped,
    }
}

/// Whether one of these conditions holds. `None` if there is none.
pub(super) fn any(conditions: impl IntoIterator<Item = String>) -> Option<String> {
    conditions.into_iter().reduce(|all, next| format!("({all} OR {next})"))
}

/// Whether there is a value to lose. Empty text says "none", as NULL does.
pub(super) fn is_given(value: &Value) -> String {
    match value.data_type.class {
        Class::Text | Class::Printable | Class::Dynamic => {
            format!("ifNull(trimBoth({}) != '', false)", text(value))
        }
        Class::Array(_) => format!("notEmpty({})", value.sql),
        _ => format!("isNotNull({})", value.sql),
    }
}

/// A long expression under a name. The server's time to plan grows with each copy of one.
struct Binding {
    name: &'static str,
    sql: String,
}

impl Binding {
    /// With the value under that name, for what [`Self::around`] is then given.
    fn of(name: &'static str, value: &Value) -> (Value, Self) {
        (value.derive(name, value.data_type.clone()), Self { name, sql: value.sql.clone() })
    }

    fn within(&self, body: &str) -> String {
        format!("arrayMap({} -> {body}, [{}])[1]", self.name, self.sql)
    }

    fn around(&self, converted: Converted) -> Converted {
        let Converted { value, lost, ambiguous } = converted;
        let [lost, ambiguous] = [lost, ambiguous].map(|it| it.map(|it| self.within(&it)));
        Converted { value: Value { sql: self.within(&value.sql), ..value }, lost, ambiguous }
    }
}

impl Converted {
    pub fn same(value: &Value) -> Self {
        Self { value: value.clone(), lost: None, ambiguous: None }
    }

    fn null(from: &Value, data_type: &str) -> Self {
        let data_type = DataType::parse(data_type).or_null();
        let null = format!("CAST(NULL, {})", sql::text(data_type.to_string()));
        Self::same(&from.derive(null, data_type))
    }

    /// `sql` loses nothing, and is NULL only where `from` is.
    fn exact(from: &Value, sql: String, data_type: &str) -> Self {
        let data_type = DataType::parse(data_type);
        let is_nullable = from.data_type.nullable;
        Self::same(&from.derive(sql, if is_nullable { data_type.or_null() } else { data_type }))
    }

    /// `sql` is NULL for what does not fit.
    fn checked(from: &Value, sql: String, data_type: &str) -> Self {
        let lost = format!("(isNull({sql}) AND {})", is_given(from));
        let value = from.derive(sql, DataType::parse(data_type).or_null());
        Self { value, lost: Some(lost), ambiguous: None }
    }

    /// A value is lost too where this condition holds.
    fn or_lost(self, condition: Option<String>) -> Self {
        let condition = condition.map(|it| format!("ifNull({it}, false)"));
        Self { lost: any(self.lost.into_iter().chain(condition)), ..self }
    }

    fn or_default(self, data_type: &DataType) -> Self {
        if !self.value.data_type.nullable {
            return self;
        }
        let default = sql::default(data_type.bare());
        let sql = format!("ifNull({}, {default})", self.value.sql);
        Self { value: self.value.derive(sql, data_type.bare()), ..self }
    }

    fn either(condition: &str, first: Self, second: Self) -> Self {
        let pick = |first: Option<String>, second: Option<String>| {
            first.as_ref().or(second.as_ref())?;
            let [first, second] = [first, second].map(|it| it.unwrap_or("false".into()));
            Some(format!("if({condition}, {first}, {second})"))
        };
        let sql = format!("if({condition}, {}, {})", first.value.sql, second.value.sql);
        Self {
            value: second.value.derive(sql, second.value.data_type.or_null()),
            lost: pick(first.lost, second.lost),
            ambiguous: pick(first.ambiguous, second.ambiguous),
        }
    }

    /// This conversion of `_og_item` for each element of a list, which leaves NULLs out.
    pub fn over(self, list: Self) -> Self {
        let (array, item) = (&list.value.sql, &self.value);
        let of_any = |test: String| format!("arrayExists(_og_item -> {test}, {array})");
        let data_type = DataType::parse(&format!("Array({})", item.data_type.bare()));
        Self {
            value: item.derive(map_present(&item.sql, item.data_type.nullable, array), data_type),
            lost: any(self.lost.map(of_any).into_iter().chain(list.lost.clone())),
            ambiguous: self.ambiguous.map(of_any),
        }
    }

    /// Its SQL, which fails for an ambiguous date in a row that `counts`: either guess could be wrong.
    pub fn unless_ambiguous(&self, counts: &str) -> String {
        let Value { sql, table, written, .. } = &self.value;
        let Some(ambiguous) = &self.ambiguous else { return sql.clone() };
        let cause = Cause::AmbiguousDate { table: table.clone(), value: written.value.clone() };
        let check = format!("throwIf({counts} AND {ambiguous}, {})", sql::text(cause.to_string()));
        format!("[{sql}][1 + {check}]")
    }
}
