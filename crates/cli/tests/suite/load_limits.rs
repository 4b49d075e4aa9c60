//! `ontograph load`: files at its limits, and past them.

use std::process::Command;

use serde_json::json;

use crate::load::{parquet, rows, tables};
use crate::support::{self, Sandbox, assert_mentions};

const COLUMNS: usize = 10_000;
const RECORD: usize = 64 << 20;

fn joined(count: usize, separator: &str, item: impl Fn(usize) -> String) -> String {
    (1..=count).map(item).collect::<Vec<_>>().join(separator)
}

fn delimited(columns: usize, delimiter: &str) -> String {
    let header = joined(columns, delimiter, |at| format!("column_{at}"));
    format!("{header}\n{}\n", joined(columns, delimiter, |at| at.to_string()))
}

fn object(columns: usize) -> String {
    format!("{{{}}}", joined(columns, ",", |at| format!("\"Column {at}\":{at}")))
}

async fn wide_parquet(columns: usize, rows: usize) -> Vec<u8> {
    let structure = joined(columns, ",", |at| format!("column_{at} Nullable(Int64)"));
    parquet(&format!("SELECT * FROM generateRandom('{structure}') LIMIT {rows}")).await
}

#[test]
fn text_may_have_ten_thousand_columns() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", delimited(COLUMNS, ",").replace('\n', ",\n"));
    sandbox.write("t.jsonl", object(COLUMNS));
    sandbox.run(&["load", "t.csv", "t.jsonl"]).success();
    let found = rows(&sandbox, "SELECT column_1, column_10000 FROM lake.t");
    assert_eq!(found, json!([[1, 10_000], [1, 10_000]]));
}

/// With this many rows, ClickHouse would by default open files for each column.
#[tokio::test]
async fn parquet_may_have_ten_thousand_columns() {
    let sandbox = Sandbox::new();
    sandbox.write("t.parquet", wide_parquet(COLUMNS, 150).await);
    sandbox.run(&["load", "t.parquet"]).success();
    assert_eq!(rows(&sandbox, "SELECT count(isNull(column_10000)) FROM lake.t"), json!([[150]]));
}

#[tokio::test]
async fn more_columns_are_refused() {
    let sandbox = Sandbox::new();
    let names = format!("{{\"{0}a\": 1}}\n{{\"{0}b\": 1}}", "x".repeat(2 << 20));
    let footer = [&(RECORD as u32 + 1).to_le_bytes()[..], b"PAR1"].concat();
    for (name, content, expected) in [
        ("t.csv", delimited(COLUMNS + 1, ";").into(), &["line 1", "over 10000 columns"][..]),
        ("t.tsv", delimited(COLUMNS + 1, "\t").into(), &["line 1", "over 10000 columns"]),
        (
            "t.csv",
            format!("a,b\n1,2{}3\n", ",".repeat(2 * COLUMNS)).into(),
            &["line 2", "over 10000"],
        ),
        ("t.json", format!("[{}]", object(COLUMNS + 2)).into(), &["line 1", "over 10000"]),
        ("t.jsonl", format!("{}\n{{\"a\": 1}}", object(COLUMNS)).into(), &["line 2", "over 10000"]),
        ("t.jsonl", names.into(), &["line 2", "names are over 4 MiB"]),
        ("t.parquet", wide_parquet(COLUMNS + 1, 0).await, &["over 10000 columns"]),
        ("t.parquet", [vec![0; RECORD + 5], footer].concat(), &["footer is over 64 MiB"]),
    ] {
        sandbox.write(name, content);
        assert_mentions(sandbox.run(&["load", name]).failure(1), expected);
    }
    assert_eq!(tables(&sandbox), json!([]));
}

#[test]
fn a_line_may_have_64_mib() {
    let sandbox = Sandbox::new();
    let comment = format!("--{}", "x".repeat(RECORD - 2));
    sandbox.write("at.sql", format!("{comment}\r\nCREATE TABLE t ENGINE Memory AS SELECT 1"));
    sandbox.write("past.csv", format!("a\n{comment}x\n"));
    let said = sandbox.run(&["load", "at.sql", "past.csv"]).failure(1);
    assert_mentions(said, &["past.csv: line 2", "line is over 64 MiB"]);
    assert_eq!(tables(&sandbox), json!([["t"]]));
}

#[test]
fn a_record_of_many_lines_has_the_same_limit() {
    let sandbox = Sandbox::new();
    let field = format!("\"{}\n\",", "x".repeat(1 << 20));
    sandbox.write("t.csv", format!("a,b\n{}", field.repeat(64)));
    let half = format!("\"{}\"", "x".repeat(RECORD / 2));
    sandbox.write("t.json", format!("\n{{\"a\": {half},\n\"b\": {half}}}"));
    for arguments in [&["load", "t.csv", "--delimiter", ","][..], &["load", "t.json"]] {
        assert_mentions(sandbox.run(arguments).failure(1), &["line 2", "over 64 MiB"]);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_record_of_countless_fields_is_refused_in_little_memory() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", format!("{}a\n1\n", ",".repeat(1 << 20)));
    sandbox.write("t.json", format!("{{{}\"a\":1}}", "\"a\":1,".repeat(1 << 20)));
    for (name, expected) in [("t.csv", "over 10000 columns"), ("t.json", "comes twice")] {
        let load = sandbox.command(&["load", name]);
        let mut limited = Command::new("sh");
        limited
            .args(["-c", "ulimit -d 60000 && exec \"$@\"", "sh", support::BINARY])
            .args(load.get_args())
            .current_dir(sandbox.folder.path())
            // Each thread's stack counts.
            .env("TOKIO_WORKER_THREADS", "2");
        for (name, value) in load.get_envs() {
            match value {
                Some(value) => limited.env(name, value),
                None => limited.env_remove(name),
            };
        }
        assert_mentions(support::run(&mut limited).failure(1), &["line 1", expected]);
    }
}
