//! Which bucket a time is in, and whether a bucket is in a range of nanoseconds.

use ontograph_ontology::Bucket;

use super::BUCKET;
use crate::lake::Class;
use crate::schema::rollup::BUCKET_TYPE;

const HOUR: i64 = 3_600_000_000;
const DAY: i64 = 24 * HOUR;
/// 1970 began on a Thursday.
const FIRST_MONDAY: i64 = 4 * DAY;

/// By arithmetic, since `toStartOfWeek` and its like wrap around outside 1970 to 2106.
pub(crate) fn start_of(time: &str, bucket: Bucket) -> String {
    let time = format!("toDateTime64(assumeNotNull({time}), 6, 'UTC')");
    let micros = format!("toUnixTimestamp64Micro({time})");
    // With an unsigned divisor, a negative number would be read as a huge one.
    let since = |origin: i64, length: i64| {
        format!("positiveModulo({micros} - {origin}, toInt64({length}))")
    };
    let elapsed = match bucket {
        Bucket::Hour => since(0, HOUR),
        Bucket::Day => since(0, DAY),
        Bucket::Week => since(FIRST_MONDAY, 7 * DAY),
        Bucket::Month => format!("{} + (toDayOfMonth({time}) - 1) * {DAY}", since(0, DAY)),
    };
    format!(
        "CAST(fromUnixTimestamp64Micro(toInt64({micros} - ({elapsed})), 'UTC'), {})",
        sql::text(BUCKET_TYPE)
    )
}

/// The first and the last nanosecond of a row's bucket.
pub(crate) fn span(bucket: Bucket) -> [String; 2] {
    let nanos = |time: &str| format!("toInt128(toUnixTimestamp64Milli({time})) * 1000000");
    let next = format!("{BUCKET} + INTERVAL 1 {}", bucket.as_str().to_uppercase());
    [nanos(BUCKET), format!("{} - 1", nanos(&next))]
}

/// Whether all of a row's bucket is in the range.
pub(crate) fn is_inside(bucket: Bucket, (from, to): (i128, i128)) -> Vec<String> {
    let [first, last] = span(bucket);
    let tests = [
        (from > i128::MIN).then(|| format!("{first} >= {}", sql::int128(from))),
        (to < i128::MAX).then(|| format!("{last} <= {}", sql::int128(to))),
    ];
    tests.into_iter().flatten().collect()
}

/// A condition that holds for each `time` in one of the ranges, and that an index of `time` can serve.
/// It may hold for others too.
pub(crate) fn may_be_within(time: &str, class: &Class, ranges: &[(i128, i128)]) -> String {
    // Every type of time can be compared with those from 1971 to 2100.
    const SAFE: (i128, i128) = (31_536_000, 4_102_444_800);
    // The server compares a date as its own time zone's midnight.
    let margin = if *class == Class::Date { 86_400 } else { 0 };
    let at = |seconds: i128| format!("toDateTime({}, 'UTC')", seconds.clamp(SAFE.0, SAFE.1));
    let tests = ranges.iter().map(|(first, last)| {
        let [from, to] = [first, last].map(|nanos| nanos.div_euclid(1_000_000_000));
        let (from, before) = (from - margin, to + 1 + margin);
        let from = (from >= SAFE.0).then(|| format!("{time} >= {}", at(from)));
        let before = (before <= SAFE.1).then(|| format!("{time} < {}", at(before)));
        from.into_iter()
            .chain(before)
            .reduce(|a, b| format!("{a} AND {b}"))
            .unwrap_or("true".into())
    });
    format!("({})", tests.reduce(|all, next| format!("{all} OR {next}")).unwrap_or("false".into()))
}

/// Whether any of a row's bucket is in one of the ranges.
pub(crate) fn overlaps(bucket: Bucket, ranges: &[(i128, i128)]) -> String {
    let [first, last] = span(bucket);
    let ends = |end: fn(&(i128, i128)) -> i128| sql::list(ranges.iter().map(end).map(sql::int128));
    match ranges {
        [] => "false".into(),
        [(i128::MIN, i128::MAX)] => "true".into(),
        _ => format!(
            "arrayExists((_og_from, _og_to) -> {first} <= _og_to AND {last} >= _og_from, [{}], [{}])",
            ends(|range| range.0),
            ends(|range| range.1),
        ),
    }
}
