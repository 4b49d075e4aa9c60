//! Statements against a real ClickHouse.

use ontograph_warehouse::{Error, Statement};
use serde_json::{Value, json};

use crate::support::{assert_mentions, unique_database, warehouse};

async fn failure(statement: impl Into<Statement>) -> Error {
    warehouse().execute(statement).await.unwrap_err()
}

#[tokio::test]
async fn rows_keep_big_integers_and_survive_bad_text() {
    let sql = "SELECT toUInt64(-1) AS big, toInt64(-9223372036854775807) AS low, \
               'a?' || unhex('FF') AS text, NULL AS none";
    let rows: Vec<Value> = warehouse().fetch(sql).await.unwrap();
    assert_eq!(
        rows,
        [json!({"big": u64::MAX, "low": -i64::MAX, "text": "a?\u{fffd}", "none": null})]
    );
}

#[tokio::test]
async fn parameters_arrive_as_they_were_given() {
    for text in ["", "it's", "a\\nb\\", "tab\there\nline\r\n", "\\N", "'); DROP TABLE x; --", "ü"]
    {
        let statement =
            Statement::new("SELECT {text:String} AS text, {list:Array(String)} AS list")
                .param("text", text)
                .param("list", r"['a\'b']");
        let rows: Vec<Value> = warehouse().fetch(statement).await.unwrap();
        assert_eq!(rows, [json!({"text": text, "list": ["a'b"]})]);
    }
}

#[tokio::test]
async fn a_statement_carries_its_id_settings_and_database() {
    let id = unique_database("id");
    let sql = "SELECT queryID() AS id, getSetting('max_block_size') AS size, database() AS db";
    let statement = Statement::new(sql).id(&id).setting("max_block_size", 7).database("system");
    let rows: Vec<Value> = warehouse().fetch(statement).await.unwrap();
    assert_eq!(rows, [json!({"id": id, "size": 7, "db": "system"})]);
}

#[tokio::test]
async fn inserts_are_streamed_and_summaries_are_final() {
    let (warehouse, database) = (warehouse(), unique_database("summary"));
    let statement = |sql: &str| Statement::new(sql).database(&database);
    warehouse.execute(format!("CREATE DATABASE {database}")).await.unwrap();
    warehouse
        .execute(statement("CREATE TABLE t (n UInt64) ENGINE MergeTree ORDER BY n"))
        .await
        .unwrap();

    let fill = statement("INSERT INTO t SELECT number FROM numbers(300000)");
    let summary = warehouse.execute(fill).await.unwrap();
    assert_eq!((summary.read_rows, summary.written_rows), (300_000, 300_000));
    assert_eq!(summary.read_bytes, 2_400_000);
    assert!(summary.peak_memory > 0);

    let mut upload = warehouse.upload(statement("INSERT INTO t FORMAT CSV")).await.unwrap();
    upload.send("400000\n5000").await.unwrap();
    upload.send("00\n").await.unwrap();
    upload.finish().await.unwrap();
    let (rows, summary) =
        warehouse.fetch_with_summary::<Value>(statement("SELECT n FROM t")).await.unwrap();
    assert_eq!((rows.len(), summary.read_rows), (300_002, 300_002));
    assert!(rows.contains(&json!({"n": 500_000})));

    let missing =
        warehouse.upload(statement("INSERT INTO missing FORMAT CSV")).await.unwrap().finish().await;
    assert_eq!(missing.unwrap_err().code(), Some(60));
}

#[tokio::test]
async fn an_exception_after_many_rows_is_an_error() {
    let late =
        Statement::new("SELECT number, throwIf(number = 400000, 'late') FROM numbers(500000)")
            .setting("max_block_size", 1000);
    assert_eq!(failure(late.clone()).await.code(), Some(395));
    assert_eq!(warehouse().fetch::<Value>(late.clone()).await.unwrap_err().code(), Some(395));

    let mut download = warehouse().stream(late, "JSONEachRow").await.unwrap();
    let mut received = 0;
    let error = loop {
        match download.next().await {
            Ok(chunk) => received += chunk.expect("the result ended as if it were whole").len(),
            Err(error) => break error,
        }
    };
    assert!(received > 0, "the exception came before the rows");
    assert_eq!(error.to_string(), "late (ClickHouse error 395)");
}

#[tokio::test]
async fn a_mistake_is_one_line_without_the_statement() {
    for (sql, code, expected) in [
        ("SELECT numbr, 'echoed' FROM numbers(1)", 47, &["numbr", "['number']"][..]),
        ("SELECT 1 FROM WHERE x y\n, 'echoed'", 62, &["Syntax error", "position"]),
        ("SELECT 'echoed' FROM system.nothing_here", 60, &["nothing_here"]),
        ("SELECT lenght('echoed')", 46, &["lenght", "length"]),
    ] {
        let error = failure(sql).await;
        assert_eq!((error.code(), error.is_transient()), (Some(code), false), "{error}");
        assert_mentions(&error, expected);
        for noise in ["\n", "echoed", "DB::", "version"] {
            assert!(!error.to_string().contains(noise), "{error}");
        }
    }
}

#[tokio::test]
async fn a_timeout_may_pass_but_a_statements_own_memory_limit_will_not() {
    let endless = Statement::new("SELECT sum(number) FROM system.numbers");
    let error = failure(endless.setting("max_execution_time", 0.05)).await;
    assert_eq!((error.code(), error.is_transient()), (Some(159), true), "{error}");

    let greedy = Statement::new("SELECT groupArray(number) FROM numbers(50000000)");
    let error = failure(greedy.setting("max_memory_usage", 10_000_000)).await;
    assert_eq!((error.code(), error.is_transient()), (Some(241), false), "{error}");
}
