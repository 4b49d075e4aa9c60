//! What a column's values have in common, and so its type in a new table.
//!
//! A column is text unless another type keeps every value.

use super::brackets::{inside, split};
use super::float::Width;
use super::kind::{NANOSECOND_DAYS, WIDEST_DAYS};
use super::number::{Number, not_finite};
use super::{Choice, Evidence, Readings, means_missing};
use crate::cell::Cell;
use crate::error::excerpt;

const DECIMAL_DIGITS: usize = 38;
const DEEPEST_ARRAY: usize = 8;

#[derive(Default)]
pub struct Profile {
    pub decimal: Evidence,
    pub date_order: Evidence,
    /// The line of the first value.
    pub first_line: Option<u64>,
    counts: Counts,
    /// The first value that is neither a number nor a date, with its line.
    first_text: Option<(u64, String)>,
    has_unquoted: bool,
    has_quoted_number: bool,
    /// `1,2` may be a list.
    has_comma: bool,
    has_fraction: bool,
    has_not_finite: bool,
    /// A `Float64` would change a digit of some number.
    outgrows_float: bool,
    /// Read with a decimal point, and with a decimal comma.
    places: [Places; 2],
    /// The least and the greatest integer.
    range: (i128, i128),
    largest_whole: u64,
    has_time: bool,
    /// The most digits after the second.
    precision: usize,
    has_far_day: bool,
    elements: Option<Box<Profile>>,
}

/// The most digits before the decimal mark, and after it.
#[derive(Default, Clone, Copy)]
struct Places {
    whole: usize,
    fraction: usize,
}

#[derive(Default)]
struct Counts {
    all: u64,
    /// Words such as `n/a`.
    missing: u64,
    booleans: u64,
    numbers: u64,
    moments: u64,
    arrays: u64,
}

/// What the file as a whole says about how to read a column.
#[derive(Clone, Copy)]
pub struct Context {
    /// Some values have no quotes, so those that have them are meant as text.
    pub quotes_mean_text: bool,
    /// `1,2` may be a list, so a comma alone does not make a value a number.
    pub doubts_commas: bool,
}

impl Profile {
    pub fn has_comma(&self) -> bool {
        self.has_comma
    }

    pub fn has_unquoted(&self) -> bool {
        self.has_unquoted
    }

    pub fn add(&mut self, cell: &Cell, line: u64, delimiter: Option<char>) {
        self.add_at_depth(cell, line, delimiter, 0);
    }

    fn add_at_depth(&mut self, cell: &Cell, line: u64, delimiter: Option<char>, depth: usize) {
        if cell.is_blank() {
            return;
        }
        let text = cell.text().trim();
        // A value that holds the delimiter must be quoted, so its quotes do not mark it as text.
        let is_quoted =
            matches!(cell, Cell::Quoted(_)) && !delimiter.is_some_and(|d| text.contains(d));
        self.first_line.get_or_insert(line);
        self.counts.all += 1;
        self.has_unquoted |= !matches!(cell, Cell::Quoted(_));

        if means_missing(text) {
            self.counts.missing += 1;
        } else if text.eq_ignore_ascii_case("true") || text.eq_ignore_ascii_case("false") {
            self.counts.booleans += 1;
            self.has_quoted_number |= is_quoted;
        } else if self.add_moment(text) {
            self.counts.moments += 1;
        } else if self.add_number(text, matches!(cell, Cell::Json(_))) {
            self.counts.numbers += 1;
            self.has_quoted_number |= is_quoted;
        } else if let Cell::Json(json) = cell
            && depth < DEEPEST_ARRAY
            && json.starts_with('[')
            && let Some(elements) = inside(json)
        {
            self.counts.arrays += 1;
            let profile = self.elements.get_or_insert_default();
            for element in split(elements, b',').filter_map(|json| Cell::from_json(json).ok()) {
                profile.add_at_depth(&element, line, None, depth + 1);
            }
        } else {
            self.first_text.get_or_insert_with(|| (line, excerpt(text)));
        }
    }

    fn add_moment(&mut self, text: &str) -> bool {
        let readings = Readings::of_moment(text);
        self.date_order.add(&readings);
        let Some(moment) = readings.any() else { return false };
        self.has_time |= moment.time.is_some();
        self.precision = self.precision.max(moment.fraction().len());
        let days = [moment.day, moment.utc_day()];
        self.has_far_day |= !days.iter().all(|day| NANOSECOND_DAYS.contains(day));
        days.iter().all(|day| WIDEST_DAYS.contains(day))
    }

