//! Which bucket a time is in, and whether a bucket is in a range of nanoseconds.

use ontograph_ontology::Bucket;

use super::BUCKET;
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
