//! The table of conversions in `docs/values.md`, in plain Rust.

use chrono::{NaiveDate, NaiveDateTime, TimeDelta};
use serde_json::{Value, json};

use super::samples::{Column, Meaning, Sample};

pub const KINDS: [&str; 9] =
    ["string", "enum", "int64", "float64", "decimal", "boolean", "date", "timestamp", "uuid"];
const LABELS: [(i64, &str); 2] = [(0, "zero"), (1, "one")];

/// The texts of the samples that spell a time, with that time in UTC.
const MOMENTS: [(&str, &str); 8] = [
    ("20260304", "2026-03-04"),
    ("2026/3/4 9:05", "2026-03-04 09:05:00"),
    ("2026-03-04T00:30:00.25+02:00", "2026-03-03 22:30:00.25"),
    ("20260304T233000-0130", "2026-03-05 01:00:00"),
    ("2026-03-04 10:00:00.123456789 UTC", "2026-03-04 10:00:00.123456789"),
    // There was no year 0.
    ("0001-01-01T00:00:00+01:00", ""),
    ("0000-11-30", ""),
    ("0000-00-00 00:00:00", ""),
];

/// A property's value as [`shown`] gives it, and whether its row counts as one that does not fit.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Outcome {
    pub value: Option<String>,
    pub is_lost: bool,
}

/// SQL for a value of this kind as text, which no time zone or printing of floats affects.
pub fn shown(kind: &str, value: &str) -> String {
    match kind {
        "float64" => format!("if(isNaN({value}), 'NaN', toString(reinterpretAsUInt64({value})))"),
        "date" => format!("toString(toInt32({value}))"),
        "timestamp" => format!("toString(toUnixTimestamp64Micro({value}))"),
        _ => format!("toString({value})"),
    }
}

/// Its keys in an ontology. An enum has [`LABELS`].
pub fn property(kind: &str) -> Value {
    let labels = LABELS.iter().filter(|_| kind.starts_with("enum"));
    json!({ "type": kind, "values": Value::from_iter(labels.map(|(number, it)| (number.to_string(), *it))) })
}

pub fn is_allowed(column: &Column, kind: &str) -> bool {
    ["string", "enum"].contains(&kind) || column.converts_to.split(' ').any(|it| it == kind)
}

pub fn convert(column: &Column, sample: &Sample, kind: &str) -> Outcome {
    let Sample { text, meaning, .. } = sample;
    if *meaning == Meaning::Null {
        return Outcome { value: None, is_lost: false };
    }
    let is_bool = column.data_type == "Bool";
    let is_integer = *meaning == Meaning::Number && column.data_type.contains("Int");
    let is_number = matches!(meaning, Meaning::Number | Meaning::Float(_) | Meaning::LooseNumber);
    let spelled = match meaning {
        Meaning::Stands(number) => number.to_string(),
        _ => text.trim_matches(' ').to_owned(),
    };
    let number = Digits::parse(&spelled);
    let whole = || number.as_ref()?.scaled(0).filter(|(_, is_cut)| !is_cut).map(|it| it.0);
    // Each arm gives the value, and whether it is another than the lake's.
    let converted: Option<(String, bool)> = match kind {
        "enum" if is_integer || is_bool || *meaning == Meaning::LooseNumber => {
            let label = LABELS.iter().find(|(it, _)| whole() == Some((*it).into()));
            let is_unlabelled = *meaning != Meaning::LooseNumber || whole().is_some_and(fits_int64);
            let unknown = is_unlabelled.then(|| ("unknown".into(), true));
            label.map(|it| (it.1.into(), false)).or(unknown)
        }
        "string" | "enum" => Some((text.clone(), false)),
        "int64" if column.data_type == "UInt64" => {
            whole().map(|it| ((it as i64).to_string(), !fits_int64(it)))
        }
        "int64" => match meaning {
            Meaning::Float(it) => it.is_finite().then(|| (*it as i128, it.fract() != 0.)),
            Meaning::Number => number.as_ref().and_then(|it| it.scaled(0)),
            _ => whole().filter(|_| !spelled.contains('e')).map(|it| (it, false)),
        }
        .filter(|(it, _)| fits_int64(*it))
        .map(|(it, is_cut)| (it.to_string(), is_cut)),
        "float64" => float(&spelled, *meaning, is_integer && whole().is_some() && !is_wide(column)),
        "decimal" => decimal(number.as_ref(), matches!(meaning, Meaning::Float(_))),
        "boolean" if is_number || is_bool => {
            let number: f64 = spelled.parse().unwrap();
            (!number.is_nan()).then(|| ((number != 0.).to_string(), false))
        }
        "boolean" => {
            let is_among =
                |words: &str| words.split(' ').any(|it| it == text.trim().to_lowercase());
            let [yes, no] = ["true t yes y on 1", "false f no n off 0"].map(is_among);
            (yes || no).then(|| (yes.to_string(), false))
        }
        "date" if is_number => {
            whole().filter(|it| years(1).contains(it)).map(|it| (it.to_string(), false))
        }
        "date" => nanos(text).map(|it| (it.div_euclid(86_400_000_000_000).to_string(), false)),
        "timestamp" if is_number => (number.as_ref().and_then(|it| it.rounded(6)))
            .filter(|(micros, _)| years(86_400_000_000).contains(micros))
            .map(|(micros, is_rounded)| (micros.to_string(), is_rounded)),
        "timestamp" => nanos(text).map(|it| (it.div_euclid(1000).to_string(), it % 1000 != 0)),
        _ => uuid(text).map(|it| (it, false)),
    };
    match converted {
        Some((value, is_lost)) => Outcome { value: Some(value), is_lost },
        None => Outcome { value: None, is_lost: !text.trim_matches(' ').is_empty() },
    }
}