    fn add_number(&mut self, text: &str, is_json: bool) -> bool {
        if not_finite(text).is_some() {
            (self.has_fraction, self.has_not_finite) = (true, true);
            return true;
        }
        let readings = Readings::of_number(text);
        if !is_json {
            self.decimal.add(&readings);
        }
        let Some(number) = readings.any() else { return false };
        self.largest_whole = self.largest_whole.max(number.whole.parse().unwrap_or(0));
        self.has_comma |= text.contains(',');
        let is_plain = !text.contains(['.', 'e', 'E']) && !matches!(readings, Readings::Both(..));
        if is_plain && !self.decimal.has(Choice::Second) && number.fraction.is_empty() {
            let integer = number.integer().unwrap_or(i128::MAX);
            self.range = (self.range.0.min(integer), self.range.1.max(integer));
        } else {
            self.has_fraction = true;
        }
        self.outgrows_float = self.outgrows_float || !Width::Double.prints(number);
        let under_comma = match &readings {
            Readings::Both(_, second) => second,
            _ => number,
        };
        self.places = [self.places[0].max(number.into()), self.places[1].max(under_comma.into())];
        is_json || !is_code(text)
    }

    /// The type that keeps every digit of the numbers, if there is one.
    fn number_type(&self) -> Option<String> {
        if !self.has_fraction {
            return match self.range {
                (least, greatest) if least >= i64::MIN.into() && greatest <= i64::MAX.into() => {
                    Some("Int64".into())
                }
                (0, greatest) if greatest <= u64::MAX.into() => Some("UInt64".into()),
                _ => None,
            };
        }
        if !self.outgrows_float {
            return Some("Float64".into());
        }
        let [point, comma] = self.places;
        let Places { whole, fraction } = match self.decimal.verdict(Evidence::default()) {
            Some(Choice::First) => point,
            Some(Choice::Second) => comma,
            None => point.max(comma),
        };
        (whole + fraction <= DECIMAL_DIGITS && !self.has_not_finite)
            .then(|| format!("Decimal({DECIMAL_DIGITS}, {fraction})"))
    }

    fn is_numeric(&self, context: Context) -> bool {
        let Counts { all, missing, numbers, .. } = self.counts;
        let is_doubtful =
            self.has_comma && context.doubts_commas && !self.decimal.has(Choice::First);
        numbers > 0
            && numbers + missing == all
            && self.number_type().is_some()
            && !(is_doubtful || self.decimal.is_mixed() || self.is_quoted_text(context))
    }

    /// Whether these could be days since 1900, up to the year 2100.
    pub fn may_be_serial_dates(&self, context: Context) -> bool {
        self.is_numeric(context) && (20_000..73_000).contains(&self.largest_whole)
    }

    fn is_quoted_text(&self, context: Context) -> bool {
        self.has_quoted_number && context.quotes_mean_text
    }

    /// Nullable, since the next file for the table may have gaps where this one has none.
    pub fn type_name(&self, context: Context) -> String {
        let Counts { all, missing, booleans, moments, arrays, .. } = self.counts;
        let is_all = |count| count > 0 && count + missing == all;
        let name = if let Some(elements) = self.elements.as_ref().filter(|_| arrays == all) {
            return format!("Array({})", elements.type_name(context));
        } else if is_all(booleans) && !self.is_quoted_text(context) {
            "Bool"
        } else if is_all(moments) {
            match self.precision {
                _ if !self.has_time => "Date32",
                0..=6 => "DateTime64(6, 'UTC')",
                7..=9 if !self.has_far_day => "DateTime64(9, 'UTC')",
                _ => "String",
            }
        } else if let Some(name) = self.number_type().filter(|_| self.is_numeric(context)) {
            return format!("Nullable({name})");
        } else {
            "String"
        };
        format!("Nullable({name})")
    }

    /// Why a column that is mostly numbers or dates is text all the same.
    pub fn why_text(&self, context: Context) -> Option<String> {
        let Counts { all, numbers, moments, .. } = self.counts;
        if all == 0 {
            return Some("it has no value".into());
        }
        let is_mostly = |count| count * 2 > all;
        let is_expected = is_mostly(moments) || is_mostly(numbers) && !self.is_quoted_text(context);
        if !is_expected || self.type_name(context) != "Nullable(String)" {
            return None;
        }
        Some(match &self.first_text {
            Some((line, value)) => format!("line {line} has {value}"),
            None if self.has_comma && context.doubts_commas => {
                "its commas may separate a list; --decimal point or --decimal comma makes it numbers".into()
            }
            None => "no other type keeps all of its values".into(),
        })
    }
}

impl Places {
    fn max(self, other: Self) -> Self {
        Self { whole: self.whole.max(other.whole), fraction: self.fraction.max(other.fraction) }
    }
}

impl From<&Number> for Places {
    fn from(number: &Number) -> Self {
        Self { whole: number.whole.len(), fraction: number.fraction.len() }
    }
}

/// Whether it looks like a postal code, a telephone number or a hash, which must stay text.
fn is_code(text: &str) -> bool {
    let has_leading_zero =
        matches!(text.trim_start_matches('-').as_bytes(), [b'0', b'0'..=b'9', ..]);
    let is_hexadecimal = text.contains(['e', 'E']) && text.bytes().all(|b| b.is_ascii_hexdigit());
    let is_spaced = text.contains(' ') && !text.contains([',', '.']);
    has_leading_zero || is_hexadecimal || is_spaced || text.starts_with('+')
}
