//! `ontograph load`: a value arrives with every digit, or its file is refused.

use serde_json::json;

use crate::load::{parquet, rows, types, with_tables};
use crate::support::{Sandbox, assert_mentions};

const INT256_MIN: &str =
    "-57896044618658097711785492504343953926634992332820282019728792003956564819968";
const NINES: &str = "0.99999999999999999999999999999999999999";

/// A table's columns, named by their position.
fn columns<'a>(types: impl Iterator<Item = &'a str>) -> String {
    types.enumerate().map(|(at, name)| format!("c{at} {name}")).collect::<Vec<_>>().join(", ")
}

fn header(width: usize) -> String {
    (0..width).map(|at| format!("c{at}")).collect::<Vec<_>>().join(";")
}

fn object<'a>(values: impl Iterator<Item = &'a str>) -> String {
    let members: Vec<_> = values.enumerate().map(|(at, it)| format!("\"c{at}\": {it}")).collect();
    format!("{{{}}}\n", members.join(", "))
}

fn printed(sandbox: &Sandbox, table: &str) -> Vec<Vec<String>> {
    let query = format!("SELECT * APPLY (it -> ifNull(toString(it), 'NULL')) FROM lake.{table}");
    serde_json::from_value(rows(sandbox, &query)).unwrap()
}

#[test]
fn a_new_column_has_a_type_that_keeps_every_digit() {
    // Each value is written as ClickHouse prints it, and stands above the second one.
    let cases = [
        ("0.30000000000000004", "1.14", "Float64"),
        ("1.7976931348623157e308", "1e-7", "Float64"),
        ("99999999999999.99", "12.25", "Decimal(38, 2)"),
        ("-90071992547409.93", "0.0625", "Decimal(38, 4)"),
        ("9007199254740993", "0.5", "Decimal(38, 1)"),
        ("0.10000000000000001", "7", "Decimal(38, 17)"),
        (NINES, "0", "Decimal(38, 38)"),
        (NINES, "1", "String"),
        ("1e-400", "1.5", "String"),
        ("1e400", "1.5", "String"),
        ("18446744073709551616", "1", "String"),
        ("18446744073709551615", "-1", "String"),
        (INT256_MIN, "1", "String"),
    ];
    let sandbox = Sandbox::new();
    let expected = [cases.map(|case| case.0), cases.map(|case| case.1)];
    let [first, second] = expected.map(|row| row.join(";"));
    sandbox.write("from_csv.csv", format!("{}\n{first}\n{second}\n", header(cases.len())));
    sandbox.write("from_json.jsonl", expected.map(|row| object(row.into_iter())).concat());
    let lists = cases.map(|(first, second, _)| format!("[{first}, {second}]"));
    sandbox.write("lists.jsonl", object(lists.iter().map(String::as_str)));
    sandbox.run(&["load", "."]).success();

    for table in ["from_csv", "from_json"] {
        assert_eq!(types(&sandbox, table), cases.map(|case| format!("Nullable({})", case.2)));
        assert_eq!(printed(&sandbox, table), expected);
    }
    let query = "SELECT * APPLY (list -> arrayMap(it -> toString(it), list)) FROM lake.lists";
    assert_eq!(rows(&sandbox, query), json!([cases.map(|case| [case.0, case.1])]));
}

#[test]
fn other_spellings_and_times_keep_their_digits_in_a_new_column() {
    let cases = [
        ("99.999.999.999.999,99", "99999999999999.99", "Decimal(38, 2)"),
        ("9.007.199.254.740.993", "9007199254740993", "Decimal(38, 0)"),
        ("9.007199254740993E+15", "9007199254740993", "Decimal(38, 0)"),
        ("-0.0", "-0", "Float64"),
        ("2024-01-31 10:00:00.123456789", "", "DateTime64(9, 'UTC')"),
        ("2024-01-31 10:00:00.1234567891", "", "String"),
        ("2290-01-31 10:00:00.1234567", "", "String"),
        ("9999-12-31", "", "String"),
    ];
    let sandbox = Sandbox::new();
    let row = cases.map(|case| case.0).join(";");
    sandbox.write("t.csv", format!("{}\n{row}\n", header(cases.len())));
    sandbox.run(&["load", "t.csv"]).success();
    assert_eq!(types(&sandbox, "t"), cases.map(|case| format!("Nullable({})", case.2)));
    let expected = cases.map(|(given, other, _)| if other.is_empty() { given } else { other });
    assert_eq!(printed(&sandbox, "t"), [expected]);
}

