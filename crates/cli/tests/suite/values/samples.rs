//! Each of ClickHouse's types with its zero, least, greatest and awkward values, and what they mean.

/// What a value says, whatever type holds it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Meaning {
    Null,
    /// Its text has every digit.
    Number,
    Float(f64),
    /// An enum's number, an address's, or a boolean's.
    Stands(i64),
    /// Its text is that of a day, or of a time in UTC.
    Moment,
    Words,
    /// In a `Dynamic` or a `Variant`.
    LooseNumber,
    /// It has nothing but its text.
    Shape,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Sample {
    pub literal: String,
    pub text: String,
    pub meaning: Meaning,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Column {
    pub data_type: &'static str,
    /// The property types that it converts to, besides `string` and `enum`.
    pub converts_to: &'static str,
    pub samples: Vec<Sample>,
}

const ANY: &str = "int64 float64 decimal boolean date timestamp uuid";
const INTEGER: &str = "int64 float64 decimal boolean date timestamp";
const FRACTION: &str = "int64 float64 decimal boolean timestamp";
const MOMENT: &str = "date timestamp";
const UUID: &str = "0a000000-0000-4000-8000-00000000000b";

const WORDS: &[&str] = &[
    "",
    " ",
    "0",
    "-",
    "+",
    ".",
    " 42 ",
    "-0007",
    "+7.00",
    "7.5",
    "1,234",
    "1e3",
    "1.7091",
    "1e999",
    "1e-999",
    "-Infinity",
    "NaN",
    "0x10",
    "9223372036854775807",
    "-9223372036854775808",
    "9223372036854775808",
    "9007199254740993",
    "0.0000000001",
    "0.00000000001",
    "9999999999999999999999999999.9999999999",
    "10000000000000000000000000000",
    "231584178474632390847141970017375815706539969331281128078915168015826259279877",
    "Yes",
    "f",
    "2",
    "2026-03-04",
    "20260304",
    "2026/3/4 9:05",
    "2026-03-04T00:30:00.25+02:00",
    "20260304T233000-0130",
    "2026-03-04 10:00:00.123456789 UTC",
    "1969-12-31 23:59:59.5",
    "0001-01-01",
    "0001-01-01T00:00:00+01:00",
    "9999-12-31 23:59:59.999999",
    "2400-02-29",
    "1900-02-29",
    "2026-02-30",
    "2026-13-01",
    "2026-03-04 24:00:00",
    "0000-00-00 00:00:00",
    "0000-11-30",
    "10:30",
    "03/25/2026",
    "4 March 2026",
    "1767322800",
    "0A000000-0000-4000-8000-00000000000B",
    "{0a00000000004000800000000000000b}",
    "zzzzzzzz-0000-4000-8000-00000000000b",
    "zoë's \\ \"x\"\n",
];

fn quoted(text: &str) -> String {
    sql::text(text)
}

fn sample(literal: &str, text: &str, meaning: Meaning) -> Sample {
    Sample { literal: literal.into(), text: text.into(), meaning }
}

/// Values that are written as they read.
fn spelled(texts: &[&str], meaning: Meaning) -> Vec<Sample> {
    texts.iter().map(|it| sample(&quoted(it), it, meaning)).collect()
}

/// Each is a time in UTC, and what a type of this precision shows of it.
fn times(texts: &[&str], precision: u8) -> Vec<Sample> {
    let literal = |it: &str| format!("toDateTime64('{it}', {precision}, 'UTC')");
    texts.iter().map(|it| sample(&literal(it), it, Meaning::Moment)).collect()
}

fn floats(values: &[(&str, f64)]) -> Vec<Sample> {
    // By their bits, since older servers parse some floats wrongly.
    let literal = |value: f64| format!("reinterpretAsFloat64(toUInt64({}))", value.to_bits());
    values.iter().map(|(text, it)| sample(&literal(*it), text, Meaning::Float(*it))).collect()
}

fn loose() -> Vec<Sample> {
    use Meaning::*;
    vec![
        sample("NULL", "", Null),
        sample("toInt64(0)", "0", LooseNumber),
        sample("toInt64(250)", "250", LooseNumber),
        sample("toInt64(-9223372036854775808)", "-9223372036854775808", LooseNumber),
        sample("''", "", Words),
        sample("'heavy'", "heavy", Words),
        sample(
            "CAST(toDateTime(1793514600), 'DateTime(\\'America/Chicago\\')')",
            "2026-11-01 06:30:00",
            Words,
        ),
        sample("[toInt64(1), 2]", "[1,2]", Words),
    ]
}

pub fn columns() -> Vec<Column> {
    use Meaning::*;
    let column = |data_type, converts_to, samples| Column { data_type, converts_to, samples };
    let numbers = |data_type, converts_to, texts: &str| {
        column(data_type, converts_to, spelled(&texts.split(' ').collect::<Vec<_>>(), Number))
    };
    let shape = |data_type, values: &[(&str, &str)]| {
        column(data_type, "", values.iter().map(|(it, text)| sample(it, text, Shape)).collect())
    };
    let stand = |values: &[(&str, i64)]| -> Vec<_> {
        values.iter().map(|(text, number)| sample(&quoted(text), text, Stands(*number))).collect()
    };
    let (nan, infinity) = (f64::NAN, f64::INFINITY);
    let more_loose = [
        sample("'7'", "7", Words),
        sample("toFloat64(1.5)", "1.5", LooseNumber),
        sample("toUInt64(18446744073709551615)", "18446744073709551615", LooseNumber),
        sample("true", "true", Words),
        sample("toDate('2026-03-04')", "2026-03-04", Words),
        sample("toDateTime64(1.5, 3, 'Asia/Tokyo')", "1970-01-01 00:00:01.500", Words),
        sample("toDateTime64(1.5, 9)", "1970-01-01 00:00:01.500000000", Words),
        sample(&format!("toUUID('{UUID}')"), UUID, Words),
        sample("map('a', 1)", "{'a':1}", Words),
    ];
    let clock_change = "[toDateTime(1793514600), toDateTime(1793518200)]";
    vec![
        numbers("Int8", INTEGER, "0 -128 127 1"),
        numbers("Int16", INTEGER, "0 -32768 32767"),
        numbers("Int32", INTEGER, "0 -2147483648 2147483647 -719162 -719163 2932896 2932897"),
        numbers(
            "Int64",
            INTEGER,
            "0 -9223372036854775808 9223372036854775807 9007199254740993 253402300799 253402300800 -62135596800 -62135596801",
        ),
        numbers("UInt8", INTEGER, "0 255 1"),
        numbers("UInt16", INTEGER, "0 65535"),
        numbers("UInt32", INTEGER, "0 4294967295"),
        numbers("UInt64", INTEGER, "0 1 18446744073709551615 9223372036854775808"),
        numbers(
            "Int128",
            INTEGER,
            "0 1 -170141183460469231731687303715884105728 170141183460469231731687303715884105727 -9223372036854775808 18446744073709551617",
        ),
        numbers(
            "UInt128",
            INTEGER,
            "0 340282366920938463463374607431768211455 9223372036854775808 5",
        ),
        numbers(
            "Int256",
            INTEGER,
            "0 -5 -57896044618658097711785492504343953926634992332820282019728792003956564819968 57896044618658097711785492504343953926634992332820282019728792003956564819967",
        ),
        numbers(
            "UInt256",
            INTEGER,
            "0 5 115792089237316195423570985008687907853269984665640564039457584007913129639935",
        ),
        numbers("Decimal(9, 2)", FRACTION, "0 -9999999.99 9999999.99 0.01 7 19.9"),
        numbers(
            "Decimal(18, 7)",
            FRACTION,
            "0 -99999999999.9999999 99999999999.9999999 1767322800.123456 1.0000001",
        ),
        numbers(
            "Decimal(38, 0)",
            FRACTION,
            "0 -99999999999999999999999999999999999999 99999999999999999999999999999999999999 9223372036854775807 9223372036854775808",
        ),
        numbers(
            "Decimal(38, 18)",
            "int64 float64 boolean timestamp",
            "0 0.000000000000000123 -99999999999999999999.999999999999999999 99999999999999999999.999999999999999999",
        ),
        numbers(
            "Decimal(76, 10)",
            FRACTION,
            "0 0.1 -999999999999999999999999999999999999999999999999999999999999999999.9999999999 999999999999999999999999999999999999999999999999999999999999999999.9999999999 9999999999999999999999999999.9999999999",
        ),
        column(
            "Float32",
            FRACTION,
            floats(&[
                ("0", 0.),
                ("0.5", 0.5),
                ("-3.4028235e38", f32::MIN.into()),
                ("3.4028235e38", f32::MAX.into()),
                ("nan", nan),
            ]),
        ),
        column("BFloat16", FRACTION, floats(&[("0", 0.), ("-1.5", -1.5), ("inf", infinity)])),
        column(
            "Float64",
            FRACTION,
            floats(&[
                ("0", 0.),
                ("-0", -0.),
                ("-1.7976931348623157e308", f64::MIN),
                ("1.7976931348623157e308", f64::MAX),
                ("5e-324", 5e-324),
                ("0.1", 0.1),
                ("-1.1", -1.1),
                ("0.30000000000000004", 0.1 + 0.2),
                ("9223372036854776000", 2_f64.powi(63)),
                ("-9223372036854776000", -(2_f64.powi(63))),
                ("1767322800.25", 1_767_322_800.25),
                ("nan", nan),
                ("inf", infinity),
                ("-inf", -infinity),
            ]),
        ),
        column("Bool", "int64 float64 decimal boolean", stand(&[("false", 0), ("true", 1)])),
        column("String", ANY, spelled(WORDS, Words)),
        column(
            "FixedString(12)",
            ANY,
            spelled(&["", "7", "ab", "123456789012", "2026-03-04"], Words),
        ),
        column(
            "Enum8('low' = -128, '' = 0, 'yes' = 5, 'it\\'s = 2' = 127)",
            ANY,
            stand(&[("low", -128), ("", 0), ("yes", 5), ("it's = 2", 127)]),
        ),
        column("Enum16('2' = 1, '20260304' = 32767)", ANY, spelled(&["2", "20260304"], Words)),
        column(
            "UUID",
            "uuid",
            spelled(
                &[
                    "00000000-0000-0000-0000-000000000000",
                    "ffffffff-ffff-ffff-ffff-ffffffffffff",
                    UUID,
                ],
                Words,
            ),
        ),
        column("IPv4", "int64", stand(&[("0.0.0.0", 0), ("255.255.255.255", u32::MAX.into())])),
        column(
            "IPv6",
            "",
            spelled(&["::", "ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff", "::ffff:192.0.2.1"], Shape),
        ),
        column("Date", MOMENT, spelled(&["1970-01-01", "2149-06-06", "2026-11-01"], Moment)),
        column("Date32", MOMENT, spelled(&["1970-01-01", "1900-01-01", "2299-12-31"], Moment)),
        column(
            "DateTime",
            MOMENT,
            times(
                &[
                    "1970-01-01 00:00:00",
                    "2106-02-07 06:28:15",
                    "2026-11-01 06:30:00",
                    "2026-11-01 07:30:00",
                ],
                0,
            ),
        ),
        column(
            "DateTime('Asia/Tokyo')",
            MOMENT,
            times(&["1970-01-01 00:00:00", "2026-01-01 18:00:00"], 0),
        ),
        column(
            "DateTime64(3)",
            MOMENT,
            times(
                &[
                    "1970-01-01 00:00:00.000",
                    "1900-01-01 00:00:00.000",
                    "2299-12-31 23:59:59.999",
                    "1969-12-31 23:59:59.999",
                ],
                3,
            ),
        ),
        column(
            "DateTime64(6, 'Asia/Tokyo')",
            MOMENT,
            times(&["1970-01-01 00:00:00.000000", "2026-01-01 23:59:59.999999"], 6),
        ),
        column(
            "DateTime64(9)",
            MOMENT,
            times(
                &[
                    "1970-01-01 00:00:00.000000000",
                    "1900-01-01 00:00:00.000000000",
                    "2262-04-11 23:47:15.854775807",
                    "1969-12-31 23:59:59.999999999",
                ],
                9,
            ),
        ),
        column("Variant(Array(Int64), DateTime('America/Chicago'), Int64, String)", ANY, loose()),
        column("Dynamic", ANY, loose().into_iter().chain(more_loose).collect()),
        shape(
            "JSON",
            &[
                ("'{}'", "{}"),
                ("'{\"a\":{\"b\":1.5},\"c\":\"x\"}'", "{\"a\":{\"b\":1.5},\"c\":\"x\"}"),
            ],
        ),
        shape(
            "Map(String, DateTime)",
            &[("map()", "{}"), ("map('a', toDateTime(0))", "{'a':'1970-01-01 00:00:00'}")],
        ),
        shape(
            "Tuple(a Nullable(Int8), b DateTime64(1, 'Asia/Tokyo'))",
            &[("(NULL, toDateTime64(0.5, 1))", "(NULL,'1970-01-01 00:00:00.5')")],
        ),
        shape(
            "Array(DateTime('America/Chicago'))",
            &[("[]", "[]"), (clock_change, "['2026-11-01 06:30:00','2026-11-01 07:30:00']")],
        ),
        shape("Point", &[("(0, 0)", "(0,0)"), ("(-1.5, 2)", "(-1.5,2)")]),
    ]
}

impl Column {
    fn family(&self) -> &str {
        self.data_type.split('(').next().unwrap_or_default()
    }

    pub fn can_be_nullable(&self) -> bool {
        !["Variant", "Dynamic", "Map", "Tuple", "Array", "Point"].contains(&self.family())
    }

    pub fn can_be_low_in_cardinality(&self) -> bool {
        let refused = ["Decimal", "Enum8", "Enum16", "DateTime64", "JSON", "BFloat16"];
        self.can_be_nullable() && !refused.contains(&self.family())
    }

    /// SQL for one of its samples.
    pub fn value(&self, sample: &Sample) -> String {
        format!("CAST({}, {})", sample.literal, quoted(self.data_type))
    }
}
