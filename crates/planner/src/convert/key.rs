//! Converts a reference to the type of the key that it names. An id is a hash of the key's text, so
//! equal values must be spelled as the key spells them.

use super::number::{self, Range};
use super::{Binding, Converted, Value, text, time};
use crate::lake::{Class, DataType};

/// One column of a key.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum KeyPart {
    Integer(Range),
    Uuid,
    /// Any value's text finds it.
    Text,
    /// One value of this type can be spelled in several ways.
    Typed(DataType),
}

impl KeyPart {
    pub fn of(data_type: &DataType) -> Self {
        match data_type.class {
            Class::Integer if data_type.base_name() == "UInt64" => Self::Integer(Range::Unsigned),
            Class::Integer => Self::Integer(Range::Signed),
            Class::Bool => Self::Integer(Range::Flag),
            Class::Uuid => Self::Uuid,
            Class::WideInteger | Class::Float | Class::Decimal | Class::Printable => {
                Self::Typed(data_type.bare())
            }
            Class::Date | Class::Time { .. } => Self::Typed(data_type.bare()),
            _ => Self::Text,
        }
    }

    /// How to compare two columns: as the one with the stricter type. Equal values fit both.
    pub fn common(left: &DataType, right: &DataType) -> Self {
        let rank = |part: &Self| match part {
            Self::Text => 0,
            Self::Typed(it) if it.width().is_some() || !it.labels().is_empty() => 1,
            Self::Typed(_) => 2,
            Self::Integer(_) | Self::Uuid => 3,
        };
        let [left, right] = [left, right].map(Self::of);
        if rank(&right) > rank(&left) { right } else { left }
    }

    /// What a reference must be able to become.
    pub fn needs(&self) -> String {
        match self {
            Self::Integer(_) => "an integer id".into(),
            Self::Uuid => "a UUID".into(),
            Self::Text => "an id".into(),
            Self::Typed(data_type) => format!("an id like {data_type}"),
        }
    }

    /// The value as this part. `None` if no value of its type can be one.
    pub fn canonical(&self, value: &Value) -> Option<Converted> {
        match (self, &value.data_type.class) {
            (Self::Text, Class::Dynamic) => text::string(value),
            (_, Class::Dynamic) => {
                let (spelled, binding) = Binding::of("_og_spelled", &text::spelled(value));
                Some(binding.around(self.canonical(&spelled)?))
            }
            (Self::Integer(range), _) => number::integer(value, *range),
            (_, Class::Nothing) => Some(Converted::null(value, "String")),
            (Self::Uuid, _) => text::uuid(value),
            (Self::Text, _) => text::string(value),
            (Self::Typed(key), _) => typed(value, key),
        }
    }
}

fn typed(value: &Value, key: &DataType) -> Option<Converted> {
    let own = &value.data_type;
    match key.class {
        Class::Float => float(value, key),
        // Decimals are printed without trailing zeros.
        Class::WideInteger | Class::Decimal | Class::Date | Class::Time { .. }
            if own.class == key.class
                && own.digits().map(|it| it.1) <= key.digits().map(|it| it.1) =>
        {
            Some(Converted::same(value))
        }
        _ if own.bare() == *key => Some(Converted::same(value)),
        Class::WideInteger => wide(value),
        Class::Decimal => number::exact_decimal(value, 76, key.digits()?.1),
        Class::Date | Class::Time { .. } => time::as_key(value, &key.class),
        _ if key.base_name().starts_with("IPv") => address(value, key.base_name()),
        _ if own.is_unknown() => None,
        _ if !key.labels().is_empty() => Some(label(value, key)),
        _ => {
            let spelled = text::spelled(value);
            let Some(width) = key.width() else { return Some(Converted::same(&spelled)) };
            let x = &spelled.sql;
            let unpadded = format!("toString(toFixedString(left({x}, {width}), {width}))");
            let fits = format!(r"replaceAll(substring({x}, {width} + 1), '\0', '') = ''");
            Some(Converted::checked(value, format!("if({fits}, {unpadded}, NULL)"), "String"))
        }
    }
}

/// One of an enum's labels, or the number that it stands for.
fn label(value: &Value, key: &DataType) -> Converted {
    let (labels, numbers): (Vec<_>, Vec<_>) = key.labels().into_iter().unzip();
    let numbers = numbers.iter().filter(|_| number::is_numbered_enum(key)).map(sql::text);
    let spellings = sql::list(labels.iter().map(ToString::to_string).chain(numbers));
    let at = format!("nullIf(indexOf([{spellings}], {}), 0)", text::text(value));
    Converted::checked(value, format!("[{0}, {0}][{at}]", sql::list(labels)), "String")
}

fn wide(value: &Value) -> Option<Converted> {
    if !text::is_textual(value) || number::is_numbered_enum(&value.data_type) {
        let whole = number::whole(value)?;
        return Some(match whole.data_type.class {
            Class::Integer => Converted::same(&whole),
            _ => Converted::checked(value, whole.sql, "Int256"),
        });
    }
    // No one type holds every wide integer, so only the text is tidied.
    let digits = text::matched(value, "^([+-]?[0-9]+)(?:[.]0*)?$");
    let tidy =
        format!(r"replaceRegexpOne({digits}, '^(?:[+-]?0*(0)$|[+]?0*([1-9])|(-)0*)', '\\1\\2\\3')");
    Some(Converted::checked(value, tidy, "String"))
}

fn float(value: &Value, key: &DataType) -> Option<Converted> {
    let unsigned_zero = |x: &str| format!("if({x} = 0, to{}(0), {x})", key.base_name());
    let (x, base_name) = (&value.sql, key.base_name());
    if value.data_type.base_name() == base_name {
        return Some(Converted::exact(value, unsigned_zero(x), base_name));
    }
    let wide = number::float(value)?;
    let (number, narrow) = (&wide.value.sql, format!("to{base_name}({})", wide.value.sql));
    let mut is_same = format!("({narrow} = {number} OR toString({narrow}) = toString({number}))");
    is_same.extend(wide.lost.map(|lost| format!(" AND NOT {lost}")));
    let sql = format!("if({is_same}, {}, NULL)", unsigned_zero(&narrow));
    Some(Converted::checked(value, sql, base_name))
}

/// An IPv4 address is the IPv6 address that maps it, and the integer of its bytes.
fn address(value: &Value, base_name: &str) -> Option<Converted> {
    let x = &value.sql;
    let written = match value.data_type.class {
        Class::Integer => format!("toString(toIPv4(accurateCastOrNull({x}, 'UInt32')))"),
        Class::Text | Class::Printable => format!("trimBoth({})", text::text(value)),
        _ => return None,
    };
    let long = format!("toIPv6OrNull({written})");
    let sql = match base_name {
        "IPv4" => format!("toIPv4OrNull(replaceOne(toString({long}), '::ffff:', ''))"),
        _ => long,
    };
    Some(Converted::checked(value, sql, base_name))
}