#[test]
fn a_column_takes_what_it_can_hold() {
    // The type, the value in CSV and in JSON, and how it prints.
    let cases = [
        ("Float32", "0.1", "0.100000001", "0.1"),
        ("Float32", "16777216", "1.6777216e7", "16777216"),
        ("Float64", "0.10000000000000001", "1.000000000000000056e-01", "0.1"),
        ("Int256", INT256_MIN, INT256_MIN, INT256_MIN),
        ("UInt128", "1e20", "100000000000000000000.0", "100000000000000000000"),
        ("Decimal(38, 38)", NINES, NINES, NINES),
        (
            "DateTime64(1, 'UTC')",
            "2024-01-31 10:00:00.500",
            "1706695200500",
            "2024-01-31 10:00:00.5",
        ),
        ("Array(Int64)", "[1.0, 2e3]", "[1.0, \"2e3\"]", "[1,2000]"),
        (
            "Array(Array(Nullable(Float64)))",
            "[[1.14, NULL], []]",
            "[[1.14,null],[]]",
            "[[1.14,NULL],[]]",
        ),
        ("Array(Date)", "['31 Jan 2024']", "[\"31.01.2024\"]", "['2024-01-31']"),
        ("JSON", r#"{"a": "\"1e999"}"#, r#"{"a": "\"1e999"}"#, r#"{"a":"\"1e999"}"#),
        ("Array(Bool)", "[true]", "[\"yes\"]", "[true]"),
        ("Map(String, UInt8)", r"{'a:,\'': 255}", r#"{"a:,'": 255}"#, r"{'a:,\'':255}"),
        ("Map(Int8, Float32)", "{-1: 0.5}", "{\"-1\": 0.5}", "{-1:0.5}"),
        (
            "Array(Tuple(a Int8, `b c` String))",
            "[(1, 'x]')]",
            r#"[{"b c": "x]", "a": 1}]"#,
            "[(1,'x]')]",
        ),
    ];
    let columns = columns(cases.iter().map(|case| case.0));
    let sandbox = with_tables(&format!("CREATE TABLE t ({columns}) ENGINE Memory"));
    let row = cases.map(|case| case.1).join(";");
    sandbox.write("t.csv", format!("{}\n{row}\n", header(cases.len())));
    sandbox.write("t.jsonl", object(cases.iter().map(|case| case.2)));
    sandbox.run(&["load", "t.csv", "t.jsonl"]).success();
    assert_eq!(printed(&sandbox, "t"), [cases.map(|case| case.3); 2]);
}

#[test]
fn a_column_refuses_what_it_would_change() {
    // The type, the value in JSON, and what it becomes with `--allow-rounding`.
    let cases = [
        ("Float32", "16777217", Some("16777216")),
        ("Float64", "99999999999999.99", Some("99999999999999.98")),
        ("Float64", "1e-400", Some("0")),
        ("BFloat16", "0.1", Some("0.099609375")),
        ("DateTime('UTC')", "\"2024-01-31 10:00:00.9\"", Some("2024-01-31 10:00:00")),
        ("DateTime64(1, 'UTC')", "1706695200199", Some("2024-01-31 10:00:00.1")),
        ("Array(Float32)", "[1, 16777217]", Some("[1,16777216]")),
        ("JSON", r#"{"a": 99999999999999.99}"#, Some(r#"{"a":99999999999999.98}"#)),
        ("Float32", "1e39", None),
        ("DateTime('UTC')", "\"1970-01-01 00:30:00+01:00\"", None),
        ("Int128", "170141183460469231731687303715884105728", None),
        ("UInt256", "-1", None),
        ("SimpleAggregateFunction(max, UInt8)", "256", None),
        ("Map(String, UInt8)", "{\"a\": 256}", None),
        ("Tuple(a Int8, b Decimal(5, 1))", "{\"b\": 1.25}", None),
        ("Tuple(Int8, Int8)", "[1, 128]", None),
        ("Array(Tuple(String, UInt8))", "\"[('a', 256)]\"", None),
    ];
    let columns = columns(cases.iter().map(|case| case.0));
    let sandbox = with_tables(&format!("CREATE TABLE t ({columns}) ENGINE Memory"));
    for (at, (_, value, rounded)) in cases.into_iter().enumerate() {
        sandbox.write("t.jsonl", format!("{{}}\n{{\"c{at}\": {value}}}"));
        let (option, remedy) = match rounded {
            Some(_) => ("--replace", "--allow-rounding"),
            None => ("--allow-rounding", "mend it"),
        };
        let said = sandbox.run(&["load", "t.jsonl", option]).failure(1);
        assert_mentions(said, &["line 2", &format!("`c{at}`"), remedy]);
    }
    let rounded: Vec<_> = cases.iter().map_while(|case| case.2).collect();
    sandbox.write("t.jsonl", object(cases.iter().take(rounded.len()).map(|case| case.1)));
    sandbox.run(&["load", "t.jsonl", "--allow-rounding"]).success();
    let [row] = printed(&sandbox, "t").try_into().unwrap();
    assert_eq!(row[..rounded.len()], rounded);
}

fn select<'a>(values: impl Iterator<Item = &'a str>) -> String {
    let values: Vec<_> = values.enumerate().map(|(at, it)| format!("{it} AS c{at}")).collect();
    format!("SELECT {}", values.join(", "))
}

#[tokio::test]
async fn parquet_is_converted_where_no_digit_changes() {
    let time = "toDateTime64('2024-01-31 10:00:00.5', 6, 'UTC')";
    let cases = [
        ("Decimal(9, 2)", "0.29", "0.29"),
        ("Decimal(38, 0)", "1e21", "1000000000000000000000"),
        ("Decimal(9, 2)", "-0.0", "0"),
        ("Decimal(9, 2)", "'+01.50'", "1.5"),
        ("Decimal(38, 38)", "toDecimal64('0.25', 4)", "0.25"),
        ("Float32", "0.1", "0.1"),
        ("Float32", "nan", "nan"),
        ("Float64", "toDecimal128('1.14', 20)", "1.14"),
        ("Float64", "toInt64(9007199254740992)", "9007199254740992"),
        ("Float64", "'1.14e2'", "114"),
        ("Int16", "toDecimal64('-300', 4)", "-300"),
        ("UInt8", "true", "1"),
        ("Bool", "1", "true"),
        ("UInt8 DEFAULT 7", "'n/a'", "7"),
        ("DateTime64(1, 'Asia/Tokyo')", time, "2024-01-31 19:00:00.5"),
        ("DateTime('Asia/Tokyo')", "toDate32('2024-01-31')", "2024-01-31 00:00:00"),
        ("DateTime('UTC')", "toDate32('2024-01-31')", "2024-01-31 00:00:00"),
        ("DateTime('UTC')", "1706695200", "2024-01-31 10:00:00"),
        ("DateTime64(3, 'UTC')", "'2024-01-31 10:00:00.5'", "2024-01-31 10:00:00.500"),
        ("Date", "toDateTime64('2024-01-31 00:00:00', 3, 'UTC')", "2024-01-31"),
        ("Date", "'2024-01-31'", "2024-01-31"),
        ("String", "toDate32('2024-01-31')", "2024-01-31"),
        ("Enum('a' = 1, 'b' = 2)", "'b'", "b"),
        ("Array(Array(Decimal(9, 2)))", "[[0.29], []]", "[[0.29],[]]"),
        ("Map(String, UInt8)", "map('a', toInt64(255))", "{'a':255}"),
        ("Tuple(a Int8, b Float32)", "CAST((1, 0.5), 'Tuple(a Int64, b Float64)')", "(1,0.5)"),
    ];
    let columns = columns(cases.iter().map(|case| case.0));
    let sandbox = with_tables(&format!("CREATE TABLE t ({columns}) ENGINE Memory"));
    sandbox.write("t.parquet", parquet(&select(cases.iter().map(|case| case.1))).await);
    sandbox.run(&["load", "t.parquet"]).success();
    assert_eq!(printed(&sandbox, "t"), [cases.map(|case| case.2)]);
}

#[tokio::test]
async fn parquet_is_refused_where_a_digit_would_change() {
    let time = "toDateTime64('2024-01-31 10:00:00.123456', 6, 'UTC')";
    // The type, the value, and what it becomes with `--allow-rounding`.
    let cases = [
        ("Float32", "16777217.", Some("16777216")),
        ("Float64", "toInt64(9007199254740993)", Some("9007199254740992")),
        ("Float64", "toDecimal128('99999999999999.99', 2)", Some("99999999999999.98")),
        ("DateTime64(3, 'UTC')", time, Some("2024-01-31 10:00:00.123")),
        ("DateTime64(1, 'UTC')", "'2024-01-31 10:00:00.19'", Some("2024-01-31 10:00:00.1")),
        ("Float32", "1e39", None),
        ("Decimal(9, 2)", "toDecimal128('1.255', 10)", None),
        ("Decimal(5, 2)", "12345", None),
        ("Int64", "toDecimal64('1.5', 1)", None),
        ("UInt8", "'-128'", None),
        ("UInt128", "-1", None),
        ("Bool", "2", None),
        ("Date", time, None),
        ("Date", "'1950-01-01'", None),
        ("Date", "'2023-02-29'", None),
        ("DateTime('UTC')", "toDate32('1950-01-01')", None),
        ("Nullable(UUID)", "'nonsense'", None),
        ("Array(UInt8)", "[1, 256]", None),
        ("Map(String, UInt8)", "map('a', 256)", None),
        ("Tuple(a Int8)", "CAST(tuple(128), 'Tuple(a Int64)')", None),
    ];
    let columns = columns(cases.iter().map(|case| case.0));
    let sandbox = with_tables(&format!("CREATE TABLE t ({columns}) ENGINE Memory"));
    for (at, (_, value, rounded)) in cases.into_iter().enumerate() {
        sandbox.write("t.parquet", parquet(&format!("SELECT {value} AS c{at}")).await);
        let option = if rounded.is_some() { "--replace" } else { "--allow-rounding" };
        let outcome = sandbox.run(&["load", "t.parquet", option]);
        assert_eq!(outcome.code, Some(1), "{value} for c{at}");
        assert_mentions(outcome.stderr, &[&format!("column `c{at}` does not fit")]);
    }
    let rounded: Vec<_> = cases.iter().map_while(|case| case.2).collect();
    let values = cases.iter().take(rounded.len()).map(|case| case.1);
    sandbox.write("t.parquet", parquet(&select(values)).await);
    sandbox.run(&["load", "t.parquet", "--allow-rounding"]).success();
    let [row] = printed(&sandbox, "t").try_into().unwrap();
    assert_eq!(row[..rounded.len()], rounded);
}

#[tokio::test]
async fn parquet_keeps_every_year_and_every_scale() {
    // 0001-01-01 and 9999-12-31, counted from 1970, since older servers cannot print them.
    let (days, micros) =
        ([-719_162, 2_932_896], [-62_135_596_800_000_000_i64, 253_402_300_799_999_999]);
    let scales = (0..=38).map(|scale| {
        let digits = format!("0{}.{}0", "9".repeat(38 - scale), "9".repeat(scale));
        (format!("toNullable(toDecimal128('{digits}', {scale})) AS d{scale}"), digits)
    });
    let (decimals, digits): (Vec<_>, Vec<_>) = scales.unzip();
    let query = format!(
        "SELECT arrayMap(it -> toDate32('1970-01-01') + toInt32(it), {days:?}) AS days,
         arrayMap(it -> fromUnixTimestamp64Micro(it, 'UTC'), {micros:?}) AS times,
         days[1] AS first, toNullable(days[2]) AS last, CAST(NULL, 'Nullable(Date32)') AS never,
         days[1] AS midnight, times[2] AS time, {}",
        decimals.join(", ")
    );
    let wider: Vec<_> = (0..=38).map(|scale| format!("d{scale} Decimal(76, 38)")).collect();
    let sandbox = with_tables(&format!(
        "CREATE TABLE old (days Array(Date32), times Array(DateTime64(7)), first Date32,
         last Nullable(Date32), never Nullable(Date32), midnight DateTime64(6, 'UTC'),
         time DateTime64(6, 'Asia/Tokyo'), {}) ENGINE Memory",
        wider.join(", ")
    ));
    let file = parquet(&query).await;
    sandbox.write("old.parquet", &file);
    sandbox.write("new.parquet", &file);
    sandbox.run(&["load", "old.parquet", "new.parquet"]).success();

    let plain = |digits: &String| digits.trim_matches('0').trim_end_matches('.').to_owned();
    let digits: Vec<_> = digits
        .iter()
        .map(plain)
        .map(|it| if it.starts_with('.') { format!("0{it}") } else { it })
        .collect();
    for table in ["old", "new"] {
        let query = format!(
            "SELECT arrayMap(it -> toInt32(it), days), arrayMap(it -> toUnixTimestamp64Micro(it), times),
             toInt32(first), toInt32(last), never, toUnixTimestamp64Micro(time) FROM lake.{table}"
        );
        let expected = json!([[days, micros, days[0], days[1], null, micros[1]]]);
        assert_eq!(rows(&sandbox, &query), expected, "{table}");
        let query = format!("SELECT COLUMNS('^d[0-9]') APPLY toString FROM lake.{table}");
        assert_eq!(rows(&sandbox, &query), json!([digits]), "{table}");
    }
    let midnight = rows(&sandbox, "SELECT toUnixTimestamp64Micro(midnight) FROM lake.old");
    assert_eq!(midnight, json!([[micros[0]]]));
    assert_eq!(types(&sandbox, "new")[3], "Nullable(Date32)");
}

#[test]
fn a_column_that_picks_its_own_types_changes_nothing() {
    let document = "JSON(a.d Decimal(9, 2), SKIP x)";
    let cases = [
        ("Variant(Float64, String)", "9007199254740993", None),
        ("Variant(Float64, Int64)", "9007199254740993", Some("9007199254740993")),
        ("Variant(DateTime, String)", r#""03/04/2026""#, None),
        ("Point", "[9007199254740993, 1]", None),
        ("Point", "[0.5, 1]", Some("(0.5,1)")),
        (document, r#"{"a": {"d": 1.239}}"#, None),
        (document, r#"{"a": {"d": 1.25}, "b": 0.10000000000000000001}"#, None),
        (document, r#"{"a": {"d": 1.25}}"#, Some(r#"{"a":{"d":1.25}}"#)),
        ("JSON", r#"{"d": "03-04-2026"}"#, Some(r#"{"d":"03-04-2026"}"#)),
        (
            "Dynamic",
            r#""2026-03-04T01:00:00.1234567891Z""#,
            Some("2026-03-04T01:00:00.1234567891Z"),
        ),
    ];
    let sandbox = Sandbox::new();
    let tables = cases.iter().enumerate().map(|(at, (data_type, ..))| {
        format!("CREATE TABLE t{at} (c0 {data_type}) ENGINE = MergeTree ORDER BY () SETTINGS allow_suspicious_variant_types = 1;")
    });
    sandbox.write("tables.sql", tables.collect::<String>());
    sandbox.run(&["load", "tables.sql"]).success();
    for (at, (data_type, value, expected)) in cases.into_iter().enumerate() {
        let file = format!("t{at}.jsonl");
        sandbox.write(&file, object([value].into_iter()));
        let outcome = sandbox.run(&["load", &file]);
        assert_eq!(
            outcome.code,
            Some(expected.is_none().into()),
            "{value} in {data_type}: {outcome:?}"
        );
        assert_eq!(printed(&sandbox, &format!("t{at}")).concat(), Vec::from_iter(expected));
    }
}
