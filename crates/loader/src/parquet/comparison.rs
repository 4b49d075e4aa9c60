//! SQL that tells whether a value is still the same in another type.

use crate::values::{Kind, MISSING, TimeKind};

pub const NANOS_PER_DAY: i64 = 86_400_000_000_000;

#[derive(Clone, Copy)]
pub struct Comparison {
    allow_rounding: bool,
    /// Keeps the variables of nested lambdas apart.
    depth: usize,
}

impl Comparison {
    pub fn new(allow_rounding: bool) -> Self {
        Self { allow_rounding, depth: 0 }
    }

    /// SQL that is true where `new` is not the value `old`. `None` if it always is.
    pub fn changes(self, old: &str, new: &str, from: &Kind, to: &Kind) -> Option<String> {
        let differs = match (from, to) {
            _ if from == to => return None,
            (Kind::Integer(from), Kind::Integer(to))
                if to.contain(&from.least) && to.contain(&from.greatest) =>
            {
                return None;
            }
            (Kind::Loose(_), _) | (_, Kind::Loose(_)) => return None,
            (Kind::Array(from), Kind::Array(to)) => return self.in_arrays(old, new, from, to),
            (Kind::Map(from), Kind::Map(to)) => {
                return any(["mapKeys", "mapValues"].iter().enumerate().filter_map(
                    |(side, part)| {
                        let (old, new) = (format!("{part}({old})"), format!("{part}({new})"));
                        self.in_arrays(&old, &new, &from[side], &to[side])
                    },
                ));
            }
            (Kind::Tuple(from), Kind::Tuple(to)) => {
                // A cast pairs members by name, unless no name is shared.
                let named = |name: &Option<String>| {
                    to.iter().position(|it| name.is_some() && it.0 == *name)
                };
                let by_name = from.iter().any(|(name, _)| named(name).is_some());
                return any(from.iter().enumerate().filter_map(|(position, (name, from))| {
                    let other = if by_name { named(name)? } else { position };
                    let member =
                        |tuple, position: usize| format!("tupleElement({tuple}, {})", position + 1);
                    self.changes(
                        &member(old, position),
                        &member(new, other),
                        from,
                        &to.get(other)?.1,
                    )
                }));
            }
            _ if from.is_nested() || to.is_nested() => return None,
            _ => self.differs(old, new, from, to),
        };
        let is_given = match from {
            Kind::Text => {
                let words = sql::list(MISSING.map(sql::text));
                format!("ifNull(lower(trimBoth(toString({old}))) NOT IN ({words}), 0)")
            }
            _ => format!("isNotNull({old})"),
        };
        Some(format!("({is_given} AND (isNull({new}) OR ifNull({differs}, 1)))"))
    }

    fn in_arrays(self, old: &str, new: &str, from: &Kind, to: &Kind) -> Option<String> {
        let [a, b] = ["old", "new"].map(|side| format!("_og_{side}_{}", self.depth));
        let changes = Self { depth: self.depth + 1, ..self }.changes(&a, &b, from, to)?;
        Some(format!("arrayExists(({a}, {b}) -> {changes}, {old}, {new})"))
    }

    /// SQL that is true where two values differ that are not arrays, maps or tuples.
    fn differs(self, old: &str, new: &str, from: &Kind, to: &Kind) -> String {
        let (old_number, new_number) = (as_number(old, from), as_number(new, to));
        let other_digits = format!(
            "({old_number} != {new_number} AND {} != {})",
            digits(&old_number),
            digits(&new_number)
        );
        match (from, to) {
            // Older servers print a far day as the nearest of 1900 to 2299.
            (Kind::Time(from), Kind::Text) => {
                let days = format!("intDiv({}, {NANOS_PER_DAY})", nanos(old, from));
                format!(
                    "(startsWith({new}, '1900') AND {days} < -25568 \
                     OR startsWith({new}, '2299') AND {days} > 120530)"
                )
            }
            (Kind::Other, _) | (_, Kind::Text | Kind::Other) | (Kind::Text, Kind::Bool) => {
                "0".into()
            }
            (Kind::Integer(_) | Kind::Float(_) | Kind::Bool, Kind::Integer(_) | Kind::Bool) => {
                format!("{new} != {old}")
            }
            (Kind::Bool, _) => "0".into(),
            (_, Kind::Float(_)) if self.allow_rounding => {
                format!("(isInfinite({new}) AND {} != '')", digits(&old_number))
            }
            (Kind::Float(_), Kind::Float(_)) => format!("({new} != {old} AND {other_digits})"),
            (Kind::Time(TimeKind { precision: None, .. }), Kind::Time(to))
                if to.precision.is_some() =>
            {
                // Midnight in UTC, or in the column's time zone.
                let in_utc = format!("toInt128(toInt32({old})) * {NANOS_PER_DAY}");
                format!(
                    "({} != {in_utc} AND toInt32(toDate32({new})) != toInt32({old}))",
                    nanos(new, to)
                )
            }
            (Kind::Time(from), Kind::Time(to)) => self.other_time(&nanos(old, from), new, to),
            (Kind::Text, Kind::Time(to)) => self.misread_time(&format!("toString({old})"), new, to),
            // ClickHouse stores more whole digits than the type has.
            (_, Kind::Decimal { whole, .. }) => {
                format!("({other_digits} OR match({new_number}, '^-?[1-9][0-9]{{{whole}}}'))")
            }
            _ => other_digits,
        }
    }

