//! Days and times, in UTC. Older servers can store any year, but their calendar functions turn one
//! outside 1900 to 2299 into the nearest day within. So these count instead.

const MICROS_PER_DAY: i64 = 86_400_000_000;
/// The calendar repeats after 400 years.
const MICROS_PER_CYCLE: i64 = 146_097 * MICROS_PER_DAY;
/// 1900-01-01 and 2300-01-01, in days from 1970.
const EDGES: [i64; 2] = [-25_567, 120_530];
/// Four digits alone, or at the start of `YYYYMMDD` or `YYYYMMDDhhmmss`.
const YEAR: &str = "'(?:^|[^0-9])([0-9]{4})(?:[0-9]{4}|[0-9]{10})?(?:[^0-9]|$)'";

/// The `Date32` of a `DateTime64`.
pub(super) fn day_of(time: &str) -> String {
    // Division rounds towards zero, so it starts from a day before every year.
    let (micros, start) = (format!("toUnixTimestamp64Micro({time})"), 1_000_000);
    let days = format!("intDiv({micros} + {}, {MICROS_PER_DAY}) - {start}", start * MICROS_PER_DAY);
    format!("(toDate32('1970-01-01') + toInt32({days}))")
}

/// The midnight that begins a date.
pub(super) fn start_of(date: &str) -> String {
    format!(
        "fromUnixTimestamp64Micro(toInt64(toInt32(toDate32({date}))) * {MICROS_PER_DAY}, 'UTC')"
    )
}

/// The time that some text spells, or NULL. One that the server may have moved to an edge is read
/// again with a year that has the same calendar.
pub(super) fn parse(value: &str) -> String {
    let micros = |text: &str| {
        format!("toUnixTimestamp64Micro(parseDateTime64BestEffortOrNull({text}, 6, 'UTC'))")
    };
    let text = format!("ifNull(toString({value}), '')");
    // Text without a year, such as `10:30`, would be given that of the run.
    let plain = micros(&format!("if(match({text}, '[0-9]{{4}}'), {text}, '')"));
    let is_at_edge =
        EDGES.map(|day| format!("abs(intDiv({plain}, {MICROS_PER_DAY}) - ({day})) < 3"));
    let written = format!("extract({text}, {YEAR})");
    let since = format!("(toInt64OrZero({written}) + 100)");
    let again = micros(&format!("replaceOne({text}, {written}, toString(1900 + {since} % 400))"));
    format!(
        "fromUnixTimestamp64Micro(if(({}) AND {written} != '', \
         {again} + (intDiv({since}, 400) - 5) * {MICROS_PER_CYCLE}, {plain}), 'UTC')",
        is_at_edge.join(" OR "),
    )
}
