//! `ontograph load`: files as people save them.

use std::io::Write;

use serde_json::json;

use crate::load::{rows, types, with_tables};
use crate::support::{Sandbox, assert_mentions};

const PLAIN: &str = "id,name,price,day\n1,Café Müller,1234.5,2024-01-13\n2,,-0.25,2024-02-03\n";
const JSON: [&str; 2] = [
    r#"{"id": 1, "name": "Café Müller", "price": 1234.5, "day": "2024-01-13"}"#,
    r#"{"day": "2024-02-03", "price": -0.25, "id": 2}"#,
];

fn saved_forms() -> Vec<(&'static str, Vec<u8>)> {
    let semicolons = PLAIN.replace(',', ";");
    let dates = |first, second| PLAIN.replace("2024-01-13", first).replace("2024-02-03", second);
    let texts = [
        ("bom.csv", format!("\u{feff}{PLAIN}")),
        ("crlf.CSV", PLAIN.replace('\n', "\r\n")),
        ("cr.csv", PLAIN.replace('\n', "\r")),
        ("semicolons.csv", semicolons.clone()),
        ("sep_line.csv", format!("sep=;\n{semicolons}")),
        ("tabs.csv", PLAIN.replace(',', "\t")),
        ("dump.tsv", PLAIN.replace(",,", ",\\N,").replace(',', "\t")),
        ("pipes.csv", PLAIN.replace(',', "|")),
        ("spaces.csv", PLAIN.replace(',', ", ")),
        ("trailing.csv", PLAIN.replace('\n', ",\n")),
        ("title.csv", format!("Sales, by day\n\n{PLAIN}")),
        ("padded_title.csv", format!("Sales;;;\n;;;\n{semicolons}")),
        ("comments.csv", format!("# Exported: today\n{PLAIN}")),
        ("empty_rows.csv", PLAIN.replace("\n2", "\n\n  \n,,,\n2")),
        ("joined.csv", PLAIN.replace("\n2", "\n\u{feff}id,name,price,day\n2")),
        ("totals.csv", format!("{PLAIN}Total,,1234.25,\n")),
        ("decimal_comma.csv", semicolons.replace("1234.5", "1.234,5").replace("0.25", "0,25")),
        ("accounts.csv", PLAIN.replace("1234.5", "\"1,234.50\"").replace("-0.25", "(0.25)")),
        ("day_first.csv", dates("13/01/2024", "03/02/2024")),
        ("month_first.csv", dates("1/13/2024", "2/3/2024")),
        ("dots.csv", dates("13.01.2024", "03.02.2024")),
        ("month_names.csv", dates("13 Jan 2024", "\"February 3, 2024\"")),
        ("lines.ndjson", format!("\u{feff}{}\r\n\r\n{}", JSON[0], JSON[1])),
        ("array.json", format!("[\n{},\n{}\n]", JSON[0].replace(", ", ",\n"), JSON[1])),
    ];
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(PLAIN.as_bytes()).unwrap();
    let binaries = [
        ("packed.csv.gz", gzip.finish().unwrap()),
        (
            "utf16.csv",
            format!("\u{feff}{PLAIN}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        ),
        (
            "utf16be.csv",
            format!("\u{feff}{PLAIN}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
        ),
    ];
    texts.into_iter().map(|(name, text)| (name, text.into_bytes())).chain(binaries).collect()
}

#[test]
fn every_form_gives_the_same_rows_in_a_new_table_and_in_one_that_exists() {
    let (sandbox, forms) = (Sandbox::new(), saved_forms());
    for (name, content) in &forms {
        sandbox.write(name, content);
    }
    sandbox.run(&["load", "."]).success();
    sandbox.run(&["load", "."]).success();
    let both =
        [json!([1, "Café Müller", 1234.5, "2024-01-13"]), json!([2, null, -0.25, "2024-02-03"])];
    for (name, _) in forms {
        let table = name.split('.').next().unwrap();
        let found = rows(&sandbox, &format!("SELECT * FROM lake.{table} ORDER BY id"));
        assert_eq!(found, json!([both[0], both[0], both[1], both[1]]), "{name}");
    }
}

#[test]
fn an_ambiguous_file_names_the_option_that_settles_it() {
    for (name, content, option, expected) in [
        (
            "t.csv",
            &b"id,v\n1,01/02/2024\n"[..],
            ["--date-order", "dmy"],
            json!([[1, "2024-02-01"]]),
        ),
        ("t.csv", b"id,v\n1,01/02/2024\n", ["--date-order", "mdy"], json!([[1, "2024-01-02"]])),
        ("t.csv", b"id;v\n1;1.234\n", ["--decimal", "comma"], json!([[1, 1234]])),
        ("t.csv", b"id;v\n1;1,234\n", ["--decimal", "comma"], json!([[1, 1.234]])),
        ("t.tsv", b"id\tv\n1\tC:\\temp\n", ["--escapes", "no"], json!([[1, "C:\\temp"]])),
        ("t.tsv", b"id\tv\n1\tC:\\temp\n", ["--escapes", "yes"], json!([[1, "C:\temp"]])),
        ("t.csv", b"tags\na|b\nc|d\n", ["--delimiter", ","], json!([["a|b"], ["c|d"]])),
        ("t.csv", b"10,20\n1,2\n", ["--header-line", "1"], json!([[1, 2]])),
        (
            "t.csv",
            b"v\n\xcc\xee\xf1\xea\xe2\xe0\n",
            ["--encoding", "windows-1251"],
            json!([["Москва"]]),
        ),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(name, content);
        assert_mentions(sandbox.run(&["load", name]).failure(1), &["line ", option[0]]);
        sandbox.run(&["load", name, option[0], option[1]]).success();
        assert_eq!(rows(&sandbox, "SELECT * FROM lake.t"), expected, "{option:?}");
    }
}

#[test]
fn text_is_utf_8_unless_a_mark_or_the_option_says_otherwise() {
    let sandbox = Sandbox::new();
    let windows = |text: &str| text.chars().map(|it| u8::try_from(it).unwrap()).collect::<Vec<_>>();
    let utf16 = |text: &str, order: fn(u16) -> [u8; 2]| -> Vec<u8> {
        text.encode_utf16().flat_map(order).collect()
    };
    let script = "CREATE TABLE e ENGINE Memory AS\nSELECT 'Café' AS v";
    let late = format!("v\r{}Café\r", "\r".repeat(70_000));
    for (name, bytes, line, encoding, expected) in [
        ("a.csv", windows(&late), "line 70002:", "windows-1252", "Café"),
        ("b.csv", utf16("v\nCafe\n", u16::to_le_bytes), "line 1:", "utf-16le", "Cafe"),
        ("c.tsv", utf16("v\nCafé\n", u16::to_be_bytes), "line 1:", "utf-16be", "Café"),
        ("d.json", windows("[\n{\"v\": \"Café\"}]"), "line 2:", "latin1", "Café"),
        ("e.sql", windows(script), "line 2:", "windows-1252", "Café"),
    ] {
        sandbox.write(name, bytes);
        let said = sandbox.run(&["load", name]).failure(1);
        assert_mentions(said, &[line, "not UTF-8", "--encoding"]);
        sandbox.run(&["load", name, "--encoding", encoding]).success();
        let found = rows(&sandbox, &format!("SELECT v FROM lake.{}", &name[..1]));
        assert_eq!(found, json!([[expected]]), "{name}");
    }

    // The mark overrules the option, and U+FFFD and NUL are characters like any other.
    let marked = "\u{feff}v\né\u{fffd}\0🙂\n";
    sandbox.write("one/f.csv", marked);
    sandbox.write("two/f.csv", utf16(marked, u16::to_le_bytes));
    sandbox.run(&["load", "one", "two", "--encoding", "shift_jis"]).success();
    let both = json!([["é\u{fffd}\0🙂"], ["é\u{fffd}\0🙂"]]);
    assert_eq!(rows(&sandbox, "SELECT v FROM lake.f"), both);

    sandbox.write("cut.csv", b"v\nCaf\xc3");
    assert_mentions(sandbox.run(&["load", "cut.csv"]).failure(1), &["line 2:", "not UTF-8"]);
}

#[test]
fn text_is_not_taken_for_layout() {
    let sandbox = Sandbox::new();
    let cases = [
        ("a.csv", "v\nx;y\nz\nv\n", json!([["x;y"], ["z"], ["v"]])),
        (
            "b.csv",
            "k,v\n\" x \",\"1\r\n\r\n\"\"2\"\"\"\n#y,\"\\N\"\n",
            json!([[" x ", "1\r\n\r\n\"2\""], ["#y", "\\N"]]),
        ),
        (
            "c.tsv",
            "k\tv\n\"Hi\" he said\tC:\\Users\\new\n",
            json!([["\"Hi\" he said", "C:\\Users\\new"]]),
        ),
        ("d.csv", "k,v\nShell,1\nBP,2\nTotal,4\n", json!([["Shell", 1], ["BP", 2], ["Total", 4]])),
        ("e.csv", "k;v\na,b,c;d\ne,f,g;h\n", json!([["a,b,c", "d"], ["e,f,g", "h"]])),
        ("f.csv", "k,v\nNA,n/a\nUS,1\n", json!([["NA", null], ["US", 1]])),
    ];
    for (name, content, expected) in cases {
        sandbox.write(name, content);
        sandbox.run(&["load", name]).success();
        assert_eq!(
            rows(&sandbox, &format!("SELECT * FROM lake.{}", &name[..1])),
            expected,
            "{name}"
        );
    }
}

#[test]
fn a_column_that_turns_out_as_text_is_pointed_out() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", "price,paid_at\n1,45322\n2,45323\n#DIV/0!,45324\n");
    let outcome = sandbox.run(&["load", "t.csv"]);
    assert_mentions(outcome.stderr, &["`price` becomes text", "line 4", "serial dates"]);
    assert_eq!(types(&sandbox, "t"), ["Nullable(String)", "Nullable(Int64)"]);
}

#[test]
fn a_table_reads_other_spellings_of_its_names_and_values() {
    let sandbox = with_tables(
        "CREATE TABLE t (order_id Int64, is_paid Bool, at DateTime64(3, 'Asia/Tokyo'), tags Array(String),
         state Enum('new' = 1, 'old' = 2), zip String) ORDER BY order_id",
    );
    sandbox.write(
        "a/t.csv",
        "Order ID,Is Paid,AT,tags,state,zip\n1.0,Yes,2024-01-31 10:00:00+00,\"['a','b']\",old,01581\n\
         2e0,f,1/31/2024 1:00 PM,[],new,\n3,,1706695200123,,,\n4,,1706695200,,,\n",
    );
    sandbox.write("b/t.jsonl", r#"{"orderId": "5", "is_paid": 1, "at": 1706695200, "tags": ["c"], "state": "old", "zip": 7}"#);
    sandbox.run(&["load", "a", "b"]).success();
    assert_eq!(
        rows(&sandbox, "SELECT * FROM lake.t ORDER BY order_id"),
        json!([
            [1, true, "2024-01-31 19:00:00.000", ["a", "b"], "old", "01581"],
            [2, false, "2024-01-31 13:00:00.000", [], "new", ""],
            [3, false, "2024-01-31 19:00:00.123", [], "new", ""],
            [4, false, "2024-01-31 19:00:00.000", [], "new", ""],
            [5, true, "2024-01-31 19:00:00.000", ["c"], "old", "7"],
        ])
    );
}

#[test]
fn what_sql_prints_loads_again() {
    let sandbox = Sandbox::new();
    let query = r#"SELECT number AS id, [NULL, '', 'a\tb\n"c",\\', ' ü '][number + 1] AS text FROM numbers(4)"#;
    for format in ["csv", "tsv", "json"] {
        let name = format!("from_{format}.{format}");
        sandbox.write(&name, sandbox.run(&["sql", query, "--format", format]).success());
        sandbox.run(&["load", &name]).success();
        let expected = json!([[0, null], [1, ""], [2, "a\tb\n\"c\",\\"], [3, " ü "]]);
        assert_eq!(
            rows(&sandbox, &format!("SELECT * FROM lake.from_{format}")),
            expected,
            "{format}"
        );
    }
}
