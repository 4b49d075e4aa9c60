//! Gives a type to the text that PostgreSQL prints for a value. It is the type that a replicator would
//! choose, so that ids and expressions mean the same with both.

use sql::text;

use crate::convert::days_since_1970;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Column {
    pub name: String,
    /// For an array, that of its elements.
    pub kind: Kind,
    pub is_array: bool,
    pub nullable: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Integer {
        bits: u8,
    },
    Float,
    Decimal {
        precision: u8,
        scale: u8,
    },
    Bool,
    Uuid,
    Date,
    /// With a zone, or else in UTC.
    Timestamp,
    /// A `char(n)`, whose closing spaces mean nothing.
    Padded,
    Text,
}

impl Column {
    pub(super) fn value(&self) -> String {
        let column = sql::name(&self.name);
        if self.is_array {
            let element = self.kind.read("_og_element");
            return format!("arrayMap(_og_element -> {element}, {})", elements(&column));
        }
        match self.kind.read(&column) {
            value if self.nullable || self.kind.has_other_values() => value,
            value => format!("assumeNotNull({value})"),
        }
    }
}

impl Kind {
    /// Whether PostgreSQL has values, such as `infinity`, that only NULL can stand for.
    fn has_other_values(self) -> bool {
        matches!(self, Self::Decimal { .. } | Self::Date | Self::Timestamp)
    }

    fn read(self, x: &str) -> String {
        match self {
            Self::Integer { bits } => format!("toInt{bits}OrNull({x})"),
            Self::Float => format!("toFloat64OrNull({x})"),
            Self::Decimal { precision, scale } => sql::cast(
                format!("toDecimal256OrNull({x}, {scale})"),
                format!("Nullable(Decimal({precision}, {scale}))"),
            ),
            Self::Bool => sql::cast(format!("{x} = 't'"), "Nullable(Bool)"),
            Self::Uuid => format!("toUUIDOrNull({x})"),
            Self::Date => format!("toDate32('1970-01-01') + toInt32({})", if_dated(x, days(x))),
            Self::Timestamp => {
                format!("fromUnixTimestamp64Micro({}, 'UTC')", if_dated(x, microseconds(x)))
            }
            Self::Padded => format!("replaceRegexpOne({x}, ' +$', '')"),
            Self::Text => x.into(),
        }
    }
}

/// The texts in an array such as `[0:1]={{a,NULL},{"b \"c\"",d}}`, as one flat list.
fn elements(array: &str) -> String {
    let braces = format!("replaceRegexpOne(ifNull({array}, ''), {}, '')", text(r"^\[[^=]*="));
    let pieces = format!("extractAll({braces}, {})", text(r#"(?s)"(?:[^"\\]|\\.)*"|[^,{}]+"#));
    let inner = "substring(_og_piece, 2, greatest(length(_og_piece) - 2, 0))";
    let unquoted = format!("replaceRegexpAll({inner}, {}, {})", text(r"(?s)\\(.)"), text(r"\1"));
    format!(
        "arrayMap(_og_piece -> multiIf(_og_piece = 'NULL', NULL, \
         startsWith(_og_piece, '\"'), {unquoted}, _og_piece), {pieces})"
    )
}

/// NULL unless the year is one from 1 to 9999.
fn if_dated(x: &str, number: String) -> String {
    format!("if(substring({x}, 5, 1) = '-' AND NOT endsWith({x}, 'BC'), toInt64({number}), NULL)")
}

fn digits(x: &str, start: u8, length: u8) -> String {
    format!("toInt64OrZero(substring(ifNull({x}, ''), {start}, {length}))")
}

fn days(x: &str) -> String {
    days_since_1970(&digits(x, 1, 4), &digits(x, 6, 2), &digits(x, 9, 2))
}

/// Of `1850-01-01 00:00:00.25+05:53:28`. The zone is the session's, and may have seconds.
fn microseconds(x: &str) -> String {
    let seconds = |of: &str, at: u8| {
        let [hours, minutes, seconds] = [at, at + 3, at + 6].map(|at| digits(of, at, 2));
        format!("({hours} * 3600 + {minutes} * 60 + {seconds})")
    };
    let found = |pattern: &str| format!("extract(substring(ifNull({x}, ''), 20), '{pattern}')");
    let (fraction, zone) = (found("^[.]([0-9]+)"), found("[-+].*"));
    let offset = format!("if(startsWith({zone}, '-'), -1, 1) * {}", seconds(&zone, 2));
    format!(
        "(({}) * 86400 + {} - {offset}) * 1000000 + toInt64OrZero(rightPad({fraction}, 6, '0'))",
        days(x),
        seconds(x, 12)
    )
}
