//! Reads dates and times from text, by a pattern and arithmetic. The server's own parsers guess the
//! order of day and month, take the year 0 for this year, and in older releases end at 1900 and 2299.

use ontograph_ontology::{DateFormat, DatePiece};

/// The years 1 to 9999, in days from 1970.
pub(super) const FIRST_DAY: i64 = -719_162;
pub(super) const LAST_DAY: i64 = 2_932_896;
pub(super) const SECONDS_PER_DAY: i64 = 86_400;
pub(super) const NANOS_PER_SECOND: i64 = 1_000_000_000;

const FRACTION: &str = "([0-9]{1,9})0*";
const ZONE: &str = "(?:Z|UTC|GMT|([+-][0-9]{2}(?::?[0-5][0-9])?))";
/// Each month's short name, and what may follow it.
const MONTHS: [(&str, &str); 12] = [
    ("jan", "uary"),
    ("feb", "ruary"),
    ("mar", "ch"),
    ("apr", "il"),
    ("may", ""),
    ("jun", "e"),
    ("jul", "y"),
    ("aug", "ust"),
    ("sep", "t|tember"),
    ("oct", "ober"),
    ("nov", "ember"),
    ("dec", "ember"),
];

/// A regular expression, and what each of its groups holds.
struct Pattern {
    text: String,
    groups: Vec<DatePiece>,
}

/// The nanoseconds since 1970 that `text` spells, as an `Int128` or NULL. It is read as ISO 8601
/// unless it has the shape of `format`.
pub(super) fn read(text: &str, format: Option<&DateFormat>) -> String {
    let (text, iso) = (trimmed(text), Pattern::iso());
    let fields = match format.map(Pattern::of) {
        Some(own) => format!(
            "if(match({text}, {}), {}, {})",
            own.literal(),
            own.fields(&text),
            iso.fields(&text)
        ),
        None => iso.fields(&text),
    };
    format!("arrayMap(_og_at -> {}, {fields})[1]", instant())
}

/// How many a date has in a format of nothing but numbers.
pub(super) fn digits(format: &DateFormat) -> usize {
    format.pieces.iter().map(|it| if *it == DatePiece::Year { 4 } else { 2 }).sum()
}

/// Whether it starts like `03/04/2026` or `26-03-04`.
pub(super) fn is_ambiguous(text: &str) -> String {
    let month = "(?:0?[1-9]|1[0-2])[-/.]";
    let shape =
        format!("^(?:{month}{month}[0-9]{{4}}|[0-9]{{1,2}}[-/.]{month}[0-9]{{2}})(?:[^0-9]|$)");
    format!("match({}, {})", trimmed(text), sql::text(shape))
}

fn trimmed(text: &str) -> String {
    format!("trimBoth(ifNull({text}, ''))")
}

impl Pattern {
    /// A calendar date, with the departures that databases and spreadsheets make from the standard.
    fn iso() -> Self {
        use DatePiece::*;
        let date = "([0-9]{4})(?:[-/.]([0-9]{1,2})[-/.]([0-9]{1,2})|([0-9]{2})([0-9]{2}))";
        let seconds = format!("(?::?([0-9]{{2}})(?:[.,]{FRACTION})?)?");
        let time = format!(r"([0-9]{{2}}|[0-9]\b)(?::?([0-9]{{2}}){seconds})?");
        Self {
            text: format!("{date}(?:[T ]{time} ?{ZONE}?)?"),
            groups: vec![Year, Month, Day, Month, Day, Hour, Minute, Second, Fraction, Zone],
        }
    }

    fn of(format: &DateFormat) -> Self {
        use DatePiece::*;
        let is_number = |piece: Option<&DatePiece>| {
            piece.is_some_and(|it| !matches!(it, Literal(_) | MonthName | Weekday | HalfDay | Zone))
        };
        let pieces = &format.pieces;
        let text = pieces.iter().enumerate().map(|(at, piece)| match piece {
            Literal(' ') => " +".to_owned(),
            Literal(character) => format!(r"\x{{{:X}}}", u32::from(*character)),
            Year => "([0-9]{4})".into(),
            MonthName => {
                format!("({})", MONTHS.map(|(short, rest)| format!("{short}(?:{rest})?")).join("|"))
            }
            Weekday => "(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*".into(),
            HalfDay => "([ap])m".into(),
            Fraction => FRACTION.into(),
            Zone => ZONE.into(),
            ShortYear => "([0-9]{2})".into(),
            // Beside another number, only its width says where it ends.
            _ if is_number(pieces[..at].last()) || is_number(pieces.get(at + 1)) => {
                "([0-9]{2})".into()
            }
            _ => "([0-9]{1,2})".into(),
        });
        let groups = pieces.iter().filter(|it| !matches!(it, Literal(_) | Weekday));
        Self { text: text.collect(), groups: groups.copied().collect() }
    }