fn is_wide(column: &Column) -> bool {
    column.data_type.ends_with("128") || column.data_type.ends_with("256")
}

fn fits_int64(number: i128) -> bool {
    i64::try_from(number).is_ok()
}

fn float(text: &str, meaning: Meaning, is_small_integer: bool) -> Option<(String, bool)> {
    let shown = |it: f64| if it.is_nan() { "NaN".into() } else { it.to_bits().to_string() };
    if let Meaning::Float(value) = meaning {
        return Some((shown(value), false));
    }
    let nearest: f64 = text.parse().ok()?;
    let Some(written) = Digits::parse(text) else { return Some((shown(nearest), false)) };
    let is_rounded = match is_small_integer {
        true => (nearest as i128).to_string() != text,
        false => {
            Digits::parse(&format!("{nearest:e}")).is_none_or(|it| it.digits != written.digits)
        }
    };
    let is_beyond = nearest.is_infinite() || (nearest == 0. && !written.digits.is_empty());
    (!is_beyond).then(|| (shown(nearest), is_rounded))
}

fn decimal(number: Option<&Digits>, is_float: bool) -> Option<(String, bool)> {
    let (units, is_rounded) = number?.rounded(10).filter(|it| is_float || !it.1)?;
    let digits = format!("{:011}", units.abs());
    let (before, after) = digits.split_at(digits.len() - 10);
    let text = format!("{}{before}.{after}", if units < 0 { "-" } else { "" });
    (before.len() <= 28)
        .then(|| (text.trim_end_matches('0').trim_end_matches('.').into(), is_rounded))
}

/// The years 1 to 9999, in ticks since 1970 of which a day has so many.
fn years(per_day: i128) -> std::ops::Range<i128> {
    let start = |year| NaiveDate::from_ymd_opt(year, 1, 1).unwrap();
    let ticks = |year| i128::from((start(year) - start(1970)).num_days()) * per_day;
    ticks(1)..ticks(10_000)
}

fn nanos(text: &str) -> Option<i128> {
    let text = MOMENTS.iter().find(|it| it.0 == text).map_or(text, |it| it.1);
    let day = || NaiveDate::parse_from_str(text, "%Y-%m-%d").ok()?.and_hms_opt(0, 0, 0);
    let time = NaiveDateTime::parse_from_str(text, "%Y-%m-%d %H:%M:%S%.f").ok().or_else(day)?;
    let since: TimeDelta = time - NaiveDateTime::default();
    Some(i128::from(since.num_seconds()) * 1_000_000_000 + i128::from(since.subsec_nanos()))
}

fn uuid(text: &str) -> Option<String> {
    let digits = text.trim_matches(['{', '}']).replace('-', "").to_lowercase();
    let is_one = digits.len() == 32 && digits.bytes().all(|it| it.is_ascii_hexdigit());
    is_one.then(|| [0..8, 8..12, 12..16, 16..20, 20..32].map(|it| &digits[it]).join("-"))
}

/// A finite number: `0.digits` times ten to the `exponent`. Zero has no digits.
struct Digits {
    is_negative: bool,
    digits: String,
    exponent: i32,
}

impl Digits {
    fn parse(text: &str) -> Option<Self> {
        text.parse::<f64>().ok().filter(|_| text.contains(|it: char| it.is_ascii_digit()))?;
        let (mantissa, exponent) = text.split_once('e').unwrap_or((text, "0"));
        let unsigned = mantissa.trim_start_matches(['+', '-']);
        let (before, after) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let all = format!("{before}{after}");
        let significant = all.trim_start_matches('0');
        Some(Self {
            is_negative: text.starts_with('-'),
            digits: significant.trim_end_matches('0').into(),
            exponent: exponent.parse::<i32>().ok()? + significant.len() as i32 - after.len() as i32,
        })
    }

    /// In units of so many places, and whether digits were cut off.
    fn scaled(&self, places: i32) -> Option<(i128, bool)> {
        let kept = (self.exponent + places).max(0) as usize;
        let units: i128 = format!("0{:0<kept$.kept$}", self.digits).parse().ok()?;
        Some((if self.is_negative { -units } else { units }, self.digits.len() > kept))
    }

    fn rounded(&self, places: i32) -> Option<(i128, bool)> {
        let (units, is_cut) = self.scaled(places)?;
        let next = usize::try_from(self.exponent + places)
            .ok()
            .and_then(|at| self.digits.as_bytes().get(at));
        let step = if self.is_negative { -1 } else { 1 };
        Some((units + step * i128::from(next >= Some(&b'5')), is_cut))
    }
}