    /// SQL that is true where `text` was parsed as another time. Other digits alone do not prove
    /// that, since the text may have an offset or be a Unix time.
    fn misread_time(self, text: &str, new: &str, to: &TimeKind) -> String {
        let printed = format!("toString({new})");
        let [given, kept] =
            [text, &printed].map(|it| format!("replaceRegexpAll({it}, '[^0-9]|[^1-9]*$', '')"));
        let is_another_day = format!(
            "match({text}, '^[0-9]{{4}}-') AND NOT match({text}, '(Z|:[0-9.]+ ?[+-][0-9:]+)$') \
             AND left({text}, 10) != left({printed}, 10)"
        );
        let is_past_nanos = match self.allow_rounding {
            true => "0".into(),
            false => format!("match({text}, '[.][0-9]{{9}}0*[1-9]')"),
        };
        let zone = match to.precision {
            Some(_) => format!("timezoneOf(assumeNotNull({new}))"),
            None => "'UTC'".into(),
        };
        let read = format!("parseDateTime64BestEffortOrNull({text}, 9, {zone})");
        let is_another_time = self.other_time(&format!("toUnixTimestamp64Nano({read})"), new, to);
        format!(
            "({given} != {kept} AND ({is_another_day} OR {is_past_nanos} OR {is_another_time}))"
        )
    }

    fn other_time(self, old_nanos: &str, new: &str, to: &TimeKind) -> String {
        let slack = to.precision.filter(|_| self.allow_rounding).map_or(1, nanos_per_tick);
        format!("abs({} - {old_nanos}) >= {slack}", nanos(new, to))
    }
}

pub fn any(conditions: impl Iterator<Item = String>) -> Option<String> {
    conditions.reduce(|all, next| format!("{all} OR {next}")).map(|all| format!("({all})"))
}

/// SQL for the value as the text of a number: days for a date, and nanoseconds for a time.
fn as_number(value: &str, kind: &Kind) -> String {
    match kind {
        Kind::Time(TimeKind { precision: None, .. }) => format!("toString(toInt32({value}))"),
        Kind::Time(kind) => format!("toString({})", nanos(value, kind)),
        Kind::Bool => format!("toString(toUInt8({value}))"),
        _ => format!("toString({value})"),
    }
}

/// The sign and the significant digits, which are the same wherever the point and the exponent are.
fn digits(number: &str) -> String {
    format!(
        "replaceRegexpOne(replaceRegexpAll({number}, '[eE].*|[^0-9-]', ''), {}, {})",
        sql::text("^-?0*$|^(-?)0*([0-9]*?)0*$"),
        sql::text(r"\1\2"),
    )
}

/// SQL for the nanoseconds since 1970, in an integer wide enough for any year.
pub fn nanos(time: &str, kind: &TimeKind) -> String {
    match kind.precision {
        None => format!("(toInt128(toInt32({time})) * {NANOS_PER_DAY})"),
        Some(digits) => {
            format!("(toInt128(reinterpretAsInt64({time})) * {})", nanos_per_tick(digits))
        }
    }
}

fn nanos_per_tick(precision: usize) -> u64 {
    (precision..9).map(|_| 10).product()
}