    fn literal(&self) -> String {
        sql::text(format!("(?i)^{}$", self.text))
    }

    /// The text of a piece, which is empty where the date has none.
    fn piece(&self, piece: DatePiece) -> String {
        let groups = self.groups.iter().zip(1..).filter(|(it, _)| **it == piece);
        let groups = groups.map(|(_, at): (_, usize)| format!("_og_groups[{at}]"));
        groups.reduce(|all, next| format!("concat({all}, {next})")).unwrap_or("''".into())
    }

    /// A list of one tuple, which has the numbers of [`instant`]. Without a match its year is 0.
    fn fields(&self, text: &str) -> String {
        use DatePiece::*;
        let number = |piece| format!("toInt64OrZero({})", self.piece(piece));
        let has = |piece| self.groups.contains(&piece);
        let year = match has(ShortYear) {
            true => format!("toInt64(1969 + ({} + 31) % 100)", number(ShortYear)),
            false => number(Year),
        };
        let month = match has(MonthName) {
            true => {
                let names = sql::list(MONTHS.map(|(short, _)| sql::text(short)));
                format!("toInt64(indexOf([{names}], lower(left({}, 3))))", self.piece(MonthName))
            }
            false => number(Month),
        };
        let hour = match has(HalfDay) {
            true => format!(
                "toInt64(if({0} BETWEEN 1 AND 12, {0} % 12 + 12 * (lower({1}) = 'p'), 24))",
                number(HourOfHalfDay),
                self.piece(HalfDay)
            ),
            false => number(Hour),
        };
        // As in -0530, whose hundreds are hours.
        let zone =
            format!("toInt64OrZero(rightPad(replaceOne({}, ':', ''), 5, '0'))", self.piece(Zone));
        let nanos = format!("toInt64OrZero(rightPad({}, 9, '0'))", self.piece(Fraction));
        let values = [year, month, number(Day), hour, number(Minute), number(Second), nanos, zone];
        let (values, pattern) = (sql::list(values), self.literal());
        format!("arrayMap(_og_groups -> ({values}), [extractGroups({text}, {pattern})])")
    }
}

/// The calendar repeats after 400 years, and the server knows those from 1900.
fn alike(year: &str, month: &str, day: &str) -> String {
    format!("makeDate32(1900 + ({year} + 100) % 400, {month}, {day})")
}

pub(crate) fn days_since_1970(year: &str, month: &str, day: &str) -> String {
    format!("toInt32({}) + (intDiv({year} + 100, 400) - 5) * 146097", alike(year, month, day))
}

/// Of the tuple `_og_at`.
fn instant() -> String {
    let [year, month, day, hour, minute, second, nanos, zone] =
        [1, 2, 3, 4, 5, 6, 7, 8].map(|at| format!("_og_at.{at}"));
    let alike = alike(&year, &month, &day);
    let exists = format!(
        "{year} > 0 AND toMonth({alike}) * 100 + toDayOfMonth({alike}) = {month} * 100 + {day} \
         AND {hour} < 24 AND greatest({minute}, {second}) < 60 AND abs({zone}) < 2400"
    );
    let days = days_since_1970(&year, &month, &day);
    let minutes = format!("({hour} - intDiv({zone}, 100)) * 60 + {minute} - {zone} % 100");
    let seconds = format!("({days}) * {SECONDS_PER_DAY} + ({minutes}) * 60 + {second}");
    let (first, last) = (FIRST_DAY * SECONDS_PER_DAY, (LAST_DAY + 1) * SECONDS_PER_DAY - 1);
    format!(
        "arrayMap(_og_seconds -> if({exists} AND _og_seconds BETWEEN {first} AND {last}, \
         toInt128(_og_seconds) * {NANOS_PER_SECOND} + {nanos}, NULL), [{seconds}])[1]"
    )
}
